// The table of functions, which sorts by any column and shows those that match the search.
/* global DATA, share, baseShare, functionLink */
/* global byId, element, count, plural, percent, change, meter */
/* exported showTable, drawTable */

const FIRST_ROWS = 25;
const MORE_ROWS = 200;

const largestSelf = DATA.functions.reduce((most, entry) => Math.max(most, entry.self), 1);
const cell = (content) => element("td", {}, content);
const chosenShare = (entry) => entry.self && entry.chosen / entry.self;

function nameCell({ name, contexts, baseContexts, rewritten }) {
  const tag = DATA.base &&
    ((!baseContexts && contexts && "new") || (!contexts && baseContexts && "gone") ||
      (rewritten && "code changed"));
  return element("td", { className: "rest-of-row" },
    functionLink(name),
    tag && element("span", { className: "tag" }, tag),
    !name.whole.startsWith(name.short) &&
      element("span", { className: "whole-name" }, name.whole));
}

function countColumn(label, key, help) {
  return { label, help, value: (entry) => entry[key], cell: (entry) => cell(count(entry[key])) };
}

// A first click on a heading puts the largest values first, and names from A.
const COLUMNS = [
  { label: "Function", value: (entry) => entry.name.short, cell: nameCell, isText: true },
  DATA.base && {
    label: "Change",
    help: "Its share less its share of the base, in percentage points",
    value: (entry) => Math.abs(entry.change),
    cell: (entry) => cell(change(entry.change)),
  },
  DATA.base && {
    label: "Base share",
    value: (entry) => entry.baseSelf,
    cell: (entry) => cell(percent(baseShare(entry.baseSelf))),
  },
  {
    label: "Share",
    help: "Its own samples, as a part of all",
    value: (entry) => entry.self,
    cell: (entry) => meter(percent(share(entry.self)), entry.self / largestSelf),
  },
  countColumn("Own", "self", "Samples of its own code, in all contexts"),
  countColumn("Total", "total", "With the samples of the contexts below it"),
  countColumn("Calls", "calls", "How often it was seen to start"),
  countColumn("Contexts", "contexts"),
  DATA.current.chosen && {
    label: "Pre-inlined",
    help: "The part of its own samples that is in contexts chosen for inlining",
    value: chosenShare,
    cell: (entry) => cell(entry.chosen > 0 && percent(chosenShare(entry))),
  },
].filter(Boolean);

const table = { column: COLUMNS[1], descending: true, rows: FIRST_ROWS };

function sortedMatches() {
  const { value, isText } = table.column;
  const order = isText ? new Intl.Collator("en").compare : (a, b) => a - b;
  const sign = table.descending ? -1 : 1;
  return DATA.functions.filter((entry) => entry.name.matches)
    .sort((a, b) => sign * order(value(a), value(b)));
}

function drawTable(rows = FIRST_ROWS) {
  table.rows = rows;
  const entries = sortedMatches();
  byId("functions").tBodies[0].replaceChildren(...entries.slice(0, rows).map(
    (entry) => element("tr", {}, COLUMNS.map((column) => column.cell(entry)))));
  [...byId("functions").rows[0].cells].forEach((heading, index) => {
    const direction = table.descending ? "descending" : "ascending";
    heading.ariaSort = COLUMNS[index] === table.column ? direction : null;
  });
  const samples = entries.reduce((all, entry) => all + entry.self, 0);
  byId("matches").textContent =
    `${plural(entries.length, "function")} with ${percent(share(samples))} of the samples`;
  byId("more").hidden = entries.length <= rows;
  byId("more").textContent = `Show more (${count(entries.length - rows)} left)`;
}

function sortBy(column) {
  table.descending = column === table.column ? !table.descending : !column.isText;
  table.column = column;
  drawTable();
}

function showTable() {
  const headings = COLUMNS.map((column) =>
    element("th", { scope: "col", className: column.isText ? "left" : "" },
      element("button", { title: column.help ?? "", onclick: () => sortBy(column) },
        column.label)));
  byId("functions").append(element("thead", {}, element("tr", {}, headings)), element("tbody"));
  byId("more").onclick = () => {
    const shown = table.rows;
    drawTable(shown + MORE_ROWS);
    byId("functions").tBodies[0].rows[shown].querySelector("a").focus();
  };
}

