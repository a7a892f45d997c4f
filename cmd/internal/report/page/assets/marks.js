// The reader's marks on patches. They start as those given to --labels, and leave the page as a file.
//
// The browser keeps each change under a key of its own, which names only the bug and the patch. So no tab
// writes over another's work, and a page that is made anew finds it. A change is {bug, patch, mark, note},
// with: saved, once it has been in a file; over, the label that it replaced; and page, where it was made.

const markKey = (bug, patch) => `${patch} ${bug}`;
const keyOfMark = (m) => markKey(m.bug, m.patch);
const gistOfMark = (m) => (m?.mark ? `${m.mark} ${m.note ?? ""}` : "");
const labelled = new Map(data.marks.map((m) => [keyOfMark(m), m]));
const markable = new Set(data.runs.flatMap((run) => run.cells.flatMap((cell, i) => (cell?.plausible ?? []).map((patch) => markKey(data.bugs[i].id, patch)))));
const changes = new Map();
let isKept = remembered.set("probe", true), undoable = [];

function recallMarks() {
  // Pages of the first release keep all their marks under one key.
  const older = remembered.all("marks:").flatMap((kept) => (kept?.marks ?? []).map((m) => ({ ...m, saved: !kept.unsaved })));
  for (const change of [...older, ...remembered.all("mark:")]) {
    const key = change && keyOfMark(change);
    if (markable.has(key) || labelled.has(key) || change?.page === data.id) changes.set(key, change);
  }
}
recallMarks();

// A mark that has been taken back has no mark, and keeps its note. A saved one gives way to a newer label.
function entryOf(key) {
  const change = changes.get(key), label = labelled.get(key);
  return !change || (change.saved && label && gistOfMark(label) !== change.over) ? label : change;
}

const markOf = (bug, patch) => [entryOf(markKey(bug, patch))].find((m) => m?.mark);
const allMarks = () => [...new Set([...labelled.keys(), ...changes.keys()])].map(entryOf).filter((m) => m?.mark);
const isUnsaved = (key) => changes.has(key) && !changes.get(key).saved && !(labelled.has(key) && gistOfMark(changes.get(key)) === gistOfMark(labelled.get(key)));
const hasUnsaved = () => [...changes.keys()].some(isUnsaved);

function keepMarks(list, saved = false) {
  for (const { bug, patch, mark, note } of list) {
    const key = markKey(bug, patch);
    changes.set(key, { bug, patch, mark: mark || undefined, note: note || undefined, saved, over: gistOfMark(labelled.get(key)), page: data.id });
    isKept = remembered.set("mark:" + key, changes.get(key)) && isKept;
  }
  document.dispatchEvent(new Event("marks"));
}

// Changes marks so that Undo brings back those that they replace.
function setMarks(list) {
  undoable.push(list.map(({ bug, patch }) => ({ bug, patch, ...entryOf(markKey(bug, patch)) })));
  keepMarks(list);
}

addEventListener("storage", () => {
  recallMarks();
  document.dispatchEvent(new Event("marks"));
});
addEventListener("beforeunload", (event) => !isKept && hasUnsaved() && event.preventDefault());

// A repaired bug is correct if one plausible patch is, and wrong if all are.
function reviewOf(bug, cell) {
  const given = (cell?.plausible ?? []).map((patch) => markOf(bug.id, patch)?.mark);
  if (given.length === 0) return null;
  return given.includes("correct") ? "correct" : given.every((mark) => mark === "wrong") ? "wrong" : "unreviewed";
}

const markChip = (mark) => (mark === "correct" || mark === "wrong") && el("span.chip." + mark, null, mark === "correct" ? "✓ correct" : "✗ wrong");

// Calls show now, and after every change for as long as node is on the page.
function following(node, show) {
  const listener = () => (node.isConnected ? show() : document.removeEventListener("marks", listener));
  document.addEventListener("marks", listener);
  show();
  return node;
}

function markControls(bug, patch) {
  const current = () => entryOf(markKey(bug, patch));
  const note = el("input", { type: "text", placeholder: "Why (optional); Enter or Esc to leave", "aria-label": "Note on the mark", on: {
    input: () => keepMarks([{ bug, patch, mark: current()?.mark, note: note.value }]),
    keydown(event) {
      if (event.key !== "Enter" && event.key !== "Escape") return;
      event.preventDefault();
      choices.find((choice) => choice.dataset.mark === current()?.mark).focus();
    },
  } });
  const choices = ["correct", "wrong"].map((mark) =>
    button(mark === "correct" ? "✓ Correct" : "✗ Wrong", () => setMarks([{ bug, patch, mark: current()?.mark !== mark && mark, note: note.value }]), { "data-mark": mark }));
  return following(el("div.review", { role: "group", "aria-label": "Review" }, el("span", null, "The tests pass. Is the patch right?"), choices, note), () => {
    choices.forEach((choice) => choice.setAttribute("aria-pressed", current()?.mark === choice.dataset.mark));
    note.hidden = !current()?.mark;
    if (note.value !== (current()?.note ?? "")) note.value = current()?.note ?? "";
  });
}

function saveMarks() {
  const sorted = allMarks().map(({ bug, patch, mark, note }) => ({ bug, patch, mark, note })).sort((a, b) => byName(a.bug, b.bug) || byName(a.patch, b.patch));
  download("labels.json", "application/json", JSON.stringify({ version: data.labels_version, marks: sorted }, null, 2) + "\n");
  keepMarks([...changes.values()].filter((change) => !change.saved), true);
}

// Adds a saved file's marks, and returns what to tell the reader. An unsaved mark goes only if the reader says so.
async function loadMarks(file) {
  const usable = (m) => typeof m?.bug === "string" && /^[0-9a-f]{64}$/.test(m.patch) && ["correct", "wrong"].includes(m.mark);
  const labels = await file.text().then(JSON.parse).catch(() => null);
  if (labels?.version !== data.labels_version || !Array.isArray(labels.marks) || !labels.marks.every(usable)) {
    return `${file.name} is not a file of marks that this page saved`;
  }
  const disputed = labels.marks.filter((m) => isUnsaved(keyOfMark(m)) && gistOfMark(entryOf(keyOfMark(m))) !== gistOfMark(m));
  setMarks(labels.marks.filter((m) => !disputed.includes(m)));
  return [`Loaded ${count(labels.marks.length - disputed.length, "mark")}`, disputed.length > 0 &&
    [`, and kept ${count(disputed.length, "unsaved mark")} that the file disagrees with. `, button("Take the file’s", () => setMarks(disputed), { id: "take-marks" })]];
}

function marksBar() {
  const status = el("span.status", { role: "status" });
  const picker = el("input", { type: "file", accept: ".json", hidden: true, on: { async change() {
    if (picker.files.length) replace(status, await loadMarks(picker.files[0]));
    picker.value = "";
  } } });
  const undo = button("Undo", () => keepMarks(undoable.pop()), { id: "undo", class: "quiet", title: "Take back the last change of marks" });
  const save = button("Save marks", saveMarks, { id: "save-marks", title: "Then pass the file to drydock report --labels" });
  return following(el("div.marks", null, status, undo, button("Load marks", () => picker.click(), { class: "quiet" }), save, picker), () => {
    const marks = allMarks().length, unsaved = hasUnsaved();
    replace(status, marks > 0 && count(marks, "mark") + (unsaved ? ", not saved" : ""),
      unsaved && !isKept && el("strong.alarm", null, " This browser keeps nothing: save before you leave."));
    undo.hidden = undoable.length === 0;
    save.disabled = marks === 0 && !unsaved;
    save.classList.toggle("primary", unsaved);
  });
}
