package reports

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/gitcache"
	"drydock/internal/gitcache/gittest"
)

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lines(rows ...map[string]any) string {
	var b strings.Builder
	for _, row := range rows {
		_ = json.NewEncoder(&b).Encode(row)
	}
	return b.String()
}

func load(t *testing.T, selector, path string) *Dataset {
	t.Helper()
	d, err := Load(t.Context(), Source{Selector: selector, Data: map[string]string{"": path}, CacheDir: t.TempDir()})
	check(t, err)
	for i := range d.Skipped {
		d.Skipped[i] = strings.TrimPrefix(d.Skipped[i], path+"/")
	}
	return d
}

func sweRow(id, repo, patch string) map[string]any {
	return map[string]any{"instance_id": id, "repo": repo, "base_commit": "abc1", "problem_statement": "It fails", "patch": patch, "hints_text": "look in a.py"}
}

const onePatch = "diff --git a/a.py b/a.py\n"

func TestSWEBench(t *testing.T) {
	patch := "diff --git a/old.py b/new.py\nrename from old.py\ndiff --git a/a b.py b/a b.py\r\ndeleted file mode 100644\r\n" +
		"diff --git \"a/\\303\\251.py\" \"b/\\303\\251.py\"\nnew file mode 100644\ndiff --git a/setup.cfg b/setup.cfg\n+diff --git a/no.py b/no.py\n"
	d := load(t, "", gittest.Write(t, t.TempDir(), map[string]string{"d.jsonl": lines(
		sweRow("a", "o/r", patch), sweRow("b", "o/r", "--- a/x.py\t2020\n+++ b/x.py\n"), sweRow("a", "o/r", onePatch), sweRow("c", "../r", onePatch),
		sweRow("d", "o/r", "diff --git a/x.md b/x.md"), sweRow("e", "o/r", "words"), map[string]any{"instance_id": "f", "repo": "o/r", "patch": onePatch},
	)}))
	in := Instance{ID: "a", Key: "a", Repo: "o/r", Commit: "abc1", Report: "It fails", Suffixes: python, Labels: []Label{
		{Path: "old.py", InDiff: true}, {Path: "a b.py", InDiff: true, Deleted: true}, {Path: "é.py", InDiff: true, Added: true},
	}}
	equal(t, d.Instances[0], in)
	equal(t, d.Instances[1].Labels, []Label{{Path: "x.py", InDiff: true}})
	equal(t, d.Skipped, []string{
		"d.jsonl:3 (a): it repeats d.jsonl:1", `d.jsonl:4 (c): the repository "../r" is not OWNER/NAME`, "d.jsonl:5 (d): the fix changes no .py file",
		"d.jsonl:6 (e): patch is not a diff", "d.jsonl:7 (f): it has no base_commit, problem_statement",
	})
}

func TestBeetleBox(t *testing.T) {
	row := func(repo string, files any) map[string]any {
		return map[string]any{"repo_name": repo, "issue_id": 7, "title": "T", "body": nil, "before_fix_sha": "a1", "after_fix_sha": "b2", "updated_files": files}
	}
	d := load(t, "", gittest.Write(t, t.TempDir(), map[string]string{"train.jsonl": lines(
		row("o/a", `['x.go', "it's.cc", 'True (1).h', 'x.md',]`), row("o/b", []string{"y.ts"}), row("o/c", "__import__('os')"),
	)}))
	equal(t, d.Instances[0], Instance{
		ID: "7", Key: "o/a#7", Repo: "o/a", Commit: "a1", After: "b2", Report: "Title: T\n\nDescription:\n", Suffixes: allLanguages,
		Labels: []Label{{Path: "x.go"}, {Path: "it's.cc"}, {Path: "True (1).h"}},
	})
	equal(t, d.Skipped, []string{"train.jsonl:3 (o/c#7): updated_files is not a list of paths"})
	picked, absent := d.Pick(&Manifest{Instances: []Entry{{ID: "7", Repo: "o/b"}, {ID: "7", Repo: "o/c"}}})
	equal(t, []any{picked, absent}, []any{d.Instances[1:], []Entry{{ID: "7", Repo: "o/c"}}})
}

// codec makes a Bench4BL project and returns its folder and its archive.
func codec(t *testing.T) (dir string, archive []byte) {
	bug := func(id int, version, summary string) string {
		return fmt.Sprintf("<bug id=\"%d\"><buginformation><summary> %s </summary><description>a &amp;lt; b\x01&#27;</description><version>%s</version></buginformation>"+
			`<fixedFiles><file type="M">org.x.A.java</file><file>org.x.A.java</file></fixedFiles></bug>`+"\n", id, summary, version)
	}
	dir = gittest.Write(t, filepath.Join(t.TempDir(), "data", "Commons", "CODEC"), map[string]string{
		"versions.txt": `{u'CODEC': {'1.4': 'v4', "1.10": 'v10', '1.6': 'v6',}}`, "bugs.txt": `{"CODEC": {"all": [1, 5], "CODEC_1_10": [5]}} # made`,
		"bugrepo/repository.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><bugrepository name="CODEC">` + "\n" + bug(1, "1.9.Alpha3", "café \xe9") + bug(2, "1.0", "s") +
			`<bug id="3"><buginformation>` + "\n" + bug(4, "1.11 (beta)", "<![CDATA[<bug x>]]>") + bug(5, "1.4", "s") + "</bugrepository>",
	})
	gittest.Commit(t, filepath.Join(dir, "gitrepo"), map[string]string{"src/org/x/A.java": "class A {}"})
	gittest.Git(t, filepath.Join(dir, "gitrepo"), "tag", "v6")
	gittest.Git(t, filepath.Join(dir, "gitrepo"), "pack-refs", "--all")
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	check(t, w.WriteHeader(&tar.Header{Name: "./sources.txt", Typeflag: tar.TypeSymlink, Linkname: "../outside"}))
	check(t, errors.Join(w.AddFS(os.DirFS(dir)), w.Close()))
	return dir, b.Bytes()
}

