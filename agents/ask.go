package agents

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"drydock/agents/llm"
	"drydock/internal/store"
)

// ErrNotStored means that a replay came to a step that its run never took.
var ErrNotStored = errors.New("the run holds no answer to this step")

// Seed derives the sampling seed of one attempt from the run's seed and the bug, so
// that it does not depend on what else the run holds or on the order of work.
func (s Setup) Seed(step string, attempt int) int64 {
	n, _ := strconv.ParseInt(store.Key(s.Settings.Seed, s.Task.Bug, s.scoped(step), attempt)[:8], 16, 64) // Eight hex digits always parse.
	return n >> 1
}

// Exchange is what came of asking the model once.
type Exchange struct {
	llm.Reply
	// Model is set if it was not the run's own model that was asked.
	Model string `json:"model,omitempty"`
	// TooLong is set, in place of a reply, if the prompt does not fit the window.
	TooLong string `json:"too_long,omitempty"`
	// Key is where Memory holds the exchange.
	Key string `json:"-"`
	// Note is set if the stored reply was to a different request.
	Note string `json:"-"`
}

// Question is one request of a batch. Step and Attempt are as for Ask.
type Question struct {
	Step    string
	Attempt int
	// Model names one of Setup.Others, or is empty for the run's own.
	Model   string
	Request llm.Request
}

// storedRequest is a request as Memory has it.
type storedRequest struct {
	llm.Request
	// Earlier is the digest of the tools, and of the messages before the fresh ones.
	Earlier string `json:"earlier,omitempty"`
}

func storedFormOf(req llm.Request) (storedRequest, error) {
	stored, said := storedRequest{Request: req}, len(req.Messages)-req.Fresh
	if req.Fresh == 0 || said <= 0 {
		return stored, nil
	}
	var err error
	stored.Messages = req.Messages[said:]
	stored.Earlier, err = digest([]any{req.Messages[:said], req.Tools})
	stored.Tools = nil
	return stored, err
}

// Ask returns the model's reply for one attempt of a step, from Memory if the same
// request was made before. It sets the request's seed. The step must be safe in a file
// name, and its tokens count under the stage that it starts with: "sig-query" under "sig".
//
// It returns ErrBudget once the bug has reached a cap, but not within Plan.Propose,
// whose ctx it must be given there: an attempt that was begun is finished.
func (s Setup) Ask(ctx context.Context, step string, attempt int, req llm.Request) (Exchange, error) {
	answers, err := s.AskAll(ctx, []Question{{Step: step, Attempt: attempt, Request: req}})
	if err != nil {
		return Exchange{}, err
	}
	return answers[0], nil
}

// AskAll is Ask for several requests at once. The budget is checked before them all, so
// that nothing depends on which reply comes first. The error is the first question's
// that has one.
func (s Setup) AskAll(ctx context.Context, questions []Question) ([]Exchange, error) {
	l, p := s.account(), pageOf(ctx)
	if p == nil {
		if err := s.Spent(); err != nil {
			return nil, err
		}
	}
	var timeLeft time.Duration
	if _, all := l.spent(); l.caps.time > 0 {
		timeLeft = max(l.caps.time-all.time, 1)
	}
	answers, errs := make([]Exchange, len(questions)), make([]error, len(questions))
	var asking sync.WaitGroup
	for i, q := range questions {
		q.Request.TimeLeft = timeLeft
		asking.Go(func() { answers[i], errs[i] = s.exchange(ctx, q) })
	}
	asking.Wait()
	for i, e := range answers {
		if errs[i] != nil {
			return nil, errs[i]
		}
		l.enter(p, usage{tokens: e.PromptTokens + e.ReplyTokens, time: duration(e.Seconds)}, Step{
			Stage: stageOf(questions[i].Step), Kind: "ask", Summary: e.Note, Exchange: e.Key, OtherPrompt: e.Note == otherPrompt, charged: true,
			PromptTokens: e.PromptTokens, ReplyTokens: e.ReplyTokens, Seconds: e.Seconds,
		})
	}
	return answers, nil
}

