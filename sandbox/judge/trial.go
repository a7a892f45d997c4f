package judge

import (
	"context"
	"maps"
	"slices"
	"strings"

	"drydock/internal/patch"
)

const reasonFailsWithFix = "fails with the reference fix: "

// trial is an admission under way. Its steps fill in the record, or end with a rejection.
type trial struct {
	*Admission
	judge    *Judge
	subject  Subject
	driver   string
	declared set
	passes   *passes
	canMend  func(modules []string) bool
	// files are the test files as far as their names tell, and budget the seconds that they may take, or 0.
	files  []testFile
	budget float64
	// fix is nil for a bug without a reference fix.
	fix []patch.Change
	// headStart is the run on the buggy tree that goes beside the first one with the fix, if any.
	headStart *pass
	// buggy is the run of the suite on the buggy tree.
	buggy *report
	// hasBaseline is set if the first run was as good as a repeat of the admitted set.
	hasBaseline bool
}

// collect runs the suite on the best tree there is, and admits what passes.
func (t *trial) collect(ctx context.Context) error {
	if err := t.readFix(); err != nil {
		return err
	}
	rep, err := t.firstRun(ctx)
	if err != nil {
		return err
	}
	if len(rep.results) == 0 {
		return reject("no test ran: %s", lastWords(rep.output))
	}
	t.learnFrom(rep)
	if t.fix == nil {
		t.buggy = rep
	}
	if err := t.findLacks(rep); err != nil {
		return err
	}
	if err := t.followLists(rep); err != nil {
		return err
	}
	unlisted := t.leaveOutUnlisted(rep)
	t.leaveOut(func(test string) string {
		res, _ := rep.of(test)
		switch {
		case res.status == skipped:
			return res.describe()
		case res.status == failed && t.fix != nil:
			return reasonFailsWithFix + res.describe()
		case res.status == failed && len(t.declared) > 0 && !t.isDeclared(test):
			return "fails, but is not named as a trigger: " + res.describe()
		}
		return ""
	})
	filesFixed := len(t.fix)
	if err := t.readFix(); err != nil { // Now that the test files are known.
		return err
	}
	if t.hasBaseline = len(t.fix) == filesFixed && unlisted == 0 && t.isBaseline(rep); t.hasBaseline {
		t.takeAsBaseline(t.driver, rep)
	}
	if len(t.declared) > 0 && !slices.ContainsFunc(t.Tests, t.isDeclared) {
		for _, left := range t.LeftOut {
			if t.isDeclared(left.Test) {
				return reject("the trigger test %s is unusable: %s", left.Test, left.Reason)
			}
		}
		return reject("the trigger test %s is not among the %d tests that ran", listed(t.subject.recipe.Tests.Triggers), len(rep.results))
	}
	return nil
}

// learnFrom notes the tests of the first run, their files, and the libraries that they load.
func (t *trial) learnFrom(rep *report) {
	files, libraries := set{}, set{}
	for _, res := range rep.results {
		t.Tests = append(t.Tests, res.Test)
		if t.subject.recipe.Tree.Has(res.File) {
			files[res.File] = true
		}
	}
	for _, name := range rep.preload {
		top, _, _ := strings.Cut(name, ".")
		libraries[top] = true
	}
	t.TestFiles, t.Libraries = slices.Sorted(maps.Keys(files)), slices.Sorted(maps.Keys(libraries))
}

// isBaseline reports whether the first run shows all that a run of the full stage would: it came
// to its end in one container, watched every protected file, and accepted the fix, if there is one.
func (t *trial) isBaseline(rep *report) bool {
	if t.Cut != nil || !rep.finished || t.fix != nil && !rep.ok {
		return false
	}
	watched := setOf(t.likelyProtected())
	return !slices.ContainsFunc(t.guarded().Protected, func(path string) bool { return !watched.covers(path) })
}

// likelyProtected lists what a run must watch before it is known which files have tests.
func (t *trial) likelyProtected() []string {
	return newPolicy(t.subject, pathsOf(t.files), nil).protected()
}