func TestBench4BL(t *testing.T) {
	dir, archive := codec(t)
	for _, path := range []string{dir, filepath.Join(dir, "../../.."), gittest.Write(t, t.TempDir(), map[string]string{"CODEC.tar": string(archive)})} {
		d := load(t, "", path)
		var got []string
		for _, in := range d.Instances {
			got = append(got, in.ID+"@"+in.Commit)
		}
		equal(t, got, []string{"CODEC-1@v6", "CODEC-2@v4", "CODEC-4@v10", "CODEC-5@v10"})
		in := d.Instances[0]
		equal(t, []any{in.Report, in.Labels}, []any{"Summary: café \uFFFD\n\nDescription:\na < b", []Label{{Path: "org.x.A.java", Dotted: true}}})
		if len(d.Skipped) != 1 || !strings.Contains(d.Skipped[0], "repository.xml:4 (CODEC-3)") {
			t.Errorf("skipped %q", d.Skipped)
		}
		repo, _ := gitcache.At(in.Dir)
		_, err := repo.Entries(t.Context(), in.Commit)
		check(t, err)
		if unpacked := !strings.HasPrefix(in.Dir, dir); unpacked && (exists(repo.Dir(), "config") || exists(in.Dir, "src")) {
			t.Error("more than the repository's data was unpacked")
		}
	}
}

func TestDownloads(t *testing.T) {
	_, archive := codec(t)
	const lite = "/datasets/SWE-bench/SWE-bench_Lite"
	served := map[string]string{
		"/api" + lite: `{"siblings":[{"rfilename":"data/test-1.parquet"},{"rfilename":"data/test-0.parquet"},{"rfilename":"data/dev-0.parquet"}]}`,
		lite + "/resolve/main/data/test-0.parquet":               lines(sweRow("a", "o/r", onePatch)),
		lite + "/resolve/main/data/test-1.parquet":               lines(sweRow("b", "o/r", onePatch)),
		lite + "/resolve/main/data/train-00000-of-00001.parquet": "<html>Sign in</html>",
		"/Commons/CODEC.tar":                                     string(archive),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := served[r.URL.Path]; ok {
			fmt.Fprint(w, content)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	for name, value := range map[string]string{"HF_ENDPOINT": server.URL, "BENCH4BL_URL": server.URL, "SWEBENCH_LOCAL_PATH": "", "BENCH4BL_CACHE_DIR": ""} {
		t.Setenv(name, value)
	}
	cache := t.TempDir()
	try := func(s Source, want string) {
		t.Helper()
		s.CacheDir = cache
		d, err := Load(t.Context(), s)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && d.Instances[len(d.Instances)-1].ID != want {
			t.Errorf("%+v: %v, %v; want %q", s, d, err, want)
		}
	}
	try(Source{}, "drydock fetch bench4bl")
	try(Source{Selector: "bench4bl:codec", Archives: true}, "CODEC-5")
	try(Source{Selector: "SWE-bench_Lite"}, "b")
	try(Source{Selector: "lite", Split: "train"}, "is not a table")
	try(Source{Selector: "lite", Split: "other"}, `no split "other"`)
	try(Source{Selector: "lite:x"}, `no repository "x"`)
	clear(served)
	try(Source{}, "CODEC-5")
	try(Source{Selector: "swebench-lite"}, "b")
	try(Source{Selector: "swebench"}, "--data or SWEBENCH_LOCAL_PATH")
}

// The values are those of Python's random.Random(seed).
func TestDrawsArePythons(t *testing.T) {
	numbers := make([]int, 1000)
	for i := range numbers {
		numbers[i] = i
	}
	equal(t, Sample(numbers[:10], 3, 42), []int{1, 0, 4})
	equal(t, Sample(numbers[:500], 6, 42), []int{327, 57, 12, 379, 140, 125})
	equal(t, Sample(numbers[:100], 30, 1<<40+1)[27:], []int{19, 35, 32})
	equal(t, Sample(numbers, 700, 0)[697:], []int{800, 156, 58})
	equal(t, shuffled(numbers[:8], 7), []int{6, 7, 2, 4, 0, 3, 1, 5})
}

func TestManifest(t *testing.T) {
	d := &Dataset{Name: "swebench"}
	for _, id := range strings.Fields("django__django-11299 django__django-14672 pydata__xarray-6938 pytest-dev__pytest-5262 sphinx-doc__sphinx-10449 sphinx-doc__sphinx-8459") {
		d.Instances = append(d.Instances, Instance{ID: id, Repo: id[:5]})
	}
	equal(t, d.Manifest(Draw{Size: 6, PoolSize: 100, MaxPerRepo: 2, Seed: 42}, time.Now()).ID, "swebench-multi-n6-s42-3b9be79c3129")
	equal(t, d.Manifest(Draw{Size: 6, PoolSize: 100, MaxPerRepo: 1}, time.Now()).Size, 4)

	for content, want := range map[string]string{
		`{"instances":[{"instance_id":7,"repo":"o/r"},"x"]}`: "", `{"version":2}`: "newer Drydock", `{"instances":[{}]}`: "instance 1 has no", `{}`: "no instances", `[`: "not a manifest",
	} {
		m, err := ReadManifest(filepath.Join(gittest.Write(t, t.TempDir(), map[string]string{"m": content}), "m"))
		if want == "" {
			check(t, err)
			equal(t, m.Instances, []Entry{{ID: "7", Repo: "o/r"}, {ID: "x"}})
		} else if !errors.Is(err, ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", content, err)
		}
	}
}
