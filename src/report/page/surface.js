// The function being minimised, as a surface that can be turned. It needs WebGL.
import { chart } from "./chart.js";
import { formatNumber, shortened } from "./format.js";
import { extent } from "./series.js";

export function hasWebGl() {
  return Boolean(document.createElement("canvas").getContext("webgl"));
}

/** A scene paints its titles, with tags but no entities. A zero-width space breaks up a tag. */
function sceneAxis(theme, title, range, settings) {
  return {
    title: { text: shortened(title, 20).replaceAll("<", "<\u200b") },
    range,
    nticks: 5,
    tickfont: { size: 0.65 * theme.rem },
    gridcolor: theme.rule,
    zeroline: false,
    showspikes: false,
    showbackground: false,
    ...settings,
  };
}

/** Labels a logarithmic height with the objective's own values. */
function levelTicks(terrain) {
  const rise = terrain.highest - terrain.lowest;
  const [foot, top] = [terrain.level(terrain.lowest), terrain.level(terrain.highest)];
  const heights = [0.3, 0.6, 0.9].map((share) => {
    const height = terrain.lowest + 10 ** (foot + share * (top - foot)) - terrain.finest;
    const digits = 1 + Math.max(0, Math.ceil(Math.log10(Math.abs(height) / rise)) + 1);
    return Number(height.toPrecision(Math.min(digits, 10)));
  });
  return {
    tickvals: heights.map((height) => terrain.level(height)),
    ticktext: heights.map((height) => formatNumber(height, 10)),
  };
}

/** The path so far, laid on the drawn surface: a chord between iterates would float or sink. */
function pathOnSurface(terrain, grid, run, frame, lift) {
  const cellsApart = (ticks, from, to) => Math.abs(to - from) / (ticks[1] - ticks[0]);
  const path = { x: [], y: [], z: [] };
  for (let i = 0; i <= frame; i++) {
    const from = Math.max(i - 1, 0);
    const cells =
      cellsApart(terrain.x, run.x[from], run.x[i]) + cellsApart(terrain.y, run.y[from], run.y[i]);
    const pieces = Math.min(1 + Math.floor(cells / 2), 24);
    for (let piece = 1; piece <= pieces; piece++) {
      const [x, y] = [run.x, run.y].map((v) => v[from] + ((v[i] - v[from]) * piece) / pieces);
      const z = terrain.at(grid, x, y);
      path.x.push(z === null ? null : x);
      path.y.push(z === null ? null : y);
      path.z.push(z === null ? null : z + lift);
    }
  }
  return path;
}

export function surfaceChart(report, timeline, terrain) {
  const { landscape, runs } = report;
  const switches = { log: ["log height", true] };
  const caption = "Drag to turn it.";
  const heading = { id: "surface", title: "The same, in relief", caption };

  return chart({ ...heading, switches, timeline, slow: true }, (theme, { log }) => {
    const grid = log ? terrain.levels : terrain.heights;
    const [foot, top] = extent(grid.flat());
    const lift = 0.015 * (top - foot);
    const heightRange = [foot, top + 4 * lift];
    const scatter = { type: "scatter3d", hoverinfo: "skip" };
    const noLines = { highlight: false };
    const size = (top - foot) / 10;
    const isolines = { show: true, start: foot + size, end: top, size, color: theme.valley };
    return {
      traces: [
        {
          type: "surface",
          x: terrain.x,
          y: terrain.y,
          z: grid,
          surfacecolor: terrain.levels,
          colorscale: [
            [0, theme.valley],
            [1, theme.slope],
          ],
          lighting: { ambient: 0.8, diffuse: 0.35, specular: 0.02 },
          contours: { x: noLines, y: noLines, z: { ...noLines, ...isolines } },
          opacity: 0.9,
          showscale: false,
          hoverinfo: "skip",
        },
      ],
      layout: {
        margin: { l: 0, r: 0, t: 0, b: 0 },
        uirevision: "kept", // the camera stays where it was turned to
        scene: {
          xaxis: sceneAxis(theme, landscape.x_label, extent(terrain.x)),
          yaxis: sceneAxis(theme, landscape.y_label, extent(terrain.y)),
          zaxis: sceneAxis(theme, "", heightRange, log && levelTicks(terrain)),
          aspectmode: "manual",
          aspectratio: { x: 1.1, y: 1.1, z: 0.5 },
          camera: { eye: { x: 0.5, y: -1.45, z: 1.5 }, center: { x: 0, y: 0, z: -0.36 } },
        },
      },
      moving: (frames) =>
        runs.flatMap((run, i) => {
          const { x, y, z } = pathOnSurface(terrain, grid, run, frames[i], lift);
          const color = theme.series(i);
          const end = {
            x: x.slice(-1),
            y: y.slice(-1),
            z: z.slice(-1).map((at) => at && at + 2 * lift),
          };
          return [
            { ...scatter, mode: "lines", x, y, z, line: { color, width: 5 } },
            { ...scatter, mode: "markers", ...end, marker: { color, size: 5 }, meta: "cursor" },
          ];
        }),
    };
  });
}
