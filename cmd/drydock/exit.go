package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"drydock/internal/store"
	"drydock/internal/usage"
)

// The exit codes, which docs/commands.md explains.
const (
	exitIncomplete  = 1
	exitUsage       = 2
	exitCheck       = 3
	exitInterrupted = 130
	exitClosedPipe  = 141
)

// exitStatus ends a command whose output has already said why.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func usagef(format string, args ...any) error { return usage.Errorf(format, args...) }

// outcome is a finished command's error: some work could not be done, or, under
// --check, some result was not the one hoped for.
func (a *app) outcome(incomplete, unmet bool) error {
	switch {
	case incomplete || a.partial:
		return exitStatus(exitIncomplete)
	case unmet && a.check:
		return exitStatus(exitCheck)
	}
	return nil
}

// exit prints err, if it needs printing, and returns the exit code.
func (a *app) exit(ctx context.Context, err error) int {
	code := exitIncomplete
	status, isStatus := errors.AsType[exitStatus](err)
	switch {
	case err == nil:
		return 0
	case isStatus:
		code = int(status)
	case ctx.Err() != nil:
		code = exitInterrupted
	case errors.Is(a.out.err, syscall.EPIPE):
		code = exitClosedPipe
	default:
		err = store.Explain(err)
		a.display.Note("drydock: %v", err)
		if errors.Is(err, usage.Err) && !errors.Is(err, store.ErrDiskFull) {
			code = exitUsage
		}
	}
	switch {
	case a.resumeCommand == "":
	case isStatus:
		a.display.Note("To try again what ended in an error:\n  %s", a.resumeCommand)
	default:
		a.display.Note("The results so far are kept. To go on:\n  %s", a.resumeCommand)
	}
	return code
}
