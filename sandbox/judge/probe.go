package judge

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"drydock/internal/clean"
	"drydock/internal/store"
	"drydock/sandbox"
)

const (
	// probeVersion changes with any rule of the host's that can change what a probe finds.
	probeVersion = 1
	// probeSlowdown is how much more time an observed test gets.
	probeSlowdown = 3
	// maxProbeLog is a little more than the probe writes, and maxProbePages what that takes to send.
	maxProbeLog, maxProbePages = 56 << 20, 80
)

// probePlan says what to observe; see drydock_probe.
type probePlan struct {
	Files []probedFile `json:"files,omitempty"`
	Sites []Site       `json:"sites,omitempty"`
	Tests []string     `json:"tests"`
}

// probedFile has the first and last line of each span to be marked.
type probedFile struct {
	Path  string   `json:"path"`
	Spans [][2]int `json:"spans"`
}

// probe is a container in which the buggy tree is observed, in stages that each start clean.
type probe struct {
	*Session
	runner *runner
	// fleeting is set if what was found depends on the moment, and so is not cached.
	fleeting bool
}

// unobserved says why a probe found nothing, although the runtime is well.
type unobserved string

func (u unobserved) Error() string { return string(u) }

type storedProbe[T any] struct {
	Version int `json:"version"`
	Found   T   `json:"found"`
}

// observe has look use a probe, unless the cache holds its answer to the question. If
// nothing could be seen, the note says why.
func observe[T any](ctx context.Context, s *Session, question any, look func(*probe) (T, error)) (found T, note string, err error) {
	if !s.admission.Admitted {
		return found, "", fmt.Errorf("the bug is not admitted: %s", s.admission.Reason)
	}
	j, a, path := s.judge, s.admission, ""
	if j.opts.CacheDir != "" && !j.opts.NoCache {
		key := store.Key(probeVersion, probeProgram().digest, s.subject.key, a.Tests, a.Triggers, s.driver(), j.opts.Limits, j.opts.Runtime, question)
		unlock, err := store.Lock(ctx, filepath.Join(j.opts.CacheDir, "locks", key))
		if err != nil {
			return found, "", err
		}
		defer unlock()
		path = filepath.Join(j.opts.CacheDir, "probes", key+".json")
		if stored := new(storedProbe[T]); store.ReadJSON(path, stored) == nil && stored.Version == probeVersion {
			return stored.Found, "", nil
		}
	}
	if err := j.slots.Acquire(ctx, 1); err != nil {
		return found, "", err
	}
	defer j.slots.Release(1)
	p := &probe{Session: s}
	found, err = withRetries(ctx, j, func() (T, error) {
		found, err := withProbe(ctx, p, look)
		if _, ok := errors.AsType[unobserved](err); ok || errors.As(err, new(*notReadyError)) {
			note, err = clean.Line(err.Error(), 600), nil
		}
		return found, err
	})
	if err == nil && note == "" && !p.fleeting && path != "" {
		if err := store.WriteJSON(path, storedProbe[T]{probeVersion, found}); err != nil {
			j.opts.Log.Warn("an observation was not cached", "error", err)
		}
	}
	return found, note, err
}

func withProbe[T any](ctx context.Context, p *probe, look func(*probe) (T, error)) (found T, err error) {
	p.runner, err = p.judge.startProgram(ctx, p.subject, probeProgram(), p.subject.setup(p.driver()))
	if err != nil {
		return found, blame(ctx, err)
	}
	defer p.judge.retire(p.runner)
	return look(p)
}

// blame tells a probe that died, or stopped answering, from a runtime that did.
func blame(ctx context.Context, err error) error {
	runtimeFailed := errors.As(err, new(startError)) || errors.Is(err, sandbox.ErrUnavailable)
	machineIsFull := errors.Is(err, errStarved) || errors.Is(err, store.ErrDiskFull)
	if ctx.Err() != nil || runtimeFailed || machineIsFull {
		return err
	}
	return unobserved("the probe failed: " + err.Error())
}

// stage runs some tests under a plan, and returns their report and the probe's log.
func (p *probe) stage(ctx context.Context, plan probePlan, request testRequest) (*report, []byte, error) {
	limit := p.admission.compileLimit(p.driver())
	rep, err := p.runner.call(ctx, struct {
		compileRequest
		Plan     probePlan `json:"plan"`
		Language string    `json:"language"`
	}{newCompileRequest(nil, p.judge.opts.Plain, limit), plan, p.subject.recipe.Language}, limit)
	if err != nil {
		return nil, nil, blame(ctx, err)
	}
	if !rep.ok {
		return nil, nil, unobserved("the probe could not be set up: " + lastWords(rep.output))
	}
	request.Limit, request.TestLimit = request.Limit*probeSlowdown, request.TestLimit*probeSlowdown
	for test := range request.Slow {
		request.Slow[test] *= probeSlowdown
	}
	if rep, err = p.runner.test(ctx, p.subject, request); err != nil {
		return nil, nil, blame(ctx, err)
	}
	for _, res := range rep.results {
		if strings.Contains(res.Trace, "java.lang.VerifyError") && !strings.Contains(p.admitted(res.Test).Trace, "java.lang.VerifyError") {
			return nil, nil, unobserved("the JVM refused the observed code: " + res.Message)
		}
	}
	log, err := p.readLog(ctx)
	if err != nil {
		return nil, nil, blame(ctx, err)
	}
	return rep, log, nil
}

// admitted returns how a test failed at admission, if it is among the chief triggers.
func (p *probe) admitted(test string) Failure {
	for _, f := range p.admission.Failures {
		if f.Test == test {
			return f
		}
	}
	return Failure{}
}

// readLog asks for pages until the supervisor says that it has given the last.
func (p *probe) readLog(ctx context.Context) ([]byte, error) {
	var packed bytes.Buffer
	for range maxProbePages {
		page, err := p.runner.call(ctx, map[string]string{"op": "read"}, warmSeconds)
		if err != nil {
			return nil, err
		}
		if !page.finished {
			return nil, errors.New("it " + page.interruption())
		}
		packed.WriteString(page.answer.Log)
		if !page.answer.More {
			r, err := zlib.NewReader(base64.NewDecoder(base64.StdEncoding, &packed))
			if err != nil {
				return nil, err
			}
			return io.ReadAll(io.LimitReader(r, maxProbeLog))
		}
	}
	return nil, errOverflow
}

// records yields a log's records that have at least the three fields of every kind.
// Tested code can write to the log, so they prove nothing.
func records(log []byte) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range bytes.Lines(log) {
			var fields []string
			if json.Unmarshal(line, &fields) == nil && len(fields) >= 3 && !yield(fields) {
				return
			}
		}
	}
}

// withoutParameters turns "f::t[1]" into "f::t".
func withoutParameters(test string) string {
	name, _, _ := strings.Cut(test, "[")
	return name
}

// methods lists the admitted tests as a JVM tells them apart, after the given ones.
func (p *probe) methods(first ...string) []string {
	names, seen := []string{}, set{}
	for _, test := range slices.Concat(first, p.admission.Tests) {
		if name := withoutParameters(test); !seen[name] && plannable(name) {
			names = append(names, name)
			seen[name] = true
		}
	}
	return names
}

// plannable reports whether a name can stand in a plan's rows.
func plannable(name string) bool { return !strings.ContainsAny(name, "\t\r\n") }

// failedIn reports whether a test failed in a run, or was running when that was cut short.
func failedIn(rep *report, test string) bool {
	res, _ := rep.of(test)
	wasRunning := rep.running != "" && slices.Contains(lineage(test), rep.running)
	return res.status == failed || wasRunning
}
