// The chosen syscall's flame graph, which the daemon draws. It is loaded again only on request, since that
// undoes the reader's zoom.

import { stacksAddress } from "./api.js";
import { byId, fill } from "./dom.js";
import { clock } from "./format.js";

let shown = {};

function load() {
  const { profile, syscall, obstacle } = shown;
  fill(byId("flame-title"), `Kernel stacks of ${syscall}`);
  fill(byId("flame-note"), obstacle || `since start, as of ${clock(Date.now())}`);
  byId("flame").hidden = byId("flame-refresh").hidden = Boolean(obstacle);
  if (!obstacle) {
    byId("flame").contentWindow.location.replace(stacksAddress(profile, { syscalls: syscall, format: "svg" }));
  }
}

function obstacleTo(report, served) {
  if (!served) {
    return "TCP serves no stacks unless the daemon has StacksOverTCP=yes.";
  }
  return report.account.samples > 0 ? "" : "This profile has no stack samples.";
}

// `report` is that of the syscall, since the start.
export function drawFlame(report, served) {
  const row = report && report.rows[0];
  byId("stacks").hidden = !row;
  if (!row) {
    return;
  }
  const { profile, instance } = report;
  const wanted = { profile, instance, syscall: row.syscall, obstacle: obstacleTo(report, served) };
  if (JSON.stringify(wanted) !== JSON.stringify(shown)) {
    shown = wanted;
    load();
  }
}

byId("flame-refresh").addEventListener("click", load);
byId("flame").addEventListener("load", ({ target }) => {
  const graph = target.contentDocument;
  target.height = (graph && graph.documentElement.getAttribute("height")) || 0;
});
