// The heap over time, by its top lines, beside resident memory.
import { element, shape, showSection } from "./dom.js";
import { formatBytes, formatCount, formatSeconds } from "./format.js";

const CHART = { width: 1200, height: 250, left: 80, top: 22, bottom: 200 };
const SERIES_COLOURS = [
  "#e8843c",
  "#3d8fd9",
  "#3aa981",
  "#c76fb0",
  "#d4b13a",
  "#8478d8",
  "#8b949e",
  "#8b949e55",
];

function seriesNames({ sites }) {
  const names = SERIES_COLOURS.map((_, i) => sites[i]);
  return [...names.slice(0, -2), "other sites", "start-up and compiler"];
}

// A line that stays level through each step.
function stairs(values, x, y) {
  return values.flatMap((value, step) => [`${x(step)},${y(value)}`, `${x(step + 1)},${y(value)}`]);
}

function regionMarks({ regions, microseconds, steps }, x) {
  const names = [...new Set(regions.map(({ name }) => name))];
  return regions.flatMap(({ name, microseconds: span }) => {
    const [begin, end] = span.map((time) => x((time / microseconds) * steps.length));
    const y = CHART.bottom + 20 + (names.indexOf(name) % 2) * 15;
    const title = shape("title", {}, name);
    const box = shape(
      "rect",
      { class: "region", x: begin, y, width: Math.max(end - begin, 2), height: 14 },
      title,
    );
    return end - begin > 7 * name.length
      ? [box, shape("text", { x: begin + 3, y: y + 11 }, name)]
      : [box];
  });
}

function describePause({ collections, full, microseconds }) {
  const kind = full ? "a full collection" : "a collection";
  const what = collections > 1 ? `${formatCount(collections)} collections, ${full} full` : kind;
  return `${what}: paused ${(microseconds / 1000).toFixed(1)} ms`;
}

// A mark on the time axis for each collection, as wide as its pause. A full one is taller.
function pauseMarks({ pauses, microseconds, steps }, x) {
  const xAt = (time) => x((time / microseconds) * steps.length);
  return pauses.map((pause) => {
    const height = pause.full ? 14 : 7;
    const width = Math.max(xAt(pause.microseconds) - xAt(0), 1);
    return shape(
      "rect",
      { class: "pause", x: xAt(pause.start), y: CHART.bottom - height, width, height },
      shape("title", {}, describePause(pause)),
    );
  });
}

function pauseLegend(pauses) {
  const sum = (key) => [key, pauses.reduce((all, pause) => all + pause[key], 0)];
  const all = Object.fromEntries(["collections", "full", "microseconds"].map(sum));
  const text = `▮ ${describePause(all)}. Garbage counts as live until a collection finds it.`;
  return element("span", { id: "pauses" }, text);
}

// Returns the chart and its scales, or nothing if there is nothing to draw.
export function showHistory(history) {
  const { steps, resident } = history;
  const sums = steps.map((values) => values.reduce((a, b) => a + b));
  const peak = Math.max(...sums);
  if (!peak) return;
  const ceiling = Math.max(peak, ...resident);
  const x = (step) => CHART.left + (step / steps.length) * (CHART.width - CHART.left - 10);
  const y = (bytes) => CHART.bottom - (bytes / ceiling) * (CHART.bottom - CHART.top);
  const chart = shape("svg", {
    viewBox: `0 0 ${CHART.width} ${CHART.height}`,
    role: "img",
    "aria-label": "Memory over time",
  });
  for (const part of [0, 0.5, 1]) {
    const level = y(part * ceiling);
    const time = formatSeconds((part * history.microseconds) / 1e6);
    chart.append(
      shape("line", { class: "axis", x1: x(0), x2: x(steps.length), y1: level, y2: level }),
      shape(
        "text",
        { x: x(0) - 6, y: level + 4, "text-anchor": "end" },
        formatBytes(part * ceiling),
      ),
      shape(
        "text",
        { x: x(part * steps.length), y: CHART.bottom + 15, "text-anchor": part ? "end" : "start" },
        time,
      ),
    );
  }
  const legend = element("div", { class: "legend" });
  let floor = steps.map(() => 0);
  seriesNames(history).forEach((name, i) => {
    if (!steps.some((values) => values[i])) return;
    const roof = floor.map((level, step) => level + steps[step][i]);
    const points = [...stairs(roof, x, y), ...stairs(floor, x, y).reverse()].join(" ");
    chart.append(shape("polygon", { points, fill: SERIES_COLOURS[i] }, shape("title", {}, name)));
    legend.append(
      element(
        "span",
        {},
        element("span", { class: "swatch", style: `background: ${SERIES_COLOURS[i]}` }),
        name,
      ),
    );
    floor = roof;
  });
  const lastSample = resident.findLastIndex(Boolean);
  chart.append(
    shape("polyline", {
      class: "resident",
      points: stairs(resident.slice(0, lastSample + 1), x, y).join(" "),
    }),
  );
  chart.append(...regionMarks(history, x), ...pauseMarks(history, x));
  legend.append(element("span", {}, "┅ resident, anonymous"));
  if (history.pauses.length) legend.append(pauseLegend(history.pauses));
  if (!history.cumulative) {
    const step = sums.indexOf(peak) + 0.5;
    const side = step > steps.length / 2 ? "end" : "start";
    chart.append(
      shape("circle", { class: "peak", cx: x(step), cy: y(peak), r: 4 }),
      shape(
        "text",
        { id: "peak", x: x(step), y: y(peak) - 8, "text-anchor": side },
        `peak ${formatBytes(peak)}`,
      ),
    );
  }
  const title = history.cumulative
    ? "Bytes allocated so far (a garbage collector frees them unseen)"
    : "Live heap";
  showSection("history", element("h2", {}, title), chart, legend);
  return { svg: chart, x, top: CHART.top, bottom: CHART.bottom };
}
