// The view of one function: its contexts, and its counts and calls in those that are ticked.
/* global DATA, ROLES, share, nameParts, goTo, changeText, changePhrase */
/* global byId, element, count, tenths, plural, percent, meter, card, swatch, switchButtons */
/* global countsTable, locationRows, sourceRows, callRows, callerChain, callersTable */
/* exported showFunction */

const TICKED_AT_FIRST = window.innerWidth < 700 ? 0 : 3; // Leave room for the source.

const NO_SOURCE = {
  absent: "The binary's debug information does not say where this function is.",
  vanished: "The optimizer left it no instructions of its own, so it has no source lines.",
  stale: "This function in the binary is not the one that was profiled.",
  unreadable: "Its source file is missing or too short; say where it is with --source-dir.",
  limit: "Its source was left out, to keep the page small.",
};

const letterOf = (index) => String.fromCharCode("A".charCodeAt(0) + index);

function functionHeader({ name, file, line }) {
  const fact = (text) => element("p", { className: "code muted" }, text);
  return element("header", {},
    element("div", {},
      element("h2", { id: "function-name", className: "code", tabIndex: -1 }, nameParts(name)),
      file && fact(`${file}:${line}`),
      name.symbol !== name.short && element("details", {},
        element("summary", { className: "muted" }, "Full name"),
        fact(name.whole), name.symbol !== name.whole && fact(name.symbol))),
    element("button", { onclick: () => byId("function").close() }, "Close"));
}

function functionCards(entry) {
  const ofAll = (counts) => `${percent(share(counts))} of all`;
  const changeCard = (id, label, change) =>
    change && card(id, label, changeText(change), changePhrase(change), "wide");
  return element("div", { className: "cards" },
    card("own", "Own counts", count(entry.self), ofAll(entry.self)),
    card("total", "Total counts", count(entry.total), ofAll(entry.total)),
    card("called", "Est. starts", count(entry.calls), `in ${plural(entry.contexts, "context")}`),
    changeCard("change", "Change", entry.change),
    changeCard("total-change", "Total change", entry.totalChange));
}

function functionNotices(entry) {
  const notices = [
    !entry.counts && "Its counts were left out, to keep the page small.",
    NO_SOURCE[entry.noSource],
    entry.edited && "Its source file is newer than the binary, so the lines may have moved.",
    entry.rewritten && "Its code changed since the base, so their probes cannot be compared.",
  ];
  return element("ul", { className: "notice" },
    notices.filter(Boolean).map((text) => element("li", {}, text)));
}

// Its number in the graph, if it is there.
const nodeOf = ({ callers, node }) => (callers.length ? undefined : node);

function contextRow(entry, context, index, ticked, redraw) {
  const box = element("input", {
    type: "checkbox",
    checked: ticked.has(index),
    onchange() {
      if (!ticked.delete(index)) ticked.add(index);
      redraw();
    },
  });
  const [role, zoom] = [ROLES[context.role], nodeOf(context)];
  const showInGraph = () => goTo({ function: "", context: "", zoom, from: "" });
  return element("tr", {},
    element("td", { className: "left" }, element("label", {}, box, ` ${letterOf(index)}`)),
    element("td", { className: "rest-of-row" }, callerChain(entry.name, context), " ",
      zoom && element("button", { className: "fold", onclick: showInGraph }, "Show in graph")),
    meter(count(context.self), context.self && context.self / entry.self),
    element("td", { className: "minor" }, count(context.calls)),
    element("td", { className: "minor" },
      context.calls > 0 && tenths(context.self / context.calls)),
    element("td", { className: "left minor" }, swatch(role.colour), role.label));
}

function panel(id, title, note, ...content) {
  return element("section", { id, className: "panel" },
    element("div", { className: "heading" },
      element("h3", {}, title), element("p", { className: "muted" }, note)),
    content);
}

function contextsPanel(entry, ticked, redraw) {
  const { columns, contexts } = entry;
  const headings = [["Show", "left"], ["Called from", "left"], ["Own counts", ""],
    ["Est. starts", "minor"], ["Counts a start", "minor"], ["Inlining", "left minor"]]
    .map(([label, className]) => element("th", { className }, label));
  const some = contexts > columns.length &&
    `The ${columns.length} hottest of ${count(contexts)}. `;
  return panel("contexts", "Contexts", [some, "Tick those to set side by side."],
    element("div", { className: "scroll" }, element("table", {},
      element("thead", {}, element("tr", {}, headings)),
      element("tbody", {},
        columns.map((context, index) => contextRow(entry, context, index, ticked, redraw))))));
}

function shownColumns(entry, ticked) {
  const contexts = [...ticked].sort((a, b) => a - b).map((index) =>
    ({ ...entry.columns[index], label: letterOf(index) }));
  return [
    { label: "All", counts: entry.counts },
    entry.baseCounts && !entry.rewritten && { label: "Base", counts: entry.baseCounts },
    ...contexts,
  ].filter(Boolean);
}

function countPanels(entry, node) {
  const ticked = new Set([...entry.columns.keys()].slice(0, TICKED_AT_FIRST));
  const opened = entry.columns.findIndex((context) => nodeOf(context) === node);
  if (opened >= 0) ticked.add(opened);
  if (entry.contexts === 1) ticked.clear(); // Its column would repeat that of all.
  let bySource = Boolean(entry.lines);
  const [counts, calls] = [element("div"), element("div")];
  const redraw = () => {
    const columns = shownColumns(entry, ticked);
    counts.replaceChildren(bySource
      ? countsTable(["Line", "Source"], columns, sourceRows(entry, columns))
      : countsTable([null, entry.lines && "First line"], columns, locationRows(entry, columns)));
    calls.replaceChildren(countsTable([null, "Callee"], columns, callRows(entry, columns)));
  };
  redraw();

  const note = "Bars are relative to their column." +
    (entry.contexts > 1 ? " Blue marks a twofold difference per start between contexts." : "");
  const countsPanel = panel("counts", "Counts", note, counts);
  if (entry.lines) {
    const labels = ["Source", DATA.current.probes ? "Probes" : "Offsets"];
    const group = element("div", { className: "switch" });
    const choose = (label) => {
      bySource = label === "Source";
      switchButtons(group, labels, label);
      redraw();
    };
    switchButtons(group, labels, labels[0], choose);
    countsPanel.querySelector("h3").after(group);
  }
  return [
    entry.contexts > 0 && contextsPanel(entry, ticked, redraw),
    countsPanel.querySelector("td") && countsPanel,
    calls.querySelector("td") && panel("targets", "Call targets", "Most called first.", calls),
  ].filter(Boolean);
}

// `node` is the number of a context in the graph, which is then among those shown.
function showFunction(entry, node) {
  const dialog = byId("function");
  const callers = callersTable(entry.name);
  dialog.replaceChildren(functionHeader(entry), functionCards(entry), functionNotices(entry),
    ...(entry.counts ? countPanels(entry, node) : []),
    callers ? panel("callers", "Callers", "Most calls first.", callers) : "");
  if (!dialog.open) dialog.showModal();
  byId("function-name").focus();
  dialog.scrollTop = 0;
}

