// The views of figures: the repair runs' overview, and the localization evaluations.

function notices() {
  const few = 4, list = (lines) => el("ul", null, lines.map((line) => el("li", null, line)));
  const box = (spec, title, lines) => lines?.length > 0 && el(spec, null, el("h2", null, title), list(lines.slice(0, few)),
    lines.length > few && fold("details", `${whole(lines.length - few)} more`, () => list(lines.slice(few))));
  return [box("section.notice.bad", "Could not be read", data.problems), box("section.notice", "Read with care", data.warnings)];
}

function tiles(f) {
  const tile = (title, value, note) => el("div.card.tile", null, el("dt", null, title), el("dd", null, el("strong", null, value), el("span", null, note)));
  const rate = f.rate_admitted, tokens = f.prompt_tokens + f.reply_tokens;
  return el("dl.tiles", null,
    tile("Repaired", `${whole(f.repaired)} of ${whole(f.admitted)}`, `admitted; ${whole(f.selected)} selected, ${count(f.errors, "error")}`),
    tile("Of admitted", rate == null ? "–" : percent(rate), rate == null ? "no bug was admitted" : `95% interval ${f.interval_admitted.map(percent).join(" to ")}`),
    f.correct == null ? tile("Match the reference", whole(f.matches_reference), "but for comments and layout") : tile("Correct", whole(f.correct), `as marked; ${whole(f.unreviewed)} to review`),
    f.resolved != null && tile("Resolved", `${whole(f.resolved)} of ${whole(f.selected)}`, "selected, by SWE-bench’s rules"),
    tile("Candidates", whole(f.candidates), `${whole(f.outcomes.plausible ?? 0)} plausible`),
    tokens > 0 && tile("Tokens", short(tokens), `${short(f.prompt_tokens)} prompt, ${short(f.reply_tokens)} reply`),
    tile("Time", duration(f.seconds), "summed over the bugs"));
}

// The runs by how many bugs they repaired, and then by what that cost.
function standings() {
  const work = (f) => f.time.model + f.time.tests, all = data.runs.map((run) => run.figures).sort((a, b) => b.repaired - a.repaired || work(a) - work(b));
  const columns = [
    ["Run", (f) => f.name], ["Repaired", (f) => `${whole(f.repaired)} of ${whole(f.selected)}`], ["Resolved", (f) => f.resolved], ["Correct", (f) => f.correct],
    ["Match the reference", (f) => f.matches_reference], ["Candidates", (f) => whole(f.candidates)], ["Tokens", (f) => short(f.prompt_tokens + f.reply_tokens)],
    ["Model and tests", (f) => duration(work(f)) + (f.cached_verdicts ? `, ${whole(f.cached_verdicts)} cached` : "")],
  ].filter(([, cell]) => all.some((f) => cell(f) != null));
  return sheet({ name: "standings", title: "Which run repaired most", keys: 1, head: columns.map(([title]) => title), rows: all.map((f) => columns.map(([, cell]) => cell(f) ?? "–")) });
}

const costs = {
  tokens: { title: "Tokens", axis: "Tokens spent on the bug", of: (cost) => cost.tokens },
  candidates: { title: "Candidates", axis: "Candidates tried on the bug", of: (cost) => cost.candidates },
  seconds: { title: "Seconds", axis: "Seconds of the model and the tests on the bug", of: (cost) => cost.model_seconds + cost.test_seconds },
};

// With few runs, the curves stand beside two charts of bars.
const fewRuns = data.runs.length <= 4;

function costCurves(unit) {
  const lines = data.runs.map((run, index) => {
    const cells = run.cells.filter(Boolean), paid = cells.filter((c) => c.to_repair).map((c) => costs[unit].of(c.to_repair)).sort((a, b) => a - b);
    return { name: run.name, index, points: paid.map((cost, i) => [cost, i + 1]), end: most([...paid, ...cells.map((c) => costs[unit].of(c.spent))]) };
  });
  return curves(`Repairs against ${unit} spent`, lines.filter((l) => l.end > 0 || l.points.length > 0),
    { xTitle: costs[unit].axis, yTitle: "Bugs repaired", wholeX: unit !== "seconds", height: fewRuns ? Math.max(150, 92 * data.runs.length + 36) : 216 });
}

