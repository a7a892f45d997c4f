package agents

import "context"

// Located runs the strategy where the settings say the fault is: at its known place, or
// at each of the likeliest functions in turn.
func (s Setup) Located(ctx context.Context, strategy Strategy) (Result, error) {
	return strategy.Repair(ctx, s)
}
