// Package scores holds the results of evaluating rankers on bug reports: the
// metrics, their intervals, and the files that keep them. docs/localize-eval.md
// defines each figure.
package scores

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"drydock/cmd/internal/shard"
)

// Version is that of every file that the package writes.
const Version = 1

// kind marks those files, so that they are told from other JSON.
const kind = "localization"

// Plan says what an evaluation covers. All shards of one evaluation have the same.
type Plan struct {
	Version    int      `json:"version"`
	Kind       string   `json:"kind"`
	Drydock    string   `json:"drydock"`
	Dataset    string   `json:"dataset"`
	ManifestID string   `json:"manifest_id,omitempty"`
	Rankers    []string `json:"rankers"`
	// Settings are the other choices that change a result.
	Settings map[string]string `json:"settings,omitempty"`
	// Selected names the bugs, in order.
	Selected []string `json:"selected"`
	// Skipped names the dataset's bad rows, each with its fault.
	Skipped []string `json:"skipped,omitempty"`
}

// Evaluation is a plan and the results so far.
type Evaluation struct {
	Plan
	// Bugs are in the order of Selected. One that was not reached yet is left out.
	Bugs []Bug `json:"per_bug"`
	// Damaged names the lines of an evaluation's folder that could not be read.
	Damaged []string `json:"-"`
	// Shards is the number that the work was split into, and MissingShards are those that have not begun.
	Shards        int   `json:"shards,omitempty"`
	MissingShards []int `json:"missing_shards,omitempty"`
}

// Unfinished says what the evaluation lacks, or returns "" if every bug was reached.
func (e *Evaluation) Unfinished() string {
	if len(e.Bugs) >= len(e.Selected) {
		return ""
	}
	text := fmt.Sprintf("only %d of %d bugs are done", len(e.Bugs), len(e.Selected))
	if len(e.MissingShards) > 0 {
		text += fmt.Sprintf("; missing shards: %s of %d", shard.Ranges(e.MissingShards), e.Shards)
	}
	return text
}

// Bug is the result on one report.
type Bug struct {
	ID     string `json:"instance_id"`
	Repo   string `json:"repo"`
	Commit string `json:"base_commit"`
	// Error says why the bug has no rankings. It then counts in no figure.
	Error string `json:"error,omitempty"`
	// Files counts the candidates, and Missing names those whose content could not be had.
	Files   int      `json:"files"`
	Missing []string `json:"missing_content,omitempty"`
	// History says that the commits before the snapshot were at hand.
	History bool `json:"history"`
	// Truth gives the class of each file that the fix changes.
	Truth    map[string]Class   `json:"classifications,omitempty"`
	Rankings map[string]Ranking `json:"rankings,omitempty"`
}

// Ranking is how one ranker did on one bug.
type Ranking struct {
	// Top holds the first files of the ranking.
	Top []string `json:"candidate_files"`
	// Ranks gives the rank, from 1, of each true file that was ranked.
	Ranks map[string]int `json:"gt_ranks"`
	// Best is the least of Ranks, or 0 if there is none.
	Best             int             `json:"best_rank"`
	HitAt            map[int]float64 `json:"hit_at"`
	RecallAt         map[int]float64 `json:"recall_at"`
	ReciprocalRank   float64         `json:"reciprocal_rank"`
	AveragePrecision float64         `json:"average_precision"`
	Difficulty       string          `json:"difficulty"`
	Counts
	Seconds float64 `json:"latency_s"`
	// Model is set where a model made the ranking.
	Model *ModelUse `json:"model,omitempty"`
}

// ModelUse is what asking a model took, over one bug or many.
type ModelUse struct {
	// Invented counts the paths that it named but was not shown, and Unusable the
	// replies that named none that it was shown.
	Invented     int `json:"invented_paths"`
	Unusable     int `json:"unusable_replies"`
	PromptTokens int `json:"prompt_tokens"`
	ReplyTokens  int `json:"reply_tokens"`
}

// Counts compare the first file of a ranking with all the true files, localizable or not.
type Counts struct {
	TP        int     `json:"tp"`
	FP        int     `json:"fp"`
	FN        int     `json:"fn"`
	Accuracy  float64 `json:"accuracy"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
}

func counts(tp, fp, fn int) Counts {
	return Counts{
		TP: tp, FP: fp, FN: fn, Accuracy: float64(min(tp, 1)),
		Precision: ratio(tp, tp+fp), Recall: ratio(tp, tp+fn), F1: ratio(2*tp, 2*tp+fp+fn),
	}
}

// ratio is 0 where the denominator is.
func ratio(a, b int) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

// Cutoffs are the k of hit@k and recall@k.
var Cutoffs = []int{1, 5, 10, 100, 200}

// Bands are the difficulties, from the easiest.
var Bands = []string{"easy", "medium", "hard", "outside_top200", "no_localizable_gt"}

// keptFiles is the length of Ranking.Top.
const keptFiles = 10

// Score measures a ranking of paths, best first, against the true files.
func Score(ranked []string, truth map[string]Class) Ranking {
	r := Ranking{
		Top:   append([]string{}, ranked[:min(len(ranked), keptFiles)]...),
		Ranks: map[string]int{}, HitAt: map[int]float64{}, RecallAt: map[int]float64{},
	}
	for i, p := range ranked {
		if truth[p].Localizable() {
			r.Ranks[p] = cmp.Or(r.Ranks[p], i+1)
		}
	}
	ranks, wanted := slices.Sorted(maps.Values(r.Ranks)), Localizable(truth)
	for i, rank := range ranks {
		r.AveragePrecision += ratio(i+1, rank*len(wanted))
	}
	for _, k := range Cutoffs {
		within, _ := slices.BinarySearch(ranks, k+1)
		r.HitAt[k], r.RecallAt[k] = float64(min(within, 1)), ratio(within, len(wanted))
	}
	if len(ranks) > 0 {
		r.Best = ranks[0]
	}
	r.ReciprocalRank = ratio(1, r.Best)
	r.Difficulty = band(r.Best, len(wanted))
	tp := int(r.HitAt[1])
	r.Counts = counts(tp, min(len(ranked), 1)-tp, len(truth)-tp)
	return r
}

func band(best, localizable int) string {
	switch {
	case localizable == 0:
		return "no_localizable_gt"
	case best == 0 || best > 200:
		return "outside_top200"
	case best > 100:
		return "hard"
	case best > 10:
		return "medium"
	}
	return "easy"
}
