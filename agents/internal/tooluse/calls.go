// Package tooluse is the loop in which a model calls tools: reading its calls however it wrote
// them, answering them, and keeping the conversation within its window.
package tooluse

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"drydock/agents/llm"
	"drydock/internal/code/replies"
)

// Call is a tool call, however the model wrote it.
type Call struct {
	Tool string
	// Arguments are an object, or whatever the model gave in its place.
	Arguments any
}

// Namer returns the proper name of the tool that a model means, if there is one.
type Namer func(name string) (proper string, ok bool)

// maxTurnBytes bounds what is read of a turn, which keeps the search for JSON in it quick.
const maxTurnBytes = 32 << 10

// TextOf returns the part of a reply that calls are looked for in.
func TextOf(r llm.Reply) string {
	text := replies.WithoutThinking(r.Text)
	return text[:min(len(text), maxTurnBytes)]
}

// NativeCalls returns the calls that the server has recognised.
func NativeCalls(r llm.Reply) (calls []Call) {
	for _, c := range r.ToolCalls {
		calls = append(calls, Call{c.Name, c.Arguments})
	}
	return calls
}

// WrittenCalls returns the calls in a text: as JSON objects, or else as tags or lines.
func WrittenCalls(text string, named Namer) (calls []Call) {
	for _, object := range JSONObjects(text) {
		if c, ok := jsonCall(object, named); ok {
			calls = append(calls, c)
		}
	}
	if len(calls) > 0 {
		return calls
	}
	return textCalls(text, named)
}

// Object returns the arguments by name, or nil if the model did not name them.
func (c Call) Object() map[string]any {
	object, _ := c.Arguments.(map[string]any)
	if text, ok := c.Arguments.(string); ok && json.Unmarshal([]byte(text), &object) != nil {
		return nil
	}
	return object
}

// Text reduces the arguments to one text, whatever they were named. Several are taken for the
// parts of one name, as in {"class": "Cart", "method": "total"}.
func (c Call) Text() string { return argumentOf(c.Arguments) }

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
			switch {
			case !outerKey.MatchString(key):
				return 2
			case strings.Contains(key, "class"):
				return 1
			}
			return 0
		}
		var parts []string
		for _, key := range slices.SortedFunc(maps.Keys(a), func(x, y string) int { return cmp.Or(rank(x)-rank(y), strings.Compare(x, y)) }) {
			if text, ok := a[key].(string); ok && strings.TrimSpace(text) != "" {
				parts = append(parts, strings.TrimSpace(text))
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
)

func textCalls(text string, named Namer) (calls []Call) {
	for _, m := range xmlCall.FindAllStringSubmatch(text, -1) {
		arguments := map[string]any{}
		for _, part := range xmlPart.FindAllStringSubmatch(m[2], -1) {
			// White space may count in a value, but for the line breaks that set off its tags.
			arguments[part[1]] = strings.TrimSuffix(strings.TrimPrefix(part[2], "\n"), "\n")
		}
		calls = append(calls, Call{m[1], arguments})
	}
	plain := func(argument string) string {
		argument = strings.TrimSpace(argument)
		if inner, ok := strings.CutPrefix(strings.TrimRight(argument, "`"), "("); ok {
			argument = strings.TrimSuffix(inner, ")")
		}
		return strings.TrimRight(unquoted(keyword.ReplaceAllString(argument, "")), "`")
	}
	for _, m := range lineCall.FindAllStringSubmatch(text, -1) {
		calls = append(calls, Call{m[1], plain(cmp.Or(m[3], m[2]))})
	}
	if len(calls) > 0 {
		return calls
	}
	for _, m := range bareCall.FindAllStringSubmatch(text, -1) {
		if proper, ok := named(m[1]); ok && strings.HasSuffix(m[1], proper) {
			calls = append(calls, Call{m[1], plain(m[2])})
		}
	}
	return calls
}

// JSONObjects returns the outermost JSON objects in a text.
func JSONObjects(text string) (objects []map[string]any) {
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

func jsonCall(object map[string]any, named Namer) (Call, bool) {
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
				return Call{name, arguments}, true
			}
		}
		delete(object, key)
		_, known := named(name)
		return Call{name, object}, known || key != "name"
	}
	return Call{}, false
}
