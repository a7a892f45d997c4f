package judge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"drydock/internal/patch"
	"drydock/sandbox"
)

// ShellOptions describe a visit to a bug's container.
type ShellOptions struct {
	// Patch is applied first, or the reference fix with Gold. The path policy does not
	// apply, since nothing is judged.
	Patch []byte
	Gold  bool
	// HiddenTests puts them in the tree, if the bug has any.
	HiddenTests bool
	// Command is run in the tree. The default is bash.
	Command []string
	// Stdin is no longer read once Shell has returned, if it is a file, a socket or a reader that
	// never blocks. A Read that blocks on anything else cannot be called off, and is left behind.
	Stdin io.Reader
	// Stdout and Stderr may be nil, which discards what the command prints.
	Stdout, Stderr io.Writer
	// Terminal gives the command one, whose columns and rows follow Sizes.
	Terminal bool
	Sizes    <-chan [2]int
}

// Shell runs a command in a container like a candidate's, admitted or not, and
// returns its exit code. There, drydock-test runs the tests.
func (s *Session) Shell(ctx context.Context, opts ShellOptions) (int, error) {
	if s.subject.hidden != nil && !opts.HiddenTests {
		s = s.withoutHiddenTests()
	}
	p, err := s.shellProgram(opts)
	if err != nil {
		return 0, err
	}
	if len(opts.Command) == 0 {
		opts.Command = []string{"bash"}
	}
	spec, payload := s.judge.container(s.subject, p, opts.Command...)
	spec.Terminal, spec.Stderr = opts.Terminal, opts.Stderr
	c, err := s.judge.runtime.Start(ctx, spec)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = c.Close() })

	if opts.Terminal {
		// The first byte says that the terminal is ready to take the program without echo.
		if _, err := io.ReadFull(c, make([]byte, 1)); err != nil {
			return 0, fmt.Errorf("the container did not start a shell: %w", err)
		}
	}
	if _, err := c.Write(payload); err != nil {
		return 0, fmt.Errorf("send the runner to the container: %w", err)
	}
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		feed(ctx, c, opts.Stdin)
	}()
	defer func() {
		cancel()
		select {
		case <-fed:
		case <-time.After(inputGrace):
		}
	}()
	go resize(ctx, c, opts.Sizes)
	if _, err := io.Copy(cmp.Or(opts.Stdout, io.Discard), c); err != nil && ctx.Err() == nil {
		return 0, err
	}
	exit, err := c.Wait(ctx)
	return exit.Code, err
}

const (
	// inputGrace is how long Shell waits for a Read of its input that is under way.
	inputGrace = time.Second
	// pollMilliseconds is the longest that a wait for input overlooks the command's end.
	pollMilliseconds = 20
)

// feed copies the input, which may be nil, to the container until either ends.
func feed(ctx context.Context, c sandbox.Container, input io.Reader) {
	defer c.CloseInput() //nolint:errcheck // The command may have ended.
	buffer := make([]byte, 32<<10)
	for input != nil && ctx.Err() == nil {
		if !isReadable(input) || ctx.Err() != nil {
			continue
		}
		n, readErr := input.Read(buffer)
		if _, err := c.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// isReadable waits briefly for a file or a socket to have input. Any other reader must be tried.
func isReadable(input io.Reader) bool {
	file, ok := input.(syscall.Conn)
	if !ok {
		return true
	}
	// After any error but a signal's, the Read has more to say.
	readable := true
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, pollMilliseconds)
			readable = ready != 0 && !errors.Is(err, unix.EINTR)
		})
	}
	return readable
}

func resize(ctx context.Context, c sandbox.Container, sizes <-chan [2]int) {
	for {
		select {
		case <-ctx.Done():
			return
		case size, open := <-sizes:
			if !open {
				return
			}
			_ = c.Resize(ctx, size[0], size[1]) // A wrong size does not end a visit.
		}
	}
}

func (s *Session) shellProgram(opts ShellOptions) (program, error) {
	if opts.Gold {
		opts.Patch = s.subject.recipe.Fix
		if len(opts.Patch) == 0 {
			return program{}, ErrNoFix
		}
	}
	var changes []patch.Change
	if opts.Patch != nil {
		parsed, err := patch.Parse(opts.Patch)
		if err == nil {
			changes, _, err = parsed.Apply(s.subject.recipe.Tree)
		}
		if err != nil {
			return program{}, fmt.Errorf("the patch does not apply: %w", err)
		}
	}
	return s.visitProgram("drydock_runner.shell", changes)
}

// visitProgram is the runner with visit.json, which tells its main module of the patch and the tests.
func (s *Session) visitProgram(main string, changes []patch.Change) (program, error) {
	test := testRequest{Cases: s.subject.cases}
	triggers := s.subject.recipe.Tests.Triggers
	if a := s.admission; a.Admitted {
		test.Select, test.Skip, test.First = a.Tests, a.skippedGroups(), a.First
		triggers = a.Triggers
	}
	visit, err := json.Marshal(map[string]any{
		// A person may edit any file, so the project's own driver builds everything.
		"setup":    s.subject.setup(s.subject.recipe.Tests.Driver),
		"compile":  newCompileRequest(changes, true, 0),
		"test":     test,
		"triggers": triggers,
		"blind":    s.isBlind,
	})
	p := program{main: main, files: maps.Clone(runnerProgram().files)}
	p.files["visit.json"] = string(visit)
	return p, err
}
