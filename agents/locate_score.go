package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"drydock/agents/localize"
	"drydock/bench"
	"drydock/internal/code"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

// A function's score is the sum of three signals from 0 to 1, with these weights. They
// were set beforehand, and are fitted to no bugs.
const (
	coverageWeight, traceWeight, textWeight = 1, 0.5, 0.5
	// loadingShare is what a line counts for that ran only while its module was loaded,
	// against one that every test ran.
	loadingShare = 0.5
	// maxSuspectLines is the most lines that single out a part of a function.
	maxSuspectLines = 8
	// maxRanked bounds a ranking, and is the most that --suspects allows.
	maxRanked = 100
)

// ochiai is high for a line that the failing tests run and few others do.
func ochiai(c judge.Coverage, line judge.CoveredLine) float64 {
	if line.Loading {
		return loadingShare * ochiai(c, judge.CoveredLine{Failed: max(c.Failed, 1), Passed: c.Passed})
	}
	return float64(line.Failed) / math.Sqrt(float64(max(c.Failed, 1)*max(line.Failed+line.Passed, 1)))
}

// scored is a unit with what speaks for it.
type scored struct {
	code.Unit
	// lines holds each line's share of the score. best is the line with the highest Ochiai.
	lines map[int]float64
	best  judge.CoveredLine
	// The signals. frame counts from 1, where the error arose.
	ochiai, text float64
	frame        int
}

func (u *scored) score() float64 {
	score := coverageWeight*u.ochiai + textWeight*u.text
	if u.frame > 0 {
		score += traceWeight / float64(u.frame)
	}
	return score
}

// board gathers the scored units.
type board struct {
	*Source
	units map[string]*scored
}

// at returns the unit that holds a line, or nil.
func (b board) at(path string, line int, wanted func(code.Unit) bool) *scored {
	f, err := b.file(path)
	if err != nil {
		return nil
	}
	units := f.UnitAt(line, line, false)
	if len(units) == 0 || !wanted(units[0]) {
		return nil
	}
	label := units[0].Label()
	if b.units[label] == nil {
		b.units[label] = &scored{Unit: units[0], lines: map[int]float64{}}
	}
	return b.units[label]
}

func anyUnit(code.Unit) bool { return true }

func (s *Source) rank(ctx context.Context, c judge.Coverage) ([]Suspect, error) {
	b := board{s, map[string]*scored{}}
	b.addCoverage(c)
	for i, frame := range s.traced() {
		if u := b.at(frame.File, frame.Start, anyUnit); u != nil {
			u.lines[frame.Start] += traceWeight / float64(i+1)
			u.frame = cmp.Or(u.frame, i+1)
		}
	}
	if err := b.addText(ctx); err != nil {
		return nil, err
	}
	// Functions that only ever run together tie. The one nearer to the test goes first.
	called := s.called()
	nearness := func(u *scored) int {
		if i := slices.Index(called, bench.Location{File: u.Path, Start: u.Start, End: u.End}); i >= 0 {
			return i
		}
		return len(called)
	}
	units := slices.SortedFunc(maps.Values(b.units), func(x, y *scored) int {
		return cmp.Or(cmp.Compare(y.score(), x.score()), nearness(x)-nearness(y), strings.Compare(x.Path, y.Path), x.Start-y.Start, x.End-y.End)
	})
	units = units[:min(len(units), maxRanked)]
	var suspects []Suspect
	for _, u := range units {
		suspects = append(suspects, u.suspect(c))
	}
	suspects = append(suspects, s.definitions(units)...)
	slices.SortStableFunc(suspects, func(x, y Suspect) int { return cmp.Compare(y.Score, x.Score) })
	return suspects[:min(len(suspects), maxRanked)], nil
}

// addCoverage scales Ochiai so that the best line has 1: many passing tests lower it for all.
func (b board) addCoverage(c judge.Coverage) {
	top := 0.0
	for _, lines := range c.Files {
		for _, line := range lines {
			top = max(top, ochiai(c, line))
		}
	}
	for path, lines := range c.Files {
		for _, line := range lines {
			// Every import and constant runs on loading, which says nothing of any.
			u := b.at(path, line.Line, func(u code.Unit) bool { return !line.Loading || u.Kind == code.Function })
			if u == nil || top == 0 {
				continue
			}
			share := ochiai(c, line) / top
			if u.lines[line.Line] = coverageWeight * share; share > u.ochiai {
				u.ochiai, u.best = share, line
			}
		}
	}
}

// addText matches the report, and the failing tests' names and messages, with each unit
// and its file in equal parts.
func (b board) addText(ctx context.Context) error {
	text, files := b.task.Report, maps.Clone(b.task.Tree)
	for _, f := range b.task.Failures {
		text += "\n" + f.Test + "\n" + Scrub(f.Message)
	}
	maps.DeleteFunc(files, func(path string, _ tree.File) bool { return b.isTest(path) || b.files[path] == nil })
	matches, err := localize.RankTree(ctx, files, text)
	if errors.Is(err, localize.ErrEmptyReport) || err == nil && (len(matches) == 0 || matches[0].Score == 0) {
		return nil
	} else if err != nil {
		return fmt.Errorf("match the report: %w", err)
	}
	byPath := map[string]localize.Match{}
	for _, m := range matches {
		byPath[m.Path] = m
	}
	for _, u := range b.units {
		u.text = (scoreOf(u.Unit, byPath[u.Path]) + byPath[u.Path].Score/matches[0].Score) / 2
	}
	return nil
}

// lastName turns "Cart.total" into "total".
func lastName(name string) string { return name[strings.LastIndex(name, ".")+1:] }

func (u *scored) suspect(c judge.Coverage) Suspect {
	s := suspectOf(u.Unit)
	s.Score, s.Lines = rounded(u.score()), u.likeliest()
	switch {
	case u.best.Loading:
		s.Reasons = append(s.Reasons, "it runs when its module or class is loaded")
	case u.ochiai > 0:
		s.Reasons = append(s.Reasons, fmt.Sprintf("%d of %d failing and %d of %d passing tests run line %d",
			u.best.Failed, c.Failed, u.best.Passed, c.Passed, u.best.Line))
	}
	if u.frame > 0 {
		s.Reasons = append(s.Reasons, fmt.Sprintf("it is frame %d of the stack trace", u.frame))
	}
	if u.text > 0.5 {
		s.Reasons = append(s.Reasons, "it shares words with the report or the failure")
	}
	return s
}

func rounded(score float64) float64 { return math.Round(score*1e4) / 1e4 }

// likeliest returns the lines that tie for the best score, in runs.
func (u *scored) likeliest() []bench.Location {
	top := slices.Max(slices.Collect(maps.Values(u.lines)))
	lines := slices.DeleteFunc(slices.Sorted(maps.Keys(u.lines)), func(line int) bool { return u.lines[line] < top })
	if len(lines) > maxSuspectLines {
		return []bench.Location{{File: u.Path, Start: lines[0], End: lines[len(lines)-1]}}
	}
	var runs []bench.Location
	for _, line := range lines {
		if n := len(runs); n > 0 && runs[n-1].End == line-1 {
			runs[n-1].End = line
		} else {
			runs = append(runs, bench.Location{File: u.Path, Start: line, End: line})
		}
	}
	return runs
}
