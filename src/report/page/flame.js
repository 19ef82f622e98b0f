// The flame graph, with callers above their callees. Only frames that are wide enough to see become
// elements; the narrower children of a frame are drawn as one hatched frame, which zooms to them.
// The zoomed frame is the top row, and its callers are listed above the graph.
/* global d3, DATA, CONTEXTS, share, sitePhrase, functionLink, nameParts */
/* global view, watch, goTo, amend */
/* global COLOURINGS, colouring, colourOf, colourPhrase, legendEntries */
/* global byId, element, count, plural, percent, swatch, switchButtons */
/* exported showFlame, zoomOut */

const MIN_FRAME_PIXELS = 4;
const MIN_LABEL_PIXELS = 28;
const LETTER_PIXELS = 7;
const OPENER_PIXELS = { words: 110, sign: 22 };
const SHOWN_CALLERS_OF_ZOOM = 4;

// The layout's nodes by the numbers of their contexts. A total also holds the contexts that the
// page leaves out, so it is not summed here.
const NODES = [];
d3.partition()(d3.hierarchy(CONTEXTS[0]).each((node) => {
  node.value = node.data.total;
  NODES[node.data.id] = node;
}));

// A frame is a `node`, or if `from` is set, that node's children from that one on.
const frames = new WeakMap(); // By element.
const isRest = ({ from }) => from !== undefined;
const membersOf = ({ node, from }) => (from === undefined ? [node] : node.children.slice(from));
const totalOf = (frame) => membersOf(frame).reduce((all, node) => all + node.data.total, 0);

function extentOf({ node, from }) {
  if (from === undefined) return [node.x0, node.x1];
  return [node.children[from].x0, node.children.at(-1).x1];
}

function zoomedFrame() {
  const node = NODES[Number(view.zoom)] ?? NODES[0];
  return { node, from: view.from && node.children?.[Number(view.from)] ? +view.from : undefined };
}

function labelOf(frame, style) {
  if (isRest(frame)) return plural(membersOf(frame).length, "smaller context");
  return frame.node.data.name?.[style] ?? "All counts";
}

// Where room is short, a method's own name says more than the start of its class's.
function fitLabel(frame, pixels) {
  const { name } = frame.node.data;
  const label = labelOf(frame, "short");
  if (pixels < MIN_LABEL_PIXELS) return "";
  if (isRest(frame) || !name || label.length * LETTER_PIXELS < pixels) return label;
  return name.own + name.hint;
}

function holdsMatch(frame) {
  return membersOf(frame).some((node) => node.descendants().some(({ data }) => data.name.matches));
}

function frameElement(frame, row, left, width, pixels) {
  const made = element("div", {
    className: `frame${isRest(frame) ? " rest" : ""}`,
    role: "treeitem",
    tabIndex: -1,
    style: `--depth: ${row}; left: ${left * 100}%; width: ${width * 100}%`,
    "aria-level": row + 1,
    "aria-label": labelOf(frame, "short"),
  }, fitLabel(frame, width * pixels));
  if (!isRest(frame)) made.style.background = colourOf(frame.node.data);
  else if (view.search.trim() && holdsMatch(frame)) {
    made.style.setProperty("--plain", "var(--match)");
  }
  frames.set(made, { ...frame, row });
  return made;
}

// The elements in depth-first order, and so from left to right within a row.
function visibleFrames(zoom) {
  const pixels = byId("frames").clientWidth;
  const [start, end] = extentOf(zoom);
  const span = end - start || 1;
  const made = [frameElement(zoom, 0, 0, 1, pixels)];
  const add = (frame) => {
    const [x0, x1] = extentOf(frame);
    const row = frame.node.depth + isRest(frame) - zoom.node.depth;
    made.push(frameElement(frame, row, (x0 - start) / span, (x1 - x0) / span, pixels));
  };
  const isWide = ([x0, x1]) => ((x1 - x0) / span) * pixels >= MIN_FRAME_PIXELS;
  // Children come widest first. Some are always drawn below the zoom, or it could show nothing new.
  const addChildren = (node, first, forced) => {
    for (let from = first; from < (node.children?.length ?? 0); from++) {
      const child = node.children[from];
      if (from - first >= forced && !isWide(extentOf({ node: child }))) {
        if (node === zoom.node || isWide(extentOf({ node, from }))) add({ node, from });
        return;
      }
      add({ node: child });
      addChildren(child, 0, 0);
    }
  };
  addChildren(zoom.node, zoom.from ?? 0, isRest(zoom) ? pixels / MIN_FRAME_PIXELS : 0);
  return made;
}

function describeFrame(frame) {
  const context = isRest(frame) ? {} : frame.node.data;
  const facts = [`${plural(totalOf(frame), "count")} (${percent(share(totalOf(frame)))})`];
  if (context.name) facts.push(` · ${count(context.self)} its own · `, ...colourPhrase(context));
  if (context.parent?.name) facts.push(` · at ${sitePhrase(context.site)} of its caller`);
  byId("pointed").replaceChildren(
    element("p", { className: "code" },
      context.name ? nameParts(context.name) : labelOf(frame, "short"),
      context.name?.whole !== context.name?.short &&
        element("span", { className: "aside" }, context.name.whole)),
    element("p", { className: "muted" }, facts));
}

