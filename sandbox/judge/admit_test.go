package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox"
)

func isWholeRun(run modelRun) bool { return run.Whole }

func neverPasses(id string) modelTest {
	return modelTest{id: id, passes: func(*modelRun) bool { return false }}
}

func withoutFix(r *bench.Recipe) { r.Fix = nil }

func naming(triggers ...string) func(*bench.Recipe) {
	return func(r *bench.Recipe) { r.Tests.Triggers = triggers }
}

func TestAdmissionRunsTheSuiteNoMoreOftenThanItMust(t *testing.T) {
	clean := []modelTest{needsAPatch(bugTest), {id: otherTest}}
	for _, c := range []struct {
		name  string
		tests []modelTest
		edit  func(*bench.Recipe)
		runs  int
		want  int
	}{
		{"with a fix", clean, nil, 0, 2},
		{"without one", clean, withoutFix, 0, 1},
		{"with a test that the fix fails, so that no run has accepted it", append(clean, neverPasses(lastTest)), nil, 0, 3},
		{"with tests in a file that the first run did not watch", append(clean, modelTest{id: "checks.py::odd"}), nil, 0, 3},
		{"when three runs are asked for", clean, nil, 3, 4},
	} {
		for _, jobs := range []int{1, 4} {
			suite := suiteOf(c.tests...)
			a := mustAdmit(t, New(suite, Options{AdmissionRuns: c.runs, Jobs: jobs}), suite.subject(t, c.edit), AdmitOptions{})
			if got := suite.count(isWholeRun); got != c.want || !slices.Equal(a.Triggers, []string{bugTest}) {
				t.Errorf("%s, at %d jobs: %d runs, want %d; the triggers are %v", c.name, jobs, got, c.want, a.Triggers)
			}
		}
	}
}

// slowStarts is a runtime whose containers take three seconds to start.
type slowStarts struct{ sandbox.Runtime }

func (s slowStarts) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Container, error) {
	time.Sleep(3 * time.Second)
	return s.Runtime.Start(ctx, spec)
}

func TestASpareSlotRunsTheBuggyTreeBesideTheFixedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		took := map[int]time.Duration{}
		for _, jobs := range []int{1, 2} {
			suite, began := suiteOf(needsAPatch(bugTest)), time.Now()
			mustAdmit(t, New(slowStarts{suite}, Options{Jobs: jobs}), suite.subject(t, nil), AdmitOptions{})
			took[jobs] = time.Since(began)
		}
		if took[1]-took[2] != 3*time.Second {
			t.Errorf("on the test's own clock, by jobs, it took %v", took)
		}
	})
}

