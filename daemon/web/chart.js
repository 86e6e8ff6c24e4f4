// Cost by syscall over time. dygraphs builds its labels and legend as markup, so it is given numbers
// only, and the legend is drawn here.

import { byId, element, fill } from "./dom.js";
import { amount, clock } from "./format.js";
import { isCounted } from "./report.js";

const SERIES = 6;
const SHORTEST_SPAN_MS = 30000;

function themeColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export class Chart {
  constructor() {
    this.graph = null;
    this.slots = new Map();
    this.series = [];
    this.lines = [];
    this.unit = "count";
    this.pointedTime = null;
  }

  // A syscall keeps its colour for as long as it is drawn.
  assignColors(names) {
    this.slots = new Map([...this.slots].filter(([name]) => names.includes(name)));
    const taken = new Set(this.slots.values());
    const free = [...Array(SERIES).keys()].filter((slot) => !taken.has(slot));
    names.filter((name) => !this.slots.has(name)).forEach((name) => this.slots.set(name, free.shift()));
    this.series = names.map((name) => ({ name, color: themeColor(`series-${this.slots.get(name)}`) }));
    this.series.push({ name: "all others", color: themeColor("series-rest") });
  }

  point(time) {
    this.pointedTime = time;
    this.drawLegend();
  }

  drawLegend() {
    const line = this.lines.find(([time]) => time === this.pointedTime) || this.lines[this.lines.length - 1];
    fill(byId("chart-time"), line ? `at ${clock(line[0])}` : "");
    fill(byId("legend"), ...(line ? this.series : []).map(({ name, color }, index) => {
      const swatch = element("span", { className: "swatch" });
      swatch.style.background = color;
      return element("li", {}, swatch, element("span", { className: "name" }, name),
        element("span", {}, amount(line[index + 1], this.unit)));
    }));
  }

  create() {
    const label = (value) => amount(value, this.unit);
    // Even when it is hidden, its legend sets a style attribute, which the page's security policy forbids.
    Dygraph.PLUGINS = Dygraph.PLUGINS.filter((plugin) => plugin !== Dygraph.Plugins.Legend);
    this.graph = new Dygraph(byId("chart"), [[new Date(), 0]], {
      labels: ["time", "0"],
      stackedGraph: true,
      stackedGraphNaNFill: "none",
      fillAlpha: 0.55,
      strokeWidth: 1,
      includeZero: true,
      highlightCircleSize: 2.5,
      interactionModel: {},
      axes: { x: { drawGrid: false, pixelsPerLabel: 90 }, y: { axisLabelFormatter: label, axisLabelWidth: 56 } },
      highlightCallback: (event, time) => this.point(time),
      unhighlightCallback: () => this.point(null),
    });
  }

  draw(timeline, event) {
    const names = timeline.ranking(event).slice(0, SERIES);
    this.assignColors(names);
    this.unit = event.unit;
    this.lines = timeline.table(event, names);
    const hasData = this.lines.some((line) => line[line.length - 1] !== null);

    fill(byId("chart-title"), `${event.name} a second, by syscall`);
    const whyEmpty = isCounted(event) ? "Gathering\u2026" : `${event.name} is not counted: ${event.reason}`;
    fill(byId("chart-note"), hasData ? "" : whyEmpty);
    byId("chart").style.visibility = hasData ? "visible" : "hidden";
    if (hasData) {
      this.plot();
    } else {
      this.lines = [];
    }
    this.drawLegend();
  }

  plot() {
    const end = this.lines[this.lines.length - 1][0];
    if (!this.graph) {
      this.create();
    }
    // Only NaN leaves a gap in a stacked graph.
    const gaps = (rates) => rates.map((rate) => (rate === null ? NaN : rate));
    this.graph.updateOptions({
      file: this.lines.map(([time, ...rates]) => [new Date(time), ...gaps(rates)]),
      labels: ["time", ...this.series.keys()].map(String),
      colors: this.series.map(({ color }) => color),
      dateWindow: [Math.min(this.lines[0][0], end - SHORTEST_SPAN_MS), end],
      gridLineColor: themeColor("muted"),
      axisLineColor: themeColor("muted"),
    });
  }
}
