package agent

import (
	"bytes"
	"unicode/utf8"

	"drydock/agents"
	"drydock/agents/internal/tooluse"
	"drydock/internal/patch"
	"drydock/sandbox/judge"
)

// rewriting returns the calls that write and submit the code in a reply, or nil. Small models often
// answer with the corrected function, whatever they are told of tools.
//
// The reply is read against the buggy tree, so it is not taken for a file that the model has edited otherwise.
func (a *attempt) rewriting(reply agents.Exchange) (calls []tooluse.Call) {
	source := a.Task.Source()
	units, _ := source.Units(a.result.Locations)
	if len(units) == 0 {
		return nil
	}
	parsed, err := patch.Parse([]byte(source.Read(reply, units).Diff))
	if err != nil {
		return nil
	}
	changes, _, err := parsed.Apply(a.Task.Tree)
	if err != nil {
		return nil
	}
	for _, c := range changes {
		now, _ := a.bench.File(c.Path)
		isUntouched := bytes.Equal(now, a.Task.Tree[c.Path].Data) || bytes.Equal(now, a.rewritten[c.Path])
		if c.New == nil || !utf8.Valid(c.New.Data) || !isUntouched {
			return nil
		}
		a.rewritten[c.Path] = c.New.Data
		calls = append(calls, tooluse.Call{Tool: judge.ToolWrite, Arguments: map[string]any{"path": c.Path, "content": string(c.New.Data)}})
	}
	return append(calls, tooluse.Call{Tool: agents.ToolSubmit})
}
