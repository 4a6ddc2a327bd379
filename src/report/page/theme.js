// Light and dark. The colours themselves are in page.css.
import { element } from "./dom.js";

const SERIES_COLOURS = 8;
const themeListeners = [];

function applyTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  themeListeners.forEach((listener) => listener());
}

export function onThemeChange(listener) {
  themeListeners.push(listener);
}

/** Follows the system's setting, and returns a button that overrides it. */
export function startTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const button = element("button", { id: "theme" });
  const isDark = () => document.documentElement.dataset.theme === "dark";

  button.onclick = () => applyTheme(!isDark());
  system.onchange = () => applyTheme(system.matches);
  onThemeChange(() => (button.textContent = isDark() ? "light" : "dark"));
  applyTheme(system.matches);
  return button;
}

export function currentTheme() {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  const names = ["card", "ink", "muted", "rule", "points", "valley", "slope", "ridge"];
  return {
    ...Object.fromEntries(names.map((name) => [name, read(name)])),
    series: (index) => read(`series-${index % SERIES_COLOURS}`),
    font: style.fontFamily,
    rem: parseFloat(style.fontSize),
  };
}

export function swatch(index) {
  const style = `background: var(--series-${index % SERIES_COLOURS})`;
  return element("span", { className: "swatch", style });
}
