// Reading a report.

export function isCounted(event) {
  return event.status === "counting" || event.status === "partial";
}

// On-CPU cost, as the daemon sorts by.
export function defaultEvent(report) {
  const cycles = report.events.find((event) => event.name === "cycles" && isCounted(event));
  return cycles || report.events.find((event) => event.name === "cpu-time");
}

// Calls of the machine's own ABI go by their bare name.
export function rowName(report, row) {
  return row.abi && row.abi !== report.host.arch ? `${row.syscall} (${row.abi})` : row.syscall;
}

// The start and the end of what a report covers. Its `window.seconds` leaves out the gaps between them.
export function extent(report) {
  const start = Date.parse(report.window.start);
  return [start, report.history ? Date.parse(report.history.end) : start + report.window.seconds * 1000];
}

// A row's `total`, `mean`, `p99` and so on for an event, or null.
export function figure(row, event, name) {
  const value = row.values[event.name];
  return value && value[name] !== undefined ? value[name] : null;
}

export function ratio(part, whole) {
  return part === null || whole === null || !(whole > 0) ? null : Number(part) / Number(whole);
}

// Sorts numbers, BigInts or names, with null last in either direction.
export function compare(a, b, descending) {
  if (a === null || b === null) {
    return (a === null) - (b === null);
  }
  return ((a > b) - (a < b)) * (descending ? -1 : 1);
}
