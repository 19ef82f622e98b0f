// The flame graph, with callers above their callees. Only frames that are wide enough to see become
// elements; the narrower children of a frame are drawn as one hatched frame, which zooms to them.
/* global d3, DATA, NAMES, ROLES, share, baseShare, place, functionLink */
/* global byId, element, count, plural, percent, change, swatch, switchButtons */
/* exported showFlame, drawFlame */

const MIN_FRAME_PIXELS = 4;
const MIN_LABEL_PIXELS = 28;
const LETTER_PIXELS = 7;
const COLOURINGS = [...(DATA.base ? ["Function change", "Context change"] : []), "Inlining"];

function buildTree() {
  const contexts = [{ total: DATA.current.samples, baseTotal: DATA.base?.samples, children: [] }];
  for (const [parent, name, offset, discriminator, role, self, total, baseTotal] of DATA.graph) {
    const context = { id: contexts.length, name: NAMES[name], role: ROLES[role], children: [] };
    Object.assign(context, { site: place(offset, discriminator), self, total, baseTotal });
    contexts.push(context);
    contexts[parent].children.push(context);
  }
  // A total also holds the contexts that the page leaves out, so it is not summed here.
  return d3.partition()(d3.hierarchy(contexts[0]).each((node) => (node.value = node.data.total)));
}

// A frame is a `node`, or if `from` is set, that node's children from that one on.
const flame = { root: buildTree(), zoom: null, colouring: COLOURINGS[0], searching: false };
const frames = new WeakMap(); // By element.

function extentOf({ node, from }) {
  if (from === undefined) return [node.x0, node.x1];
  return [node.children[from].x0, node.children.at(-1).x1];
}

const membersOf = ({ node, from }) => (from === undefined ? [node] : node.children.slice(from));

function changeColour(ratio) {
  const colour = ratio > 0 ? "--hotter" : "--cooler";
  const strength = Math.min(Math.abs(ratio) * 200, 100);
  return `color-mix(in srgb, var(${colour}) ${strength}%, var(--plain))`;
}

function colourOf({ name, role, total, baseTotal }) {
  if (flame.searching) return name?.matches ? "var(--match)" : "var(--plain)";
  if (!name || flame.colouring === "Inlining") return (role ?? ROLES[0]).colour;
  const entry = flame.colouring === "Function change" && name.entry;
  if (!(entry ? entry.baseContexts : baseTotal)) return "var(--heat)";
  const now = share(entry ? entry.self : total);
  const before = baseShare(entry ? entry.baseSelf : baseTotal);
  return changeColour((now - before) / Math.max(now, before) || 0);
}

function labelOf(frame, style) {
  if (frame.from !== undefined) return plural(membersOf(frame).length, "smaller context");
  return frame.node.data.name?.[style] ?? "All samples";
}

// Where room is short, a method's own name says more than the start of its class's.
function fitLabel(label, pixels) {
  if (pixels < MIN_LABEL_PIXELS) return "";
  return label.length * LETTER_PIXELS < pixels ? label : label.split("::").pop();
}

function holdsMatch(frame) {
  return membersOf(frame).some((node) => node.descendants().some(({ data }) => data.name.matches));
}

function frameElement(frame, left, width, pixels) {
  const isRest = frame.from !== undefined;
  const depth = frame.node.depth + isRest;
  const made = element("div", {
    className: `frame${isRest ? " rest" : ""}`,
    role: "treeitem",
    tabIndex: -1,
    style: `--depth: ${depth}; left: ${left * 100}%; width: ${width * 100}%`,
    "aria-level": depth + 1,
    "aria-label": labelOf(frame, "short"),
  }, fitLabel(labelOf(frame, "short"), width * pixels));
  if (!isRest) made.style.background = colourOf(frame.node.data);
  else if (flame.searching && holdsMatch(frame)) made.style.setProperty("--plain", "var(--match)");
  frames.set(made, { ...frame, depth });
  return made;
}

// The elements in depth-first order, and so from left to right within a row.
function visibleFrames() {
  const pixels = byId("flame").clientWidth;
  const [start, end] = extentOf(flame.zoom);
  const span = end - start || 1;
  const made = flame.zoom.node.ancestors().reverse().map((node) => {
    const above = frameElement({ node }, 0, 1, pixels);
    above.classList.toggle("above", node !== flame.zoom.node);
    return above;
  });
  const add = (frame) => {
    const [x0, x1] = extentOf(frame);
    made.push(frameElement(frame, (x0 - start) / span, (x1 - x0) / span, pixels));
  };
  const isWide = ([x0, x1]) => ((x1 - x0) / span) * pixels >= MIN_FRAME_PIXELS;
  // Children come widest first. Some are always drawn below the zoom, or it could show nothing new.
  const addChildren = (node, first, forced) => {
    for (let from = first; from < (node.children?.length ?? 0); from++) {
      const child = node.children[from];
      if (from - first >= forced && !isWide(extentOf({ node: child }))) {
        if (isWide(extentOf({ node, from }))) add({ node, from });
        return;
      }
      add({ node: child });
      addChildren(child, 0, 0);
    }
  };
  const zoomsToRest = flame.zoom.from !== undefined;
  addChildren(flame.zoom.node, flame.zoom.from ?? 0, zoomsToRest ? pixels / MIN_FRAME_PIXELS : 0);
  return made;
}

