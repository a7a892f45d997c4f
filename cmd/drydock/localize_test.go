package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drydock/internal/gitcache/gittest"
	"drydock/internal/llmtest"
)

// localizing is a working directory with a repository on a stand-in for GitHub, and datasets about it.
type localizing struct {
	*testing.T
	project string
}

func newLocalizing(t *testing.T) localizing {
	t.Chdir(t.TempDir())
	nothing := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(nothing.Close)
	for name, value := range map[string]string{
		"XDG_CONFIG_HOME": t.TempDir(), "DRYDOCK_CACHE_DIR": t.TempDir(), "REPO_CACHE_DIR": "mirrors", "BENCH4BL_CACHE_DIR": "",
		"GITHUB_API_URL": nothing.URL, "HF_ENDPOINT": nothing.URL, "BENCH4BL_URL": nothing.URL, "SWEBENCH_LOCAL_PATH": "swe.jsonl",
	} {
		t.Setenv(name, value)
	}
	l := localizing{t, filepath.Join(gittest.GitHub(t), "acme", "shop")}
	base := gittest.Commit(t, l.project, map[string]string{
		"shop/a.py": "def add(): pass", "shop/b.py": "def discount(price): pass", "shop/c.py": "def ship(parcel): pass", "tests/test_b.py": "discount(price)",
	})
	after := gittest.Commit(t, l.project, map[string]string{"shop/new.py": "def later(): pass"})
	row := func(id, commit, report, file, mode string) string {
		return fmt.Sprintf(`{"instance_id":%q,"repo":"acme/shop","base_commit":%q,"problem_statement":%q,"hints_text":"SECRET","patch":"diff --git a/%s b/%[4]s\n%s\n+SECRET"}`+"\n",
			id, commit, report, file, mode)
	}
	issue := func(id int, after string) string {
		return fmt.Sprintf(`{"repo_name":"acme/shop","issue_id":%d,"title":"t","before_fix_sha":%q,"after_fix_sha":%q,"updated_files":"['shop/a.py', 'shop/new%d.py', 'shop/new.py']"}`+"\n", id, base, after, id)
	}
	gittest.Write(t, ".", map[string]string{
		"swe.jsonl": row("first", base, "The discount is wrong", "shop/b.py", "") + row("third", base, "A discount is lost", "shop/c.py", "deleted file mode 100644") +
			"{broken\n" + row("added", base, "A feature", "shop/new.py", "new file mode 100644"),
		"unknown.jsonl": row("first", base, "The discount is wrong", "shop/b.py", "") + row("lost", strings.Repeat("0", 40), "x", "shop/b.py", ""),
		"beetle.jsonl":  issue(1, after) + issue(2, strings.Repeat("0", 40)),
	})
	return l
}

// run checks a command's exit code, and that its output has each of the texts, in order
// and with single spaces. It returns the standard output.
func (l localizing) run(line, stdin string, code int, texts ...string) string {
	l.Helper()
	var stdout, stderr strings.Builder
	got := newApp(strings.NewReader(stdin), &stdout, &stderr).execute(l.Context(), strings.Fields(line))
	rest, found := strings.Join(strings.Fields(stderr.String()+stdout.String()), " "), true
	for i := 0; i < len(texts) && found; i++ {
		_, rest, found = strings.Cut(rest, texts[i])
	}
	if got != code || !found {
		l.Errorf("%s: exit code %d, want %d and %q\n%s%s", line, got, code, texts, &stderr, &stdout)
	}
	return stdout.String()
}

func TestLocalizeRank(t *testing.T) {
	l := newLocalizing(t)
	rank := "localize rank " + l.project
	l.run(rank, "The discount is wrong", 0, "1 shop/b.py", "discount", "tests/test_b.py", "ranked lower")
	l.run(rank+" --json -n 1", "later", 0, `{"ranker":"fused","rank":1,"path":"shop/new.py"`)
	if out := l.run(rank+" --commit HEAD^ --ranker skeleton,path_only", "later parcel ship", 0, "skeleton: 1 shop/c.py", "path_only:"); strings.Contains(out, "new.py") {
		t.Errorf("a later commit's file is ranked:\n%s", out)
	}
	l.run(rank, " \n", exitUsage, "the report is empty")
	l.run(rank, "\x00\x01", exitUsage, "not text")
	for args, want := range map[string]string{
		" --commit nope": `no commit "nope"`, " --report absent": "cannot read the report", " --ranker bm": "fused", " --ranker none": "--model",
		"/absent": "cannot read the project", "/shop/a.py": "is a file", " -n 0": "from 1 up",
	} {
		l.run(rank+args, "discount", exitUsage, want)
	}
	l.run("localize rank", "discount", exitUsage, "has no Python")
	l.run("localize", "", exitUsage, "rank, eval")
}

