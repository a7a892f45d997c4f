// Package sandboxtest checks that a runtime keeps the contract of package sandbox.
package sandboxtest

import (
	"bufio"
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"drydock/sandbox"
)

// patience bounds every wait. It is far above any real one, and only ends a hang.
const patience = 3 * time.Minute

// Run checks rt on an image that has a Python 3 at /opt/venv/bin/python, as every
// bug's image has. Each part of the contract is a subtest. It sets variables, so t must
// not be parallel.
func Run(t *testing.T, rt sandbox.Runtime, image string) {
	for _, check := range []struct {
		name string
		run  func(suite)
	}{
		{"Streams", suite.streams}, {"Terminal", suite.terminal}, {"Close", suite.closing}, {"Refusals", suite.refusals},
		{"Isolation", suite.isolation}, {"Neighbours", suite.neighbours},
		{"Memory", suite.memory}, {"Processes", suite.processes}, {"Disk", suite.disk},
	} {
		t.Run(check.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			check.run(suite{t, ctx, rt, image})
		})
	}
}

type suite struct {
	*testing.T
	ctx     context.Context
	runtime sandbox.Runtime
	image   string
}

// limits are small, so that using them up is quick.
var limits = sandbox.Limits{Memory: 128 << 20, Processes: 32, Disk: 96 << 20}

// python describes a container that runs some code.
func (s suite) python(code string) sandbox.Spec {
	return sandbox.Spec{
		Image: s.image, Command: []string{"/opt/venv/bin/python", "-S", "-u", "-c", "import os, sys, time\n" + code},
		Scratch: []string{"/work", "/tmp"}, Limits: limits,
	}
}

// program is a container that is closed when the subtest ends, or runs out of patience.
type program struct {
	sandbox.Container
	suite  suite
	lines  *bufio.Reader
	stderr *buffer
}

func (s suite) start(spec sandbox.Spec) program {
	s.Helper()
	p := program{suite: s, stderr: &buffer{}}
	spec.Stderr = p.stderr
	var err error
	if p.Container, err = s.runtime.Start(s.ctx, spec); err != nil {
		s.Fatalf("start: %v", err)
	}
	p.lines = bufio.NewReader(p.Container)
	context.AfterFunc(s.ctx, func() { _ = p.Close() })
	s.Cleanup(func() { s.must(p.Close()) })
	return p
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// expect reads one line of output.
func (p program) expect(want string) {
	p.suite.Helper()
	if line, err := p.lines.ReadString('\n'); strings.TrimSpace(line) != want {
		p.suite.Fatalf("read %q (%v), want %q; standard error: %s", line, err, want, p.stderr)
	}
}

func (p program) send(line string) {
	p.suite.Helper()
	_, err := io.WriteString(p, line+"\n")
	p.suite.must(err)
}

// finish returns the rest of the output, and how the program ended.
func (p program) finish() (string, sandbox.Exit) {
	p.suite.Helper()
	out, err := io.ReadAll(p.lines)
	p.suite.must(err)
	exit, err := p.Wait(p.suite.ctx)
	p.suite.must(err)
	p.suite.must(p.Close())
	return string(out), exit
}

// succeeds checks that the program, which asserts things, ends well.
func (p program) succeeds() {
	p.suite.Helper()
	if out, exit := p.finish(); exit != (sandbox.Exit{}) {
		p.suite.Errorf("it ended with %+v:\n%s%s", exit, out, p.stderr)
	}
}

type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
