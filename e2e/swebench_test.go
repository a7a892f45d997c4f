//go:build integration

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"drydock/internal/gitcache/gittest"
	"drydock/internal/llmtest"
)

// The dataset's secrets. Each is a word that nothing else has.
const hiddenWord, fixWord = "kumquat", "quince"

const (
	tillSource = "def total(goods, shipping):\n    \"\"\"Return what an order costs.\"\"\"\n    return goods - shipping\n"
	tillTests  = "from till import total\n\n\ndef test_free():\n    assert total(5, 0) == 5\n"
	hiddenTest = "\n\nimport pytest\n\n\n@pytest.mark.parametrize('fruit', ['a " + hiddenWord + "'])\ndef test_shipped(fruit):\n    assert total(5, 2) == 7\n"
)

// writeSWEBench makes a dataset, a project and a harness of our own, and returns the flags that name
// them, with a function that makes a diff of the project. Instance 1 is sound, 2 has a fix that
// mends nothing, 3 lacks a column, and the commit of 4 is in no mirror.
func (u *user) writeSWEBench() (flags []string, diffOf func(files map[string]string) string) {
	repo := u.path("repos", "acme__till.git")
	base := gittest.Commit(u.t, repo, map[string]string{
		"till.py": tillSource, "tests/test_till.py": tillTests, "tests/test_other.py": "import till\n\n\ndef test_doc():\n    assert till.total.__doc__\n",
	})
	diffOf = func(files map[string]string) string {
		gittest.Write(u.t, repo, files)
		gittest.Git(u.t, repo, "add", "--all")
		defer gittest.Git(u.t, repo, "reset", "--hard")
		return gittest.Git(u.t, repo, "diff", "--cached") + "\n"
	}
	var rows bytes.Buffer
	for n, change := range []object{{}, {"patch": diffOf(till("goods - shipping + 0"))}, {"test_patch": nil}, {"base_commit": strings.Repeat("1", 40)}} {
		row := object{
			"instance_id": fmt.Sprint("acme__till-", n+1), "repo": "acme/till", "version": "1.0", "base_commit": base,
			"problem_statement": "The total of an order should add the shipping to the goods.",
			"patch":             diffOf(till("goods + shipping  # " + fixWord)),
			"test_patch":        diffOf(map[string]string{"tests/test_till.py": tillTests + hiddenTest}),
			"FAIL_TO_PASS":      `["tests/test_till.py::test_shipped[a"]`, "PASS_TO_PASS": []string{"tests/test_till.py::test_free", "[100%]"},
		}
		for key, value := range change {
			row[key] = value
		}
		must(u.t, json.NewEncoder(&rows).Encode(row))
		u.write(fmt.Sprintf("harness/swebench/resources/swebench-og/acme__till/%d/environment.yml", n+1),
			"dependencies:\n  - python=3.9.20=h1_1\n  - zlib=1.2.13=h1_1\n  - iniconfig=2.0.0=pyh1_0\n  - pip:\n    - pytest==7.4.0\n")
	}
	u.write("harness/swebench/harness/constants/__init__.py", "MAP_REPO_TO_REQS_PATHS = MAP_REPO_TO_ENV_YML_PATHS = {}\n"+
		"MAP_REPO_VERSION_TO_SPECS = {'acme/till': {v: {'python': '3.9', 'test_cmd': 'pytest -rA'} for v in ['1.0']}}\n")
	u.env = append(u.env, "GIT_ALLOW_PROTOCOL=file")
	return []string{"--data", "swebench=" + u.write("rows.jsonl", rows.String()), "--data", "swebench-harness=harness", "--repos", "repos"}, diffOf
}

func till(expression string) map[string]string {
	return map[string]string{"till.py": strings.Replace(tillSource, "goods - shipping", expression, 1)}
}

