// The top of the page: what the profile is, whether to trust it, and what the page leaves out.
/* global DATA, byId, element, count, plural, percent, card */
/* exported showOverview */

const fileName = (path) => (path === "-" ? "standard input" : path.split("/").pop());

function describeKind({ probes, flat, chosen, contexts, functions, ...marks }) {
  let layout = contexts > functions ? "with nested inlinees" : "with one context a function";
  if (flat) layout = "with flat calling contexts";
  return [
    `${probes ? "Probe" : "Line"}-based profile ${layout}`,
    chosen && "pre-inlined",
    marks.flowSensitive && "flow-sensitive",
    marks.partial && "partial",
    marks.hashed && "names are MD5 hashes",
    DATA.binary && `source lines from ${fileName(DATA.binary)}`,
  ].filter(Boolean).join(" · ");
}

function judge({ densityTenths, probes }) {
  const density = densityTenths / 10;
  if (!density) return ["warn", "! No samples", "Nothing in this profile was counted."];
  const found = `Hot code has ${count(density)} samples a ${probes ? "probe" : "line"}`;
  if (density >= DATA.wantedDensity) {
    return ["good", "✓ Enough samples", `${found}; ${DATA.wantedDensity} will do.`];
  }
  const factor = count(Math.ceil((DATA.wantedDensity / density) * 10) / 10);
  return ["warn", "! Too few samples",
    `${found}. To reach ${DATA.wantedDensity}, record ${factor} times as many.`];
}

function overviewCards() {
  const { current, base } = DATA;
  const [className, verdict, reason] = judge(current);
  const figure = (key, label, note) =>
    card(`all-${key}`, label, count(current[key]), base ? `${count(base[key])} in the base` : note);
  const cards = [
    card("verdict", "Can it be trusted?", element("span", { className }, verdict), reason, "wide"),
    figure("samples", "Samples", "summed over all code"),
    figure("functions", "Functions", "with a profile"),
    figure("contexts", "Contexts", `${count(current.chosen)} chosen for inlining`),
  ];
  if (base) {
    const choices = `The pre-inliner made ${plural(current.chosenAlone, "new choice")}` +
      ` and dropped ${count(base.chosenAlone)}.`;
    cards.push(card("moved", `Samples that moved since ${fileName(base.path)}`,
      percent(DATA.movedMillionths / 1e6),
      current.chosen || base.chosen ? choices : "from one function to another", "wide"));
  }
  return cards;
}

function omissions() {
  const uncounted = DATA.functions.filter((entry) => !entry.counts).length;
  const sourceless = DATA.functions.filter(({ noSource = "vanished" }) =>
    noSource !== "vanished").length;
  return [
    DATA.contextsLeftOut &&
      `The graph leaves out the ${plural(DATA.contextsLeftOut, "coldest or deepest context")}.` +
      " Their samples still count in their callers and functions.",
    DATA.functionsLeftOut &&
      `The table leaves out the ${plural(DATA.functionsLeftOut, "coldest function")}.`,
    uncounted && `The ${plural(uncounted, "coldest function")} in the table have only their sums.`,
    sourceless && `There is no source for ${plural(sourceless, "function")}; open one to see why.`,
    DATA.base && judge(DATA.base)[0] === "warn" &&
      "The base has too few samples, so small changes may be noise.",
    Math.max(DATA.current.samples, DATA.base?.samples ?? 0) > Number.MAX_SAFE_INTEGER &&
      "Counts of more than 15 digits are rounded.",
  ].filter(Boolean);
}

function showOverview() {
  const name = fileName(DATA.current.path);
  document.title = `${name} · csprof`;
  byId("title").textContent = DATA.base ? `${fileName(DATA.base.path)} → ${name}` : name;
  byId("kind").textContent = describeKind(DATA.current);
  byId("cards").append(...overviewCards());
  byId("left-out").append(...omissions().map((text) => element("li", {}, text)));
  byId("credit").textContent = `csprof ${DATA.version}. Licence of the included d3-hierarchy`;
}

