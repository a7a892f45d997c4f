package llm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/ollama/ollama/api"
)

// loopTokens identical tokens at the end of an unfinished reply show that the
// server gave up on a looping model, which it does after about 30.
const loopTokens = 25

// keepAlive outlasts any test run between two requests, yet frees the model in the end.
const keepAlive = time.Hour

var (
	errUnfinished = errors.New("the reply ended without being marked done")
	errTooLarge   = errors.New("the reply is too large")
)

// Chat returns one sample. It waits for its turn at the server, and tries again
// after a busy answer or a dropped reply. ErrPromptTooLong is a fact about the
// request; every other error is a fault of the server or of the settings.
func (m *Ollama) Chat(ctx context.Context, req Request) (Reply, error) {
	if len(req.Messages) == 0 {
		return Reply{}, errors.New("a chat request needs at least one message")
	}
	size := estimate(req.Messages)
	if err := m.checkRoom(size, req.Reserve); err != nil {
		return Reply{}, err
	}
	select {
	case m.queue <- struct{}{}:
		defer func() { <-m.queue }()
	case <-ctx.Done():
		return Reply{}, ctx.Err()
	}
	var reply Reply
	err := retry(ctx, m.opts.Backoff, transient, func() (err error) {
		if reply, err = m.try(ctx, req); err != nil && ctx.Err() == nil {
			m.opts.Log.Debug("model request failed", "model", m.info.Name, "error", describe(err))
		}
		return err
	})
	if err != nil {
		return Reply{}, m.explain(ctx, err)
	}
	if m.wasCut(size, reply.PromptTokens) {
		return Reply{}, fmt.Errorf("%w of %d tokens: the server read only %d of about %d",
			ErrPromptTooLong, m.info.Window, reply.PromptTokens, size)
	}
	return reply, nil
}

func (m *Ollama) try(ctx context.Context, req Request) (Reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, m.opts.Timeout, ErrTimeout)
	defer cancel()
	start := time.Now()
	var s stream
	err := m.server.client.Chat(ctx, m.request(req), s.add)
	reply := Reply{
		Text: s.text.String(), Thinking: s.thinking.String(),
		PromptTokens: s.last.PromptEvalCount, ReplyTokens: s.last.EvalCount,
		Seconds: time.Since(start).Seconds(), LoadSeconds: s.last.LoadDuration.Seconds(),
	}
	switch {
	case s.last.Done && s.last.DoneReason == "length":
		reply.CutOff = fmt.Sprintf("the reply reached its limit after %d tokens", reply.ReplyTokens)
	case s.last.Done && s.last.DoneReason != "stop" && s.last.DoneReason != "":
		return Reply{}, fmt.Errorf("the reply ended with the reason %q", s.last.DoneReason)
	case s.last.Done && reply.PromptTokens+reply.ReplyTokens > m.info.Window+1:
		reply.CutOff = "the reply outgrew the window and pushed the prompt out of it"
	case s.last.Done:
	case errors.Is(err, errTooLarge):
		reply.CutOff, reply.ReplyTokens = fmt.Sprintf("the reply is larger than %d bytes", MaxReplyBytes), s.chunks
	case ctx.Err() != nil:
		return Reply{}, context.Cause(ctx)
	case err == nil && s.repeats >= loopTokens, err != nil && strings.Contains(err.Error(), "token repeat limit"):
		// The model's fault and not the server's: the same seed would loop again.
		reply.CutOff, reply.ReplyTokens = "the server stopped the model for repeating one token", s.chunks
	case err == nil:
		return Reply{}, errUnfinished
	case overflow.MatchString(err.Error()):
		return Reply{}, fmt.Errorf("%w of %d tokens, by the server's count", ErrPromptTooLong, m.info.Window)
	default:
		return Reply{}, err
	}
	return reply, nil
}

func (m *Ollama) request(req Request) *api.ChatRequest {
	r := &api.ChatRequest{
		Model: m.info.Name, Options: maps.Clone(m.info.Options),
		Stream: new(true), Truncate: new(false), Shift: new(false),
		Think: &api.ThinkValue{Value: m.info.Think}, KeepAlive: &api.Duration{Duration: keepAlive},
	}
	r.Options["seed"] = req.Seed & math.MaxInt32
	for _, msg := range req.Messages {
		r.Messages = append(r.Messages, api.Message{Role: msg.Role, Content: msg.Content})
	}
	return r
}

// explain adds the next step to the error of the last try.
func (m *Ollama) explain(ctx context.Context, err error) error {
	op, _ := errors.AsType[*net.OpError](err)
	switch code := status(err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrPromptTooLong):
		return err
	case errors.Is(err, ErrTimeout):
		return fmt.Errorf("%w (%s, %s a request): raise the time limit for requests, or use a smaller model", err, m.info.Name, m.opts.Timeout)
	case op != nil && op.Op == "dial":
		return m.server.absent(err)
	case code == http.StatusNotFound:
		return fmt.Errorf("%w at %s any more: run `ollama pull %s`", ErrNoModel, m.info.Server, m.info.Name)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%s refused model %s (%s): check OLLAMA_HOST, or run `ollama signin`", m.info.Server, m.info.Name, describe(err))
	case transient(err):
		return fmt.Errorf("model %s at %s failed %d times (%s): see the server's log", m.info.Name, m.info.Server, tries, describe(err))
	}
	return fmt.Errorf("model %s at %s refused the request (%s): see the server's log", m.info.Name, m.info.Server, describe(err))
}

// stream collects the chunks of one reply.
type stream struct {
	text, thinking strings.Builder
	last           api.ChatResponse
	chunks         int
	// token is the latest token without its blanks, and repeats its run so far.
	token   string
	repeats int
}

func (s *stream) add(r api.ChatResponse) error {
	piece := r.Message.Thinking + r.Message.Content
	if s.text.Len()+s.thinking.Len()+len(piece) > MaxReplyBytes {
		return errTooLarge
	}
	s.text.WriteString(r.Message.Content)
	s.thinking.WriteString(r.Message.Thinking)
	s.last = r
	s.chunks++
	if token := strings.TrimSpace(piece); token != s.token {
		s.token, s.repeats = token, 0
	}
	s.repeats++
	return nil
}
