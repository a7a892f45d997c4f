package agent

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"drydock/agents"
	"drydock/agents/internal/tooluse"
	"drydock/agents/llm"
	"drydock/sandbox/judge"
)

// Models are trained on other agents, and use the names that those give to tools and their parameters.
var (
	toolAliases = map[string]string{
		"bash": judge.ToolRun, "shell": judge.ToolRun, "execute_bash": judge.ToolRun, "run_command": judge.ToolRun,
		"read_file": judge.ToolRead, "view": judge.ToolRead, "edit_file": judge.ToolEdit, "str_replace": judge.ToolEdit,
		"write_file": judge.ToolWrite, "create": judge.ToolWrite, "finish": agents.ToolSubmit,
	}
	parameterAliases = map[string]string{
		"cmd": "command", "timeout": "seconds", "file": "path", "file_path": "path", "start_line": "start", "end_line": "end",
		"old_str": "old", "old_string": "old", "new_str": "new", "new_string": "new", "file_text": "content",
	}
)

func workbenchTool(name string) (agents.Tool, bool) {
	name = strings.ToLower(name[strings.LastIndex(name, ".")+1:])
	for _, t := range agents.WorkbenchTools() {
		if t.Name == name || t.Name == toolAliases[name] {
			return t, true
		}
	}
	return agents.Tool{}, false
}

// toolNamed is the tooluse.Namer of all the agent's tools.
func toolNamed(name string) (proper string, ok bool) {
	if t, ok := workbenchTool(name); ok {
		return t.Name, true
	}
	return tooluse.IndexToolNamed(name)
}

func nativeTools() (tools []llm.Tool) {
	for _, t := range agents.WorkbenchTools() {
		tools = append(tools, llm.Tool{Name: t.Name, Description: t.About, Parameters: t.Schema()})
	}
	for _, t := range tooluse.IndexTools {
		tools = append(tools, t.Native())
	}
	return tools
}

var shellBlock = regexp.MustCompile("(?ms)^```(?:bash|sh|shell)[ \t]*\n(.*?)\n```[ \t]*$")

// callsIn returns a reply's calls. Of those that are written as text only the first counts: what
// follows it was written without its answer, and is often made up.
func callsIn(reply llm.Reply) []tooluse.Call {
	if calls := tooluse.NativeCalls(reply); len(calls) > 0 {
		return calls
	}
	text := tooluse.TextOf(reply)
	// A block within a call's own text has its line breaks escaped, or comes after the call's start.
	block := shellBlock.FindStringSubmatchIndex(text)
	if block != nil && !strings.Contains(text[:block[0]], "<parameter") && len(tooluse.WrittenCalls(text[:block[0]], toolNamed)) == 0 {
		command := text[block[2]:block[3]]
		if strings.TrimSpace(command) == agents.ToolSubmit {
			return []tooluse.Call{{Tool: agents.ToolSubmit}}
		}
		return []tooluse.Call{{Tool: judge.ToolRun, Arguments: map[string]any{"command": command}}}
	}
	calls := tooluse.WrittenCalls(text, toolNamed)
	return calls[:min(len(calls), 1)]
}

// actionOf reads a call of one of the workbench's tools, or says what is wrong with it.
func actionOf(c tooluse.Call) (a judge.Action, mistake string) {
	t, ok := workbenchTool(c.Tool)
	if !ok {
		var names []string
		for _, t := range nativeTools() {
			names = append(names, t.Name)
		}
		return a, fmt.Sprintf("There is no tool %q. The tools are %s.", c.Tool, strings.Join(names, ", "))
	}
	given := map[string]any{}
	for key, value := range c.Object() {
		if proper, ok := parameterAliases[key]; ok {
			key = proper
		}
		given[key] = value
	}
	if c.Object() == nil && len(t.Parameters) > 0 && c.Text() != "" {
		given[t.Parameters[0].Name] = c.Text()
	}
	arguments := map[string]any{"tool": t.Name}
	for _, p := range t.Parameters {
		value := given[p.Name]
		if value == nil && !p.Optional {
			return a, fmt.Sprintf("%s needs %q. Call it as %s", t.Name, p.Name, usageOf(t))
		}
		// A call that is written with tags has only texts.
		if text, ok := value.(string); ok && p.Type != "string" {
			value, _ = strconv.ParseFloat(strings.TrimSpace(text), 64) // What is no number is left to the default.
		}
		arguments[p.Name] = value
	}
	encoded, err := json.Marshal(arguments)
	if err != nil || json.Unmarshal(encoded, &a) != nil {
		return a, fmt.Sprintf("An argument has the wrong type. Call %s as %s", t.Name, usageOf(t))
	}
	return a, ""
}

// usageOf shows how a tool is called in text.
func usageOf(t agents.Tool) string {
	parts := []string{fmt.Sprintf(`"tool": %q`, t.Name)}
	var optional []string
	for _, p := range t.Parameters {
		if p.Optional {
			optional = append(optional, strconv.Quote(p.Name))
		} else {
			parts = append(parts, fmt.Sprintf(`%q: "..."`, p.Name))
		}
	}
	usage := "{" + strings.Join(parts, ", ") + "}"
	if len(optional) > 0 {
		usage += ", optionally with " + strings.Join(optional, " and ")
	}
	return usage
}
