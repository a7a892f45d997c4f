package judge

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"drydock/internal/clean"
	"drydock/sandbox"
)

const (
	// warmSeconds is how long a container may take to get ready.
	warmSeconds = 120
	// patience is the runner's factor from a limit to the most wall time that it allows.
	patience = 10
	// answerGrace is how much longer the judge waits before it gives up on the runner.
	answerGrace = time.Minute
	// shutdownGrace is how long after a worker's signal this process's own may come.
	shutdownGrace = 500 * time.Millisecond
)

// runner is a container in which the supervisor waits for requests.
type runner struct {
	container sandbox.Container
	lines     *bufio.Scanner
	stderr    *headBuffer
	started   time.Time
	// patched is set once the supervisor has the patch.
	patched bool
	// killsAtStart is what sharedKills gave when the container was new.
	killsAtStart int
}

func (j *Judge) spec(s Subject, arguments ...string) sandbox.Spec {
	// Some variables, such as the locale, count only as the interpreter starts.
	var env []string
	for _, name := range slices.Sorted(maps.Keys(s.recipe.Env)) {
		env = append(env, name+"="+s.recipe.Env[name])
	}
	return sandbox.Spec{
		Env:     env,
		Image:   s.ref,
		Command: append([]string{"/opt/venv/bin/python", "/opt/drydock/main.py"}, arguments...),
		Scratch: []string{"/work", "/tmp"},
		Limits:  j.opts.Limits,
	}
}

// start returns a container that is ready for a patch.
func (j *Judge) start(ctx context.Context, s Subject, u setup) (*runner, error) {
	r := &runner{stderr: &headBuffer{}, started: time.Now()}
	spec := j.spec(s, "serve")
	spec.Stderr = r.stderr
	var err error
	if r.container, err = j.runtime.Start(ctx, spec); err != nil {
		return nil, err
	}
	r.lines, r.killsAtStart = bufio.NewScanner(r.container), r.sharedKills()
	r.lines.Buffer(nil, maxLine)
	ready, err := r.call(ctx, u, u.Limit)
	if err == nil && !ready.ok {
		err = &notReadyError{fmt.Sprintf("the test runner %s as it started: %s", ready.interruption(), lastWords(ready.output))}
	}
	if err != nil {
		j.retire(r)
		return nil, err
	}
	return r, nil
}

// notReadyError says that an image's runner cannot start, although the runtime is well.
type notReadyError struct{ message string }

func (e *notReadyError) Error() string { return e.message }

// call sends one request and reads its report. After a report that did not finish,
// the runner may be gone.
func (r *runner) call(ctx context.Context, request any, limit float64) (*report, error) {
	line, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	wait := time.Duration(limit*patience*float64(time.Second)) + answerGrace
	ctx, cancel := context.WithTimeoutCause(ctx, wait, errors.New("the container has stopped answering"))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = r.container.Close() })()

	kills := r.sharedKills()
	// If the write fails so does the read, which has more to say.
	_, _ = r.container.Write(append(line, '\n'))
	rep, err := readReport(r.lines)
	switch {
	case err == nil && r.wasStarved(rep, kills):
		return nil, errStarved
	case err == nil:
		return rep, outlastShutdown(ctx, rep)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, errOverflow):
		rep.limit = "output"
		return rep, nil
	}
	// Only the runtime's word decides whether a lost container is the patch's doing.
	brief, stop := context.WithTimeout(ctx, answerGrace)
	defer stop()
	exit, waitErr := r.container.Wait(brief)
	if waitErr != nil {
		return nil, fmt.Errorf("the container was lost: %w", waitErr)
	}
	if !exit.OutOfMemory {
		return nil, fmt.Errorf("the container ended with status %d before it answered: %s", exit.Code, lastWords(r.stderr.String()))
	}
	rep.limit = "memory"
	return rep, nil
}

var errStarved = errors.New("the whole job ran out of memory and the kernel killed a process, which need not be this patch's doing; " +
	"give the job more (sbatch --mem), or lower --jobs or --memory")

// sharedKills is 0 unless the runtime's containers share one bound on memory with the rest
// of a job. Otherwise it counts the processes that were killed at that bound.
func (r *runner) sharedKills() int {
	if c, ok := r.container.(interface{ SharedMemoryKills() int }); ok {
		return c.SharedMemoryKills()
	}
	return 0
}

// wasStarved reports whether a failure may be due to such a kill: one during the request,
// or one that found the worker waiting.
func (r *runner) wasStarved(rep *report, killsBefore int) bool {
	if rep.ok {
		return false
	}
	kills := r.sharedKills()
	return kills > killsBefore || kills > r.killsAtStart && rep.exit == -int(syscall.SIGKILL)
}

// outlastShutdown returns an error if a worker's death was part of this process's own. A
// scheduler or a shutdown signals every process at once, and that is no verdict on a patch.
func outlastShutdown(ctx context.Context, rep *report) error {
	if rep.finished || rep.limit != "" || rep.exit != -int(syscall.SIGTERM) && rep.exit != -int(syscall.SIGKILL) {
		return nil
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(shutdownGrace):
		return nil
	}
}

func (r *runner) compile(ctx context.Context, request compileRequest) (*report, error) {
	if r.patched {
		request.Files = nil
	}
	r.patched = true
	return r.call(ctx, request, request.Limit)
}

func (r *runner) test(ctx context.Context, s Subject, request testRequest) (*report, error) {
	request.Op, request.Cases = "test", s.casesFor(request.Select)
	return r.call(ctx, request, request.Limit)
}

// retire removes a container off the critical path. It blocks only while the runtime
// is so far behind that more containers would pile up.
func (j *Judge) retire(r *runner) {
	j.retiring <- struct{}{}
	j.background.Go(func() {
		defer func() { <-j.retiring }()
		if err := r.container.Close(); err != nil {
			j.opts.Log.Warn("a container is left for the next sweep", "error", err)
		}
	})
}

// lastWords returns the end of some output, on one line.
func lastWords(output string) string {
	if output = clean.Line(output[max(len(output)-400, 0):], 400); output == "" {
		return "it printed nothing"
	}
	return output
}

// headBuffer keeps the start of what is written to it.
type headBuffer struct {
	mu   sync.Mutex
	data []byte
}

func (b *headBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p[:min(len(p), 8<<10-len(b.data))]...)
	return len(p), nil
}

func (b *headBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.data)
}
