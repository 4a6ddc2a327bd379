// The title over the slider: the step, and each run's parameters and loss there.
import { element } from "./dom.js";
import { formatCount, formatNumber, formatSteady } from "./format.js";
import { swatch } from "./theme.js";

const MOST_PARAMETERS_READ_OUT = 4;

function reading(name, value, className = "") {
  return element(
    "span",
    { className },
    element("span", { className: "name" }, `${name} =`),
    ` ${value} `,
  );
}

/** Why a run shows another step than the title does. */
function lagText(run, frame) {
  const ending = run.outcome === "diverged" ? "diverged at" : "ended at";
  return `${frame === run.t.length - 1 ? ending : "as at"} ${formatCount(run.t[frame])}`;
}

function runReadout(report, index, frame, step) {
  const run = report.runs[index];
  const several = report.runs.length > 1;
  const point = run.w?.[frame] ?? [];
  return element(
    "div",
    { className: several ? "run several" : "run" },
    several && element("span", { className: "label" }, swatch(index), `${run.label} `),
    point.length <= MOST_PARAMETERS_READ_OUT &&
      point.map((value, j) => reading(report.parameters[j], formatSteady(value), "parameter")),
    report.path && reading("non-zero", formatCount(report.path.nonzero[frame])),
    reading(report.objective_name, formatSteady(run.objective[frame])),
    report.path?.cv_loss && reading("cv loss", formatSteady(report.path.cv_loss[frame])),
    run.t[frame] !== step && element("span", { className: "name ended" }, lagText(run, frame)),
  );
}

export function timelineBar(report, timeline) {
  const readout = element("div", { id: "readout" });
  const update = () => {
    const { step, frames, slider } = timeline;
    slider.ariaValueText = report.path
      ? `${report.path.penalty_name} = ${formatNumber(report.path.penalty[step], 4)}`
      : `Iteration ${formatCount(step)}`;
    readout.replaceChildren(
      element("span", { className: "step" }, `${slider.ariaValueText} `),
      element(
        "div",
        { className: "runs" },
        frames.map((frame, index) => runReadout(report, index, frame, step)),
      ),
    );
  };

  update();
  timeline.onMove(update);
  return element("div", { className: "timeline" }, timeline.button, readout, timeline.slider);
}
