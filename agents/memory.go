package agents

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"drydock/agents/llm"
	"drydock/internal/store"
	"drydock/sandbox/judge"
)

const recordVersion = 1

// record is a stored answer with the question that it answers.
type record[Q, A any] struct {
	Version  int `json:"version"`
	Question Q   `json:"request"`
	Answer   A   `json:"response"`
}

// slot is the place in Memory for the answer to one question.
type slot[Q, A any] struct {
	record[Q, A]
	memory Memory
	key    string
	found  bool
	// displaced is set if the usual key holds the answer to another question. That
	// answer is kept, and this one goes beside it.
	displaced bool
}

func recall[A, Q any](m Memory, key string, question Q) (*slot[Q, A], error) {
	s := &slot[Q, A]{record: record[Q, A]{Version: recordVersion, Question: question}, memory: m, key: key}
	if m == nil {
		return s, nil
	}
	digest := store.Key(question)
	for _, s.key = range []string{key, key + "-" + digest[:16]} {
		var stored record[Q, A]
		found, err := m.Load(s.key, &stored)
		switch {
		case err != nil:
			return nil, fmt.Errorf("read stored %s: %w", s.key, err)
		case !found:
			return s, nil
		case stored.Version != recordVersion:
			return nil, fmt.Errorf("stored %s has format %d, not %d: resume with the Drydock that wrote it, or start a new run",
				s.key, stored.Version, recordVersion)
		case store.Key(stored.Question) == digest:
			s.Answer, s.found = stored.Answer, true
			return s, nil
		}
		s.displaced = true
	}
	return s, nil
}

func (s *slot[Q, A]) save(answer A) error {
	s.Answer = answer
	if s.memory == nil {
		return nil
	}
	if err := s.memory.Save(s.key, s.record); err != nil {
		return fmt.Errorf("store %s: %w", s.key, err)
	}
	return nil
}

// verdictSlot holds the verdict on a diff. The diff is known by its digest, since
// it need not be UTF-8 and JSON would change it.
type verdictSlot = slot[string, judge.Verdict]

func recallVerdict(m Memory, c Candidate) (*verdictSlot, error) {
	return recall[judge.Verdict](m, memoryKey("verdict", c.Stage, c.Attempt), store.Key([]byte(c.Diff)))
}

func memoryKey(kind, step string, attempt int) string {
	return fmt.Sprintf("%s-%s-%04d", kind, step, attempt)
}

// Seed derives the sampling seed of one attempt from the run's seed and the bug, so
// that it does not depend on what else the run holds or on the order of work.
func (s Setup) Seed(step string, attempt int) int64 {
	n, _ := strconv.ParseInt(store.Key(s.Settings.Seed, s.Task.Bug, step, attempt)[:8], 16, 64) // Eight hex digits always parse.
	return n >> 1
}

// Exchange is what came of asking the model once.
type Exchange struct {
	llm.Reply
	// TooLong is set, in place of a reply, if the prompt does not fit the window.
	TooLong string `json:"too_long,omitempty"`
	// Key is where Memory holds the exchange.
	Key string `json:"-"`
	// Note is set if a stored reply was passed over because its request differed.
	Note string `json:"-"`
}

// Ask returns the model's reply for one attempt of a step, from Memory if the same
// request was made before. It sets the request's seed. The step must be safe in a
// file name.
func (s Setup) Ask(ctx context.Context, step string, attempt int, req llm.Request) (Exchange, error) {
	if s.Model == nil {
		return Exchange{}, errors.New("this strategy needs a model: name one with --model")
	}
	req.Seed = s.Seed(step, attempt)
	slot, err := recall[Exchange](s.Memory, memoryKey("exchange", step, attempt), req)
	if err != nil {
		return Exchange{}, err
	}
	if !slot.found {
		var e Exchange
		if e.Reply, err = s.Model.Chat(ctx, req); errors.Is(err, llm.ErrPromptTooLong) {
			e = Exchange{TooLong: err.Error()}
		} else if err != nil {
			return Exchange{}, err
		}
		if err := slot.save(e); err != nil {
			return Exchange{}, err
		}
	}
	e := slot.Answer
	e.Key = slot.key
	if slot.displaced {
		e.Note = "the reply stored earlier was to a different request, so the model was asked again"
		s.log().Warn(e.Note, "bug", s.Task.Bug, "step", step, "attempt", attempt)
	}
	s.log().Debug("model exchange", "bug", s.Task.Bug, "key", e.Key, "stored", slot.found,
		"request", req.Messages, "reply", e.Text, "cut_off", e.CutOff, "too_long", e.TooLong)
	return e, nil
}

// Candidate starts the candidate that the exchange leads to. Its Outcome is set if
// there is no whole reply to read a patch from.
func (e Exchange) Candidate() Candidate {
	c := Candidate{Exchange: e.Key, PromptTokens: e.PromptTokens, ReplyTokens: e.ReplyTokens, Seconds: e.Seconds}
	if e.Note != "" {
		c.Notes = []string{e.Note}
	}
	switch {
	case e.TooLong != "":
		c.Outcome, c.Detail = PromptTooLong, e.TooLong+"; raise --num-ctx, or use a model with a longer window"
	case e.CutOff != "":
		c.Outcome, c.Detail = CutOff, e.CutOff
	}
	return c
}
