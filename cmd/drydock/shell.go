package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"drydock/cmd/internal/config"
	"drydock/cmd/internal/predictions"
	"drydock/internal/usage"
	"drydock/sandbox/judge"
)

func (a *app) shellCommand() *cobra.Command {
	var patch string
	var hidden bool
	cmd := &cobra.Command{
		Use:   "shell BUG [--patch P] [-- COMMAND...]",
		Short: "Look around in a bug's container",
		Long: `Open a shell, or run COMMAND, in the bug's tree, in a container like those that judge
patches. Nothing that is done there is kept. The exit code is the command's.`,
		Example: "  drydock shell bugsinpy:tqdm:1\n  drydock shell ./my-project --patch fix.diff -- python -m pytest -x",
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash != 1 && (dash >= 0 || len(args) != 1) {
				return fmt.Errorf("shell takes one bug, and a command only after --")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&patch, "patch", "", "apply `P` first: a diff, gold, or a folder or predictions file with one patch for the bug")
	cmd.Flags().BoolVar(&hidden, "show-hidden-tests", false, "put the bug's hidden tests in the tree, for drydock-test to run")
	return a.command(cmd, config.Paths|config.Engine|config.Build,
		func(ctx context.Context, args []string) error {
			return a.shell(ctx, args[0], patch, judge.ShellOptions{Command: args[1:], HiddenTests: hidden})
		})
}

func (a *app) shell(ctx context.Context, selector, patch string, opts judge.ShellOptions) error {
	s, err := a.chooseSome(ctx, []string{selector})
	if err != nil {
		return err
	}
	if len(s.bugs) > 1 {
		return usagef("%s names %d bugs; choose one, such as %s", selector, len(s.bugs), s.bugs[0].ID)
	}
	opts.Stdin, opts.Stdout, opts.Stderr = a.stdin, a.out, a.stderr
	if patch != "" {
		if opts.Patch, opts.Gold, err = a.onePatch(ctx, s, patch); err != nil {
			return usage.Mark(err)
		}
	}
	h, err := a.connect(ctx, s)
	if err != nil {
		return err
	}
	defer h.close()
	env, err := h.prepare(ctx, s.bugs[0])
	a.display.Close()
	switch {
	case err != nil:
		return err
	case env.Untested:
		return fmt.Errorf("%s has no image, as its dataset's tests are not at hand", env.Bug.ID)
	case env.Image == "":
		return fmt.Errorf("%s has no image: %s", s.bugs[0].ID, env.Admission.Reason)
	case !env.Admission.Admitted:
		a.display.Note("note: %s is not admitted: %s", env.Bug.ID, env.Admission.Reason)
	}
	session := h.Judge().Open(env.Subject, env.Admission)
	defer session.Close()
	if keyboard := terminalOf(a.stdin); keyboard != nil && a.terminal != nil && patch != "-" {
		state, err := term.MakeRaw(int(keyboard.Fd()))
		if err != nil {
			return fmt.Errorf("set up the terminal: %w", err)
		}
		defer term.Restore(int(keyboard.Fd()), state) //nolint:errcheck // The terminal may be gone.
		watching, stop := context.WithCancel(ctx)
		defer stop()
		opts.Terminal, opts.Sizes = true, sizesOf(watching, a.terminal)
	}
	code, err := session.Shell(ctx, opts)
	if err == nil && code != 0 {
		return exitStatus(code)
	}
	return err
}

// onePatch reads the one patch that arg holds for the selected bug.
func (a *app) onePatch(ctx context.Context, s *selection, arg string) (diff []byte, gold bool, err error) {
	keep, err := os.MkdirTemp("", "drydock-patch-")
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(keep)
	inputs, err := predictions.Resolve([]string{arg}, a.input(ctx), keep)
	if err != nil {
		return nil, false, err
	}
	set, err := predictions.Index(ctx, inputs, keep, s.patchTargets())
	if err != nil {
		return nil, false, err
	}
	if set.Count != 1 {
		return nil, false, fmt.Errorf("--patch %s holds %d patches for %s; give one", arg, set.Count, s.bugs[0].ID)
	}
	switch p := set.ByBug[s.bugs[0].ID][0]; {
	case p.Gold:
		return nil, true, nil
	case p.Refusal != "":
		return nil, false, fmt.Errorf("%s: %s", p.Name, p.Refusal)
	default:
		if diff, err = p.Load(); err == nil && len(diff) == 0 {
			err = fmt.Errorf("the patch %s is empty", p.Name)
		}
		return diff, false, err
	}
}

// sizesOf gives a terminal's columns and rows, now and after each change, until ctx ends.
func sizesOf(ctx context.Context, terminal *os.File) <-chan [2]int {
	sizes, changed := make(chan [2]int), make(chan os.Signal, 1)
	changed <- syscall.SIGWINCH
	signal.Notify(changed, syscall.SIGWINCH)
	go func() {
		defer close(sizes)
		defer signal.Stop(changed)
		for {
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
			if columns, rows, err := term.GetSize(int(terminal.Fd())); err == nil {
				select {
				case sizes <- [2]int{columns, rows}:
				case <-ctx.Done():
				}
			}
		}
	}()
	return sizes
}
