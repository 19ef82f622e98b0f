// The data that csprof put in the page. A NAME is an index in `names`.
//
//     current, base   the kind and size of each profile, and its `recording` if it was made of one
//     names           [readable name, symbol if that differs]
//     graph           [parent, NAME, offset, discriminator, role, self, total, total in the base,
//                     calls, self in the base]; the entries are numbered from 1, and parent 0 is
//                     the whole profile
//     functions       its sums; `counts` and `baseCounts` over all contexts; its hottest
//                     contexts as `columns`; its `file`, `line`, `lines` and `probeLines`
//     a column        its `callers` as [NAME, offset, discriminator], up to the graph's `node`
//     any `counts`    [offset, discriminator, count], and then [NAME, inlined] if it is of calls
//
// A sample is a record in a recording. What a profile holds are counts, and the page never calls
// them samples. `calls` is how often a function started, which is often only an estimate.
/* global byId, element, shortNames, nameParts, goTo */
/* exported DATA, NAMES, ROLES, CONTEXTS, share, baseShare, place, sitePhrase, isWholeTree */
/* exported functionLink */

const DATA = JSON.parse(byId("data").textContent);
const NAMES = shortNames(DATA.names);

// How a context stands to its caller.
const ROLES = [
  { label: "Top level", colour: "var(--plain)" },
  { label: "Called", colour: "var(--called)" },
  { label: `Was inlined${DATA.current.chosen ? ", not chosen" : ""}`, colour: "var(--nested)" },
  { label: "Chosen for inlining, was a call", colour: "var(--newly-chosen)" },
  { label: "Chosen, was inlined already", colour: "var(--chosen-again)" },
  { label: "Inlinee", colour: "var(--nested)" },
  { label: "No counts of its own", colour: "var(--only-caller)" },
];

const share = (counts) => counts && counts / DATA.current.counts;
const baseShare = (counts) => counts && counts / DATA.base.counts;

// Whether each context is still under its callers.
const isWholeTree = ({ flat, chosen, recording }) => flat && Boolean(recording || !chosen);

// A location as the text format spells it.
const place = (offset, discriminator) => offset + (discriminator ? `.${discriminator}` : "");
const sitePhrase = (site) => (DATA.current.probes ? "probe " : "line +") + site;

// The graph's entries by number. Children come widest first.
const CONTEXTS = [
  { id: 0, total: DATA.current.counts, baseTotal: DATA.base?.counts, children: [] },
];
for (const [parent, name, offset, discriminator, role, ...sums] of DATA.graph) {
  const [self, total, baseTotal, calls, baseSelf] = sums;
  const context = {
    id: CONTEXTS.length, parent: CONTEXTS[parent], children: [], name: NAMES[name],
    site: place(offset, discriminator), role: ROLES[role], self, total, baseTotal, calls, baseSelf,
  };
  CONTEXTS.push(context);
  context.parent.children.push(context);
}

DATA.functions.forEach((entry, index) => {
  entry.index = index;
  entry.name = NAMES[entry.name];
  entry.name.entry = entry;
});

// A link if the page has the function, which opens with that context of the graph if one is given.
function functionLink(name, context = "") {
  const properties = { className: "code name", title: name.whole };
  if (!name.entry) return element("span", properties, nameParts(name));
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo({ function: name.entry.index, context });
  };
  const href = `#function=${name.entry.index}&context=${context}`;
  return element("a", { ...properties, href, onclick }, nameParts(name));
}

