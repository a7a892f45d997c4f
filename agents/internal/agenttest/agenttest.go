// Package agenttest has what the tests of several strategies share.
package agenttest

import (
	"context"

	"drydock/internal/patch"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

// Judge takes only a patch of Tree whose first file comes out as Fixed.
type Judge struct {
	Tree  tree.Tree
	Fixed string
}

// Expect does nothing, as there are no containers to start.
func (Judge) Expect(int) {}

// Validate returns an error for a diff that does not apply, which no strategy should make.
func (j Judge) Validate(_ context.Context, diff []byte) (judge.Verdict, error) {
	p, err := patch.Parse(diff)
	if err != nil {
		return judge.Verdict{}, err
	}
	changes, _, err := p.Apply(j.Tree)
	if err == nil && string(changes[0].New.Data) == j.Fixed {
		return judge.Verdict{Outcome: judge.Plausible}, nil
	}
	return judge.Verdict{Outcome: judge.TriggerFailed}, err
}
