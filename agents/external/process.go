package external

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"drydock/internal/clean"
)

const (
	maxLine = 16 << 20
	// keptOutput is how much of the end of a program's standard error is kept.
	keptOutput = 2000
	// grace is how long a program has to exit once its work is over.
	grace = 2 * time.Second
)

// guard runs the command beside a watcher, which kills their whole process group when
// descriptor 3 is closed. So the program ends even if Drydock is killed.
const guard = `(read -r _ <&3; kill -s KILL 0) </dev/null >/dev/null 2>&1 & exec /bin/sh -c "$0" 3<&-`

// errLate means that a deadline passed while Drydock was waiting for the program.
var errLate = os.ErrDeadlineExceeded

// process is a running program, with all that it starts.
type process struct {
	in, out, lifeline *os.File
	lines             *bufio.Scanner
	stderr            tail
	// ended is closed when the program has exited, with status.
	ended  chan struct{}
	status error
	stop   func() bool
}

func start(ctx context.Context, p Program) (*process, error) {
	// Of each pipe, [0] is read and [1] is written.
	var stdin, stdout, lifeline [2]*os.File
	var err error
	for _, pipe := range []*[2]*os.File{&stdin, &stdout, &lifeline} {
		if err == nil {
			pipe[0], pipe[1], err = os.Pipe()
		}
	}
	defer closeAll(stdin[0], stdout[1], lifeline[0])
	r := &process{in: stdin[1], out: stdout[0], lifeline: lifeline[1], ended: make(chan struct{})}
	cmd := exec.Command("/bin/sh", "-c", guard, p.Command)
	cmd.Dir, cmd.Env, cmd.WaitDelay = p.Dir, p.Env, grace
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdin[0], stdout[1], &r.stderr, lifeline[:1]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		closeAll(r.in, r.out, r.lifeline)
		return nil, fmt.Errorf("start the program: %w", err)
	}
	r.lines = bufio.NewScanner(r.out)
	r.lines.Buffer(nil, maxLine)
	go func() {
		if r.status = cmd.Wait(); errors.Is(r.status, exec.ErrWaitDelay) {
			r.status = nil
		}
		closeAll(r.lifeline) // What it left running may hold its output open.
		close(r.ended)
	}()
	r.stop = context.AfterFunc(ctx, func() { closeAll(r.lifeline, r.in, r.out) })
	return r, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // It may be nil, or closed already.
	}
}

// exchange sends a line and returns the program's next one that is not blank, or io.EOF.
// A program that has stopped reading may still have something to say.
func (p *process) exchange(line []byte, deadline time.Time) ([]byte, error) {
	_, _ = p.in.SetWriteDeadline(deadline), p.out.SetReadDeadline(deadline) // A closed pipe fails below.
	if _, err := p.in.Write(append(line, '\n')); errors.Is(err, errLate) {
		return nil, err
	}
	for p.lines.Scan() {
		// At a deadline, the scanner gives what it has of an unfinished line.
		if line := bytes.TrimSpace(bytes.TrimPrefix(p.lines.Bytes(), []byte("\uFEFF"))); len(line) > 0 && p.lines.Err() == nil {
			return line, nil
		}
	}
	switch err := p.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("the program wrote a line of more than %d bytes", maxLine)
	case err != nil:
		return nil, err
	}
	return nil, io.EOF
}

// close ends the program, after giving it the time to exit when its input ends. It
// returns the program's own failure, if it exited with one.
func (p *process) close(patience time.Duration) (status error) {
	p.stop()
	closeAll(p.in)
	select {
	case <-p.ended:
		status = p.status
	case <-time.After(patience):
	}
	closeAll(p.lifeline, p.out)
	select {
	case <-p.ended:
	case <-time.After(2 * grace): // It has stopped its own watcher, and is past our reach.
	}
	return status
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(len(t.data)-keptOutput, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(clean.Text(string(t.data)))
}
