//go:build integration

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drydock/internal/llmtest"
)

func TestVersionDoctorAndCompletion(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	equal(t, "--version", u.run(0, "--version").stdout.String(), "drydock e2e\n")
	checks := strings.Join(column(u.run(0, "doctor", "--json").lines("check", "status", "detail"), "check"), ",")
	for _, check := range []string{"engine", "limits", "cache", "git", "base image", "bugsinpy", "model server,model"} {
		if !strings.Contains(checks, check) {
			t.Errorf("doctor checked %s, and not %s", checks, check)
		}
	}
	u.run(1, "doctor", "--model", "absent:1b").says("problem", "ollama pull absent:1b")
	u.run(0, "completion", "bash").says("drydock")
	u.run(0, "__complete", "repair", "bugs").says("bugsinpy")
	u.run(0, "__complete", "repair", "--strategy", "").says("base", "mutate")
	u.run(0, "__complete", "repair", "--model", "").says(llmtest.ModelName)
}

func TestBuildBugsAndShell(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	built := u.run(0, "build", cart, "--json", "--check").lines("bug", "image", "admitted", "reason", "left_out", "unlisted", "unconfirmed", "notes", "packages", "log")[0]
	equal(t, "tests", []any{built["tests_collected"], built["tests_admitted"], built["tests_left_out"]}, []any{7.0, 7.0, 0.0})
	equal(t, "triggers", built["triggers"], any([]any{"tests/test_cart.py::test_total_adds_shipping"}))
	u.run(0, "build", cart, "-v").says("COLLECTED", "admitted", "test_total_adds_shipping", "pytest")

	listed := u.run(0, "bugs", cart, "--json").lines("bug", "language")[0]
	equal(t, "listing", []any{listed["bug"], listed["state"], listed["image"]}, []any{"project:cart", "admitted", built["image"]})
	equal(t, "bugs with a fix in several files", u.run(0, "bugs", cart, "--size", "MF").stdout.String(), "")

	const script = "from cart.total import total; print(total(2, 1)); raise SystemExit(7)"
	equal(t, "the buggy total", u.run(7, "shell", cart, "--", "python", "-c", script).stdout.String(), "1\n")
	equal(t, "the fixed total", u.run(7, "shell", cart, "--patch", "gold", "--", "python", "-c", script).stdout.String(), "3\n")
	piped := u.command("shell", cart)
	piped.Stdin = strings.NewReader("id -u\n")
	equal(t, "the shell's user", piped.start().exits(0).stdout.String(), "1000\n")
}

func TestValidateTakesEveryKindOfInput(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	want := append([]string{"plausible"}, u.candidates("folder", 4)...)
	fix, _ := candidate(2)
	var rows strings.Builder
	for _, row := range []object{
		{"instance_id": "project:cart", "model_patch": fix, "model_name_or_path": "m\x1b[2J"},
		{"instance_id": "cart", "model_patch": nil},
		{"instance_id": "elsewhere-1", "model_patch": fix},
		{"instance_id": "project_cart", "model_patch": "--- /dev/null\n+++ b/conftest.py\n@@ -0,0 +1 @@\n+pass\n"},
	} {
		must(t, json.NewEncoder(&rows).Encode(row))
	}
	p := u.command("validate", cart, "--patch", "gold", "--patch", "folder", "--patch", u.write("p.jsonl", rows.String()), "--patch", "-", "--json", "--check")
	p.Stdin = strings.NewReader(fix)
	lines := p.start().exits(3).says("elsewhere-1", "Plausible is not correct").lines("bug", "patch", "outcome", "detail", "seconds", "timing")
	equal(t, "outcomes", column(lines, "outcome"), append(want, "plausible", "not_applied", "forbidden", "plausible"))
	equal(t, "names", column(lines, "patch"), []string{"gold", "folder/0.diff", "folder/1.diff", "folder/2.diff", "folder/3.diff", "p.jsonl:1", "p.jsonl:2", "p.jsonl:4", "-"})

	run := lines[0]["run"].(string)
	equal(t, "the run's place", filepath.Base(filepath.Dir(run)), "results")
	equal(t, "stored candidates", len(readJSON(t, filepath.Join(run, "patches", "project_cart.json"))["candidates"].([]any)), len(lines))
	elsewhere := u.command("validate", "--resume", run, "--json")
	elsewhere.Dir = t.TempDir()
	equal(t, "the output of a finished run", elsewhere.start().exits(0).stdout.String(), p.stdout.String())

	u.write("folder/1.diff", fix)
	u.run(2, "validate", "--resume", run).says("folder", "no longer holds the patches")
	u.run(2, "validate", cart, "--patch", "gold", "--out", run).says("holds another run")
	u.run(2, "repair", "--resume", run).says("drydock validate --resume")
}

func TestUntidyDiffsApply(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	fix, _ := candidate(2)
	for name, diff := range map[string]string{
		"1-crlf":      strings.ReplaceAll(fix, "\n", "\r\n"),
		"2-bom":       "\ufeff" + fix,
		"3-unended":   strings.TrimSuffix(fix, "\n"),
		"4-no-prefix": strings.NewReplacer(" a/", " ", " b/", " ").Replace(fix),
		"5-shifted":   strings.ReplaceAll(fix, "20,2", "3,2"),
		"6-reversed":  strings.NewReplacer("\n-  ", "\n+  ", "\n+  ", "\n-  ").Replace(fix),
		"7-half":      fix + "--- a/cart/__init__.py\n+++ b/cart/__init__.py\n@@ -1 +1 @@\n-no such line\n+other\n",
	} {
		u.write("diffs/"+name+".diff", diff)
	}
	equal(t, "outcomes", column(u.run(0, "validate", cart, "--patch", "diffs", "--json").lines(), "outcome"),
		[]string{"plausible", "plausible", "plausible", "plausible", "plausible", "not_applied", "not_applied"})
}

