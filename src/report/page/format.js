// Numbers as text. The report's data has null for whatever is unknown or not finite.

export function formatCount(count) {
  return count.toLocaleString("en-US");
}

export function formatNumber(value, digits = 6) {
  if (!Number.isFinite(value)) return "";
  const size = Math.abs(value);
  const text =
    size !== 0 && (size < 1e-4 || size >= 1e9)
      ? value.toExponential(Math.min(digits - 1, 3)).replace(/\.?0*e\+?/, "e")
      : size >= 10 ** digits
        ? value.toFixed(0)
        : String(Number(value.toPrecision(digits)));
  return text.replaceAll("-", "−");
}

/** Keeps trailing zeros, so that a figure does not change width while the slider moves. */
export function formatSteady(value) {
  if (!Number.isFinite(value)) return "not finite";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e6)) return formatNumber(value);
  return value.toPrecision(6).replace(/^-/, "−");
}
