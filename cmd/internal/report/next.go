package report

import (
	"strings"

	"drydock/agents"
	"drydock/cmd/internal/runs"
)

// NextSteps says what to try after a run in which no model repaired anything.
func NextSteps(s runs.Summary) string {
	outcomes, candidates := map[string]int{}, 0
	more := "more --patches"
	for _, t := range s.Models {
		if t.Repaired > 0 || t.Untested > 0 {
			return ""
		}
		candidates += t.Candidates
		for outcome, n := range t.Outcomes {
			outcomes[outcome] += n
		}
		// More patches are of no use where another cap comes first.
		switch {
		case t.Stopped[agents.TimeCap] > 0:
			more = "a larger --time-budget"
		case t.Stopped[agents.TokenCap] > 0:
			more = "a larger --token-budget"
		}
	}
	if candidates == 0 {
		return ""
	}
	var steps []string
	if outcomes[agents.PromptTooLong] > 0 {
		steps = append(steps, "a larger --num-ctx, as a prompt did not fit")
	}
	if 2*outcomes[agents.CutOff] >= candidates && s.Strategy != "infill" {
		steps = append(steps, "a larger --max-tokens, as replies were cut off")
	}
	if s.Strategy == "infill" {
		steps = append(steps, "--strategy multi, for a fix of more than a few lines")
	} else {
		steps = append(steps, "--strategy infill, which suits small models and small fixes")
	}
	steps = append(steps, more, "a larger --model")
	return "To try next: " + strings.Join(steps, "; ") + ".\n"
}
