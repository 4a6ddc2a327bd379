// The function being minimised, seen flat: a curve for one parameter, else a contour map.
import { axis, chart, cursorTrace, lineTrace, plainLabel } from "./chart.js";
import { extent, lastAtMost, padded } from "./series.js";

const CONTOUR_COUNT = 14;
const DOTTED_STEPS = 40;

/** The iterates so far, with a dot on each of the first. */
function trailTraces(color, xs, ys, frame) {
  const [x, y] = [xs, ys].map((values) => values.slice(0, frame + 1));
  const dots = { mode: "markers", marker: { color, size: 4.5 }, hoverinfo: "skip" };
  return [
    lineTrace(x, y, color, { width: 1.7, hoverinfo: "skip", meta: "trail" }),
    lineTrace(x.slice(0, DOTTED_STEPS), y.slice(0, DOTTED_STEPS), color, dots),
  ];
}

function optimumTraces(theme, optimum, x, y) {
  if (!Number.isFinite(x)) return [];
  const marker = { symbol: "star", size: 1.35 * theme.rem, color: theme.ink };
  const hovertemplate = `${optimum.label}<br>%{x:.6~g}, %{y:.6~g}<extra></extra>`;
  return [{ type: "scatter", mode: "markers", x: [x], y: [y], marker, hovertemplate }];
}

/** The trace has the slope's size, and the curve has its sign. */
function slopeAt({ x, z }, position, size) {
  const index = Math.min(lastAtMost(x, position), x.length - 2);
  return Math.sign(z[index + 1] - z[index]) * size;
}

function tangentAndStep(theme, landscape, run, frame, color) {
  const [x, height] = [run.x[frame], run.objective[frame]];
  const reach = (landscape.x.at(-1) - landscape.x[0]) / 6;
  const visible = x !== null && x >= landscape.x[0] && x <= landscape.x.at(-1);
  const rise = visible ? reach * slopeAt(landscape, x, run.grad_norm?.[frame] ?? NaN) : NaN;
  const next = visible && run.t[frame + 1] === run.t[frame] + 1 ? run.x[frame + 1] : null;
  const arrowhead = next < x ? "triangle-left" : "triangle-right";
  return [
    lineTrace([x - reach, x + reach], [height - rise, height + rise], color, {
      dash: "dash",
      hoverinfo: "skip",
      meta: "tangent",
    }),
    lineTrace([x, next], [height, height], theme.ink, {
      mode: "lines+markers",
      marker: { symbol: arrowhead, size: [0, 0.7 * theme.rem], opacity: 1, line: { width: 0 } },
      hoverinfo: "skip",
      meta: "step",
    }),
  ];
}

export function lossCurveChart(report, timeline) {
  const { landscape, runs, optimum } = report;
  const ranges = [extent(landscape.x), padded(extent(landscape.z), 0.1)];
  const title = "The function being minimised";
  const caption = `The dashed line is the tangent, and the arrow the next step. ${landscape.remark}`;

  return chart({ id: "landscape", title, caption, timeline }, (theme) => ({
    traces: [
      lineTrace(landscape.x, landscape.z, theme.valley, { width: 3.5, hoverinfo: "x+y" }),
      ...optimumTraces(theme, optimum, optimum?.x, optimum?.objective),
    ],
    layout: {
      xaxis: axis(theme, landscape.x_label, { range: ranges[0] }),
      yaxis: axis(theme, report.objective_name, { range: ranges[1] }),
    },
    moving: (frames) =>
      runs.flatMap((run, i) => [
        ...trailTraces(theme.series(i), run.x, run.objective, frames[i]),
        ...tangentAndStep(theme, landscape, run, frames[i], theme.series(i)),
        cursorTrace(theme, theme.series(i), run.x[frames[i]], run.objective[frames[i]], "cursor"),
      ]),
  }));
}

export function contourChart(report, timeline, terrain) {
  const { landscape, runs, optimum } = report;
  const ranges = [extent(landscape.x), extent(landscape.y)];
  const [start, end] = [terrain.level(terrain.lowest), terrain.level(terrain.highest)];
  const size = (end - start) / CONTOUR_COUNT;
  const title = landscape.is_slice ? "A slice through the loss" : "The function being minimised";
  const star = Number.isFinite(optimum?.x) ? `; the star is the ${optimum.label}` : "";
  const caption = `Contours are log-spaced${star}. ${landscape.remark}`;

  return chart({ id: "landscape", title, caption, timeline }, (theme) => ({
    traces: [
      {
        type: "contour",
        x: terrain.x,
        y: terrain.y,
        z: terrain.levels,
        customdata: terrain.heights,
        contours: { start: start + size, end, size },
        colorscale: terrain.colours(theme),
        line: { color: theme.valley, width: 0.5 },
        showscale: false,
        hovertemplate: `%{x:.4~g}, %{y:.4~g}<br>${plainLabel(report.objective_name)} %{customdata:.6~g}<extra></extra>`,
      },
      ...optimumTraces(theme, optimum, optimum?.x, optimum?.y),
    ],
    layout: {
      xaxis: axis(theme, landscape.x_label, { range: ranges[0], showgrid: false }),
      yaxis: axis(theme, landscape.y_label, { range: ranges[1], showgrid: false }),
    },
    moving: (frames) => [
      ...runs.flatMap((run, i) => trailTraces(theme.series(i), run.x, run.y, frames[i])),
      ...runs.map((run, i) =>
        cursorTrace(theme, theme.series(i), run.x[frames[i]], run.y[frames[i]], "cursor"),
      ),
    ],
  }));
}
