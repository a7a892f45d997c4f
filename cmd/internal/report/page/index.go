package page

import (
	"slices"

	"drydock/cmd/internal/report"
	"drydock/cmd/internal/scores"
	"drydock/internal/clean"
	"drydock/internal/store"
)

// index is all that the page shows before a story is opened. Its script calls it data.
type index struct {
	// ID tells the page from others. It stays the same while a run grows.
	ID            string         `json:"id"`
	Bugs          []bug          `json:"bugs"`
	Runs          []run          `json:"runs"`
	Outcomes      []string       `json:"outcomes"`
	Evaluations   []evaluation   `json:"evaluations"`
	Sheets        []report.Sheet `json:"sheets"`
	Warnings      []string       `json:"warnings"`
	Problems      []string       `json:"problems"`
	Marks         []report.Mark  `json:"marks"`
	LabelsVersion int            `json:"labels_version"`
}

type bug struct {
	ID       string   `json:"id"`
	Project  string   `json:"project"`
	Language string   `json:"language"`
	Size     []string `json:"size"`
}

type run struct {
	// Key stands for the run in an address, whatever other runs the page has.
	Key     string         `json:"key"`
	Name    string         `json:"name"`
	Figures report.Figures `json:"figures"`
	// Cells has one for each of Bugs, which is nil where the run did not select it.
	Cells []*cell `json:"cells"`
}

type cell struct {
	State   report.State `json:"state"`
	Failed  bool         `json:"failed,omitempty"`
	Detail  string       `json:"detail,omitempty"`
	Matches bool         `json:"matches,omitempty"`
	// Outcomes are the candidates', as places in the index's list.
	Outcomes  []int        `json:"outcomes,omitempty"`
	Plausible []string     `json:"plausible,omitempty"`
	Flags     []string     `json:"flags,omitempty"`
	Resolved  *bool        `json:"resolved,omitempty"`
	Spent     report.Cost  `json:"spent"`
	ToRepair  *report.Cost `json:"to_repair,omitempty"`
	// Story counts from 1.
	Story int `json:"story,omitempty"`
}

type evaluation struct {
	Name    string   `json:"name"`
	Depth   int      `json:"depth"`
	Rankers []ranker `json:"rankers"`
}

type ranker struct {
	Name  string       `json:"name"`
	Curve [][2]float64 `json:"curve"`
	// Interval is that of hit@1.
	Interval scores.Interval `json:"interval"`
}

// indexOf asks storyOf for the number of each entry's story, in a fixed order.
func indexOf(study *report.Study, findings *report.Findings, storyOf func(*report.Entry) int) *index {
	x := &index{
		Bugs: bugsOf(study), Runs: []run{}, Outcomes: []string{}, Evaluations: []evaluation{},
		Sheets: findings.Sheets(), Marks: study.Labels.Marks(), LabelsVersion: report.LabelsVersion,
	}
	identity := []any{x.Marks}
	for i, r := range study.Runs {
		identity = append(identity, r.Name, r.Folder.Manifest.Started)
		figures, cells := findings.Runs[i], make([]*cell, len(x.Bugs))
		figures.Run = "" // A page is for passing on, and a path is not.
		for n, b := range x.Bugs {
			if e := r.Entry(b.ID); e != nil {
				cells[n] = x.cellOf(e)
				cells[n].Story = storyOf(e)
			}
		}
		x.Runs = append(x.Runs, run{x.keyOf(r), r.Name, figures, cells})
	}
	x.ID = store.Key(identity...)
	for _, e := range study.Evaluations {
		drawn := evaluation{Name: e.Name, Depth: slices.Max(scores.Cutoffs), Rankers: []ranker{}}
		for _, r := range findings.Rankers {
			if r.Name == e.Name && r.N > 0 {
				drawn.Rankers = append(drawn.Rankers, ranker{r.Ranker, e.Curve(r.Ranker, drawn.Depth), r.Intervals["hit_at_1"]})
			}
		}
		x.Evaluations = append(x.Evaluations, drawn)
	}
	for _, w := range findings.Warnings {
		x.Warnings = append(x.Warnings, w.Text)
	}
	for _, p := range findings.Problems {
		x.Problems = append(x.Problems, p.Detail)
	}
	return x
}

func (x *index) keyOf(r *report.Run) string {
	m := r.Folder.Manifest
	key := "r" + store.Key(m.Started, m.Seed, r.Method(), r.Model.Name)[:8]
	// A run that is named twice, or a copy of one, has the same.
	for slices.ContainsFunc(x.Runs, func(other run) bool { return other.Key == key }) {
		key += "x"
	}
	return key
}

// bugsOf lists every run's bugs once, with the most that any run knows of each.
func bugsOf(study *report.Study) []bug {
	bugs, places := []bug{}, map[string]int{}
	for _, r := range study.Runs {
		for _, e := range r.Entries {
			if _, known := places[e.Bug]; !known {
				places[e.Bug], bugs = len(bugs), append(bugs, bug{ID: e.Bug, Project: report.Project(e.Bug)})
			}
			if b := &bugs[places[e.Bug]]; b.Language == "" || len(e.Size) > len(b.Size) {
				b.Language, b.Size = e.Language, e.Size
			}
		}
	}
	return bugs
}

func (x *index) cellOf(e *report.Entry) *cell {
	c := &cell{
		State: e.State, Failed: e.Erred(), Detail: clean.Line(e.Detail, 200), Matches: e.Matches(), Plausible: e.Plausible(),
		Flags: e.Flags(), Resolved: e.Resolved, Spent: e.Spent, ToRepair: e.ToRepair,
	}
	for _, s := range e.Samples {
		if !slices.Contains(x.Outcomes, s.Outcome) {
			x.Outcomes = append(x.Outcomes, s.Outcome)
		}
		c.Outcomes = append(c.Outcomes, slices.Index(x.Outcomes, s.Outcome))
	}
	return c
}
