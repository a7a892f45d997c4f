package multifixer

import (
	"encoding/json"
	"regexp"
	"strings"

	"drydock/agents/internal/tooluse"
	"drydock/agents/llm"
	"drydock/internal/clean"
)

// call is a look-up, however the model wrote it.
type call struct{ tool, argument string }

func callOf(written tooluse.Call) call {
	c := call{tool: clean.Line(written.Tool, 80), argument: clean.Line(written.Text(), 300)}
	if proper, ok := tooluse.IndexToolNamed(c.tool); ok {
		c.tool = proper
	}
	return c
}

var (
	causeLabel    = regexp.MustCompile(`(?im)^[ \t#*_>\d.-]*root[ _]cause[ \t*_]*(?::|$)[*_ \t]*`)
	relevantLabel = regexp.MustCompile(`(?im)^[ \t#*_>\d.-]*relevant(?: code| snippets?| names)?[ \t*_]*(?::|$)[*_ \t]*`)
	jsonCause     = regexp.MustCompile(`"root_cause"\s*:\s*("(?:[^"\\]|\\.)*")(?:\s*,\s*"relevant"([^\]]*))?`)
	dottedName    = regexp.MustCompile(`[\pL_][\pL\d_$]*(?:(?:[./#]|::)[\pL_][\pL\d_$]*)*`)
)

// turn is what the analyzer said: calls to make, or else a conclusion, or neither.
type turn struct {
	calls    []tooluse.Call
	cause    string
	relevant []string
}

func readTurn(r llm.Reply) (t turn) {
	if t.calls = tooluse.NativeCalls(r); len(t.calls) > 0 {
		return t
	}
	text := tooluse.TextOf(r)
	// What follows a call was written without its answer, so the call comes first.
	before, conclusion := text, ""
	if at := causeLabel.FindStringIndex(text); at != nil {
		before, conclusion = text[:at[0]], text[at[1]:]
	}
	for _, object := range tooluse.JSONObjects(before) {
		if cause, ok := object["root_cause"].(string); ok {
			list, _ := json.Marshal(object["relevant"]) // It was read from JSON.
			t.cause, t.relevant = strings.TrimSpace(cause), dottedName.FindAllString(string(list), -1)
		}
	}
	// A list of names that never ends must not cost the root cause before it.
	if m := jsonCause.FindStringSubmatch(before); m != nil && t.cause == "" && json.Unmarshal([]byte(m[1]), &t.cause) == nil {
		t.relevant = dottedName.FindAllString(m[2], -1)
	}
	t.calls = tooluse.WrittenCalls(before, tooluse.IndexToolNamed)
	if conclusion != "" {
		parts := append(relevantLabel.Split(conclusion, 2), "")
		t.cause, t.relevant = strings.TrimSpace(parts[0]), dottedName.FindAllString(parts[1], -1)
	}
	return t
}
