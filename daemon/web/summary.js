// The top of the page: the host, the sums, and whether each counter counts.

import { accountBar } from "./account.js";
import { byId, element, fill, visible } from "./dom.js";
import { amount, duration, exact, percent, period } from "./format.js";
import { extent, figure, ratio } from "./report.js";

export function statusText(event) {
  return event.status.replace("-", " ");
}

function drawTiles(report, event) {
  const { totals, lost } = report;
  const total = figure(totals, event, "total");
  const whole = report.scope_net && report.scope_net[event.name];
  const tiles = [
    ["Calls a second", amount(ratio(totals.calls, report.window.seconds))],
    ["Failed", percent(ratio(totals.errors, totals.calls))],
    [`${event.name} a second`, amount(ratio(total, report.window.seconds), event.unit)],
    [`Share of all ${event.name}`, percent(ratio(total, whole ? Math.max(whole.total, total) : null))],
    ["Calls measured", percent(ratio(totals.measured, totals.calls))],
    ["Lost", exact(Number(lost.unpaired) + Number(lost.table_full) + Number(lost.probe_misses))],
  ];
  fill(byId("tiles"), ...tiles.map(([name, text]) => element("div", {}, element("dt", {}, name), element("dd", {}, text))));
}

function drawCounters(report) {
  fill(byId("counters"), ...report.events.map((event) => element("li", {}, `${event.name} `,
    element("span", { className: `status ${event.status}` }, statusText(event)))));

  // A machine with no PMU gives many events the same reason, and a warning for each that repeats it.
  const reasons = new Map();
  for (const event of report.events.filter((one) => one.reason)) {
    reasons.set(event.reason, [...(reasons.get(event.reason) || []), event.name]);
  }
  const lines = [
    ...report.events.filter((one) => one.meaning).map((one) => `On this CPU, ${one.name} counts ${one.meaning}.`),
    ...[...reasons].map(([reason, names]) => `${names.join(", ")}: ${reason}`),
    ...report.warnings.filter((warning) => ![...reasons.keys()].some((reason) => warning.includes(reason))),
  ];
  fill(byId("reasons"), ...lines.map((line) => element("li", {}, visible(line))));
}

export function drawHost(host) {
  document.title = `${host.name} \u00b7 pmusys`;
  fill(byId("host"), `${host.name} \u00b7 ${host.kernel} \u00b7 ${host.cpus} CPUs`);
  byId("host").title = host.cpu;
}

export function drawSummary(report, event) {
  fill(byId("summary-title"), `Averages from ${period(...extent(report))}`);
  fill(byId("scope"), visible(`${duration(report.window.seconds)} measured \u00b7 ${report.scope.description}`));
  drawTiles(report, event);
  fill(byId("account"), ...accountBar(report.account, false));
  drawCounters(report);
}
