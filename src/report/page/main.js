// What joins the parts: the search, the keys that work anywhere, and the open function.
/* global DATA, NAMES, byId, matcher, view, watch, amend, leaveFunction, followAddress */
/* global setUpTheme */
/* global showOverview, showAccount, showFlame, zoomOut, showTable, showChoices, showFunction */

function setUpSearch() {
  const box = byId("search");
  watch(["search"], () => {
    const matches = matcher(view.search);
    for (const name of NAMES) name.matches = matches(name);
    if (box.value !== view.search) box.value = view.search;
  });
  box.oninput = () => amend({ search: box.value });
  box.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    byId("functions").querySelector("a")?.focus();
  };
}

function onKey(event) {
  const box = byId("search");
  const isTyping = event.target === box;
  if (byId("function").open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape" && isTyping && box.value) amend({ search: "" });
  else if (event.key === "Escape") zoomOut();
  else if (isTyping) return;
  else if (event.key.toLowerCase() === "o") byId("opener")?.click();
  else if (event.key !== "/") return;
  else {
    box.select();
    box.focus();
  }
  event.preventDefault();
}

function setUpFunction() {
  const dialog = byId("function");
  const openEntry = () => view.function && DATA.functions[Number(view.function)];
  watch(["function", "context"], () => {
    if (openEntry()) showFunction(openEntry(), Number(view.context));
    else dialog.close();
  });
  dialog.onclose = () => !dialog.open && openEntry() && leaveFunction();
}

// Parts are drawn in this order, and the search comes first because the others use its matches.
setUpSearch();
setUpFunction();
showOverview();
showAccount();
showFlame();
showTable();
showChoices();
setUpTheme();
document.onkeydown = onKey;
followAddress();
