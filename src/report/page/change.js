// Whether a share has changed since the base by more than chance would change it.
//
// Counts are far from independent: one sample adds hundreds, and the software recorder takes its
// samples in bursts. So a share is as sure as one found by a much smaller number of draws.
/* global DATA, share, baseShare, isWholeTree, element, percent */
/* exported COMPARES_TREES, compareTotals, noiseAt, points, changeText, changePhrase */

// A burst of some 128 samples stays within one part of the call tree, but spreads over several
// functions there. These are at least 1.7 times what the most unlike runs of one input needed.
const SAMPLES_FOR_A_DRAW = 16;
const COUNTS_FOR_A_DRAW = 3000; // In a profile, which does not say how it was recorded.
const DRAWS_FOR_ONE_OF_CALLEES = 8;
const FEWEST_DRAWS = 100; // Or nothing could change in a small profile.
const DEVIATIONS = 4; // Hundreds of functions are tested at once.
// However long two runs are, they differ by about this part of a share, and this part of all.
const [DRIFT, LEAST_CHANGE] = [0.05, 0.001];

// For a share of which the part `inCallees` is not its own. A leaf's total is as sure as its own.
function draws({ counts, recording }, inCallees) {
  if (recording && !recording.bursts) return recording.account[0].number;
  const ofOwn = recording
    ? recording.account[0].number / SAMPLES_FOR_A_DRAW
    : Math.max(counts / COUNTS_FOR_A_DRAW, FEWEST_DRAWS);
  return ofOwn / (1 + inCallees * (DRAWS_FOR_ONE_OF_CALLEES - 1));
}

// Elsewhere a context's width depends on the pre-inliner's choices, which differ from run to run.
const COMPARES_TREES = Boolean(DATA.base) && isWholeTree(DATA.current) && isWholeTree(DATA.base);

// The largest change that chance explains, between two shares with this mean.
function noiseAt(mean, inCallees = 0) {
  const variance = mean * Math.max(1 - mean, 0) *
    (1 / draws(DATA.current, inCallees) + 1 / draws(DATA.base, inCallees));
  return Math.hypot(DEVIATIONS * Math.sqrt(variance), DRIFT * mean, LEAST_CHANGE);
}

function compare(counts, baseCounts, inCallees, slack = 0) {
  const [now, before] = [share(counts), baseShare(baseCounts)];
  const noise = noiseAt((now + before) / 2, inCallees) + slack;
  return { now, before, difference: now - before, noise, isReal: Math.abs(now - before) > noise };
}

function compareTotals({ self, baseSelf, total, baseTotal }) {
  const [own, all] = [share(self) + baseShare(baseSelf), share(total) + baseShare(baseTotal)];
  return compare(total, baseTotal, all && 1 - own / all);
}

// A call that the pre-inliner chose leaves its caller's own count, though the code runs as before.
function inliningSlack({ self, baseSelf, inlinedCalls, baseInlinedCalls }) {
  if (!self || !baseSelf) return 0;
  const [now, before] = [self + inlinedCalls, baseSelf + baseInlinedCalls];
  return Math.abs(self / now - baseSelf / before) * Math.min(share(now), baseShare(before));
}

for (const entry of DATA.base ? DATA.functions : []) {
  entry.change = compare(entry.self, entry.baseSelf, 0, inliningSlack(entry));
  if (COMPARES_TREES) entry.totalChange = compareTotals(entry);
  entry.trend =
    !entry.change.isReal && entry.totalChange?.isReal ? entry.totalChange : entry.change;
  // A change of its own comes before one that is only in its callees, and that before noise.
  entry.trendSize = entry.change.isReal + entry.trend.isReal + Math.abs(entry.trend.difference);
}

const points = (difference) => Math.abs(difference * 100).toFixed(2);

// In percentage points, and in colour only if it is more than noise.
function changeText({ difference, noise, isReal }) {
  const [colour, sign] = difference > 0 ? ["more", "+"] : ["less", "−"];
  return element("span",
    { className: isReal ? colour : "muted", title: `The noise is ±${points(noise)}` },
    (points(difference) === "0.00" ? "" : sign) + points(difference));
}

const changePhrase = (change) => [
  `${percent(change.before)} → ${percent(change.now)}, `,
  changeText(change),
  ` points, ${change.isReal ? "beyond" : "within"} the noise of ±${points(change.noise)}`,
];

