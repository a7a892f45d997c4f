package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/internal/gitcache/gittest"
)

// bugsInPy returns a dataset's files, with the same commits for every bug.
func bugsInPy(buggy, fixed string) map[string]string {
	files := map[string]string{}
	for project, n := range map[string]int{"tqdm": 4, "youtube-dl": 2, "PySnooper": 1} {
		files["projects/"+project+"/project.info"] = `github_url="https://github.com/acme/kit"`
		for i := 1; i <= n; i++ {
			dir := fmt.Sprintf("projects/%s/bugs/%d/", project, i)
			files[dir+"bug.info"] = "buggy_commit_id=" + buggy + "\nfixed_commit_id=" + fixed
			files[dir+"bug_patch.txt"] = "--- a/kit.py\n+++ b/kit.py\n@@ -2,2 +2,2 @@\n-    a = 1\n-    b = 1\n+    a = 2\n+    b = 2\n"
			files[dir+"run_test.sh"] = "pytest tests/test_kit.py::test_a"
			files[dir+"requirements.txt"] = "alpha==1\nbravo==1"
		}
	}
	return files
}

// upstream makes the repository of bugsInPy's bugs, and returns the dataset's files.
func upstream(t *testing.T, github string) map[string]string {
	t.Helper()
	repo := filepath.Join(github, "acme", "kit")
	buggy := gittest.Commit(t, repo, map[string]string{"kit.py": "def f():\n    a = 1\n    b = 1\n", "tests/test_kit.py": ""})
	return bugsInPy(buggy, gittest.Commit(t, repo, nil))
}

func options(t testing.TB) Options {
	t.Helper()
	programs := map[string]string{
		"date.txt": "abc001_a 2021-10-02\nabc001_b 2021-10-02\narc002_a 2022-01-31", "difficulty.txt": "abc001_a 10\nabc001_b unknown\narc002_a 900",
	}
	for _, p := range []string{"abc001_a/Java/11/%s.java", "abc001_a/Python/12/%s.py", "abc001_b/Python/13/%s.py", "arc002_a/Python/14/%s.py"} {
		programs["Code/"+fmt.Sprintf(p, "faultyVersion")], programs["Code/"+fmt.Sprintf(p, "correctVersion")] = "a\n", "b\n"
	}
	return Options{CacheDir: t.TempDir(), Data: map[string]string{
		"BugsInPy": gittest.Write(t, t.TempDir(), bugsInPy("1234567", "7654321")), "": gittest.Write(t, t.TempDir(), programs),
	}}
}

// selected returns the IDs without their datasets' names, or the error.
func selected(t *testing.T, c *Catalog, selectors ...string) string {
	t.Helper()
	bugs, err := c.Select(t.Context(), selectors)
	var ids []string
	for _, b := range bugs {
		_, id, _ := strings.Cut(b.ID, ":")
		ids = append(ids, id)
	}
	switch {
	case isUsage(err):
		ids = append(ids, "usage:", err.Error())
	case err != nil:
		ids = append(ids, "error:", err.Error())
	}
	return strings.Join(ids, " ")
}

