package report

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/cmd/internal/runs"
	"drydock/images"
	"drydock/sandbox/judge"
)

func TestRepairs(t *testing.T) {
	got := Repairs(runs.Summary{Models: []runs.Totals{
		{Model: "a", Selected: 4, Admitted: 2, Repaired: 1, Candidates: 3, PromptTokens: 900, ReplyTokens: 80, Seconds: 12, Perfect: 2, Untested: 1},
		{Model: "b\x1b[2J", Selected: 4, Errors: map[string]string{"x": "why"}},
	}})
	want := `Bugs repaired by each model:
MODEL     OF SELECTED     OF ADMITTED     ERRORS  CANDIDATES  PROMPT TOKENS  REPLY TOKENS  TIME
a         1 of 4 (25.0%)  1 of 2 (50.0%)  0       3           900            80            12s
b\x1b[2J  0 of 4 (0.0%)   0 of 0          1       0           0              0             0.00s
No tests are at hand for 1 bug: patches were counted, but none was judged.
Localization was perfect for 2 bugs: the faulty lines were taken from the reference fix.
` + caveat
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestValidationNamesWhatWasNotJudged(t *testing.T) {
	got := Validation(runs.Totals{
		Selected: 3, Admitted: 1, Candidates: 4, Outcomes: map[string]int{"error": 1, "timeout": 3},
		NotAdmitted: map[string]string{"b": "why"}, NoPatch: []string{"c"},
	})
	want := `4 patches: 3 timeout, 1 error.
Bugs with a plausible patch: 0, out of 3 selected (0.0%) and 1 admitted (0.0%).
Not admitted (1): b.
Without a patch (1): c.
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestUntrustedTextIsShownButInert(t *testing.T) {
	const hostile = "\x1b]0;x\a\r"
	env := &images.Environment{Image: "sha256:0", Notes: []string{hostile}, Admission: &judge.Admission{
		Admitted: true, Reason: hostile, Triggers: []string{hostile}, LeftOut: []judge.LeftOut{{Test: hostile}},
	}}
	table := BuildTable{Verbose: true}
	text := table.Row(NewBuild(hostile, env, nil, 0)) + table.Row(NewBuild("b", nil, errors.New(hostile), 0)) +
		Evidence(1, &judge.Verdict{Failures: []judge.Failure{{Trace: hostile}}}) + Evidence(1, &judge.Verdict{Output: hostile})
	if strings.ContainsAny(text, "\x1b\a\r") || strings.Count(text, `\x1b]0;x`) != 8 {
		t.Errorf("got %q", text)
	}
}
