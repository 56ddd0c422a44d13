// The totals, and the sections that are tables.
import { byId, element, link, showSection, sortableTable } from "./dom.js";
import { formatBytes, formatCount, formatSeconds } from "./format.js";

function metricColumns(metrics, isSigned = false) {
  return metrics.map(({ title, key, unit, format }) => {
    const plain = unit === "nanoseconds" ? formatSeconds : format;
    return {
      title,
      value: (row) => row[key],
      format: (value) => `${isSigned && value > 0 ? "+" : ""}${plain(value)}`,
    };
  });
}

function addTotal(title, text) {
  byId("totals").append(element("div", {}, element("dt", {}, title), element("dd", {}, text)));
}

export function showSummary(data, metrics) {
  const others = data.processes?.length > 1 ? ` and ${data.processes.length - 1} more` : "";
  document.title = data.titles ? data.titles.join(" → ") : `${data.processes[0].command}${others}`;
  byId("title").textContent = document.title;
  // As in the text report, the peak takes in the phases that are shown apart.
  const totals = { ...data.totals };
  for (const phase of Object.values(data.folded ?? {})) {
    if (totals.peak_bytes !== null) totals.peak_bytes += phase.peak_bytes ?? 0;
  }
  for (const { title, value, format } of metricColumns(metrics, Boolean(data.titles))) {
    if (typeof value(totals) === "number")
      addTotal(title, `${data.estimated ? "~" : ""}${format(value(totals))}`);
  }
  if (data.totals.peak_rss_bytes)
    addTotal("peak resident", formatBytes(data.totals.peak_rss_bytes));
  for (const [phase, { allocations }] of Object.entries(data.folded ?? {})) {
    if (allocations) addTotal(`${phase}, apart`, formatCount(allocations));
  }
  const gaps = new Set(data.gaps.map((gap) => gap.text));
  const lines = [...gaps].map((text) => `Gap: ${text}`);
  lines.push(...data.notes.filter((note) => !gaps.has(note)));
  byId("notes").append(...lines.map((line) => element("li", {}, line)));
}

export function showSites(data, metrics, chooseSite) {
  const columns = [
    ...metricColumns(metrics),
    {
      title: "where",
      value: (site) => site.where,
      cell: (site) => link(site.where, () => chooseSite(site)),
    },
    { title: "what", value: (site) => site.what },
  ];
  const title =
    data.site_count > 2 * data.sites.length
      ? `Sites: the leaders of ${formatCount(data.site_count)}`
      : "Sites";
  showSection(
    "sites",
    element("h2", {}, title),
    sortableTable(
      columns,
      data.sites,
      metrics.findIndex(({ name }) => name === data.metric),
    ),
  );
}

export function showChanges(data, metrics) {
  const columns = [
    ...metricColumns(
      metrics.filter((metric) => metric.in_diffs),
      true,
    ),
    { title: "change", value: (row) => row.change },
    { title: "function", value: (row) => row.frames[0]?.function ?? row.frames[0]?.module },
  ];
  showSection(
    "sites",
    element("h2", {}, "Changes: in the graph, red grew and blue shrank"),
    sortableTable(columns, data.rows),
  );
}

function bars(title, labels, values, format) {
  const greatest = Math.max(...values);
  const rows = values.map((value, i) =>
    element(
      "tr",
      {},
      ...[labels[i], format(value)].map((text) => element("td", { class: "number" }, text)),
      element(
        "td",
        {},
        value ? element("div", { class: "bar", style: `width: ${(100 * value) / greatest}%` }) : "",
      ),
    ),
  );
  const table = element("table", {}, ...rows.slice(0, values.findLastIndex(Boolean) + 1));
  return greatest ? element("div", {}, element("h2", {}, title), table) : "";
}

export function showSpread({ sizes, lifetimes }) {
  const sizeLabels = sizes.map((_, i) =>
    i + 1 < sizes.length ? `≤ ${formatBytes(16 * 4 ** i)}` : "larger",
  );
  const lifeLabels = ["< 10 ms", "< 100 ms", "< 1 s", "< 10 s", "< 100 s", "longer", "never freed"];
  const charts = [
    bars("Sizes", sizeLabels, sizes, formatCount),
    bars("Lifetimes", lifeLabels, lifetimes, formatCount),
  ];
  showSection("spread", element("div", { class: "pair" }, ...charts));
}

export function showCompilation({ seconds, phases, passes, functions }, metrics) {
  const values = phases.map((phase) => (seconds === null ? phase.allocations : phase.seconds));
  if (!values.some(Boolean)) return;
  const costs = metricColumns(
    metrics.filter(({ name }) => ["allocations", "bytes", "cpu"].includes(name)),
  );
  const named = (title) => ({ title, value: (row) => row.name });
  const counted = (title) => ({ title, value: (row) => row[title] || null, format: formatCount });
  const title =
    seconds === null
      ? "Compiling, by allocations (for time, record with --cpu)"
      : `Compiling: ${formatSeconds(seconds)}`;
  showSection(
    "compilation",
    bars(
      title,
      phases.map(({ name }) => name),
      values,
      seconds === null ? formatCount : formatSeconds,
    ),
    element(
      "div",
      { class: "pair" },
      sortableTable(
        [...costs, named("LLVM's pass"), { title: "phase", value: (row) => row.phase }],
        passes,
      ),
      sortableTable(
        [...costs, counted("compiled"), counted("instructions"), named("function")],
        functions,
      ),
    ),
  );
}