func contains(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

var selectors = map[string]string{
	"bugsinpy":                     "PySnooper:1 tqdm:1 tqdm:2 tqdm:3 tqdm:4 youtube-dl:1 youtube-dl:2",
	"BugsInPy:Youtube-DL":          "youtube-dl:1 youtube-dl:2",
	"bugsinpy:tqdm:4,1-2,01":       "tqdm:4 tqdm:1 tqdm:2",
	"tqdm:2 – 3, pysnooper-1":      "tqdm:2 tqdm:3 PySnooper:1",
	"youtube_dl-2":                 "youtube-dl:2",
	"bugsinpy_youtube-dl_1":        "youtube-dl:1",
	"tqdm/3":                       "tqdm:3",
	"condefects:abc001":            "abc001_a:java:11 abc001_a:python:12 abc001_b:python:13",
	"abc001_a:Python":              "abc001_a:python:12",
	"condefects_abc001_a_java_11":  "abc001_a:java:11",
	"condefects:14,abc001_a:12":    "arc002_a:python:14 abc001_a:python:12",
	"condefects:abc001_a:java:011": "abc001_a:java:11",
}

func TestSelectors(t *testing.T) {
	c := New(options(t))
	for s, want := range selectors {
		if got := selected(t, c, s, s); got != want {
			t.Errorf("%s = %s, want %s", s, got, want)
		}
	}
	for s, want := range map[string]string{
		"bugsinpi:tqdm": `did you mean "bugsinpy"?`, "tdqm-1": `did you mean "tqdm"?`, "bugsinpy:tqmd:1-2": `did you mean "bugsinpy:tqdm:1-2"?`,
		"tqdm:3-9": "(there are 1-4); the nearest is bugsinpy:tqdm:4", "tqdm:3-1": "backwards", "tqdm:99999999999999999999": "too large",
		"bugsinpy:1": "like bugsinpy:PySnooper:1", "condefects:abc001_c": `"condefects:abc001_a"`, "": "neither", "@": "file's name",
		"../../examples/crat": `did you mean "../../examples/cart"?`, "project:cart": "path of its folder", "catalog.go": "write @",
	} {
		contains(t, selected(t, c, s), "usage:", want)
	}
}

func TestNormalizeAndComplete(t *testing.T) {
	c := New(options(t))
	selected(t, c, "../../examples/cart")
	for name, want := range map[string]string{
		"TQDM-1": "bugsinpy:tqdm:1", "bugsinpy_pysnooper_1": "bugsinpy:PySnooper:1", "project_cart": "project:cart", "cart": "project:cart",
		"tqdm": "", "pysnooper": "", "tqdm-9": "", "tqdm:1-2": "", "other-1": "",
		"bugsinpy__tqdm__1": "bugsinpy:tqdm:1", "acme__till-1": "",
	} {
		if got, ok := c.Normalize(name); got != want || ok != (want != "") {
			t.Errorf("Normalize(%s) = %q, %v", name, got, ok)
		}
	}
	for prefix, want := range map[string]string{"bu": "bugsinpy", "bugsinpy:py": "bugsinpy:PySnooper", "bugsinpy:PySnooper:": "bugsinpy:PySnooper:1", "x:": ""} {
		if got := strings.Join(c.Complete(prefix), " "); got != want {
			t.Errorf("Complete(%s) = %s", prefix, got)
		}
	}
}

func TestListsAndProjects(t *testing.T) {
	dir := gittest.Write(t, t.TempDir(), map[string]string{
		"all": "\ufeff# mine\r\n\r\n \"tqdm:2\",  # why\r\n@sub/more\r\ntqdm 2", "sub/more": "app\ntqdm-1\n./app/\n", "sub/app/test_a.py": "",
		"loop": "@sub/back", "sub/back": "\n@../loop", "typo": "@sub/typo", "sub/typo": "\ntqdm:7", "empty": "# none", "app/test_a.py": "",
	})
	c := New(options(t))
	if got := selected(t, c, "@"+dir+"/all"); got != "tqdm:2 app tqdm:1" {
		t.Errorf("list = %s", got)
	}
	for name, want := range map[string]string{"loop": "includes itself", "typo": "sub/typo:2: unknown bug", "empty": "names no bugs", "gone": "no such file"} {
		contains(t, selected(t, c, "@"+dir+"/"+name), "usage:", want)
	}
	contains(t, selected(t, c, dir+"/app"), "usage:", "are both project:app", "name =")
}

func TestSetsAndRetiredBugs(t *testing.T) {
	var notes []string
	c := New(Options{Note: func(s string) { notes = append(notes, s) }})
	listing := &dataset.Listing{Sets: map[string][]string{"1.2": {"bugsinpy:tqdm:1", "bugsinpy:tqdm:2", "bugsinpy:black:1"}, "1.2-new": {"bugsinpy:tqdm:3"}}}
	for _, id := range []string{"tqdm:1", "tqdm:2", "tqdm:3", "black:1"} {
		listing.Entries = append(listing.Entries, dataset.Entry{Bug: &bench.Bug{ID: "bugsinpy:" + id}})
	}
	listing.Entries[1].Retired = "withdrawn"
	c.shelves["bugsinpy"] = newShelf(&kinds[0], listing)
	for s, want := range map[string]string{
		"bugsinpy:1.2": "tqdm:1 black:1", "bugsinpy:v1.2:tqdm": "tqdm:1", "bugsinpy:1.2-new": "tqdm:3", "tqdm:1-3": "tqdm:1 tqdm:3",
		"tqdm:2": "usage: bugsinpy:tqdm:2 is no longer in BugsInPy: withdrawn",
	} {
		if got := selected(t, c, s); got != want {
			t.Errorf("%s = %s, want %s", s, got, want)
		}
	}
	if !slices.Equal(notes, []string{"bugsinpy:tqdm:2 is left out: withdrawn"}) {
		t.Errorf("notes = %q", notes)
	}
}

func TestFilters(t *testing.T) {
	opts := options(t)
	for want, f := range map[string]Filter{
		"abc001_a:java:11":                      {Languages: []string{"Java"}},
		"arc002_a:python:14":                    {From: "2021-10-03", To: "2022-01"},
		"abc001_a:java:11 abc001_a:python:12":   {MaxDifficulty: 10, Sizes: []string{"sl"}},
		"abc001_a:python:12 abc001_b:python:13": {Contests: []string{"ABC", "arc003"}, Languages: []string{"python"}},
		"tqdm:1 abc001_a:java:11 abc001_a:python:12 abc001_b:python:13 arc002_a:python:14": {Sizes: []string{"SH"}},
		"": {MinDifficulty: 901},
	} {
		opts.Filter = f
		if got := selected(t, New(opts), "tqdm:1", "condefects"); got != want {
			t.Errorf("%+v keeps %s, want %s", f, got, want)
		}
	}
	for _, f := range []Filter{{From: "01/02/2022"}, {To: "2022-13"}, {From: "2023", To: "2022"}, {Sizes: []string{"XL"}}, {MinDifficulty: 2, MaxDifficulty: 1}} {
		contains(t, selected(t, New(Options{Filter: f}), "condefects"), "usage:")
	}
}

func TestDatasetPaths(t *testing.T) {
	opts := options(t)
	good := opts.Data["BugsInPy"]
	half := gittest.Write(t, t.TempDir(), map[string]string{"projects/tqdm/project.info": ""})
	for path, want := range map[string]string{
		"": "holds ConDefects, not BugsInPy", good + "/gone": "does not exist", good + "/projects": "did you mean " + good + "?",
		filepath.Dir(good): "did you mean", half: "has no bugs", good + "/projects/tqdm/project.info": "is a file",
	} {
		opts.Data["BugsInPy"] = path
		contains(t, selected(t, New(opts), "tqdm:1", "condefects:14", "tqdm:2"), "arc002_a:python:14 error:", want)
	}
	contains(t, selected(t, New(Options{CacheDir: t.TempDir()}), "tqdm:1"), "error:", "drydock fetch bugsinpy")
	contains(t, selected(t, New(Options{Data: map[string]string{"bugsinp": good}}), "tqdm:1"), "usage:", `did you mean "bugsinpy"?`)
	contains(t, selected(t, New(opts), good), "usage:", "bugsinpy --data")

	gittest.Commit(t, good, nil)
	opts.Data["BugsInPy"] = good + "/.git"
	if got := selected(t, New(opts), "tqdm:1"); got != "tqdm:1" {
		t.Errorf("from a bare repository: %s", got)
	}
}

func TestFetchThenWorkOffline(t *testing.T) {
	github := gittest.GitHub(t)
	pinned := kinds[0].revision
	t.Cleanup(func() { kinds[0].revision = pinned })
	kinds[0].revision = gittest.Commit(t, filepath.Join(github, "soarsmu", "BugsInPy"), upstream(t, github))

	opts := Options{CacheDir: t.TempDir()}
	if err := New(opts).Fetch(t.Context(), []string{"tqdm:1", "condefects"}); err == nil || !strings.HasPrefix(err.Error(), "download ConDefects") {
		t.Errorf("Fetch: %v", err)
	}
	if err := os.RemoveAll(filepath.Join(github, "acme")); err != nil {
		t.Fatal(err)
	}
	opts.Filter.Sizes = []string{"SM"} // This takes the source.
	if got := selected(t, New(opts), "youtube-dl"); got != "youtube-dl:1 youtube-dl:2" {
		t.Errorf("offline: %s", got)
	}
	own := filepath.Join(t.TempDir(), "new")
	err := New(Options{CacheDir: t.TempDir(), Data: map[string]string{"": own}}).Fetch(t.Context(), []string{"tqdm"})
	if contains(t, fmt.Sprint(err), "bugsinpy:tqdm:1: ", "also not fetched: bugsinpy:tqdm:2-4"); !kinds[0].holds(own) {
		t.Errorf("%s was not filled", own)
	}
}

func TestOverrides(t *testing.T) {
	opts := Options{
		CacheDir: t.TempDir(), Data: map[string]string{"": gittest.Write(t, t.TempDir(), upstream(t, gittest.GitHub(t)))},
		Overrides: map[string]Override{
			"bugsinpy:tqdm:1": {Runtime: "3.6", Env: map[string]string{"B": "2"}, Failing: []string{"tests.test_kit.test_b"}},
			"tqdm":            {Runtime: "3.7", Env: map[string]string{"A": "1"}, Requirements: []string{"Alpha==2"}, Without: []string{"bravo"}},
			"project:cart":    {Setup: []string{"true"}, AptPackages: []string{"file"}},
		},
	}
	bugs, err := New(opts).Select(t.Context(), []string{"tqdm:1-2", "../../examples/cart"})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, b := range bugs {
		r, err := b.Recipe(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprint(r.Runtimes, r.Env, r.Python.Requirements, append(r.Setup, r.System...), r.Tests.Triggers))
	}
	if diff := cmp.Diff([]string{
		"[3.6] map[A:1 B:2] [Alpha==2] [] [tests/test_kit.py::test_b]",
		"[3.7] map[A:1] [Alpha==2] [] [tests/test_kit.py::test_a]",
		"[3.12 3.9] map[] [] [true file] [tests/test_cart.py::test_total_adds_shipping]",
	}, got); diff != "" {
		t.Error(diff)
	}
	for _, key := range []string{"tqdm:9", "tdqm"} {
		opts.Overrides = map[string]Override{key: {}}
		contains(t, selected(t, New(opts), "tqdm:1"), "usage: overrides:")
	}
	opts.Overrides = map[string]Override{"tqdm": {AptPackages: []string{"a;b"}}}
	contains(t, selected(t, New(opts), "tqdm:1"), "no name of a Debian package")
}

func FuzzSelector(f *testing.F) {
	for s := range selectors {
		f.Add(s)
	}
	c := New(options(f))
	f.Fuzz(func(t *testing.T, name string) {
		s, err := parseName(name)
		if err != nil {
			return
		}
		items, err := c.find(t.Context(), s)
		if err == nil && len(items) == 0 {
			t.Error("no bugs and no error")
		}
		for _, it := range items {
			if id, _ := c.Normalize(bench.FileName(it.Bug.ID)); id != it.Bug.ID {
				t.Errorf("%s comes back from its file name as %q", it.Bug.ID, id)
			}
		}
	})
}

func TestAFolderIsReadAgainEachTimeItIsSelected(t *testing.T) {
	c, dir := New(Options{CacheDir: t.TempDir()}), t.TempDir()
	for _, source := range []string{"x = 1\n", "x = 2\n"} {
		gittest.Write(t, dir, map[string]string{"kit.py": source, "test_kit.py": "def test_a(): pass\n", "requirements.txt": ""})
		bugs, err := c.Select(t.Context(), []string{dir, dir})
		if err != nil || len(bugs) != 1 {
			t.Fatal(bugs, err)
		}
		recipe, err := bugs[0].Recipe(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(recipe.Tree["kit.py"].Data); got != source {
			t.Errorf("got %q, want %q", got, source)
		}
	}
}

func TestAnInstanceOfAProjectThatAnotherDatasetHasIsSWEBenchs(t *testing.T) {
	for name, want := range map[string]string{
		"matplotlib__matplotlib-24149": "swebench",
		"django__django-11099,11133":   "swebench",
		"matplotlib-4":                 "bugsinpy",
		"matplotlib__4":                "bugsinpy",
		"bugsinpy__matplotlib__4":      "bugsinpy",
		"youtube__dl__4":               "bugsinpy",
		"Lang__1b":                     "defects4j",
		"abc229_e__python__27455":      "condefects",
	} {
		if s, err := parseName(name); err != nil || s.kind.name != want {
			t.Errorf("%s: got %+v, %v; want a bug of %s", name, s.kind, err, want)
		}
	}
}
