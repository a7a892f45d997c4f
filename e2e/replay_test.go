//go:build integration

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drydock/internal/llmtest"
)

// replace edits one of the user's files.
func (u *user) replace(name, old, with string) {
	u.t.Helper()
	data, err := os.ReadFile(u.path(name))
	if must(u.t, err); !strings.Contains(string(data), old) {
		u.t.Fatalf("%s lacks %q", name, old)
	}
	u.write(name, strings.ReplaceAll(string(data), old, with))
}

func TestARunOnACompatibleServerIsReplayedWithNone(t *testing.T) {
	t.Parallel()
	const key = "sk-0123456789abcdef"
	u := newUser(t, nil)
	u.serve(llmtest.Config{Key: key, Script: llmtest.InOrder(
		llmtest.Reply{Error: "the provider failed on " + key}, reply("return goods * shipping"), reply("return goods + shipping"))})
	u.write("drydock.toml", "[servers.lab]\nurl = '"+u.server.URL+"'\nkey_variable = 'LAB_KEY'\n[aliases]\nbig = 'scripted@lab'\n")
	u.write(".env", "LAB_KEY="+key+"\n")
	p := u.run(0, "repair", cart, "--model", "big", "--patches", "2", "--out", "run", "--debug", "--check").says("it matches the reference fix")
	must(t, filepath.WalkDir(u.path("run"), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data)+p.String(), key) {
			t.Errorf("the key is in %s, or in the output", path)
		}
		return err
	}))
	u.server.Close()

	// Another lab has the project elsewhere, and neither the settings nor the key.
	lab := newUser(t, nil)
	lab.server.Close()
	must(t, os.CopyFS(lab.path("theirs"), os.DirFS(u.path("run"))))
	must(t, os.CopyFS(lab.path("cart"), os.DirFS(cart)))
	lab.replace("theirs/run.json", cart, "/gone/cart")
	lab.run(0, "repair", "--replay", "theirs", "cart", "--out", "check", "--check").says("The replay agrees with the run: 2 patches judged afresh")
	if data, _ := os.ReadFile(lab.path("check/big/project_cart.json")); strings.Contains(string(data), `"cached"`) || !strings.Contains(string(data), `"judged": 2`) {
		t.Errorf("the replay's verdicts are not fresh: %s", data)
	}

	// A run that claims too much is found out, however well its files agree with one another.
	lab.replace("theirs/big/project_cart.steps/exchange-base-0002.json", "return goods + shipping", "return goods + 450")
	lab.replace("theirs/big/project_cart.json", "return goods + shipping", "return goods + 450")
	lab.run(3, "repair", "--replay", "theirs", "cart", "--check").says(
		"differs: base 2: plausible in the run, regression now", "differs: the bug: repaired in the run, not repaired now")

	must(t, os.Remove(lab.path("theirs/big/project_cart.steps/exchange-base-0001.json")))
	lab.run(1, "repair", "--replay", "theirs", "cart").says("the run holds no answer to this step")
	lab.run(2, "repair", "--replay", "theirs", "cart", "--patches", "9").says("--patches 9 differs")
	lab.run(2, "repair", "--replay", "theirs", "cart", "--out", "theirs/inside").says("never writes to the run")
}

func TestEveryKindOfStepIsReplayed(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.serve(llmtest.Config{Models: []llmtest.Model{{Name: llmtest.ModelName}, llmtest.Embedding}, Script: bySeed})
	runs := map[string][]string{
		"pipeline": {"--all-patches", "--patches", "5"},                     // Cosines, and repeated drafts.
		"multi":    {"--patches", "2", "--locate", "auto"},                  // Coverage, values, an analysis, and prompts that quote verdicts.
		"mutate":   {"--all-patches", "--time-budget", "1ms", "--no-cache"}, // A cap that only the stored times can repeat.
	}
	for strategy, flags := range runs {
		u.run(0, append([]string{"repair", cart, "--strategy", strategy, "--seed", "1", "--out", strategy}, flags...)...)
	}
	u.server.Close()
	for strategy := range runs {
		line := u.run(0, "repair", "--replay", strategy, "--check", "--json", "--jobs", "1").lines("replay")[0]
		if replay := line["replay"].(object); replay["judged"] == 0.0 || replay["notes"] != nil || strategy == "mutate" && line["stopped"] != "time" {
			t.Errorf("%s: got %v", strategy, line)
		}
	}
}

func TestARefusedKeyStopsTheRun(t *testing.T) {
	t.Parallel()
	u := newUser(t, llmtest.InOrder(llmtest.Reply{Status: 402}))
	u.env = append(u.env, "OPENAI_BASE_URL="+u.server.URL+"/v1", "OPENAI_API_KEY=sk-0123456789abcdef")
	u.run(1, "repair", cart, "--model", "scripted@openai", "--out", "run").says("no credit left", "--resume")
	if results, _ := filepath.Glob(u.path("run", "*", "project_cart.json")); len(results) > 0 {
		t.Errorf("the refusal was scored: %v", results)
	}
}

func TestTheExampleStrategyRepairsABugThroughExec(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	strategy := "exec:echo >>ran; python3 '" + filepath.Join(examples, "strategies", "swap.py") + "'"
	line := u.run(0, "repair", cart, "--strategy", strategy, "--model", "none", "--out", "run", "--check", "--json").lines()[0]
	if line["repaired_stage"] != "swap" || line["strategy"] != strategy || line["matches_reference"] != true {
		t.Errorf("got %v", line)
	}

	// Someone else's copy runs nothing until they name the program.
	other := newUser(t, nil)
	must(t, os.CopyFS(other.path("theirs"), os.DirFS(u.path("run"))))
	other.replace("theirs/run.json", `"started": "2`, `"started": "1`)
	other.run(0, "repair", "--replay", "theirs", "--check").says("The replay agrees")
	must(t, os.Remove(other.path("theirs/none/project_cart.json")))
	other.run(2, "repair", "--resume", "theirs").says("would run a program on this machine", "--strategy 'exec:echo")
	if _, err := os.Stat(other.path("ran")); err == nil {
		t.Error("the program was run unasked")
	}
	other.run(0, "repair", "--resume", "theirs", "--strategy", strategy, "--check")

	// One's own run goes on as it is, in the folder where it began.
	must(t, os.Remove(u.path("run/none/project_cart.json")))
	other.run(0, "repair", "--resume", u.path("run"), "--check")
	if data, _ := os.ReadFile(u.path("ran")); string(data) != "\n\n" {
		t.Errorf("the program ran %d times in its folder, want 2", len(data))
	}
}

func TestACrashCostsOneBugAndShowsNoKey(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.env = append(u.env, "OPENAI_API_KEY=sk-0123456789abcdef")
	u.write("flaky.sh", `read -r bug; case $bug in *project:ledger*) echo "key=$OPENAI_API_KEY." >&2; exit 9;; esac; echo '{"type": "done"}'`)
	p := u.run(1, "repair", filepath.Join(examples, "ledger"), cart, "--strategy", "exec:sh flaky.sh", "--json").says("exit status 9", "key=.")
	if got := strings.Join(column(p.lines(), "status"), " "); got != "error done" {
		t.Errorf("the bugs ended as: %s", got)
	}
}
