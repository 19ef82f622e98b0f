// Short names that can be told apart, and finding them as they are shown.
/* exported shortNames, matcher, nameParts */
/* global element */

const NOT_BRACKETS =
  /\(anonymous namespace\)|operator ?(?:\(\)|<=>|<<=?|>>=?|[<>]=?|->\*?)| <[<=]? | >= /y;
const DECORATIONS =
  / \[clone [^\]]*\]|\[abi:\w+\]| requires .*| (?:const|volatile|&&?)(?=$| |::)/g;
const SCOPES = /(?:[\w$\u00a0()]+(?:<…>)?::)+/g;
const LIBRARY_SCOPES = /\b(?:std|__cxx11|__1|__detail|__gnu_cxx)::/g;
const LONGEST_PARAMETERS = 40;
const MOST_HINTS = 3;
const LONGEST_HINT = 24;

// Takes out what is in brackets: "void box<int>::put(int)" gives "void box<…>::put", and "int" as
// the parameters. Null if the brackets do not match.
function outline(whole) {
  const open = [];
  let [text, parameters, start] = ["", "", 0];
  for (let at = 0; at < whole.length; at++) {
    const letter = whole[at];
    NOT_BRACKETS.lastIndex = at;
    const word = "(o ".includes(letter) && NOT_BRACKETS.exec(whole)?.[0];
    if (word) {
      if (!open.length) text += word.replace(" n", "\u00a0n");
      at += word.length - 1;
    } else if (letter === "(" || (letter === "<" && open.at(-1) !== "(")) {
      if (!open.length) [text, start] = [text + (letter === "<" ? "<…>" : ""), at + 1];
      open.push(letter);
    } else if (open.at(-1) === { ")": "(", ">": "<" }[letter] && open.length) {
      open.pop();
      if (!open.length && letter === ")" && whole[start] !== ".") {
        parameters = whole.slice(start, at);
      }
    } else if (!open.length) {
      text += letter;
    }
  }
  return open.length ? null : { text, parameters };
}

// `path` has every scope, and `scope` only the nearest.
function takeApart(whole, symbol) {
  // The demangler also rewrites Rust names, whose brackets at the front are the name itself.
  const outlined = symbol && !whole.startsWith("<") && outline(whole);
  const typed = outlined && outlined.text.replace(DECORATIONS, "").trim();
  if (!typed) return { path: whole, scope: "", own: whole.replace(/\.__uniq\.\d+/, "") };
  const operator = typed.search(/\boperator\b/);
  const end = operator < 0 ? typed.length : operator;
  const path = typed.slice(typed.lastIndexOf(" ", end) + 1);
  const scopes = typed.slice(typed.length - path.length, end).split("::");
  const own = scopes.pop() + typed.slice(end);
  return { path, own, scope: scopes.length ? `${scopes.pop()}::` : "", ...outlined };
}

function briefParameters({ parameters = "" }) {
  const brief = (outline(parameters)?.text ?? parameters).replace(SCOPES, "");
  return brief.length > LONGEST_PARAMETERS ? "…" : brief;
}

const wordsOf = ({ whole }) => whole.replace(LIBRARY_SCOPES, "").match(/[\w$#]+|[*&]+/g) ?? [];

// Splits namesakes at the first word in which their whole names differ, until each is alone.
function addHints(namesakes, hints = [], from = 0) {
  if (namesakes.length === 1 || hints.length === MOST_HINTS) {
    namesakes.forEach((name, index) => {
      const told = [...hints.filter(Boolean), ...(index ? [`#${index + 1}`] : [])];
      if (told.length) name.hint += ` [${told.join(", ")}]`;
      delete name.words;
    });
    return;
  }
  for (const name of namesakes) name.words ??= wordsOf(name);
  const { words } = namesakes[0];
  let at = from;
  while (at < words.length && namesakes.every((name) => name.words[at] === words[at])) at++;
  const hintOf = (name) => name.words[at]?.slice(0, LONGEST_HINT) ?? "";
  for (const [hint, group] of Map.groupBy(namesakes, hintOf)) {
    addHints(group, [...hints, hint], at + 1);
  }
}

const labelOfName = ({ scope, own, hint }) => scope + own + hint;

// Overloads get their parameters, and what is still alike gets the words that differ. Whatever
// happens, no two names have the same `short`.
function shortNames(spellings) {
  const names = spellings.map(([whole, symbol]) =>
    ({ whole, symbol: symbol ?? whole, hint: "", ...takeApart(whole, symbol) }));
  for (const namesakes of Map.groupBy(names, labelOfName).values()) {
    if (namesakes.length === 1) continue;
    const overloads = Map.groupBy(namesakes, briefParameters);
    for (const [parameters, group] of overloads) {
      if (overloads.size > 1) for (const name of group) name.hint = `(${parameters})`;
      addHints(group);
    }
  }
  const seen = new Set();
  names.forEach((name, index) => {
    if (seen.has(labelOfName(name))) name.hint += ` [#${index}]`;
    seen.add((name.short = labelOfName(name)));
  });
  return names;
}

// A line that is too short for a name breaks between these.
const nameParts = ({ scope, own, hint }) => [
  scope && element("span", { className: "scope" }, scope),
  element("span", { className: "own" }, own),
  hint && element("span", { className: "hint" }, hint),
];

const searchable = (text) => text.toLowerCase().replace(/<(?:…|\.\.\.)?>/g, "");

// A name matches if each word is in one of its forms, in any letter case, with or without "<…>".
function matcher(query) {
  const words = searchable(query).split(/\s+/).filter(Boolean);
  return (name) => words.every((word) => {
    name.forms ??= searchable([name.short, name.path, name.whole, name.symbol].join(" "));
    return name.forms.includes(word);
  });
}

