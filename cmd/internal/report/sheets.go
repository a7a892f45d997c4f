package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// tables are a report's, in order. One that has no rows is left out.
var tables = []struct {
	name  string
	build func(*Findings) Sheet
}{
	{"repairs", (*Findings).repairsSheet},
	{"resolved", (*Findings).resolvedSheet},
	{"verdicts", (*Findings).disagreementsSheet},
	{"bugs", (*Findings).bugsSheet},
	{"errors", (*Findings).errorsSheet},
	{"comparison", func(f *Findings) Sheet {
		return comparisonSheet("Runs compared on the bugs that they share", f.Comparisons)
	}},
	{"alone", (*Findings).aloneSheet},
	{"seeds", (*Findings).seedsSheet},
	{"pass", (*Findings).passSheet},
	{"stages", (*Findings).stagesSheet},
	{"sizes", (*Findings).sizesSheet},
	{"correct", (*Findings).correctSheet},
	{"projects", (*Findings).projectsSheet},
	{"patches", (*Findings).patchesSheet},
	{"flags", (*Findings).flagsSheet},
	{"cost", (*Findings).costSheet},
	{"localization", (*Findings).rankersSheet},
	{"rankers", (*Findings).rankerComparisonSheet},
}

// TableNames lists the tables that a report can have.
func TableNames() []string {
	var names []string
	for _, t := range tables {
		names = append(names, t.name)
	}
	return names
}

// Sheets returns the named tables, or with no names all, less those that have no rows.
func (f *Findings) Sheets(names ...string) []Sheet {
	sheets := []Sheet{}
	for _, t := range tables {
		if s := t.build(f); len(s.Rows) > 0 && (len(names) == 0 || slices.Contains(names, t.name)) {
			s.Name, s.Localization = t.name, t.name == "localization" || t.name == "rankers"
			sheets = append(sheets, s)
		}
	}
	return sheets
}

func (f *Findings) labelled() bool { return len(f.Runs) > 0 && f.Runs[0].Correct != nil }

func (f *Findings) repairsSheet() Sheet {
	s := Sheet{Title: "Repairs", Keys: 2, Head: []string{"Run", "Localization", "Repaired", "Selected", "Of selected", "Admitted", "Of admitted", "Errors"}, Notes: []string{
		"Repaired means plausible: a patch passed every admitted test, and may still be wrong. In brackets: Wilson's 95% interval.",
	}}
	if f.labelled() {
		s.Head = append(s.Head, "Correct", "Unreviewed")
		s.Notes = append(s.Notes, "Correct counts the bugs with a plausible patch that a reader marked so.")
	}
	for _, r := range f.Runs {
		row := []any{r.Name, strings.Join(byCount(r.Localization), ", "), r.Repaired, r.Selected, withInterval(r.RateSelected, r.IntervalSelected),
			r.Admitted, withInterval(r.RateAdmitted, r.IntervalAdmitted), r.Errors}
		if f.labelled() {
			row = append(row, *r.Correct, *r.Unreviewed)
		}
		s.add(row...)
	}
	if slices.ContainsFunc(f.Runs, func(r Figures) bool { return r.Localization["perfect"] > 0 }) {
		s.Notes = append(s.Notes, "Perfect localization takes the faulty lines from the reference fix.")
	}
	return s
}

// byCount lists the keys, that with the highest count first.
func byCount(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
}

// bugsSheet has no rows if every bug was simply repaired or not.
func (f *Findings) bugsSheet() Sheet {
	s := Sheet{Title: "What became of each bug", Keys: 1, Head: []string{"Run", "Repaired", "Not repaired"}}
	shown := []State{Repaired, Unrepaired}
	for _, c := range []struct {
		state State
		title string
	}{{NoPatch, "No patch"}, {Untested, "Not judged"}, {NotAdmitted, "Not admitted"}, {Failed, "Error"}, {Pending, "Pending"}, {Damaged, "Damaged"}} {
		if slices.ContainsFunc(f.Runs, func(r Figures) bool { return r.States[c.state] > 0 }) {
			shown, s.Head = append(shown, c.state), append(s.Head, c.title)
		}
	}
	for _, r := range f.Runs {
		row := []any{r.Name}
		for _, state := range shown {
			row = append(row, r.States[state])
		}
		if len(shown) > 2 {
			s.add(row...)
		}
	}
	return s
}

