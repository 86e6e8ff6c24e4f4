// Where CPU time went: that of the whole scope, or of one syscall.

import { element } from "./dom.js";
import { amount } from "./format.js";

// With fewer samples, a share is off by more than a few points, and is shown in steps of five.
const SAMPLES_FOR_PERCENT = 400;
const TITLES = { faults: "page faults" };
const TITLES_OF_CALL = { ...TITLES, syscalls: "handler", entry: "entry and exit" };

// Rounds down, and then up where that loses most, so that they come to 100. The largest comes first.
function roundedParts(account, step) {
  const parts = Object.entries(account.parts).filter(([, ns]) => ns > 0).map(([name, ns]) => {
    const share = Number(ns) / Number(account.total);
    return { name, share, percent: step * Math.floor((share * 100) / step) };
  });
  const loss = ({ share, percent }) => share * 100 - percent;
  const left = 100 - parts.reduce((sum, { percent }) => sum + percent, 0);
  parts.sort((a, b) => loss(b) - loss(a)).slice(0, left / step).forEach((part) => { part.percent += step; });
  return parts.filter(({ percent }) => percent > 0).sort((a, b) => b.share - a.share);
}

// A bar with a line of text under it.
export function accountBar(account, ofCall) {
  const titles = ofCall ? TITLES_OF_CALL : TITLES;
  const rough = account.samples < SAMPLES_FOR_PERCENT;
  const parts = roundedParts(account, rough ? 5 : 1);
  const total = `CPU ${amount(account.total, "ns")}`;
  if (parts.length === 0) {
    return [element("p", { className: "muted" }, `${total}, not divided: ${account.reason}.`)];
  }

  const bars = parts.map(({ name, share }) => {
    const bar = element("span", { className: `part-${name}` });
    bar.style.width = `${(share * 100).toFixed(1)}%`;
    return bar;
  });
  const labels = parts.map(({ name, percent }) => element("li", {}, element("span", { className: `swatch part-${name}` }),
    `${titles[name] || name} ${percent}%`));
  return [
    element("div", { className: "account-bar" }, ...bars),
    element("ul", { className: "account-parts" }, element("li", {}, total), ...labels,
      ...(rough ? [element("li", { className: "muted" }, `roughly: ${account.samples} samples`)] : [])),
  ];
}
