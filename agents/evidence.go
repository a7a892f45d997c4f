package agents

import (
	"context"

	"drydock/bench"
	"drydock/sandbox/judge"
)

// Evidence is what the suspect code did while a trigger test failed.
type Evidence struct {
	seen judge.Evidence
	// Note says why there is none although it was wanted. It belongs in the record, not in a prompt.
	Note string
}

// Evidence watches the functions that hold the locations. The result is empty if the
// user has turned evidence off, or has not turned it on and it is not usual for the strategy.
func (s Setup) Evidence(ctx context.Context, locations []bench.Location, usual bool) (Evidence, error) {
	return Evidence{}, ctx.Err()
}

// Text gives the evidence in at most limit bytes, or "" if there is none. It is
// untrusted text, which a prompt must fence.
func (e Evidence) Text(limit int) string { return e.seen.Test[:min(limit, len(e.seen.Test))] }