func TestAStoppedAdmissionGoesOnWhereItWas(t *testing.T) {
	suite := suiteOf(needsAPatch(bugTest), neverPasses(otherTest))
	j, s := New(suite, Options{CacheDir: t.TempDir()}), suite.subject(t, nil)
	ctx, stop := context.WithCancel(t.Context())
	j.runtime = stopsAtStart{suite, new(3), stop}
	if _, err := j.Admit(ctx, s, AdmitOptions{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	j.runtime = suite
	before := suite.count(isWholeRun)
	mustAdmit(t, j, s, AdmitOptions{})
	if after := suite.count(isWholeRun); before != 2 || after != 3 {
		t.Errorf("the suite ran %d times before the stop, and %d in all", before, after)
	}
	mustAdmit(t, j, s, AdmitOptions{Again: true})
	if again := suite.count(isWholeRun); again != 6 {
		t.Errorf("with a new admission it has run %d times", again)
	}
}

// stopsAtStart is a runtime that ends a context in place of starting its nth container.
type stopsAtStart struct {
	sandbox.Runtime
	n    *int
	stop func()
}

func (s stopsAtStart) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Container, error) {
	if *s.n--; *s.n == 0 {
		s.stop()
		return nil, ctx.Err()
	}
	return s.Runtime.Start(ctx, spec)
}

func TestOtherTriggersRepeatNoRunOfTheSuite(t *testing.T) {
	for _, edit := range []func(*bench.Recipe){withoutFix, func(*bench.Recipe) {}} {
		suite := suiteOf(needsAPatch(bugTest), needsAPatch(otherTest), neverPasses(lastTest))
		j, opts := New(suite, Options{CacheDir: t.TempDir()}), AdmitOptions{Image: "the same"}
		mustAdmit(t, j, suite.subject(t, edit), opts)
		before := suite.count(isWholeRun)
		a := mustAdmit(t, j, suite.subject(t, func(r *bench.Recipe) { edit(r); naming(otherTest)(r) }), opts)
		if after := suite.count(isWholeRun); after != before || a.Triggers[0] != otherTest {
			t.Errorf("%d more runs, and the triggers %v", after-before, a.Triggers)
		}
	}
}

func TestAFileWhoseFirstTestAlwaysFailsGoesWhole(t *testing.T) {
	tests := []modelTest{needsAPatch(bugTest), {id: otherTest}}
	for n := range 30 {
		isNotFirst := func(run *modelRun) bool { return fileOf(run.ran[len(run.ran)-1]) == "tests/test_c.py" }
		tests = append(tests, modelTest{id: fmt.Sprint("tests/test_c.py::t", n), passes: isNotFirst})
	}
	suite := suiteOf(tests...)
	a := mustAdmit(t, New(suite, Options{}), suite.subject(t, nil), AdmitOptions{})
	if !slices.Equal(a.Tests, []string{bugTest, otherTest}) || a.Unsettled || suite.count(isWholeRun) != 5 {
		t.Errorf("after %d runs, %v are admitted", suite.count(isWholeRun), a.Tests)
	}
}

func TestASuiteThatNeverSettlesIsAdmittedWithAWarningAndGivesNoFalseVerdict(t *testing.T) {
	tests := []modelTest{needsAPatch(bugTest)}
	for n := range 40 {
		tests = append(tests, modelTest{id: fmt.Sprintf("tests/test_%d.py::t", n), passes: func(run *modelRun) bool { return len(run.ran) > 1 }})
	}
	suite := suiteOf(tests...)
	s := admitAndOpen(t, New(suite, Options{}), suite.subject(t, nil))
	if runs := suite.count(isWholeRun); !s.admission.Unsettled || runs != 2+maxUnsteadyRuns {
		t.Errorf("after %d runs: %+v", runs, s.admission)
	}
	if v, err := s.Gold(t.Context()); err == nil || !strings.Contains(err.Error(), "there is no verdict") {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestATestThatFailsTwiceByChanceIsNoTrigger(t *testing.T) {
	failures := 0
	unlucky := modelTest{id: otherTest, passes: func(run *modelRun) bool {
		if run.x == 0 {
			failures++
		}
		return run.x != 0 || failures > 2
	}}
	suite := suiteOf(needsAPatch(bugTest), unlucky)
	a := mustAdmit(t, New(suite, Options{}), suite.subject(t, nil), AdmitOptions{})
	if !slices.Equal(a.Triggers, []string{bugTest}) || !slices.Equal(a.LeftOut, []LeftOut{{otherTest, reasonUnstableTrigger}}) {
		t.Errorf("got the triggers %v, and left out %v", a.Triggers, a.LeftOut)
	}
}

func TestOnTheBuggyTreeAnEndlessLoopIsATriggerAndASlowTestIsNot(t *testing.T) {
	loops := modelTest{id: bugTest, hangs: func(run *modelRun) bool { return run.x == 0 }}
	slow := modelTest{id: otherTest, seconds: 30}
	for _, tests := range [][]modelTest{{loops, slow}, {slow, loops}} {
		suite := suiteOf(append(tests, modelTest{id: lastTest})...)
		a := mustAdmit(t, New(suite, Options{}), suite.subject(t, nil), AdmitOptions{})
		if len(a.Tests) != 3 || !slices.Equal(a.Triggers, []string{bugTest}) {
			t.Errorf("got the tests %v and the triggers %v", a.Tests, a.Triggers)
		}
	}
}

// longSuite has 100 files of 10 tests, each of which takes a second. The trigger is in the last.
func longSuite() (suite *modelSuite, trigger string) {
	var tests []modelTest
	for n := range 1000 {
		tests = append(tests, modelTest{id: fmt.Sprintf("tests/p%d/test_%d.py::t%d", n/100, n/10, n), seconds: 1})
	}
	trigger = tests[999].id
	tests[999] = needsAPatch(trigger)
	tests[5].passes = func(run *modelRun) bool { return run.x != 3 }
	return suiteOf(tests...), trigger
}

func TestALongSuiteIsCutToTheTestsNearestTheBug(t *testing.T) {
	suite, trigger := longSuite()
	subject := suite.subject(t, func(r *bench.Recipe) {
		naming(trigger)(r)
		r.Tree["tests/p3/test_33.py"] = tree.Text("import a\n")
	})
	j := New(suite, Options{Jobs: 2})
	s := admitAndOpen(t, j, subject)
	a := s.admission
	files := groupsOf(a.Tests)
	if !files["tests/p9/test_99.py"] || !files["tests/p3/test_33.py"] || !files["tests/p9/test_90.py"] || files["tests/p0"] {
		t.Errorf("the admitted tests are %v", a.Tests)
	}
	if c := a.Cut; c == nil || c.Tests < 35 || c.Tests > 47 || c.TotalTests != 1000 || c.TotalFiles != 100 || c.Files+len(a.Untried) != 100 {
		t.Fatalf("got the cut %+v", c)
	}
	if v := mustJudge(t, s, 3, Plausible); v.Cut == nil || !strings.Contains(strings.Join(v.Notes, ""), "of 1000 tests") {
		t.Errorf("the verdict does not say how much of the suite stood behind it: %+v", v)
	}

	whole := New(suite, Options{WholeSuite: true})
	all := whole.Open(subject, mustAdmit(t, whole, subject, AdmitOptions{Record: a}))
	defer all.Close()
	if v := mustJudge(t, all, 3, Regression); v.Cut != nil || len(all.admission.Tests) != 1000 {
		t.Errorf("with the whole suite, %d tests are admitted", len(all.admission.Tests))
	}
	if kept := mustAdmit(t, j, subject, AdmitOptions{Record: all.admission}); kept.Cut != nil {
		t.Errorf("a lock's whole suite was cut")
	}
}

func TestSlowTriggersLeaveTimeForOtherTests(t *testing.T) {
	suite, trigger := longSuite()
	for n := 990; n < 1000; n++ {
		suite.tests()[n].seconds = 8
	}
	a := mustAdmit(t, New(suite, Options{}), suite.subject(t, naming(trigger)), AdmitOptions{})
	if c := a.Cut; c == nil || c.Files < 2 || c.Tests < 25 || c.Tests > 35 {
		t.Errorf("got the cut %+v", c)
	}
}

func TestATriggerThatNothingNamesIsFoundBeyondTheBudget(t *testing.T) {
	for _, edit := range []func(*bench.Recipe){nil, withoutFix} {
		suite, trigger := longSuite()
		a := mustAdmit(t, New(suite, Options{}), suite.subject(t, edit), AdmitOptions{})
		if a.Cut != nil || !slices.Equal(a.Triggers, []string{trigger}) {
			t.Errorf("got the cut %v and the triggers %v", a.Cut, a.Triggers)
		}
	}
}

func TestASuiteThatFitsItsBudgetIsNotCut(t *testing.T) {
	quick := []modelTest{needsAPatch(bugTest)}
	for n := range 100 {
		quick = append(quick, modelTest{id: fmt.Sprint(lastTest, n), seconds: 0.1})
	}
	hangs := func(*modelRun) bool { return true }
	for name, first := range map[string][]modelTest{
		"it begins slowly": {{id: otherTest, seconds: 20}},
		"two tests hang":   {{id: otherTest, hangs: hangs}, {id: otherTest + "2", hangs: hangs}},
	} {
		suite := suiteOf(slices.Concat(first, quick)...)
		if a := mustAdmit(t, New(suite, Options{}), suite.subject(t, naming(bugTest)), AdmitOptions{}); a.Cut != nil || len(a.Tests) < len(quick) {
			t.Errorf("%s: %d tests are admitted, with the cut %v", name, len(a.Tests), a.Cut)
		}
	}
}

func TestJavaTestsAreChosenByClass(t *testing.T) {
	s := Subject{recipe: &bench.Recipe{Language: bench.Java, Tests: bench.Tests{Triggers: []string{"z.ZTest::m"}}, Tree: tree.Tree{
		"src/main/java/a/TestKit.java": tree.Text("package a;"),
		"src/test/java/a/ATest.java":   tree.Text("/* licence */\npackage a;"),
		"src/test/java/z/Helper.java":  tree.Text("package z;"),
		"src/test/java/z/TestY.java":   tree.Text("package z;"),
		"src/test/java/z/ZTest.java":   tree.Text("package z;"),
	}}}
	sorted, first := nearestFirst(s, likelyTestFiles(s), nil)
	var names []string
	for _, file := range sorted {
		names = append(names, file.name)
	}
	if first != 1 || !slices.Equal(names, []string{"z.ZTest", "z.TestY", "a.ATest"}) {
		t.Errorf("got %v, of which %d go first", names, first)
	}
}

// slowReads is a runtime whose containers give a line of their output each second.
type slowReads struct{ sandbox.Runtime }

func (s slowReads) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Container, error) {
	c, err := s.Runtime.Start(ctx, spec)
	return slowContainer{c.(*modelContainer)}, err
}

type slowContainer struct{ *modelContainer }

func (c slowContainer) Read(p []byte) (int, error) {
	time.Sleep(time.Second)
	line, err := c.output.ReadBytes('\n')
	return copy(p, line), err
}

func TestProgressCountsTheTestsThatAreDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		suite := suiteOf(needsAPatch(bugTest), modelTest{id: otherTest}, modelTest{id: lastTest})
		var mu sync.Mutex
		told := set{}
		mustAdmit(t, New(slowReads{suite}, Options{}), suite.subject(t, nil), AdmitOptions{Count: func(step string, done, total int) {
			mu.Lock()
			defer mu.Unlock()
			told[fmt.Sprintf("%s: %d of %d", step, done, total)] = true
		}})
		if !told["the whole suite: 1 of 3"] || !told["the buggy tree: 2 of 3"] {
			t.Errorf("it was told %v", told)
		}
	})
}

