// One function: its source beside its IR, and the calls that lead deeper.
import { element, link, showSection, sortableTable } from "./dom.js";
import { formatCount } from "./format.js";

const CONTEXT_LINES = 3;
const LONGEST_GAP = 15;

function codeRow(isHot, numbers, ...code) {
  const cells = numbers.map((text) => element("td", { class: "number" }, text));
  return element(
    "tr",
    isHot ? { class: "hot" } : {},
    ...cells,
    element("td", { class: "code" }, ...code),
  );
}

function listing(title, rows) {
  const table = element("table", {}, ...rows);
  return element(
    "div",
    {},
    element("h3", {}, title),
    element("div", { class: "scroll", tabindex: 0 }, table),
  );
}

function shownLines(first, hot, count) {
  const marks = [...new Set([first, ...hot])].filter(Boolean).sort((a, b) => a - b);
  const shown = new Set();
  marks.forEach((mark, i) => {
    const next = marks[i + 1] - mark <= LONGEST_GAP ? marks[i + 1] : mark + CONTEXT_LINES;
    for (
      let line = Math.max(mark - (mark === first ? 0 : CONTEXT_LINES), 1);
      line <= next;
      line++
    ) {
      if (line <= count || line === mark) shown.add(line);
    }
  });
  return [...shown].sort((a, b) => a - b);
}

function sourceListing(data, described, lines, format) {
  const source = data.sources.find(({ key }) => key === described.source);
  const text = source?.text.split(/\r\n|\n|\r/) ?? [];
  const rows = shownLines(described.first_line, lines.keys(), text.length).map((line) =>
    codeRow(
      lines.has(line),
      [lines.has(line) ? format(lines.get(line)) : "", line],
      text[line - 1] ?? "",
    ),
  );
  const state = !source
    ? ": its text is not at hand"
    : source.changed
      ? ": changed since the run"
      : "";
  return listing(`${described.file ?? described.place}${state}`, rows);
}

function instructionRow(instruction, linkTo) {
  const { allocations, line, text, explanation, targets = [] } = instruction;
  const count = allocations
    ? `${instruction.match === "ambiguous" ? "~" : ""}${formatCount(allocations)}`
    : "";
  const remark = element(
    "div",
    { class: "hint" },
    `${instruction.class}: ${explanation ?? ""} `,
    ...targets.map(linkTo),
  );
  return codeRow(allocations, [count, line ?? ""], text.trim(), remark);
}

function irListing(data, hosts, linkTo) {
  const compiled = data.ir.filter((each) =>
    hosts.some((host) => host.function === each.function && host.file === each.file),
  );
  compiled.sort((a, b) => a.wrapper - b.wrapper);
  const rows = compiled.flatMap((each) => [
    codeRow(false, ["", ""], element("b", {}, `@${each.symbol}`), ` ${each.warning ?? ""}`),
    ...each.instructions
      .filter((one) => one.allocations || !(one.only_throwing || one.class === "unknown"))
      .map((one) => instructionRow(one, linkTo)),
  ]);
  const title = "LLVM IR: the instructions that can allocate, with their counts and lines";
  return rows.length
    ? listing(title, rows)
    : element("h3", {}, "There is no IR for it. For native code, see --ir.");
}

export function showDetails(stacks, id, { name: metric, format }, choose) {
  const { data } = stacks;
  const described = data.functions[id];
  const { lines, calls } = stacks.inside(id, metric);
  const linkTo = (name) => {
    const target = data.functions.findIndex((each) => each.function === name);
    return target < 0 ? `${name} ` : link(`${data.functions[target].name} `, () => choose(target));
  };
  const nameOf = (call) => data.functions[call.callee].name;
  const columns = [
    { title: "under it", value: (call) => call.value, format },
    { title: "line", value: (call) => call.line || null, format: String },
    { title: "call", value: nameOf, cell: (call) => link(nameOf(call), () => choose(call.callee)) },
    { title: "kind", value: (call) => (call.inlined ? "inlined" : "hidden: not inlined") },
  ];
  const hosts = stacks.hosts(id).map((host) => data.functions[host]);
  showSection(
    "details",
    element("h2", { tabindex: -1 }, described.function ?? described.name),
    element(
      "div",
      { class: "pair" },
      sourceListing(data, described, lines, format),
      irListing(data, hosts, linkTo),
    ),
    ...(calls.length ? [element("h3", {}, "Calls"), sortableTable(columns, calls, 0)] : []),
  );
}