func TestLocalizeEval(t *testing.T) {
	l := newLocalizing(t)
	const eval = "localize eval --dataset swebench-lite"
	l.run(eval+" --output out", "", exitIncomplete, "skipped 1 row", "swe.jsonl:3", "GitHub's API", "leave out 3 bugs", "drydock fetch", "No bug was ranked")
	l.run("localize manifest --dataset lite --size 3 --output m.json", "", 0, "only 2 reports of the 3", "swebench-lite-multi-n3-s42-")
	l.run("fetch --manifest m.json", "", 0, "cloning", "At hand: 2 reports")
	l.run("localize eval --manifest m.json --json", "", 0, `"n":2`, `"manifest_id":"swebench-lite-multi`)
	l.run(eval+" --sample-size 1 --json --output one.json", "", 0, `"n":1`)

	whole := l.run(eval+" --output out -v", "", 0, "first 4 1", "added 4 -", "3 reports", "hit@1 33.3%", "no_localizable_gt 1")
	l.run(eval+" --output out --ranker skeleton", "", exitUsage, "differs in its rankers (fused)")
	l.run(eval+" --output parts --shard 2/2", "", 0, "missing shards: 1 of 2")
	l.run(eval+" --output parts --shard 1/2", "", 0, "3 reports")
	parts := l.run(eval+" --output parts --shard 1/2 -v", "", 0, "Keeping the results")
	if untimed := func(s string) string { return s[:strings.Index(s, "time a report")] }; untimed(parts) != untimed(whole) {
		t.Errorf("shards gave\n%s\nand one process\n%s", parts, whole)
	}
	l.run(eval+" --max-files 1 --json", "", 0, `"200":0.333`)
	l.run("localize eval --data unknown.jsonl --json", "", exitIncomplete, "lost: the mirror of acme/shop has no commit 0000", `"n":1,"errors":1`)
	l.run("localize eval --data unknown.jsonl --manifest m.json --shard 1/2", "", exitUsage, "--output")
	l.run("localize eval", "", exitUsage, "drydock fetch bench4bl")
	l.run("localize eval --dataset beetlebox --data swe.jsonl", "", exitUsage, "no row", "it has no repo_name")

	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	gittest.Git(t, l.project, "config", "uploadpack.allowFilter", "true")
	gittest.Git(t, ".", "clone", "--quiet", "--bare", "--filter=blob:none", "file://"+l.project, "partial/acme__shop.git")
	l.run(eval+" --repos partial --cache-dir fresh", "", exitIncomplete, "the content of 4 of 4 files is missing")

	coverage := "localize coverage --data beetle.jsonl --json"
	want := `{"added_by_fix":1,"api_error":2,"deleted_by_fix":0,"exists_before_fix":2,"missing_unresolved":1}`
	l.run(coverage, "", exitIncomplete, "acme/shop#2: the fixed commit", `"classification_counts":`)
	l.run(coverage+" --cache-dir fresh --jobs 1", "", exitIncomplete, want)
	l.run("localize coverage --dataset lite", "", 0, "deleted_by_fix 1 file added_by_fix 1 file", "raw coverage 66.7%")
	check(os.RemoveAll("mirrors"))
	l.run("localize coverage --dataset lite", "", 0, "raw coverage 66.7%")
	cached, err := os.ReadFile("fresh/localize/localizability-1.json")
	if check(err); strings.Contains(string(cached), "api_error") {
		t.Errorf("cached %s", cached)
	}
}

func TestLocalizeWithAModel(t *testing.T) {
	l := newLocalizing(t)
	server := llmtest.Start(t, llmtest.Config{Script: llmtest.InOrder(llmtest.Reply{Text: `{"files":["made/up.py","shop/c.py"]}`})})
	t.Setenv("OLLAMA_HOST", server.URL)
	const model = " --model " + llmtest.ModelName
	l.run("fetch lite", "", 0)
	l.run("localize attribute --dataset lite --ranker fused --candidate-size 2 --oracle", "", 0,
		"Token estimate", "2 requests; add --model", "found 1 bug reranking_failure 0 bugs retrieval_failure 1 bug no_localizable_gt 1 bug")
	t.Setenv("DRYDOCK_MODEL", llmtest.ModelName)
	l.run("localize eval --dataset lite", "", 0)
	if n := len(server.Requests()); n > 0 {
		t.Errorf("%d requests without --model", n)
	}
	l.run("localize rank "+l.project+model, "discount", 0, "dropped 1 invented path", "1 shop/c.py", "chosen by", "2 shop/b.py")
	l.run("localize eval --dataset lite --ranker fused,none -v"+model, "", 0, "first 4 1 2 -", "third 4 4 1 1", "invented paths 3 3")

	var result struct {
		Outcomes map[string]int   `json:"outcome_counts"`
		Oracle   []map[string]any `json:"oracle_results"`
	}
	out := l.run("localize attribute --dataset lite --ranker fused --candidate-size 2 --oracle --json"+model, "", 0, "Token estimate")
	if err := json.Unmarshal([]byte(out), &result); err != nil || len(result.Oracle) != 2 {
		t.Fatalf("%v: %s", err, out)
	}
	if o := result.Oracle[1]; o["injected_count"] != 1.0 || o["top1_hit"] != true || result.Outcomes["reranking_failure"] != 1 || result.Outcomes["retrieval_failure"] != 1 {
		t.Errorf("got %s", out)
	}
	for _, req := range server.Requests()[1:] {
		if prompt := req.Prompt(); strings.Contains(prompt, "SECRET") || strings.Contains(prompt, "new.py") {
			t.Errorf("a prompt tells of the fix:\n%s", prompt)
		}
	}
}
