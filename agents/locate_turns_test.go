package agents

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

var till = tree.Tree{
	"till/rates.py": tree.Text("import os\n\nVAT = 0.9\n"),
	"till/sums.py": tree.Text(`from till.rates import VAT


def common(x):
    return x


def gross(x):
    y = common(x)
    return y * VAT


def rebate(x):
    return x - 1


def refund(x):
    return -x
`),
	"tests/test_sums.py": tree.Text("def test_it():\n    assert common(1) == 2\n"),
}

// fixedProbe gives the same observations whatever it is asked.
type fixedProbe struct {
	coverage judge.Coverage
	evidence judge.Evidence
	err      error
	files    []string
	sites    []judge.Site
}

func (p *fixedProbe) Coverage(_ context.Context, files []string) (judge.Coverage, error) {
	p.files = files
	return p.coverage, p.err
}

func (p *fixedProbe) Evidence(_ context.Context, sites []judge.Site) (judge.Evidence, error) {
	p.sites = sites
	return p.evidence, p.err
}

func tillSetup() Setup {
	probe := &fixedProbe{coverage: judge.Coverage{Failed: 1, Passed: 8, Files: map[string][]judge.CoveredLine{
		"till/rates.py": {{Line: 1, Loading: true}, {Line: 3, Loading: true}},
		"till/sums.py": {
			{Line: 5, Failed: 1, Passed: 8}, {Line: 9, Failed: 1, Passed: 3}, {Line: 10, Failed: 1},
			{Line: 14, Failed: 1, Passed: 3}, {Line: 18, Failed: 1, Passed: 3},
		},
	}}}
	return Setup{Probe: probe, Memory: &memory{}, Task: Task{
		Language: bench.Python, Tree: till, Failures: []judge.Failure{{Test: "tests/test_sums.py::test_it"}},
	}}
}

