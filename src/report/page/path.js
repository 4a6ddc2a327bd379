// The regularisation path and its cross-validation curve, against the penalty.
import { axis, chart, cursorTrace, lineTrace, logAxis, plainLabel } from "./chart.js";
import { extent, padded } from "./series.js";

const NAMED_LINES = 6;

/** The strongest penalty is on the left, so that the plots run the way the slider does. */
function penaltyAxis(theme, { penalty, penalty_name }) {
  const log = penalty.every((value) => value > 0);
  const range = padded(extent(log ? penalty.map(Math.log10) : penalty), 0.03).reverse();
  return log ? logAxis(theme, penalty_name, range) : axis(theme, penalty_name, { range });
}

function chosenMark(theme, path) {
  if (path.chosen < 0) return []; // the path diverged
  const x = path.penalty[path.chosen];
  const line = { color: theme.muted, width: 1, dash: "dash" };
  return [{ type: "line", yref: "paper", x0: x, x1: x, y0: 0, y1: 1, line }];
}

function coefficientPathChart({ path }, timeline) {
  const range = padded(extent([0, ...path.lines.flatMap((line) => line.values)]));
  const caption = `The dashed line marks the fitted model. ${path.remark}`;

  return chart({ id: "path", title: "Regularisation path", caption, timeline }, (theme) => ({
    traces: path.lines
      .map(({ name, values }, rank) => {
        const named = rank < NAMED_LINES;
        return lineTrace(path.penalty, values, named ? theme.series(rank) : theme.points, {
          width: named ? 2.2 : 1,
          opacity: named ? 1 : 0.5,
          name: plainLabel(name, 20),
          showlegend: named,
          legendrank: rank,
          hovertemplate: `${plainLabel(name)} %{y:.4~g}<extra></extra>`,
        });
      })
      .reverse(), // the largest on top
    layout: {
      showlegend: true,
      xaxis: penaltyAxis(theme, path),
      yaxis: axis(theme, "coefficient", { range }),
      shapes: chosenMark(theme, path),
    },
    moving: ([frame]) => [
      lineTrace([path.penalty[frame], path.penalty[frame]], range, theme.ink, {
        width: 1.5,
        showlegend: false,
        hoverinfo: "skip",
        meta: "cursor",
      }),
    ],
  }));
}

function pathLossChart({ path, runs }, timeline) {
  const loss = path.cv_loss ?? runs[0].objective;
  const edge = (sign) => loss.map((value, i) => value + sign * (path.cv_std_err?.[i] ?? 0));
  const title = path.cv_loss ? "Cross-validation" : "Objective along the path";
  const caption = path.cv_loss && "Mean loss on the held-out folds, with one standard error.";
  const band = { width: 0, hoverinfo: "skip" };

  return chart({ id: "loss", title, caption, timeline }, (theme) => ({
    traces: [
      lineTrace(path.penalty, edge(-1), theme.card, band),
      lineTrace(path.penalty, edge(1), theme.card, {
        ...band,
        fill: "tonexty",
        fillcolor: `${theme.series(0)}26`,
      }),
      lineTrace(path.penalty, loss, theme.series(0), { hoverinfo: "x+y" }),
    ],
    layout: {
      xaxis: penaltyAxis(theme, path),
      yaxis: axis(theme, path.cv_loss ? "held-out loss" : "objective", {
        range: padded(extent([...edge(-1), ...edge(1)])),
      }),
      shapes: chosenMark(theme, path),
    },
    moving: ([frame]) => [
      cursorTrace(theme, theme.series(0), path.penalty[frame], loss[frame], "cursor"),
    ],
  }));
}

export function pathCharts(report, timeline) {
  return [coefficientPathChart(report, timeline), pathLossChart(report, timeline)];
}
