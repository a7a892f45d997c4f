package localize

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"drydock/internal/gitcache"
	"drydock/internal/gitcache/gittest"
	"drydock/internal/scan"
	"drydock/internal/snapshot"
	"drydock/internal/tree"
)

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-12)); diff != "" {
		t.Error(diff)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// project makes a tree of paths, each followed by its content.
func project(files ...string) tree.Tree {
	t := tree.Tree{}
	for i := 0; i < len(files); i += 2 {
		t[files[i]] = tree.Text(files[i+1])
	}
	return t
}

func rank(t *testing.T, x *Index, s *snapshot.Snapshot, report string, o Options) Ranking {
	t.Helper()
	o.Explain = len(s.Files)
	r, err := x.Rank(t.Context(), s, report, o)
	check(t, err)
	return r
}

func TestPublishedRankers(t *testing.T) {
	equal(t, pathTokens("src/HTTPServer_v2.getURL.py"), strings.Fields("src httpserver v2 get url py"))
	equal(t, queryTokens("Call get_url, getURL; call!"), strings.Fields("call get_url geturl call"))
	var documents [][]string
	for _, d := range []string{"a b py", "b c c py", "d py", "e e b f py", "py"} {
		documents = append(documents, strings.Fields(d))
	}
	// From rank_bm25 0.2.2. The rarity of b and py is negative.
	scores, _ := okapi(documents, strings.Fields("c c b py zz e"))
	equal(t, scores, []float64{0.1970495667086404, 3.006475936197306, 0.11591150982861201, 1.444061635267771, 0.14074969050617173})

	s := snapshot.OfTree(project("a.py", "", "b.py", "'price'", "c.py", "import tax", "d.py", "def cartTotal(): pass", "e.py", "x = price + tax + cart"), scan.Suffixes())
	for ranker, want := range map[string]string{PathOnly: "", skeleton: "b.py d.py", symbolsWithImports: "c.py d.py", symbolsNoImports: "d.py"} {
		r := rank(t, NewIndex(""), s, "price tax cart", Options{Ranker: ranker})
		r.Matches = slices.DeleteFunc(r.Matches, func(m Match) bool { return m.Score == 0 })
		equal(t, strings.Join(r.Paths(), " "), want)
	}
}

// In each case only one signal tells the wanted file, which sorts last, from its twin.
func TestFusedSignals(t *testing.T) {
	twins := func(first, last string) tree.Tree { return project(first, "x = 1", last, "x = 1") }
	for _, c := range []struct {
		report, reason string
		files          tree.Tree
	}{
		{"parsing getURL fails", "mentions", project("a.py", "# other", "z.py", "# the parser calls get_url")},
		{"调用getURL失败", "mentions getURL", project("a.go", "// other", "z.go", "// GetUrl")},
		{"cannot open socket", `has the phrases "`, project("a.js", "throw 'socket open'", "z.js", "throw 'open socket'")},
		{"`total` is wrong", "defines total", project("a.ts", "function f() { total }", "z.ts", "function total() { f }")},
		{"see C:\\venv\\site-packages\\pkg\\y\\z.py", "the report names", twins("src/pkg/x/z.py", "src/pkg/y/z.py")},
		{"calling p.z.f", "the report names p.z.f", twins("p/a.py", "p/z.py")},
		{"File \"/x/a.py\", line 1, in f\nFile \"/x/z.py\", line 2, in g\nFile \"/other/lib/q.py\", line 3", "innermost", twins("a.py", "z.py")},
		{"at m/p.Z$1.run(Z.java:3)\n at p.A.main(A.java:9)", "innermost", twins("src/p/A.java", "src/p/Z.java")},
		{"m/p.f()\n\t/home/m/p/z.go:12 +0x1d\nmain.main()\n\t/home/m/p/a.go:5", "innermost", twins("p/a.go", "p/z.go")},
		{"at f (/app/src/z.js:1:2)\nat g (file:///app/src/a.js:3:4)", "innermost", twins("src/a.js", "src/z.js")},
		{"#0 f() at z.cpp:7\n#1 main() at a.cpp:2", "innermost", twins("src/a.cpp", "src/z.cpp")},
		{"rounding", "imported by tests/test_it.py", project("p/a.py", "", "p/z.py", "", "tests/test_it.py", "from p.z import f # rounding")},
		{"rounding", "mentions rounding", project("tests/a.py", "# rounding", "z/_pytest/latest.py", "# rounding")},
		{"rounding", "mentions rounding", project("src/test/java/A.java", "// rounding", "z/java/com/example/Z.java", "// rounding")},
	} {
		matches, err := RankTree(t.Context(), c.files, c.report)
		check(t, err)
		want := slices.DeleteFunc(c.files.Paths(), func(p string) bool { return p == "tests/test_it.py" })[1]
		matches = slices.DeleteFunc(matches, func(m Match) bool { return m.Path == "tests/test_it.py" })
		if matches[0].Path != want || !strings.Contains(strings.Join(matches[0].Reasons, ";"), c.reason) {
			t.Errorf("%q: want %s first, for %q; got %+v", c.report, want, c.reason, matches)
		}
	}
}

func TestFunctionsAndEmptyInput(t *testing.T) {
	files := project("a.py", "def add():\n    pass\n\ndef total():\n    return discount\n")
	matches, err := RankTree(t.Context(), files, "the discount is lost")
	check(t, err)
	equal(t, matches[0].Functions, []Function{{Name: "total", Line: 4, End: 5, Score: 1}})
	if _, err := RankTree(t.Context(), files, " \n-- \n"); !errors.Is(err, ErrEmptyReport) {
		t.Errorf("an empty report: %v", err)
	}
	if matches, err := RankTree(t.Context(), nil, "discount"); len(matches) != 0 || err != nil {
		t.Errorf("an empty tree: %v, %v", matches, err)
	}
}

func TestHistoryEndsAtTheSnapshot(t *testing.T) {
	dir := t.TempDir()
	gittest.Commit(t, dir, map[string]string{"a.py": "", "y.py": "", "z.py": ""})
	change := func(file, subject string) *snapshot.Snapshot {
		gittest.Commit(t, dir, map[string]string{file: "\n"})
		gittest.Git(t, dir, "commit", "--quiet", "--amend", "--message", subject)
		repo, _ := gitcache.At(dir)
		s, err := snapshot.OfCommit(t.Context(), repo, "HEAD", "")
		check(t, err)
		return s
	}
	before, after := change("y.py", "Tidy"), change("z.py", "Fix the rounding")
	x := NewIndex(t.TempDir())
	equal(t, rank(t, x, after, "rounding", Options{}).Matches[0].Reasons[0], `changed by "Fix the rounding"`)
	equal(t, rank(t, x, before, "rounding", Options{}).Paths(), []string{"y.py", "a.py", "z.py"})
}

func TestIndexDerivesEachContentOnce(t *testing.T) {
	dir, files := t.TempDir(), project("a.py", "one", "b.py", "two")
	derived := func(x *Index) (paths []string) {
		seen := make(chan string, 10)
		entries, _, err := x.entries(t.Context(), snapshot.OfTree(files, scan.Suffixes()), "kind", func() deriver {
			return func(path, text string) []byte { seen <- path; return []byte(text) }
		})
		check(t, err)
		equal(t, string(entries[0]), "one")
		for close(seen); len(seen) > 0; {
			paths = append(paths, <-seen)
		}
		slices.Sort(paths)
		return paths
	}
	equal(t, derived(NewIndex(dir)), []string{"a.py", "b.py"})
	files["b.py"], files["moved.py"] = tree.Text("changed"), tree.Text("two")
	equal(t, derived(NewIndex(dir)), []string{"b.py"})

	stored, _ := filepath.Glob(filepath.Join(dir, "*/*/*/*"))
	for _, entry := range stored {
		check(t, os.WriteFile(entry, []byte("damaged"), 0o644))
	}
	equal(t, derived(NewIndex(dir)), files.Paths())
	unwritable := NewIndex(stored[0])
	if equal(t, derived(unwritable), files.Paths()); unwritable.Unsaved() == nil {
		t.Error("a folder that cannot be written was not reported")
	}
}
