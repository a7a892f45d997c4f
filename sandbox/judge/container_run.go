package judge

import "context"

// containerRun is one compilation and one test run, in a container that does nothing else.
type containerRun struct {
	setup   setup
	compile compileRequest
	test    testRequest
	// compileOnly leaves the test run out.
	compileOnly bool
	// onStart, if set, is called as each test starts, and can stop the run.
	onStart func(*report) (stop bool)
}

// runResult is what came of a containerRun. If the tree did not compile, tested is nil.
type runResult struct {
	compiled, tested *report
	canRebuild       bool
}

// runInContainer carries out a run, and tries again if the runtime fails. The caller holds a slot.
func (j *Judge) runInContainer(ctx context.Context, s Subject, run containerRun) (runResult, error) {
	return withRetries(ctx, j, func() (runResult, error) {
		r, err := j.start(ctx, s, run.setup)
		if err != nil {
			return runResult{}, err
		}
		defer j.retire(r)
		result := runResult{canRebuild: r.canRebuild}
		result.compiled, err = r.compile(ctx, run.compile)
		if err != nil || !result.compiled.ok || run.compileOnly {
			return result, err
		}
		r.onStart = run.onStart
		result.tested, err = r.test(ctx, s, run.test)
		return result, err
	})
}
