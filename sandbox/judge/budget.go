package judge

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// DefaultSuiteBudget is the longest that a suite may take and still be admitted whole.
const DefaultSuiteBudget = 90 * time.Second

const (
	// A run of the whole suite is given up if its pace, taken over trialShare of the budget at
	// least, says that it would need hopelessShare.
	trialShare, hopelessShare = 1.0 / 6, 1.5
	// cutShare is the part of the budget that the tests of a cut suite get, since they run twice:
	// to be chosen, and as the admitted set.
	cutShare = 0.5
	// triggersShare is the most of that time which the triggers' own files are charged, so that
	// slow ones do not leave a patch with no other test.
	triggersShare = 0.5
	// maxBatches bounds the runs in which the nearest tests are found.
	maxBatches = 8
	// A batch is meant to take batchShare of the time that is left, and none begins with less than
	// leastShare of it left.
	batchShare, leastShare = 0.8, 0.1
	// The pace of a few files says little of the others. So a batch has at most batchGrowth times
	// the bytes of those before it, or else smallBatch.
	batchGrowth, smallBatch = 8, 64 << 10
)

// Cut says how much of a suite is admitted, if the whole takes longer than its budget.
type Cut struct {
	Seconds float64 `json:"budget_seconds"`
	// Files counts the test files that ran, of the TotalFiles that the tree has by their names.
	Files      int `json:"files"`
	TotalFiles int `json:"total_files"`
	// Tests counts the tests that ran, admitted or not. TotalTests is 0 if the framework did not say.
	Tests      int `json:"tests"`
	TotalTests int `json:"total_tests,omitempty"`
}

func (c Cut) String() string {
	tests := fmt.Sprint(c.Tests)
	if c.TotalTests > 0 {
		tests += fmt.Sprintf(" of %d", c.TotalTests)
	}
	return fmt.Sprintf("the suite is too slow for its budget of %g s, so it is cut to the %s tests nearest the bug, in %d of %d test files; --whole-suite admits all",
		c.Seconds, tests, c.Files, c.TotalFiles)
}

// deadline says when a run is stopped, which is always between two tests. The zero value never does.
type deadline struct {
	// Seconds is the time for the tests, of which earlier runs have used Spent.
	Seconds, Spent float64
	// Awaited are tests that must run, however long that takes.
	Awaited []string
	// Files is the number of the suite's test files, if a hopeless run is to be given up early.
	Files int
	// Impatient gives up a run whose tests only wait for a service.
	Impatient bool
}

// isPast is asked as each test starts.
func (d deadline) isPast(rep *report) bool {
	if d.Seconds == 0 {
		return d.Impatient && rep.waitsForService()
	}
	seconds := rep.since - rep.startUpSeconds()
	if seconds > d.Seconds-d.Spent {
		awaits := func(test string) bool { return !rep.hasReached(test) || slices.Contains(lineage(rep.running), test) }
		return !slices.ContainsFunc(d.Awaited, awaits)
	}
	// The time that it took to load the tests says nothing of their pace.
	paced := min(seconds, rep.since-rep.plannedAt)
	if d.Files == 0 || paced < trialShare*d.Seconds {
		return false
	}
	return seconds-paced+paced/rep.shareDone(d.Files) > hopelessShare*d.Seconds
}

// isMetBy reports whether a run came to its end in time.
func (d deadline) isMetBy(rep *report) bool {
	return !rep.stopped && (d.Seconds == 0 || rep.testSeconds() <= d.Seconds-d.Spent)
}

// hasReached reports whether a test, or any test that the name stands for, has its result.
func (r *report) hasReached(name string) bool {
	_, reported := r.worstOf(name)
	return reported
}

// shareDone estimates how far a run of so many test files has come.
func (r *report) shareDone(files int) float64 {
	if r.planned > 0 {
		return float64(len(r.results)+1) / float64(r.planned)
	}
	begun := set{}
	for test := range r.seconds {
		begun[fileOf(test)] = true
	}
	return float64(len(begun)) / float64(files)
}

// startUpSeconds is the time that a run takes whichever tests it has. No budget is charged for it.
func (r *report) startUpSeconds() float64 { return r.seconds[""] + r.seconds[everything] }

// testSeconds is the rest of a run's time.
func (r *report) testSeconds() float64 {
	total := 0.0
	for _, seconds := range r.seconds {
		total += seconds
	}
	return total - r.startUpSeconds()
}

// budgetFor returns the seconds that a subject's suite may take, or 0 for no limit. Where nothing
// points to the tests that show the bug, any test may, so all must run.
func (j *Judge) budgetFor(s Subject) float64 {
	if j.opts.WholeSuite || s.cases != nil || s.hidden != nil && !s.hidden.beyond || s.infersTriggers() && len(s.leads()) == 0 {
		return 0
	}
	if j.opts.SuiteBudget > 0 {
		return j.opts.SuiteBudget.Seconds()
	}
	return DefaultSuiteBudget.Seconds()
}

