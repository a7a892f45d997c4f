package agents

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"drydock/agents/llm"
	"drydock/agents/prompt"
)

// AskToFit is Ask with the first version of a prompt that fits the model's window and
// leaves req.Reserve tokens for the reply. It returns what that version omits.
//
// The shortest version is tried without that room too, so that no estimate alone makes
// a prompt too long. If it is refused as well, the Exchange has TooLong set.
func (s Setup) AskToFit(ctx context.Context, step string, attempt int, req llm.Request,
	versions iter.Seq2[prompt.Version, error]) (e Exchange, omitted []string, err error) {
	room := s.Info.Window - min(req.Reserve, cmp.Or(s.Info.MaxTokens, req.Reserve))
	known, refusals := s.Info.Window > 0, 0
	ask := func(v prompt.Version) {
		name := step
		if refusals > 0 {
			name = fmt.Sprintf("%s-short%d", step, refusals)
		}
		req.Messages, omitted = v.Messages, v.Omitted
		e, err = s.Ask(ctx, name, attempt, req)
	}
	var last prompt.Version
	for v, fault := range versions {
		if fault != nil {
			return Exchange{}, nil, fault
		}
		last = v
		size := 0
		for _, m := range v.Messages {
			size += llm.EstimateTokens(m.Content)
		}
		if known && size > room {
			continue
		}
		if ask(v); err != nil || e.TooLong == "" {
			return e, omitted, err
		}
		// The estimate was too low, so a prompt of nearly the same size would fail too.
		known, room, refusals = true, size*9/10, refusals+1
	}
	req.Reserve = 0
	ask(last)
	return e, omitted, err
}
