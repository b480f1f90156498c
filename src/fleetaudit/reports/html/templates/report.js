"use strict";
// Filters, search and links. Without this script, the page lists every finding.

const PAGE = 25;
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&#39;": "'" };
const form = document.getElementById("filters");
const more = document.getElementById("more");
const rows = [...document.querySelectorAll(".finding")];
const bodies = new Map(rows.map((row) => [row, row.querySelector("noscript").textContent]));
const texts = new Map();
let limit = PAGE;
let linked = null; // shown whatever the filters say

// macOS spells Korean file names in separate letters, and keyboards in whole syllables.
const comparable = (text) => text.normalize("NFC").toLowerCase();

function textOf(row) {
  if (!texts.has(row)) {
    const body = bodies
      .get(row)
      .replace(/<ul class="family">.*?<\/ul>/s, "") // or a path would find its siblings too
      .replace(/<[^>]*>/g, "")
      .replace(/&[#\w]+;/g, (entity) => ENTITIES[entity]);
    texts.set(row, comparable(`${row.firstElementChild.textContent} ${body}`));
  }
  return texts.get(row);
}

function holds(row, word) {
  if (word.startsWith("family:")) return word === comparable(`family:${row.dataset.family}`);
  return textOf(row).includes(word);
}

function refresh() {
  const { words, status, severity, lens, fold, tally } = form.elements;
  const wanted = comparable(words.value).split(/\s+/).filter(Boolean);
  const [ofStatus, ofSeverity, ofLens] = [status.value, severity.value, lens.value];
  const matching = rows.filter(
    (row) =>
      (!ofStatus || row.dataset.status === ofStatus) &&
      (!ofSeverity || row.dataset.severity === ofSeverity) &&
      (!ofLens || row.dataset.lenses.split(" ").includes(ofLens)) &&
      wanted.every((word) => holds(row, word)),
  );
  const seen = new Set();
  const leads = ({ dataset }) => {
    const family = `${dataset.family} ${dataset.status}`;
    return !seen.has(family) && seen.add(family);
  };
  fold.disabled = wanted.length > 0; // a search shows every hit
  const listed = fold.checked && !fold.disabled ? matching.filter(leads) : matching;
  const shown = new Set(listed.slice(0, limit));
  for (const row of rows) row.toggleAttribute("hidden", !shown.has(row) && row !== linked);

  const number = (list) => list.length.toLocaleString("en");
  const folded = listed.length < matching.length ? `, in ${number(listed)} rows` : "";
  tally.textContent = `${number(matching)} of ${number(rows)}${folded}`;
  more.hidden = listed.length <= limit;
  document.getElementById("no-match").hidden = matching.length > 0;
}

function filtersChanged() {
  limit = PAGE;
  linked = null;
  refresh();
}

function unpack(row) {
  const packed = row.querySelector("noscript");
  if (packed) packed.outerHTML = bodies.get(row); // the report's own markup, escaped when written
}

function follow(hash) {
  const id = hash.slice(1).toLowerCase();
  const row = rows.find((each) => each.id.toLowerCase() === id);
  if (!row) return;
  linked = row;
  refresh();
  unpack(row);
  row.open = true;
  row.scrollIntoView();
}

function clicked(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  const { status, family } = link.dataset;
  if (status || family) {
    form.reset();
    if (status) form.elements.status.value = status;
    if (family) form.elements.words.value = `family:${family}`;
    filtersChanged();
  } else if (link.hash === location.hash) {
    follow(link.hash); // no hashchange will come
  }
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", filtersChanged);
  form.addEventListener("reset", () => setTimeout(filtersChanged));
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => {
    limit *= 3;
    refresh();
  });
  for (const row of rows) row.addEventListener("toggle", () => unpack(row));
  document.addEventListener("click", clicked);
  addEventListener("hashchange", () => follow(location.hash));
  refresh();
  follow(location.hash);
}
