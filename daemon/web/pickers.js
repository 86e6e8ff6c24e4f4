// The controls that choose a profile, an event and a window.

import { Refusal } from "./api.js";
import { byId, fillSelect, visible } from "./dom.js";
import { localTime } from "./format.js";
import { NO_WINDOW, rangesOf, selectionChoices } from "./range.js";
import { extent, isCounted } from "./report.js";
import { statusText } from "./summary.js";

const CONTROLS = ["profile", "event", "window", "since", "until", "show", "unselect", "flame-refresh"];

let profiles = [];
// The reader has changed a time, and not yet asked for it.
let editing = false;

// A choice that is not among the options is added, so that a picker never shows another.
function offer(id, options, chosen, label = chosen) {
  const known = options.some(([value]) => value === chosen);
  fillSelect(byId(id), known ? options : [...options, [chosen, visible(label)]], chosen);
}

function offerProfiles(status, chosen) {
  profiles = status.profiles;
  offer("profile", profiles.map(({ name }) => [name, name]), chosen);
}

function eventOptions(events) {
  return events.map((event) => [event.name, isCounted(event) ? event.name : `${event.name} (${statusText(event)})`]);
}

function windowOptions(profile) {
  return rangesOf(profile).map(({ name, title }) => [name, title]);
}

function drawTimes({ profile, range, report }) {
  byId("times").hidden = !profile.configured;
  byId("unselect").hidden = !range.end;
  if (editing || byId("times").querySelector("input:focus")) {
    return;
  }
  const times = range.end ? [range.start, range.end] : report instanceof Refusal ? [] : extent(report);
  [byId("since").value, byId("until").value] = times.length > 0 ? times.map(localTime) : ["", ""];
}

// Shows the choices that `view` was loaded for.
export function drawPickers(view, status) {
  offerProfiles(status, view.profile.name);
  offer("event", eventOptions(view.events), view.event.name);
  offer("window", windowOptions(view.profile), view.range.name, view.range.title);
  drawTimes(view);
}

// Shows choices for which there are no figures.
export function drawBadChoices(choices, status) {
  const profile = status.profiles.find(({ name }) => name === (choices.profile || "default"));
  offerProfiles(status, profile ? profile.name : choices.profile);
  offer("event", profile ? eventOptions(profile.events) : [], choices.event);
  offer("window", profile ? windowOptions(profile) : [], choices.since || choices.until ? "" : choices.window);
}

export function enablePickers(enabled) {
  CONTROLS.forEach((id) => { byId(id).disabled = !enabled; });
}

// Another profile keeps the choices that it can meet.
function profileChoices(name) {
  const profile = profiles.find((one) => one.name === name);
  return {
    profile: name,
    ...(profile && profile.configured ? {} : { since: "", until: "" }),
    ...(profile && profile.events.some((event) => event.name === byId("event").value) ? {} : { event: "" }),
  };
}

// `choose` gets the changes to the choices.
export function watchPickers(choose) {
  const on = (id, type, changes) => byId(id).addEventListener(type, (event) => {
    event.preventDefault();
    choose(changes(event.target.value));
  });
  on("profile", "change", profileChoices);
  on("event", "change", (event) => ({ event }));
  on("window", "change", (name) => ({ ...NO_WINDOW, window: name }));
  on("times", "submit", () => selectionChoices(Date.parse(byId("since").value), Date.parse(byId("until").value)));
  on("unselect", "click", () => {
    byId("show").focus();
    return { since: "", until: "" };
  });
  byId("times").addEventListener("input", () => {
    editing = true;
    byId("until").min = byId("since").value;
  });
}

// Gives the fields back to the page, after the window has been chosen in another way.
export function dropEdits() {
  editing = false;
  byId("until").min = "";
  if (byId("times").querySelector("input:focus")) {
    byId("show").focus({ preventScroll: true });
  }
}
