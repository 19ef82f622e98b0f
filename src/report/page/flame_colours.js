// What the colour of a frame means, and the words that go with it.
/* global DATA, ROLES, CONTEXTS, COMPARES_TREES, view, compareTotals, changePhrase */
/* exported COLOURINGS, colouring, colourOf, colourPhrase, legendEntries */

const COLOURINGS = [COMPARES_TREES && "Context change", DATA.base && "Function change", "Inlining"]
  .filter(Boolean);
const USED_ROLES = ROLES.filter((role) => CONTEXTS.some((context) => context.role === role));

const colouring = () => (COLOURINGS.includes(view.colour) ? view.colour : COLOURINGS[0]);

// The one change that both the colour and the words tell of, if any.
function changeOf(context) {
  if (colouring() === "Context change") return context.name && compareTotals(context);
  return colouring() === "Function change" && context.name?.entry?.change;
}

function colourOf(context) {
  if (view.search.trim()) return context.name?.matches ? "var(--match)" : "var(--plain)";
  if (colouring() === "Inlining") return (context.role ?? ROLES[0]).colour;
  const change = changeOf(context);
  if (!change?.isReal) return "var(--plain)";
  const isLarge = Math.abs(change.difference) >= Math.max(change.now, change.before) / 2;
  return `var(--${change.difference > 0 ? "hotter" : "cooler"}${isLarge ? "" : "-a-little"})`;
}

function colourPhrase(context) {
  const change = changeOf(context);
  if (!change) return [context.role?.label];
  const subject = colouring() === "Context change" ? "This context" : "Its function's own share";
  return [`${subject}: `, ...changePhrase(change)];
}

function legendEntries() {
  if (view.search.trim()) return [["var(--match)", "Matches the search"]];
  if (colouring() === "Inlining") return USED_ROLES.map(({ colour, label }) => [colour, label]);
  return [["var(--cooler)", "Halved"], ["var(--cooler-a-little)", "Shrank"],
    ["var(--plain)", "Within the noise"],
    ["var(--hotter-a-little)", "Grew"], ["var(--hotter)", "Doubled or new"]];
}

