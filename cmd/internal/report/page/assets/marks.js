// The reader's marks on patches. They start as those given to --labels, outlive a reload
// in the browser's storage, and leave the page as a file.

const markKey = (bug, patch) => `${patch} ${bug}`;
const marks = new Map();
const takeMarks = (list) => list.forEach(({ bug, patch, mark, note }) => marks.set(markKey(bug, patch), { bug, patch, mark, note: note || undefined }));
const kept = remembered.get("marks:" + data.id);
let unsaved = Boolean(kept?.unsaved);
takeMarks(kept?.marks ?? data.marks);

const markOf = (bug, patch) => marks.get(markKey(bug, patch));

function marksChanged(nowUnsaved) {
  unsaved = nowUnsaved;
  remembered.set("marks:" + data.id, { unsaved, marks: [...marks.values()] });
  document.dispatchEvent(new Event("marks"));
}

function setMark(bug, patch, mark, note) {
  if (mark) takeMarks([{ bug, patch, mark, note }]);
  else marks.delete(markKey(bug, patch));
  marksChanged(true);
}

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
  const current = () => markOf(bug, patch);
  const note = el("input", { type: "text", placeholder: "Why (optional)", "aria-label": "Note on the mark", on: { input: () => setMark(bug, patch, current()?.mark, note.value) } });
  const choices = ["correct", "wrong"].map((mark) =>
    button(mark === "correct" ? "✓ Correct" : "✗ Wrong", () => setMark(bug, patch, current()?.mark !== mark && mark, note.value), { "data-mark": mark }));
  return following(el("div.review", { role: "group", "aria-label": "Review" }, el("span", null, "The tests pass. Is the patch right?"), choices, note), () => {
    choices.forEach((choice) => choice.setAttribute("aria-pressed", current()?.mark === choice.dataset.mark));
    note.hidden = !current();
    if (document.activeElement !== note) note.value = current()?.note ?? "";
  });
}

function saveMarks() {
  const sorted = [...marks.values()].sort((a, b) => byName(a.bug, b.bug) || byName(a.patch, b.patch));
  download("labels.json", "application/json", JSON.stringify({ version: data.labels_version, marks: sorted }, null, 2) + "\n");
  marksChanged(false);
}

// Adds a saved file's marks, and returns what to tell the reader.
async function loadMarks(file) {
  const usable = (m) => typeof m?.bug === "string" && /^[0-9a-f]{64}$/.test(m.patch) && ["correct", "wrong"].includes(m.mark);
  const labels = await file.text().then(JSON.parse).catch(() => null);
  if (labels?.version !== data.labels_version || !Array.isArray(labels.marks) || !labels.marks.every(usable)) {
    return `${file.name} is not a file of marks that this page saved`;
  }
  takeMarks(labels.marks);
  marksChanged(true);
  return `Loaded ${count(labels.marks.length, "mark")}`;
}

function marksBar() {
  const status = el("span.status", { role: "status" });
  const picker = el("input", { type: "file", accept: ".json", hidden: true, on: { async change() {
    if (picker.files.length) replace(status, await loadMarks(picker.files[0]));
    picker.value = "";
  } } });
  const save = button("Save marks", saveMarks, { id: "save-marks", title: "Then pass the file to drydock report --labels" });
  return following(el("div.marks", null, status, button("Load marks", () => picker.click(), { class: "quiet" }), save, picker), () => {
    replace(status, marks.size > 0 && count(marks.size, "mark") + (unsaved ? ", not saved" : ""));
    save.disabled = marks.size === 0 && !unsaved;
    save.classList.toggle("primary", unsaved);
  });
}