func (f *Findings) errorsSheet() Sheet {
	s := Sheet{Title: "Errors", Keys: 3, Head: []string{"Run", "Bug", "Cause"}}
	for _, r := range f.Runs {
		for _, bug := range slices.Sorted(maps.Keys(r.ErrorDetails)) {
			s.add(r.Name, bug, r.ErrorDetails[bug])
		}
	}
	return s
}

func comparisonSheet(title string, pairs []Comparison) Sheet {
	s := Sheet{Title: title, Keys: 2, Head: []string{"A", "B", "Shared", "Left out", "Both", "Only A", "Only B", "A - B, points", "p"}, Notes: []string{
		"Shared are the bugs that both have a result for; those left out were selected by both, but one has none.",
		"p is that of McNemar's exact test, two-sided. In brackets: Agresti and Min's 95% interval.",
	}}
	if len(pairs) > 1 {
		s.Head, s.Notes = append(s.Head, "Holm's p"), append(s.Notes, fmt.Sprintf("Holm's p allows for testing %d pairs.", len(pairs)))
	}
	for _, c := range pairs {
		row := []any{c.A, c.B, c.Shared, c.LeftOut, c.Both, len(c.OnlyA), len(c.OnlyB),
			fmt.Sprintf("%+.1f [%.1f, %.1f]", 100*c.Difference, 100*c.Interval[0], 100*c.Interval[1]), pValue(c.P), pValue(c.PHolm)}
		s.add(row[:len(s.Head)]...)
	}
	return s
}

func (f *Findings) aloneSheet() Sheet {
	s := Sheet{Title: "Repaired by one run alone", Keys: 3, Head: []string{"Run", "Count", "Bugs"}}
	for _, a := range f.Alone {
		s.add(a.Name, len(a.Bugs), strings.Join(a.Bugs, ", "))
		s.Notes = []string{fmt.Sprintf("Out of %s that every run has a result for.", Count(a.Shared, "bug"))}
	}
	return s
}

func (f *Findings) seedsSheet() Sheet {
	s := Sheet{Title: "Spread over seeds", Keys: 1, Head: []string{"Runs", "Seeds", "Bugs", "Mean repaired", "SD", "Least", "Most", "Mean rate", "By any", "By every"}, Notes: []string{
		"For runs that differ only in their seed, on the bugs that all have a result for. SD is the sample standard deviation.",
	}}
	for _, g := range f.Seeds {
		s.add(g.Name, len(g.Seeds), g.Bugs, fmt.Sprintf("%.1f", g.Mean), fmt.Sprintf("%.1f", g.Deviation), slices.Min(g.Repaired), slices.Max(g.Repaired),
			fmt.Sprintf("%.1f%%", 100*g.Mean/float64(g.Bugs)), g.Any, g.Every)
	}
	return s
}

func (f *Findings) passSheet() Sheet {
	s := Sheet{Title: "pass@k", Keys: 1, Head: []string{"Run", "k", "pass@k", "Bugs", "With fewer than k"}, Notes: []string{
		"The chance that k of a bug's candidates, drawn at random from all stages, hold a plausible one. A bug with fewer gives all that it has.",
	}}
	for _, r := range f.Runs {
		for _, p := range r.PassAt {
			s.add(r.Name, p.K, withInterval(&p.Rate, &p.Interval), p.Bugs, p.Short)
		}
	}
	return s
}

func (f *Findings) stagesSheet() Sheet {
	s := Sheet{Title: "By stage", Keys: 2, Head: []string{"Run", "Stage", "Bugs reached", "Repaired", "Candidates", "Plausible", "Prompt tokens", "Reply tokens"}, Notes: []string{
		"A bug counts as repaired by the stage of its first plausible patch.",
	}}
	for _, r := range f.Runs {
		for _, t := range r.ByStage {
			s.add(r.Name, t.Name, t.Reached, t.Repaired, t.Candidates, t.Plausible, t.PromptTokens, t.ReplyTokens)
		}
	}
	return s
}

func (t Tally) fraction() string { return fmt.Sprintf("%d/%d", t.Repaired, t.Admitted) }