function describeFrame(frame) {
  const sum = (key) => membersOf(frame).reduce((all, node) => all + node.data[key], 0);
  const { id, name, role, site, self } = frame.from === undefined ? frame.node.data : {};
  const facts = [`${plural(sum("total"), "sample")} (${percent(share(sum("total")))})`];
  if (name) facts.push(` · ${count(self)} its own · ${role.label}`);
  if (name && frame.node.depth > 1) {
    facts.push(` · at ${DATA.current.probes ? "probe " : "line +"}${site} of its caller`);
  }
  if (name && DATA.base) {
    const before = baseShare(sum("baseTotal"));
    facts.push(` · ${percent(before)} in the base, `, change(share(sum("total")) - before));
  }
  const open = name?.entry && Object.assign(functionLink(name, id), {
    className: "button",
    textContent: "Open function",
  });
  byId("pointed").replaceChildren(
    element("div", {},
      element("p", { className: "code" }, labelOf(frame, "whole")),
      element("p", { className: "muted" }, facts)),
    open || "");
}

// One frame at a time is a stop of the Tab key.
const currentFrame = () => byId("flame").querySelector("[tabindex='0']");

function makeCurrent(made) {
  currentFrame()?.setAttribute("tabindex", -1);
  made.tabIndex = 0;
  describeFrame(frames.get(made));
}

function legendEntries() {
  if (flame.searching) return [["var(--match)", "Matches the search"]];
  if (flame.colouring !== "Inlining") {
    return [[changeColour(-1), "Half the share or less"], [changeColour(0), "The same"],
      [changeColour(1), "Twice or more"], ["var(--heat)", "Not in the base"]];
  }
  return flame.roles.map(({ colour, label }) => [colour, label]);
}

function drawFlame(searching = flame.searching) {
  flame.searching = searching;
  const made = visibleFrames();
  byId("flame").replaceChildren(...made);
  makeCurrent(made[flame.zoom.node.depth]);
  byId("legend").replaceChildren(
    ...legendEntries().map(([colour, label]) => element("li", {}, swatch(colour), label)));
}

function zoomTo({ node, from }) {
  flame.zoom = { node, from };
  drawFlame();
  currentFrame().focus();
}

// The frame that an arrow key leads to, if any.
function neighbour(made, key) {
  const all = [...byId("flame").children];
  const at = all.indexOf(made);
  const isBelowBy = (rows) => (other) => frames.get(other).depth === frames.get(made).depth + rows;
  return {
    ArrowLeft: () => all.slice(0, at).findLast(isBelowBy(0)),
    ArrowRight: () => all.slice(at + 1).find(isBelowBy(0)),
    ArrowUp: () => all.slice(0, at).findLast(isBelowBy(-1)),
    ArrowDown: () => all.slice(at + 1, at + 2).find(isBelowBy(1)),
  }[key]?.();
}

function onFlameKey(event) {
  const { node, from } = flame.zoom;
  if (!frames.has(event.target) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" || event.key === " ") zoomTo(frames.get(event.target));
  else if (event.key === "Escape") zoomTo({ node: (from === undefined && node.parent) || node });
  else if (event.key.toLowerCase() === "o") byId("pointed").querySelector("a")?.click();
  else if (event.key.startsWith("Arrow")) neighbour(event.target, event.key)?.focus();
  else return;
  event.preventDefault();
}

function showFlame() {
  const graph = byId("flame");
  const used = new Set(DATA.graph.map((entry) => ROLES[entry[4]]));
  flame.roles = ROLES.filter((role) => used.has(role));
  flame.zoom = { node: flame.root };
  byId("flame-help").textContent = "Width is samples. " + (DATA.current.flat
    ? "Below each function is what it called."
    : "Below each top-level function is what the profile has inlined in it.");
  if (DATA.base) {
    byId("colouring").append(...switchButtons(COLOURINGS, (label) => {
      flame.colouring = label;
      drawFlame();
    }));
  }
  graph.style.height = `calc(var(--row) * ${Math.min(Math.max(flame.root.height + 1, 3), 14)})`;

  const onFrame = (act) => ({ target }) => frames.has(target) && act(target);
  graph.onclick = onFrame((made) => zoomTo(frames.get(made)));
  graph.onmousemove = onFrame((made) => describeFrame(frames.get(made)));
  graph.onmouseleave = () => describeFrame(frames.get(currentFrame()));
  graph.addEventListener("focusin", onFrame(makeCurrent));
  graph.onkeydown = onFlameKey;
  window.onresize = () => drawFlame();
}

