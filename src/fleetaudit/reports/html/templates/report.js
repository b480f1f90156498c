"use strict";
// Filters, search and links, all kept in the address. Without this script, every finding is listed.

const PAGE = 25;
const FILTERS = ["words", "status", "severity", "folder", "path", "owner", "lens"];
const SWITCHES = ["new", "patched"];
const CONTENT = ".id, .title, .path, .text, .said, .citation code, pre"; // and none of the labels
const form = document.getElementById("filters");
const more = document.getElementById("more");
const rows = [...document.querySelectorAll(".finding")];
const byId = new Map(rows.map((row) => [row.id.toLowerCase(), row]));
const bodies = new Map(rows.map((row) => [row, row.querySelector("noscript").textContent]));
const texts = new Map();
let limit = PAGE;
let typingIn = null; // the keys of one entry make one step in the history

// macOS spells Korean file names in separate letters, and keyboards in whole syllables.
const comparable = (text) =>
  text.normalize("NFC").toLowerCase().replaceAll("`", "").replace(/\s+/g, " ");

function textOf(row) {
  if (!texts.has(row)) {
    const body = document.createElement("template");
    body.innerHTML = row.firstElementChild.innerHTML + bodies.get(row);
    body.content.querySelector(".family")?.remove(); // or a path would find its siblings too
    const parts = [...body.content.querySelectorAll(CONTENT)];
    texts.set(row, parts.map((part) => comparable(part.textContent)).join("\n"));
  }
  return texts.get(row);
}

function holds(row, term) {
  if (term.startsWith("family:")) return term === comparable(`family:${row.dataset.family}`);
  return textOf(row).includes(term);
}

// As in a .gitignore file. A path also counts as it is spelled, for names such as app/[id].
function pathTest(typed) {
  const glob = typed.trim().normalize("NFC").replace(/^\.\//, "/");
  const bare = glob.replace(/^\/|\/$/g, "");
  if (!bare || bare === ".") return () => true;
  const meanings = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };
  const source = bare.replace(/\*\*\/?|[*?]|\[!?\w+(-\w+)*\]|[^\w/]/g, (part) =>
    part.length > 2 && part[0] === "[" ? part.replace("!", "^") : (meanings[part] ?? `\\${part}`),
  );
  const start = glob.slice(0, -1).includes("/") ? "^" : "(^|/)";
  let pattern = null;
  try {
    pattern = new RegExp(start + source + (glob.endsWith("/") ? "/" : "(/|$)"));
  } catch {} // a range that runs backwards matches nothing
  return (file) => pattern?.test(file.normalize("NFC")) || `${file}/`.startsWith(`${bare}/`);
}

function filtered(terms) {
  const { status, severity, folder, path, owner, lens } = Object.fromEntries(new FormData(form));
  const switches = SWITCHES.filter((name) => form.elements[name].checked);
  const [inPath, lensNumber] = [pathTest(path), `${form.elements.lens.selectedIndex - 1}`];
  return rows.filter((row) => {
    const data = row.dataset;
    return (
      (!status || data.status === status) &&
      (!severity || data.severity === severity) &&
      (!folder || data.file.startsWith(`${folder}/`)) &&
      (!owner || (data.owners || "none").split(" ").includes(owner)) &&
      (!lens || data.lenses.split(" ").includes(lensNumber)) &&
      switches.every((name) => name in data) &&
      inPath(data.file) &&
      terms.every((term) => holds(row, term))
    );
  });
}

// An open row is shown whatever the filters say, unless they have just been changed.
function refresh({ closeOthers = false } = {}) {
  const { words, fold, tally } = form.elements;
  const terms = [...comparable(words.value).matchAll(/["“]([^"”]+)["”]?|[^\s"]\S*/g)].map(
    ([word, phrase]) => phrase ?? word,
  );
  const matching = filtered(terms);
  const seen = new Set();
  const leads = ({ dataset }) => {
    const family = `${dataset.family} ${dataset.status}`;
    return !seen.has(family) && seen.add(family);
  };
  fold.disabled = terms.length > 0; // a search shows every hit
  const listed = fold.checked && !fold.disabled ? matching.filter(leads) : matching;
  const places = new Map(listed.map((row, place) => [row, place]));
  for (const row of rows) {
    if (closeOthers && !places.has(row)) row.open = false;
    row.toggleAttribute("hidden", !places.has(row) && !row.open);
    row.classList.toggle("later", places.get(row) >= limit && !row.open); // but it is printed
  }
  const number = (list) => list.length.toLocaleString("en");
  const folded = listed.length < matching.length ? `, in ${number(listed)} rows` : "";
  tally.textContent = `${number(matching)} of ${number(rows)}${folded}`;
  const named = [...chosen()].map(([name, value]) => `${name}: ${value}`);
  document.getElementById("chosen").textContent = named.join(", ");
  more.hidden = listed.length <= limit;
  document.getElementById("no-match").hidden = matching.length > 0;
}

