// What the model at one iterate predicts at the view's probes.
import { inRows } from "./series.js";

/** A linear model's scores come from its parameters; other models bring theirs ready made. */
function scoresAt(view, run, frame) {
  if (run.scores) return run.scores[Math.min(frame, run.scores.length - 1)];
  return inRows(run.w[frame], view.basis.length).map((w) =>
    view.offset.map((offset, probe) =>
      w.reduce((sum, weight, j) => sum + (weight ?? NaN) * view.basis[j][probe], offset),
    ),
  );
}

function softmax(scoresByClass) {
  const shares = scoresByClass.map((scores) => [...scores]);
  scoresByClass[0].forEach((_, probe) => {
    const top = Math.max(...scoresByClass.map((scores) => scores[probe]));
    const total = scoresByClass.reduce((sum, scores) => sum + Math.exp(scores[probe] - top), 0);
    shares.forEach((share) => (share[probe] = Math.exp(share[probe] - top) / total));
  });
  return shares;
}

const INVERSE_LINKS = {
  identity: (score) => score,
  margin: (score) => score,
  log: Math.exp,
  logit: (score) => 1 / (1 + Math.exp(-score)),
};

/** One array for each of the model's outputs, with a mean or a probability for each probe. */
export function predictionsAt(view, run, frame) {
  const scores = scoresAt(view, run, frame);
  if (view.link === "softmax") return softmax(scores);
  const inverse = INVERSE_LINKS[view.link];
  return [scores[0].map((score) => (score === null ? NaN : inverse(score)))];
}
