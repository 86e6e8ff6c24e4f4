// Rates over time, from the differences between polls of one profile's running totals.

import { minus } from "./api.js";
import { figure, isCounted, rowName } from "./report.js";

const KEEP_MS = 5 * 60 * 1000;

// Null unless both ends of the interval are known. A row with no measured call has cost nothing yet.
function increase(row, earlier, event) {
  const totalOf = (one) => (one && one.measured !== 0 ? figure(one, event, "total") : 0);
  const [before, after] = [totalOf(earlier), totalOf(row)];
  return before === null || after === null ? null : minus(after, before);
}

export class Timeline {
  constructor() {
    // Each is {time, rates}. `rates` maps an event to a Map from syscall to cost a second, and lacks
    // the events that did not count.
    this.points = [];
    this.last = null;
  }

  // Ends the line: the next report is not subtracted from the last.
  interrupt(time) {
    if (this.last) {
      this.points.push({ time, rates: new Map() });
    }
    this.last = null;
  }

  add(report, time) {
    if (this.last && this.last.instance !== report.instance) {
      this.interrupt(time);
    }
    if (this.last && report.window.seconds > this.last.window.seconds) {
      this.points.push({ time, rates: this.ratesSinceLast(report) });
    }
    this.points = this.points.filter((point) => point.time > time - KEEP_MS);
    this.last = report;
  }

  ratesSinceLast(report) {
    const seconds = report.window.seconds - this.last.window.seconds;
    const earlier = new Map(this.last.rows.map((row) => [rowName(report, row), row]));
    const ratesOf = (event) => {
      const rates = new Map();
      for (const row of report.rows) {
        const name = rowName(report, row);
        const cost = increase(row, earlier.get(name), event);
        if (cost !== 0) {
          rates.set(name, cost === null ? null : cost / seconds);
        }
      }
      return rates;
    };
    return new Map(report.events.filter(isCounted).map((event) => [event.name, ratesOf(event)]));
  }

  // The syscalls that cost anything, most expensive first.
  ranking(event) {
    const sums = new Map();
    for (const point of this.points) {
      for (const [name, rate] of point.rates.get(event.name) || []) {
        sums.set(name, (sums.get(name) || 0) + rate);
      }
    }
    return [...sums].filter(([, sum]) => sum > 0).sort((a, b) => b[1] - a[1]).map(([name]) => name);
  }

  // A line for each point: its time, the rate of each of `names`, and the sum of the rest.
  table(event, names) {
    return this.points.map(({ time, rates }) => {
      const byName = rates.get(event.name);
      if (!byName) {
        return [time, ...names.map(() => null), null];
      }
      const rest = [...byName].reduce((sum, [name, rate]) => (names.includes(name) ? sum : sum + rate), 0);
      return [time, ...names.map((name) => (byName.has(name) ? byName.get(name) : 0)), rest];
    });
  }
}
