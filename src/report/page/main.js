// Lays out the page from the report's data, with only the panels that apply.
import { curveCharts } from "./curves.js";
import { diagnosticCharts } from "./diagnostics.js";
import { element, row, section, stack } from "./dom.js";
import { formatCount } from "./format.js";
import { contourChart, lossCurveChart } from "./landscape.js";
import { modelChart } from "./model.js";
import { pathCharts } from "./path.js";
import { timelineBar } from "./readout.js";
import { hasWebGl, surfaceChart } from "./surface.js";
import { coefficientCard, factCard, metricCard, runsCard } from "./tables.js";
import { Terrain } from "./terrain.js";
import { startTheme } from "./theme.js";
import { Timeline } from "./timeline.js";

/** A note that only some runs have is given under their labels. */
function noteList(runs) {
  const messages = new Set(runs.flatMap((run) => run.notes.map((note) => note.message)));
  const items = [...messages].map((message) => {
    const owners = runs.filter((run) => run.notes.some((note) => note.message === message));
    const labels = owners.length < runs.length && `${owners.map((run) => run.label).join(", ")}: `;
    return element("li", {}, labels, message);
  });
  return items.length > 0 && element("ul", { className: "notes" }, items);
}

function pageHeader({ title, runs }) {
  const single = runs.length === 1;
  const className = `verdict outcome ${runs[0].outcome}`;
  return element(
    "header",
    {},
    element("h1", {}, single ? title : `${title}: ${runs.length} runs compared`),
    startTheme(),
    single && element("p", { className }, runs[0].verdict),
    single && noteList(runs),
  );
}

function landscapeCharts(report, timeline) {
  if (!report.landscape) return [];
  if (!report.landscape.y) return [lossCurveChart(report, timeline)];
  const terrain = new Terrain(report.landscape);
  return [
    contourChart(report, timeline, terrain),
    hasWebGl() && surfaceChart(report, timeline, terrain),
  ];
}

function journeySection(report, timeline, title) {
  const model = report.view && modelChart(report, timeline);
  if (report.path)
    return section(
      title,
      timelineBar(report, timeline),
      row([pathCharts(report, timeline), model]),
    );
  const scenes = [model, ...landscapeCharts(report, timeline)].filter(Boolean);
  const curves = curveCharts(report, timeline);
  const rows = scenes.length > 1 ? [row(scenes), row(curves, "short")] : row([scenes, curves]);
  return section(title, timelineBar(report, timeline), rows);
}

function resultSection(report, title, stillModel) {
  const { runs, estimates, metrics } = report;
  if (runs.length > 1) return section(title, row([runsCard(report), stillModel]), noteList(runs));
  const facts = [factCard(report.facts), metrics && metricCard(metrics)];
  const numbers =
    estimates?.rows.length > 0 &&
    coefficientCard(estimates, report.is_fit ? "Coefficients" : "Last point");
  const plots = [stillModel, ...diagnosticCharts(report)].filter(Boolean);
  const long = estimates?.rows.length > 8;
  const wide = Boolean(numbers) && numbers.classList.contains("wide");
  if (long && !wide && plots.length === 1)
    return section(title, row([stack([facts, plots]), numbers]));
  if (long) return section(title, row([stack(facts), numbers]), row(plots));
  if (!wide) return section(title, row([facts, numbers]), row(plots));
  return section(
    title,
    row(facts),
    plots.length > 1 ? [row(numbers), row(plots)] : row([numbers, plots]),
  );
}

function pageFooter({ data_rows, is_fit, version }) {
  const holding = data_rows
    ? `This page holds ${formatCount(data_rows)} rows of the data; --no-report-data leaves them out. `
    : "This page holds no rows of the data. ";
  return element("footer", {}, is_fit && holding, `Made by Thalweg ${version}. It works offline.`);
}

/** Whoever asked for a textbook method or a path came for that; everybody else, for the model. */
function pageSections(report) {
  const timeline = new Timeline(report.runs, report.path?.chosen);
  if (timeline.steps.length < 2)
    return [resultSection(report, null, report.view && modelChart(report, timeline))];
  if (report.descent_first || report.path)
    return [journeySection(report, timeline, null), resultSection(report, "The result")];
  return [resultSection(report, null), journeySection(report, timeline, "How it was found")];
}

const pageData = JSON.parse(document.getElementById("report-data").textContent);
document.title = `${pageData.title} · Thalweg`;
document.body.append(pageHeader(pageData), ...pageSections(pageData), pageFooter(pageData));
