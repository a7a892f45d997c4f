package judge

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"drydock/sandbox"
)

// box is a workspace's container, in which dockerfiles/runner/drydock_runner/live.py answers requests.
type box struct {
	sandbox.Container
	lines  *bufio.Scanner
	stderr *headBuffer
}

type boxRequest struct {
	Op      string  `json:"op"`
	Command string  `json:"command,omitempty"`
	Limit   float64 `json:"limit,omitempty"`
	Path    string  `json:"path,omitempty"`
	Data    []byte  `json:"data,omitempty"`
}

type boxAnswer struct {
	Error, Output, Limit string
	Exit                 *int
	Data                 []byte
	Changes              []boxChange
}

// boxChange is a file that has changed. Built says that the image's tree has it.
type boxChange struct {
	file
	Built bool
}

// maxAnswer bounds a line from a workspace.
const maxAnswer = 64 << 20

// Start has the container ready, which the first action would otherwise wait for.
func (w *Workspace) Start(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.start(ctx)
}

func (w *Workspace) start(ctx context.Context) (err error) {
	if w.box != nil {
		return nil
	}
	s := w.session
	p, err := s.visitProgram("drydock_runner.live", w.edits.changes())
	if err != nil {
		return err
	}
	w.box, err = withRetries(ctx, s.judge, func() (*box, error) {
		b := &box{stderr: &headBuffer{}}
		spec, payload := s.judge.container(s.subject, p)
		spec.Stderr = b.stderr
		// The container outlives the request that needs it first.
		if b.Container, err = s.judge.runtime.Start(context.WithoutCancel(ctx), spec); err != nil {
			return nil, err
		}
		b.lines = bufio.NewScanner(b)
		b.lines.Buffer(nil, maxAnswer)
		if _, err := b.exchange(ctx, payload, warmSeconds); err != nil {
			return nil, errors.Join(fmt.Errorf("the workspace did not start: %s", lastWords(b.stderr.String())), ctx.Err(), b.Close())
		}
		return b, nil
	})
	return err
}

// exchange sends a request, and ends the container if no answer comes in time.
func (b *box) exchange(ctx context.Context, request []byte, seconds float64) (answer boxAnswer, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second))+answerGrace)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = b.Close() })()
	// If the write fails so does the read.
	_, _ = b.Write(request)
	if !b.lines.Scan() {
		return answer, errors.New("the container was lost")
	}
	return answer, json.Unmarshal(b.lines.Bytes(), &answer)
}

// call makes a request, and records what it has done to the tree.
func (w *Workspace) call(ctx context.Context, r boxRequest) (boxAnswer, error) {
	answer, err := w.callOnce(ctx, r)
	// Only a command may have been what ended the container, or may not be safe to repeat.
	if errors.Is(err, errLostBox) && r.Op != "run" {
		answer, err = w.callOnce(ctx, r)
	}
	if err != nil {
		return answer, err
	}
	w.edits.take(answer.Changes)
	switch {
	case answer.Error == "":
		return answer, nil
	case r.Op == "run":
		return answer, mistakef("The command could not be started: %s. Try again, or reset the workspace.", answer.Error)
	case answer.Error == "No space left on device":
		return answer, mistakef("%s is unchanged. %s", r.Path, limitAdvice["disk"])
	}
	return answer, mistakef("%s: %s.", r.Path, answer.Error)
}

var errLostBox = mistake("The workspace's container was lost, perhaps for want of memory. The next action gets a new one, " +
	"with the tree as it was before this action. Files outside the tree and running processes are gone.")

func (w *Workspace) callOnce(ctx context.Context, r boxRequest) (boxAnswer, error) {
	if err := w.start(ctx); err != nil {
		return boxAnswer{}, err
	}
	line, _ := json.Marshal(r) // Strings and numbers always have a JSON form.
	answer, err := w.box.exchange(ctx, append(line, '\n'), r.Limit)
	if err == nil {
		return answer, nil
	}
	w.discardBox()
	if ctx.Err() != nil {
		return answer, context.Cause(ctx)
	}
	return answer, errLostBox
}

func (w *Workspace) discardBox() {
	if w.box != nil {
		w.session.judge.retire(&runner{container: w.box.Container})
		w.box = nil
	}
}