// firstRun runs the suite, as far as its budget goes. Datasets run their triggers alone, so one that
// fails in the suite despite the fix may have been spoilt by an earlier test, and is tried before the rest.
func (t *trial) firstRun(ctx context.Context) (*report, error) {
	rep, err := t.withinBudget(ctx)
	if err != nil {
		return nil, err
	}
	if t.First, err = t.spoiltTriggers(ctx, rep); err != nil {
		return nil, err
	}
	if len(t.First) > 0 {
		t.passes.abandon()
		if rep, err = t.withinBudget(ctx); err != nil {
			return nil, err
		}
	}
	if t.Cut != nil {
		// The triggers' files have run first so far, and have not been seen to pass in any other place.
		for _, trigger := range t.subject.leads() {
			if !slices.Contains(t.First, fileOf(trigger)) {
				t.First = append(t.First, fileOf(trigger))
			}
		}
	}
	return rep, nil
}

// spoiltTriggers returns the named triggers that fail with the fix in a run, but pass by themselves.
func (t *trial) spoiltTriggers(ctx context.Context, rep *report) ([]string, error) {
	var spoilt []string
	for _, res := range rep.results {
		if res.status == failed && t.declared.covers(res.Test) {
			spoilt = append(spoilt, res.Test)
		}
	}
	if t.fix == nil || len(spoilt) == 0 {
		return nil, nil
	}
	alone, err := t.survey(ctx, t.pass("the triggers alone", t.fix, testRequest{Select: spoilt}))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(spoilt, func(test string) bool {
		res, _ := alone.of(test)
		return res.status != passed
	}), nil
}

// wholeSuite runs every test on the best tree, and meanwhile on the buggy one. Unless a trigger
// must go first, neither run depends on which the triggers are.
func (t *trial) wholeSuite(ctx context.Context, limit deadline) (*report, error) {
	what := "the whole suite"
	if len(t.First) > 0 {
		what += ", triggers first"
	}
	best := t.pass(what, t.fix, testRequest{Whole: true, Learn: true, First: t.First, Guard: true, Protected: t.likelyProtected()})
	best.deadline = limit
	if t.fix != nil {
		t.headStart = new(t.pass("the buggy tree", nil, testRequest{Whole: true, First: t.First}))
		t.headStart.deadline = limit
		t.passes.ahead(ctx, *t.headStart)
	}
	rep, err := t.survey(ctx, best)
	if err == nil && rep.stopped {
		t.headStart = nil
		t.passes.abandon()
	}
	return rep, err
}

func (t *trial) readFix() error {
	if len(t.subject.recipe.Fix) == 0 {
		return nil
	}
	c, refused := newPolicy(t.subject, t.TestFiles, t.Libraries).readFix()
	if refused != nil {
		return reject("the reference fix is %s: %s", refused.outcome, strings.Join(append(c.notes, refused.detail), "; "))
	}
	t.fix = c.files
	return nil
}

// isDeclared reports whether the dataset names the test, or something in this file or class.
func (t *trial) isDeclared(test string) bool {
	return t.declared.covers(test) || slices.ContainsFunc(t.subject.recipe.Tests.Triggers, func(name string) bool {
		return slices.Contains(lineage(name), test)
	})
}

func (t *trial) suite() testRequest {
	return testRequest{Select: slices.Clone(t.Tests), Skip: t.skippedGroups(), First: t.First, Whole: true}
}

// guarded is the request of the full stage, which shows what the suite itself writes to.
func (t *trial) guarded() testRequest {
	r := t.suite()
	r.Guard, r.Protected = true, newPolicy(t.subject, t.TestFiles, nil).protected()
	return r
}

// failing returns those of the tests that failed in a run.
func failing(rep *report, tests []string) []string {
	return slices.DeleteFunc(slices.Clone(tests), func(test string) bool {
		res, _ := rep.of(test)
		return res.status != failed
	})
}
