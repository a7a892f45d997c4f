package project

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"drydock/bench"
	"drydock/internal/gitcache"
	"drydock/internal/gitcache/gittest"
)

const kitFix = "--- a/kit.py\n+++ b/kit.py\n@@ -1,2 +1,2 @@\n def f():\n-    return 1\n+    return 2\n"

// kit returns a small Python project with more files.
func kit(more map[string]string) map[string]string {
	files := map[string]string{"kit.py": "def f():\n    return 1\n", "tests/test_kit.py": ""}
	maps.Copy(files, more)
	return files
}

func mustLoad(t *testing.T, dir string) (*bench.Bug, *bench.Recipe) {
	t.Helper()
	bug, err := Load(t.Context(), dir, gitcache.New(t.TempDir(), nil))
	if err != nil {
		t.Fatal(err)
	}
	r, err := bug.Recipe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return bug, r
}

const everyKey = `name = "shop"
language = "Python"
runtime = 3.10
source = './code/'
setup = "touch x"
requirements = ["alpha==1"]
runner = "unittest"
tests = ['tests\']
failing = ["tests.test_kit.Case.test_f"]
report = "code/report.md"
fix = "code/answer.txt"
env = { MODE = "test", LEVEL = 3 }
[[location]]
file = "kit.py"
lines = [1, 2]
[[location]]
file = "./kit.py"
lines = 2
`

func TestEveryKey(t *testing.T) {
	dir := gittest.Write(t, t.TempDir(), map[string]string{"bug.toml": "\ufeff" + strings.ReplaceAll(everyKey, "\n", "\r\n")})
	gittest.Write(t, dir+"/code", kit(map[string]string{"report.md": "Wrong.\r\n", "answer.txt": kitFix, "docs/copy.txt": kitFix, "requirements.txt": "?"}))
	bug, r := mustLoad(t, dir+"/bug.toml")
	want := &bench.Recipe{
		Language: bench.Python, Runtimes: []string{"3.10"}, Tree: r.Tree, Fix: []byte(kitFix), Setup: []string{"touch x"},
		Env:       map[string]string{"MODE": "test", "LEVEL": "3"},
		Python:    &bench.PythonBuild{Requirements: []string{"alpha==1"}, Paths: []string{"."}},
		Tests:     bench.Tests{Driver: "unittest", Targets: []string{"tests"}, Roots: []string{"tests"}, Triggers: []string{"tests/test_kit.py::Case::test_f"}},
		Locations: []bench.Location{{File: "kit.py", Start: 1, End: 2}, {File: "kit.py", Start: 2, End: 2}},
	}
	want.Former = new(*want)
	if diff := cmp.Diff(want, r, cmpopts.EquateEmpty()); diff != "" || bug.ID != "project:shop" || bug.Report != "Wrong." {
		t.Errorf("%s, %q\n%s", bug.ID, bug.Report, diff)
	}
	if got := r.Tree.Paths(); !slices.Equal(got, []string{"kit.py", "requirements.txt", "tests/test_kit.py"}) {
		t.Errorf("tree = %v", got)
	}
}

func TestPythonDefaultsOfEdition2(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"3.9 [] [pytest] [.]":  {"pyproject.toml": "project.requires-python = '>=3.7'"},
		"3.11 [] [pytest] [.]": {"pyproject.toml": "project.requires-python = '>=3.11'"},
		"3.8 [] [pytest] [.]":  {"setup.cfg": "[options]\npython_requires = <3.9"},
		"3.12 [] [pytest] [.]": {".python-version": "# 3.7\n3.12.1\n"},
		"3.9 [pytest<8 alpha] [] [. inner]": {
			"requirements.txt": "pytest<8\n-e ./inner", "inner/setup.py": "setup(name='inner', install_requires=['alpha'])",
		},
	} {
		bug, r := mustLoad(t, gittest.Write(t, filepath.Join(t.TempDir(), "my shop"), kit(files)))
		r = r.Former
		got := r.Runtimes[0]
		for _, list := range [][]string{r.Python.Requirements, r.Python.Extra, r.Python.Paths} {
			got += " [" + strings.Join(list, " ") + "]"
		}
		if got != want || bug.ID != "project:my-shop" || bug.Size != nil {
			t.Errorf("%s: got %s, want %s", bug.ID, got, want)
		}
	}
}

func TestGitSource(t *testing.T) {
	repo := filepath.Join(gittest.GitHub(t), "acme", "kit")
	buggy := gittest.Commit(t, repo, kit(map[string]string{".env": "KEY=1", "old/run.json": "{}"}))
	gittest.Commit(t, repo, map[string]string{"later.py": ""})
	remote := gittest.Write(t, t.TempDir(), map[string]string{"bug.toml": "source = 'https://github.com/acme/kit'\ncommit = '" + buggy[:8] + "'"})
	for _, dir := range []string{remote, gittest.Write(t, repo, map[string]string{"bug.toml": "commit = 'main~1'"})} {
		if _, r := mustLoad(t, dir); !slices.Equal(r.Tree.Paths(), []string{"kit.py", "tests/test_kit.py"}) || r.Origin["revision"] != buggy {
			t.Errorf("tree %v from %v", r.Tree.Paths(), r.Origin)
		}
	}
}

