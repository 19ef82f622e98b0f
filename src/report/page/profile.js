// The data that csprof put in the page. A NAME is an index in `names`.
//
//     current, base   the kind and size of each profile
//     names           [readable name, symbol if that differs]
//     graph           [parent, NAME, offset, discriminator, role, self, total, total in the base];
//                     the entries are numbered from 1, and parent 0 is the whole profile
//     functions       its sums; `counts` and `baseCounts` over all contexts; its hottest
//                     contexts as `columns`; its `file`, `line`, `lines` and `probeLines`
//     any `counts`    [offset, discriminator, count], and then [NAME, inlined] if it is of calls
/* global byId, element */
/* exported DATA, NAMES, ROLES, share, baseShare, place, functionLink */

const DATA = JSON.parse(byId("data").textContent);

// How a context stands to its caller.
const ROLES = [
  { label: "Top level", colour: "var(--plain)" },
  { label: "Called", colour: "var(--called)" },
  { label: `Was inlined${DATA.current.chosen ? ", not chosen" : ""}`, colour: "var(--nested)" },
  { label: "Chosen for inlining, was a call", colour: "var(--newly-chosen)" },
  { label: "Chosen, was inlined already", colour: "var(--chosen-again)" },
  { label: "Inlinee", colour: "var(--nested)" },
];

const NOT_BRACKETS = /\(anonymous namespace\)|operator ?(?:\(\)|<=>|<<=?|>>=?|[<>]=?|->\*?)/y;

// "void ns::box<int>::put(int) const" becomes "box<…>::put".
function shorten(whole) {
  let short = "";
  let depth = 0;
  for (let at = 0; at < whole.length; at++) {
    NOT_BRACKETS.lastIndex = at;
    const word = "(o".includes(whole[at]) && NOT_BRACKETS.exec(whole)?.[0];
    if (word) {
      if (!depth) short += word.replaceAll(" ", "\u00a0");
      at += word.length - 1;
    } else if ("<(".includes(whole[at])) {
      if (!depth++ && whole[at] === "<") short += "<…>";
    } else if (">)".includes(whole[at])) {
      depth--;
    } else if (!depth) {
      short += whole[at];
    }
  }
  short = short.replace(/ \[clone [^\]]*\]|\[abi:\w+\]| (?:const|volatile|&&?)(?=$| |::)/g, "");
  if (!short.includes("operator")) short = short.slice(short.lastIndexOf(" ") + 1);
  return depth || !short ? whole : short.split("::").slice(-2).join("::");
}

const NAMES = DATA.names.map(([whole, symbol]) => ({
  whole,
  symbol: symbol ?? whole,
  // The demangler also rewrites Rust names, whose brackets at the front are the name itself.
  short: symbol && !whole.startsWith("<") ? shorten(whole) : whole.replace(/\.__uniq\.\d+/, ""),
  matches: true,
}));

const share = (samples) => samples && samples / DATA.current.samples;
const baseShare = (samples) => samples && samples / DATA.base.samples;

DATA.functions.forEach((entry, index) => {
  entry.index = index;
  entry.name = NAMES[entry.name];
  entry.name.entry = entry;
  if (DATA.base) entry.change = share(entry.self) - baseShare(entry.baseSelf);
});

// A location as the text format spells it.
const place = (offset, discriminator) => offset + (discriminator ? `.${discriminator}` : "");

// A link if the page has the function, which opens with the context `node` of the graph if given.
function functionLink(name, node) {
  const properties = { className: "code", title: name.whole };
  if (!name.entry) return element("span", properties, name.short);
  const href = `#function=${name.entry.index}${node ? `&node=${node}` : ""}`;
  return element("a", { ...properties, href }, name.short);
}