func TestASuiteThatOnlyWaitsForAServiceIsGivenUp(t *testing.T) {
	var tests []modelTest
	for n := range 500 {
		test := neverPasses(fmt.Sprint(otherTest, n))
		test.message, test.secondsToFail = "TimeoutError: localhost:27017: Connection refused", 30
		tests = append(tests, test)
	}
	suite := suiteOf(append(tests, needsAPatch(bugTest))...)
	a, err := New(suite, Options{}).Admit(t.Context(), suite.subject(t, withoutFix), AdmitOptions{})
	if err != nil || !strings.Contains(a.Reason, "the first 4 all waited") || !strings.Contains(a.Reason, "27017") {
		t.Errorf("got %+v, %v", a, err)
	}
	mustAdmit(t, New(suite, Options{WholeSuite: true}), suite.subject(t, withoutFix), AdmitOptions{})
}

// withUncommitted makes a bug without a fix whose checkout has changed a file of tests. The last commit has x = 9.
func withUncommitted(file string) func(*bench.Recipe) {
	return func(r *bench.Recipe) {
		r.Fix = nil
		r.Committed = fmt.Appendf(numbered(9), "--- a/%s\n+++ b/%[1]s\n@@ -1 +1 @@\n-def test(): ...\n+pass\n", file)
	}
}

