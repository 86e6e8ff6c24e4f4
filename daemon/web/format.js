// Figures as text. Null is a value that does not exist, and never reads as a number.

export const ABSENT = "\u2013";

const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const COUNT_STEPS = [[1e18, "E"], [1e15, "P"], [1e12, "T"], [1e9, "G"], [1e6, "M"], [1e3, "k"], [1, ""]];
const TIME_STEPS = [[1e9, " s"], [1e6, " ms"], [1e3, " \u00b5s"], [1, " ns"]];

function scaled(value, steps) {
  const rounded = Number(value.toPrecision(3));
  const [size, suffix] = steps.find(([least]) => Math.abs(rounded) >= least) || steps[steps.length - 1];
  return THREE_DIGITS.format(rounded / size) + suffix;
}

// Three digits and a unit: "12.9G", "1.45 ms".
export function amount(value, unit = "count") {
  if (value === null) {
    return ABSENT;
  }
  return Number(value) === 0 ? "0" : scaled(Number(value), unit === "ns" ? TIME_STEPS : COUNT_STEPS);
}

export function exact(value) {
  return value === null ? ABSENT : value.toLocaleString("en-US");
}

export function percent(share) {
  if (share === null) {
    return ABSENT;
  }
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  const parts = [[whole / 86400, "d"], [(whole / 3600) % 24, "h"], [(whole / 60) % 60, "m"], [whole % 60, "s"]];
  const first = parts.findIndex(([count]) => count >= 1);
  return first < 0 ? "0s" : parts.slice(first, first + 2).map(([count, unit]) => Math.floor(count) + unit).join(" ");
}

// Local time as a datetime-local field has it: "2026-12-31T14:30:00".
export function localTime(time) {
  return new Date(time - new Date(time).getTimezoneOffset() * 60000).toISOString().slice(0, 19);
}

export function rfc3339(time) {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}

// Local time, with the date unless it is that of `known`.
export function clock(time, known = Date.now()) {
  const [date, timeOfDay] = localTime(time).split("T");
  return localTime(known).startsWith(date) ? timeOfDay : `${date} ${timeOfDay}`;
}

export function period(start, end) {
  return `${clock(start)} to ${clock(end, start)}`;
}

// One of the daemon's messages, which have no capital or full stop.
export function sentence(message) {
  return `${message.charAt(0).toUpperCase()}${message.slice(1)}${/[.?]$/.test(message) ? "" : "."}`;
}
