package judge

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"drydock/internal/clean"
	"drydock/internal/patch"
)

// Resolution is a patch's result as SWE-bench's harness would have it: whatever the patch
// touches, the hidden tests are put over it, and only the listed ones count.
type Resolution struct {
	// Empty is set for a patch that is only white space. Applied is set if the tests were run with it.
	Empty   bool `json:"empty,omitempty"`
	Applied bool `json:"applied"`
	// Detail gives the cause in one line, if the patch does not resolve the bug.
	Detail string `json:"detail,omitempty"`
	// Diff is the change that was tested, and Output the start and the end of what the tests printed.
	Diff   string `json:"diff,omitempty"`
	Output string `json:"output,omitempty"`

	FailToPass Split `json:"FAIL_TO_PASS"`
	PassToPass Split `json:"PASS_TO_PASS"`
}

// Split sorts a list's names by what became of their tests. A skipped one may be in neither.
type Split struct {
	Success []string `json:"success"`
	Failure []string `json:"failure"`
}

func (r *Resolution) resolves() bool {
	return r.Applied && len(r.FailToPass.Failure)+len(r.PassToPass.Failure) == 0
}

// Disagreement says why Resolved and Outcome differ, or returns "" if they do not.
func (v Verdict) Disagreement() string {
	switch {
	case v.Resolved == nil || *v.Resolved == (v.Outcome == Plausible):
		return ""
	case *v.Resolved:
		return fmt.Sprintf("resolved, but %s: %s", v.Outcome, v.Detail)
	case v.Resolution == nil:
		return "plausible, but not resolved"
	}
	return "plausible, but not resolved: " + v.Resolution.Detail
}

// resolve adds the official verdict on a diff to our own.
func (s *Session) resolve(ctx context.Context, diff []byte, v *Verdict, spent timing) error {
	defer spent.lap("resolve", time.Now())
	changes, err := s.subject.hidden.applyUnder(diff)
	if err != nil {
		v.Resolved, v.Resolution = new(false), &Resolution{Empty: strings.TrimSpace(string(diff)) == "", Detail: clean.Line(err.Error(), 600)}
		return nil
	}
	tested := patch.Format(changes)
	run := func() (Verdict, error) { return s.runListed(ctx, changes) }
	var official Verdict
	if s.judge.opts.Plain {
		official, err = run()
	} else {
		official, err = s.cache.once(ctx, append([]byte("resolution: "), tested...), run)
	}
	if err != nil {
		return fmt.Errorf("run the listed tests: %w", err)
	}
	official.Resolution.Diff = string(tested)
	v.Resolved, v.Resolution = new(official.Resolution.resolves()), official.Resolution
	v.Cached = official.Cached && (v.Cached || v.Stage == "apply" || v.Stage == "policy")
	return nil
}

// applyUnder returns what a diff changes besides the hidden tests' own files. It leaves out
// what `patch` passes over too: links, and binary files whose content the diff lacks.
func (h *hiddenTests) applyUnder(diff []byte) ([]patch.Change, error) {
	parsed, err := patch.Parse(diff)
	if err != nil {
		return nil, err
	}
	t := h.visible.recipe.Tree
	unusable, overlaid := setOf(parsed.Unusable(t)), h.paths()
	changes, _, err := parsed.Without(t, func(file string) bool { return unusable[file] && isPlain(file) }).Apply(t)
	return slices.DeleteFunc(changes, func(c patch.Change) bool { return overlaid[c.Path] }), err
}

// runListed runs the files of the hidden tests whole, in a container of their own. Its verdict
// has an outcome only so that a run which hit a limit is not cached for long.
func (s *Session) runListed(ctx context.Context, changes []patch.Change) (Verdict, error) {
	_, release, err := s.judge.turn(ctx)
	if err != nil {
		return Verdict{}, err
	}
	defer release()
	run := containerRun{setup: s.subject.setup(s.subject.recipe.Tests.Driver), compile: newCompileRequest(changes, false, rebuildSeconds)}
	run.setup.Targets = s.subject.recipe.Tests.Triggers
	// The harness checks no syntax, so a file that no test loads may be broken.
	run.compile.Changed = slices.DeleteFunc(run.compile.Changed, func(file string) bool { return path.Ext(file) == ".py" })
	run.test = s.request(nil)
	run.test.Whole, run.test.First, run.test.Skip = true, s.admission.First, s.admission.neverEnding()
	// The tests that are left out of the admitted set take their time too.
	for _, seconds := range run.test.Slow {
		run.test.Limit += seconds
	}
	result, err := s.judge.runInContainer(ctx, s.subject, run)
	if err != nil {
		return Verdict{}, err
	}
	rep := result.tested
	if rep == nil {
		if _, err := gradeCompile(result.compiled, result.canRebuild); err != nil {
			return Verdict{}, err
		}
		rep = result.compiled
	}
	rep.gather(s.admission.Renamed)
	v := Verdict{Outcome: Plausible, Resolution: s.admission.Listed.grade(s.subject, rep)}
	if rep.limit != "" {
		v.Outcome = limitOutcome(rep.limit)
	}
	return v, nil
}

// neverEnding returns the tests that hang or crash even with the reference fix.
func (a *Admission) neverEnding() (tests []string) {
	for _, left := range a.LeftOut {
		if strings.HasPrefix(left.Reason, reasonFailsWithFix+interruptedPrefix) {
			tests = append(tests, left.Test)
		}
	}
	return tests
}

// grade sorts the listed names by their results in a run.
func (l *Listed) grade(s Subject, rep *report) *Resolution {
	// Only unittest prints a skipped test's name. For the harness, any other has not run.
	maySkip := func(name string) bool { return s.recipe.Tests.Driver == "django" || slices.Contains(l.Skipped, name) }
	r := &Resolution{
		Applied: true, Output: rep.output,
		FailToPass: l.split(s.hidden.FailToPass, rep, func(string) bool { return false }),
		PassToPass: l.split(s.hidden.PassToPass, rep, maySkip),
	}
	if failures := slices.Concat(r.FailToPass.Failure, r.PassToPass.Failure); len(failures) > 0 {
		tests := l.testsOf(failures[0])
		first, _ := rep.of(tests[max(slices.IndexFunc(tests, func(test string) bool { res, _ := rep.of(test); return res.status != passed }), 0)])
		if first.status == "" {
			first = rep.firstUnloaded()
		}
		r.Detail = clean.Line(fmt.Sprintf("%d of the listed tests did not pass, such as %s: %s", len(failures), failures[0], first.describe()), 600)
		if interruption := rep.interruption(); interruption != "" && rep.running != "" {
			r.Detail += "; the tests " + interruption
		}
	}
	return r
}

// firstUnloaded returns the first failure of a whole file, which may be why a test did not run.
func (r *report) firstUnloaded() result {
	for _, res := range r.results {
		if res.status == failed && !isSingleTest(res.Test) {
			return res
		}
	}
	return result{}
}

func (l *Listed) split(names []string, rep *report, maySkip func(name string) bool) Split {
	s := Split{Success: []string{}, Failure: []string{}}
	for _, name := range names {
		switch status := l.statusOf(name, rep); {
		case status == passed:
			s.Success = append(s.Success, name)
		case status == failed || !maySkip(name):
			s.Failure = append(s.Failure, name)
		}
	}
	return s
}
