// How well the fitted model does: residuals, or the ROC curve and calibration.
import { axis, chart, dotsTrace, lineTrace } from "./chart.js";
import { extent, padded } from "./series.js";

function guideLine(theme, x, y) {
  return lineTrace(x, y, theme.muted, { width: 1, dash: "dash", hoverinfo: "skip" });
}

function residualChart({ x, y, remark }) {
  const range = padded(extent(x));
  return chart({ id: "residuals", title: "Residuals", caption: remark }, (theme) => ({
    traces: [dotsTrace(x, y, theme.points, { hoverinfo: "x+y" }), guideLine(theme, range, [0, 0])],
    layout: { xaxis: axis(theme, "predicted", { range }), yaxis: axis(theme, "residual") },
  }));
}

function rocChart({ x, y, remark }) {
  const range = padded([0, 1], 0.02);
  const area = { fill: "tozeroy", hoverinfo: "x+y" };
  return chart({ id: "roc", title: "ROC curve", caption: remark }, (theme) => ({
    traces: [
      lineTrace(x, y, theme.series(0), { ...area, fillcolor: `${theme.series(0)}14` }),
      guideLine(theme, [0, 1], [0, 1]),
    ],
    layout: {
      xaxis: axis(theme, "false positive rate", { range }),
      yaxis: axis(theme, "true positive rate", { range }),
    },
  }));
}

function calibrationChart({ x, y, remark }) {
  const range = padded(extent([0, ...x, ...y]));
  return chart({ id: "calibration", title: "Calibration", caption: remark }, (theme) => ({
    traces: [
      guideLine(theme, range, range),
      lineTrace(x, y, theme.series(0), { mode: "lines+markers", hoverinfo: "x+y" }),
    ],
    layout: {
      xaxis: axis(theme, "mean predicted", { range }),
      yaxis: axis(theme, "mean observed", { range }),
    },
  }));
}

export function diagnosticCharts({ residuals, roc, calibration }) {
  return [
    residuals && residualChart(residuals),
    roc && rocChart(roc),
    calibration && calibrationChart(calibration),
  ];
}
