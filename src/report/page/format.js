// Numbers and names as text. The report's data has null for whatever is unknown or not finite.

/** A true minus sign is as wide as a digit, and easier to see. */
export function withMinus(text) {
  return text.replaceAll("-", "−");
}

export function shortened(text, longest) {
  const letters = [...text];
  return letters.length > longest ? `${letters.slice(0, longest - 1).join("")}…` : text;
}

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
  return withMinus(text);
}

/** Keeps trailing zeros, so that a figure does not change width while the slider moves. */
export function formatSteady(value) {
  if (!Number.isFinite(value)) return "not finite";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e6)) return formatNumber(value);
  return withMinus(value.toPrecision(6));
}
