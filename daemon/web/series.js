// A plot is what the chart draws, with times in milliseconds:
//   names    of the syscalls, costliest first
//   bars     {start, end, seconds, rates}: what was measured of the bar, and the cost a second of each name and
//            then of all others
//   gaps     {start, end}, in which the event was not measured
//   changes  {time, what, kernel}
//   step     what a selection is rounded to, or null if there is no history to select from
// This file makes one from the daemon's series, and timeline.js from running totals.

import { rowName } from "./report.js";

// The first moments of the open step are joined to the step before. Alone, one busy instant would be a spike.
const OPEN_STEP_LEAST = 0.2;
const GAP_LEAST_MS = 1000;

function joinOverlapping(spans) {
  const joined = [];
  for (const span of [...spans].sort((a, b) => a.start - b.start)) {
    const last = joined[joined.length - 1];
    if (last && span.start <= last.end) {
      last.end = Math.max(last.end, span.end);
    } else {
      joined.push({ ...span });
    }
  }
  return joined;
}

// History may begin inside a step, and then the part before that was not measured either.
function gapBefore(first, outages) {
  if (!first) {
    return [];
  }
  const out = outages.reduce((sum, { start, end }) => (
    sum + Math.max(0, Math.min(end, first.end) - Math.max(start, first.start))), 0);
  const end = first.end - first.seconds * 1000 - out;
  return end - first.start >= GAP_LEAST_MS ? [{ start: first.start, end }] : [];
}

function joinOpenStep(points, step) {
  const [before, open] = points.slice(-2);
  if (!open || !open.sums || !before.sums || open.end - open.start >= step * OPEN_STEP_LEAST) {
    return points;
  }
  const sums = before.sums.map((sum, index) => (sum === null || open.sums[index] === null ? null : sum + open.sums[index]));
  return [...points.slice(0, -2), { start: before.start, end: open.end, seconds: before.seconds + open.seconds, sums }];
}

export function plotOfSeries(answer, host) {
  const step = answer.step * 1000;
  const end = Date.parse(answer.history.end);
  const named = answer.series.filter((one) => !one.other);
  const rest = answer.series.find((one) => one.other);
  const number = (value) => (value === null ? null : Number(value));

  const points = answer.times.map((time, index) => {
    const seconds = answer.seconds[index];
    const measured = seconds > 0 && answer.totals.total[index] !== null;
    const sums = [...named.map(({ total }) => total[index]), rest ? rest.total[index] : 0].map(number);
    return { start: time * 1000, end: Math.min(time * 1000 + step, end), seconds, sums: measured ? sums : null };
  }).filter((point) => point.start < point.end);
  const outages = answer.history.gaps.map(({ start, seconds }) => (
    { start: Date.parse(start), end: Date.parse(start) + seconds * 1000 }));

  return {
    names: named.map((one) => rowName({ host }, one)),
    bars: joinOpenStep(points, step).filter(({ sums }) => sums).map(({ sums, ...bar }) => (
      { ...bar, rates: sums.map((sum) => (sum === null ? null : sum / bar.seconds)) })),
    gaps: joinOverlapping([
      ...outages, ...points.filter(({ sums }) => !sums), ...gapBefore(points.find(({ sums }) => sums), outages)]),
    changes: answer.history.changes.map((change) => ({ ...change, time: Date.parse(change.time) })),
    step,
  };
}
