// The way from a context up to its outermost caller, and the callers of a function.
/* global DATA, NAMES, CONTEXTS, isWholeTree, place, sitePhrase, functionLink */
/* global element, count, plural, tableOf */
/* exported callerChain, callersTable */

const LONGEST_CHAIN = 12; // A longer one is folded in the middle, until it is asked for.
const SHOWN_CALLERS = 50;
const UNKNOWN_CALLERS = "Callers that the profile does not keep";

// Gives each name its `callers`, with the calls from each. A call that ran once is seldom sampled,
// but may still be in the graph.
function findCallers() {
  const add = (callee, caller, calls) => {
    callee.callers ??= new Map();
    callee.callers.set(caller, (callee.callers.get(caller) ?? 0) + calls);
  };
  for (const { name, counts = [] } of DATA.functions) {
    for (const [, , calls, callee] of counts) {
      if (callee !== undefined) add(NAMES[callee], name, calls);
    }
  }
  for (const { name, parent } of CONTEXTS) if (parent?.name) add(name, parent.name, 0);
}

findCallers();

const callersOf = (name) => [...(name.callers ?? [])].sort((a, b) => b[1] - a[1]);

// A nested profile keeps no callers above a top-level function, but its call targets name them.
// This follows the most frequent, and steps back out of cycles.
function likelyCallers(start) {
  const seen = new Set([start]);
  const path = [start];
  while (path.length) {
    const callers = callersOf(path.at(-1));
    const [next] = callers.find(([caller]) => !seen.has(caller)) ?? [];
    if (!callers.length) return path.slice(1);
    if (next) seen.add(next);
    if (next) path.push(next);
    else path.pop();
  }
  return [];
}

function recordedCallers({ callers, node }) {
  const frames = callers.map(([name, ...at]) => ({ name: NAMES[name], site: place(...at) }));
  for (let callee = CONTEXTS[node]; callee?.parent.name; callee = callee.parent) {
    frames.push({ name: callee.parent.name, site: callee.site, id: callee.parent.id });
  }
  return frames;
}

const remark = (text) => element("span", { className: "muted" }, text);

const callerStep = ({ name, site, id }) => element("span", { className: "step" },
  functionLink(name, id), site && remark(` at ${sitePhrase(site)}`));

function chainOf(frames, isFolded = frames.length > LONGEST_CHAIN) {
  const made = element("span");
  const unfold = () => made.replaceWith(chainOf(frames, false));
  const steps = isFolded ? [
    ...frames.slice(0, LONGEST_CHAIN / 2).map(callerStep),
    element("button", { className: "fold", onclick: unfold },
      `${count(frames.length - LONGEST_CHAIN / 2 - 2)} more`),
    ...frames.slice(-2).map(callerStep),
  ] : frames.map(callerStep);
  made.append(...steps.flatMap((step, index) => (index ? [remark(" ← "), step] : step)));
  return made;
}

// The nearest caller comes first.
function callerChain(name, column) {
  const frames = recordedCallers(column);
  const chain = chainOf(frames);
  if (frames.length < column.depth) {
    return [chain, remark(` ← ${count(column.depth - frames.length)} left out`)];
  }
  const outermost = frames.at(-1)?.name ?? name;
  const likely = likelyCallers(outermost).map((caller) => ({ name: caller }));
  const end = likely.at(-1)?.name ?? outermost;
  const words = frames.length ? ", and that mostly from " : "Any other caller, mostly ";
  const isLost = end.symbol !== "main" && !isWholeTree(DATA.current);
  if (!frames.length && !likely.length) return [remark(isLost ? UNKNOWN_CALLERS : "No caller")];
  return [chain, ...(likely.length ? [remark(words), chainOf(likely)] : []),
    isLost && remark(` ← ${UNKNOWN_CALLERS.toLowerCase()}`)];
}

// Null if there are none.
function callersTable(name) {
  const callers = callersOf(name);
  const rows = callers.slice(0, SHOWN_CALLERS).map(([caller, calls]) => [
    element("td", {}, count(calls)),
    element("td", { className: "rest-of-row" }, functionLink(caller)),
  ]);
  const heading = callers.length > rows.length
    ? `The ${rows.length} most frequent of ${plural(callers.length, "caller")}` : "Caller";
  return rows.length ? tableOf(["Calls"], heading, rows) : null;
}

