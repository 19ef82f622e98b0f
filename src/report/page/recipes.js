// The page of `csprof optimize`. A speed-up is {value, low, high, rounds}, and a NAME is an index
// in its program's `names`, each of which is [readable name, whether it was demangled].
//
//     recipe, whyPlain            what the tree is built with
//     finalist, proof, control    the fresh rounds
//     candidates                  {recipe, speedUp or whyDropped}
//     programs                    {program, counts, stripped, names, functions}
//     a function                  {name, counts, before, after, noLongerCalls, lostCallees}, with
//                                 {bytes, coldBytes, calls} for each build
/* global byId, element, count, plural, percent, meter, card, setUpTheme, shortNames, nameParts */

const RESULT = JSON.parse(byId("data").textContent,
  (key, value) => (["value", "low", "high"].includes(key) ? value / 1e9 : value)); // Billionths.

const TELLING_GROWTH = 20; // In percent.

const PARTS = {
  probes: "a profile by pseudo probes",
  lines: "a profile by source lines",
  nocontexts: "a profile made without calling contexts",
  thinlto: "link-time optimization",
  lto: "link-time optimization",
  inline: "higher limits for inlining",
  round2: "a second profile, of the optimized build",
  bolt: "code laid out by BOLT",
};

const times = (ratio) => ratio.toFixed(3);
const interval = ({ low, high }) => `${times(low)} to ${times(high)}`;
const cell = (className, ...content) => element("td", { className }, ...content);

function resultCards() {
  const { recipe, whyPlain, proof, control } = RESULT;
  const noise = control &&
    card("control", "A copy of your build", times(control.value), interval(control));
  if (whyPlain) return [card("result", "Result", "Your own build stays", whyPlain, "wide"), noise];
  const gain = `${proof.value.toFixed(2)} times as fast as your build`;
  return [
    card("result", "Result", element("span", { className: "good" }, gain),
      `${interval(proof)}, in ${plural(proof.rounds, "fresh round")}`, "wide"),
    card("recipe", "Recipe", recipe, "csprof build repeats it"),
    noise,
  ];
}

// All plots have one logarithmic scale, so that half and twice are equally far from 1.
function plotter(speedUps) {
  const logs = [0.98, 1.02, ...speedUps.flatMap(({ low, high }) => [low, high])]
    .map((ratio) => Math.log(Math.max(ratio, 1e-4)));
  const [least, most] = [Math.min(...logs), Math.max(...logs)];
  const at = (ratio) => 3 + (94 * (Math.log(Math.max(ratio, 1e-4)) - least)) / (most - least);
  const sideOf = (low, high) => (low > 1 && "faster") || (high < 1 && "slower") || "";
  return ({ value, low, high }) => cell(`plot ${sideOf(low, high)}`,
    element("span", { className: "one", style: `left: ${at(1)}%` }),
    element("span",
      { className: "interval", style: `inset-inline: ${at(low)}% ${100 - at(high)}%` }),
    element("span", { className: "value", style: `left: ${at(value)}%` }));
}

function speedUpRows() {
  const { candidates, finalist, proof, control } = RESULT;
  const fresh = finalist
    ? [{ recipe: finalist, speedUp: proof }, { recipe: "a copy of your build", speedUp: control }]
    : [];
  const isTimed = ({ speedUp }) => speedUp?.rounds > 0;
  const plot = plotter([...fresh, ...candidates].filter(isTimed).map(({ speedUp }) => speedUp));
  const rowOf = ({ recipe, speedUp, whyDropped }) => element("tr", {}, cell("left code", recipe),
    isTimed({ speedUp })
      ? [cell("", times(speedUp.value)), cell("muted", interval(speedUp)),
        cell("muted minor", plural(speedUp.rounds, "round")), plot(speedUp)]
      : element("td", { className: "rest-of-row muted", colSpan: 4 },
        whyDropped ? `dropped: ${whyDropped}` : "not timed"));
  const group = (title, entries) => (entries.length
    ? [element("tr", {}, element("th", { colSpan: 5 }, title)), ...entries.map(rowOf)] : []);
  return [
    ...group("In the rounds that chose, which flatter the best", candidates),
    ...group("In fresh rounds", fresh),
  ];
}

function explainParts() {
  const used = new Set(RESULT.candidates.flatMap(({ recipe }) => recipe.split("+")));
  return Object.entries(PARTS).filter(([part]) => used.has(part)).flatMap(([part, meaning]) =>
    [element("span", { className: "code" }, part), ` is ${meaning}. `]);
}

const nameElement = (name) =>
  element("span", { className: "code", title: name.whole }, nameParts(name));

// Only what the two builds' symbols and instructions show.
function whatChanged({ before, after, noLongerCalls, lostCallees }, names) {
  if (!before.bytes) return [];
  if (!after.bytes) return ["Inlined into all its callers."];
  const callees = noLongerCalls.flatMap((name, at) => [at > 0 && ", ", nameElement(names[name])]);
  const more = lostCallees - noLongerCalls.length;
  const growth = Math.round((after.bytes / before.bytes - 1) * 100);
  return [
    Math.abs(growth) >= TELLING_GROWTH &&
      `${count(Math.abs(growth))}% ${growth > 0 ? "more" : "less"} code. `,
    ...(lostCallees ? ["No longer calls ", ...callees, more ? ` and ${more} more. ` : ". "] : []),
    after.coldBytes > before.coldBytes && `${count(after.coldBytes)} bytes are set apart as cold.`,
  ];
}

function programPanel({ program, counts, stripped, functions, names: spellings }) {
  const names =
    shortNames(spellings.map(([whole, mangled]) => (mangled ? [whole, whole] : [whole])));
  const figure = (code, key) => (code.bytes ? count(code[key]) : "–");
  const pair = ({ before, after }, key) => `${figure(before, key)} → ${figure(after, key)}`;
  const headings = [["Function", "left"], ["Share", ""], ["Bytes", "minor"],
    ["Call sites", "minor"], ["What changed", "left"]];
  const rows = functions.map((entry) => element("tr", {},
    cell("rest-of-row", nameElement(names[entry.name])),
    meter(percent(entry.counts / counts), entry.counts / functions[0].counts),
    cell("minor", pair(entry, "bytes")),
    cell("minor", pair(entry, "calls")),
    cell("rest-of-row", stripped ? [] : whatChanged(entry, names))));
  return element("section", { className: "panel" },
    element("div", { className: "heading" },
      element("h2", {}, `The hot functions of ${program}`),
      element("p", { className: "muted" }, `From your build to ${RESULT.recipe}.` +
        " A share is of the profile's counts, with what your build inlines.")),
    stripped && element("p", { className: "notice" },
      "Your build is stripped, so its functions cannot be compared."),
    element("div", { className: "scroll" }, element("table", {},
      element("thead", {}, element("tr", {},
        headings.map(([label, className]) => element("th", { scope: "col", className }, label)))),
      element("tbody", {}, rows))));
}

byId("cards").append(...resultCards().filter(Boolean));
byId("recipes").hidden = !RESULT.candidates.length;
byId("speed-ups").append(...speedUpRows());
byId("parts").append(...explainParts());
byId("programs").append(...RESULT.programs.map(programPanel));
byId("credit").textContent = `csprof ${RESULT.version}.` +
  (RESULT.programsLeftOut ? ` ${plural(RESULT.programsLeftOut, "program")} left out.` : "");
setUpTheme();
