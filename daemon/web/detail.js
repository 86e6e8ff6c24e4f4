// One syscall: when it peaked, who called it, its histogram, its cost in every event, and its errnos.

import { accountBar } from "./account.js";
import { Refusal } from "./api.js";
import { button, byId, element, fill, visible } from "./dom.js";
import { amount, clock, exact, percent, period, sentence } from "./format.js";
import { extent, figure, isCounted, ratio, rowName } from "./report.js";
import { costText } from "./table.js";

const BARS_MAX = 48;
const STEPS_PER_OCTAVE = 8;
const HOW_TO_SEE_COMMANDS = "TCP names no commands. To see them, open this page through the daemon's socket " +
  "(ssh -L 9464:/run/pmusys/pmusysd.sock HOST), or run pmusys query --by comm on the host.";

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

function remark(text) {
  return element("p", { className: "muted note" }, visible(text));
}

function histogram(row, event) {
  const buckets = row && figure(row, event, "histogram");
  if (!isCounted(event)) {
    return [remark("Not counted.")];
  }
  if (!buckets || buckets.length === 0) {
    return [remark(row && row.measured ? `There is no histogram of ${event.name}.` : "No call was measured.")];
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
  const line = ([name, ...rest]) => element("tr", {}, element("td", { className: "name" }, name),
    ...rest.map((text) => element("td", {}, text)));
  return [element("table", { id, className: "note" },
    element("thead", {}, element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)))),
    element("tbody", {}, ...lines.map(line)))];
}

function eventTable(report, row) {
  // History keeps no maximum.
  const titles = { mean: "Mean", p50: "p50", p99: "p99", ...(report.history ? {} : { max: "Max" }) };
  return smallTable("costs", ["Event", ...Object.values(titles)], report.events.filter(isCounted).map(
    (event) => [event.name, ...Object.keys(titles).map((name) => costText(row, event, name))]));
}

function errnoTable(row) {
  const errnos = Object.entries(row.errnos || {}).sort((a, b) => Number(b[1]) - Number(a[1]));
  return smallTable("errnos", ["Errno", row.estimated ? "Calls (est.)" : "Calls", "Share"],
    errnos.map(([name, calls]) => [name, exact(calls), percent(ratio(calls, row.calls))]));
}

// `answer` is a report by syscall and caller, and `nameOf` gives the first cell of a row.
function callerTable(id, title, answer, { syscall, event }, nameOf) {
  if (answer instanceof Refusal) {
    return [remark(answer.code === "not-permitted" ? HOW_TO_SEE_COMMANDS : `${title}: ${answer.message}`)];
  }
  const rows = answer.rows.filter((row) => row.other || rowName(answer, row) === syscall);
  return [
    ...smallTable(id, [title, rows.some((row) => row.estimated) ? "Calls (est.)" : "Calls", event.name],
      rows.map((row) => [nameOf(row), exact(row.calls), costText(row, event, "total")])),
    ...(answer.rows_omitted > 0 ? [remark(`And ${exact(answer.rows_omitted)} more.`)] : []),
  ];
}

function callers(detail) {
  const container = (row) => visible(row.container || "(unknown)");
  const command = (row) => element("span", {}, element("bdi", {}, visible(row.comm || "(unknown)")),
    row.other ? "" : element("span", { className: "muted" }, ` in ${container(row)}`));
  return [
    ...callerTable("containers", "Container or unit", detail.containers, detail, container),
    ...callerTable("commands", "Command", detail.commands, detail, command),
  ];
}

function peak(row) {
  return row.peak ? [element("p", { id: "peak" }, "Most CPU time at ",
    button("peak", clock(Date.parse(row.peak)), "link", { peak: row.peak }))] : [];
}

function whyNoRow({ syscall, histograms }) {
  if (histograms instanceof Refusal) {
    return sentence(histograms.message);
  }
  return syscall ? `There is no call of ${syscall} in this window.` : "Choose a syscall to see who called it.";
}

// `detail` is what load.js gives.
export function drawDetail(detail) {
  const { report, event, syscall, row, histograms } = detail;
  if (!row) {
    fill(byId("detail"), remark(whyNoRow(detail)));
    return;
  }
  fill(byId("detail"),
    element("div", { className: "heading" }, element("h2", {}, syscall), element("span", { className: "muted" },
      `${row.calls === null ? "" : `${exact(row.calls)} calls, `}${period(...extent(report))}`)),
    ...peak(row), ...callers(detail),
    element("h3", {}, `Calls by ${event.name}`),
    ...(histograms instanceof Refusal ? [remark(sentence(histograms.message))] :
      histogram(histograms.rows.find((one) => rowName(histograms, one) === syscall), event)),
    ...eventTable(report, row), ...(row.account ? accountBar(row.account, true) : []), ...errnoTable(row));
}
