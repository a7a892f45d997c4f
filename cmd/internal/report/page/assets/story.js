// One bug's story in one run. Stories lie compressed at the end of the page, and each is
// unpacked when it is opened.

async function unpack(number) {
  if (document.readyState === "loading") await new Promise((done) => addEventListener("DOMContentLoaded", done));
  const bytes = Uint8Array.from(atob(document.getElementById("story-" + number).textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const part = (title, ...children) => el("section.card.part", null, el("h2", null, title), children);
const facts = (pairs) => el("dl.facts", null, pairs.filter(([, value]) => value || value === 0).map(([name, value]) => [el("dt", null, name), el("dd", null, value)]));
const gist = (text) => el("span.gist", null, text?.trim().slice(0, 300));
const textFold = (title, text, open) => text && fold("details.fold", [title, gist(open ? "" : text)], () => block(text), open);

// Shows JSON of a shape that only its strategy knows.
function outline(value, depth = 0) {
  if (value == null) return null;
  if (typeof value !== "object") return /\n[ \t]/.test(value) ? block(value) : String(value);
  if (depth > 4) return block(JSON.stringify(value));
  if (!Array.isArray(value)) return facts(Object.entries(value).map(([key, v]) => [words(key), outline(v, depth + 1)]));
  if (value.every((v) => typeof v === "number")) return value.join(", ");
  const keys = [...new Set(value.flatMap((v) => Object.keys(v ?? {})))];
  const isRecord = (v) => v && typeof v === "object" && !Array.isArray(v) && Object.values(v).every((field) => String(field).length < 200);
  if (value.length < 2 || keys.length > 6 || !value.every(isRecord)) return el("div.list", null, value.map((v) => el("div", null, outline(v, depth + 1))));
  return el("table.records", null, el("thead", null, el("tr", null, keys.map((key) => el("th", { scope: "col" }, words(key))))),
    el("tbody", null, value.map((v) => el("tr", null, keys.map((key) => el("td", null, Object.hasOwn(v, key) && outline(v[key], depth + 1)))))));
}

const failureFolds = (failures, firstOpen) => (failures ?? []).map((f, i) =>
  fold("details.fold", [el("code", null, f.test), gist(f.message)], () => block(f.trace || f.message), firstOpen && i === 0));

function exchangeFolds(exchange, story, open) {
  if (!exchange) return null;
  const text = (pieces) => (pieces ?? []).map((i) => story.pieces[i]).join("");
  const prompt = () => el("div.part", null, exchange.prompt.map((m) => el("div.message", null, el("h3", null, m.role), block(text(m.text)))));
  return [
    fold("details.fold.prompt", ["Prompt", gist(exchange.about)], prompt),
    textFold("Thinking", text(exchange.thinking)),
    textFold("Reply", text(exchange.reply), open),
  ];
}

function verdictParts(v) {
  if (!v) return null;
  const aside = v.set_aside?.length > 0 && textFold(`${count(v.set_aside.length, "test")} set aside, for failing without the patch too`, v.set_aside.join("\n"));
  const tests = v.tests.selected > 0 && `${whole(v.tests.passed)} of ${count(v.tests.selected, "test")} passed` + (v.tests.failed ? `, ${whole(v.tests.failed)} failed` : "");
  return [
    el("p.status", null, [tests, v.stage && `decided at the stage “${v.stage}”`, v.cached ? "verdict from the cache" : duration(v.seconds)].filter(Boolean).join(" · ")),
    v.diagnostics?.length > 0 && block(v.diagnostics.map((d) => `${d.file}:${d.line}: ${d.message}`).join("\n")),
    failureFolds(v.failures), aside, textFold("Output", v.output),
  ];
}

// An agent's use of a tool: its arguments, and what it was answered.
function toolParts({ tool, answer, ...rest }) {
  const given = Object.entries(rest.arguments ?? rest).map(([name, value]) => [words(name), /\n/.test(value) ? block(value) : el("code", null, typeof value === "string" ? value : JSON.stringify(value))]);
  return [given.length > 0 && facts(given), block(answer || "(nothing)")];
}

function itemView(bug, item, story, open) {
  const cost = el("small", null, [item.tokens > 0 && count(item.tokens, "token"), item.seconds > 0 && duration(item.seconds)].filter(Boolean).join(", "));
  const mark = el("span");
  if (item.patch) following(mark, () => replace(mark, markChip(markOf(bug.id, item.patch)?.mark)));
  const summary = [el("b", null, item.title), item.outcome ? badge(item.outcome) : chip(item.kind), item.matches && chip("= reference"),
    flagChip(item.verdict?.flags), resolvedChip(item.verdict?.resolved), item.patch && mark, gist(item.summary), cost];
  return fold(item.outcome ? "details.item.candidate" : "details.item.step", summary, () => el("div.part", null,
    item.summary?.length > 90 && item.kind !== "tool" && el("p.prose", null, item.summary),
    item.notes?.length > 0 && el("p.status.prose", null, item.notes.join("\n")),
    item.diff && el("div.pair", null, diffView("This patch", item.diff), story.reference && diffView("Reference fix", story.reference)),
    item.patch && markControls(bug.id, item.patch),
    verdictParts(item.verdict), item.kind === "tool" && typeof item.detail?.answer === "string" ? toolParts(item.detail) : outline(item.detail),
    exchangeFolds(item.exchange, story, !item.diff)), open);
}

const fewItems = 200;

function timeline(bug, story) {
  const items = story.items, candidates = items.filter((item) => item.outcome), list = el("div");
  const chosen = items.find((item) => item.patch && !markOf(bug.id, item.patch)) ?? items.find((item) => item.patch) ?? (candidates.length === 1 && candidates[0]);
  const filters = new Map([["Everything", () => true], ["Candidates", (item) => item.outcome],
    ...(candidates.some((item) => item.verdict?.flags) ? [["Flagged", (item) => item.verdict?.flags]] : []),
    ...[...new Set(candidates.map((item) => item.outcome))].map((outcome) => [plain(words(outcome)), (item) => item.outcome === outcome])]);
  const more = button("Show the rest", () => draw(Infinity));
  const choice = el("select", { "aria-label": "Steps to show", on: { change: () => draw() } }, [...filters.keys()].map((value) => el("option", { value }, value)));
  const draw = (limit = fewItems) => {
    const passed = items.filter(filters.get(choice.value)), shown = passed.filter((item, i) => i < limit || item === chosen);
    replace(list, shown.map((item) => itemView(bug, item, story, item === chosen)));
    more.hidden = shown.length === passed.length;
  };
  const jump = chosen?.patch && button("Go to the patch", () => {
    choice.selectedIndex = 0;
    draw();
    list.querySelector("[open]").scrollIntoView();
    list.querySelector("[open] [data-mark]").focus();
  }, { "aria-keyshortcuts": "p" });
  if (jump) jump.append(el("kbd", null, "p"));
  draw();
  return el("section.card.flush.timeline", null,
    el("header", null, el("h2", null, "Attempts"), el("span.status", null, count(candidates.length, "candidate")), jump, choice), list, more);
}

function storyParts(bug, cell, story) {
  const locations = story.locations ?? [], lines = (l) => (l.insert ? `after ${l.start}` : l.end > l.start ? `${l.start}–${l.end}` : l.start);
  const places = [...new Set(locations.map((l) => l.file))].map((file) => `${file}: ${locations.filter((l) => l.file === file).map(lines).join(", ")}`);
  const known = story.failures?.length > 0 || story.report || places.length > 0;
  return [
    known && part("The failure", failureFolds(story.failures, true), textFold("Bug report", story.report, !story.failures),
      places.length > 0 && facts([["Suspect lines", [el("code", null, places.join("\n")), " ", story.localization && chip(story.localization + " localization")]]])),
    story.analysis && part("Analysis", outline(story.analysis)),
    story.items.length > 0 && timeline(bug, story),
    story.reference && !cell.plausible && el("section.card", null, fold("details.fold", "Reference fix", () => diffView("Reference fix", story.reference), true)),
    story.facts.length > 0 && part("Record", facts(story.facts.map(([name, value]) => [words(name), value]))),
  ];
}

function pager(index, run) {
  // The bug itself may no longer pass the filters, once it has been marked.
  const rows = gridRows(index), at = rows.indexOf(index);
  const link = (text, key, href) => href && el("a.button", { href, "aria-keyshortcuts": key }, text, el("kbd", null, key === "Escape" ? "Esc" : key));
  const to = (i) => i != null && storyLink(data.bugs[i], grid.show === "To review" || !cellsOf(i)[run] ? leadingRun(i) : run);
  const other = leadingRun(index), elsewhere = !cellsOf(index)[run].plausible && cellsOf(index)[other].plausible && storyLink(data.bugs[index], other);
  return el("nav.pager", { "aria-label": "Bugs" }, link("Another run’s patch", "p", elsewhere), link("Previous", "k", to(rows[at - 1])), link("Next", "j", to(rows[at + 1])), link("All bugs", "Escape", "#bugs"));
}

async function storyView(index, key) {
  const asked = data.runs.findIndex((run) => run.key === key);
  const bug = data.bugs[index], cells = cellsOf(index), run = cells[asked] ? asked : leadingRun(index), cell = cells[run];
  const notice = (title, text, bad) => el(bad ? "section.notice.bad" : "section.notice", null, el("h2", null, title), el("p.prose", null, text));
  const story = cell.story ? await unpack(cell.story).catch((error) => ({ error })) : null;
  return [
    el("header.heading", null, el("h2", null, bug.id), bug.language && chip(bug.language), bug.size?.length > 0 && chip(bug.size.join(" "), "Size classes of the reference fix"), pager(index, run)),
    el("nav.runs", { "aria-label": "Runs" }, cells.map((c, i) => c && el("a.button", { href: storyLink(bug, i), "aria-current": i === run && "page" }, data.runs[i].name, badge(c.state)))),
    key && run !== asked && notice("Another run", `This page does not have the run that the address names. It shows ${data.runs[run].name}.`),
    (cell.failed || cell.state === "damaged") && notice("Error", story?.detail ?? cell.detail, true),
    cell.state === "not_admitted" && notice("Not admitted", story?.detail),
    cell.state === "pending" && notice("Pending", "The run has no result for this bug yet."),
    story?.error ? notice("This story cannot be unpacked", `The page may have been cut short, or the browser may be too old (${story.error}).`, true) : story && storyParts(bug, cell, story),
  ];
}
