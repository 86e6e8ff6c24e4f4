// The chart of a client's profile, which has no history: the differences between polls of its running totals.

import { minus } from "./api.js";
import { extent, figure, isCounted, rowName } from "./report.js";

const KEEP_MS = 5 * 60 * 1000;
// A click polls early. Over so short a time, one busy instant would be a spike.
const SHORTEST_MS = 900;
const WAITS = ["wall-time", "blocked-time"];

// Null unless both ends of the interval are known. A row with no measured call has cost nothing yet.
function increase(row, earlier, event) {
  const totalOf = (one) => (one && one.measured !== 0 ? figure(one, event, "total") : 0);
  const [before, after] = [totalOf(earlier), totalOf(row)];
  return before === null || after === null ? null : minus(after, before);
}

// The calls that have ended since `earlier` and took longer than `least`, as {length, cost} in ns.
function longCalls(row, earlier, least) {
  const buckets = (one) => (one && figure(one, { name: "wall-time" }, "histogram")) || [];
  const before = new Map(buckets(earlier).map(({ low, calls }) => [low, Number(calls)]));
  return buckets(row).filter(({ high }) => high > least).map(({ low, high, calls }) => (
    { length: Number(high), cost: (Number(calls) - (before.get(low) || 0)) * Number(high) })).filter(({ cost }) => cost > 0);
}

function addCost(costs, name, cost) {
  if (costs && costs.get(name) !== null) {
    costs.set(name, (costs.get(name) || 0) + cost);
  }
}

export class Timeline {
  constructor() {
    // Each is {start, end, costs}. `costs` maps an event to a Map from syscall to cost, and lacks the events
    // that did not count.
    this.points = [];
    this.last = null;
  }

  // `report` has the histograms.
  add(report) {
    const { last } = this;
    if (!last || last.profile !== report.profile || last.instance !== report.instance) {
      this.points = [];
      this.last = report;
      return;
    }
    const [start, end] = [extent(last)[1], extent(report)[1]];
    if (end - start < SHORTEST_MS) {
      return;
    }
    const point = { start, end, costs: new Map() };
    this.points = [...this.points.filter((one) => one.end > end - KEEP_MS), point];
    this.last = report;

    const earlierRows = new Map(last.rows.map((row) => [rowName(last, row), row]));
    for (const event of report.events.filter(isCounted)) {
      const costs = new Map();
      point.costs.set(event.name, costs);
      for (const row of report.rows) {
        const name = rowName(report, row);
        const cost = increase(row, earlierRows.get(name), event);
        costs.set(name, cost);
        if (cost > 0 && WAITS.includes(event.name)) {
          this.spread(event, name, cost, longCalls(row, earlierRows.get(name), (end - start) * 1e6));
        }
      }
    }
  }

  // A call is counted when it returns. This moves a long one's cost from the newest point to those in which it waited.
  spread(event, name, cost, calls) {
    const newest = this.points[this.points.length - 1];
    const scale = Math.min(1, cost / calls.reduce((sum, call) => sum + call.cost, 0));
    for (const call of calls) {
      const length = call.length / 1e6;
      addCost(newest.costs.get(event.name), name, -call.cost * scale);
      for (const { start, end, costs } of this.points) {
        const overlap = Math.max(0, end - Math.max(start, newest.end - length));
        addCost(costs.get(event.name), name, (call.cost * scale * overlap) / length);
      }
    }
  }

  // See series.js.
  plot(event, limit) {
    const counted = this.points.filter(({ costs }) => costs.has(event.name));
    const sums = new Map();
    counted.forEach(({ costs }) => costs.get(event.name).forEach((cost, name) => addCost(sums, name, cost || 0)));
    const names = [...sums].filter(([, sum]) => sum > 0).sort((a, b) => b[1] - a[1]).slice(0, limit).map(([name]) => name);

    const bars = counted.map(({ start, end, costs }) => {
      const byName = costs.get(event.name);
      const seconds = (end - start) / 1000;
      const rest = [...byName].reduce((sum, [name, cost]) => (names.includes(name) ? sum : sum + cost), 0);
      const all = [...names.map((name) => (byName.has(name) ? byName.get(name) : 0)), rest];
      return { start, end, seconds, rates: all.map((cost) => (cost === null ? null : cost / seconds)) };
    });
    return { names, bars, gaps: this.points.filter((point) => !counted.includes(point)), changes: [], step: null };
  }
}
