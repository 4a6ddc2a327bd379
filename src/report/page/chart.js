// A card with one plot in it. This is the only module that calls plotly.js.
import { card, element } from "./dom.js";
import { formatNumber, shortened } from "./format.js";
import { extent, padded } from "./series.js";
import { currentTheme, onThemeChange } from "./theme.js";

// Listing the buttons leaves out the one that would upload the plot.
const PLOT_CONFIG = {
  displaylogo: false,
  showSendToCloud: false,
  showTips: false,
  scrollZoom: false,
  doubleClick: "reset",
  modeBarButtons: [["toImage"]],
};

/** plotly.js reads tags in any label, and %{...} in hover text. */
export function plainLabel(text, longest = 48) {
  return shortened(text, longest).replace(/[&<>%]/g, (letter) => `&#${letter.charCodeAt(0)};`);
}

export function axis(theme, title, settings = {}) {
  return {
    title: { text: plainLabel(title), standoff: 0.7 * theme.rem },
    automargin: true,
    zeroline: false,
    gridcolor: theme.rule,
    exponentformat: "e",
    minexponent: 5,
    ticks: "",
    ticklabelstandoff: 4,
    separatethousands: true,
    // A drag on a touch screen should scroll the page.
    fixedrange: matchMedia("(pointer: coarse)").matches,
    ...settings,
  };
}

/** `range` is in powers of ten. The ticks are plain numbers, as few as a small plot can hold. */
export function logAxis(theme, title, range) {
  const [least, most] = extent(range);
  const stride = Math.ceil((most - least) / 6);
  const multiples = most - least < 1.6 ? [1, 2, 5] : most - least < 3 ? [1, 3] : [1];
  const tickvals = [];
  for (let power = stride * Math.floor(least / stride); power <= most; power += stride)
    tickvals.push(...multiples.map((multiple) => multiple * 10 ** power));
  const ticks = { tickvals, ticktext: tickvals.map((tick) => formatNumber(tick, 3)) };
  return axis(theme, title, { type: "log", range, ...(most - least > 0.8 && ticks) });
}

export function lineTrace(x, y, color, { width = 2.2, dash, ...settings } = {}) {
  return { type: "scatter", mode: "lines", x, y, line: { color, width, dash }, ...settings };
}

export function dotsTrace(x, y, color, settings = {}) {
  const crowded = x.length > 250;
  const marker = { color, size: crowded ? 4.5 : 7, opacity: crowded ? 0.45 : 0.65 };
  return { type: "scatter", mode: "markers", x, y, marker, ...settings };
}

/** The dot that stands for the current iterate. */
export function cursorTrace(theme, color, x, y, meta) {
  const marker = { color, size: 0.8 * theme.rem, line: { color: theme.card, width: 2 } };
  return { type: "scatter", mode: "markers", x: [x], y: [y], marker, meta, hoverinfo: "skip" };
}

function baseLayout(theme) {
  return {
    paper_bgcolor: theme.card,
    plot_bgcolor: theme.card,
    font: { family: theme.font, size: 0.78 * theme.rem, color: theme.muted },
    margin: { l: 8, r: 8, t: 6, b: 8 },
    showlegend: false,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemsizing: "constant" },
    hovermode: "closest",
    hoverlabel: { bgcolor: theme.card, bordercolor: theme.muted, font: { color: theme.ink } },
    modebar: { bgcolor: "rgba(0,0,0,0)", color: theme.muted, activecolor: theme.ink },
  };
}

function switchButton(label, settings, key, redraw) {
  const button = element("button", { ariaPressed: settings[key] }, label);
  button.onclick = () => {
    button.ariaPressed = settings[key] = !settings[key];
    redraw();
  };
  return button;
}

/** Returns a function that keeps a trace's numbers, which may have diverged, small enough to draw. */
function tamer(layout) {
  const limits = ["x", "y"].flatMap((key) => {
    const { range, type } = layout[`${key}axis`] ?? {};
    return range && type !== "log" ? [[key, padded(extent(range), 1e4)]] : [];
  });
  return (trace) => {
    for (const [key, [least, most]] of trace.type === "scatter" ? limits : [])
      trace[key] = trace[key].map((value) => value && Math.min(Math.max(value, least), most));
    return trace;
  };
}

/** Replaces the last traces of a plot. Lines and dots move without the rest being drawn again. */
async function moveTraces(plot, traces) {
  const kept = plot.data.slice(0, plot.data.length - traces.length);
  if (traces.some((trace) => trace.type !== "scatter"))
    return Plotly.react(plot, [...kept, ...traces], plot.layout, PLOT_CONFIG);

  // An animation removes every layer that it does not move, unless it cannot find the layer.
  const backdrops = plot.querySelectorAll(".mlayer:not(.scatterlayer)");
  const atOnce = { transition: { duration: 0 }, frame: { duration: 0, redraw: false } };
  backdrops.forEach((layer) => layer.classList.remove("mlayer"));
  await Plotly.animate(
    plot,
    { data: traces, traces: traces.map((_, i) => kept.length + i) },
    atOnce,
  );
  backdrops.forEach((layer) => layer.classList.add("mlayer"));
}

/** Runs slow work a little later, and rests it so that it takes a quarter of the time at most. */
function rationed(work) {
  let restUntil = 0;
  let timer = null;
  return () => {
    const run = async () => {
      const began = performance.now();
      timer = null;
      await work();
      restUntil = began + 4 * (performance.now() - began);
    };
    timer ??= setTimeout(run, Math.min(Math.max(restUntil - performance.now(), 30), 600));
  };
}

/**
 * `figure(theme, settings)` returns {traces, layout, moving}, where `moving(frames)` gives the
 * traces that follow the `timeline`. `switches` maps each setting to [its label, its first value].
 * The slider does not wait for a `slow` chart.
 */
export function chart({ id, switches = {}, timeline, slow, ...heading }, figure) {
  const plot = element("div", { id, className: "plot" });
  const keys = Object.keys(switches);
  const settings = Object.fromEntries(keys.map((key) => [key, switches[key][1]]));
  let moving = null;

  // Work on one plot is queued: plotly.js must not be asked to draw while it moves traces.
  let pending = Promise.resolve();
  const enqueue = (work) => (pending = pending.then(work));

  const draw = () =>
    enqueue(async () => {
      const theme = currentTheme();
      const drawn = figure(theme, settings);
      const size = { width: plot.clientWidth, height: plot.clientHeight };
      const layout = { ...baseLayout(theme), ...size, ...drawn.layout };
      const tame = tamer(layout);
      moving = drawn.moving && (() => drawn.moving(timeline.frames).map(tame));
      const traces = [...drawn.traces.map(tame), ...(moving?.() ?? [])];
      await Plotly.react(plot, traces, layout, PLOT_CONFIG);
      plot.dataset.drawn = "";
    });
  const move = () => enqueue(() => moving && moveTraces(plot, moving()));

  new ResizeObserver(slow ? rationed(draw) : draw).observe(plot); // also makes the first drawing
  onThemeChange(draw);
  timeline?.onMove(slow ? rationed(move) : move);

  const buttons = keys.map((key) => switchButton(switches[key][0], settings, key, draw));
  return card({ ...heading, buttons }, plot);
}