func TestPredictionsGetBothVerdictsAndTheOfficialFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	flags, diffOf := u.writeSWEBench()
	untidy := till("goods + shipping")
	untidy["tests/test_till.py"], untidy["scratch.py"] = "def test_free(): pass\n", "print(\n"
	undocumented := map[string]string{"till.py": "def total(goods, shipping):\n    return goods + shipping\n"}
	var predictions bytes.Buffer
	predict := func(model string, instance int, diff string) {
		must(t, json.NewEncoder(&predictions).Encode(object{"instance_id": fmt.Sprint("acme__till-", instance), "model_name_or_path": model, "model_patch": diff}))
	}
	predict("lab/untidy", 1, diffOf(untidy))
	predict("wrong", 1, diffOf(till("goods * shipping")))
	predict("empty", 1, "")
	predict("narrow", 1, diffOf(undocumented))
	for instance := 2; instance <= 5; instance++ {
		predict("lab/untidy", instance, diffOf(till("goods + shipping")))
	}
	u.write("predictions.jsonl", predictions.String())

	p := u.run(1, append([]string{"validate", "swebench", "--patch", "predictions.jsonl", "--out", "graded", "--json"}, flags...)...)
	p.says("1 patch for no known bug", "acme__till-5", "the reference fix does not resolve it here", "its row has no test_patch", "its base commit")
	lines := p.lines("outcome")[:4]
	equal(t, "the outcomes", column(lines, "outcome"), []string{"forbidden", "trigger_failed", "not_applied", "plausible"})
	equal(t, "the official verdicts", column(lines, "resolved"), []string{"true", "false", "false", "true"})

	u.run(0, "report", "graded", "--swebench", "official").says("Where the two verdicts differ", "resolved, but forbidden: it changes a test")
	run := readJSON(t, u.path("official", "lab__untidy.graded.json"))
	equal(t, "the run's report", fmt.Sprint(run["total_instances"], run["resolved_ids"], run["infra_failure_ids"]), "4 [acme__till-1] [acme__till-2 acme__till-3 acme__till-4]")
	equal(t, "the empty patches", fmt.Sprint(readJSON(t, u.path("official", "empty.graded.json"))["empty_patch_ids"]), "[acme__till-1]")
	instance := readJSON(t, u.path("official/logs/run_evaluation/graded/wrong/acme__till-1/report.json"))["acme__till-1"].(object)
	equal(t, "the listed tests", fmt.Sprint(instance["tests_status"].(object)["PASS_TO_PASS"]), "map[failure:[tests/test_till.py::test_free] success:[[100%]]]")

	wider := u.run(0, append([]string{"validate", "acme__till-1", "--patch", u.write("narrow.diff", diffOf(undocumented)), "--whole-suite"}, flags...)...)
	wider.says("regression", "resolved; tests/test_other.py::test_doc")
}

func TestAStrategyAndItsImageHoldNoHiddenTestAndNoFix(t *testing.T) {
	t.Parallel()
	function := func(expression string) llmtest.Reply { return llmtest.Code(till(expression)["till.py"]) }
	u := newUser(t, llmtest.InOrder(function("goods * shipping"), function("goods + shipping")))
	flags, _ := u.writeSWEBench()
	repair := func(more ...string) object {
		return u.run(0, append(append([]string{"repair", "acme__till-1", "--patches", "3", "--jobs", "1", "--json"}, more...), flags...)...).lines("resolved")[0]
	}
	result := repair("--out", "blind")
	equal(t, "the result", fmt.Sprint(result["resolved"], result["repaired"], result["outcomes"], result["saw"]), "true true map[plausible:1 regression:1] <nil>")
	equal(t, "the localization", result["localization"], any("report"))

	seen := map[string]string{"the shell": u.run(0, append([]string{"shell", "acme__till-1"}, append(flags, "--", "grep", "-r", "", ".", "/tmp")...)...).stdout.String()}
	for n, request := range u.server.Requests() {
		seen[fmt.Sprint("prompt ", n)] = request.Prompt()
	}
	for name, content := range files(t, u.path("blind")) {
		if base := filepath.Base(name); strings.HasPrefix(base, "exchange") || strings.HasPrefix(base, "verdict") || base == "environment.json" {
			seen[name] = content
		}
	}
	saved, err := engine.ImageSave(t.Context(), []string{result["image"].(string)})
	must(t, err)
	defer saved.Close()
	layers, err := io.ReadAll(saved)
	must(t, err)
	seen["the image"] = string(layers)
	for place, content := range seen {
		if strings.Contains(content, "a "+hiddenWord) || strings.Contains(content, "test_shipped") || strings.Contains(content, "# "+fixWord) {
			t.Errorf("%s holds a hidden test or the fix", place)
		}
	}
	if !strings.Contains(seen["the image"], "def test_free") || !strings.Contains(seen["the shell"], "def test_free") {
		t.Error("the search does not even find the tests that were there")
	}
	u.run(0, append([]string{"repair", "--replay", "blind", "--check"}, flags...)...)

	asked := len(u.server.Requests())
	equal(t, "what it saw", fmt.Sprint(repair("--out", "sighted", "--show-hidden-tests", "--locate", "perfect")["saw"]), "[the hidden tests the fix's location]")
	if prompt := u.server.Requests()[asked].Prompt(); !strings.Contains(prompt, "test_shipped") {
		t.Errorf("the hidden test was asked for, and is not in the prompt:\n%s", prompt)
	}
	u.run(0, "report", "sighted", "--table", "resolved").says("(saw the hidden tests and the fix's location)")
}
