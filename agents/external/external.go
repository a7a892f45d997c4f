// Package external runs a researcher's own program as a strategy. The two speak JSON
// Lines, which docs/strategies.md sets out. The program is the user's and runs on the
// host; the patches that it makes are judged in containers like any others.
package external

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"drydock/agents"
	"drydock/internal/clean"
)

// Version is that of the protocol. It rises only with a change that would break a program.
const Version = 1

const (
	// DefaultPatches is a program's budget when the user gives none.
	DefaultPatches = 100
	// maxRecorded and maxRecordedBytes bound the requests that leave a record, and
	// maxRefused those in a row that are refused, so that a program in a loop ends.
	maxRecorded      = 5000
	maxRecordedBytes = 256 << 20
	maxRefused       = 20
)

// Program says how to run a strategy's program, once for each place in each bug.
type Program struct {
	// Command is run by /bin/sh in Dir, with just the variables in Env.
	Command, Dir string
	Env          []string
	// Timeout bounds the time that Drydock waits for it, in all; 0 is no bound.
	Timeout time.Duration
}

// Strategy returns the program as a strategy. A replay does not run it: the requests
// that it made are stored, and are made again.
func (p Program) Strategy() agents.Strategy {
	return agents.Strategy{Name: "exec:" + p.Command, Patches: DefaultPatches, Repair: p.repair}
}

// transcript is all that a program did to a bug's record.
type transcript struct {
	Version int `json:"version"`
	// Turns are its requests, but for look-ups, which leave no trace.
	Turns []turn `json:"turns"`
	// Waited is the program's time after the last of them.
	Waited time.Duration `json:"waited_ns"`
	// Fault says what went wrong with the program, and Output is the end of its standard error.
	Fault  string `json:"fault,omitempty"`
	Output string `json:"output,omitempty"`
}

type turn struct {
	// Waited is the program's time since the turn before.
	Waited  time.Duration `json:"waited_ns"`
	Request string        `json:"request"`
}

// fault is a program's own failure, as opposed to one of the engine or a server.
type fault struct{ error }

func (p Program) repair(ctx context.Context, s agents.Setup) (agents.Result, error) {
	if s.Settings.Patches == 0 {
		s = s.Share(s.Scope, DefaultPatches)
	}
	key := strings.TrimSuffix("program-"+s.Scope, "-")
	v := newService(s)
	defer v.closeWorkspace()
	var t transcript
	var err error
	if s.Replay {
		t, err = v.replay(ctx, key)
	} else if t, err = p.converse(ctx, v); s.Memory != nil && ctx.Err() == nil {
		err = errors.Join(err, s.Memory.Save(key, t))
	}
	s.Charge(ctx, t.Waited)
	if t.Output != "" {
		detail, _ := json.Marshal(map[string]string{"stderr": t.Output}) // Text always has a JSON form.
		s.Record(ctx, agents.Step{Stage: defaultStage, Kind: "output", Summary: "the end of the program's standard error", Detail: detail})
	}
	v.result.Add()
	switch {
	case err != nil:
	case t.Fault == "":
		_ = s.Spent() // It notes a cap that the program has reached.
	case v.result.Repaired && !s.Settings.AllPatches:
		v.result.Detail += "; after the repair, " + t.Fault
	case t.Output != "":
		err = fmt.Errorf("%s; its standard error ended:\n%s", t.Fault, t.Output)
	default:
		err = errors.New(t.Fault)
	}
	return v.result, err
}

// converse runs the program to its end. An error is not the program's fault.
func (p Program) converse(ctx context.Context, v *service) (t transcript, err error) {
	t.Version = Version
	child, err := start(ctx, p)
	if err != nil {
		return t, err
	}
	err = p.serve(ctx, v, child, &t)
	patience := grace
	if err != nil && !errors.Is(err, io.EOF) {
		patience = 0
	}
	status := child.close(patience)
	t.Output = child.stderr.String()
	f, isFault := errors.AsType[fault](err)
	switch {
	case ctx.Err() != nil:
		return t, ctx.Err()
	case isFault:
		t.Fault = f.Error()
	case errors.Is(err, io.EOF) && status != nil:
		t.Fault = fmt.Sprintf("the program failed (%v)", status)
	case errors.Is(err, io.EOF) && v.requests == 0:
		t.Fault = `the program ended without a word; it must read one line of JSON, and write requests or {"type": "done"}`
	case !errors.Is(err, io.EOF) && !errors.Is(err, agents.ErrBudget):
		return t, err
	}
	return t, nil
}

