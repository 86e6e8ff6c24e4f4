// The sortable table of syscalls.

import { button, byId, element, fill, visible } from "./dom.js";
import { ABSENT, amount, exact, percent } from "./format.js";
import { compare, figure, isCounted, ratio, rowName } from "./report.js";

// More digits than this would not fit a column on a phone.
const EXACT_BELOW = 1e10;

function meter(share) {
  const bar = element("span");
  bar.style.width = `${Math.max(0, Math.min(1, share)) * 100}%`;
  return element("span", { className: "meter" }, bar);
}

export function costText(row, event, name) {
  const value = figure(row, event, name);
  return (value !== null && figure(row, event, "near_bias") ? "~" : "") + amount(value, event.unit);
}

// `value` gives what a column sorts by, and `show` the cell's content where that is not null.
function columnsOf(report, event) {
  const cost = (id, title) => ({
    id, title, value: (row) => figure(row, event, id), show: (value, row) => [costText(row, event, id)],
  });
  const plain = (id, title, value, format) => ({ id, title, value, show: (one) => [format(one)] });
  const whole = figure(report.totals, event, "total");
  const ipc = (row) => (row.ratios && row.ratios.ipc !== undefined ? row.ratios.ipc : null);
  const count = (value) => (value < EXACT_BELOW ? exact(value) : amount(value));
  const columns = [
    plain("name", "Syscall", (row) => rowName(report, row), (name) => button(`row ${name}`, name, "name")),
    plain("calls", "Calls", (row) => row.calls, count),
    cost("total", event.name),
    {
      id: "share",
      title: "Share",
      value: (row) => ratio(figure(row, event, "total"), whole),
      show: (share) => [percent(share), meter(share)],
    },
    plain("errors", "Errors", (row) => row.errors, count),
    cost("mean", "Mean"),
    cost("p50", "p50"),
    cost("p99", "p99"),
  ];
  if (report.rows.some((row) => ipc(row) !== null)) {
    columns.push(plain("ipc", "IPC", ipc, (value) => value.toFixed(2)));
  }
  return columns;
}

function cell(column, row) {
  const value = column.value(row);
  const node = value === null ? element("td", { className: "absent" }, ABSENT) :
    element("td", {}, ...column.show(value, row));
  node.dataset.column = column.id;
  if (["total", "calls", "errors"].includes(column.id) && value !== null) {
    node.title = exact(value);
  }
  return node;
}

function heading(column, sort) {
  const node = element("th", { scope: "col" }, button(`column ${column.id}`, column.title, ""));
  node.dataset.column = column.id;
  if (column.id === sort.column) {
    node.setAttribute("aria-sort", sort.descending ? "descending" : "ascending");
  }
  return node;
}

function footnote(report, rows, event) {
  if (rows.length === 0) {
    return report.rows.length === 0 ? "No calls in this window." : "No syscall matches the filter.";
  }
  const absent = isCounted(event) ? "not measured in this window" : "not counted";
  return `The probe's overhead is subtracted. ~ is within the error of that; ${ABSENT} is ${absent}.`;
}

function sortOf({ sort, order }) {
  const column = sort || "total";
  return { column, descending: order ? order !== "asc" : column !== "name" };
}

// The choices after a click on a column's heading.
export function sortChoices(choices, column) {
  const before = sortOf(choices);
  const descending = column === before.column ? !before.descending : column !== "name";
  return { sort: column, order: descending ? "desc" : "asc" };
}

// `syscall` is the row to mark.
export function drawTable(report, event, syscall, choices) {
  const columns = columnsOf(report, event);
  const wanted = sortOf(choices);
  const known = columns.some(({ id }) => id === wanted.column);
  const sort = known ? wanted : sortOf({});
  const key = columns.find(({ id }) => id === sort.column).value;
  const rows = report.rows.filter((row) => rowName(report, row).includes(choices.filter.trim().toLowerCase()));
  rows.sort((a, b) => compare(key(a), key(b), sort.descending));

  const table = byId("syscalls");
  fill(table.tHead, element("tr", {}, ...columns.map((column) => heading(column, sort))));
  fill(table.tBodies[0], ...rows.map((row) => {
    const line = element("tr", {}, ...columns.map((column) => cell(column, row)));
    line.dataset.syscall = rowName(report, row);
    if (line.dataset.syscall === syscall) {
      line.setAttribute("aria-current", "true");
    }
    return line;
  }));
  fill(byId("table-note"), known ? "" : visible(`There is no column "${wanted.column}" to sort by. `),
    footnote(report, rows, event));
}
