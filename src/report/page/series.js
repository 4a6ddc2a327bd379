// Arithmetic on arrays of numbers, in which null is a gap.

/** [least, most] of the finite values; [Infinity, -Infinity] if there are none. */
export function extent(values) {
  const finite = values.filter(Number.isFinite);
  return [
    finite.reduce((a, b) => Math.min(a, b), Infinity),
    finite.reduce((a, b) => Math.max(a, b), -Infinity),
  ];
}

export function padded([least, most], share = 0.05) {
  const margin = (most - least || Math.abs(most) || 1) * share;
  return [least - margin, most + margin];
}

/** The last index of an ascending array whose value is at most `limit`, or 0. */
export function lastAtMost(ascending, limit) {
  return Math.max(
    0,
    ascending.findLastIndex((value) => value <= limit),
  );
}

export function quantile(values, share) {
  const sorted = values.filter(Number.isFinite).sort((a, b) => a - b);
  return sorted[Math.round(share * (sorted.length - 1))];
}

/** A flat, row-major array as rows. */
export function inRows(values, width) {
  const count = values.length / width;
  return Array.from({ length: count }, (_, i) => values.slice(i * width, (i + 1) * width));
}
