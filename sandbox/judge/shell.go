package judge

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"drydock/internal/patch"
)

// ShellOptions describe a visit to a bug's container.
type ShellOptions struct {
	// Patch is applied first, or the reference fix with Gold. The path policy does not
	// apply, since nothing is judged.
	Patch []byte
	Gold  bool
	// Command is run in the tree. The default is bash.
	Command        []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal gives the command one, whose columns and rows follow Sizes.
	Terminal bool
	Sizes    <-chan [2]int
}

// Shell runs a command in a container like a candidate's, admitted or not, and
// returns its exit code. There, drydock-test runs the tests.
func (s *Session) Shell(ctx context.Context, opts ShellOptions) (int, error) {
	opening, err := s.opening(opts)
	if err != nil {
		return 0, err
	}
	if len(opts.Command) == 0 {
		opts.Command = []string{"bash"}
	}
	spec := s.judge.spec(s.subject, append([]string{"shell", strconv.Itoa(len(opening))}, opts.Command...)...)
	spec.Terminal, spec.Stderr = opts.Terminal, opts.Stderr
	c, err := s.judge.runtime.Start(ctx, spec)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = c.Close() })

	// The first byte says that the terminal is ready to take the opening without echo.
	if _, err := io.ReadFull(c, make([]byte, 1)); err != nil {
		return 0, fmt.Errorf("the container did not start a shell: %w", err)
	}
	if _, err := c.Write(opening); err != nil {
		return 0, fmt.Errorf("send the tree to the container: %w", err)
	}
	go func() {
		if opts.Stdin != nil {
			_, _ = io.Copy(c, opts.Stdin) // The command may end without reading it all.
		}
		_ = c.CloseInput()
	}()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case size, open := <-opts.Sizes:
				if !open {
					return
				}
				_ = c.Resize(ctx, size[0], size[1]) // A wrong size does not end a visit.
			}
		}
	}()
	if _, err := io.Copy(opts.Stdout, c); err != nil && ctx.Err() == nil {
		return 0, err
	}
	exit, err := c.Wait(ctx)
	return exit.Code, err
}

// opening is what shell.py reads before it starts the command.
func (s *Session) opening(opts ShellOptions) ([]byte, error) {
	if opts.Gold {
		if opts.Patch = s.subject.recipe.Fix; len(opts.Patch) == 0 {
			return nil, ErrNoFix
		}
	}
	var changes []patch.Change
	if opts.Patch != nil {
		parsed, err := patch.Parse(opts.Patch)
		if err == nil {
			changes, _, err = parsed.Apply(s.subject.recipe.Tree)
		}
		if err != nil {
			return nil, fmt.Errorf("the patch does not apply: %w", err)
		}
	}
	test, triggers := testRequest{Cases: s.subject.cases}, s.subject.recipe.Tests.Triggers
	if a := s.admission; a.Admitted {
		test.Select, test.Skip, test.First, triggers = a.Tests, a.skippedGroups(), a.First, a.Triggers
	}
	// A person may edit any file, so the project's own driver builds everything.
	return json.Marshal(map[string]any{
		"setup": s.subject.setup(s.subject.recipe.Tests.Driver), "compile": newCompileRequest(changes, true, 0), "test": test, "triggers": triggers,
	})
}
