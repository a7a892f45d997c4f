package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"drydock/agents/localize"
	"drydock/bench"
	"drydock/internal/code"
	"drydock/internal/tree"
)

// reportedFiles is how many of the files that match a report best are searched for suspects.
const reportedFiles = 5

// rankByReport scores each function by its own match with the report and its file's, in equal parts.
func (s *Source) rankByReport(ctx context.Context) ([]Suspect, error) {
	files := tree.Tree{}
	for _, path := range s.programFiles() {
		files[path] = s.task.Tree[path]
	}
	matches, err := localize.RankTree(ctx, files, s.task.Report)
	if errors.Is(err, localize.ErrEmptyReport) || err == nil && (len(matches) == 0 || matches[0].Score == 0) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("match the report: %w", err)
	}
	var suspects []Suspect
	for _, m := range matches[:min(len(matches), reportedFiles)] {
		f, err := s.file(m.Path)
		if err != nil {
			continue // It cannot be shown or edited either.
		}
		for _, u := range f.Functions() {
			if own := scoreOf(u, m); own > 0 {
				suspect := suspectOf(u)
				suspect.Score, suspect.Reasons = rounded((own+m.Score/matches[0].Score)/2), m.Reasons
				suspect.Lines = []bench.Location{{File: u.Path, Start: u.Start, End: u.End}}
				suspects = append(suspects, suspect)
			}
		}
	}
	slices.SortStableFunc(suspects, func(x, y Suspect) int { return cmp.Compare(y.Score, x.Score) })
	return suspects[:min(len(suspects), maxRanked)], nil
}

// scoreOf returns how well a unit of a file matches a report, from 0 to 1.
func scoreOf(u code.Unit, m localize.Match) (score float64) {
	for _, f := range m.Functions {
		if u.Start <= f.Line && f.Line <= u.End && lastName(f.Name) == lastName(u.Name) {
			score = max(score, f.Score)
		}
	}
	return score
}