var mistakes = map[string]string{
	"\nfaling = []":                          `bug.toml:2: unknown key "faling"; did you mean "failing"?`,
	"colour = 1":                             "the keys are add_requirements, apt_packages,",
	"[[locations]]":                          `:1: unknown key "locations"; did you mean "location"?`,
	"[[location]]\nfile='kit.py'\nline=1":    `:3: unknown key "line"; did you mean "lines"?`,
	"fix='f'\n[[location]]\nfix='f'":         `:3: unknown key "fix"; move it above`,
	"[env]\nfailing=[]":                      `:2: unknown key "failing"; move it above`,
	"[[location]]\nfile='kit.py'":            "needs file",
	"location={file='kit.py', lines=[2,1]}":  "[FIRST, LAST]",
	"location={file='kit.py', lines=3}":      "past the end of kit.py",
	"location={file='kid.py', lines=1}":      `did you mean "kit.py"?`,
	"language = python":                      `:1: `,
	"language = “python”":                    "straight quotes",
	"language =\u00a0'python'":               "special space",
	"language = 'pyton'":                     `did you mean "python"?`,
	"language = true":                        "must be text",
	"\n\nsetup = [1]":                        ":3: setup must be a list",
	"env = ['A=1']":                          "must be a table",
	"env = {'A B' = ''}":                     "cannot be an environment variable",
	"runtime = '2.7'":                        "no version of Python 3",
	"runner = 'nose'":                        "pytest, unittest",
	"name = 'a/b'":                           "only letters",
	"source = '../up'":                       "stays inside",
	"\nfix = '/fix.diff'":                    `:2: "/fix.diff" must be a relative path`,
	"tests = ['a/../..']":                    "stays inside",
	"source = 'kit.py'":                      "must be a folder",
	"source = 'https://github.com/acme/kit'": "needs commit",
	"commit = 'abc1234'":                     "is neither",
	"fix = 'fix.dif'":                        `did you mean "fix.diff"?`,
	"fix = 'fix.diff'":                       "does not apply",
	"report = 'tests'":                       "must be a file",
	"failing = ['tests/test_kid.py::t']":     `did you mean "tests/test_kit.py"?`,
	"requirements = ['-r gone.txt']":         "gone.txt is not a file",
	"source = 'docs'":                        "no java or python source",
	"source = 'golang'":                      "Go is not supported",
	"extras = ['cli']":                       `no extra or dependency group "cli"`,
	"add_requirements = ['a b']":             "is not a requirement",
	"apt_packages = ['a;b']":                 "no name of a Debian package",
	"date = 'May'":                           "is no day",
	"fix_commit = 'abc1234'":                 "is neither",
	"fix_commit = 'a'\ncommit = 'b'":         "remove commit",
	"fix_commit = 'a'\nfix = 'b'":            "remove fix",
	"runner = 'django'":                      "no manage.py",
	"source = 'untested'":                    "has no tests",
}

func TestMistakes(t *testing.T) {
	dir := gittest.Write(t, t.TempDir(), kit(map[string]string{
		"fix.diff": strings.ReplaceAll(kitFix, "return 1", "return 5"), "docs/a.md": "", "untested/a.py": "",
		"golang/go.mod": "", "golang/main.go": "", "golang/tools/test_release.py": "",
	}))
	for content, want := range mistakes {
		gittest.Write(t, dir, map[string]string{"bug.toml": content})
		if _, err := Load(t.Context(), dir, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", content, err, want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(everyKey)
	for content := range mistakes {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		c, err := parseConfig("bug.toml", strings.ToValidUTF8(content, ""))
		if err != nil {
			return
		}
		for _, p := range append(c.Tests, c.Fix, c.Report) {
			if p != "" && !filepath.IsLocal(p) {
				t.Errorf("accepted the path %q", p)
			}
		}
	})
}

func TestPythonExamples(t *testing.T) {
	for name, want := range map[string]string{"cart": "SL SH SM SF", "ledger": "MM SF", "slugs": ""} {
		bug, r := mustLoad(t, filepath.Join("..", "..", "examples", name))
		size, _ := r.Size()
		if got := strings.Join(size.Classes(), " "); got != want || bug.ID != "project:"+name || r.Runtimes[0] != "3.12" {
			t.Errorf("%s is %q on %v, want %q", bug.ID, got, r.Runtimes, want)
		}
	}
}
