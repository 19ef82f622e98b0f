// What the reader has chosen to see. It is kept in the address, so that Back, a reload and a copied
// link all work. Zooming and opening a function are steps of the history; the rest is not.
/* exported view, watch, goTo, amend, leaveFunction, followAddress */

const STEPS = ["zoom", "from", "function", "context"];
const SETTINGS = ["search", "sort", "reverse", "colour", "calls"];

// Each value is a string, and empty by default.
const view = {};
const watchers = [];

// Calls `draw` at first, and whenever one of these keys changes.
const watch = (keys, draw) => watchers.push({ keys, draw });

function drawChanges() {
  for (const watcher of watchers) {
    const values = JSON.stringify(watcher.keys.map((key) => view[key]));
    if (values === watcher.drawn) continue;
    watcher.drawn = values;
    watcher.draw();
  }
}

const address = () => `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;

function setView(changes) {
  for (const [key, value] of Object.entries(changes)) view[key] = String(value);
}

function amend(changes) {
  setView(changes);
  drawChanges();
  window.history.replaceState(window.history.state ?? {}, "", address());
}

// An entry's `opened` is how many steps back the page had no function open; 0 if that is unknown.
function goTo(changes) {
  const [before, wasOpen, steps] = [address(), view.function, window.history.state?.opened];
  setView(changes);
  if (address() === before) return;
  const opened = wasOpen ? steps && steps + 1 : 1;
  window.history.pushState({ opened: view.function ? opened : 0 }, "", address());
  drawChanges();
}

// Going back, and not forward to the same page, leaves no dead entry in the history.
function leaveFunction() {
  const steps = window.history.state?.opened;
  if (steps) window.history.go(-steps);
  else amend({ function: "", context: "" });
}

function readAddress(keys) {
  const given = new URLSearchParams(window.location.hash.slice(1));
  amend(Object.fromEntries(keys.map((key) => [key, given.get(key) ?? ""])));
}

// Only an address that the reader typed has no state.
function followAddress() {
  window.onpopstate = ({ state }) => readAddress(state ? STEPS : [...STEPS, ...SETTINGS]);
  readAddress([...STEPS, ...SETTINGS]);
}

