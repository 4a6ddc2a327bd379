// The model at the current iterate, over the data.
import { axis, chart, dotsTrace, lineTrace, plainLabel } from "./chart.js";
import { predictionsAt } from "./predict.js";
import { extent, inRows, padded } from "./series.js";

/** What the model's output is called on an axis. */
function responseName({ link, target, classes }) {
  if (link === "softmax") return "probability";
  if (link === "margin") return `score for ${classes[1]}`;
  return link === "logit" && classes ? `P(${target} = ${classes[1]})` : target;
}

function featureAxis(theme, { name, is_date, ticks }, settings) {
  return axis(theme, name, {
    type: is_date ? "date" : "linear",
    range: extent(ticks),
    ...settings,
  });
}

/** Runs take colours from the front of the series, so classes take them from after the runs'. */
function classColour(theme, { runs, view }, index) {
  return theme.series(view.link === "softmax" && runs.length === 1 ? index : runs.length + index);
}

function dotsByClass(theme, report, x, y) {
  const { classes, actual } = report.view;
  return classes.map((name, index) => {
    const own = (values) => values.filter((_, i) => actual[i] === index);
    const settings = { name: plainLabel(name, 24), showlegend: true, hoverinfo: "x+y+name" };
    return dotsTrace(own(x), own(y), classColour(theme, report, index), settings);
  });
}

/** Spreads dots that would otherwise coincide, the same way each time. */
function jitter(index) {
  return ((index * 0.618034) % 1) - 0.5;
}

function levelFigure(theme, report, predictions) {
  const { view, runs } = report;
  const top = 1.08 * Math.max(...view.counts);
  const bars = { type: "bar", x: view.middles, y: view.counts, hoverinfo: "x+y" };
  const half = (view.middles[1] - view.middles[0]) / 2;
  const range = [view.middles[0] - half, view.middles.at(-1) + half];
  return {
    traces: [{ ...bars, marker: { color: theme.points, opacity: 0.45, line: { width: 0 } } }],
    layout: {
      bargap: 0.08,
      xaxis: axis(theme, view.target, { range, showgrid: false }),
      yaxis: axis(theme, "rows", { range: [0, top] }),
    },
    moving: (frames) =>
      runs.map((_, i) => {
        const [level] = predictions(i, frames)[0];
        return lineTrace([level, level], [0, top], theme.series(i), { width: 3, meta: "model" });
      }),
  };
}

function curveDots(theme, report) {
  const { x, actual, link } = report.view;
  if (!actual) return [];
  if (link === "softmax")
    return dotsByClass(
      theme,
      report,
      x.dots,
      actual.map((_, i) => -0.06 + 0.06 * jitter(i)),
    );
  const y = link === "margin" ? actual.map((label) => 2 * label - 1) : actual;
  return [dotsTrace(x.dots, y, theme.points, { hoverinfo: "x+y", meta: "data" })];
}

/** A lesson's model starts away from the data: make room for that, if it does not dwarf them. */
function rangeWithStart({ view, runs, descent_first }, predictions) {
  const [least, most] = view.target_range;
  const start = descent_first
    ? predictions(
        0,
        runs.map(() => 0),
      )[0]
    : [];
  const near = start.filter((y) => Math.max(least - y, y - most) < most - least);
  return padded(extent([least, most, ...near]), 0.04);
}

function curveFigure(theme, report, predictions) {
  const { view, runs } = report;
  const fixedRanges = { logit: [-0.06, 1.06], softmax: [-0.12, 1.04], margin: [-3, 3] };
  const range = fixedRanges[view.link] ?? rangeWithStart(report, predictions);
  const colourOf = (run, output) =>
    view.link === "softmax" ? classColour(theme, report, output) : theme.series(run);
  return {
    traces: curveDots(theme, report),
    layout: {
      showlegend: view.link === "softmax",
      xaxis: featureAxis(theme, view.x),
      yaxis: axis(theme, responseName(view), { range }),
    },
    moving: (frames) =>
      runs.flatMap((_, i) =>
        predictions(i, frames).map((y, output) =>
          lineTrace(view.x.ticks, y, colourOf(i, output), {
            width: 3,
            name: plainLabel(view.classes?.[output] ?? "", 24),
            showlegend: !view.actual && i === 0,
            hoverinfo: "x+y",
            meta: "model",
          }),
        ),
      ),
  };
}

/** For each output, how far it leads its closest rival: the boundary is where that is zero. */
function leads(view, outputs) {
  if (view.link !== "softmax")
    return [outputs[0].map((y) => (view.link === "logit" ? y - 0.5 : y))];
  const logs = outputs.map((shares) => shares.map((share) => Math.log(share + 1e-300)));
  return logs.map((own, k) =>
    own.map((value, i) => value - Math.max(...logs.map((rival, m) => (m === k ? -1e9 : rival[i])))),
  );
}