function costFigure() {
  const spends = (run) => run.figures.prompt_tokens + run.figures.reply_tokens > 0;
  const units = Object.keys(costs).filter((unit) => unit !== "tokens" || data.runs.some(spends));
  const holder = el("div"), note = el("span"), cached = sum(data.runs.map((run) => run.figures.cached_verdicts ?? 0));
  const show = (unit) => {
    replace(holder, costCurves(unit));
    replace(note, "A curve rises at what each bug had cost by its first plausible patch, and ends at the most that any bug cost.",
      unit === "tokens" && !data.runs.every(spends) && " Runs without a model spend no tokens, and stay at the left edge.",
      unit === "seconds" && cached > 0 && ` ${count(cached, "verdict")} came from the cache, and took no time.`);
  };
  const choice = el("select", { "aria-label": "Measure of cost", on: { change: () => show(choice.value) } }, units.map((unit) => el("option", { value: unit }, costs[unit].title)));
  show((choice.value = data.runs.every(spends) ? "tokens" : "candidates"));
  const node = figure("repairs-by-cost", "Repairs against cost", holder, note, choice);
  node.classList.toggle("tall", fewRuns);
  return node;
}

function stackFigure(name, title, keys, partsOf, totalOf, show, note) {
  const rows = data.runs.map((run) => ({ name: run.name, parts: new Map(Object.entries(partsOf(run.figures))), total: totalOf(run.figures) }));
  return figure(name, title, stacks(title, rows, keys, show), note);
}

function overview() {
  const seen = new Set([...outcomes, ...data.runs.flatMap((run) => Object.keys(run.figures.outcomes))]);
  const times = [["prepare", "image and admission", "regression"], ["model", "model", "not_applied"], ["tests", "compiling and tests", "trigger_failed"], ["other", "waiting and the rest", "unrepaired"]];
  const rates = data.runs.map((run) => ({ name: run.name, share: run.figures.rate_admitted, interval: run.figures.interval_admitted }));
  return [
    data.runs.length === 1 ? tiles(data.runs[0].figures) : standings(),
    notices(),
    el("div.figures", null,
      costFigure(),
      figure("rates", "Repair rate", whiskers("Repair rate", rates, "Admitted bugs with a plausible patch, and the 95% interval")),
      stackFigure("bugs", "What became of each bug", [...states].map(([id, name]) => ({ id, name, colour: colour(id) })),
        (f) => f.states, (f) => `${whole(f.repaired)} of ${whole(f.selected)} repaired`, whole),
      stackFigure("outcomes", "What became of each candidate", [...seen].map((id) => ({ id, name: words(id), colour: colour(id) })),
        (f) => f.outcomes, (f) => count(f.candidates, "candidate"), whole),
      stackFigure("time", "Where the time went", times.map(([id, name, like]) => ({ id, name, colour: colour(like) })),
        (f) => f.time, (f) => duration(sum(Object.values(f.time))), duration, "Summed over bugs and candidates. Work overlaps, so a run ends sooner than this.")),
    el("div.sheets", null, data.sheets.filter((s) => !s.localization).map(sheet)),
  ];
}

function localization() {
  const axes = { xTitle: "k, the files read from the top", yTitle: "Reports with a faulty file in the top k", share: true };
  const drawn = data.evaluations.map((e, i) => [
    figure(`hit-at-k-${i + 1}`, `Hit@k: ${e.name}`, curves("Hit@k", e.rankers.map((r) => ({ name: r.name, points: r.curve, end: e.depth })), axes)),
    figure(`hit-at-1-${i + 1}`, `Hit@1: ${e.name}`, whiskers("Hit@1", e.rankers.map((r) => ({ ...r, share: r.curve[0][1] })), "Reports with a faulty file first, and the 95% interval")),
  ]);
  return [data.runs.length === 0 && notices(), el("div.figures", null, drawn), el("div.sheets", null, data.sheets.filter((s) => s.localization).map(sheet))];
}
