//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drydock/internal/llmtest"
)

// use is a tool call: the tool's name under "tool", and its arguments.
func use(tool string, pairs ...any) object {
	call := object{"tool": tool}
	for pair := range slices.Chunk(pairs, 2) {
		call[pair[0].(string)] = pair[1]
	}
	return call
}

// acting makes one call a turn, in the way that the request offers. Each reply names its seed.
func acting(calls ...object) llmtest.Script {
	return func(r llmtest.Request) llmtest.Reply {
		call := maps.Clone(calls[min(len(r.Messages)/2-1, len(calls)-1)])
		text, _ := json.Marshal(call)
		if len(r.Tools) == 0 {
			return llmtest.Reply{Text: fmt.Sprintf("# seed %d\n%s", r.Seed(), text)}
		}
		name := call["tool"].(string)
		delete(call, "tool")
		text, _ = json.Marshal(call)
		return llmtest.Reply{Text: fmt.Sprint("# seed ", r.Seed()), ToolCalls: []llmtest.ToolCall{{Name: name, Arguments: string(text)}}}
	}
}

// lastTold returns the end of the nth request, which answers the call before it.
func (u *user) lastTold(n int) string {
	messages := u.server.Requests()[n].Messages
	return messages[len(messages)-1].Content
}

// holds checks that a text has each of some others. One that starts with ! must not be in it.
func holds(t *testing.T, what, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if lacking, not := strings.CutPrefix(want, "!"); not == strings.Contains(text, lacking) {
			t.Errorf("%s is wrong about %q:\n%s", what, want, text)
		}
	}
}

// clientsPython has other people's agents and clients installed.
func clientsPython(t *testing.T) string {
	python, err := filepath.Abs("../.tools/clients/bin/python")
	must(t, err)
	if _, err := os.Stat(python); err != nil {
		t.Skip("run scripts/clients.sh first")
	}
	return python
}

// exportsATIF has Harbor's own classes read a run's one trajectory, and returns the tools that they find called.
func (u *user) exportsATIF(run string) string {
	u.t.Helper()
	u.run(0, "report", run, "--atif", run+"-atif")
	found, _ := filepath.Glob(u.path(run+"-atif", "*", "*.json"))
	const check = `import sys
from harbor.models.trajectories import Trajectory
[path] = sys.argv[1:]
t = Trajectory.model_validate_json(open(path).read())
print(*[c.function_name if s.observation else "?" for s in t.steps for c in s.tool_calls or []])
print(*[s.source for s in t.steps if s.source != "agent"])`
	out, err := exec.Command(clientsPython(u.t), append([]string{"-c", check}, found...)...).CombinedOutput()
	if err != nil {
		u.t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestTheAgentRepairsTwoFiles(t *testing.T) {
	t.Parallel()
	for b, c := range map[*threeHunks]struct{ bill, tax, capability string }{
		&pythonTill: {"till/bill.py", "till/tax.py", "tools"},
		&javaTill:   {"src/main/java/till/Bill.java", "src/main/java/till/Tax.java", "completion"},
	} {
		t.Run(b.language, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nil)
			dir, _ := b.write(u)
			u.serve(llmtest.Config{Models: []llmtest.Model{{Name: llmtest.ModelName, Capabilities: []string{"completion", c.capability}}}, Script: acting(
				use("method_body", "name", "clamp"),
				use("edit", "path", c.tax, "old", "amount", "new", "sum"),
				use("edit", "path", c.bill, "old", "taxed(-net)", "new", "taxed(net)"),
				use("submit"),
				use("run", "command", "sed -i 's/clamp(amount)/clamp(amount + share * 20)/' "+c.tax+"; echo x > notes.log; drydock-test; git log --oneline | wc -l"),
				use("submit"),
			)})
			result := u.run(0, "repair", dir, "--strategy", "agent", "--check", "--json", "--out", "run").lines()[0]
			equal(t, "the outcomes", fmt.Sprint(result["outcomes"]), "map[plausible:1 trigger_failed:1]")
			holds(t, "the opening", u.server.Requests()[0].Prompt(), b.failure, "Where the fault is", "-700", "!RATE")
			holds(t, "the look-up", u.lastTold(1), "max(value, 0)")
			holds(t, "the edit of several places", u.lastTold(2), "is at lines")
			holds(t, "the verdict", u.lastTold(4), "trigger_failed", "840")
			holds(t, "the test run", u.lastTold(5), "1 passed, 0 failed\n", "\n1\n")
			patch, err := os.ReadFile(result["patch"].(string))
			must(t, err)
			holds(t, "the patch", string(patch), "b/"+c.bill, "b/"+c.tax, "!notes.log", "!target")

			stored := strings.Join(slices.Collect(maps.Values(files(t, u.path("run")))), "")
			equal(t, "copies of the opening", strings.Count(stored, "Mend the bug, one tool call"), 1)
			u.run(0, "repair", "--replay", "run", "--check")
			equal(t, "requests", len(u.server.Requests()), 6)
			equal(t, "the trajectory", u.exportsATIF("run"), "method_body edit edit submit run submit\nsystem user\n")
		})
	}
}

