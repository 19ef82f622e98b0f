// Tables that set one function's contexts side by side. A column is {label, counts}, with `calls`
// if it is a context. A row is {cells, values}, with undefined where a column's count is unknown.
/* global DATA, NAMES, place, functionLink, element, count, plural, meter */
/* exported countsTable, locationRows, sourceRows, callRows */

const MAX_ROWS = 10000;
const MIN_TELLING_COUNT = 20; // A difference between smaller counts may be chance.

const isCall = (entry) => entry.length > 3;
const labelCell = (text) => element("td", { className: "code muted" }, text);
const wideCell = (className, ...children) =>
  element("td", { className: `rest-of-row ${className}` }, ...children);

// One group for each key that `keyOf` gives, with the sum of its counts in each column.
function groupCounts(columns, keyOf) {
  const groups = new Map();
  columns.forEach((column, index) => {
    for (const entry of column.counts) {
      const key = keyOf(entry);
      if (key === false) continue;
      if (!groups.has(key)) groups.set(key, { entry, values: columns.map(() => undefined) });
      const { values } = groups.get(key);
      values[index] = (values[index] ?? 0) + entry[2];
    }
  });
  return [...groups.values()].sort((a, b) => a.entry[0] - b.entry[0] || a.entry[1] - b.entry[1]);
}

// The offsets of the source lines that a location's offset stands for.
function lineFinder({ probeLines }) {
  if (!probeLines) return (offset) => [offset];
  const byProbe = Map.groupBy(probeLines, ([probe]) => probe);
  return (probe) => [...new Set((byProbe.get(probe) ?? []).map(([, offset]) => offset))];
}

function firstLineOf(entry) {
  const linesOf = lineFinder(entry);
  return (location) => {
    const [offset] = linesOf(location);
    const text = entry.lines?.[offset];
    return text === undefined ? "" : `${entry.line + offset}  ${text.trim()}`;
  };
}

function locationRows(entry, columns) {
  const lineAt = firstLineOf(entry);
  return groupCounts(columns, (counted) => !isCall(counted) && place(...counted))
    .map(({ entry: at, values }) => ({
      values,
      cells: [labelCell(place(...at)), wideCell("code source", lineAt(at[0]))],
    }));
}

// A line has the largest count among its locations, or among the calls made from one of them. The
// callees of a probe share one call, but those of a line may be called one after another.
function sourceRows(entry, columns) {
  const rows = entry.lines.map((text, offset) => ({
    values: columns.map(() => undefined),
    cells: [labelCell(String(entry.line + offset)), wideCell("code source", text)],
  }));
  const linesOf = lineFinder(entry);
  const keyOf = (counted) =>
    `${place(...counted)} ${isCall(counted) && (DATA.current.probes || counted[3])}`;
  for (const group of groupCounts(columns, keyOf)) {
    for (const { values } of linesOf(group.entry[0]).map((line) => rows[line]).filter(Boolean)) {
      group.values.forEach((value, index) => {
        if (value !== undefined) values[index] = Math.max(values[index] ?? 0, value);
      });
    }
  }
  return rows;
}

function callRows(entry, columns) {
  const linesOf = lineFinder(entry);
  const keyOf = (counted) => isCall(counted) && `${place(...counted)} ${counted.slice(3)}`;
  return groupCounts(columns, keyOf)
    .sort((a, b) => (b.values[0] ?? 0) - (a.values[0] ?? 0))
    .map(({ entry: [offset, discriminator, , callee, inlined], values }) => {
      const [line] = linesOf(offset);
      return {
        values,
        cells: [labelCell(place(offset, discriminator)), wideCell("",
          functionLink(NAMES[callee]),
          inlined && element("span", { className: "tag" }, "inlined"),
          line < entry.lines?.length &&
            element("span", { className: "aside" }, `line ${entry.line + line}`))],
      };
    });
}

// Whether one context has at most half of the count that its calls would have at another's rate.
function contextsDiffer(columns, values) {
  const contexts = columns.map(({ calls }, index) => ({ calls, value: values[index] ?? 0 }))
    .filter(({ calls }) => calls > 0);
  return contexts.some((high) => high.value >= MIN_TELLING_COUNT && contexts.some((low) =>
    (high.value / high.calls) * low.calls >= Math.max(2 * low.value, MIN_TELLING_COUNT)));
}

// Each bar is relative to the largest count of its column, so that contexts of any size compare.
function countsTable(headings, columns, rows) {
  const largest = columns.map((_, index) =>
    rows.reduce((most, row) => Math.max(most, row.values[index] ?? 0), 0));
  const rowElement = ({ cells, values }) => {
    const fills = values.map((value, index) => (value ? value / largest[index] : 0));
    return element("tr", { className: contextsDiffer(columns, values) ? "differs" : "" },
      cells[0],
      values.map((value, index) => {
        const made = meter(value === undefined ? "" : count(value), fills[index]);
        made.classList.toggle("muted", !value);
        return made;
      }),
      cells[1]);
  };
  const heading = (label, className = "") => element("th", { scope: "col", className }, label);
  return element("div", { className: "scroll", tabIndex: 0 },
    element("table", { className: "counts" },
      element("thead", {}, element("tr", {},
        heading(headings[0] ?? (DATA.current.probes ? "Probe" : "Offset")),
        columns.map((column) => heading(column.label)),
        heading(headings[1], "left"))),
      element("tbody", {}, rows.slice(0, MAX_ROWS).map(rowElement))),
    rows.length > MAX_ROWS &&
      element("p", { className: "notice" }, `${plural(rows.length - MAX_ROWS, "row")} left out.`));
}

