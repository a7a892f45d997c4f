// The grid of bugs × runs. Its filters and order also decide which bug is the next.

const gridDefaults = { text: "", project: "", size: "", show: "", sort: "bug", falling: "" };
const firstAddress = new URLSearchParams(location.hash.slice(1));
const grid = { limit: 0, ...Object.fromEntries(Object.entries(gridDefaults).map(([key, usual]) => [key, firstAddress.get(key) ?? usual])) };

// Puts the filters in the address, so that a reload keeps them.
function noteGrid() {
  const address = new URLSearchParams(location.hash.slice(1));
  Object.entries(gridDefaults).forEach(([key, usual]) => (grid[key] === usual ? address.delete(key) : address.set(key, grid[key])));
  history.replaceState(null, "", "#" + String(address).replace(/=(&|$)/, "$1"));
}

const pageOfRows = 300, longestStrip = 40;
const cellsOf = (i) => data.runs.map((run) => run.cells[i]);
const isRepaired = (cell) => cell?.state === "repaired";
const storyLink = (bug, run) => "#" + new URLSearchParams({ bug: bug.id, run: data.runs[run].key });

// The run whose story of a bug a reader wants first: one with a patch to review, or with any, or with a result.
function leadingRun(index) {
  const wishes = [(cell) => reviewOf(data.bugs[index], cell) === "unreviewed", (cell) => cell?.plausible, (cell) => cell?.story, Boolean];
  return wishes.map((wish) => cellsOf(index).findIndex(wish)).find((run) => run >= 0);
}

// Each choice of the "Show" filter, as a test of a bug's cells.
function gridViews() {
  const several = data.runs.length > 1, some = (test) => (cells, bug) => cells.some((cell) => cell && test(cell, bug));
  const flags = [...new Set(data.runs.flatMap((run) => run.cells.flatMap((cell) => cell?.flags ?? [])))].sort();
  return new Map([
    [several ? "Repaired by some run" : "Repaired", some(isRepaired)],
    [several ? "Repaired by no run" : "Not repaired", (cells) => !cells.some(isRepaired)],
    ...(several ? [
      ["Repaired by every run", (cells) => cells.every(isRepaired)],
      ["Runs disagree", (cells) => cells.some(isRepaired) && cells.some((cell) => cell?.state === "unrepaired")],
      ...data.runs.map((run, i) => [`Repaired only by ${run.name}`, (cells) => isRepaired(cells[i]) && cells.filter(isRepaired).length === 1]),
    ] : []),
    ["Matches the reference", some((cell) => cell.matches)],
    ...(flags.length > 0 ? [
      ["Flagged", some((cell) => cell.flags)],
      ...flags.map((flag) => [`Flagged as ${flag}`, some((cell) => cell.flags?.includes(flag))]),
      ["Repaired with no flag", some((cell) => isRepaired(cell) && !cell.flags)],
    ] : []),
    ...(data.runs.some((run) => run.figures.resolved != null) ? [["Resolved", some((cell) => cell.resolved)]] : []),
    ["To review", some((cell, bug) => reviewOf(bug, cell) === "unreviewed")],
    ["Marked correct", some((cell, bug) => reviewOf(bug, cell) === "correct")],
    ["Marked wrong", some((cell, bug) => reviewOf(bug, cell) === "wrong")],
    ["Error or damaged", some((cell) => cell.failed || cell.state === "damaged")],
    ["Not admitted", some((cell) => cell.state === "not_admitted")],
    ["Pending", some((cell) => cell.state === "pending")],
  ].map(([name, test]) => [plain(name), test]));
}

const sizes = ["SL", "SH", "SM", "MM", "SF", "MF"];

function gridOrder() {
  const names = [...states.keys()], stateRank = (cell) => (cell ? names.indexOf(cell.state) : names.length);
  const sizeRank = (i) => sum((data.bugs[i].size ?? []).map((s) => ({ SL: -1, SH: -2, SM: 4, MM: 8, SF: 0, MF: 16 })[s] ?? 0)) || 99;
  if (grid.sort === "size") return (a, b) => sizeRank(a) - sizeRank(b);
  if (grid.sort === "repaired") return (a, b) => cellsOf(a).filter(isRepaired).length - cellsOf(b).filter(isRepaired).length;
  const cells = data.runs.find((run) => run.key === grid.sort)?.cells, tried = (cell) => (cell?.to_repair ?? cell?.spent)?.candidates ?? 0;
  if (!cells) return (a, b) => byName(data.bugs[a].id, data.bugs[b].id);
  return (a, b) => stateRank(cells[a]) - stateRank(cells[b]) || tried(cells[a]) - tried(cells[b]);
}

