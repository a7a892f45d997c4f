// What every view uses. All text enters the page as text nodes: nothing here, or
// anywhere else, parses a string as markup.

const data = JSON.parse(document.getElementById("data").textContent);

const unprintable = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

// Spells out the characters that are invisible, or that reorder what is around them.
function plain(text) {
  return String(text).replace(/\x1b\[[0-9;]*m/g, "").replaceAll("\r\n", "\n").replace(unprintable, (c) => {
    const hex = c.charCodeAt(0).toString(16);
    return hex.length > 2 ? "\\u" + hex.padStart(4, "0") : "\\x" + hex.padStart(2, "0");
  });
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name === "on") Object.entries(value).forEach(([type, listener]) => node.addEventListener(type, listener));
    else if (name === "style") Object.entries(value).forEach(([key, v]) => node.style.setProperty(key, v));
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : plain(value));
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child instanceof Node ? child : plain(child));
  }
  return node;
}

// Makes an element from "tag.class.class". Children that are empty or false are left out.
function el(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  return fill(node, attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function replace(node, ...children) {
  node.replaceChildren();
  return fill(node, null, children);
}

const button = (text, click, attributes) => el("button", { type: "button", on: { click }, ...attributes }, text);

// A disclosure whose content is made when it is first opened.
function fold(spec, summary, content, open = false) {
  const node = el(spec, { open }, el("summary", null, summary));
  const show = () => node.open && node.children.length === 1 && fill(node, null, [content()]);
  node.addEventListener("toggle", show);
  show();
  return node;
}

const block = (text) => el("pre", { tabindex: 0 }, String(text).trimEnd());

function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// The browser's storage, which it may refuse. set says whether the value is kept.
const remembered = {
  get(key) {
    try { return JSON.parse(localStorage.getItem("drydock:" + key)); } catch { return null; }
  },
  set(key, value) {
    try { localStorage.setItem("drydock:" + key, JSON.stringify(value)); } catch { return false; }
    return true;
  },
  all(prefix) {
    try { return Object.keys(localStorage).filter((key) => key.startsWith("drydock:" + prefix)).map((key) => this.get(key.slice("drydock:".length))); } catch { return []; }
  },
};

const wholeFormat = new Intl.NumberFormat("en");
const shortFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const whole = (n) => wholeFormat.format(n);
const short = (n) => shortFormat.format(n);
const percent = (share) => (100 * share).toFixed(1) + "%";
const count = (n, noun, plural = noun + "s") => `${whole(n)} ${n === 1 ? noun : plural}`;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
const words = (name) => name.replaceAll("_", " ");
const byName = new Intl.Collator("en", { numeric: true }).compare;

function duration(seconds) {
  if (seconds < 10) return seconds.toFixed(seconds < 1 ? 2 : 1) + " s";
  if (seconds < 120) return seconds.toFixed(0) + " s";
  return seconds < 7200 ? (seconds / 60).toFixed(1) + " min" : (seconds / 3600).toFixed(1) + " h";
}

// What became of a bug in a run, best first.
const states = new Map([
  ["repaired", "repaired"], ["unrepaired", "not repaired"], ["untested", "not judged"], ["no_patch", "no patch"],
  ["not_admitted", "not admitted"], ["pending", "pending"], ["error", "error"], ["damaged", "damaged"],
]);

const outcomes = ["plausible", "regression", "trigger_failed", "compile_failed", "timeout", "resource_limit", "not_applied",
  "forbidden", "not_handed_in", "repeated", "unparsable", "cut_off", "prompt_too_long", "not_judged", "error"];

// The colour of a state or an outcome, which style.css names.
const colour = (name) => `var(--${states.has(name) || outcomes.includes(name) ? name : "not_judged"})`;
const runColour = (i) => `var(--series-${i % 8})`;
const badge = (name) => el("span.badge", { style: { "--colour": colour(name) } }, states.get(name) ?? words(name));
const chip = (text, title) => el("span.chip", { title }, text);
const flagChip = (flags) => flags && chip("flagged", "May only game the tests: " + flags.join(", "));
const resolvedChip = (resolved) => resolved != null && chip(resolved ? "resolved" : "not resolved", "By SWE-bench’s rules");

// A table that the program has filled in.
function sheet(s) {
  const row = (tag, cells) => el("tr", null, cells.map((cell, i) => el(i < s.keys ? tag : tag + ".number", { scope: tag === "th" && "col" }, cell)));
  return el("section.card.sheet", { "data-sheet": s.name },
    el("h2", null, s.title),
    el("div.scroll", { tabindex: 0, role: "region", "aria-label": s.title },
      el("table", null, el("thead", null, row("th", s.head)), el("tbody", null, s.rows.map((cells) => row("td", cells))))),
    s.notes?.length > 0 && el("p.note", null, s.notes.join(" ")));
}