func TestRepairComparesModels(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.serve(llmtest.Config{Models: []llmtest.Model{{Name: "good:1b"}, {Name: "poor:1b"}}, Script: func(r llmtest.Request) llmtest.Reply {
		if r.Model == "good:1b" {
			return reply("return goods + shipping  # \x1b]0;title\x07")
		}
		return llmtest.Reply{Text: "def total(", DoneReason: "length"}
	}})
	p := u.run(0, "repair", cart, "--strategy", "base", "--model", "good:1b", "--model", "poor:1b", "--out", "run", "--debug")
	p.says("+    return goods + shipping", "cut_off", "REPLY TOKENS", "Localization was perfect", "Plausible is not correct")
	if strings.Contains(p.stdout.String(), "\x1b") {
		t.Errorf("a reply's escape reached the terminal: %q", &p.stdout)
	}
	lines := u.run(0, "repair", "--resume", "run", "--json").lines("bug", "model", "strategy", "repaired", "candidates", "patch", "run", "image", "platform", "runtime", "size")
	equal(t, "repaired", column(lines, "repaired"), []string{"true", "false"})
	equal(t, "candidates", column(lines, "candidates"), []string{"1", "1"})
	equal(t, "localization", column(lines, "localization"), []string{"perfect", "perfect"})
	equal(t, "requests", len(u.server.Requests()), 2)
	u.run(0, "validate", cart, "--patch", lines[0]["patch"].(string), "--check")

	manifest := readJSON(t, u.path("run", "run.json"))
	equal(t, "digest", manifest["models"].([]any)[0].(object)["digest"], any(llmtest.Digest("good:1b")))
	if log, err := os.ReadFile(u.path("run", "debug.log")); err != nil || !strings.Contains(string(log), "def total") {
		t.Errorf("debug.log lacks the prompt (%v): %s", err, log)
	}
	u.run(2, "repair", "--resume", "run", "--temperature", "0.1").says("--temperature", "start a new run")
}

func TestMutateNeedsNoModel(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.run(0, "repair", cart, "--strategy", "mutate", "--check").says("+    return goods + shipping")
	equal(t, "requests", len(u.server.Requests()), 0)
}

func TestProjectIsNeitherWrittenToNorTrusted(t *testing.T) {
	t.Parallel()
	u := newUser(t, llmtest.InOrder(reply("return goods + shipping")))
	decoy := llmtest.Start(t, llmtest.Config{})
	project := u.path(u.copyCart("project", "shop"))
	u.write("shop/.env", "OLLAMA_HOST="+decoy.URL+"\nDRYDOCK_MEMORY=64g\nSECRET=hush\n")
	u.write("shop/drydock.toml", "ignore_test_edits = true\nrepos = \"mirrors\"\nseed = 11\n")
	before := files(t, project)

	p := u.command("repair", ".", "--json", "--check")
	p.Dir = project
	run := p.start().exits(0).says("not trusted", "OLLAMA_HOST", "DRYDOCK_MEMORY", "ignore_test_edits", "repos").lines()[0]["run"].(string)
	equal(t, "the project's files", files(t, project), before)
	equal(t, "the run's place", filepath.Dir(run), filepath.Join(cacheDir, "results"))
	settings := readJSON(t, filepath.Join(run, "run.json"))["settings"].(object)
	equal(t, "settings", []any{settings["seed"], settings["memory"], settings["ignore_test_edits"]}, []any{11.0, float64(2 << 30), false})
	equal(t, "requests to the project's server", len(decoy.Requests()), 0)
}

func TestWithoutTestsPatchesAreOnlyCounted(t *testing.T) {
	t.Parallel()
	u := newUser(t, llmtest.InOrder(llmtest.Code("print(int(input()) * 2)")))
	for name, content := range map[string]string{
		"date.txt": "abc001_a 2024-01-01\n", "difficulty.txt": "abc001_a 10\n",
		"Code/abc001_a/Python/1/faultyVersion.py":  "print(int(input()) * 3)\n",
		"Code/abc001_a/Python/1/correctVersion.py": "print(int(input()) * 2)\n",
		"Code/abc001_a/Python/1/faultLocation.txt": "1",
	} {
		u.write("data/"+name, content)
	}
	u.run(0, "repair", "condefects", "--data", "data", "--from", "2024", "--out", "run").says("1 candidate, none judged", "none was judged")
	elsewhere := u.command("repair", "--resume", u.path("run"), "--json", "--check")
	elsewhere.Dir = t.TempDir()
	line := elsewhere.start().exits(3).lines()[0]
	equal(t, "the result", []any{line["bug"], line["candidates"], line["untested"], line["facts"].(object)["date"]}, []any{"condefects:abc001_a:python:1", 1.0, true, "2024-01-01"})
	u.run(1, "validate", "condefects", "--data", "data", "--patch", "gold").says("no patch can be judged")
}
