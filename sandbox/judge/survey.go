package judge

import (
	"context"
	"slices"

	"drydock/internal/patch"
)

// maxInterruptions is how many tests may hang or crash in one survey.
const maxInterruptions = 25

// survey gets a result for every selected test. One that hangs, crashes or hits a
// limit has failed, and the rest run in a new container.
func (t *trial) survey(ctx context.Context, what, driver string, changes []patch.Change, request testRequest) (*report, error) {
	return t.surveyWith(ctx, what, t.subject.setup(driver), changes, request)
}

func (t *trial) surveyWith(ctx context.Context, what string, u setup, changes []patch.Change, request testRequest) (*report, error) {
	var all *report
	for range max(maxInterruptions, len(t.subject.cases)) + 1 {
		rep, err := t.run(ctx, what, u, changes, request)
		if err != nil {
			return nil, err
		}
		fault := rep.interruption()
		if fault != "" && (rep.running == "" || rep.running == everything) {
			return nil, reject("the test run %s outside any test (%s): %s", fault, what, lastWords(rep.output))
		}
		if fault != "" {
			rep.record(event{ID: rep.running, Status: failed, Message: "it " + fault, Trace: rep.output})
		}
		all = merge(all, rep)
		if fault == "" {
			return all, nil
		}
		request.Skip = slices.Clone(request.Skip)
		for _, res := range rep.results {
			request.Skip = append(request.Skip, res.Test)
		}
	}
	return nil, reject("more than %d tests hang or crash (%s), the last of them %s", maxInterruptions, what, all.results[len(all.results)-1].Test)
}

// merge adds the report of a run that went on where an earlier one was interrupted.
func merge(earlier, later *report) *report {
	if earlier == nil {
		return later
	}
	for _, res := range later.results {
		if _, seen := earlier.index[res.Test]; !seen {
			earlier.index[res.Test] = len(earlier.results)
			earlier.results = append(earlier.results, res)
		}
	}
	earlier.preload = append(earlier.preload, later.preload...)
	return earlier
}

// run compiles and tests once, in a container of its own, and notes the times.
func (t *trial) run(ctx context.Context, what string, u setup, changes []patch.Change, request testRequest) (*report, error) {
	if t.progress != nil {
		t.progress(what)
	}
	request.Limit, request.TestLimit = admissionSuiteSeconds, admissionTestSeconds
	request.Slow = map[string]float64{"": admissionSuiteSeconds}
	if seconds := t.subject.caseSeconds(); seconds > 0 {
		request.TestLimit = seconds
	} else if t.fix != nil && changes == nil {
		// The bug may be an endless loop, and by now it is known how long the tests should take.
		request.TestLimit = 4 * testFloor
		for test, seconds := range t.Slow {
			request.Slow[test] = max(request.Slow[test], request.TestLimit+testFactor*seconds)
		}
	}
	return withRetries(ctx, t.judge, func() (*report, error) {
		r, err := t.judge.start(ctx, t.subject, u)
		if err != nil {
			return nil, err
		}
		defer t.judge.retire(r)
		// The project's own driver builds as --plain will; any other as the shortcuts will.
		full := u.Driver == t.driver && !u.Warm
		rep, err := r.compile(ctx, newCompileRequest(changes, full, admissionSuiteSeconds))
		if err != nil {
			return nil, err
		}
		if !rep.ok {
			v, err := gradeCompile(rep, r.canRebuild)
			if err != nil {
				return nil, err
			}
			return nil, &notReadyError{"the tree does not compile (" + what + "): " + v.Detail}
		}
		t.Seconds[u.Driver+" compile"] = max(t.Seconds[u.Driver+" compile"], rep.elapsed)
		if rep, err = r.test(ctx, t.subject, request); err != nil {
			return nil, err
		}
		t.measure(rep)
		if request.Guard && rep.finished {
			t.Seconds[u.Driver+" test"] = max(t.Seconds[u.Driver+" test"], rep.elapsed)
			t.Touched = append(t.Touched, rep.touched...)
		}
		return rep, nil
	})
}
