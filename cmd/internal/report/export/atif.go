package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/cmd/internal/report"
)

// atifStep and the types in it are those of the Agent Trajectory Interchange Format.
type atifStep struct {
	ID          int              `json:"step_id"`
	Source      string           `json:"source"`
	Message     string           `json:"message"`
	Reasoning   string           `json:"reasoning_content,omitempty"`
	Calls       []atifCall       `json:"tool_calls,omitempty"`
	Observation *atifObservation `json:"observation,omitempty"`
	Metrics     map[string]int   `json:"metrics,omitempty"`
	ModelCalls  *int             `json:"llm_call_count,omitempty"`
}

type atifCall struct {
	ID        string         `json:"tool_call_id"`
	Name      string         `json:"function_name"`
	Arguments map[string]any `json:"arguments"`
}

type atifObservation struct {
	Results []atifResult `json:"results"`
}

type atifResult struct {
	Call    string `json:"source_call_id"`
	Content string `json:"content"`
}

// trajectory turns a bug's story into steps.
type trajectory struct {
	steps []atifStep
	// asked holds the messages of the last request, which the next one may repeat.
	asked []llm.Message
}

// ATIF returns what was asked, said and done about one bug, or nil if no model or tool had a part in it.
func ATIF(r *report.Run, e *report.Entry) ([]byte, error) {
	story, err := r.ReadSteps(e)
	if err != nil {
		return nil, err
	}
	var t trajectory
	for _, step := range story {
		if step.Exchange != "" {
			var stored report.StoredExchange
			// A run that was passed on without its steps still has its tool calls.
			if _, err := e.Slot.Load(step.Exchange, &stored); err != nil {
				return nil, err
			}
			t.addExchange(stored, step)
		}
		if step.Kind == "tool" {
			t.addToolUse(step.Detail)
		}
	}
	if len(t.steps) == 0 {
		return nil, nil
	}
	return indented(map[string]any{
		"schema_version": "ATIF-v1.8",
		"session_id":     r.Name + "/" + e.Bug,
		"agent":          map[string]string{"name": "drydock " + r.Method(), "version": r.Folder.Manifest.Drydock, "model_name": r.Model.Name},
		"steps":          t.steps,
		"final_metrics":  map[string]int{"total_prompt_tokens": e.PromptTokens, "total_completion_tokens": e.ReplyTokens, "total_steps": len(t.steps)},
		"extra":          map[string]any{"bug": e.Bug, "repaired": e.Repaired, "resolved": e.Resolved, "outcomes": e.Outcomes},
	}), nil
}

func (t *trajectory) add(s atifStep) {
	s.ID = len(t.steps) + 1
	t.steps = append(t.steps, s)
}

// addExchange adds the messages that are new in a request, and then its reply.
func (t *trajectory) addExchange(x report.StoredExchange, step agents.Step) {
	messages := x.Request.Messages
	goesOn := x.Request.Earlier != ""
	if n := len(t.asked); 0 < n && n < len(messages) && slices.EqualFunc(messages[:n], t.asked, func(a, b llm.Message) bool { return a.Content == b.Content }) {
		messages, goesOn = messages[n:], true
	}
	t.asked = x.Request.Messages
	// The answers of tools are there already, as the last step's observation.
	if goesOn && len(t.steps) > 0 && t.steps[len(t.steps)-1].Observation != nil {
		messages = nil
	}
	for _, m := range messages {
		if m.Role == llm.System || m.Role == llm.User {
			t.add(atifStep{Source: m.Role, Message: m.Content})
		}
	}
	t.add(atifStep{
		Source: "agent", Message: x.Response.Text, Reasoning: x.Response.Thinking, ModelCalls: new(1),
		Metrics: map[string]int{"prompt_tokens": step.PromptTokens, "completion_tokens": step.ReplyTokens},
	})
}

// addToolUse gives a call to the last reply or, where Drydock has not seen the model, to a step of its own.
func (t *trajectory) addToolUse(detail json.RawMessage) {
	var use struct {
		Tool, Answer string
		Arguments    map[string]any
		// Argument is a look-up's in an analysis.
		Argument string
	}
	if json.Unmarshal(detail, &use) != nil || use.Tool == "" {
		return // A program's note may call itself a tool, and have any shape.
	}
	if use.Arguments == nil {
		use.Arguments = map[string]any{}
	}
	if use.Argument != "" {
		use.Arguments["name"] = use.Argument
	}
	if len(t.steps) == 0 || t.steps[len(t.steps)-1].Metrics == nil {
		t.add(atifStep{Source: "agent", ModelCalls: new(0)})
	}
	s := &t.steps[len(t.steps)-1]
	id := fmt.Sprintf("call-%d-%d", s.ID, len(s.Calls)+1)
	s.Calls, s.Observation = append(s.Calls, atifCall{id, use.Tool, use.Arguments}), cmp.Or(s.Observation, &atifObservation{})
	s.Observation.Results = append(s.Observation.Results, atifResult{id, use.Answer})
}
