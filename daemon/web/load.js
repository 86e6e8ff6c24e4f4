// Asks the daemon for all that the reader's choices call for.

import { BadChoice } from "./address.js";
import { Answers, Refusal, profileAddress } from "./api.js";
import { SERIES } from "./chart.js";
import { LIFETIME, chartWindow, chosenRange, reportWindow, stepNumber } from "./range.js";
import { compare, defaultEvent, figure, isCounted, rowName } from "./report.js";
import { plotOfSeries } from "./series.js";
import { Timeline } from "./timeline.js";

const CALLERS = 5;
// Rows by caller are summed from every thread's, which is work for a large machine.
const LIVE_CALLERS_MS = 5000;
// For a shorter window, the daemon gives plain rows from its running totals, which callers from history would not match.
const SHORT_MS = 60000;

const answers = new Answers();
const timeline = new Timeline();
// What the daemon said when it refused to name commands. That holds for as long as the page's origin does.
let commandsRefused = null;

function chosenProfile(choices, { profiles }) {
  const profile = profiles.find(({ name }) => name === (choices.profile || "default"));
  if (!profile && (choices.profile || profiles.length === 0)) {
    throw choices.profile ?
      new BadChoice(`There is no profile "${choices.profile}", or it is not yours to see.`, { profile: "" }) :
      new BadChoice("The daemon has no profile that you may see.", null);
  }
  return profile || profiles[0];
}

function chosenEvent(choices, profile, events) {
  const event = choices.event ? events.find(({ name }) => name === choices.event) : defaultEvent({ events });
  if (!event) {
    throw new BadChoice(`The profile "${profile.name}" has no event "${choices.event}".`, { event: "" });
  }
  return event;
}

function costliest(report, event) {
  const [row] = [...report.rows].sort((a, b) => compare(figure(a, event, "total"), figure(b, event, "total"), true));
  return row ? rowName(report, row) : "";
}

// ask(slot, route, parameters) gives a body or a Refusal. A window that has ended is asked for once, and one
// that reaches the present once a step. The table of a client's profile changes all the time.
function asker(profile, range, now) {
  return (slot, route, parameters) => {
    const live = ["report", "recent"].includes(slot) ? performance.now() : Math.floor(now / LIVE_CALLERS_MS);
    const step = parameters.until ? "ended" : stepNumber(range, now);
    return answers.ask(slot, profileAddress(profile.name, route, parameters),
      `${profile.instance} ${profile.configured ? step : live}`);
  };
}

async function loadPlot(profile, range, event, status, ask) {
  const times = chartWindow(range, profile, status.now, status.history ? Date.parse(status.history.start) : NaN);
  const answer = await ask("series", "series", { ...times, event: event.name, limit: SERIES });
  return answer instanceof Refusal ? answer : plotOfSeries(answer, status.host);
}

// `source` has the `report` to take the row from, its `range`, and the API's since and until as `times`.
async function loadDetail(source, syscall, event, ask) {
  const { report, times } = source;
  const row = report.rows.find((one) => rowName(report, one) === syscall);
  if (!row) {
    // Only the daemon can tell a syscall that was not called from a name that is none.
    const histograms = syscall ? await ask("histograms", "report", { ...times, syscalls: syscall.split(" ")[0] }) : null;
    return { syscall, histograms };
  }
  const query = { ...times, syscalls: row.syscall };
  const callers = (slot, keys) => ask(slot, "report",
    { ...query, by: `syscall,${keys}`, sort: isCounted(event) ? event.name : "calls", limit: CALLERS });
  const [histograms, containers, commands] = await Promise.all([
    figure(row, event, "histogram") ? report : ask("histograms", "report", { ...query, hist: 1 }),
    callers("containers", "container"),
    commandsRefused || callers("commands", "comm,container"),
  ]);
  if (commands.code === "not-permitted") {
    commandsRefused = commands;
  }
  return { ...source, syscall, event, row, histograms, containers, commands };
}

async function loadConfigured(choices, profile, range, status, ask) {
  const times = reportWindow(range, status.now);
  const report = await ask("report", "report", range.length < SHORT_MS ? { ...times, hist: 1 } : times);
  const refused = report instanceof Refusal;
  // A window with nothing in it still has a chart.
  const { events } = refused ? profile : report;
  const event = chosenEvent(choices, profile, events);
  const [plot, detail] = await Promise.all([
    loadPlot(profile, range, event, status, ask),
    refused ? {} : loadDetail({ report, range, times }, choices.syscall || costliest(report, event), event, ask),
  ]);
  return { report, events, event, plot, detail };
}

// Over a recent window, a client's profile has only sums by syscall. So its detail is since the start.
async function loadClients(choices, profile, range, status, ask) {
  const running = await ask("report", "report", { hist: 1 });
  const report = range.length ? await ask("recent", "report", reportWindow(range, status.now)) : running;
  const refusal = [running, report].find((answer) => answer instanceof Refusal);
  if (refusal) {
    throw refusal;
  }
  timeline.add(running);
  const event = chosenEvent(choices, profile, report.events);
  const source = { report: running, range: LIFETIME, times: {} };
  const detail = await loadDetail(source, choices.syscall || costliest(report, event), event, ask);
  return { report, events: report.events, event, plot: timeline.plot(event, SERIES), detail };
}

// Gives the view: `profile`, `range`, `report`, `events`, `event`, `plot`, `detail`, and a `version` that changes when
// any of the daemon's answers is new. A Refusal may stand for an answer.
export async function load(choices, status) {
  const profile = chosenProfile(choices, status);
  const range = chosenRange(choices, profile);
  const loadProfile = profile.configured ? loadConfigured : loadClients;
  const figures = await loadProfile(choices, profile, range, status, asker(profile, range, status.now));
  return { profile, range, ...figures, version: answers.count };
}
