// The cards that hold words and figures.
import { card, element } from "./dom.js";
import { formatCount, formatNumber, withMinus } from "./format.js";
import { swatch } from "./theme.js";

/** A column is [heading, the cell for a row, its class]. Columns with nothing to say are left out. */
function table(id, columns, rows) {
  const used = columns.filter(([, cell]) => rows.some((entry) => cell(entry)));
  const cellOf = (entry, [, cell, className = ""]) => {
    const node = element("td", { className }, cell(entry));
    node.classList.toggle("long", className === "text" && node.textContent.length > 22);
    return node;
  };
  const headings = used.map(([text, , className = ""]) => element("th", { className }, text));
  const lines = rows.map((entry) =>
    element(
      "tr",
      {},
      used.map((column) => cellOf(entry, column)),
    ),
  );
  const parts = [element("thead", {}, element("tr", {}, headings)), element("tbody", {}, lines)];
  return element("div", { className: "scroll" }, element("table", { id }, parts));
}

/** Each interval is drawn to its own scale, as columns have different units. Zero is central. */
function intervalBar({ interval: [low, high] }) {
  if (low === null || high === null || low === high) return null;
  const reach = Math.max(Math.abs(low), Math.abs(high), 2.5 * (high - low));
  const [left, right] = [low, high].map((end) => 50 + (50 * end) / reach);
  const style = `left: ${Math.min(left, 97)}%; width: ${right - left}%`;
  const className = low > 0 || high < 0 ? "clear" : "";
  return element("span", { className: "interval" }, element("span", { className, style }));
}

export function coefficientCard({ rows, statistic_name, ratio_name, remark }, title) {
  const columns = [
    ["class", (entry) => entry.class_name, "text"],
    ["", (entry) => entry.name, "text"],
    ["estimate", (entry) => withMinus(entry.coef)],
    ["95% interval", ({ low, high }) => low && withMinus(`${low} to ${high}`)],
    ["", intervalBar],
    ["std err", (entry) => withMinus(entry.std_err)],
    [statistic_name, (entry) => withMinus(entry.statistic)],
    ["p", (entry) => entry.p_value],
    [ratio_name, (entry) => withMinus(entry.ratio)],
  ];
  const className = rows.some((entry) => entry.std_err) ? "wide" : "";
  return card({ title, caption: remark, className }, table("coefficients", columns, rows));
}

export function metricCard(metrics) {
  const rows = Object.entries(metrics).flatMap(([kind, named]) =>
    Object.entries(named).map(([name, pair], i) => ({ kind: i ? "" : kind, name, ...pair })),
  );
  const columns = [
    ["rows", (entry) => entry.kind, "text"],
    ["metric", (entry) => entry.name, "text"],
    ["model", (entry) => formatNumber(entry.value, 5)],
    ["baseline", (entry) => formatNumber(entry.baseline, 5)],
  ];
  const caption = "The baseline is the model with an intercept alone.";
  return rows.length > 0 && card({ title: "Metrics", caption }, table("metrics", columns, rows));
}

export function factCard(facts) {
  const entries = facts.map(([name, fact]) => [element("dt", {}, name), element("dd", {}, fact)]);
  return card({ title: "The fit" }, element("dl", { className: "facts" }, entries));
}

export function runsCard({ runs, objective_name }) {
  const unlessDiverged = (run, value, digits) =>
    run.outcome === "diverged" ? "" : formatNumber(value, digits);
  const columns = [
    ["run", (run) => [swatch(runs.indexOf(run)), run.label], "text"],
    [
      "outcome",
      (run) => element("span", { className: `outcome ${run.outcome}` }, run.ending),
      "text",
    ],
    ["iterations", (run) => formatCount(run.iterations)],
    [objective_name, (run) => unlessDiverged(run, run.final_objective, 8)],
    ["gradient norm", (run) => unlessDiverged(run, run.final_grad_norm, 3)],
  ];
  return card({ title: "Outcomes" }, table("runs", columns, runs));
}
