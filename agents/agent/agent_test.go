package agent

import (
	"fmt"
	"strings"
	"testing"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/sandbox/judge"
)

func TestCallsAreReadHoweverTheyAreWritten(t *testing.T) {
	edit := judge.Action{Tool: "edit", Path: "a.py", Old: "    x = 1\n", New: ""}
	for reply, want := range map[string]judge.Action{
		"Next:\n```bash\ncat <<E\n{\"tool\": \"reset\"}\nE\n```\nIt prints that.":                                                                   {Tool: "run", Command: "cat <<E\n{\"tool\": \"reset\"}\nE"},
		`{"tool": "edit", "path": "a.py", "old": "    x = 1\n", "new": ""} and then {"tool": "submit"}`:                                             edit,
		`<tool_call>{"name": "str_replace", "arguments": {"file_path": "a.py", "old_str": "    x = 1\n", "new_str": ""}}`:                           edit,
		"<function=edit>\n<parameter=path>a.py</parameter>\n<parameter=old>\n    x = 1\n\n</parameter>\n<parameter=new>\n</parameter>\n</function>": edit,
		"<function=write>\n<parameter=path>a.md</parameter>\n<parameter=content>\n```sh\nls\n```\n</parameter>\n</function>":                        {Tool: "write", Path: "a.md", Content: "```sh\nls\n```"},
		"<function=read>\n<parameter=path>a.py</parameter>\n<parameter=start>7</parameter>\n<parameter=end>the end</parameter>\n</function>":        {Tool: "read", Path: "a.py", Start: 7},
		"CALL read a.py":       {Tool: "read", Path: "a.py"},
		"```sh\nsubmit\n```\n": {Tool: "submit"},
	} {
		calls := callsIn(llm.Reply{Text: reply})
		if len(calls) != 1 {
			t.Errorf("%q has the calls %v", reply, calls)
		} else if got, mistake := actionOf(calls[0]); got != want {
			t.Errorf("%q is %+v (%s), want %+v", reply, got, mistake, want)
		}
	}
	for reply, want := range map[string]string{
		`{"tool": "edit", "path": "a.py", "old": "x"}`: `edit needs "new"`,
		`{"tool": "run", "command": ["ls"]}`:           "wrong type",
		`{"tool": "browse", "url": "x"}`:               "The tools are run, read",
	} {
		if _, mistake := actionOf(callsIn(llm.Reply{Text: reply})[0]); !strings.Contains(mistake, want) {
			t.Errorf("%s is answered with %q, want %q", reply, mistake, want)
		}
	}
}

func TestAConversationIsKeptWithinTheWindow(t *testing.T) {
	const room = 3000
	var w window
	var turns []llm.Message
	opening, last, changes := []llm.Message{{Role: llm.User, Content: "the bug"}}, "", 0
	for n := range 200 {
		output := fmt.Sprint("output ", n, strings.Repeat(".", 200))
		turns = append(turns, llm.Message{Role: llm.Assistant, Content: "call"}, llm.Message{Role: llm.ToolResult, Content: output})
		text := ""
		for v := range w.versions(opening, turns) {
			if text = ""; v.Messages[1].Role != llm.Assistant {
				t.Fatalf("turn %d begins with an answer to nothing", n)
			}
			for _, m := range v.Messages {
				text += m.Content
			}
			if len(text) <= room {
				break
			}
		}
		if len(text) > room || !strings.HasPrefix(text, "the bug") || !strings.HasSuffix(text, output) {
			t.Fatalf("turn %d is shown as %q", n, text)
		}
		if !strings.HasPrefix(text, last) {
			changes++
		}
		last = text
	}
	if changes > 50 || !strings.Contains(last, sayHidden) {
		t.Errorf("the prompt's start changed in %d of 200 turns, and it ended as %q", changes, last)
	}
}

func TestChoosingAmongAttempts(t *testing.T) {
	outcomes := map[byte]judge.Outcome{'p': judge.Plausible, 'r': judge.Regression, 'c': judge.CompileFailed}
	for attempts, want := range map[string]int{"pA pB pB": 2, "pA pB": 1, "rA rA pB": 3, "cA rB rC rC": 3, "cA": 0} {
		var finals []agents.Candidate
		for i, word := range strings.Fields(attempts) {
			finals = append(finals, agents.Candidate{Attempt: i + 1, Outcome: string(outcomes[word[0]]), Diff: word[1:]})
		}
		if got := choose(finals, strings.ToLower); got != want {
			t.Errorf("of %s it chooses %d, want %d", attempts, got, want)
		}
	}
}
