package scores

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"drydock/cmd/internal/shard"
)

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-4)); diff != "" {
		t.Error(diff)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFigures(t *testing.T) {
	ranked := strings.Fields("a b c d e f g h i j k l")
	e := &Evaluation{Plan: Plan{Rankers: []string{"r"}}, Bugs: []Bug{{Error: "no mirror"}}}
	for _, truth := range []map[string]Class{
		{"a": Exists, "d": Deleted, "new": Added},
		{"k": Exists, "cut": Exists},
		{"new": Added},
	} {
		e.Bugs = append(e.Bugs, Bug{Rankings: map[string]Ranking{"r": Score(ranked, truth)}})
	}
	first := e.Bugs[1].Rankings["r"]
	equal(t, first.Counts, Counts{TP: 1, FN: 2, Accuracy: 1, Precision: 1, Recall: 1. / 3, F1: 0.5})
	equal(t, []float64{first.AveragePrecision, first.RecallAt[1], first.RecallAt[5]}, []float64{(1 + 2./4) / 2, 0.5, 1})

	s := e.Summaries()[0]
	equal(t, []int{s.N, s.Errors}, []int{3, 1})
	equal(t, s.HitAt, map[int]float64{1: 1. / 3, 5: 1. / 3, 10: 1. / 3, 100: 2. / 3, 200: 2. / 3})
	equal(t, []float64{s.MRR, s.MAP, s.RecallAt[100]}, []float64{(1 + 1./11) / 3, (0.75 + 1./22) / 3, 0.5})
	equal(t, s.Counts, Counts{TP: 1, FP: 2, FN: 5, Accuracy: 1. / 3, Precision: 1. / 3, Recall: 1. / 6, F1: 2. / 9})
	equal(t, s.Difficulty, map[string]int{"easy": 1, "medium": 1, "hard": 0, "outside_top200": 0, "no_localizable_gt": 1})
	equal(t, CoverageOf(map[string]Class{"a": Exists, "b": Added, "c": APIError, "d": Unresolved}), Coverage{1. / 4, 1. / 3, 1. / 2})
}

func TestIntervals(t *testing.T) {
	equal(t, Wilson(0, 10), Interval{0, 0.27753})
	equal(t, Wilson(50, 100), Interval{0.40383, 0.59617})
	// The mean of 400 fair coins has a standard error of 0.025.
	got := bootstrap(slices.Repeat([]float64{0, 1}, 200), slices.Repeat([]float64{1}, 400))
	if !cmp.Equal(got, Interval{0.451, 0.549}, cmpopts.EquateApprox(0, 0.008)) {
		t.Errorf("bootstrap = %v", got)
	}
}

func TestFolderSurvivesACrashAndNamesWhatItLacks(t *testing.T) {
	dir, plan := t.TempDir(), Plan{Dataset: "d", Rankers: []string{"r"}, Selected: []string{"a", "b", "c"}, Settings: map[string]string{"k": "1"}}
	work := func(index int, bugs ...Bug) *Evaluation {
		j, err := Open(t.Context(), dir, plan, shard.Shard{Index: index, Count: 3})
		check(t, err)
		for _, bug := range bugs {
			check(t, j.Add(bug))
		}
		e, err := j.Close(t.Context())
		check(t, err)
		return e
	}
	check(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o644))
	work(2, Bug{ID: "b", Error: "down"})
	check(t, os.WriteFile(filepath.Join(dir, "shard-1-of-3.jsonl"), []byte("junk\n"+`{"instance_id":"a","fi`), 0o644))
	work(1, Bug{ID: "a"})
	e := work(2, Bug{ID: "b", Files: 7})
	equal(t, e.Bugs, []Bug{{ID: "a"}, {ID: "b", Files: 7}})
	equal(t, e.Damaged, []string{filepath.Join(dir, "shard-1-of-3.jsonl:1")})
	whole, err := Read(filepath.Join(dir, resultsName))
	check(t, err)
	equal(t, whole.Unfinished(), "only 2 of 3 bugs are done; missing shards: 3 of 3")

	plan.Settings["k"] = "2"
	if _, err := Open(t.Context(), dir, plan, shard.Shard{}); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), `k ("1")`) {
		t.Errorf("other settings: %v", err)
	}
	if _, err := Read(t.TempDir()); !errors.Is(err, ErrNotEvaluation) {
		t.Errorf("an empty folder: %v", err)
	}
}
