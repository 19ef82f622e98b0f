// Building elements and spelling numbers. The scripts of this folder are joined into one module.
/* exported byId, element, count, tenths, plural, percent, change */
/* exported meter, card, swatch, switchButtons */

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

// A difference of two shares, in percentage points.
function change(difference) {
  const points = Math.abs(difference * 100).toFixed(2);
  if (points === "0.00") return element("span", { className: "muted" }, points);
  const [className, sign] = difference > 0 ? ["more", "+"] : ["less", "−"];
  return element("span", { className }, sign + points);
}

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

// Buttons of which one is pressed, at first the first.
function switchButtons(labels, choose) {
  const buttons = labels.map((label, index) => element("button", {
    "aria-pressed": index === 0,
    onclick() {
      buttons.forEach((button, other) => button.setAttribute("aria-pressed", other === index));
      choose(label);
    },
  }, label));
  return buttons;
}

