// Cost by syscall over time: a plot, as series.js describes it. dygraphs builds its labels and legend as markup,
// so it is given numbers only, and the legend is drawn here.

import { Refusal } from "./api.js";
import { byId, element, fill, visible } from "./dom.js";
import { watchPointer } from "./drag.js";
import { amount, clock, period, sentence } from "./format.js";
import { isCounted } from "./report.js";

export const SERIES = 6;
// A chart with no history grows into this much.
const GROWING_SPAN_MS = 30000;
// Only the latest gaps and restarts are put into words.
const REMARKS_MAX = 3;
const EMPTY = { names: [], bars: [], gaps: [], changes: [], step: null };

function themeColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function changeText({ time, what, kernel }) {
  const title = { kernel: `Kernel changed to ${kernel}`, reboot: "Rebooted", restart: "Restarted" }[what] || what;
  return visible(`${title} at ${clock(time)}`);
}

function gapText({ start, end }) {
  return `Not measured from ${period(start, end)}`;
}

function changeClass({ what }) {
  return what === "kernel" ? "change kernel" : "change";
}

// The parts of a bar that no gap covers.
function measuredParts({ start, end }, gaps) {
  const inside = gaps.filter((gap) => gap.start < end && gap.end > start);
  const starts = [start, ...inside.map((gap) => gap.end)];
  const ends = [...inside.map((gap) => gap.start), end];
  return starts.map((from, index) => [Math.round(from), Math.round(ends[index])]).filter(([from, to]) => to - from > 2);
}

// Lines for dygraphs: both top corners of each bar, and NaN after one that no other follows, since only NaN
// breaks a stacked graph.
function outline({ bars, gaps }) {
  const parts = bars.flatMap((bar) => measuredParts(bar, gaps).map(([start, end]) => ({ start, end, rates: bar.rates })));
  return parts.flatMap(({ start, end, rates }, index) => {
    const values = rates.map((rate) => (rate === null ? NaN : rate));
    const broken = index + 1 < parts.length && parts[index + 1].start > end;
    return [[start, ...values], [end - 2, ...values], ...(broken ? [[end - 1, ...values.map(() => NaN)]] : [])];
  });
}

function meanRate(bars, index) {
  const known = bars.filter(({ rates }) => rates[index] !== null);
  const seconds = known.reduce((sum, bar) => sum + bar.seconds, 0);
  return seconds > 0 ? known.reduce((sum, bar) => sum + bar.rates[index] * bar.seconds, 0) / seconds : null;
}

function remarksOn({ gaps, changes }) {
  const line = (className, text) => element("li", {}, element("span", { className: `swatch ${className}` }), text);
  const latest = (items, noun, describe) => [
    ...(items.length > REMARKS_MAX ? [element("li", {}, `Earlier ${noun}: ${items.length - REMARKS_MAX}`)] : []),
    ...items.slice(-REMARKS_MAX).map(describe),
  ];
  const changeLine = (change) => line(changeClass(change), changeText(change));
  return [
    ...changes.filter(({ what }) => what === "kernel").map(changeLine),
    ...latest(changes.filter(({ what }) => what !== "kernel"), "restarts", changeLine),
    ...latest(gaps, "gaps", (gap) => line("gap", gapText(gap))),
  ];
}

export class Chart {
  // `select(start, end)` is called with what the reader has dragged over.
  constructor(select) {
    this.graph = null;
    this.slots = new Map();
    this.series = [];
    this.plot = EMPTY;
    this.range = {};
    this.span = [0, 1];
    this.unit = "count";
    this.selectable = false;
    this.pointedTime = null;

    watchPointer(byId("canvas"), {
      timeAt: (x) => this.timeAt(x),
      canDrag: () => this.selectable,
      point: (time) => {
        this.pointedTime = time;
        this.drawLegend();
      },
      drag: (ends) => {
        byId("dragged").hidden = !ends;
        if (ends) {
          this.place(byId("dragged"), ...this.wholeSteps(ends));
        }
      },
      drop: (ends) => this.selectable && select(...this.wholeSteps(ends)),
    });
  }

  timeAt(x) {
    const { left, width } = byId("overlay").getBoundingClientRect();
    const [start, end] = this.span;
    return Math.max(start, Math.min(end - 1, start + ((x - left) / width) * (end - start)));
  }

  wholeSteps([from, to]) {
    const { step } = this.plot;
    return [Math.floor(from / step) * step, (Math.floor(to / step) + 1) * step];
  }