func isUncommitted(run *modelRun) bool { return run.x != 9 }

func TestACheckoutsLongSuiteIsCutAroundItsChangedTests(t *testing.T) {
	suite, trigger := longSuite()
	suite.tests()[999].exists = isUncommitted
	suite.tests()[998].passes = func(*modelRun) bool { return false }
	a := mustAdmit(t, New(suite, Options{}), suite.subject(t, withUncommitted(fileOf(trigger))), AdmitOptions{})
	if a.Cut == nil || !slices.Equal(a.Triggers, []string{trigger}) {
		t.Errorf("got the cut %v and the triggers %v", a.Cut, a.Triggers)
	}
}

func TestOldFailuresAreNotTheBugIfTheNewTestCannotRun(t *testing.T) {
	offline := neverPasses(bugTest)
	offline.exists, offline.message = isUncommitted, "OSError: Network is unreachable"
	suite := suiteOf(offline, neverPasses(otherTest), neverPasses(lastTest))
	a, err := New(suite, Options{}).Admit(t.Context(), suite.subject(t, withUncommitted(fileOf(bugTest))), AdmitOptions{})
	if err != nil || !strings.Contains(a.Reason, "the new test "+bugTest+" cannot show a bug here (the environment lacks the network") {
		t.Errorf("got %+v, %v", a, err)
	}
}
