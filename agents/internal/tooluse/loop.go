package tooluse

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/agents/prompt"
	"drydock/internal/clean"
	"drydock/internal/code/replies"
)

// Caller is the part of a conversation that is a strategy's own.
type Caller interface {
	// GoesOn reports whether there may be another turn.
	GoesOn() bool
	// Ask gets the model's next turn.
	Ask(ctx context.Context) (agents.Fitted, error)
	// Read returns a reply's calls, or says that it ends the conversation.
	Read(ctx context.Context, reply agents.Fitted) (calls []Call, ends bool)
	// Answer carries out a call. Only the first of a turn is given its reply.
	Answer(ctx context.Context, reply agents.Fitted, c Call) (Answer, error)
}

// Answer is what came of a call.
type Answer struct {
	// Title names the call, for a model that writes its calls as text.
	Title, Text string
	// Fruitful is set if the call was sound and new.
	Fruitful bool
}

// Conversation holds the turns after a first prompt.
type Conversation struct {
	Turns []llm.Message
	// Nudge answers a turn without a call.
	Nudge string
	// Patience is how many turns in a row may bring nothing new.
	Patience int
	// MaxCalls bounds the calls of one turn, and MaxSaid the bytes that are kept of its text.
	MaxCalls, MaxSaid int
}

// Run takes turns until the caller has had enough. It reports whether it ended for want of progress instead.
func (c *Conversation) Run(ctx context.Context, caller Caller) (stuck bool, err error) {
	for fruitless := 0; caller.GoesOn(); {
		reply, err := caller.Ask(ctx)
		if err != nil {
			return false, err
		}
		calls, ends := caller.Read(ctx, reply)
		if ends {
			break
		}
		fruitful, err := c.answer(ctx, caller, reply, calls[:min(len(calls), c.MaxCalls)])
		if err != nil {
			return false, err
		}
		if fruitless++; fruitful {
			fruitless = 0
		}
		if fruitless == c.Patience {
			return caller.GoesOn(), nil
		}
	}
	return false, nil
}

// answer adds a reply and the answers to its calls, and reports whether any was fruitful.
func (c *Conversation) answer(ctx context.Context, caller Caller, reply agents.Fitted, calls []Call) (fruitful bool, err error) {
	said := c.said(reply, len(calls))
	native := len(said.ToolCalls) > 0
	c.Turns = append(c.Turns, said)
	var texts []string
	for i, call := range calls {
		a, err := caller.Answer(ctx, reply, call)
		if err != nil {
			return false, err
		}
		fruitful, reply = fruitful || a.Fruitful, agents.Fitted{}
		if native {
			c.Turns = append(c.Turns, llm.Message{Role: llm.ToolResult, Content: a.Text, ToolCallID: said.ToolCalls[i].ID, ToolName: said.ToolCalls[i].Name})
		}
		texts = append(texts, fmt.Sprintf("Answer to %s:\n%s", a.Title, prompt.Fence("text", a.Text)))
	}
	if len(calls) == 0 {
		texts = []string{c.Nudge}
	}
	if !native {
		c.Turns = append(c.Turns, llm.Message{Role: llm.User, Content: strings.Join(texts, "\n\n")})
	}
	return fruitful, nil
}

// said returns a reply as the conversation keeps it, with only the calls that are answered.
func (c *Conversation) said(reply agents.Fitted, calls int) llm.Message {
	said := reply.Message()
	said.Content = clean.Cut(replies.WithoutThinking(said.Content), c.MaxSaid)
	said.ToolCalls = slices.Clone(said.ToolCalls[:min(len(said.ToolCalls), calls)])
	if len(said.ToolCalls) == 0 && strings.TrimSpace(said.Content) == "" {
		said.Content = "(nothing)"
	}
	for i, call := range said.ToolCalls {
		if json.Unmarshal([]byte(call.Arguments), &map[string]any{}) != nil {
			said.ToolCalls[i].Arguments = "{}" // A server may refuse to be sent what it passed on.
		}
	}
	return said
}
