package export

import (
	"cmp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/cmd/internal/report"
)

var pyRelStages = map[string]string{"base": "BaseRepair", "sig": "SigRepair", "snip": "SnipRepair"}

// PyRelRepair returns a run under the keys of that program's summary.json. It has the
// keys of a plain run, of a pipeline run and of a ConDefects run, as they do not clash.
// Every selected bug counts as evaluated, so that none drops out of the rate.
func PyRelRepair(r *report.Run, f report.Figures) (map[string]any, error) {
	stageName := func(name string) string { return cmp.Or(pyRelStages[name], name) }
	byStage, candidates := map[string]int{"BaseRepair": 0, "SigRepair": 0}, map[string]int{}
	for _, s := range f.ByStage {
		byStage[stageName(s.Name)], candidates[s.Name] = s.Repaired, s.Candidates
	}
	bugs := []map[string]any{}
	for _, e := range r.Entries {
		bug := map[string]any{
			"bug_id": pyRelID(e.Bug), "repaired": e.Repaired, "num_candidates": e.Candidates(), "base_candidates": 0, "sig_candidates": 0,
			"passing_stage": nil, "tests_passed": nil, "tests_failed": nil, "prompt_tokens": e.PromptTokens, "completion_tokens": e.ReplyTokens,
			"status": e.State,
		}
		for _, s := range e.Stages {
			if pyRelStages[s.Name] != "" {
				bug[s.Name+"_candidates"] = s.Candidates
			}
		}
		if e.RepairedStage != "" {
			bug["passing_stage"] = stageName(e.RepairedStage)
		}
		judged, err := r.ReadCandidates(e)
		if err != nil {
			return nil, err
		}
		// The counts are those of the repair, or else of the last candidate that was judged.
		if judged = slices.DeleteFunc(judged, func(c report.Candidate) bool { return c.Verdict == nil }); len(judged) > 0 {
			i := slices.IndexFunc(judged, report.Candidate.Plausible)
			if i < 0 {
				i = len(judged) - 1
			}
			bug["tests_passed"], bug["tests_failed"] = judged[i].Verdict.Tests.Passed, judged[i].Verdict.Tests.Failed
		}
		bugs = append(bugs, bug)
	}
	return map[string]any{
		"model": r.Model.Name, "bugs_evaluated": f.Selected, "repaired": f.Repaired, "repair_rate": f.RateSelected, "by_stage": byStage,
		"total_prompt_tokens": f.PromptTokens, "total_completion_tokens": f.ReplyTokens, "bugs": bugs,
		"n_base": candidates["base"], "n_sig": candidates["sig"], "n_pass": f.Repaired, "has_tests": f.States[report.Untested] == 0,
	}, nil
}

// pyRelID spells bugsinpy:black:1 as black_1.
func pyRelID(bug string) string { return bench.FileName(strings.TrimPrefix(bug, "bugsinpy:")) }