// acceptsCut reports whether a locked admission with this cut, which may be nil, is what was asked for.
func (j *Judge) acceptsCut(c *Cut) bool {
	if c == nil {
		return true
	}
	return !j.opts.WholeSuite && (j.opts.SuiteBudget == 0 || j.opts.SuiteBudget.Seconds() == c.Seconds)
}

// withinBudget runs the whole suite on the best tree or, if that takes too long, the tests nearest the bug.
func (t *trial) withinBudget(ctx context.Context) (*report, error) {
	t.Cut, t.Untried = nil, nil
	if t.budget == 0 || len(t.files) == 0 {
		return t.withoutBudget(ctx)
	}
	whole, err := t.wholeSuite(ctx, deadline{Seconds: t.budget, Files: len(t.files)})
	if err != nil || !whole.stopped {
		return whole, err
	}
	nearest, untried, err := t.nearestTests(ctx)
	if err != nil {
		return nil, err
	}
	if len(untried) == 0 && !nearest.stopped && whole.testSeconds() < t.budget {
		// The suite only began slowly.
		if whole, err = t.wholeSuite(ctx, deadline{Seconds: t.budget}); err != nil || !whole.stopped {
			return whole, err
		}
	}
	t.Untried = untried
	t.Cut = &Cut{Seconds: t.budget, Files: len(t.files) - len(untried), TotalFiles: len(t.files), Tests: len(nearest.results)}
	if whole.planned >= t.Cut.Tests {
		t.Cut.TotalTests = whole.planned
	}
	return nearest, nil
}

// withoutBudget runs the whole suite, unless that would only wait for hours to no end.
func (t *trial) withoutBudget(ctx context.Context) (*report, error) {
	rep, err := t.wholeSuite(ctx, deadline{Impatient: !t.judge.opts.WholeSuite})
	if err != nil || !rep.stopped {
		return rep, err
	}
	first := rep.results[0]
	return nil, reject("the tests need a service, and run without a network: the first %d all waited for it and failed, such as %s with %s. "+
		"Name those that need none with tests = [...] in bug.toml, or give --whole-suite to try them all", len(rep.results), first.Test, first.Message)
}

// nearestTests runs the test files in batches, nearest first, until their time is used. It also
// returns the files that it did not come to. Loading all at once could take the whole budget.
func (t *trial) nearestTests(ctx context.Context) (all *report, untried []string, err error) {
	waiting, count := nearestFirst(t.subject, t.files, t.fix)
	limit := deadline{Seconds: cutShare * t.budget, Awaited: t.subject.leads()}
	bytesDone, tried := 0, set{}
	for range maxBatches {
		batch := waiting[:count]
		rep, err := t.survey(ctx, t.batchPass(batch, limit))
		if err != nil {
			return nil, nil, err
		}
		if rep.stopped && len(rep.results) == 0 && count > 1 {
			// Loading took all the time, or the tool gives its results only at its end.
			count /= 2
			continue
		}
		limit.Spent += rep.testSeconds()
		ranOut := rep.stopped
		if len(limit.Awaited) > 0 {
			limit.Spent, limit.Awaited, ranOut = min(limit.Spent, triggersShare*limit.Seconds), nil, false
		}
		for _, res := range rep.results {
			tried[fileOf(res.Test)] = true
		}
		for _, file := range batch {
			bytesDone += file.size
			tried[file.name] = tried[file.name] || !rep.stopped
		}
		all, waiting = merge(all, rep), waiting[count:]
		left := limit.Seconds - limit.Spent
		if ranOut || len(waiting) == 0 || left < leastShare*limit.Seconds {
			break
		}
		affordable := float64(bytesDone) * batchShare * left / max(limit.Spent, 0.001)
		count = filesWithin(waiting, min(affordable, float64(max(batchGrowth*bytesDone, smallBatch))))
	}
	if all == nil {
		return nil, nil, reject("no test gave a result within the %g s that the suite may take; raise --suite-budget, or give --whole-suite", t.budget)
	}
	return all, t.filesOtherThan(tried), nil
}

// batchPass runs some files' tests in the order given, and loads no other test file.
func (t *trial) batchPass(batch []testFile, limit deadline) pass {
	var names []string
	for _, file := range batch {
		names = append(names, file.name)
	}
	request := testRequest{Whole: true, Learn: true, Select: names, First: slices.Concat(t.First, names), Skip: t.filesOtherThan(setOf(names))}
	p := t.pass("the tests nearest the bug", t.fix, request)
	p.deadline = limit
	return p
}

// filesOtherThan returns the names of the test files that none of the given names stands for.
func (t *trial) filesOtherThan(names set) []string {
	var others []string
	for _, file := range t.files {
		if !names.covers(file.name) {
			others = append(others, file.name)
		}
	}
	return others
}

// filesWithin returns how many of the first files have so many bytes in all, but at least one.
func filesWithin(files []testFile, bytes float64) int {
	for i, file := range files {
		if bytes -= float64(file.size); bytes < 0 {
			return max(i, 1)
		}
	}
	return len(files)
}
