// Polls the daemon once a second, and draws the page from what it last said and what the user chose.

import { Refusal, getReport, getStatus } from "./api.js";
import { Chart } from "./chart.js";
import { detailQueries, drawDetail } from "./detail.js";
import { byId, fill, fillSelect } from "./dom.js";
import { drawFlame } from "./flame.js";
import { clock } from "./format.js";
import { defaultEvent, isCounted, rowName } from "./report.js";
import { drawSummary, statusText } from "./summary.js";
import { drawTable } from "./table.js";
import { Timeline } from "./timeline.js";

const POLL_MS = 1000;
// Rows by cgroup are summed from every thread's, which is work for a large machine.
const CGROUPS_POLL_MS = 5000;
const NOTICE_MS = 60000;

// These are kept in the address, so that a view can be bookmarked. Empty leaves the choice to the page.
const CHOICES = ["profile", "event", "window", "syscall"];
const view = { sort: { column: "total", descending: true }, filter: "" };

const chart = new Chart();
let timeline = new Timeline();
let shown = null;
let notice = null;
let wake = () => {};
let choicesChanged = false;

function readChoices() {
  const saved = new URLSearchParams(location.hash.slice(1));
  CHOICES.forEach((name) => { view[name] = saved.get(name) || ""; });
  byId("window").value = view.window;
  view.window = byId("window").value;
  byId("window").value = view.window;
  choicesChanged = true;
  wake();
}

function choose(name, value) {
  view[name] = value;
  location.replace(`#${new URLSearchParams(CHOICES.filter((one) => view[one]).map((one) => [one, view[one]]))}`);
}

function follow(report) {
  const before = shown && shown.report;
  if (before && before.profile !== report.profile) {
    timeline = new Timeline();
  } else if (before && before.instance !== report.instance) {
    const now = Date.now();
    notice = { until: now + NOTICE_MS, text: `Measuring restarted at ${clock(now)}: totals begin again from there.` };
  }
  timeline.add(report, Date.now());
}

async function fetchCgroups(profile, query) {
  if (!profile.by.some((key) => key === "thread" || key === "cgroup")) {
    return null;
  }
  const key = JSON.stringify([profile.instance, query]);
  const last = shown && shown.cgroups;
  if (last && last.key === key && Date.now() < last.time + CGROUPS_POLL_MS) {
    return last;
  }
  return { key, time: Date.now(), report: await getReport(profile.name, query) };
}

async function fetchAll() {
  const { profiles, serves_stacks: servesStacks } = await getStatus();
  const profile = profiles.find(({ name }) => name === (view.profile || "default")) || profiles[0];
  if (!profile) {
    throw new Refusal("it has no configured profile.");
  }
  const running = await getReport(profile.name);
  follow(running);

  const report = view.window ? await getReport(profile.name, { since: view.window }) : running;
  const event = report.events.find(({ name }) => name === view.event) || defaultEvent(report);
  const row = running.rows.find((one) => rowName(running, one) === view.syscall) || report.rows[0];
  const fetched = { time: Date.now(), profiles, servesStacks, report, event, syscall: "", detail: null, cgroups: null };
  if (row) {
    const queries = detailQueries(row, event);
    fetched.syscall = rowName(report, row);
    fetched.detail = await getReport(profile.name, queries.report);
    fetched.cgroups = await fetchCgroups(profile, queries.cgroups);
  }
  return fetched;
}

function draw() {
  if (!shown) {
    return;
  }
  const { profiles, report, event, syscall, detail, cgroups } = shown;
  const label = (one) => (isCounted(one) ? one.name : `${one.name} (${statusText(one)})`);
  if (!choicesChanged) {
    fillSelect(byId("profile"), profiles.map(({ name }) => [name, name]), report.profile);
    fillSelect(byId("event"), report.events.map((one) => [one.name, label(one)]), event.name);
  }
  drawSummary(report, event);
  chart.draw(timeline, event);
  drawTable(report, event, { ...view, syscall });
  drawDetail(syscall, event, detail, cgroups && cgroups.report);
  drawFlame(detail, shown.servesStacks);
}

function drawState(failure) {
  let text = notice && Date.now() < notice.until ? notice.text : "";
  if (failure) {
    const cause = failure instanceof Refusal ? `The daemon refused: ${failure.message}` : "The daemon does not answer.";
    text = `${cause} ${shown ? `These figures are from ${clock(shown.time)}. ` : ""}Trying again every second.`;
  }
  fill(byId("banner"), text);
  byId("banner").hidden = !text;
  fill(byId("state"), failure ? "no data" : "live");
  byId("state").className = `status ${failure ? "gone" : "live"}`;
  document.body.classList.toggle("stale", Boolean(failure));
}

async function poll() {
  for (;;) {
    let failure = null;
    choicesChanged = false;
    try {
      shown = await fetchAll();
    } catch (error) {
      failure = error;
      timeline.interrupt(Date.now());
    }
    drawState(failure);
    draw();
    if (!choicesChanged) {
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(resolve, POLL_MS);
      });
    }
  }
}

function onTableClick({ target }) {
  const heading = target.closest("th");
  const line = target.closest("tbody tr");
  if (heading) {
    const { column } = heading.dataset;
    view.sort = { column, descending: column === view.sort.column ? !view.sort.descending : column !== "name" };
    draw();
    document.querySelector(`th[data-column="${column}"] button`).focus();
  } else if (line) {
    choose("syscall", line.dataset.syscall);
  }
}

for (const name of ["profile", "event", "window"]) {
  byId(name).addEventListener("change", ({ target }) => choose(name, target.value));
}
byId("filter").addEventListener("input", ({ target }) => {
  view.filter = target.value;
  draw();
});
byId("syscalls").addEventListener("click", onTableClick);
addEventListener("hashchange", readChoices);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);

readChoices();
poll();