  // Lays a node over a stretch of time.
  place(node, from, to) {
    const [start, end] = this.span;
    node.style.left = `${((from - start) / (end - start)) * 100}%`;
    node.style.width = `${((to - from) / (end - start)) * 100}%`;
    return node;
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

  // The bars that the legend gives the mean of, and its title.
  legendBars() {
    const { plot, pointedTime, range } = this;
    const pointed = ({ start, end }) => pointedTime !== null && start <= pointedTime && pointedTime < end;
    const gap = plot.gaps.find(pointed);
    if (gap) {
      return [[], gapText(gap)];
    }
    const bars = plot.bars.some(pointed) ? plot.bars.filter(pointed) :
      plot.bars.filter(({ start, end }) => !range.end || (start < range.end && end > range.start));
    return [bars, bars.length > 0 ? `Mean from ${period(bars[0].start, bars[bars.length - 1].end)}` : ""];
  }

  drawLegend() {
    const [bars, title] = this.legendBars();
    fill(byId("chart-time"), title);
    fill(byId("legend"), ...(this.plot.bars.length > 0 ? this.series : []).map(({ name, color }, index) => {
      const swatch = element("span", { className: "swatch" });
      swatch.style.background = color;
      return element("li", {}, swatch, element("span", { className: "name" }, name),
        element("span", {}, amount(meanRate(bars, index), this.unit)));
    }));
  }

  drawMarks() {
    const { plot, range } = this;
    const mark = (className, title, start, end) => this.place(element("div", { className, title }), start, end);
    fill(byId("marks"),
      ...(range.end ? [mark("selected", "", range.start, range.end)] : []),
      ...plot.gaps.map((gap) => mark("gap", gapText(gap), gap.start, gap.end)),
      ...plot.changes.map((change) => mark(changeClass(change), changeText(change), change.time, change.time)));
  }

  create() {
    const label = (value) => amount(value, this.unit);
    // Even when it is hidden, its legend sets a style attribute, which the page's security policy forbids.
    Dygraph.PLUGINS = Dygraph.PLUGINS.filter((plugin) => plugin !== Dygraph.Plugins.Legend);
    this.graph = new Dygraph(byId("chart"), [[new Date(), 0]], {
      labels: ["time", "0"],
      stackedGraph: true,
      stackedGraphNaNFill: "none",
      fillAlpha: 0.8,
      strokeWidth: 0,
      includeZero: true,
      highlightCircleSize: 0,
      interactionModel: {},
      axes: { x: { drawGrid: false, pixelsPerLabel: 80 }, y: { axisLabelFormatter: label, axisLabelWidth: 56 } },
      drawCallback: (graph) => {
        const { x, y, w, h } = graph.getArea();
        Object.assign(byId("overlay").style, { left: `${x}px`, top: `${y}px`, width: `${w}px`, height: `${h}px` });
      },
    });
  }

  drawGraph(lines) {
    const spans = [...this.plot.bars, ...this.plot.gaps];
    const end = Math.max(...spans.map((span) => span.end));
    const least = this.plot.step === null ? GROWING_SPAN_MS : 0;
    this.span = [Math.min(end - least, ...spans.map((span) => span.start)), end];
    if (!this.graph) {
      this.create();
    }
    this.graph.resize();
    this.graph.updateOptions({
      file: lines.map(([time, ...rates]) => [new Date(time), ...rates]),
      labels: ["time", ...this.series.keys()].map(String),
      colors: this.series.map(({ color }) => color),
      dateWindow: this.span,
      gridLineColor: themeColor("line"),
      axisLineColor: themeColor("muted"),
    });
    this.drawMarks();
  }

  // `view` is what load.js gives. Nothing can be selected unless the daemon `answers`.
  draw({ plot, event, range, profile }, answers) {
    this.plot = plot instanceof Refusal ? EMPTY : plot;
    this.range = range;
    this.unit = event.unit;
    this.assignColors(this.plot.names);
    const lines = outline(this.plot);
    const hasData = lines.length > 0;
    this.selectable = answers && hasData && this.plot.step !== null;

    let whyEmpty = profile.configured ? "Nothing was measured in this window." : "Gathering\u2026";
    if (plot instanceof Refusal) {
      whyEmpty = sentence(plot.message);
    } else if (!isCounted(event)) {
      whyEmpty = `${event.name} is not counted: ${event.reason}`;
    }
    const hint = profile.configured ? "Drag over the chart to select a window." :
      "A client's profile has no history, so the chart starts when the page is opened.";

    fill(byId("chart-title"), `${event.name} a second, by syscall`);
    fill(byId("chart-note"), hasData ? "" : visible(whyEmpty));
    fill(byId("chart-remarks"), ...(this.selectable || !profile.configured ? [element("li", {}, hint)] : []),
      ...remarksOn(this.plot));
    byId("canvas").classList.toggle("selectable", this.selectable);
    byId("chart").style.visibility = byId("overlay").style.visibility = hasData ? "visible" : "hidden";
    if (hasData) {
      this.drawGraph(lines);
    }
    this.drawLegend();
  }
}
