package judge

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"drydock/internal/clean"
	"drydock/internal/patch"
	"drydock/internal/store"
	"drydock/internal/testpath"
)

// The visible tests of a patch are those of at most visibleFiles files that pass within visibleSeconds.
const visibleFiles, visibleSeconds = 3, 30

// Visible judges a strategy's patches for a bug with hidden tests. It knows neither those nor the
// reference fix, so Plausible from it means only that a patch breaks none of the tests nearest to it.
// It is safe for concurrent use.
type Visible struct {
	judge   *Judge
	subject Subject
	policy  *policy
	files   []testFile

	mu sync.Mutex
	// baselines holds what passes without a patch, by the files that were run.
	baselines map[string]*Admission
}

// Visible returns what a strategy may have its patches judged by, or nil if the bug has no hidden tests.
func (s *Session) Visible() *Visible {
	if s.subject.hidden == nil {
		return nil
	}
	subject := s.subject.hidden.visible
	recipe := *subject.recipe
	recipe.Fix, subject.recipe = nil, &recipe
	v := &Visible{judge: s.judge, subject: subject, files: likelyTestFiles(subject), baselines: map[string]*Admission{}}
	// Only a run could tell a test from a module of the product that is named like one.
	v.files = slices.DeleteFunc(v.files, func(f testFile) bool { return !subject.language.inTestFolder(f.path) && !testpath.Certain(f.path) })
	v.policy = newPolicy(subject, pathsOf(v.files), nil)
	return v
}

// Expect does nothing, as no container waits for these patches.
func (*Visible) Expect(int) {}

// Validate judges the source in a diff by the tests that the tree has.
func (v *Visible) Validate(ctx context.Context, diff []byte) (Verdict, error) {
	spent, began := timing{}, time.Now()
	c, refused := v.policy.read(diff, sourceOnly)
	if refused != nil {
		return Verdict{Outcome: refused.outcome, Stage: refused.stage, Detail: clean.Line(refused.detail, 600), Notes: c.notes}, nil
	}
	_, release, err := v.judge.turn(ctx)
	if err != nil {
		return Verdict{}, err
	}
	defer release()
	baseline, err := v.baseline(ctx, c.tested)
	if err != nil {
		return Verdict{}, fmt.Errorf("run the tests without the patch: %w", err)
	}
	began = spent.lap("baseline", began)
	verdict, err := v.run(ctx, baseline, c.tested)
	if err != nil {
		return Verdict{}, err
	}
	spent.lap(stageNear, began)
	verdict.Detail, verdict.Diff, verdict.Notes = clean.Line(verdict.Detail, 600), string(patch.Format(c.files)), c.notes
	verdict.Timing, verdict.Seconds = spent.rounded()
	return verdict, nil
}

// baseline returns the tests nearest to some changes that pass without them.
func (v *Visible) baseline(ctx context.Context, changes []patch.Change) (*Admission, error) {
	nearest, _ := nearestFirst(v.subject, v.files, changes)
	files := pathsOf(nearest[:min(len(nearest), visibleFiles)])
	v.mu.Lock()
	defer v.mu.Unlock()
	key := store.Key(files)
	if known := v.baselines[key]; known != nil {
		return known, nil
	}
	a := &Admission{Seconds: map[string]float64{}, Slow: map[string]float64{}}
	if len(files) > 0 {
		request := testRequest{Select: files, Limit: admissionLoadSeconds, TestLimit: visibleSeconds}
		run := v.containerRun(nil, request)
		run.onStart = deadline{Seconds: visibleSeconds}.isPast
		result, err := v.judge.runInContainer(ctx, v.subject, run)
		if err != nil {
			return nil, err
		}
		if rep := result.tested; rep != nil {
			a.measure(rep)
			a.Seconds[run.setup.Driver+" test"], a.Tests = rep.elapsed, rep.passedTests()
		}
	}
	v.baselines[key] = a
	return a, nil
}

func (v *Visible) run(ctx context.Context, baseline *Admission, changes []patch.Change) (Verdict, error) {
	request := testRequest{Select: baseline.Tests, Failfast: true}
	baseline.limit(&request, v.subject, v.subject.recipe.Tests.Driver, v.judge.opts.Timeout)
	run := v.containerRun(changes, request)
	run.compileOnly = len(baseline.Tests) == 0
	result, err := v.judge.runInContainer(ctx, v.subject, run)
	switch {
	case err != nil:
		return Verdict{}, err
	case !result.compiled.ok:
		return gradeCompile(result.compiled, result.canRebuild)
	case run.compileOnly:
		return Verdict{Outcome: Plausible, Stage: stageCompile, Detail: "it compiles, and the project has no passing test near it"}, nil
	}
	verdict := grade(baseline, stage{stageNear, request}, result.tested)
	if verdict.Outcome == Plausible {
		verdict.Detail = fmt.Sprintf("the %d nearest of the project's tests still pass", len(baseline.Tests))
	}
	return verdict, nil
}

func (v *Visible) containerRun(changes []patch.Change, request testRequest) containerRun {
	return containerRun{setup: v.subject.setup(v.subject.recipe.Tests.Driver), compile: newCompileRequest(changes, false, rebuildSeconds), test: request}
}

func (r *report) passedTests() (tests []string) {
	for _, res := range r.results {
		if res.status == passed {
			tests = append(tests, res.Test)
		}
	}
	return tests
}
