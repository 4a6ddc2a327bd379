// The loss, the gradient norm and the learning rate, against the iteration.
import { axis, chart, cursorTrace, lineTrace, logAxis, plainLabel } from "./chart.js";
import { formatCount, formatNumber } from "./format.js";
import { extent, padded } from "./series.js";

/** The values that set the axes: of a run that diverges beside others, only the first few. */
function tameValues(runs, valuesOf) {
  const allDiverge = runs.every((run) => run.outcome === "diverged");
  const tame = (run) => allDiverge || run.outcome !== "diverged";
  return runs.flatMap((run) => (valuesOf(run) ?? []).slice(0, tame(run) ? undefined : 2));
}

/** A log axis has no place for iteration 0, so it plots t + 1 and labels that as t. */
function iterationAxis(theme, last, log) {
  const dtick = last < 8 ? 1 : undefined;
  if (!log) return axis(theme, "iteration", { range: padded([0, last], 0.025), dtick });
  const ticks = [0];
  for (let tick = 1; tick <= last; tick *= 10) ticks.push(tick);
  return axis(theme, "iteration", {
    type: "log",
    range: padded([0, Math.log10(last + 1)], 0.025),
    tickvals: ticks.map((tick) => tick + 1),
    ticktext: ticks.map(formatCount),
  });
}

function valueAxis(theme, title, values, log, roomBelow) {
  const placed = log ? values.filter((value) => value > 0).map(Math.log10) : values;
  const range = padded(extent(placed.some(Number.isFinite) ? placed : [0]), 0.08);
  if (roomBelow) range[0] -= 0.16 * (range[1] - range[0]);
  return log ? logAxis(theme, title, range) : axis(theme, title, { range });
}

function referenceLine(theme, { label, value }, log) {
  const text = `${label} ${formatNumber(value)}`;
  const line = { color: theme.muted, width: 1, dash: "dash" };
  const y = log ? Math.log10(value) : value;
  return {
    shapes: [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: value, y1: value, line }],
    annotations: [{ text, xref: "paper", x: 1, y, yanchor: "top", yshift: -3, showarrow: false }],
  };
}

/** `keys` name the series of each run: the first is drawn solid, and a second dotted. */
function historyChart(report, timeline, { keys, name, reference, ...heading }) {
  const { runs } = report;
  const last = timeline.steps.at(-1);
  const values = keys.flatMap((key) => tameValues(runs, (run) => run[key]));
  const [least, most] = extent(values);
  const switches = {
    logX: ["log t", last > 300 && keys[0] !== "rate"],
    logY: ["log y", least >= 0 && most > 20 * least && keys[0] !== "rate"],
  };

  return chart({ ...heading, switches, timeline }, (theme, { logX, logY }) => {
    // A loss that goes below zero has no logarithm, but its height above the minimum has.
    const floor = logY && least < 0 ? Math.min(least, reference?.value ?? least) : 0;
    const xOf = (t) => (logX ? t + 1 : t);
    const yOf = (value) => (value === null || (logY && value <= floor) ? null : value - floor);
    const marked = reference && (!logY || yOf(reference.value) > 1e-3 * yOf(least));
    const curve = (run, index, key) =>
      lineTrace(run.t.map(xOf), run[key].map(yOf), theme.series(index), {
        dash: key === keys[0] ? "solid" : "dot",
        mode: run.t.length <= 40 && key === keys[0] ? "lines+markers" : "lines",
        customdata: run.t,
        hovertemplate: `t = %{customdata:,}<br>%{y:.6~g}<extra>${plainLabel(run.label)}</extra>`,
        meta: key,
      });
    const shown = [...values, ...(marked ? [reference.value] : [])].map(yOf);

    return {
      traces: runs.flatMap((run, i) => keys.filter((key) => run[key]).map((k) => curve(run, i, k))),
      layout: {
        xaxis: iterationAxis(theme, last, logX),
        yaxis: valueAxis(theme, floor ? `${name} above its minimum` : name, shown, logY, marked),
        ...(marked && referenceLine(theme, reference, logY)),
      },
      moving: (frames) =>
        runs.map((run, i) => {
          const y = yOf(run[keys[0]]?.[frames[i]] ?? null);
          return cursorTrace(theme, theme.series(i), xOf(run.t[frames[i]]), y, "cursor");
        }),
    };
  });
}

export function curveCharts(report, timeline) {
  const { runs, optimum } = report;
  const hasHoldout = runs.some((run) => run.holdout);
  const rateVaries = runs.some((run) => new Set(run.rate?.filter(Number.isFinite)).size > 1);
  return [
    historyChart(report, timeline, {
      id: "loss",
      title: hasHoldout ? "Loss: training (solid) and holdout (dotted)" : "Loss",
      name: report.objective_name,
      keys: ["objective", "holdout"],
      reference: optimum && { label: optimum.label, value: optimum.objective },
    }),
    runs.some((run) => run.grad_norm) &&
      historyChart(report, timeline, {
        id: "gradient",
        title: "Gradient norm",
        name: "norm",
        keys: ["grad_norm"],
      }),
    rateVaries &&
      historyChart(report, timeline, {
        id: "rate",
        title: "Learning rate",
        name: "rate",
        keys: ["rate"],
      }),
  ];
}