function chosen() {
  const state = new URLSearchParams();
  const { elements } = form;
  for (const name of FILTERS) if (elements[name].value) state.set(name, elements[name].value);
  for (const name of SWITCHES) if (elements[name].checked) state.set(name, "yes");
  if (!elements.fold.checked) state.set("fold", "no");
  return state;
}

// `at` is the finding or the section that a link led to. Alone, it is the whole address.
function address(at = "") {
  const state = chosen();
  const open = rows.filter((row) => row.open && row.id !== at).map((row) => row.id);
  if (!at && open.length === 1 && !`${state}`) return `#${open[0]}`;
  if (open.length) state.set("open", open);
  if (!`${state}`) return `#${at || "findings"}`;
  if (at) state.set("at", at);
  return `#${`${state}`.replace(/%2F|%2C|%40/g, decodeURIComponent)}`;
}

function remember(hash, isStep) {
  if (hash !== location.hash) history[isStep ? "pushState" : "replaceState"](null, "", hash);
}

function unpack(row) {
  const packed = row.querySelector("noscript");
  if (!packed) return;
  packed.outerHTML = bodies.get(row); // the report's own markup, escaped when written
  row.querySelectorAll(".code code").forEach(colour);
}

function restore() {
  const hash = location.hash.slice(1);
  const state = new URLSearchParams(hash.includes("=") ? hash : { at: hash });
  for (const name of FILTERS) choose(name, state.get(name) ?? "");
  for (const name of SWITCHES) form.elements[name].checked = state.has(name);
  form.elements.fold.checked = !state.has("fold");
  const ids = [state.get("at") ?? "", ...(state.get("open") ?? "").split(",")];
  const open = ids.map((id) => byId.get(id.toLowerCase())).filter(Boolean);
  for (const row of rows) row.open = open.includes(row);
  open.forEach(unpack);
  typingIn = null;
  refresh();
  return document.getElementById(ids[0]) ?? open[0] ?? (hash ? form.parentElement : null);
}

// An address from another night may name what this report lacks. That filter then matches nothing.
function choose(name, value) {
  const control = form.elements[name];
  if (control.options) {
    const known = [...control.options].find((it) => comparable(it.value) === comparable(value));
    (known ?? control.appendChild(new Option(value))).selected = true;
    control.hidden &&= !value;
  } else if (control instanceof RadioNodeList) {
    ([...control].find((radio) => radio.value === value) ?? control[0]).checked = true;
  } else {
    control.value = value;
  }
}

function filtersChanged({ target }) {
  limit = PAGE;
  refresh({ closeOthers: true });
  remember(address(), target !== typingIn);
  typingIn = target.type === "search" ? target : null;
}

function go(hash) {
  remember(hash, true);
  restore()?.scrollIntoView();
}

function clicked(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.hash.includes("=") ? link.hash : address(link.hash.slice(1)));
}

function toggled({ target: row }) {
  if (row.open) unpack(row);
  const isNamed = location.hash.toLowerCase().split(/[#=,&]/).includes(row.id.toLowerCase());
  if (row.open !== isNamed) remember(address(), false);
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", filtersChanged);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.elements.clear.addEventListener("click", () => go("#findings"));
  more.addEventListener("click", () => {
    limit *= 3;
    refresh();
  });
  for (const row of rows) row.addEventListener("toggle", toggled);
  document.addEventListener("click", clicked);
  addEventListener("hashchange", () => restore()?.scrollIntoView());
  restore()?.scrollIntoView();
}
