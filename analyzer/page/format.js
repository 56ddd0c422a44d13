// Numbers as the text reports have them.

export function formatCount(count) {
  return count.toLocaleString("en-US", { maximumFractionDigits: 2 });
}

export function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let value = bytes;
  let unit = 0;
  for (; Math.abs(value) >= 1023.95 && unit < units.length - 1; unit++) value /= 1024;
  return `${value.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

export function formatSeconds(seconds) {
  return `${seconds.toFixed(3)} s`;
}

export function formatShare(part, whole) {
  return `${((100 * part) / (whole || 1)).toFixed(1)}%`;
}

const FORMAT_BY_UNIT = {
  count: formatCount,
  bytes: formatBytes,
  nanoseconds: (nanoseconds) => formatSeconds(nanoseconds / 1e9),
};

// The metrics that the page has values for, as query/metrics.h describes them. Each gets a `format`
// for the value of a stack.
export function metricsOf(data) {
  return data.metrics
    .filter(({ name }) => data.sides.every((side) => name in side))
    .map((metric) => ({ ...metric, format: FORMAT_BY_UNIT[metric.unit] }));
}
