package report

import (
	"strings"
	"testing"

	"drydock/cmd/internal/runs"
)

func TestNextStepsFollowFromTheOutcomes(t *testing.T) {
	s := runs.Summary{Strategy: "base", Models: []runs.Totals{{Candidates: 2, Outcomes: map[string]int{"cut_off": 2}}}}
	if got := NextSteps(s); !strings.Contains(got, "--max-tokens") || !strings.Contains(got, "--strategy infill") {
		t.Errorf("got %q", got)
	}
	for limit, want := range map[string]string{"patches": "more --patches", "time": "--time-budget", "tokens": "--token-budget"} {
		s.Models[0].Stopped = map[string]int{limit: 1}
		if got := NextSteps(s); !strings.Contains(got, want) {
			t.Errorf("at the cap on %s, got %q", limit, got)
		}
	}
	s.Models[0].Repaired = 1
	if got := NextSteps(s); got != "" {
		t.Errorf("after a repair, got %q", got)
	}
}
