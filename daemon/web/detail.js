// One syscall: its histogram, its cost in every event, its errnos and the cgroups that call it.

import { accountBar } from "./account.js";
import { byId, element, fill, visible } from "./dom.js";
import { amount, duration, exact, percent } from "./format.js";
import { figure, isCounted, ratio, rowName } from "./report.js";
import { costText } from "./table.js";

const BARS_MAX = 48;
const STEPS_PER_OCTAVE = 8;
const LIST_MAX = 5;

// The daemon sends only the buckets that hold calls. This lays them out evenly on a logarithmic axis,
// with the empty ones between, joining neighbours until they fit.
export function layOut(buckets) {
  const stepOf = (value) => {
    const octave = Math.floor(Math.log2(Math.max(value, STEPS_PER_OCTAVE) / STEPS_PER_OCTAVE));
    return octave * STEPS_PER_OCTAVE + Math.floor(Math.max(value, 0) / 2 ** octave);
  };
  const steps = buckets.map((bucket) => stepOf(Number(bucket.low)));
  const span = steps[steps.length - 1] - steps[0] + 1;
  const width = Math.ceil(span / BARS_MAX);
  const bars = Array.from({ length: Math.ceil(span / width) }, () => ({ low: null, high: null, calls: 0 }));
  buckets.forEach((bucket, index) => {
    const bar = bars[Math.floor((steps[index] - steps[0]) / width)];
    bar.low = bar.low === null ? bucket.low : bar.low;
    bar.high = bucket.high;
    bar.calls += Number(bucket.calls);
  });
  return bars;
}

function histogram(row, event) {
  const buckets = figure(row, event, "histogram");
  if (!buckets || buckets.length === 0) {
    return [element("p", { className: "muted" }, isCounted(event) ? "No call was measured." : "Not counted.")];
  }
  const bars = layOut(buckets);
  const tallest = Math.max(...bars.map((bar) => bar.calls));
  const text = (value) => amount(value, event.unit);
  const columns = bars.map(({ low, high, calls }) => {
    if (calls === 0) {
      return element("div");
    }
    const bar = element("span");
    bar.style.height = `max(2px, ${(calls / tallest) * 100}%)`;
    const range = Number(high) - Number(low) <= 1 ? text(low) : `${text(low)} to ${text(high)}`;
    return element("div", { title: `${range}: ${exact(calls)} calls` }, bar);
  });
  const middle = bars[Math.floor(bars.length / 2)].low;
  const ticks = [bars[0].low, bars.length > 2 ? middle : null, bars[bars.length - 1].high];
  return [
    element("div", { className: "histogram" }, ...columns),
    element("div", { className: "axis" },
      ...ticks.filter((tick) => tick !== null).map((tick) => element("span", {}, text(tick)))),
  ];
}

function smallTable(id, titles, lines) {
  if (lines.length === 0) {
    return [];
  }
  const line = ([name, ...rest]) => element("tr", {}, element("td", { className: "name" }, visible(name)),
    ...rest.map((text) => element("td", {}, text)));
  return [element("table", { id, className: "note" },
    element("thead", {}, element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)))),
    element("tbody", {}, ...lines.map(line)))];
}

function eventTable(report, row) {
  return smallTable("costs", ["Event", "Mean", "p99", "Max"], report.events.filter(isCounted).map(
    (event) => [event.name, ...["mean", "p99", "max"].map((name) => costText(row, event, name))]));
}

function errnoTable(row) {
  const errnos = Object.entries(row.errnos || {}).sort((a, b) => Number(b[1]) - Number(a[1])).slice(0, LIST_MAX);
  return smallTable("errnos", ["Errno", row.estimated ? "Calls (est.)" : "Calls", "Share"],
    errnos.map(([name, calls]) => [name, exact(calls), percent(ratio(calls, row.calls))]));
}

function cgroupTable(cgroups, event) {
  const rows = cgroups ? cgroups.rows : [];
  return smallTable("cgroups", ["Cgroup", rows.some((row) => row.estimated) ? "Calls (est.)" : "Calls", event.name],
    rows.map((row) => [row.cgroup || "(unknown)", exact(row.calls), costText(row, event, "total")]));
}

// What to ask the daemon for `report` and `cgroups` below.
export function detailQueries(row, event) {
  return {
    report: { syscalls: row.syscall, hist: 1 },
    cgroups: { syscalls: row.syscall, by: "cgroup", sort: isCounted(event) ? event.name : "calls", limit: LIST_MAX },
  };
}

// `cgroups` is null where the profile does not record them.
export function drawDetail(name, event, report, cgroups) {
  const row = report && report.rows.find((one) => rowName(report, one) === name);
  if (!row) {
    fill(byId("detail"), element("p", { className: "muted" }, "Choose a syscall to see its histogram."));
    return;
  }
  fill(byId("detail"),
    element("div", { className: "heading" }, element("h2", {}, name), element("span", { className: "muted" },
      `${row.calls === null ? "" : `${exact(row.calls)} calls `}since start (${duration(report.window.seconds)})`)),
    element("h3", {}, `Calls by ${event.name}`),
    ...histogram(row, event), ...eventTable(report, row), ...(row.account ? accountBar(row.account, true) : []),
    ...errnoTable(row), ...cgroupTable(cgroups, event));
}