func TestTheAgentChoosesWithoutHiddenTests(t *testing.T) {
	t.Parallel()
	// The first patch passes the tests at hand too, and the last attempt never submits.
	edits := []string{"goods + shipping * 2", "goods + shipping", "goods+shipping"}
	attempt := -1
	u := newUser(t, func(r llmtest.Request) llmtest.Reply {
		if len(r.Messages) == 2 {
			attempt++
		}
		calls := []object{use("run", "command", "grep -r '' . /tmp"), use("edit", "path", "till.py", "old", "goods - shipping", "new", edits[attempt]), use("submit")}
		if attempt == 2 {
			calls[2] = use("diff")
		}
		return acting(calls...)(r)
	})
	flags, _ := u.writeSWEBench()
	result := u.run(0, append([]string{"repair", "acme__till-1", "--strategy", "agent", "--agent-attempts", "3", "--json", "-v"}, flags...)...).lines()[0]
	equal(t, "the result", fmt.Sprint(result["resolved"], result["outcomes"]), "true map[not_handed_in:2 plausible:1]")
	holds(t, "the story", fmt.Sprint(readJSON(t, result["file"].(string))["steps"]), "attempt 3 ends, as it is stuck")
	for _, r := range u.server.Requests() {
		holds(t, "a prompt", r.Prompt(), "!"+hiddenWord, "!"+fixWord)
	}
}

func TestAKilledAgentEndsWithTheSamePatch(t *testing.T) {
	t.Parallel()
	// A step that was done twice, or lost, would show in the patch.
	var calls []object
	want := ""
	for n := range 5 {
		calls, want = append(calls, use("run", "command", fmt.Sprintf("echo '# %d' >> cart/total.py", n))), want+fmt.Sprintf("+# %d\n", n)
	}
	u := newUser(t, acting(append(calls, use("edit", "path", "cart/total.py", "old", "goods - shipping", "new", "goods + shipping"), use("submit"))...))
	u.kills(10, func(out string) []string {
		return []string{"repair", cart, "--strategy", "agent", "--evidence=false", "--out", out}
	}, func(run string) {
		diff := files(t, filepath.Join(run, "scripted_latest"))["project_cart.diff"]
		if !strings.HasSuffix(diff, "+    return goods + shipping\n"+want) {
			t.Errorf("the patch is\n%s", diff)
		}
	})
}

func TestMiniSWEAgentRepairsAnExample(t *testing.T) {
	t.Parallel()
	command := func(text string) llmtest.Reply {
		return llmtest.Reply{Text: "THOUGHT: Next.\n\n```mswea_bash_command\n" + text + "\n```"}
	}
	u := newUser(t, llmtest.InOrder(command("drydock-test"), llmtest.Reply{Text: "No command."},
		command("sed -i 's/goods - shipping/goods + shipping/' cart/total.py"), command("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")))
	u.run(0, "repair", cart, "--strategy", "exec:"+clientsPython(t)+" "+filepath.Join(examples, "strategies", "mini.py"), "--check", "--out", "run")
	holds(t, "its observation", u.lastTold(1), "<returncode>1</returncode>", "0 passed, 1 failed")
	u.run(0, "repair", "--replay", "run", "--check")
	equal(t, "the trajectory", u.exportsATIF("run"), "run run run submit\nsystem user user\n")
}

func TestAnAgentHandsInWhatItHasAsItsBudgetEnds(t *testing.T) {
	t.Parallel()
	u := newUser(t, acting(mendCart(), use("reset")))
	result := u.run(0, "repair", cart, "--strategy", "agent", "--evidence=false", "--token-budget", "1", "--json").lines()[0]
	equal(t, "repaired, and the requests", fmt.Sprint(result["repaired"], len(u.server.Requests())), "true 1")
}

func TestAnAgentMayAnswerWithCodeAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t, llmtest.InOrder(reply("return goods * shipping"), reply("return goods + shipping")))
	result := u.run(0, "repair", cart, "--strategy", "agent", "--agent-text-tools", "--evidence=false", "--json").lines()[0]
	equal(t, "the outcomes", fmt.Sprint(result["outcomes"]), "map[plausible:1 trigger_failed:1]")
	holds(t, "the answer", u.lastTold(1), "Wrote cart/total.py", "trigger_failed")
}