// serve answers requests until the program is done (nil), has closed its output
// (io.EOF), or must be ended.
func (p Program) serve(ctx context.Context, v *service, child *process, t *transcript) error {
	var waited time.Duration
	refused, size := 0, 0
	for answer := v.opening(); ; {
		line, err := json.Marshal(answer)
		if err != nil {
			return err
		}
		begun := time.Now()
		deadline, late := p.deadline(v, begun, waited, t.Waited)
		if line, err = child.exchange(line, deadline); errors.Is(err, errLate) {
			t.Waited += time.Since(begun)
			return late
		} else if errors.Is(err, io.EOF) {
			return err
		} else if err != nil {
			return fault{err}
		}
		r, err := parse(line)
		if err != nil {
			return fault{err}
		}
		if v.requests++; r.Type == "done" {
			return nil
		}
		took := time.Since(begun)
		waited, t.Waited = waited+took, t.Waited+took
		if handlers[r.Type].recorded {
			if size += len(line); len(t.Turns) == maxRecorded || size > maxRecordedBytes {
				return fault{fmt.Errorf("the program made more than %d requests, or %d MiB of them, and is taken to be in a loop", maxRecorded, maxRecordedBytes>>20)}
			}
			v.Charge(ctx, t.Waited)
			t.Turns, t.Waited = append(t.Turns, turn{Waited: t.Waited, Request: string(line)}), 0
		}
		begun = time.Now()
		if answer, err = v.answer(ctx, r); err != nil {
			return err
		}
		if took = time.Since(begun); !handlers[r.Type].recorded {
			// The time of look-ups is the program's too, or it could make them for ever.
			waited, t.Waited = waited+took, t.Waited+took
		}
		if refused++; answer["type"] != "error" {
			refused = 0
		}
		switch {
		case refused < maxRefused:
		case answer["code"] == codeStop:
			return agents.ErrBudget
		default:
			return fault{fmt.Errorf("the program made %d bad requests in a row; the last: %s", maxRefused, answer["message"])}
		}
	}
}

// deadline returns when the wait for the program must end, if ever, and what that means.
// waited is all its time so far, and uncharged the part that the budget has not yet seen.
func (p Program) deadline(v *service, now time.Time, waited, uncharged time.Duration) (time.Time, error) {
	left := v.Left().Time
	switch {
	case left >= 0 && (p.Timeout == 0 || left-uncharged < p.Timeout-waited):
		if left == 0 {
			left = grace // It has been told to stop.
		}
		return now.Add(left - uncharged), agents.ErrBudget
	case p.Timeout > 0:
		return now.Add(p.Timeout - waited), fault{fmt.Errorf("the program kept Drydock waiting for %v; "+
			"check that it flushes each line and reads each answer, or raise --exec-timeout", p.Timeout)}
	}
	return time.Time{}, nil
}

// replay makes a program's stored requests again.
func (v *service) replay(ctx context.Context, key string) (t transcript, err error) {
	found, err := v.Memory.Load(key, &t)
	switch {
	case err != nil:
		return t, err
	case !found:
		return t, fmt.Errorf("the program's requests: %w", agents.ErrNotStored)
	case t.Version != Version:
		return transcript{}, fmt.Errorf("the program spoke version %d of the protocol, not %d: replay with the Drydock that made the run", t.Version, Version)
	}
	t.Fault, t.Output = clean.Text(t.Fault), clean.Text(t.Output)
	for _, turn := range t.Turns {
		r, err := parse([]byte(turn.Request))
		if err == nil {
			v.Charge(ctx, turn.Waited)
			_, err = v.answer(ctx, r)
		}
		if err != nil {
			return t, err
		}
	}
	return t, nil
}
