package report

import (
	"slices"

	"drydock/cmd/internal/scores"
	"drydock/internal/store"
)

// Findings are all that a report says of a study.
type Findings struct {
	Runs        []Figures
	Seeds       []Seeds
	Comparisons []Comparison
	Alone       []Alone
	Rankers     []RankerFigures
	// RankerComparisons are on hit@1.
	RankerComparisons []Comparison
	Warnings          []Warning
	Problems          []Problem

	flagged       []flaggedPatch
	disagreements []disagreement
}

// Findings works out the study's figures.
func (s *Study) Findings() *Findings {
	f := &Findings{Seeds: seedsOf(s.Runs), Alone: alone(s.Runs), Problems: s.Problems}
	var sides []side
	for _, r := range s.Runs {
		f.Runs = append(f.Runs, figuresOf(r, s.Labels))
		sides = append(sides, r.side())
		f.flagged = append(f.flagged, r.flagged()...)
		f.disagreements = append(f.disagreements, r.disagreements()...)
	}
	f.Comparisons = compare(sides)
	f.addEvaluations(s.Evaluations)
	f.Warnings = s.warnings(f.Runs)
	return f
}

// side is one of the things compared: its bugs, and its result on those that have one.
type side struct {
	name string
	bugs []string
	won  map[string]bool
}

func (r *Run) side() side {
	s := side{name: r.Name, bugs: r.Folder.Manifest.Bugs, won: map[string]bool{}}
	for _, e := range where(r.Entries, (*Entry).judged) {
		s.won[e.Bug] = e.Repaired
	}
	return s
}

// Comparison sets two runs side by side on the bugs that both have a result for.
type Comparison struct {
	A      string `json:"a"`
	B      string `json:"b"`
	Shared int    `json:"shared"`
	// LeftOut counts the bugs that both selected, but that one has no result for.
	LeftOut int      `json:"left_out"`
	Both    int      `json:"both"`
	OnlyA   []string `json:"only_a"`
	OnlyB   []string `json:"only_b"`
	Neither int      `json:"neither"`
	// Difference is A's rate less B's.
	Difference float64         `json:"difference"`
	Interval   scores.Interval `json:"interval"`
	// P is that of McNemar's exact test, and PHolm allows for the report's other pairs.
	P     float64 `json:"p"`
	PHolm float64 `json:"p_holm"`
}

// compare leaves out the pairs that share no result.
func compare(sides []side) []Comparison {
	var all []Comparison
	var ps []float64
	for i, a := range sides {
		for _, b := range sides[i+1:] {
			if c := pair(a, b); c.Shared > 0 {
				all, ps = append(all, c), append(ps, c.P)
			}
		}
	}
	for i, p := range holm(ps) {
		all[i].PHolm = p
	}
	return all
}

func pair(a, b side) Comparison {
	c := Comparison{A: a.name, B: b.name, OnlyA: []string{}, OnlyB: []string{}}
	selected := map[string]bool{}
	for _, bug := range b.bugs {
		selected[bug] = true
	}
	for _, bug := range a.bugs {
		wonA, hasA := a.won[bug]
		wonB, hasB := b.won[bug]
		switch {
		case !selected[bug]:
		case !hasA || !hasB:
			c.LeftOut++
		case wonA && wonB:
			c.Both++
		case wonA:
			c.OnlyA = append(c.OnlyA, bug)
		case wonB:
			c.OnlyB = append(c.OnlyB, bug)
		default:
			c.Neither++
		}
	}
	onlyA, onlyB := len(c.OnlyA), len(c.OnlyB)
	if c.Shared = c.Both + onlyA + onlyB + c.Neither; c.Shared > 0 {
		c.Difference, c.Interval, c.P = float64(onlyA-onlyB)/float64(c.Shared), pairedInterval(onlyA, onlyB, c.Shared), mcNemar(onlyA, onlyB)
	}
	return c
}

// Alone names the bugs that one run repaired and no other, of those that all share.
type Alone struct {
	Name   string   `json:"name"`
	Shared int      `json:"shared"`
	Bugs   []string `json:"bugs"`
}

// sharedBugs are those that every run has a result for.
func sharedBugs(all []*Run) []string {
	return where(all[0].Folder.Manifest.Bugs, func(bug string) bool {
		return !slices.ContainsFunc(all, func(r *Run) bool { return !r.Entry(bug).judged() })
	})
}

func repairers(all []*Run, bug string) int {
	return len(where(all, func(r *Run) bool { return r.Entry(bug).Repaired }))
}

func alone(all []*Run) []Alone {
	if len(all) < 2 {
		return nil
	}
	var found []Alone
	if shared := sharedBugs(all); len(shared) > 0 {
		single := where(shared, func(bug string) bool { return repairers(all, bug) == 1 })
		for _, r := range all {
			found = append(found, Alone{r.Name, len(shared), where(single, func(bug string) bool { return r.Entry(bug).Repaired })})
		}
	}
	return found
}

// Seeds is the spread over runs that differ only in their seed, on the bugs that all
// have a result for.
type Seeds struct {
	Name  string   `json:"name"`
	Runs  []string `json:"runs"`
	Seeds []int64  `json:"seeds"`
	Bugs  int      `json:"bugs"`
	// Repaired has a count for each of Runs.
	Repaired  []int   `json:"repaired"`
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"standard_deviation"`
	// Any counts the bugs that some of the runs repaired, and Every those that all did.
	Any   int `json:"any"`
	Every int `json:"every"`
}

// setup stands for all that a run was asked to do, but for its seed.
func (r *Run) setup() string {
	return store.Key(r.Method(), r.Model.Name, r.Model.Digest, r.settings, slices.Sorted(slices.Values(r.Folder.Manifest.Bugs)))
}

func seedsOf(all []*Run) []Seeds {
	var found []Seeds
	for _, group := range groupBy(where(all, func(r *Run) bool { return !r.validates() }), (*Run).setup) {
		s := Seeds{Name: group[0].family}
		// A second run with one seed, such as a replay, is no further sample.
		var distinct []*Run
		for _, r := range group {
			if seed := r.Folder.Manifest.Seed; !slices.Contains(s.Seeds, seed) {
				distinct, s.Runs, s.Seeds = append(distinct, r), append(s.Runs, r.Name), append(s.Seeds, seed)
			}
		}
		shared := sharedBugs(distinct)
		if s.Bugs = len(shared); len(distinct) < 2 || s.Bugs == 0 {
			continue
		}
		for _, r := range distinct {
			s.Repaired = append(s.Repaired, len(where(shared, func(bug string) bool { return r.Entry(bug).Repaired })))
		}
		s.Mean, s.Deviation = spread(s.Repaired)
		s.Any = len(where(shared, func(bug string) bool { return repairers(distinct, bug) > 0 }))
		s.Every = len(where(shared, func(bug string) bool { return repairers(distinct, bug) == len(distinct) }))
		found = append(found, s)
	}
	return found
}
