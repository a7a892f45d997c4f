package agents

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/sandbox/judge"
)

func tillEvidence(t *testing.T, choice *bool, usual bool) (Evidence, *fixedProbe) {
	t.Helper()
	call := func(n int, x string) judge.Call {
		return judge.Call{
			Number: n, Arguments: []judge.Variable{{Name: "x", Value: x}}, End: "returned", Value: "0.9",
			Lines: []judge.LineRun{{Line: 9, Changed: []judge.Variable{{Name: "y", Value: x}}}, {Line: 99}, {Line: 10}},
		}
	}
	probe := &fixedProbe{evidence: judge.Evidence{Test: "t.py::test_it", Sites: []judge.Activity{
		{Count: 7, Calls: []judge.Call{call(1, "'/tmp/tmpab12cd34/a'"), call(7, "1")}}, {},
	}}}
	s := tillSetup()
	s.Probe, s.Settings.Probe.Evidence = probe, choice
	e, err := s.Evidence(t.Context(), []bench.Location{{File: "till/sums.py", Start: 14, End: 14}, {File: "till/sums.py", Start: 10, End: 10}}, usual)
	if err != nil {
		t.Fatal(err)
	}
	return e, probe
}

func TestEvidenceAsText(t *testing.T) {
	e, probe := tillEvidence(t, nil, true)
	sites := []judge.Site{{File: "till/sums.py", Start: 8, End: 10, Name: "gross"}, {File: "till/sums.py", Start: 13, End: 14, Name: "rebate"}}
	if diff := cmp.Diff(sites, probe.sites); diff != "" {
		t.Error(diff)
	}
	_, got, _ := strings.Cut(e.Text(4000), "\n\n")
	if diff := cmp.Diff(`till/sums.py:8-10 gross was called 7 times.
Call 1 with x = '/tmp/.../a'
  9: y = common(x)  => y = '/tmp/.../a'
  (more lines)
  10: return y * VAT
  returned 0.9
Call 7 with x = 1
  9: y = common(x)  => y = 1
  (more lines)
  10: return y * VAT
  returned 0.9

till/sums.py:13-14 rebate was not seen to run.
`, got); diff != "" {
		t.Error(diff)
	}
	for limit := range 600 {
		if text := e.Text(limit); len(text) > limit || text != "" && !strings.Contains(text, "Call 7 with x = 1") || limit > 250 && text == "" {
			t.Fatalf("in %d bytes:\n%s", limit, text)
		}
	}
}

func TestTheUserOverridesAStrategyOnEvidence(t *testing.T) {
	for _, c := range []struct {
		choice      *bool
		usual, want bool
	}{{nil, false, false}, {nil, true, true}, {new(true), false, true}, {new(false), true, false}} {
		if e, probe := tillEvidence(t, c.choice, c.usual); (e.Text(4000) != "") != c.want || (probe.sites != nil) != c.want {
			t.Errorf("%+v: got %q", c, e.Text(4000))
		}
	}
}