// The link is in the frame's own row, so that the pointer crosses no other frame on its way there.
function placeOpener(made) {
  const frame = frames.get(made);
  const { name, id } = frame.node.data;
  byId("opener")?.remove();
  if (isRest(frame) || !name?.entry) return;
  const hasRoom = made.offsetWidth > 2 * OPENER_PIXELS.words;
  const width = hasRoom ? OPENER_PIXELS.words : OPENER_PIXELS.sign;
  const right = made.offsetLeft + made.offsetWidth;
  let left = made.offsetWidth > 3 * width || hasRoom ? right - width : right - 1;
  if (left + width > byId("frames").clientWidth) left = made.offsetLeft + 1 - width;
  byId("frames").append(Object.assign(functionLink(name, id), {
    id: "opener",
    className: "",
    tabIndex: -1,
    title: "Open function",
    ariaLabel: "Open function",
    textContent: hasRoom ? "Open function" : "↗",
    style: `--depth: ${frame.row}; left: ${left}px; width: ${width}px`,
  }));
}

// The frame that the pointer or the keys were last on. It is the graph's one stop of the Tab key.
const currentFrame = () => byId("frames").querySelector(".frame[tabindex='0']");

function makeCurrent(made) {
  if (made === currentFrame()) return;
  currentFrame()?.setAttribute("tabindex", -1);
  made.tabIndex = 0;
  describeFrame(frames.get(made));
  placeOpener(made);
}

const zoomTo = ({ node, from = "" }) => goTo({ zoom: node.data.id || "", from });

function zoomOut() {
  const zoom = zoomedFrame();
  zoomTo({ node: (!isRest(zoom) && zoom.node.parent) || zoom.node });
}

function drawZoom(zoom, shownCallers = SHOWN_CALLERS_OF_ZOOM) {
  const callers = zoom.node.ancestors().slice(isRest(zoom) ? 0 : 1, -1).reverse();
  const hidden = callers.length - shownCallers;
  const steps = callers.slice(Math.max(hidden, 0)).map((node) =>
    element("button", { className: "code", onclick: () => zoomTo({ node }) },
      nameParts(node.data.name)));
  if (hidden > 0) {
    steps.unshift(element("button", { className: "fold", onclick: () => drawZoom(zoom, Infinity) },
      `${count(hidden)} more`));
  }
  byId("zoom").hidden = !zoom.node.parent && !isRest(zoom);
  byId("zoomed").textContent = `Zoomed to ${percent(share(totalOf(zoom)))} of all counts`;
  byId("path").replaceChildren(...steps.flatMap((step) => [step, " › "]),
    element("strong", { className: "code" }, labelOf(zoom, "short")));
}

function drawFlame() {
  const [zoom, graph] = [zoomedFrame(), byId("frames")];
  const hadFocus = byId("graph").contains(document.activeElement);
  const made = visibleFrames(zoom);
  graph.replaceChildren(...made);
  graph.style.setProperty("--rows", Math.max(...made.map((frame) => frames.get(frame).row)) + 1);
  makeCurrent(made[0]);
  drawZoom(zoom);
  byId("legend").replaceChildren(
    ...legendEntries().map(([colour, label]) => element("li", {}, swatch(colour), label)));
  if (DATA.base) {
    switchButtons(byId("colouring"), COLOURINGS, colouring(), (colour) => amend({ colour }));
  }
  if (hadFocus) made[0].focus({ preventScroll: true });
}

// The frame that an arrow key leads to, if any.
function neighbour(made, key) {
  const all = [...byId("frames").querySelectorAll(".frame")];
  const at = all.indexOf(made);
  const isBelowBy = (rows) => (other) => frames.get(other).row === frames.get(made).row + rows;
  return {
    ArrowLeft: () => all.slice(0, at).findLast(isBelowBy(0)),
    ArrowRight: () => all.slice(at + 1).find(isBelowBy(0)),
    ArrowUp: () => all.slice(0, at).findLast(isBelowBy(-1)),
    ArrowDown: () => all.slice(at + 1, at + 2).find(isBelowBy(1)),
  }[key]?.();
}

function onFlameKey(event) {
  if (!frames.has(event.target) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" || event.key === " ") zoomTo(frames.get(currentFrame()));
  else if (event.key.startsWith("Arrow")) neighbour(currentFrame(), event.key)?.focus();
  else return;
  event.preventDefault();
}

function bringIntoView() {
  byId("flame").scrollTop = 0;
  if (view.zoom || view.from) byId("graph").scrollIntoView({ block: "nearest" });
}

function showFlame() {
  const graph = byId("frames");
  byId("flame-help").textContent = "Width is counts, not time. " + (DATA.current.flat
    ? "Below each function is what it called."
    : "Below each top-level function is what the profile has inlined in it.");
  const onFrame = (act) => ({ target }) => frames.has(target) && act(target);
  graph.onclick = onFrame((made) => zoomTo(frames.get(made)));
  graph.onmousemove = onFrame(makeCurrent);
  graph.addEventListener("focusin", onFrame(makeCurrent));
  graph.onkeydown = onFlameKey;
  byId("zoom-out").onclick = zoomOut;
  byId("show-all").onclick = () => zoomTo({ node: NODES[0] });
  window.onresize = drawFlame;
  watch(["zoom", "from", "search", "colour"], drawFlame);
  watch(["zoom", "from"], bringIntoView);
}

