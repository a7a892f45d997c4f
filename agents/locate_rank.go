package agents

import (
	"context"
	"fmt"
	"slices"

	"drydock/bench"
	"drydock/internal/code"
	"drydock/sandbox/judge"
)

// Suspect is a function, or a block of code outside functions, that may hold the fault.
type Suspect struct {
	File  string `json:"file"`
	Name  string `json:"name,omitempty"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	// Score compares only with those of the same ranking. A guess without coverage has none.
	Score float64 `json:"score,omitempty"`
	// Lines are its likeliest.
	Lines   []bench.Location `json:"lines"`
	Reasons []string         `json:"reasons,omitempty"`
}

// Label names the suspect as prompts do.
func (s Suspect) Label() string {
	return code.Unit{Path: s.File, Name: s.Name, Start: s.Start, End: s.End}.Label()
}

func (s Suspect) is(u code.Unit) bool {
	return s.File == u.Path && s.Start == u.Start && s.End == u.End
}

func suspectOf(u code.Unit) Suspect {
	return Suspect{File: u.Path, Name: u.Name, Start: u.Start, End: u.End}
}

// Ranking is where the fault may be, likeliest first.
type Ranking struct {
	// Localization is Covered or, without coverage, Traced or Called. Without a failing test it is Worded.
	Localization string    `json:"localization"`
	Suspects     []Suspect `json:"suspects"`
	// Note says why there is no coverage, or what it lacks.
	Note string `json:"note,omitempty"`
}

// isOrdered reports whether the suspects have scores, and so an order that is worth following.
func (r Ranking) isOrdered() bool { return r.Localization == Covered || r.Localization == Worded }

// Rank finds the likeliest places of the fault. It never looks at the task's Locations.
func (s Setup) Rank(ctx context.Context) (Ranking, error) {
	s.Task.Locations = nil
	r, err := Remember(s, "suspects", Auto, func() (Ranking, error) { return s.rank(ctx) })
	if err == nil && len(r.Suspects) == 0 {
		err = fmt.Errorf("%w (there is no coverage: %s)", ErrNoLocation, r.Note)
	}
	return r, err
}

func (s Setup) rank(ctx context.Context) (Ranking, error) {
	source := s.Task.Source()
	if len(s.Task.Failures) == 0 && s.Probe == nil {
		if suspects, err := source.rankByReport(ctx); err != nil || len(suspects) > 0 {
			return Ranking{Localization: Worded, Suspects: suspects}, err
		}
	}
	coverage := judge.Coverage{Note: "the bug's tests are not at hand"}
	if s.Probe != nil {
		s.Tell("finding the lines that each test runs")
		var err error
		if coverage, err = s.Probe.Coverage(ctx, source.programFiles()); err != nil {
			return Ranking{}, fmt.Errorf("gather coverage: %w", err)
		}
	}
	if len(coverage.Files) > 0 {
		suspects, err := source.rank(ctx, coverage)
		if err != nil || len(suspects) > 0 {
			return Ranking{Covered, suspects, coverage.Note}, err
		}
		coverage.Note = "the failing tests ran no function of the project's source"
	}
	locations, kind, _ := s.Task.Locate() // Rank reports a ranking without suspects.
	r := Ranking{Localization: kind, Note: coverage.Note}
	for _, loc := range locations {
		units, _ := source.Units([]bench.Location{loc})
		for _, u := range units {
			i := slices.IndexFunc(r.Suspects, func(known Suspect) bool { return known.is(u) })
			if i < 0 {
				i, r.Suspects = len(r.Suspects), append(r.Suspects, suspectOf(u))
			}
			r.Suspects[i].Lines = append(r.Suspects[i].Lines, loc)
		}
	}
	return r, nil
}

// RankOf returns the place, from 1, of the first suspect that holds one of the locations, or 0.
func (s *Source) RankOf(r Ranking, locations []bench.Location) int {
	var faulty []code.Unit
	for _, loc := range locations {
		units, _ := s.Units([]bench.Location{loc})
		faulty = append(faulty, units...)
	}
	return 1 + slices.IndexFunc(r.Suspects, func(suspect Suspect) bool { return slices.ContainsFunc(faulty, suspect.is) })
}

// programFiles lists the source files in the task's language that are no tests.
func (s *Source) programFiles() []string {
	return slices.DeleteFunc(s.task.Tree.Paths(), func(path string) bool {
		return code.LanguageOf(path) != s.task.Language || s.isTest(path) || s.task.Tree[path].IsLink()
	})
}
