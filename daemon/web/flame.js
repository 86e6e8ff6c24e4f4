// The chosen syscall's flame graph, which the daemon draws. While the choices stay the same it is loaded again
// only on request, since that undoes the reader's zoom.

import { profileAddress } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { clock } from "./format.js";

let shown = {};

// Each graph gets a frame of its own. Back would step through the addresses of one that was used again.
function frameOf(src) {
  const frame = element("iframe", { id: "flame", title: "Flame graph", height: 0, src });
  frame.addEventListener("load", () => {
    const graph = frame.contentDocument;
    frame.height = (graph && graph.documentElement.getAttribute("height")) || 0;
    if (frame.height === "0" && frame.isConnected) {
      fill(byId("flame-note"), "The daemon gave no flame graph.");
    }
  });
  return frame;
}

function load() {
  const { profile, syscall, times, title, obstacle } = shown;
  fill(byId("flame-title"), `Kernel stacks of ${syscall}`);
  fill(byId("flame-note"), obstacle || (times.until ? title : `${title}, as of ${clock(Date.now())}`));
  byId("flame-refresh").hidden = Boolean(obstacle || times.until);
  byId("flame-holder").replaceChildren(
    obstacle ? "" : frameOf(profileAddress(profile, "stacks", { ...times, syscalls: syscall, format: "svg" })));
}

function obstacleTo(report, served) {
  if (!served) {
    return "TCP serves no stacks unless the daemon has StacksOverTCP=yes.";
  }
  return report.account.samples > 0 ? "" : "There are no stack samples in this window.";
}

// The second argument is the `detail` that load.js gives.
export function drawFlame(profile, { range, times, report, row }, served) {
  byId("stacks").hidden = !row;
  if (!row) {
    shown = {};
    return;
  }
  const wanted = {
    profile: profile.name,
    instance: profile.instance,
    syscall: row.syscall,
    times,
    title: range.title,
    obstacle: obstacleTo(report, served),
  };
  if (JSON.stringify(wanted) !== JSON.stringify(shown)) {
    shown = wanted;
    load();
  }
}

byId("flame-refresh").addEventListener("click", load);