func ranked(t *testing.T, s Setup) string {
	t.Helper()
	r, err := s.Rank(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got := r.Localization
	for _, suspect := range r.Suspects {
		got += fmt.Sprintf(" %s@%d", suspect.Name, suspect.Lines[0].Start)
	}
	return got
}

func TestEachSignalMovesTheRanking(t *testing.T) {
	for name, c := range map[string]struct{ report, trace, want string }{
		"coverage, and the constant that the best line uses": {want: "coverage gross@10 @3 rebate@14 refund@18 common@5"},
		"the trace":  {trace: "till/sums.py:18: in refund", want: "coverage gross@10 refund@18 @3 rebate@14 common@5"},
		"the report": {report: "refund is wrong", want: "coverage gross@10 refund@18 @3 rebate@14 common@5"},
	} {
		s := tillSetup()
		s.Task.Report, s.Task.Failures[0].Trace = c.report, c.trace
		if got := ranked(t, s); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if diff := cmp.Diff([]string{"till/rates.py", "till/sums.py"}, s.Probe.(*fixedProbe).files); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOchiai(t *testing.T) {
	if got := ochiai(judge.Coverage{Failed: 4, Passed: 50}, judge.CoveredLine{Failed: 2, Passed: 7}); got != 2.0/6 {
		t.Errorf("got %v, want 2/sqrt(4*(2+7))", got)
	}
}

// spender makes all the candidates that it may, and a plausible one at the line lucky.
func spender(patches, lucky int, turns *[]string) Strategy {
	return Strategy{Patches: patches, Repair: func(ctx context.Context, s Setup) (r Result, err error) {
		lines, kind, _ := s.Task.Locate()
		*turns = append(*turns, fmt.Sprintf("%s@%d*%d", kind, lines[0].Start, s.Settings.Patches))
		for n := 1; n <= max(s.Settings.Patches, 1); n++ {
			c := Candidate{Stage: "try", Attempt: n, Outcome: Unparsable}
			if lines[0].Start == lucky {
				c.Outcome = string(judge.Plausible)
			}
			if c, err = s.Try(ctx, c); err != nil {
				break
			}
			r.Add(c)
		}
		return r, err
	}}
}

func TestSuspectsTakeTurnsWithinTheBudget(t *testing.T) {
	known := []bench.Location{{File: "till/sums.py", Start: 5, End: 5}}
	for name, c := range map[string]struct {
		settings     Settings
		known        []bench.Location
		usual, lucky int
		want         string
	}{
		"one each":                     {usual: 1, settings: Settings{Probe: ProbeSettings{Suspects: 3}}, want: "coverage@10*1 coverage@3*1 coverage@14*1"},
		"the strategy's own budget":    {usual: 14, settings: Settings{Probe: ProbeSettings{Suspects: 3}}, want: "coverage@10*7 coverage@3*4 coverage@14*3"},
		"fewer patches than suspects":  {usual: 30, settings: Settings{Patches: 2}, want: "coverage@10*1 coverage@3*1"},
		"a repair ends the turns":      {usual: 1, lucky: 3, want: "coverage@10*1 coverage@3*1"},
		"unless all patches are asked": {usual: 1, lucky: 3, settings: Settings{AllPatches: true, Patches: 3}, want: "coverage@10*1 coverage@3*1 coverage@14*1"},
		"a known place is the default": {usual: 1, known: known, want: "perfect@5*0"},
		"auto passes it over":          {known: known, settings: Settings{Patches: 1, Probe: ProbeSettings{Locate: Auto}}, want: "coverage@10*1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := tillSetup()
			s.Settings, s.Task.Locations, s.Task.FromFix = c.settings, c.known, true
			var turns []string
			r, err := Run(t.Context(), spender(c.usual, c.lucky, &turns), s)
			if got := strings.Join(turns, " "); err != nil || got != c.want {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
			if r.Repaired != (c.lucky > 0) || r.Repaired && (len(r.Locations) != 1 || r.Locations[0].Start != c.lucky) {
				t.Errorf("repaired is %v, at %v", r.Repaired, r.Locations)
			}
		})
	}
}

func TestWithoutCoverageTheGuessIsUsedAndNoted(t *testing.T) {
	s := tillSetup()
	s.Probe = &fixedProbe{coverage: judge.Coverage{Note: "the probe failed: no room"}}
	var turns []string
	r, err := Run(t.Context(), spender(1, 0, &turns), s)
	if err != nil || len(turns) != 1 || turns[0] != "calls@4*0" || !strings.Contains(r.Steps[0].Summary, "the probe failed: no room") {
		t.Errorf("got %v, %v, %+v", turns, err, r.Steps)
	}
}

func TestARankingIsRememberedButAnErrorIsNot(t *testing.T) {
	s := tillSetup()
	working := s.Probe
	s.Probe = &fixedProbe{err: errBroken}
	if _, err := s.Rank(t.Context()); !errors.Is(err, errBroken) {
		t.Fatalf("got %v, want the engine's error", err)
	}
	s.Probe = working
	first := ranked(t, s)
	if s.Probe = nil; ranked(t, s) != first || !strings.HasPrefix(first, Covered) {
		t.Errorf("a replay got %s after %s", ranked(t, s), first)
	}
}

func TestPerfectNeedsAKnownPlace(t *testing.T) {
	s := tillSetup()
	s.Settings.Probe.Locate = Perfect
	if _, err := Run(t.Context(), Strategy{}, s); !errors.Is(err, ErrUnknownLocation) {
		t.Errorf("got %v", err)
	}
}

func TestAStrategyThatNeedsNoLocationRunsWithoutOne(t *testing.T) {
	s := tillSetup()
	s.Probe, s.Task.Failures, s.Settings.Probe.Locate = nil, nil, Auto
	s.Task.Locations = []bench.Location{{File: "till/sums.py", Start: 5, End: 5}}
	_, err := Run(t.Context(), Strategy{Repair: func(_ context.Context, s Setup) (Result, error) {
		if len(s.Task.Locations) > 0 {
			t.Error("the known place got through")
		}
		return Result{}, errBroken
	}}, s)
	if !errors.Is(err, errBroken) {
		t.Errorf("got %v, want the strategy's own error", err)
	}
}
