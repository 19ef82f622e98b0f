// What the pre-inliner chose: the calls in the graph, each summed over the contexts of its caller.
/* global DATA, ROLES, CONTEXTS, view, watch, amend, sitePhrase, functionLink */
/* global byId, element, count, plural, switchButtons, tableOf */
/* exported showChoices */

const SHOWN_CALLS = 10;
const MORE_CALLS = 100;

// A nested profile no longer has the contexts that were not chosen.
const CALL_KINDS = [
  { label: "Newly inlined", roles: [ROLES[3]] },
  { label: "Inlined again", roles: [ROLES[4]] },
  DATA.current.flat && { label: "Not chosen", roles: [ROLES[1], ROLES[2]] },
].filter(Boolean);

function callsWith(roles) {
  const contexts = CONTEXTS.filter(({ role }) => roles.includes(role));
  const keyOf = ({ parent, site, name }) => `${parent.name.symbol} ${site} ${name.symbol}`;
  return [...Map.groupBy(contexts, keyOf).values()]
    .map((group) => ({ ...group[0], calls: group.reduce((all, { calls }) => all + calls, 0) }))
    .sort((a, b) => b.calls - a.calls);
}

function callRow({ id, name, parent, site, calls }) {
  return [
    element("td", {}, count(calls)),
    element("td", { className: "rest-of-row" }, functionLink(name, id),
      element("span", { className: "muted" }, " in "), functionLink(parent.name, parent.id),
      element("span", { className: "muted" }, ` at ${sitePhrase(site)}`)),
  ];
}

function drawChoices(rows = SHOWN_CALLS) {
  const kind = CALL_KINDS.find(({ label }) => label === view.calls) ?? CALL_KINDS[0];
  const calls = callsWith(kind.roles)
    .filter(({ name, parent }) => name.matches || parent.name.matches);
  switchButtons(byId("call-kinds"), CALL_KINDS.map(({ label }) => label), kind.label,
    (label) => amend({ calls: label }));
  byId("calls").replaceChildren(tableOf(["Est. starts"], `${plural(calls.length, "call site")}`,
    calls.slice(0, rows).map(callRow)));
  Object.assign(byId("more-calls"), {
    hidden: calls.length <= rows,
    onclick: () => drawChoices(rows + MORE_CALLS),
  });
}

function showChoices() {
  const { current, base } = DATA;
  byId("choices").hidden = !current.chosen;
  if (!current.chosen) return;
  const isComparable = base?.flat === current.flat;
  byId("chosen").textContent =
    `${count(current.chosen)} of ${plural(current.contexts, "context")}` +
    (isComparable ? `; ${count(current.chosenAlone)} are not chosen in the base, and` +
      ` ${count(base.chosenAlone)} are chosen only there` : "");
  watch(["calls", "search"], drawChoices);
}

