package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"drydock/cmd/internal/scores"
)

// Evaluation is the result of one `localize eval`.
type Evaluation struct {
	// Name is unique in its study, and Path is as the user gave it.
	Name, Path string
	*scores.Evaluation
}

func (l *loader) readEvaluation(path, given string) error {
	e, err := scores.Read(path)
	if err != nil {
		return err
	}
	for _, line := range e.Damaged {
		l.Problems = append(l.Problems, Problem{line, line + " is damaged"})
	}
	l.Evaluations = append(l.Evaluations, &Evaluation{cmp.Or(given, filepath.Base(e.Dataset)), path, e})
	return nil
}

func nameEvaluations(all []*Evaluation) {
	for _, peers := range groupBy(all, func(e *Evaluation) string { return e.Name }) {
		if len(peers) > 1 {
			for _, e := range peers {
				e.Name += " " + filepath.Base(e.Path)
			}
		}
	}
	number(all, func(e *Evaluation) *string { return &e.Name })
}

// RankerFigures add up one ranker in one evaluation. Their JSON form is the command's.
type RankerFigures struct {
	Name     string `json:"name"`
	Run      string `json:"run"`
	Dataset  string `json:"dataset"`
	Selected int    `json:"selected"`
	scores.Summary
}

func (f *Findings) addEvaluations(all []*Evaluation) {
	var sides []side
	for _, e := range all {
		for _, summary := range e.Summaries() {
			f.Rankers = append(f.Rankers, RankerFigures{e.Name, e.Path, e.Dataset, len(e.Selected), summary})
			s := side{name: summary.Ranker, bugs: e.Selected, won: map[string]bool{}}
			if len(all) > 1 {
				s.name = e.Name + "/" + s.name
			}
			for _, bug := range e.Bugs {
				if r, ok := bug.Rankings[summary.Ranker]; ok {
					s.won[bug.ID] = r.Best == 1
				}
			}
			sides = append(sides, s)
		}
	}
	f.RankerComparisons = compare(sides)
}

// Curve returns [k, hit@k] for k = 1 and for each further k up to depth at which it rises.
func (e *Evaluation) Curve(ranker string, depth int) [][2]float64 {
	n, at := 0, map[int]int{1: 0}
	for _, bug := range e.Bugs {
		if r, ok := bug.Rankings[ranker]; ok {
			if n++; r.Best > 0 && r.Best <= depth {
				at[r.Best]++
			}
		}
	}
	var curve [][2]float64
	hits := 0
	for _, k := range slices.Sorted(maps.Keys(at)) {
		hits += at[k]
		curve = append(curve, [2]float64{float64(k), float64(hits) / float64(max(n, 1))})
	}
	return curve
}

func (w *warnings) ofEvaluation(e *Evaluation) {
	if gap := e.Unfinished(); gap != "" {
		w.add("unfinished", "%s is unfinished, so its figures will change: %s.", e.Name, gap)
	}
	if failed := where(e.Bugs, func(b scores.Bug) bool { return b.Error != "" }); len(failed) > 0 {
		w.add("errors", "%s has %s in error, counted in no figure, such as %s: %s", e.Name, Count(len(failed), "report"), failed[0].ID, failed[0].Error)
	}
	if n := len(where(e.Bugs, func(b scores.Bug) bool { return len(b.Missing) > 0 })); n > 0 {
		w.add("content", "%s lacked the content of some files for %s.", e.Name, Count(n, "report"))
	}
	if n := len(e.Skipped); n > 0 {
		w.add("skipped", "%s skipped %s of its dataset, such as %s", e.Name, Count(n, "bad row"), e.Skipped[0])
	}
}

func (f *Findings) rankersSheet() Sheet {
	s := Sheet{Title: "Localization", Keys: 2, Head: []string{"Evaluation", "Ranker", "Reports", "Errors"}, Notes: []string{
		"Hit@k is the share of reports with a faulty file among the first k. In brackets: 95% intervals.",
	}}
	for _, k := range scores.Cutoffs {
		s.Head = append(s.Head, fmt.Sprint("Hit@", k))
	}
	s.Head = append(s.Head, "MRR", "MAP")
	for _, r := range f.Rankers {
		row := []any{r.Name, r.Ranker, r.N, r.Errors}
		for _, k := range scores.Cutoffs {
			cell := withInterval(new(r.HitAt[k]), new(r.Intervals[fmt.Sprint("hit_at_", k)]))
			if k != 1 && k != 10 {
				cell, _, _ = strings.Cut(cell, " ")
			}
			row = append(row, cell)
		}
		mrr := r.Intervals["mrr"]
		row = append(row, fmt.Sprintf("%.3f [%.3f, %.3f]", r.MRR, mrr[0], mrr[1]), fmt.Sprintf("%.3f", r.MAP))
		for i := 4; i < len(row) && r.N == 0; i++ {
			row[i] = none
		}
		s.add(row...)
	}
	return s
}

func (f *Findings) rankerComparisonSheet() Sheet {
	return comparisonSheet("Rankers compared on hit@1", f.RankerComparisons)
}
