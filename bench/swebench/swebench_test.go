package swebench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/internal/gitcache"
	"drydock/internal/gitcache/gittest"
)

func load(t *testing.T, path, repos string) *dataset.Listing {
	t.Helper()
	listing, err := Load("swebench", dataset.Source{Dir: path, Repos: gitcache.New(repos, nil)})
	if err != nil {
		t.Fatal(err)
	}
	return listing
}

func TestARowWithItsOwnRecipeNeedsNoHarness(t *testing.T) {
	type config struct {
		Python      string   `parquet:"python"`
		Packages    string   `parquet:"packages"`
		Files       []string `parquet:"reqs_path,list"`
		PipPackages []string `parquet:"pip_packages,list"`
		PreInstall  []string `parquet:"pre_install,list"`
		Install     string   `parquet:"install"`
		TestCommand string   `parquet:"test_cmd"`
	}
	type row struct {
		ID         string   `parquet:"instance_id"`
		Repo       string   `parquet:"repo"`
		Commit     string   `parquet:"base_commit"`
		Report     string   `parquet:"problem_statement"`
		Patch      string   `parquet:"patch"`
		TestPatch  string   `parquet:"test_patch"`
		FailToPass []string `parquet:"FAIL_TO_PASS,list"`
		PassToPass []string `parquet:"PASS_TO_PASS,list"`
		Config     config   `parquet:"install_config"`
	}
	repos := t.TempDir()
	commit := gittest.Commit(t, filepath.Join(repos, "acme__kit.git"), map[string]string{
		"kit.py": "", "ci/needs.txt": "six==1.15.0\nattrs\n",
		"pyproject.toml": "[build-system]\nrequires = ['cython', 'six']\n[project]\nname = 'kit'\n[project.optional-dependencies]\ndev = ['mock']\n",
	})
	path := filepath.Join(t.TempDir(), "test.parquet")
	err := parquet.WriteFile(path, []row{{"acme__kit-7", "acme/kit", commit, "It fails.", "fix", "tests", []string{"t.py::a"}, nil, config{
		Python: "3.5", Packages: "requirements.txt", Files: []string{"absent.txt", "ci/needs.txt"}, PipPackages: []string{"six==1.16.0"},
		PreInstall: []string{"apt-get update && apt-get install -y graphviz locales", "locale-gen en_US.UTF-8", "D=/testbed/build", `wget -P "$D" URL`},
		Install:    "pip install -e .[dev]", TestCommand: "MODE='a b' LANG=en_US pytest -rA --tb=line -p no:cacheprovider",
	}}})
	if err != nil {
		t.Fatal(err)
	}
	r, err := load(t, path, repos).Entries[0].Bug.Recipe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	got := []any{r.Runtimes, r.Python.Requirements, r.Python.Extra, r.System, r.Setup, r.Env, r.Tests}
	want := []any{
		[]string{"3.6"}, []string{"six==1.16.0", "attrs"}, []string{"mock", "cython", "pytest"}, []string{"graphviz?", "wget"},
		[]string{"D=/work/build\nwget -P \"$D\" URL\ntrue"}, map[string]string{"MODE": "a b"},
		bench.Tests{
			Driver: "pytest", Options: map[string]any{"arguments": []string{"-p", "no:cacheprovider"}},
			Hidden: &bench.HiddenTests{Patch: []byte("tests"), FailToPass: []string{"t.py::a"}},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestALockGivesThePythonPackagesOfConda(t *testing.T) {
	p, err := readEnvironment([]byte("dependencies:\n- python=3.6.13=h12debd9_1\n- zlib=1.2.13=h5eee18b_1\n- numpy=1.19.2=py36h61_0\n" +
		"- numpy-base=1.19.2=py36h75_0\n- six=1.15.0=pyhd3_0\n- conda-forge::scipy=1.5\n- pip:\n  - six==1.16.0\n"))
	if got := fmt.Sprintln(p.python, p.lines, p.prebuilt, err); got != "3.6 [six==1.16.0 scipy==1.5.*] [numpy==1.19.2] <nil>\n" {
		t.Error(got)
	}
}

func TestTestCommandsChooseADriver(t *testing.T) {
	for command, want := range map[string]string{
		"./tests/runtests.py --verbosity 2":  "django [tests/runtests.py --verbosity 2] <nil>",
		"WARNINGS='ignore' bin/test -C":      "sympy <nil> <nil>",
		"tox --current-env -epy39 -v --":     "pytest <nil> <nil>",
		"cd /testbed && python -m pytest -v": "pytest <nil> <nil>",
		"mvn test":                           ` <nil> its test_cmd is "mvn test", and only`,
	} {
		tests, err := (&spec{TestCommand: script{command}}).tests()
		if got := fmt.Sprintln(tests.Driver, tests.Options["command"], err); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %s", command, got)
		}
	}
}

func TestABadRowIsNamedAndTheRestGoOn(t *testing.T) {
	row := func(id, more string) string {
		return fmt.Sprintf(`{"instance_id": %q, "repo": "acme/kit", "base_commit": %q, "problem_statement": "p", "patch": "f", "test_patch": "t", `+
			`"version": "1", "FAIL_TO_PASS": ["a"]%s}`+"\n", id, strings.Repeat("a", 40), more)
	}
	path := filepath.Join(t.TempDir(), "rows.jsonl")
	table := row("acme__kit-1", "") + "{broken\n" + row("acme__kit-1", "") + row("", "") + row("acme__kit-2", `, "PASS_TO_PASS": "a, b"`) +
		strings.Replace(row("acme__kit-3", ""), "test_patch", "other", 1)
	if err := os.WriteFile(path, []byte(table), 0o644); err != nil {
		t.Fatal(err)
	}
	listing := load(t, path, t.TempDir())
	got := fmt.Sprint(listing.Notes, listing.Sets)
	for _, e := range listing.Entries {
		got += e.Bug.ID + "=" + e.Bug.Problem + "\n"
	}
	for _, want := range []string{"rows.jsonl:2 (not a JSON", "it repeats acme__kit-1", "instance_id is missing", "kit:[swebench:acme__kit-1]",
		"kit-1=\n", "kit-2=its PASS_TO_PASS is not a JSON list", "kit-3=its row has no test_patch"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
