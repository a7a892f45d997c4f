package multifixer

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"drydock/agents/llm"
	"drydock/internal/clean"
	"drydock/internal/code/replies"
)

// call is a tool call, however the model wrote it.
type call struct{ tool, argument string }

func newCall(name string, argument any) call {
	c := call{tool: clean.Line(name, 80), argument: clean.Line(argumentOf(argument), 300)}
	if t, ok := toolNamed(c.tool); ok {
		c.tool = t.Name
	}
	return c
}

// argumentOf reduces a call's arguments to one text, whatever they were named. Several
// are taken for the parts of one name, as in {"class": "Cart", "method": "total"}.
func argumentOf(argument any) string {
	switch a := argument.(type) {
	case string:
		var inner map[string]any
		if json.Unmarshal([]byte(a), &inner) == nil {
			return argumentOf(inner)
		}
		return unquoted(a)
	case []any:
		return argumentOf(append(a, nil)[0])
	case map[string]any:
		for _, key := range []string{"text", "query", "pattern"} {
			if text, ok := a[key].(string); ok {
				return text
			}
		}
		rank := func(key string) int {
			return 2*oneIf(!outerKey.MatchString(key)) + oneIf(strings.Contains(key, "class"))
		}
		var parts []string
		for _, key := range slices.SortedFunc(maps.Keys(a), func(x, y string) int { return cmp.Or(rank(x)-rank(y), strings.Compare(x, y)) }) {
			if text, ok := a[key].(string); ok && strings.TrimSpace(text) != "" {
				parts = append(parts, text)
			}
		}
		return strings.Join(parts, "::")
	}
	return ""
}

func unquoted(text string) string {
	text = strings.TrimSpace(text)
	for len(text) > 1 && text[0] == text[len(text)-1] && strings.ContainsAny(text[:1], "\"'`") {
		text = text[1 : len(text)-1]
	}
	return text
}

var (
	outerKey = regexp.MustCompile(`(?i)file|path|module|class`)
	// lineCall is the text protocol, with the liberties that models take.
	lineCall = regexp.MustCompile("(?im)^[ \\t>*`\\d.-]*(?:(?:tool[ _]?call|call|tool|action)\\**:\\**[ \\t`]*|(?-i:CALL)[ \\t`]+)([\\w.-]+)[`*:]*(.*)(?:\\n\\W*action input\\W*:(.*))?")
	bareCall = regexp.MustCompile("(?m)^[ \\t\\[`]*(\\w+)(\\(.*\\))[\\]`; \\t]*$")
	keyword  = regexp.MustCompile(`^(?:name|text|query|class_name|method_name)\s*[=:]\s*`)
	xmlCall  = regexp.MustCompile(`(?s)<(?:function=|invoke name=")([\w.-]+)"?>(.*?)</(?:function|invoke)>`)
	xmlPart  = regexp.MustCompile(`(?s)<parameter(?:=| name=")(\w+)"?>(.*?)</parameter>`)

	causeLabel    = regexp.MustCompile(`(?im)^[ \t#*_>\d.-]*root[ _]cause[ \t*_]*(?::|$)[*_ \t]*`)
	relevantLabel = regexp.MustCompile(`(?im)^[ \t#*_>\d.-]*relevant(?: code| snippets?| names)?[ \t*_]*(?::|$)[*_ \t]*`)
	jsonCause     = regexp.MustCompile(`"root_cause"\s*:\s*("(?:[^"\\]|\\.)*")(?:\s*,\s*"relevant"([^\]]*))?`)
	dottedName    = regexp.MustCompile(`[\pL_][\pL\d_$]*(?:(?:[./#]|::)[\pL_][\pL\d_$]*)*`)
)

// maxTurnBytes bounds what is read of a turn, which keeps the search for JSON in it quick.
const maxTurnBytes = 32 << 10

// turn is what the analyzer said: calls to make, or else a conclusion, or neither.
type turn struct {
	calls []call
	// native says that the server recognised the calls.
	native   bool
	cause    string
	relevant []string
}

