package judge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drydock/internal/patch"
)

const (
	// maxExtraRuns is how many more repeats a suite gets to settle after unstable tests are set aside.
	maxExtraRuns = 8
	// maxTriggerFailures is how many triggers' failures an admission describes.
	maxTriggerFailures = 20
)

// trial is an admission under way. Its steps fill in the record, or end with a rejection.
type trial struct {
	*Admission
	judge    *Judge
	subject  Subject
	driver   string
	declared set
	progress func(string)
	canMend  func(modules []string) bool
	// fix is nil for a bug without a reference fix.
	fix []patch.Change
	// buggy is the run of the suite on the buggy tree.
	buggy *report
}

// collect runs the whole suite on the best tree there is, and admits what passes.
func (t *trial) collect(ctx context.Context) error {
	if err := t.readFix(); err != nil {
		return err
	}
	rep, err := t.wholeSuite(ctx)
	if err != nil {
		return err
	}
	if len(rep.results) == 0 {
		return reject("no test ran: %s", lastWords(rep.output))
	}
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
	if t.fix == nil {
		t.buggy = rep
	}
	if err := t.findLacks(rep); err != nil {
		return err
	}
	t.leaveOut(func(test string) string {
		res, _ := rep.of(test)
		switch {
		case res.status == skipped:
			return res.describe()
		case res.status == failed && t.fix != nil:
			return "fails with the reference fix: " + res.describe()
		case res.status == failed && len(t.declared) > 0 && !t.isDeclared(test):
			return "fails, but is not named as a trigger: " + res.describe()
		}
		return ""
	})
	if err := t.readFix(); err != nil { // Now that the test files are known.
		return err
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

// wholeSuite runs every test. Datasets run their triggers alone, so one that fails in the
// suite despite the fix may have been spoilt by an earlier test, and is tried before the rest.
func (t *trial) wholeSuite(ctx context.Context) (*report, error) {
	rep, err := t.survey(ctx, "the whole suite", t.driver, t.fix, testRequest{Whole: true, Learn: true})
	if err != nil || t.fix == nil {
		return rep, err
	}
	var spoilt []string
	for _, res := range rep.results {
		if res.status == failed && t.declared.covers(res.Test) {
			spoilt = append(spoilt, res.Test)
		}
	}
	if len(spoilt) == 0 {
		return rep, nil
	}
	alone, err := t.survey(ctx, "the triggers alone", t.driver, t.fix, testRequest{Select: spoilt})
	if err != nil {
		return nil, err
	}
	t.First = slices.DeleteFunc(spoilt, func(test string) bool {
		res, _ := alone.of(test)
		return res.status != passed
	})
	if len(t.First) == 0 {
		return rep, nil
	}
	return t.survey(ctx, "the whole suite, triggers first", t.driver, t.fix, testRequest{Whole: true, Learn: true, First: t.First})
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

// findTriggers keeps as triggers the admitted tests that fail on the buggy tree, twice.
func (t *trial) findTriggers(ctx context.Context) (err error) {
	if t.buggy == nil && len(t.Tests) > 0 {
		if t.buggy, err = t.survey(ctx, "the buggy tree", t.driver, nil, t.suite()); err != nil {
			return err
		}
	}
	t.leaveOut(func(test string) string {
		if res, ok := t.buggy.of(test); !ok || res.status == skipped {
			return "does not run on the buggy tree"
		}
		return ""
	})
	t.Triggers = failing(t.buggy, t.Tests)
	slices.SortStableFunc(t.Triggers, func(x, y string) int { return rank(t.isDeclared(x)) - rank(t.isDeclared(y)) })
	if err := t.checkTriggers("passes on the buggy tree"); err != nil {
		t.Dormant = len(t.declared) > 0
		return err
	}
	for _, test := range t.Triggers {
		res, _ := t.buggy.of(test)
		if len(t.Failures) < maxTriggerFailures && !slices.Contains(t.Failures, res.Failure) {
			t.Failures = append(t.Failures, res.Failure)
		}
		t.addError(test, res.describe())
	}

	again, err := t.survey(ctx, "the triggers alone", t.driver, nil, testRequest{Select: t.Triggers})
	if err == nil && len(failing(again, t.Triggers)) < len(t.Triggers) {
		again, err = t.survey(ctx, "the buggy tree again", t.driver, nil, t.suite())
	}
	if err != nil {
		return err
	}
	triggers, stable := setOf(t.Triggers), setOf(failing(again, t.Triggers))
	t.leaveOut(func(test string) string {
		if triggers[test] && !stable[test] {
			return "unstable: it both passed and failed on the buggy tree"
		}
		return ""
	})
	return t.checkTriggers("is unstable")
}

// skips returns a sentence on the skipped tests, one of which may be the test that shows the bug.
func (t *trial) skips() string {
	var reasons []string
	for _, left := range t.LeftOut {
		reason, isSkipped := strings.CutPrefix(left.Reason, skipped+": ")
		if isSkipped && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	if len(reasons) == 0 {
		return ""
	}
	return ". Or it is one of those that are skipped, which say: " + listed(reasons)
}

// checkTriggers compares the triggers with the dataset's, and rejects a bug with none left.
func (t *trial) checkTriggers(fault string) error {
	t.Unlisted, t.Unconfirmed = nil, nil
	names := t.subject.recipe.Tests.Triggers
	if len(names) == 0 && len(t.Triggers) == 0 {
		if t.fix != nil {
			return reject("no test fails without the reference fix and passes with it; add a test that shows the bug")
		}
		return reject("no test fails (%d pass), so there is nothing to repair; add a test that shows the bug%s", len(t.Tests), t.skips())
	}
	if len(names) == 0 {
		return nil
	}
	groups, triggers := groupsOf(t.Triggers), setOf(t.Triggers)
	t.Unlisted = slices.DeleteFunc(slices.Clone(t.Triggers), t.isDeclared)
	t.Unconfirmed = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return groups[name] || triggers.covers(name) })
	if len(t.Unconfirmed) == len(names) {
		return reject("the trigger test %s %s", listed(names), fault)
	}
	return nil
}

// repeat runs the admitted set as the full stage will, until its results stay the same.
func (t *trial) repeat(ctx context.Context) error {
	needed := max(t.judge.opts.AdmissionRuns-1, 1)
	if t.subject.recipe.Tests.Quick != "" {
		needed = max(needed-1, 1) // Trying the quick driver repeats the suite once more.
	}
	// The last run must drop nothing, since taking a test out can change those after it.
	for run, steady := 1, false; run <= needed || !steady; run++ {
		if run > needed+maxExtraRuns {
			last := t.LeftOut[len(t.LeftOut)-1]
			return reject("the suite is unstable: in each of several runs, further tests changed their result, last %s (%s); "+
				"narrow the suite with tests = [...] in bug.toml", last.Test, last.Reason)
		}
		rep, err := t.survey(ctx, fmt.Sprintf("repeat %d", run), t.driver, t.fix, t.guarded())
		if err != nil {
			return err
		}
		steady = t.leaveOut(t.differs(rep, t.fix != nil, "unstable: ")) == 0
		if steady && t.fix != nil && !rep.ok {
			return reject("every admitted test passes with the reference fix, yet the test run fails: %s", lastWords(rep.output))
		}
	}
	return t.checkTriggers("is unstable")
}

// differs returns a function that says how a test's result in a run differs from the admitted one.
func (t *trial) differs(rep *report, fixed bool, prefix string) func(test string) string {
	triggers := setOf(t.Triggers)
	return func(test string) string {
		res, _ := rep.of(test)
		switch shouldFail := triggers[test] && !fixed; {
		case shouldFail && res.status != failed:
			return prefix + "it failed on the buggy tree, and then did not"
		case !shouldFail && res.status != passed:
			return prefix + "it passed, and then: " + res.describe()
		}
		return ""
	}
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
