package export

import (
	"slices"
	"strings"
	"unicode/utf8"

	"drydock/cmd/internal/report"
)

// Prediction is a row of SWE-bench's predictions.
type Prediction struct {
	Instance string `json:"instance_id"`
	Model    string `json:"model_name_or_path"`
	Patch    string `json:"model_patch"`
}

// Predictions returns one list for each sample, as SWE-bench takes one patch a bug.
//
// With samples at 0 there is one list, of each bug's repair, of the patch that its hidden
// tests graded, or of its first patch if none could be judged.
// Otherwise list n has each bug's nth candidate. A bug that the
// run gave up on has an empty patch, and one that it has not come to has no row.
// garbled names the bugs whose patch was not UTF-8, which JSON cannot hold.
func Predictions(r *report.Run, samples int) (lists [][]Prediction, garbled []string, err error) {
	lists = make([][]Prediction, max(samples, 1))
	for _, e := range r.Entries {
		if e.State == report.Pending || e.State == report.Damaged {
			continue
		}
		candidates, err := r.ReadCandidates(e)
		if err != nil {
			return nil, nil, err
		}
		if samples == 0 {
			candidates = slices.DeleteFunc(candidates, func(c report.Candidate) bool { return !isAnswer(e, c) })
		}
		for n := range lists {
			p := Prediction{Instance: report.InstanceID(e.Bug), Model: r.Name}
			if n < len(candidates) {
				p.Patch = diffOf(candidates[n])
			}
			if lists[n] = append(lists[n], p); strings.ContainsRune(p.Patch, utf8.RuneError) && !slices.Contains(garbled, e.Bug) {
				garbled = append(garbled, e.Bug)
			}
		}
	}
	return lists, garbled, nil
}

// isAnswer reports whether a candidate can stand as the run's answer to a bug.
func isAnswer(e *report.Entry, c report.Candidate) bool {
	if e.Resolved != nil {
		return c.Verdict != nil && c.Verdict.Resolved != nil && *c.Verdict.Resolved == *e.Resolved
	}
	return c.Diff != "" && (c.Plausible() || e.Untested)
}

// diffOf returns a candidate's patch, also if only SWE-bench's rules have let it be tested.
func diffOf(c report.Candidate) string {
	if c.Verdict != nil && c.Verdict.Resolution != nil && c.Verdict.Resolution.Applied {
		return c.Verdict.Resolution.Diff
	}
	return c.Diff
}