func readTurn(r llm.Reply) (t turn) {
	for _, c := range r.ToolCalls {
		t.calls, t.native = append(t.calls, newCall(c.Name, c.Arguments)), true
	}
	if t.native {
		return t
	}
	text := replies.WithoutThinking(r.Text)
	text = text[:min(len(text), maxTurnBytes)]
	// What follows a call was written without its answer, so the call comes first.
	before, conclusion := text, ""
	if at := causeLabel.FindStringIndex(text); at != nil {
		before, conclusion = text[:at[0]], text[at[1]:]
	}
	for _, object := range jsonObjects(before) {
		if cause, ok := object["root_cause"].(string); ok {
			list, _ := json.Marshal(object["relevant"]) // It was read from JSON.
			t.cause, t.relevant = strings.TrimSpace(cause), dottedName.FindAllString(string(list), -1)
		} else if c, ok := jsonCall(object); ok {
			t.calls = append(t.calls, c)
		}
	}
	// A list of names that never ends must not cost the root cause before it.
	if m := jsonCause.FindStringSubmatch(before); m != nil && t.cause == "" && json.Unmarshal([]byte(m[1]), &t.cause) == nil {
		t.relevant = dottedName.FindAllString(m[2], -1)
	}
	if len(t.calls) == 0 {
		t.calls = textCalls(before)
	}
	if conclusion != "" {
		parts := append(relevantLabel.Split(conclusion, 2), "")
		t.cause, t.relevant = strings.TrimSpace(parts[0]), dottedName.FindAllString(parts[1], -1)
	}
	return t
}

func textCalls(text string) (calls []call) {
	for _, m := range xmlCall.FindAllStringSubmatch(text, -1) {
		arguments := map[string]any{}
		for _, part := range xmlPart.FindAllStringSubmatch(m[2], -1) {
			arguments[part[1]] = strings.TrimSpace(part[2])
		}
		calls = append(calls, newCall(m[1], arguments))
	}
	plain := func(argument string) string {
		argument = strings.TrimSpace(argument)
		if inner, ok := strings.CutPrefix(strings.TrimRight(argument, "`"), "("); ok {
			argument = strings.TrimSuffix(inner, ")")
		}
		return strings.TrimRight(unquoted(keyword.ReplaceAllString(argument, "")), "`")
	}
	for _, m := range lineCall.FindAllStringSubmatch(text, -1) {
		calls = append(calls, newCall(m[1], plain(cmp.Or(m[3], m[2]))))
	}
	if len(calls) > 0 {
		return calls
	}
	for _, m := range bareCall.FindAllStringSubmatch(text, -1) {
		if t, ok := toolNamed(m[1]); ok && strings.HasSuffix(m[1], t.Name) {
			calls = append(calls, newCall(m[1], plain(m[2])))
		}
	}
	return calls
}

// jsonObjects returns the outermost JSON objects in a text.
func jsonObjects(text string) (objects []map[string]any) {
	const maxTries = 200
	for range maxTries {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			break
		}
		var object map[string]any
		decoder := json.NewDecoder(strings.NewReader(text[start:]))
		if decoder.Decode(&object) != nil {
			text = text[start+1:]
			continue
		}
		objects, text = append(objects, object), text[start+int(decoder.InputOffset()):]
	}
	return objects
}

func jsonCall(object map[string]any) (call, bool) {
	if inner, ok := object["function"].(map[string]any); ok {
		object = inner
	}
	for _, key := range []string{"tool", "tool_name", "function", "action", "name"} {
		name, ok := object[key].(string)
		if !ok {
			continue
		}
		for _, key := range []string{"arguments", "parameters", "args", "input", "action_input"} {
			if arguments, ok := object[key]; ok {
				return newCall(name, arguments), true
			}
		}
		delete(object, key)
		_, known := toolNamed(name)
		return newCall(name, object), known || key != "name"
	}
	return call{}, false
}