// The numbers of the bugs that pass the filters, in order, and with them that of also.
function gridRows(also) {
  const test = gridViews().get(grid.show), order = gridOrder(), terms = grid.text.toLowerCase().split(/\s+/);
  const rows = [...data.bugs.keys()].filter((i) => {
    const bug = data.bugs[i], id = plain(bug.id).toLowerCase();
    return i === also || terms.every((term) => id.includes(term)) && (!grid.project || plain(bug.project) === grid.project) &&
      (!grid.size || bug.size?.includes(grid.size)) && (!test || test(cellsOf(i), bug));
  });
  return rows.sort(grid.falling ? (a, b) => order(b, a) : order);
}

// One tick a candidate. Where they are many, a tick shows the best of its share.
function strip(list) {
  const n = Math.min(list.length, longestStrip), rank = (outcome) => (outcomes.indexOf(outcome) + 1 || 99);
  const stops = Array.from({ length: n }, (_, i) => {
    const share = list.slice(Math.floor((i * list.length) / n), Math.floor(((i + 1) * list.length) / n)).map((o) => data.outcomes[o]);
    return `${colour(share.reduce((a, b) => (rank(b) < rank(a) ? b : a)))} ${4 * i}px ${4 * i + 3}px, transparent 0 ${4 * i + 4}px`;
  });
  return n > 0 && el("span.strip", { style: { width: 4 * n + "px", background: `linear-gradient(90deg, ${stops.join(",")})` } });
}

function gridCell(bug, cell, run) {
  if (!cell) return el("td.absent", null, "not selected");
  const tried = cell.spent.candidates, cost = [tried > 0 && count(tried, "candidate"), cell.spent.tokens > 0 && short(cell.spent.tokens) + " tokens"];
  return el("td", null, el("a.cell", { href: storyLink(bug, run), title: cell.detail },
    el("span", null, badge(cell.state), cell.failed && cell.state !== "error" && badge("error"),
      cell.matches && chip("= reference", "Matches the reference fix"),
      flagChip(cell.flags), resolvedChip(cell.resolved), markChip(reviewOf(bug, cell))),
    el("span", null, strip(cell.outcomes ?? []), el("small", null, cost.filter(Boolean).join(", ") || cell.detail))));
}

function gridView() {
  const head = el("tr"), body = el("tbody"), status = el("span.status", { role: "status", id: "shown" });
  const more = button("Show more", () => {
    const first = grid.limit;
    draw(2 * grid.limit);
    body.rows[first]?.querySelector("a").focus();
  });
  const draw = (limit = pageOfRows) => {
    const rows = gridRows();
    grid.limit = limit;
    noteGrid();
    replace(body, rows.slice(0, limit).map((i) => {
      const bug = data.bugs[i], cells = cellsOf(i);
      return el("tr", { "data-bug": i }, el("th", { scope: "row" }, el("a", { href: storyLink(bug, leadingRun(i)) }, bug.id)), el("td.size", null, bug.size?.join(" ")),
        cells.length > 1 && el("td.size", null, `${cells.filter(isRepaired).length} of ${cells.filter(Boolean).length}`), cells.map((cell, run) => gridCell(bug, cell, run)));
    }));
    replace(status, `${whole(rows.length)} of ${count(data.bugs.length, "bug")}`);
    more.hidden = rows.length <= limit;
    columns.forEach(([key], i) => head.cells[i].setAttribute("aria-sort", key !== grid.sort ? "none" : grid.falling ? "descending" : "ascending"));
  };
  const columns = [["bug", "Bug"], ["size", "Size"], ...(data.runs.length > 1 ? [["repaired", "Repaired by"]] : []), ...data.runs.map((run) => [run.key, run.name])];
  fill(head, null, columns.map(([key, title]) => el("th", { scope: "col" }, button(title, () => {
    const falling = grid.sort === key ? !grid.falling : key === "repaired";
    Object.assign(grid, { sort: key, falling: falling ? "yes" : "" });
    draw();
  }))));
  const bound = (key, node) => fill(Object.assign(node, { id: "filter-" + key, value: grid[key] }), { on: { input() { grid[key] = node.value; draw(); } } }, []);
  const choice = (key, all, values) => bound(key, el("select", { "aria-label": all }, el("option", { value: "" }, all), values.map((value) => el("option", { value }, value))));
  draw(Math.max(grid.limit, pageOfRows));
  return [
    el("div.filters", { role: "search" },
      bound("text", el("input", { type: "search", placeholder: "Filter by name  ( / )", "aria-label": "Filter by name" })),
      choice("show", "Any result", [...gridViews().keys()]),
      choice("project", "Any project", [...new Set(data.bugs.map((bug) => bug.project))].sort(byName)),
      choice("size", "Any size", sizes), status),
    el("div.card.scroll.flush", null, el("table.grid", null, el("thead", null, head), body)),
    el("div.under", null, el("p.legend", null, "Each tick is a candidate:", outcomes.filter((o) => data.outcomes.includes(o)).map((o) => el("span", { style: { "--colour": colour(o) } }, words(o)))), more),
  ];
}