// bySize has a row for each run, with a cell for each class and then the run's totals.
func (f *Findings) bySize(title string, cell func(Tally) any) Sheet {
	s := Sheet{Title: title, Keys: 1, Head: slices.Concat([]string{"Run"}, sizeClasses, []string{"Plausible", "Matches reference"})}
	if f.labelled() {
		s.Head = append(s.Head, "Correct")
	}
	for _, r := range f.Runs {
		row := []any{r.Name}
		for _, class := range sizeClasses {
			row = append(row, cell(r.BySize[class]))
		}
		if row = append(row, r.Repaired, r.Matches); f.labelled() {
			row = append(row, *r.Correct)
		}
		s.add(row...)
	}
	return s
}

func (f *Findings) sizesSheet() Sheet {
	s := f.bySize("By size of the reference fix", func(t Tally) any { return t.fraction() })
	s.Notes = []string{
		"Repaired/admitted. SL is a single line, SH a single hunk, SM and MM one method or several, SF and MF one file or several; the classes overlap.",
		"A patch matches the reference if it gives the same syntax tree.",
	}
	return s
}

func (f *Findings) correctSheet() Sheet {
	if !f.labelled() {
		return Sheet{}
	}
	return f.bySize("Correct, by size of the reference fix", func(t Tally) any { return *t.Correct })
}

// across has a column for each run.
func (f *Findings) across(title string, head ...string) Sheet {
	for _, r := range f.Runs {
		head = append(head, r.Name)
	}
	return Sheet{Title: title, Keys: 1, Head: head}
}

func (f *Findings) addAcross(s *Sheet, cell func(Figures) any, row ...any) {
	for _, r := range f.Runs {
		row = append(row, cell(r))
	}
	s.add(row...)
}

func (f *Findings) projectsSheet() Sheet {
	s, selected := f.across("By project", "Project", "Selected"), map[string]int{}
	s.Notes = []string{"Repaired/admitted."}
	for _, r := range f.Runs {
		for project, t := range r.ByProject {
			selected[project] = max(selected[project], t.Selected)
		}
	}
	for _, project := range slices.Sorted(maps.Keys(selected)) {
		f.addAcross(&s, func(r Figures) any {
			switch t := r.ByProject[project]; {
			case t.Selected == 0:
				return none
			case t.Errors > 0:
				return fmt.Sprintf("(%s) %s", Count(t.Errors, "error"), t.fraction())
			default:
				return t.fraction()
			}
		}, project, selected[project])
	}
	return s
}

func (f *Findings) patchesSheet() Sheet {
	s, totals := f.across("Patches produced", "Candidates"), map[string]int{}
	for _, r := range f.Runs {
		for outcome, n := range r.Outcomes {
			totals[outcome] += n
		}
	}
	if len(totals) > 0 {
		f.addAcross(&s, func(r Figures) any { return r.Candidates }, "all")
		f.addAcross(&s, func(r Figures) any { return r.Patches }, "with a diff")
		f.addAcross(&s, func(r Figures) any { return r.Distinct }, "distinct diffs")
	}
	for _, outcome := range byCount(totals) {
		f.addAcross(&s, func(r Figures) any { return r.Outcomes[outcome] }, outcome)
	}
	return s
}

func (f *Findings) costSheet() Sheet {
	s := Sheet{Title: "Tokens and time", Keys: 1, Head: []string{"Run", "Prompt tokens", "Reply tokens", "Tokens a repair", "Time", "Image", "Model", "Tests"}, Notes: []string{
		"Time is summed over the bugs, which overlap, and so do a bug's model calls and tests.",
	}}
	for _, r := range f.Runs {
		var each any = none
		if tokens := r.PromptTokens + r.ReplyTokens; r.Repaired > 0 && tokens > 0 {
			each = tokens / r.Repaired
		}
		s.add(r.Name, r.PromptTokens, r.ReplyTokens, each, span(r.Seconds), span(r.Time.Prepare), span(r.Time.Model), span(r.Time.Tests))
		if r.Cached > 0 {
			s.Notes = append(s.Notes, fmt.Sprintf("%s had %s from the cache, which took no time; --no-cache gives the full cost.", r.Name, Count(r.Cached, "verdict")))
		}
	}
	return s
}
