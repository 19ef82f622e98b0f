// The top of the page: what the profile is, whether to trust it, and what the page leaves out.
/* global DATA, isWholeTree, noiseAt, points, changeText, functionLink */
/* global fileName, isMostlyDropped, chiefCause */
/* global byId, element, count, tenths, plural, percent, card */
/* exported showOverview */

function inputName({ path, recording }) {
  return fileName(path) + (recording?.inputs > 1 ? ` and ${recording.inputs - 1} more` : "");
}

function describeKind({ probes, flat, chosen, contexts, functions, recording, ...marks }) {
  let layout = contexts > functions ? "with nested inlinees" : "with one context a function";
  if (flat) layout = "with flat contexts";
  if (recording) layout = flat ? "with the whole call tree" : "without call stacks";
  return [
    `${recording ? "Recording, counted" : "Profile"} by ${probes ? "probes" : "lines"}, ${layout}`,
    recording && `as by csprof gen${recording.precise ? " --precise" : ""}`,
    !recording && chosen && "pre-inlined",
    marks.flowSensitive && "flow-sensitive",
    marks.partial && "partial",
    marks.hashed && "names are MD5 hashes",
    DATA.binary && `source lines from ${fileName(DATA.binary)}`,
  ].filter(Boolean).join(" · ");
}

// A sample counts as used if any of its branches was, so the branch entries are judged too.
function judgeLosses({ account }) {
  const at = account.findIndex(isMostlyDropped);
  if (at < 0) return null;
  const { unit, number, total } = account[at];
  const chief = chiefCause(account, at);
  return ["warn", `! Most ${unit} were dropped`,
    `${count(chief.number)} of ${count(total)} were dropped ${chief.cause}.` +
    ` This page shows only the ${count(number)} that were used.`];
}

function judgeEstimate({ account: [samples], wantedSamples }) {
  if (samples.number < wantedSamples) {
    return ["warn", "! Too few samples", "They have no branches, so the counts are an estimate," +
      ` which needs ${count(wantedSamples)} samples.`];
  }
  return ["", "Estimated counts", "The samples have no branches. There are the" +
    ` ${count(wantedSamples)} that an estimate needs.`];
}

// Density is all that is judged. Samples in bursts may be dense, and yet from too few moments.
function judgeDensity({ densityTenths, dense, probes, recording }) {
  const density = densityTenths / 10;
  const found = `Hot code has ${tenths(density)} counts for each ${probes ? "probe" : "line"}`;
  const caveat = recording?.bursts
    ? " A steady profile may need more: csprof record says so when it ends." : "";
  if (dense) return ["good", "✓ Dense enough", `${found}; ${DATA.wantedDensity} will do.${caveat}`];
  const factor = Math.max(Math.ceil((DATA.wantedDensity / Math.max(density, 0.1)) * 10) / 10, 1.1);
  return ["warn", "! Too few samples",
    `${found}. To reach ${DATA.wantedDensity}, record ${count(factor)} times as many samples.` +
    caveat];
}

function judge(profile) {
  const { counts, recording } = profile;
  if (!counts) return ["warn", "! No counts", "Nothing in this profile was counted."];
  return (recording && judgeLosses(recording)) ??
    (recording?.estimated ? judgeEstimate(recording) : judgeDensity(profile));
}

function samplesCard({ recording }) {
  if (!recording) {
    return card("all-samples", "Samples used", element("span", { className: "muted" }, "Unknown"),
      "Only the recording can tell");
  }
  const [{ number, total }] = recording.account;
  return card("all-samples", "Samples used", count(number), `of ${count(total)} read`);
}

function changeCard() {
  const label = `Since ${inputName(DATA.base)}`;
  const changed = DATA.functions.filter((entry) => entry.trend.isReal);
  if (!changed.length) {
    return card("moved", label, "Within the noise",
      "No function's share changed by more than chance can change it: one of 10% by up to" +
      ` ${points(noiseAt(0.1))} points. Longer recordings show smaller changes.`, "whole");
  }
  const largest = changed.reduce((a, b) => (b.trendSize > a.trendSize ? b : a));
  return card("moved", label, `${plural(changed.length, "function")} changed`, [
    "Most of all ", functionLink(largest.name), largest.change.isReal ? "" : " with its callees",
    ", by ", changeText(largest.trend), " points. With the noise, ",
    `${percent(DATA.movedMillionths / 1e6)} of the counts moved from one function to another.`,
  ], "whole");
}

function overviewCards() {
  const { current, base } = DATA;
  const [className, verdict, reason] = judge(current);
  const figure = (key, label, note) =>
    card(`all-${key}`, label, count(current[key]), base ? `${count(base[key])} in the base` : note);
  return [
    card("verdict", "Can it be trusted?", element("span", { className }, verdict), reason, "wide"),
    samplesCard(current),
    figure("counts", "Counts", "summed over all code"),
    figure("functions", "Functions", `in ${plural(current.contexts, "context")}`),
    base && changeCard(),
  ].filter(Boolean);
}

function omissions() {
  const uncounted = DATA.functions.filter((entry) => !entry.counts).length;
  const sourceless = DATA.functions.filter(({ noSource = "vanished" }) =>
    noSource !== "vanished").length;
  const [baseClass, baseVerdict, baseReason] = DATA.base ? judge(DATA.base) : [];
  return [
    DATA.contextsLeftOut &&
      `The graph leaves out the ${plural(DATA.contextsLeftOut, "coldest or deepest context")}.` +
      " Their counts are still in their callers and functions.",
    DATA.functionsLeftOut &&
      `The table leaves out the ${plural(DATA.functionsLeftOut, "coldest function")}.`,
    uncounted && `The ${plural(uncounted, "coldest function")} in the table have only their sums.`,
    sourceless && `There is no source for ${plural(sourceless, "function")}; open one to see why.`,
    baseClass === "warn" && `The base: ${baseVerdict.slice(2).toLowerCase()}. ${baseReason}`,
    Math.max(DATA.current.counts, DATA.base?.counts ?? 0) > Number.MAX_SAFE_INTEGER &&
      "Counts of more than 15 digits are rounded.",
  ].filter(Boolean);
}

function showOverview() {
  const name = inputName(DATA.current);
  document.title = `${name} · csprof`;
  byId("title").textContent = DATA.base ? `${inputName(DATA.base)} → ${name}` : name;
  byId("kind").textContent = describeKind(DATA.current);
  byId("cards").append(...overviewCards());
  byId("left-out").append(...omissions().map((text) => element("li", {}, text)));
  byId("use-recording").hidden = Boolean(DATA.current.recording) || isWholeTree(DATA.current);
  byId("credit").textContent = `csprof ${DATA.version}. Licence of the included d3-hierarchy`;
}

