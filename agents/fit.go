package agents

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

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
	answers, err := s.AskAllToFit(ctx, Fitting{Question{Step: step, Attempt: attempt, Request: req}, versions})
	if err != nil {
		return Exchange{}, nil, err
	}
	return answers[0].Exchange, answers[0].Omitted, nil
}

// Fitting is a question whose messages are the first of some versions that fits.
type Fitting struct {
	Question
	Versions iter.Seq2[prompt.Version, error]
}

// Fitted is an exchange with what its prompt had to leave out.
type Fitted struct {
	Exchange
	Omitted []string
}

// AskAllToFit is AskToFit for several questions at once, each in its own model's window.
func (s Setup) AskAllToFit(ctx context.Context, questions ...Fitting) ([]Fitted, error) {
	answers := make([]Fitted, len(questions))
	var open []*fitter
	for i, q := range questions {
		peer, err := s.Peer(q.Model)
		if err != nil {
			return nil, err
		}
		next, stop := iter.Pull2(q.Versions)
		defer stop()
		reserve := min(q.Request.Reserve, cmp.Or(peer.Info.MaxTokens, q.Request.Reserve))
		open = append(open, &fitter{Question: q.Question, answer: &answers[i], next: next, known: peer.Info.Window > 0, room: peer.Info.Window - reserve})
	}
	for len(open) > 0 {
		batch := make([]Question, len(open))
		for i, f := range open {
			var err error
			if batch[i], err = f.question(); err != nil {
				return nil, err
			}
		}
		exchanges, err := s.AskAll(ctx, batch)
		if err != nil {
			return nil, err
		}
		for i, f := range open {
			f.answer.Exchange = exchanges[i]
		}
		open = slices.DeleteFunc(open, func(f *fitter) bool { return f.answer.TooLong == "" || f.ended })
	}
	return answers, nil
}

// fitter goes through the versions of one question.
type fitter struct {
	Question
	answer       *Fitted
	next         func() (prompt.Version, error, bool)
	known, ended bool
	room, tries  int
}

// question returns the next version that may fit, or else the last without a reserve.
func (f *fitter) question() (Question, error) {
	for {
		v, err, ok := f.next()
		if err != nil {
			return Question{}, err
		}
		if f.ended = !ok; f.ended {
			f.Request.Reserve = 0
			break
		}
		f.Request.Messages, f.answer.Omitted = v.Messages, v.Omitted
		size := 0
		for _, m := range v.Messages {
			size += llm.EstimateTokens(m.Content)
		}
		if !f.known || size <= f.room {
			// If this is refused the estimate was too low, and one of nearly its size would be too.
			f.known, f.room = true, size*9/10
			break
		}
	}
	q := f.Question
	if f.tries > 0 {
		q.Step = fmt.Sprintf("%s-short%d", q.Step, f.tries)
	}
	f.tries++
	return q, nil
}
