// Builds the page from nodes. Strings always become text nodes, so users' text stays text.

/** `children` may nest, and may hold false or null for parts that do not apply. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function card({ title, caption, buttons, className = "" }, ...body) {
  return element(
    "figure",
    { className: `card ${className}` },
    element("div", { className: "card-top" }, element("h3", {}, title), buttons),
    body,
    caption && element("figcaption", { className: "caption" }, caption),
  );
}

export function row(cards, className = "") {
  return element("div", { className: `row ${className}` }, cards);
}

export function stack(cards) {
  return element("div", { className: "stack" }, cards);
}

export function section(title, ...body) {
  return element("section", {}, title && element("h2", {}, title), body);
}
