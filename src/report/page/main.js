// What joins the parts: the search, the theme, and the address, which names the open function.
/* global DATA, NAMES, byId, showOverview, showFlame, drawFlame, showTable, drawTable */
/* global showFunction */

// A name matches if each word is in it or in its symbol, in any letter case.
function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const name of NAMES) {
    const text = words.length ? `${name.whole} ${name.symbol}`.toLowerCase() : "";
    name.matches = words.every((word) => text.includes(word));
  }
  drawFlame(words.length > 0);
  drawTable();
}

function setUpSearch() {
  const box = byId("search");
  box.oninput = search;
  box.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    byId("functions").querySelector("a")?.focus();
  };
  document.onkeydown = (event) => {
    if (event.key !== "/" || event.target === box || byId("function").open) return;
    event.preventDefault();
    box.select();
    box.focus();
  };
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

function followAddress() {
  const address = new URLSearchParams(window.location.hash.slice(1));
  const entry = address.has("function") && DATA.functions[Number(address.get("function"))];
  if (entry) showFunction(entry, Number(address.get("node")));
  else byId("function").close();
}

function setUpAddress() {
  const dialog = byId("function");
  window.onhashchange = followAddress;
  dialog.onclose = () => dialog.open || window.history.replaceState(null, "", "#");
  followAddress();
}

showOverview();
showFlame();
showTable();
search();
setUpSearch();
setUpTheme();
setUpAddress();
