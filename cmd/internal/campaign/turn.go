package campaign

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"drydock/agents"
	"drydock/agents/llm"
)

// maxFaults is how many requests in a row may fail, each after its own retries,
// before the server counts as dead.
const maxFaults = 3

// turn is one model's share of a campaign.
type turn struct {
	agents.Peer
	others       map[string]agents.Peer
	begun, ended chan struct{}
	left         atomic.Int64
}

// newTurns gives each model its turn with so many bugs, one after the other.
func newTurns(plan Plan, bugs int) []*turn {
	var turns []*turn
	ready := make(chan struct{})
	close(ready)
	for _, peer := range plan.Models {
		t := &turn{begun: ready, ended: make(chan struct{}), others: map[string]agents.Peer{}}
		t.Peer = t.gate(peer)
		for name, other := range plan.Others {
			t.others[name] = t.gate(other)
		}
		t.left.Store(int64(bugs))
		turns, ready = append(turns, t), t.ended
	}
	return turns
}

// awaitTurn must come before a bug is prepared for a model. With a limited disk, it waits for
// the model's turn. Otherwise the bug could hold its image while it waits for the model before,
// whose last bug in turn waits for the room that this image takes.
func (c *Campaign) awaitTurn(ctx context.Context, t *turn) error {
	if !c.DiskIsLimited {
		return nil
	}
	select {
	case <-t.begun:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// leave says that one more bug is done with the model.
func (t *turn) leave() {
	if t.left.Add(-1) == 0 {
		close(t.ended)
	}
}

func (t *turn) gate(p agents.Peer) agents.Peer {
	if p.Model != nil {
		p.Model = &gated{model: p.Model, begun: t.begun}
	}
	return p
}

// gated is a model that waits for its turn, and stops the campaign when it keeps failing.
type gated struct {
	model  agents.Model
	begun  chan struct{}
	faults atomic.Int64
}

func (g *gated) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	select {
	case <-g.begun:
	case <-ctx.Done():
		return llm.Reply{}, ctx.Err()
	}
	reply, err := g.model.Chat(ctx, req)
	switch {
	case err == nil:
		g.faults.Store(0)
	case errors.Is(err, llm.ErrRefused):
		err = halt{err}
	case ctx.Err() != nil || errors.Is(err, llm.ErrPromptTooLong) || errors.Is(err, llm.ErrBadRequest) || errors.Is(err, agents.ErrNotStored):
	case g.faults.Add(1) >= maxFaults:
		err = halt{fmt.Errorf("%d requests in a row have failed: %w", maxFaults, err)}
	}
	return reply, err
}
