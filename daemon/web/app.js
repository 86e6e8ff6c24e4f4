// Watches the daemon, and draws the page from what it last said and what the reader chose.

import { BadChoice, addressWith, readChoices, saveChoices } from "./address.js";
import { Refusal, getStatus } from "./api.js";
import { Chart } from "./chart.js";
import { drawDetail } from "./detail.js";
import { byId, element, fill, keepFocus, visible } from "./dom.js";
import { drawFlame } from "./flame.js";
import { clock, sentence } from "./format.js";
import { load } from "./load.js";
import { drawBadChoices, drawPickers, dropEdits, enablePickers, watchPickers } from "./pickers.js";
import { STEP_MS, selectionChoices } from "./range.js";
import { extent } from "./report.js";
import { drawHost, drawSummary } from "./summary.js";
import { drawTable, sortChoices } from "./table.js";

// Most polls ask only for the status: see load.js.
const POLL_MS = 1000;
const NOTICE_MS = 60000;

const chart = new Chart((start, end) => choose(selectionChoices(start, end)));
// The daemon's last status, the last view that load() gave with the status of its time, and why there is no newer.
let status = null;
let shown = null;
let failure = null;
let notice = null;
let wake = () => {};
let revealDetail = false;

// The choices that the daemon's answers depend on.
function question() {
  return addressWith({ sort: "", order: "", filter: "" });
}

function bannerContent() {
  if (failure instanceof BadChoice) {
    const { message, remedy } = failure;
    return [visible(`${message} `), remedy ? element("a", { href: addressWith(remedy) }, "Show the default") : ""];
  }
  if (failure) {
    const cause = failure instanceof Refusal ? `The daemon refused: ${failure.message}.` : "The daemon does not answer.";
    const report = shown && shown.view.report;
    const age = report && report.window ? `These figures end at ${clock(extent(report)[1])}. ` : "";
    return [visible(`${cause} ${age}Trying again.`)];
  }
  return notice && Date.now() < notice.until ? [notice.text] : [];
}

function drawState(gone) {
  const content = bannerContent();
  fill(byId("banner"), ...content);
  byId("banner").hidden = content.length === 0;
  fill(byId("state"), gone ? "no data" : "connected");
  byId("state").className = `status ${gone ? "gone" : "connected"}`;
  document.body.classList.toggle("stale", gone);
  enablePickers(!gone);
}

function drawFigures(view) {
  const { profile, report, event, detail } = view;
  const refused = report instanceof Refusal;
  chart.draw(view, !failure);
  fill(byId("no-report"), refused ? visible(sentence(report.message)) : "");
  byId("no-report").hidden = !refused;
  ["summary", "table", "detail"].forEach((id) => { byId(id).hidden = refused; });
  if (!refused) {
    drawSummary(report, event);
    drawTable(report, event, detail.syscall, readChoices());
    drawDetail(detail);
  }
  drawFlame(profile, detail, shown.status.serves_stacks);
}

function draw(sameFigures = false) {
  const badChoice = failure instanceof BadChoice;
  drawState(Boolean(failure) && !badChoice);
  byId("main").hidden = !shown;
  if (status) {
    drawHost(status.host);
  }
  if (badChoice) {
    drawBadChoices(readChoices(), status);
  } else if (shown) {
    // Until the answer to a new choice has come, a picker stays as the reader set it.
    if (failure || shown.question === question()) {
      drawPickers(shown.view, shown.status);
    }
    if (!sameFigures) {
      keepFocus(() => drawFigures(shown.view));
    }
  }
}

function noticeRestart({ profile }) {
  const before = shown && shown.view.profile;
  if (before && before.name === profile.name && before.instance !== profile.instance) {
    notice = { until: Date.now() + NOTICE_MS, text: `Measuring restarted at ${clock(Date.parse(profile.start))}.` };
  }
}

// Returns false if the reader chose something else meanwhile.
async function refresh() {
  const asked = question();
  const choices = readChoices();
  let view = null;
  let error = null;
  try {
    status = await getStatus();
    view = await load(choices, status);
  } catch (caught) {
    error = caught;
  }
  if (asked !== question()) {
    return false;
  }
  const same = view && shown && !failure && shown.question === asked && shown.view.version === view.version &&
    shown.status.serves_stacks === status.serves_stacks;
  failure = error;
  byId("main").ariaBusy = "false";
  if (view) {
    noticeRestart(view);
    shown = { view, status, question: asked };
  } else if (failure instanceof BadChoice) {
    shown = null;
  }
  draw(same);
  // On a narrow screen the detail is below the table.
  if (revealDetail && view && byId("detail").offsetTop > byId("table").offsetTop) {
    byId("detail").scrollIntoView();
  }
  revealDetail = false;
  return true;
}

async function poll() {
  for (;;) {
    if (await refresh()) {
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(() => document.hidden || resolve(), POLL_MS);
      });
    }
  }
}

function onChoicesChanged() {
  const { filter } = readChoices();
  if (byId("filter").value !== filter) {
    byId("filter").value = filter;
  }
  dropEdits();
  const answered = shown && shown.question === question();
  byId("main").ariaBusy = String(!answered);
  if (answered) {
    draw();
  }
  if (!answered || revealDetail) {
    wake();
  }
}

function choose(changes, gesture) {
  saveChoices(changes, gesture);
  onChoicesChanged();
}

watchPickers(choose);
byId("filter").addEventListener("input", ({ target }) => choose({ filter: target.value }, "filter"));
byId("syscalls").addEventListener("click", ({ target }) => {
  const heading = target.closest("th");
  const line = target.closest("tbody tr");
  if (heading) {
    choose(sortChoices(readChoices(), heading.dataset.column));
  } else if (line && !failure) {
    revealDetail = true;
    choose({ syscall: line.dataset.syscall });
  }
});
byId("detail").addEventListener("click", ({ target }) => {
  const start = Math.floor(Date.parse(target.dataset.peak) / STEP_MS) * STEP_MS;
  if (start && !failure) {
    choose({ ...selectionChoices(start, start + STEP_MS), syscall: shown.view.detail.syscall });
  }
});
addEventListener("popstate", onChoicesChanged);
document.addEventListener("visibilitychange", () => document.hidden || wake());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => shown && draw());

onChoicesChanged();
poll();
