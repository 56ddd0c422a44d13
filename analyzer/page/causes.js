// Why the chosen stacks allocate, and what to change.
import { byId, element, link, showSection } from "./dom.js";

const USUAL_CAUSES = 4;
const MOST_CAUSES = 200;
const MOST_TYPES = 3;

// Sums the stacks by line and cause, greatest first. `stacks` are indexes into the side's columns.
function groupByCause(data, metric, stacks) {
  const { causes, reasons, types, [metric]: values } = data.sides[0];
  const groups = new Map();
  for (const i of stacks) {
    if (!values[i] || reasons[i] === null) continue;
    if (!groups.has(reasons[i]))
      groups.set(reasons[i], { ...causes[reasons[i]], value: 0, types: new Map() });
    const group = groups.get(reasons[i]);
    group.value += values[i];
    if (types[i] !== null) group.types.set(types[i], (group.types.get(types[i]) ?? 0) + values[i]);
  }
  return [...groups.values()].sort((a, b) => b.value - a.value);
}

// In a reason or a remedy, code stands between backticks.
function withCode(text) {
  return text.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part));
}

function typeNames(data, types) {
  const names = [...types].sort((a, b) => b[1] - a[1]).map(([type]) => data.types[type]);
  return names.slice(0, MOST_TYPES).join(", ") + (names.length > MOST_TYPES ? " and others" : "");
}

function causeCard(data, group, format, choose) {
  const { name, subject, reason, remedy, likely, where, text } = group;
  const why = name
    ? `${likely ? "likely " : ""}${name}${reason ? `: ${reason}` : ""}`
    : "not known";
  const fields = [
    ["line", text && [element("code", {}, text.trim())]],
    ["what", group.types.size && [typeNames(data, group.types)]],
    ["why", withCode(why)],
    ["change", subject && [element("code", {}, subject)]],
    ["fix", remedy && withCode(remedy)],
  ];
  const id = data.functions.findIndex(
    (each) => each.function === group.function && each.file === group.file,
  );
  return element(
    "article",
    { class: "cause" },
    element(
      "h3",
      {},
      `${format(group.value)} `,
      link(where, () => choose(id)),
    ),
    element(
      "dl",
      {},
      ...fields
        .filter(([, content]) => content)
        .flatMap(([title, content]) => [
          element("dt", {}, title),
          element("dd", { class: title }, ...content),
        ]),
    ),
  );
}

export function showCauses(data, title, stacks, metric, choose) {
  const groups = groupByCause(data, metric.name, stacks);
  const cards = (count) =>
    groups.slice(0, count).map((group) => causeCard(data, group, metric.format, choose));
  const list = element("div", { class: "pair" }, ...cards(USUAL_CAUSES));
  const left = Math.min(groups.length, MOST_CAUSES) - USUAL_CAUSES;
  const more = link(`Show the next ${left}`, () => {
    list.replaceChildren(...cards(MOST_CAUSES));
    more.remove();
  });
  showSection("causes", element("h2", {}, `Why: ${title}`), list, left > 0 ? more : "");
  byId("causes").hidden = !groups.length;
}
