// Building elements and spelling numbers. The scripts of this folder are joined into one module.
/* exported byId, element, count, tenths, plural, percent, fileName */
/* exported meter, card, swatch, switchButtons, tableOf, setUpTheme */

const byId = (id) => document.getElementById(id);

// The only maker of elements. A child that is a string becomes text, never markup; a false one is
// left out. A property whose name has a dash is an attribute.
function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-")) made.setAttribute(key, value);
    else made[key] = value;
  }
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

const NUMBERS = new Intl.NumberFormat("en-US");
const count = (number) => NUMBERS.format(number);
const tenths = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
}).format;
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function percent(share) {
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(share * 100).toFixed(2)}%`;
}

const fileName = (path) => (path === "-" ? "standard input" : path.split("/").pop() || path);

// A table cell with a bar behind its text.
function meter(text, share) {
  return element("td", { className: "meter", style: `--fill: ${share * 100}%` }, text);
}

function card(id, label, value, note, className = "") {
  return element("div", { id, className: `card ${className}` },
    element("small", { className: "muted" }, label),
    element("strong", {}, value),
    element("small", { className: "muted" }, note));
}

const swatch = (colour) => element("span", { className: "swatch", style: `background: ${colour}` });

// Buttons of which one is pressed. They are made only once, so that they keep the focus.
function switchButtons(group, labels, chosen, choose) {
  if (!group.children.length) {
    group.append(...labels.map((label) =>
      element("button", { onclick: () => choose(label) }, label)));
  }
  for (const button of group.children) button.ariaPressed = button.textContent === chosen;
}

// A table of some columns of numbers, and then one of words. A row is an array of cells.
function tableOf(numberHeadings, wordsHeading, rows) {
  const heading = (label, className = "") => element("th", { scope: "col", className }, label);
  return element("table", {},
    element("thead", {}, element("tr", {},
      numberHeadings.map((label) => heading(label)), heading(wordsHeading, "left"))),
    element("tbody", {}, rows.map((cells) => element("tr", {}, cells))));
}

function setUpTheme() {
  let dark = window.matchMedia("(prefers-color-scheme: dark)").matches;
  const label = () => (byId("theme").textContent = dark ? "Light" : "Dark");
  label();
  byId("theme").onclick = () => {
    dark = !dark;
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    label();
  };
}

