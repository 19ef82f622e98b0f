// ESLint's rules for the scripts of the HTML report. Each script lists the names that it takes from
// the others and gives to them.

const BROWSER = ["document", "window", "URLSearchParams"];

const RULES = [
  "array-callback-return", "eqeqeq", "no-cond-assign", "no-const-assign",
  "no-constant-binary-expression", "no-constant-condition", "no-dupe-args", "no-dupe-else-if",
  "no-dupe-keys", "no-empty", "no-eval", "no-fallthrough", "no-func-assign", "no-global-assign",
  "no-implied-eval", "no-invalid-regexp", "no-new-func", "no-redeclare", "no-self-assign",
  "no-self-compare", "no-shadow", "no-undef", "no-unreachable", "no-unsafe-negation",
  "no-unsafe-optional-chaining", "no-unused-vars", "no-useless-assignment", "no-useless-escape",
  "no-var", "prefer-const", "use-isnan", "valid-typeof",
];

// Names and source are the user's text, and these would read them as markup.
const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc", "write"];

export default [{
  files: ["src/report/page/*.js"],
  languageOptions: {
    sourceType: "script",
    globals: Object.fromEntries(BROWSER.map((name) => [name, "readonly"])),
  },
  rules: {
    ...Object.fromEntries(RULES.map((rule) => [rule, "error"])),
    "max-len": ["error", 100],
    "no-restricted-syntax": ["error", ...MARKUP.map((name) => `Identifier[name='${name}']`)],
  },
}];