// Peer returns the model that a Question names.
func (s Setup) Peer(name string) (Peer, error) {
	if peer, ok := s.Others[name]; ok {
		return peer, nil
	}
	switch {
	case name != "" && name != s.Info.Name:
		return Peer{}, fmt.Errorf("the run has no model %q; it has: %s", name,
			strings.Join(slices.Insert(slices.Sorted(maps.Keys(s.Others)), 0, s.Info.Name), ", "))
	case s.Model == nil:
		return Peer{}, errors.New("this strategy needs a model: name one with --model")
	}
	return Peer{Model: s.Model, Info: s.Info}, nil
}

func (s Setup) exchange(ctx context.Context, q Question) (Exchange, error) {
	peer, err := s.Peer(q.Model)
	if err != nil {
		return Exchange{}, err
	}
	req := q.Request
	req.Seed = s.Seed(q.Step, q.Attempt)
	stored, err := storedFormOf(req)
	if err != nil {
		return Exchange{}, err
	}
	slot, err := recall[Exchange](s, s.key("exchange", q.Step, q.Attempt), stored)
	if err != nil {
		return Exchange{}, err
	}
	if !slot.found {
		e := Exchange{Model: q.Model}
		if e.Reply, err = peer.Model.Chat(ctx, req); errors.Is(err, llm.ErrPromptTooLong) {
			e.TooLong = err.Error()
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
	}
	if slot.approximate {
		e.Note = otherPrompt
	}
	if e.Note != "" {
		s.log().Warn(e.Note, "bug", s.Task.Bug, "step", q.Step, "attempt", q.Attempt)
	}
	s.log().Debug("model exchange", "bug", s.Task.Bug, "key", e.Key, "stored", slot.found,
		"request", req.Messages, "reply", e.Text, "cut_off", e.CutOff, "too_long", e.TooLong)
	return e, nil
}

// otherPrompt is the Note of a replayed exchange whose request is not the stored one.
const otherPrompt = "the stored reply was to a different prompt"

// Candidate starts the candidate that the exchange leads to. Its Outcome is set if
// there is no whole reply to read a patch from.
func (e Exchange) Candidate() Candidate {
	c := Candidate{Exchange: e.Key, PromptTokens: e.PromptTokens, ReplyTokens: e.ReplyTokens, Seconds: e.Seconds, Notes: slices.Clone(e.Notes)}
	if e.Note != "" {
		c.Notes = append(c.Notes, e.Note)
	}
	switch {
	case e.TooLong != "":
		c.Outcome, c.Detail = PromptTooLong, e.TooLong+"; raise --num-ctx, or use a model with a longer window"
	case e.CutOff != "":
		c.Outcome, c.Detail = CutOff, e.CutOff
	}
	return c
}

// Similar returns the cosine of each query with each document, by query. A blank text
// is like nothing. Memory keeps the figures, not the vectors, which are a thousand
// times the size: so a replay needs no embedding model, and ranks alike on any processor.
func (s Setup) Similar(ctx context.Context, queries, documents []string) ([][]float64, error) {
	digest := store.Key(queries, documents)
	// They are kept as text, a row a line, since Memory may give each number a line.
	rows, err := Remember(s, "similar-"+digest[:16], digest, func() ([]string, error) {
		if s.Embedder == nil {
			return nil, errors.New("this strategy needs an embedding model: name one with --embed-model")
		}
		asked, err := s.Embedder.Embed(ctx, llm.Query, queries)
		if err != nil {
			return nil, err
		}
		held, err := s.Embedder.Embed(ctx, llm.Document, documents)
		if err != nil {
			return nil, err
		}
		rows := make([]string, len(asked))
		for i, q := range asked {
			var row []byte
			for _, d := range held {
				row = append(strconv.AppendFloat(row, math.Round(llm.Cosine(q, d)*1e6)/1e6, 'f', -1, 64), ' ')
			}
			rows[i] = string(row)
		}
		return rows, nil
	})
	if err != nil {
		return nil, err
	}
	cosines := make([][]float64, len(queries))
	for i := range cosines {
		for word := range strings.FieldsSeq(strings.Join(rows[min(i, len(rows)):min(i+1, len(rows))], "")) {
			if cosine, err := strconv.ParseFloat(word, 64); err == nil {
				cosines[i] = append(cosines[i], cosine)
			}
		}
		if len(cosines[i]) != len(documents) {
			return nil, fmt.Errorf("stored similar-%s is damaged: delete it to have its work done again", digest[:16])
		}
	}
	return cosines, nil
}
