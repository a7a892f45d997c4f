// The views of figures: the repair runs' overview, and the localization evaluations.

function notices() {
  const box = (spec, title, lines) => lines?.length > 0 &&
    el(spec, null, el("h2", null, title), el("ul", { tabindex: lines.length > 6 && 0 }, lines.map((line) => el("li", null, line))));
  return [box("section.notice.bad", "Could not be read", data.problems), box("section.notice", "Read with care", data.warnings)];
}

function tiles(f) {
  const tile = (title, value, note) => el("div.card.tile", null, el("dt", null, title), el("dd", null, el("strong", null, value), el("span", null, note)));
  const rate = f.rate_admitted, tokens = f.prompt_tokens + f.reply_tokens;
  return el("dl.tiles", null,
    tile("Repaired", `${whole(f.repaired)} of ${whole(f.admitted)}`, `admitted; ${whole(f.selected)} selected, ${count(f.errors, "error")}`),
    tile("Of admitted", rate == null ? "–" : percent(rate), rate == null ? "no bug was admitted" : `95% interval ${f.interval_admitted.map(percent).join(" to ")}`),
    f.correct == null ? tile("Match the reference", whole(f.matches_reference), "but for comments and layout") : tile("Correct", whole(f.correct), `as marked; ${whole(f.unreviewed)} to review`),
    tile("Candidates", whole(f.candidates), `${whole(f.outcomes.plausible ?? 0)} plausible`),
    tokens > 0 && tile("Tokens", short(tokens), `${short(f.prompt_tokens)} prompt, ${short(f.reply_tokens)} reply`),
    tile("Time", duration(f.seconds), "summed over the bugs"));
}

const costs = {
  tokens: { title: "Tokens", axis: "Tokens spent on the bug" },
  candidates: { title: "Candidates", axis: "Candidates tried on the bug" },
  seconds: { title: "Seconds", axis: "Seconds spent on the bug’s candidates" },
};

// With few runs, the curves stand beside two charts of bars.
const fewRuns = data.runs.length <= 4;

function costCurves(unit) {
  const lines = data.runs.map((run, index) => {
    const cells = run.cells.filter(Boolean), paid = cells.filter((c) => c.to_repair).map((c) => c.to_repair[unit]).sort((a, b) => a - b);
    return { name: run.name, index, points: paid.map((cost, i) => [cost, i + 1]), end: most([...paid, ...cells.map((c) => c.spent[unit])]) };
  });
  return curves(`Repairs against ${unit} spent`, lines.filter((l) => l.end > 0),
    { xTitle: costs[unit].axis, yTitle: "Bugs repaired", wholeX: unit !== "seconds", height: fewRuns ? Math.max(150, 92 * data.runs.length + 36) : 216 });
}

function costFigure() {
  const spends = (run) => run.figures.prompt_tokens + run.figures.reply_tokens > 0;
  const units = Object.keys(costs).filter((unit) => unit !== "tokens" || data.runs.some(spends));
  const holder = el("div"), note = el("span");
  const show = (unit) => {
    replace(holder, costCurves(unit));
    replace(note, "A curve rises at what each bug had cost by its first plausible patch, and ends at the most that any bug cost.",
      unit === "tokens" && !data.runs.every(spends) && " Runs without a model spend no tokens, and show under the other measures.");
  };
  const choice = el("select", { "aria-label": "Measure of cost", on: { change: () => show(choice.value) } }, units.map((unit) => el("option", { value: unit }, costs[unit].title)));
  // Curves that never rise say little, so tokens come first only if some led to a repair.
  const unhelpful = !data.runs.some((run) => spends(run) && run.figures.repaired > 0) && data.runs.some((run) => run.figures.repaired > 0);
  show((choice.value = unhelpful ? "candidates" : units[0]));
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
    notices(),
    data.runs.length === 1 && tiles(data.runs[0].figures),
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
