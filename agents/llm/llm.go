// Package llm talks to language models. A reply is either whole or marked as cut
// off, a prompt is either read whole or refused, and a fault of the server is an
// error, never a reply.
package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"
)

// The defaults. Options applies all but the models and DefaultTemperature itself.
const (
	DefaultModel       = "qwen3-coder:30b"
	DefaultEmbedModel  = "nomic-embed-text"
	DefaultTemperature = 0.8
	DefaultNumCtx      = 16384
	DefaultMaxTokens   = 4096
	DefaultTimeout     = 300 * time.Second
)

// topP is sent to every kind of server, whose own defaults differ.
const topP = 0.9

// MaxReplyBytes bounds a reply's text and thinking together. A longer one is cut off.
const MaxReplyBytes = 1 << 20

// Errors that callers tell apart. Each comes wrapped in a message with the next step.
var (
	ErrNoServer      = errors.New("no Ollama server answers")
	ErrRefused       = errors.New("access to the model is refused")
	ErrNoModel       = errors.New("the model is not on the server")
	ErrPromptTooLong = errors.New("the prompt does not fit the model's window")
	ErrBadRequest    = errors.New("the request is not well formed")
	ErrNotTaken      = errors.New("refused the request")
	ErrTimeout       = errors.New("the model did not finish in time")
)

// The roles of a Message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	// ToolResult is the role of the answer to a ToolCall.
	ToolResult = "tool"
)

// Model is a chat model on some server. It is safe for concurrent use.
type Model interface {
	// Chat returns one sample. It waits for its turn at the server, and tries again
	// after a busy answer or a dropped reply. ErrPromptTooLong is a fact about the
	// request; every other error is a fault of the server or of the settings.
	Chat(ctx context.Context, req Request) (Reply, error)
	// Info describes the model and the settings that every request carries.
	Info() Info
}

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	// ToolCalls are those that an Assistant turn made.
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// ToolCallID and ToolName say which call a ToolResult turn answers.
	ToolCallID string `json:"tool_call_id,omitempty"`
	ToolName   string `json:"tool_name,omitempty"`
	// Reasoning is the Reply's, for an Assistant turn.
	Reasoning json.RawMessage `json:"reasoning_details,omitempty"`
}

// Tool is a function that the model may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is the JSON schema of an object.
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

// ToolCall is a call that the model made. Its name need not be that of a Tool.
type ToolCall struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Arguments is meant to be a JSON object, but some servers pass on whatever the model wrote.
	Arguments string `json:"arguments"`
	// Extra is what the server wants back with the call, such as Gemini's thought signature.
	Extra string `json:"extra,omitempty"`
}

// AnyJSON is the Format of a reply that is a JSON object of any shape.
var AnyJSON = json.RawMessage(`"json"`)

// Gap is a place in some code, for a model that can fill in the middle.
type Gap struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

// Request asks for one sample.
type Request struct {
	// Messages may end in an Assistant turn. Only some servers then have the model go on with it.
	Messages []Message `json:"messages"`
	// Gap takes the place of Messages where Info.FillsGaps is set.
	Gap *Gap `json:"gap,omitempty"`
	// Stop has the reply end before any of these texts. Not every server takes it.
	Stop []string `json:"stop,omitempty"`
	// Seed is sent as its low 31 bits, since servers read a negative one as "random".
	Seed int64 `json:"seed"`
	// Reserve is the room, in tokens, that the reply needs. If the prompt's estimated
	// size leaves less, the request is refused unsent with ErrPromptTooLong. With 0,
	// the server's own count decides.
	Reserve int `json:"reserve,omitempty"`
	// Temperature, if set, takes the place of the one in Options.
	Temperature *float64 `json:"temperature,omitempty"`
	// MaxTokens, if set, limits the reply further than Options do.
	MaxTokens int `json:"max_tokens,omitempty"`
	// Tools are left out where Info.Tools is false. A model that has them may still
	// write its calls as text.
	Tools []Tool `json:"tools,omitempty"`
	// Format is AnyJSON or a JSON schema. Not every server enforces it, so the prompt
	// must describe it too, and the reply must be checked.
	Format json.RawMessage `json:"format,omitempty"`
	// TimeLeft, if set, cuts the reply off once the server has worked on it for so long.
	TimeLeft time.Duration `json:"-"`
	// Fresh, if set, is how many of the last messages no earlier exchange has had. Only those are
	// recorded, so that a conversation's record grows no faster than it does. All are sent.
	Fresh int `json:"-"`
}

