"use strict";
// Colours comments, strings, numbers and the keywords that most languages share.

const setOf = (words) => new Set(words.split(/\s+/));
const KEYWORDS = setOf(`and as assert async await break case catch class const continue def default
  defer do elif else end enum except export extends false False finally fn for from func function go
  if impl import in interface is lambda let match mut new nil None not null or package private pub
  public raise return self static struct switch this throw true True try use var void while with
  yield`);
const HASH_COMMENTS = setOf("py pyi ipynb rb sh bash zsh pl r ex exs yaml yml toml tf dockerfile");
const DASH_COMMENTS = setOf("sql lua hs elm");
const NOT_CODE = setOf(" md mdx rst txt adoc");

function tokensOf(suffix) {
  let comment = /\/\/.*|\/\*[^]*?(?:\*\/|$)/;
  if (HASH_COMMENTS.has(suffix)) comment = /#.*/;
  if (DASH_COMMENTS.has(suffix)) comment = /--.*/;
  const string = /"""[^]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"|(?<![&<])'(?:\\.|[^'\\\n])*'|`[^`\n]*`/;
  const kinds = `(?<c>${comment.source})|(?<s>${string.source})|(?<n>\\d[\\w.]*)|(?<k>\\w+)`;
  return new RegExp(kinds, "g");
}

function colour(code) {
  const { suffix, open } = code.dataset;
  if (NOT_CODE.has(suffix)) return;
  const tokens = tokensOf(suffix);
  const lead = open === "/*" && HASH_COMMENTS.has(suffix) ? "" : open;
  const text = lead + code.textContent;
  const kinds = Array(text.length).fill("");
  for (const { 0: token, index, groups } of text.matchAll(tokens)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    if (kind !== "k" || KEYWORDS.has(token)) kinds.fill(kind, index, index + token.length);
  }
  let at = lead.length;
  for (const line of code.children.length ? code.children : [code]) {
    const pieces = [];
    for (let end = at + line.textContent.length, from = at; at < end; from = at) {
      while (at < end && kinds[at] === kinds[from]) at++;
      const piece = { className: kinds[from], textContent: text.slice(from, at) };
      pieces.push(Object.assign(document.createElement("i"), piece));
    }
    line.replaceChildren(...pieces);
  }
}
