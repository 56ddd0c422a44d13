// A range of time, dragged on the chart. The flame graph and a table of sites then show that range.
import { byId, element, link, shape, showSection, sortableTable } from "./dom.js";
import { formatBytes, formatCount, formatSeconds } from "./format.js";

const RANGE_METRICS = [
  { name: "allocations", title: "allocations", format: formatCount },
  { name: "bytes", title: "bytes", format: formatBytes },
  { name: "growth", title: "growth", format: formatBytes },
  { name: "leaked", title: "live at its end", format: formatBytes },
];

// By metric, the value of each stack in the slices from `first` up to but without `last`.
function rangeValues(slices, count, first, last) {
  const values = Object.fromEntries(RANGE_METRICS.map(({ name }) => [name, Array(count).fill(0)]));
  slices.stacks.forEach((stack, i) => {
    if (slices.slices[i] >= last) return;
    const change = slices.rises[i] - slices.falls[i];
    values.leaked[stack] += change;
    if (slices.slices[i] < first) return;
    values.allocations[stack] += slices.allocations[i];
    values.bytes[stack] += slices.bytes[i];
    values.growth[stack] += change;
  });
  return values;
}

function rangeTable(data, values, metrics, chooseSite) {
  const rows = new Map();
  data.stack_sites.forEach((site, stack) => {
    if (!metrics.some(({ name }) => values[name][stack])) return;
    if (!rows.has(site)) rows.set(site, { site: data.sites[site] });
    const row = rows.get(site);
    for (const { name } of metrics) row[name] = (row[name] ?? 0) + values[name][stack];
  });
  const columns = [
    ...metrics.map(({ name, title, format }) => ({ title, format, value: (row) => row[name] })),
    {
      title: "where",
      value: ({ site }) => site?.where ?? "",
      cell: ({ site }) => (site ? link(site.where, () => chooseSite(site)) : "other sites"),
    },
  ];
  return sortableTable(columns, [...rows.values()], Math.min(2, metrics.length - 1));
}

// `chart` is what showHistory returned. `onChange` gets the metrics that the range has, or null for
// the whole run, after the first side of the data has been given their values.
export function enableRange(data, { svg, x, top, bottom }, chooseSite, onChange) {
  const { slices, steps, microseconds, cumulative } = data.history;
  const [whole] = data.sides;
  const count = Math.ceil(steps.length / slices.steps);
  const stepOf = (slice) => Math.min(slice * slices.steps, steps.length);
  const timeOf = (slice) => (stepOf(slice) / steps.length) * (microseconds / 1e6);
  const metrics = RANGE_METRICS.slice(0, cumulative ? 2 : 4);
  const band = shape("rect", { id: "band", y: top, height: bottom - top, width: 0 });
  const sliders = ["from", "to"].map((name, i) =>
    element("input", { type: "range", id: `range-${name}`, max: count, value: i * count }),
  );
  const caption = element("output", { id: "range-caption" });
  const ends = () => sliders.map((slider) => Number(slider.value)).sort((a, b) => a - b);
  const isRange = ([first, last]) => first < last && last - first < count;

  function mark() {
    const [first, last] = ends();
    const [left, right] = [first, last].map((slice) => x(stepOf(slice)));
    band.setAttribute("x", left);
    band.setAttribute("width", isRange([first, last]) ? right - left : 0);
    caption.textContent = isRange([first, last])
      ? `${formatSeconds(timeOf(first))} to ${formatSeconds(timeOf(last))}`
      : "Drag across the chart to see a range of time, here and in the flame graph.";
    byId("flame-range").textContent = isRange([first, last]) ? `, ${caption.textContent}` : "";
  }

  function apply() {
    mark();
    if (!isRange(ends())) {
      data.sides[0] = whole;
      byId("range").hidden = true;
      return onChange(null);
    }
    const values = rangeValues(slices, whole.nodes.length, ...ends());
    // A box cannot be narrower than nothing, so the graph has only the stacks that grew.
    const growth = values.growth.map((value) => Math.max(value, 0));
    data.sides[0] = { ...whole, ...values, growth };
    showSection(
      "range",
      element("h2", {}, `Sites from ${caption.textContent}`),
      rangeTable(data, values, metrics, chooseSite),
    );
    onChange(metrics);
  }

  function sliceAt({ clientX, clientY }) {
    const point = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
    return Math.round((point.x - x(0)) / (x(slices.steps) - x(0)));
  }

  svg.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    svg.setPointerCapture(event.pointerId);
    for (const slider of sliders) slider.value = sliceAt(event);
  });
  svg.addEventListener("pointermove", (event) => {
    if (!svg.hasPointerCapture(event.pointerId)) return;
    sliders[1].value = sliceAt(event);
    mark();
  });
  svg.addEventListener("lostpointercapture", () => {
    const [first, last] = ends();
    [sliders[0].value, sliders[1].value] = first < last ? [first, last] : [0, count];
    apply();
  });
  for (const slider of sliders) {
    slider.addEventListener("input", mark);
    slider.addEventListener("change", apply);
  }
  const reset = element("button", { type: "button", id: "range-reset" }, "Whole run");
  reset.addEventListener("click", () => {
    [sliders[0].value, sliders[1].value] = [0, count];
    apply();
  });
  svg.append(band);
  const labels = ["From ", "To "].map((text, i) => element("label", {}, text, sliders[i]));
  byId("history").append(element("div", { class: "controls" }, ...labels, reset, caption));
  mark();
}
