// Builds elements. Whatever comes from a trace is added as a text node, and never parsed.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function byId(id) {
  return document.getElementById(id);
}

export function link(text, action) {
  const button = element("button", { type: "button", class: "link" }, text);
  button.addEventListener("click", action);
  return button;
}

export function showSection(id, ...children) {
  byId(id).replaceChildren(...children);
  byId(id).hidden = false;
}

// A column has a `title`, a `value` of a row, and may have a `format` for numbers, or a `cell`.
function tableRow(columns, row) {
  const cells = columns.map(({ value, format, cell }) => {
    const known = value(row) ?? null;
    const content = cell ? cell(row) : known === null ? "" : format ? format(known) : known;
    return element("td", format ? { class: "number" } : {}, content);
  });
  return element("tr", {}, ...cells);
}

export function sortableTable(columns, rows, firstOrder = -1) {
  const body = element("tbody");
  const heads = columns.map((column, index) =>
    element(
      "th",
      column.format ? { class: "number" } : {},
      link(column.title, () => sortBy(index)),
    ),
  );
  function sortBy(index) {
    const { value, format } = columns[index];
    const before = heads[index].getAttribute("aria-sort");
    const descends = before ? before === "ascending" : Boolean(format);
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[index].setAttribute("aria-sort", descends ? "descending" : "ascending");
    const compare = (a, b) =>
      format ? value(a) - value(b) : String(value(a)).localeCompare(value(b));
    show([...rows].sort((a, b) => (descends ? compare(b, a) : compare(a, b))));
  }
  function show(ordered) {
    body.replaceChildren(...ordered.map((row) => tableRow(columns, row)));
  }
  if (firstOrder < 0) show(rows);
  else sortBy(firstOrder);
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  return element("div", { class: "scroll" }, table);
}
