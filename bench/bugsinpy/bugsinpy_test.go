package bugsinpy

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/bench/internal/pyproj"
	"drydock/internal/gitcache"
	"drydock/internal/gitcache/gittest"
	"drydock/internal/tree"
)

func load(t *testing.T, bugs map[string]string) []dataset.Entry {
	t.Helper()
	dir := gittest.Write(t, t.TempDir(), map[string]string{"projects/Kit/project.info": "github_url=\"https://github.com/acme/kit/\"\r\n"})
	gittest.Write(t, filepath.Join(dir, "projects/Kit/bugs"), bugs)
	listing, err := Load(dataset.Source{Dir: dir, Repos: gitcache.New(t.TempDir(), nil)})
	if err != nil {
		t.Fatal(err)
	}
	return listing.Entries
}

func TestRecipe(t *testing.T) {
	repo := filepath.Join(gittest.GitHub(t), "acme", "kit")
	buggy := gittest.Commit(t, repo, map[string]string{
		"src/kit/core.py": "def f():\n    return 1\n", "src/kit/other.py": "old\n", "src/kit/test/gone.py": "", "src/kit/test/helper.py": "old\n",
		"setup.py": `setup(name="kit-tool", extras_require={"fast": ["speedy"]})`, "pins.txt": "bravo<3\n",
		"requirements-dev.txt": "twine\ntensorflow\nfaker\n", "tox.ini": "[testenv]\ndeps = mock\n",
	})
	gittest.Git(t, repo, "tag", "release-1.4rc1")
	gittest.Git(t, repo, "rm", "--quiet", "src/kit/test/gone.py")
	fixed := gittest.Commit(t, repo, map[string]string{
		"src/kit/core.py": "def f():\n    return 2\n", "src/kit/other.py": "new\n", "src/kit/added.py": "new\n", "CHANGES": "new\n",
		"src/kit/test/core_test.py": "new\n", "src/kit/test/data/in.txt": "new\n", "src/kit/test/helper.py": "new\n",
	})
	requirements, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		"alpha==1.0\r\nKit_Tool==1.4\r\n-e git+https://github.com/acme/kit@" + fixed + "#egg=renamed\r\n" +
			"pkg-resources==0.0.0\r\npywin32==227\r\nwin-unicode-console==0.5\r\n")
	entries := load(t, map[string]string{
		"1/bug.info": "python_version=\"3.7.3\"  \r\nbuggy_commit_id=\"" + buggy[:7] + "\"\r\nfixed_commit_id =\"" + fixed +
			"\"\r\ntest_file=\"src/kit//test/core_test.py;src/kit/core.py;\"",
		"1/bug_patch.txt":    gittest.Git(t, repo, "diff", buggy, fixed, "src/kit/core.py", "src/kit/test/helper.py") + "\n",
		"1/requirements.txt": requirements,
		"1/run_test.sh":      "python -m unittest -q kit.test.core_test.Case.test_a;python3 -m unittest kit.test.core_test.Case.test_b",
		"1/setup.sh": "pip install unittest\npip3 install kit alpha 'charlie>=2' \npip install -r pins.txt\npython -mpip install -ve .[fast]\n" +
			"python setup.py install\ntouch src/kit/test/__init__.py\r\npython setup.py build_ext --inplace",
	})
	r, err := entries[0].Bug.Recipe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"src/kit/core.py": "def f():\n    return 1\n", "src/kit/other.py": "old\n", "src/kit/added.py": "", "CHANGES": "", "src/kit/test/gone.py": "",
		"src/kit/test/core_test.py": "new\n", "src/kit/test/data/in.txt": "new\n", "src/kit/test/helper.py": "new\n",
	} {
		if got := string(r.Tree[name].Data); got != want || r.Tree.Has(name) != (want != "") {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
	if locs, _, err := r.Suspects(); !slices.Equal(locs, []bench.Location{{File: "src/kit/core.py", Start: 2, End: 2}}) || strings.Contains(string(r.Fix), "helper") {
		t.Errorf("suspects %v, %v, from\n%s", locs, err, r.Fix)
	}
	date, _ := time.Parse(time.RFC3339, gittest.Date)
	want := &bench.Recipe{
		Language: bench.Python, Runtimes: []string{"3.9", "3.7"}, Date: date, Tree: r.Tree, Fix: r.Fix,
		Origin: map[string]string{"source": "https://github.com/acme/kit", "revision": buggy},
		Python: &bench.PythonBuild{
			Requirements: []string{"alpha==1.0"}, Extra: []string{"charlie>=2", "bravo<3", "speedy", "faker", "mock"},
			Lenient: true, Name: "kit-tool", Version: "1.4rc1", Paths: []string{"src", "."},
		},
		Setup: []string{"touch src/kit/test/__init__.py", "python setup.py build_ext --inplace"},
		Tests: bench.Tests{
			Driver: "unittest", Targets: []string{"src/kit/test"}, Roots: []string{"src/kit/test"},
			Triggers: []string{"src/kit/test/core_test.py::Case::test_a", "src/kit/test/core_test.py::Case::test_b"},
			Options:  map[string]any{"patterns": []string{"*_test.py"}},
		},
	}
	former := *want
	want.Former, want.Setup = &former, former.Setup[:1]
	if diff := cmp.Diff(want, r); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyNearEqualListsSetWhatIsCommon(t *testing.T) {
	dir := gittest.Write(t, t.TempDir(), map[string]string{
		"2/requirements.txt": "a==1\nb==1\nc==1\nd==2\n", "3/requirements.txt": "a==1\nb==1\nd==1\n", "4/requirements.txt": "a==1\nz==1\n", "5/bug.info": "",
	})
	own := []string{"a==1", "b==1", "c==1", "d==1"}
	r := (&entry{dir: filepath.Join(dir, "1")}).presentRecipe(&bench.Recipe{Python: &bench.PythonBuild{Requirements: own}})
	if !slices.Equal(r.Python.Common, own[:2]) || r.Former.Python.Common != nil {
		t.Errorf("got %v, and %v for edition 2", r.Python.Common, r.Former.Python.Common)
	}
}

func TestUnusableEntriesAreListed(t *testing.T) {
	const info = "buggy_commit_id=\"1234567\"\nfixed_commit_id=\"7654321\"\n"
	files := map[string]string{"~$notes.xlsx": "", "3/x": "", "2/bug.info": strings.ReplaceAll(info, "7654321", "1234567")}
	maps.Copy(files, map[string]string{"10/bug.info": info, "10/bug_patch.txt": "", "4/bug.info": "x", "5/bug.info": info + "test_file=../x"})
	want := [][2]string{{"2", "are the same"}, {"3", "bug.info"}, {"4", "two commit hashes"}, {"5", "outside"}, {"10", "bug_patch.txt"}}
	entries := load(t, files)
	if len(entries) != len(want) {
		t.Fatalf("%d entries", len(entries))
	}
	for i, e := range entries {
		if e.Bug.ID != "bugsinpy:Kit:"+want[i][0] || !strings.Contains(e.Bug.Problem, want[i][1]) || e.Bug.Recipe != nil {
			t.Errorf("%s: %q, want %q", e.Bug.ID, e.Bug.Problem, want[i])
		}
	}
}

var suite = tree.Tree{"test/units/a/test_a.py": {}, "tests/tests_b.py": {}}

func TestParseTests(t *testing.T) {
	for script, want := range map[string]bench.Tests{
		"tox test/units/a/test_a.py": {Driver: "pytest", Targets: []string{"test/units"}, Triggers: []string{"test/units/a/test_a.py"}},
		"#!/bin/sh\npy.test -q -p no:x tests/tests_b.py::test[a;b]\npython3 -m pytest tests/tests_b.py::test[a;b]": {
			Driver: "pytest", Targets: []string{"tests"}, Triggers: []string{"tests/tests_b.py::test[a;b]"},
			Options: map[string]any{"patterns": []string{"tests_*.py"}},
		},
	} {
		if got, err := parseTests(suite, script); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%q: %v\n%s", script, err, cmp.Diff(want, got))
		}
	}
	for script, want := range map[string]string{"nosetests x": "neither", "pytest": "no test", "pytest gone.py": "gone.py"} {
		if _, err := parseTests(suite, script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", script, err)
		}
	}
}

func FuzzFiles(f *testing.F) {
	for _, seed := range []string{"pytest tests/tests_b.py::t[1];tox -e x", "pip install -ve .[a] kit==1 b", "kit==1\nb>2 # c", `a ="b"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		parseInfo(content)
		if tests, err := parseTests(suite, content); err == nil && (len(tests.Triggers) == 0 || tests.Driver == "") {
			t.Errorf("accepted as %+v", tests)
		}
		installs := installable(pyproj.ReadSetup(suite, pyproj.Read(suite), content).Installs, "kit")
		for _, line := range append(installs, cleanRequirements(content, "kit")...) {
			if name := pyproj.Name(line); name == "" || name == "kit" {
				t.Errorf("would install %q", line)
			}
		}
	})
}
