package agents

import (
	"encoding/json"
	"fmt"
	"strings"

	"drydock/internal/clean"
	"drydock/sandbox/judge"
)

// ToolSubmit is the tool that calls Workbench.Submit. The others are the workspace's own.
const ToolSubmit = "submit"

// Tool describes one to a model.
type Tool struct {
	Name, About string
	Parameters  []Parameter
}

// Parameter is one of a Tool. Type is as in a JSON schema.
type Parameter struct {
	Name, Type, About string
	Optional          bool
}

var pathParameter = Parameter{Name: "path", Type: "string", About: "The file, from the top of the tree"}

// WorkbenchTools returns the tools that every agent gets. Their parameters are the keys of a judge.Action.
func WorkbenchTools() []Tool {
	return []Tool{
		{judge.ToolRun, "Run a bash command at the top of the tree, without a network. Each command gets a new shell.", []Parameter{
			{Name: "command", Type: "string", About: "The command"},
			{Name: "seconds", Type: "number", About: fmt.Sprintf("Its time limit, %d by default", judge.DefaultCommandSeconds), Optional: true},
		}},
		{judge.ToolRead, "Show a file with the numbers of its lines.", []Parameter{
			pathParameter,
			{Name: "start", Type: "integer", About: "The first line, from 1", Optional: true},
			{Name: "end", Type: "integer", About: "The last line", Optional: true},
		}},
		{judge.ToolEdit, "Replace a text that is in a file exactly once.", []Parameter{
			pathParameter,
			{Name: "old", Type: "string", About: "The text as it is, with its indentation"},
			{Name: "new", Type: "string", About: "What takes its place"},
		}},
		{judge.ToolWrite, "Make a file, or replace all of one.", []Parameter{
			pathParameter,
			{Name: "content", Type: "string", About: "Its whole text"},
		}},
		{judge.ToolDiff, "Show the changes so far.", nil},
		{judge.ToolReset, "Undo all changes, and end all processes.", nil},
		{ToolSubmit, "Have the changes to the source judged in a fresh container. Changes to tests and scratch files are left out.", nil},
	}
}

// Schema returns the JSON schema of the tool's arguments.
func (t Tool) Schema() json.RawMessage {
	properties, required := map[string]any{}, []string{}
	for _, p := range t.Parameters {
		if properties[p.Name] = map[string]string{"type": p.Type, "description": p.About}; !p.Optional {
			required = append(required, p.Name)
		}
	}
	schema, _ := json.Marshal(map[string]any{"type": "object", "properties": properties, "required": required, "additionalProperties": false}) // It is all text.
	return schema
}

// ToolUse is the Detail of a step of the kind "tool".
type ToolUse struct {
	Tool      string `json:"tool"`
	Arguments any    `json:"arguments,omitempty"`
	Answer    string `json:"answer"`
}

// Step returns the use as one of a bug's story. What says in a few words what the tool was used on.
func (u ToolUse) Step(stage, what string) Step {
	detail, _ := json.Marshal(u) // The arguments were read from JSON.
	gist, _, _ := strings.Cut(strings.TrimSpace(u.Answer), "\n")
	return Step{Stage: stage, Kind: "tool", Summary: clean.Line(strings.TrimSpace(u.Tool+" "+clean.Line(what, 200))+": "+gist, 400), Detail: detail}
}

// StepOf returns an action in a workspace as a step.
func StepOf(stage string, a judge.Action, o judge.Observation) Step {
	arguments, _ := readBack[map[string]any](a) // Strings and numbers always have a JSON form.
	delete(arguments, "tool")
	return ToolUse{Tool: a.Tool, Arguments: arguments, Answer: o.String()}.Step(stage, a.Command+a.Path)
}
