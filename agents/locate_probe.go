package agents

import (
	"context"

	"drydock/sandbox/judge"
)

// Probe observes the buggy program in the sandbox. What cannot be observed is an
// answer with a note; an error means that the sandbox itself failed.
type Probe interface {
	// Coverage runs the admitted tests, and counts those that run each line of these files.
	Coverage(ctx context.Context, files []string) (judge.Coverage, error)
	// Evidence runs a trigger test, and records the values at the sites.
	Evidence(ctx context.Context, sites []judge.Site) (judge.Evidence, error)
}

// ProbeSettings are the user's choices for finding and observing the fault.
type ProbeSettings struct {
	// Locate is Perfect, Auto, or "" for the known location if there is one and else Auto.
	Locate string
	// Suspects is how many functions Auto tries at most; 0 is DefaultSuspects.
	Suspects int
	// Evidence turns run-time values in prompts on or off; nil leaves it to the strategy.
	Evidence *bool
}

const (
	// Auto is the setting with which Drydock finds the fault itself.
	Auto = "auto"
	// Covered is the kind of localization that ranks lines by the tests that run them.
	Covered = "coverage"
	// DefaultSuspects is how many functions Auto tries unless it is told otherwise.
	DefaultSuspects = 5
)

// Guessed reports whether a kind of localization may point to code that is right.
func Guessed(kind string) bool { return kind != Perfect && kind != Given }