function boundaryFigure(theme, report, predictions) {
  const { view, runs } = report;
  const contour = (values, settings) => ({
    type: "contour",
    x: view.x.ticks,
    y: view.y.ticks,
    z: inRows(values, view.x.ticks.length),
    showscale: false,
    showlegend: false,
    hoverinfo: "skip",
    ...settings,
  });
  // A constraint shades the side on which it fails.
  const boundary = (lead, color, fillcolor) =>
    contour(lead, {
      contours: { type: "constraint", operation: fillcolor ? "<=" : "=", value: 0 },
      fillcolor,
      line: { color, width: fillcolor ? 1.5 : 3 },
      meta: "model",
    });
  const shading = (shares) =>
    contour(shares, {
      contours: { start: 0.1, end: 0.9, size: 0.2, showlines: false },
      colorscale: [0, 0.5, 1].map((at) => [
        at,
        at === 0.5 ? theme.card : classColour(theme, report, at),
      ]),
      opacity: 0.16,
    });
  const regions = runs.length === 1 && view.link === "softmax";

  return {
    traces: view.actual ? dotsByClass(theme, report, view.x.dots, view.y.dots) : [],
    layout: {
      showlegend: true,
      xaxis: featureAxis(theme, view.x, { showgrid: false }),
      yaxis: featureAxis(theme, view.y, { showgrid: false }),
    },
    moving: (frames) =>
      runs.flatMap((_, i) => {
        const outputs = predictions(i, frames);
        return [
          ...(runs.length === 1 && view.link === "logit" ? [shading(outputs[0])] : []),
          ...leads(view, outputs).map((lead, k) =>
            regions
              ? boundary(lead, theme.muted, `${theme.series(k)}22`)
              : boundary(lead, theme.series(i)),
          ),
        ];
      }),
  };
}

function parityFigure(theme, report, predictions) {
  const { view, runs } = report;
  const { actual } = view;
  const finals = runs.map((run) => run.t.length - 1);
  const tame = runs.flatMap((run, i) =>
    run.outcome === "diverged" ? [] : predictions(i, finals)[0],
  );
  const range = padded(extent([...actual, ...tame]));
  return {
    traces: [lineTrace(range, range, theme.muted, { width: 1, dash: "dash", hoverinfo: "skip" })],
    layout: {
      xaxis: axis(theme, `actual ${view.target}`, { range }),
      yaxis: axis(theme, "predicted", { range }),
    },
    moving: (frames) =>
      runs.map((_, i) =>
        dotsTrace(actual, predictions(i, frames)[0], theme.series(i), {
          hoverinfo: "x+y",
          meta: "model",
        }),
      ),
  };
}

/** Predicted against actual, for a classifier: a band of dots for each actual class. */
function bandsFigure(theme, report, predictions) {
  const { view, runs } = report;
  const { actual } = view;
  const range = view.link === "margin" ? [-4, 4] : [-0.03, 1.03];
  const softmax = view.link === "softmax";
  const bands = actual.map((label, i) => label + 0.7 * jitter(i));
  return {
    traces: [],
    layout: {
      xaxis: axis(theme, softmax ? "probability of the actual class" : responseName(view), {
        range,
      }),
      yaxis: axis(theme, `actual ${view.target}`, {
        range: [-0.5, view.classes.length - 0.5],
        tickvals: view.classes.map((_, index) => index),
        ticktext: view.classes.map((name) => plainLabel(name, 16)),
        showgrid: false,
      }),
    },
    moving: (frames) =>
      runs.map((_, i) => {
        const outputs = predictions(i, frames);
        const x = actual.map((label, probe) => outputs[softmax ? label : 0][probe]);
        return dotsTrace(x, bands, theme.series(i), { hoverinfo: "x", meta: "model" });
      }),
  };
}

const VIEWS = {
  level: ["The constant, over the data", levelFigure],
  curve: ["The model", curveFigure],
  boundary: ["The decision boundary", boundaryFigure],
  parity: ["Predicted against actual", parityFigure],
  bands: ["Predicted against actual", bandsFigure],
};

export function modelChart(report, timeline) {
  const { view, runs } = report;
  const [title, figure] = VIEWS[view.kind];
  const predictions = (index, frames) => predictionsAt(view, runs[index], frames[index]);
  return chart({ id: "model", title, caption: view.remark, timeline }, (theme) =>
    figure(theme, report, predictions),
  );
}
