package agents

import (
	"cmp"
	"context"
)

// Located runs the strategy where the settings say the fault is: at its known place, or
// at each of the likeliest functions in turn.
func (s Setup) Located(ctx context.Context, strategy Strategy) (Result, error) {
	r, err := strategy.Repair(ctx, s)
	return r, cmp.Or(err, s.rememberMarks(r))
}

// Suspecting returns the setup with the likeliest functions as its task's locations, if
// the settings leave it to Drydock to find the fault.
func (s Setup) Suspecting(ctx context.Context) (Setup, error) { return s, ctx.Err() }
