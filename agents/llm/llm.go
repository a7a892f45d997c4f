// Package llm talks to language models. A reply is either whole or marked as cut
// off, a prompt is either read whole or refused, and a fault of the server is an
// error, never a reply.
package llm

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"
)

// The defaults. Options applies all but DefaultModel and DefaultTemperature itself.
const (
	DefaultModel       = "qwen3-coder:30b"
	DefaultTemperature = 0.8
	DefaultNumCtx      = 16384
	DefaultMaxTokens   = 4096
	DefaultTimeout     = 300 * time.Second
)

// MaxReplyBytes bounds a reply's text and thinking together. A longer one is cut off.
const MaxReplyBytes = 1 << 20

// Errors that callers tell apart. Each comes wrapped in a message with the next step.
var (
	ErrNoServer      = errors.New("no Ollama server answers")
	ErrNoModel       = errors.New("the model is not on the server")
	ErrPromptTooLong = errors.New("the prompt does not fit the model's window")
	ErrTimeout       = errors.New("the model did not finish in time")
)

// The roles of a Message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
)

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Request asks for one sample.
type Request struct {
	Messages []Message `json:"messages"`
	// Seed is sent as its low 31 bits, since servers read a negative one as "random".
	Seed int64 `json:"seed"`
	// Reserve is the room, in tokens, that the reply needs. If the prompt's estimated
	// size leaves less, the request is refused unsent with ErrPromptTooLong. With 0,
	// the server's own count decides.
	Reserve int `json:"reserve,omitempty"`
}

// Reply is one sample. Its text is untrusted.
type Reply struct {
	Text     string `json:"text"`
	Thinking string `json:"thinking,omitempty"`
	// CutOff says why the reply ended before the model had finished, if it did.
	CutOff       string `json:"cut_off,omitempty"`
	PromptTokens int    `json:"prompt_tokens"`
	ReplyTokens  int    `json:"reply_tokens"`
	// Seconds is how long the successful try took, without the wait for its turn.
	// LoadSeconds is the part of it that the server spent loading the model.
	Seconds     float64 `json:"seconds"`
	LoadSeconds float64 `json:"load_seconds,omitempty"`
}

// Options are fixed for a model's life: changing the window would reload it.
type Options struct {
	// Temperature is sent as it is, so 0 means greedy decoding.
	Temperature float64
	// NumCtx is the window and MaxTokens the longest reply, in tokens.
	NumCtx, MaxTokens int
	// Timeout bounds one try, from when it is sent.
	Timeout time.Duration
	// Think lets a model that can think do so, at the cost of reply tokens.
	Think bool
	// Host is the server, in any form of OLLAMA_HOST, which is its default.
	Host string
	// Parallel is how many requests the server works on at once: by default
	// OLLAMA_NUM_PARALLEL, or 1. The first model opened on a server sets it.
	Parallel int
	// Backoff is the pause before the first retry, 1 s by default. It doubles each time.
	Backoff time.Duration
	Log     *slog.Logger
}

func (o Options) withDefaults() (Options, error) {
	if o.Temperature < 0 || math.IsNaN(o.Temperature) || math.IsInf(o.Temperature, 0) {
		return o, fmt.Errorf("the temperature is %v: give a number from 0 up", o.Temperature)
	}
	if o.NumCtx < 0 || o.MaxTokens < 0 || o.Timeout < 0 || o.Parallel < 0 || o.Backoff < 0 {
		return o, errors.New("a model's window, reply length, time limits and parallelism cannot be negative")
	}
	o.NumCtx = cmp.Or(o.NumCtx, DefaultNumCtx)
	o.MaxTokens = cmp.Or(o.MaxTokens, DefaultMaxTokens)
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.Backoff = cmp.Or(o.Backoff, time.Second)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return o, nil
}

// Info says what answered and how it was asked, for a run's record.
type Info struct {
	Name          string `json:"name"`
	Digest        string `json:"digest"`
	Server        string `json:"server"`
	ServerVersion string `json:"server_version"`
	// Window is the context length in use, in tokens.
	Window int `json:"window"`
	// Options are those of every request, but for the seed.
	Options map[string]any `json:"options"`
	// Think is what is sent as "think": false, true or a level.
	Think any `json:"think"`
	// Notes say where the settings could not be followed.
	Notes []string `json:"notes,omitempty"`
}