// Reply is one sample. Its text is untrusted.
type Reply struct {
	Text     string `json:"text"`
	Thinking string `json:"thinking,omitempty"`
	// ToolCalls holds only the calls that the server recognised.
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// Reasoning is a record of the model's thinking that the server wants back with this turn.
	Reasoning json.RawMessage `json:"reasoning_details,omitempty"`
	// CutOff says why the reply ended before the model had finished, if it did.
	CutOff       string `json:"cut_off,omitempty"`
	PromptTokens int    `json:"prompt_tokens"`
	ReplyTokens  int    `json:"reply_tokens"`
	// Seconds is how long the successful try took, without the wait for its turn.
	// LoadSeconds is the part of it that the server spent loading the model.
	Seconds     float64 `json:"seconds"`
	LoadSeconds float64 `json:"load_seconds,omitempty"`
	// ServedBy names the provider and the model that answered, where the server tells.
	ServedBy string `json:"served_by,omitempty"`
	// Notes say which parts of the request were not applied.
	Notes []string `json:"notes,omitempty"`
}

// Message is the reply as a turn of the conversation.
func (r Reply) Message() Message {
	return Message{Role: Assistant, Content: r.Text, ToolCalls: r.ToolCalls, Reasoning: r.Reasoning}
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
	// Servers are those that NAME@SERVER can choose besides the built-in ones, and Keys
	// hold their keys by the name of the variable. Aliases, in lower case, stand for whole names.
	Servers map[string]Endpoint
	Keys    map[string]Secret
	Aliases map[string]string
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
	Name string `json:"name"`
	// Model is what the server calls it, if that is not Name.
	Model string `json:"model,omitempty"`
	// Digest is empty where the server gives none.
	Digest        string `json:"digest"`
	Server        string `json:"server"`
	ServerVersion string `json:"server_version"`
	// Window is the context length in use and MaxTokens the longest reply, in tokens.
	Window    int `json:"window"`
	MaxTokens int `json:"max_tokens"`
	// Tools is set if the server takes Request.Tools for this model.
	Tools bool `json:"tools"`
	// FillsGaps is set if it takes Request.Gap.
	FillsGaps bool `json:"fills_gaps,omitempty"`
	// FixedTemperature is set if the model takes no temperature, so that samples which
	// are to differ need different prompts.
	FixedTemperature bool `json:"fixed_temperature,omitempty"`
	// Options are those of every request, but for the seed.
	Options map[string]any `json:"options"`
	// Think is what is sent as "think": false, true or a level.
	Think any `json:"think"`
	// Notes say where the settings could not be followed.
	Notes []string `json:"notes,omitempty"`
}

func (i Info) clone() Info {
	i.Options, i.Notes = maps.Clone(i.Options), slices.Clone(i.Notes)
	return i
}

// Open checks that the name's server answers, accepts the key, and has a chat model of
// that name. It loads nothing. The error may be ErrNoServer, ErrNoModel or ErrRefused.
func Open(ctx context.Context, name string, opts Options) (Model, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	target, err := opts.Resolve(name)
	switch {
	case err != nil:
		return nil, err
	case target.API == OllamaAPI:
		return openOllama(ctx, name, target.Model, opts.forOllama(target))
	}
	return openCompatible(ctx, name, target, opts)
}
