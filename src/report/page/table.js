// The table of functions, which sorts by any column and shows those that match the search.
/* global DATA, COMPARES_TREES, share, baseShare, functionLink, changeText, view, watch, amend */
/* global byId, element, count, plural, percent, meter */
/* exported showTable */

const FIRST_ROWS = 25;
const MORE_ROWS = 200;

const largestSelf = DATA.functions.reduce((most, entry) => Math.max(most, entry.self), 1);
const cell = (content) => element("td", {}, content);
const chosenShare = (entry) => entry.self && entry.chosen / entry.self;

// Within the noise, a function that one run lacks may just not have been sampled.
function tagOf({ total, baseTotal, trend, rewritten }) {
  if (trend.isReal && !baseTotal) return "new";
  if (trend.isReal && !total) return "gone";
  return rewritten && "code changed";
}

function nameCell(entry) {
  const tag = DATA.base && tagOf(entry);
  return element("td", { className: "rest-of-row" },
    functionLink(entry.name), tag && element("span", { className: "tag" }, tag));
}

function countColumn(label, key, help) {
  const value = (entry) => entry[key];
  return { label, help, value, cell: (entry) => cell(count(value(entry))), isMinor: true };
}

function changeColumn(label, key, help) {
  const value = (entry) => entry[key].difference;
  return { label, help, value, cell: (entry) => cell(changeText(entry[key])) };
}

function trendCell({ trend: { isReal, difference } }) {
  const [className, word] = difference > 0 ? ["more", "grew"] : ["less", "shrank"];
  if (!isReal) return cell(element("span", { className: "muted" }, "noise"));
  return cell(element("span", { className }, word));
}

// A first click on a heading puts the largest values first, and names from A. A narrow window has
// no minor columns.
const COLUMNS = [
  { label: "Function", value: (entry) => entry.name.short, cell: nameCell, isText: true },
  DATA.base && {
    label: "Trend",
    help: "Whether it changed by more than the noise. It sorts by the size of the change",
    value: (entry) => entry.trendSize,
    cell: trendCell,
    isMinor: true,
  },
  DATA.base && changeColumn("Change", "change", "Of its share, in percentage points"),
  COMPARES_TREES &&
    changeColumn("Total change", "totalChange", "With the contexts below it, in percentage points"),
  DATA.base && {
    label: "Base share",
    value: (entry) => entry.baseSelf,
    cell: (entry) => cell(percent(baseShare(entry.baseSelf))),
    isMinor: true,
  },
  {
    label: "Share",
    help: "Its own counts, as a part of all",
    value: (entry) => entry.self,
    cell: (entry) => meter(percent(share(entry.self)), entry.self / largestSelf),
  },
  countColumn("Own", "self", "Counts of its own code, in all contexts"),
  { ...countColumn("Total", "total", "With the contexts below it"), isMinor: Boolean(DATA.base) },
  countColumn("Est. starts", "calls",
    "An estimate of how often it started in the samples, inlined or called"),
  countColumn("Contexts", "contexts"),
  DATA.current.chosen && {
    label: "Chosen",
    help: "The part of its own counts that is in contexts chosen for inlining",
    value: chosenShare,
    cell: (entry) => cell(entry.chosen > 0 && percent(chosenShare(entry))),
    isMinor: true,
  },
].filter(Boolean);

const sortColumn = () => COLUMNS.find(({ label }) => label === view.sort) ?? COLUMNS[1];
const isDescending = () => Boolean(sortColumn().isText) === Boolean(view.reverse);

function sortedMatches() {
  const { value, isText } = sortColumn();
  const order = isText ? new Intl.Collator("en").compare : (a, b) => a - b;
  const sign = isDescending() ? -1 : 1;
  return DATA.functions.filter((entry) => entry.name.matches)
    .sort((a, b) => sign * order(value(a), value(b)));
}

function inColumn(column, made) {
  made.classList.toggle("minor", Boolean(column.isMinor));
  return made;
}

function drawTable(rows = FIRST_ROWS) {
  const entries = sortedMatches();
  const [body] = byId("functions").tBodies;
  body.replaceChildren(...entries.slice(0, rows).map((entry) =>
    element("tr", {}, COLUMNS.map((column) => inColumn(column, column.cell(entry))))));
  [...byId("functions").rows[0].cells].forEach((heading, index) => {
    const direction = isDescending() ? "descending" : "ascending";
    heading.ariaSort = COLUMNS[index] === sortColumn() ? direction : null;
  });
  const counts = entries.reduce((all, entry) => all + entry.self, 0);
  byId("matches").textContent =
    `${plural(entries.length, "function")} with ${percent(share(counts))} of the counts`;
  Object.assign(byId("more"), {
    hidden: entries.length <= rows,
    textContent: `Show more (${count(entries.length - rows)} left)`,
    onclick() {
      drawTable(rows + MORE_ROWS);
      body.rows[rows].querySelector("a").focus();
    },
  });
}

function sortBy(column) {
  amend({ sort: column.label, reverse: column === sortColumn() && !view.reverse ? "1" : "" });
}

function showTable() {
  const headings = COLUMNS.map((column) => inColumn(column,
    element("th", { scope: "col", className: column.isText ? "left" : "" },
      element("button", { title: column.help ?? "", onclick: () => sortBy(column) },
        column.label))));
  byId("functions").append(element("thead", {}, element("tr", {}, headings)), element("tbody"));
  watch(["search", "sort", "reverse"], drawTable);
}

