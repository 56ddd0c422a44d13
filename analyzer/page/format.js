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

// For each metric: its title, its key in a row, and how a stack's value is written.
export const METRICS = {
  allocations: { title: "allocations", key: "allocations", format: formatCount },
  bytes: { title: "bytes", key: "bytes", format: formatBytes },
  peak: { title: "at peak", key: "peak_bytes", format: formatBytes },
  leaked: { title: "leaked", key: "leaked_bytes", format: formatBytes },
  temporary: { title: "temporary", key: "temporary", format: formatCount },
  cpu: {
    title: "CPU time",
    key: "seconds",
    format: (nanoseconds) => formatSeconds(nanoseconds / 1e9),
  },
};
