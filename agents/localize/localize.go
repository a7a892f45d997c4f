// Package localize ranks a project's files by how likely the fix for a bug report
// is to change them. A ranker sees the report, one snapshot and the commits before
// it, and nothing else. docs/localize.md describes the signals.
package localize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"drydock/agents/llm"
	"drydock/internal/scan"
	"drydock/internal/snapshot"
	"drydock/internal/tree"
)

const (
	// Fused is Drydock's own ranker, and the default.
	Fused = "fused"
	// PathOnly is the published ranker that reads no content.
	PathOnly = "path_only"
	// None leaves the files in the tree's order, for a model to pick from.
	None = "none"
)

// Rankers lists the name of every ranker.
func Rankers() []string {
	return []string{Fused, PathOnly, skeleton, symbolsWithImports, symbolsNoImports, None}
}

// ErrEmptyReport means that a report has no word to search for.
var ErrEmptyReport = errors.New("the report is empty")

// Match is one file of a ranking.
type Match struct {
	Path string `json:"path"`
	// Score is never negative under Fused. It compares only with those of the same ranking.
	Score float64 `json:"score"`
	// Reasons say what spoke for the file, the weightiest first.
	Reasons []string `json:"reasons"`
	// Functions are its definitions that match best, if the ranker looks at them.
	Functions []Function `json:"functions,omitempty"`
}

// Function is a definition that matches the report.
type Function struct {
	Name string `json:"name"`
	Line int    `json:"line"`
	End  int    `json:"end"`
	// Score is from 0 to 1, which the best definition of all the files gets.
	Score float64 `json:"score"`
}

// Ranking is every file of a snapshot, best first.
type Ranking struct {
	Matches []Match
	// Missing names the files whose content could not be had, and that were
	// therefore ranked by their paths.
	Missing []string
	// NoHistory says why the snapshot's repository did not give its commits, as a
	// clone without trees does not. The other signals then decide.
	NoHistory error
}

// Paths lists the files, best first.
func (r Ranking) Paths() []string {
	paths := make([]string, len(r.Matches))
	for i, m := range r.Matches {
		paths[i] = m.Path
	}
	return paths
}

// Options steer Rank. The zero value is Fused, without a model.
type Options struct {
	Ranker string
	// KeepTests lets tests, examples and vendored code rank as other files do.
	KeepTests bool
	// Explain is how many of the first matches get their reasons and functions.
	Explain int
	// Embedder, if set, adds the meaning of the best files' code to Fused.
	Embedder *llm.Embedder
}

// Rank orders the files of s.
func (x *Index) Rank(ctx context.Context, s *snapshot.Snapshot, report string, o Options) (Ranking, error) {
	if !strings.ContainsFunc(report, isWordRune) {
		return Ranking{}, ErrEmptyReport
	}
	switch o.Ranker {
	case "", Fused:
		return x.fused(ctx, s, report, o)
	case PathOnly, skeleton, symbolsWithImports, symbolsNoImports:
		return x.published(ctx, s, report, o)
	case None:
		r := Ranking{Matches: make([]Match, len(s.Files))}
		for i, f := range s.Files {
			r.Matches[i].Path = f.Path
		}
		return r, nil
	}
	return Ranking{}, fmt.Errorf("%q is not a ranker; use one of %s", o.Ranker, strings.Join(Rankers(), ", "))
}

// RankTree orders the source files of a tree by Fused, keeping nothing on disk.
func RankTree(ctx context.Context, t tree.Tree, report string) ([]Match, error) {
	r, err := NewIndex("").Rank(ctx, snapshot.OfTree(t, scan.Suffixes()), report, Options{Explain: len(t)})
	return r.Matches, err
}

// byScore returns the indexes of scores from the highest down. Ties keep their order.
func byScore(scores []float64) []int {
	order := make([]int, len(scores))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	return order
}
