// The stretch of time that the reader chose, and what to ask the daemon for it. Times are in milliseconds.

import { BadChoice } from "./address.js";
import { period, rfc3339 } from "./format.js";

export const STEP_MS = 10000;
const SINCE_START = "start";
export const NO_WINDOW = { window: "", since: "", until: "" };

const DEFAULT_WINDOW = "15m";
const UNITS = { s: [1000, "second"], m: [60000, "minute"], h: [3600000, "hour"], d: [86400000, "day"] };
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?$/;
// The chart shows at least this much on each side of a selection.
const MARGIN_MS = 60000;
// A longer window has steps of a minute or more.
const FINE_WINDOW_MS = 2 * 3600000;
const COARSE_STEP_MS = 60000;

function recent(name) {
  const [, count, unit] = /^([1-9]\d{0,3})([smhd])$/.exec(name) || [];
  if (!unit) {
    throw new BadChoice(`"${name}" is not a window. Give a duration such as 15m, or "${SINCE_START}".`, NO_WINDOW);
  }
  const [size, word] = UNITS[unit];
  return { name, title: count === "1" ? `last ${word}` : `last ${count} ${word}s`, length: count * size };
}

function selection({ since, until }) {
  const [start, end] = [since, until].map((text) => {
    const time = TIME.test(text) ? Date.parse(text) : NaN;
    if (!(time >= 0)) {
      throw new BadChoice(text ? `"${text}" is not a time such as 2026-12-31T14:30:00Z.` :
        "A window needs both since and until.", NO_WINDOW);
    }
    return time;
  });
  if (start >= end) {
    throw new BadChoice("The window must end after it starts.", NO_WINDOW);
  }
  return { name: "selection", title: period(start, end), start, end };
}

export const LIFETIME = { name: SINCE_START, title: "since start" };

// The ranges that the picker offers. Only a configured profile has history.
export function rangesOf(profile) {
  const long = profile.configured ? ["15m", "1h", "6h", "24h", "7d", "14d"] : [];
  return [...["10s", "1m", "5m", ...long].map(recent), LIFETIME];
}

// Has `name` and `title`; and `length` if it ends now, or `start` and `end` if it is a selection.
export function chosenRange(choices, profile) {
  const name = choices.window || (profile.configured ? DEFAULT_WINDOW : SINCE_START);
  const range = choices.since || choices.until ? selection(choices) : name === SINCE_START ? LIFETIME : recent(name);
  if (range.end && !profile.configured) {
    throw new BadChoice(`The profile "${profile.name}" is a client's, so it has no history to select from.`,
      NO_WINDOW);
  }
  return range;
}

export function selectionChoices(start, end) {
  return { since: rfc3339(start), until: rfc3339(end) };
}

function between(start, end, now) {
  return end <= now ? selectionChoices(start, end) : { since: rfc3339(start) };
}

export function reportWindow(range, now) {
  if (range.end) {
    return between(range.start, range.end, now);
  }
  return range.length ? { since: `${range.length / 1000}s` } : {};
}

// It starts no earlier than `oldest`, where history does, so that a short history gets fine steps.
export function chartWindow(range, profile, now, oldest) {
  if (range.end) {
    const margin = Math.max((range.end - range.start) / 2, MARGIN_MS);
    return between(Math.max(range.start - margin, 0), range.end + margin, now);
  }
  if (!range.length) {
    return { since: rfc3339(Date.parse(profile.start)) };
  }
  return oldest > now - range.length ? { since: rfc3339(oldest) } : reportWindow(range, now);
}

// Changes when a step of history ends, and with it the figures of a window that reaches the present.
export function stepNumber(range, now) {
  const length = range.end ? range.end - range.start : range.length;
  return Math.floor(now / (length > FINE_WINDOW_MS ? COARSE_STEP_MS : STEP_MS));
}
