package project

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"drydock/bench"
	"drydock/internal/gitcache/gittest"
)

const extras = `[project]
name = "kit"
dependencies = ["alpha"]
[project.optional-dependencies]
cli = ["typer"]
fast = ["orjson"]
[dependency-groups]
dev = ["pytest", "ruff", "ty"]
data = ["faker"]
docs = ["sphinx", "furo"]
`

func workflow(steps ...string) string {
	return "jobs:\n  lint:\n    steps:\n    - run: pip install oddlint\n  test:\n    strategy:\n      matrix:\n        python: [3.10, '3.13', 3.14-dev]\n" +
		"    steps:\n    - run: " + strings.Join(steps, "\n    - run: ") + "\n"
}

func recipeOf(t *testing.T, files map[string]string) *bench.Recipe {
	t.Helper()
	_, r := mustLoad(t, gittest.Write(t, t.TempDir(), files))
	return r
}

func TestTheTestsGetWhatTheProjectsOwnJobInstalls(t *testing.T) {
	const ci = ".github/workflows/ci.yml"
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"nothing but groups": {nil, "pytest"},
		"uv":                 {map[string]string{ci: workflow("uv sync --extra cli --group=data", "uv run --with six pytest")}, "faker pytest six typer"},
		"all extras":         {map[string]string{ci: workflow("poetry install --all-extras && poetry run pytest")}, "orjson pytest typer"},
		"pip, by a script": {map[string]string{
			ci: workflow("scripts/check"), "scripts/check": "#!/bin/sh\npip install -e '.[fast]' \\\n -rmore.txt # and so on\n${PREFIX}pytest", "more.txt": "six==1.0",
		}, "orjson pytest six==1.0"},
		"make":     {map[string]string{ci: workflow("make test"), "Makefile": "deps:\n\t@pip install six\ntest: deps\n\tpytest\nother:\n\tpip install no\n"}, "pytest six"},
		"a branch": {map[string]string{ci: workflow("pip install old==1\n      if: matrix.oldest == true", "pytest")}, "pytest"},
		"tox.ini":  {map[string]string{"tox.ini": "[testenv]\ndependency_groups = data\nextras =\n  cli\n"}, "faker pytest typer"},
		"factors": {map[string]string{"tox.ini": "[tox]\nenvlist =\n  py{39,312}-dj{42,50,main}-{sqlite,postgres}\n  py313-dj51, lint\n[testenv]\ndeps =\n" +
			"  dj42: django<5\n  dj{50,51}-!postgres: django<5.1\n  djmain: django>6\n  postgres: psycopg\n"}, "django<5.1 pytest"},
		"tox.toml": {map[string]string{"tox.toml": "[env_run_base]\ndependency_groups = ['data']\ndeps = ['six']"}, "faker pytest six"},
		"hatch":    {map[string]string{"hatch.toml": "envs.default.features = ['cli']\nenvs.hatch-test.extra-dependencies = ['six']"}, "pytest six typer"},
		"addopts":  {map[string]string{"pytest.ini": "[pytest]\naddopts = --cov=kit -n auto"}, "pytest pytest-cov pytest-xdist"},
	} {
		files := kit(c.files)
		files["pyproject.toml"] = extras
		build := recipeOf(t, files).Python
		if got := strings.Join(slices.Sorted(slices.Values(build.Extra)), " "); got != c.want || !slices.Equal(build.Requirements, []string{"alpha"}) {
			t.Errorf("%s: %v and %s, want %s", name, build.Requirements, got, c.want)
		}
	}
}

func TestTheJobsSystemPackagesAreOptionalAndTheUsersReplaceThem(t *testing.T) {
	files := kit(map[string]string{
		".github/workflows/ci.yml": workflow("sudo apt-get update && sudo apt-get -q install -y libmagic1 gettext texlive-full $MORE", "pytest"),
	})
	if got := recipeOf(t, files).System; !slices.Equal(got, []string{"gettext?", "libmagic1?"}) {
		t.Errorf("from the job: %q", got)
	}
	for text, want := range map[string][]string{`apt_packages = ["file"]`: {"file"}, "apt_packages = []": nil} {
		files["bug.toml"] = text
		if got := recipeOf(t, files).System; !slices.Equal(got, want) {
			t.Errorf("with %s: %q", text, got)
		}
	}
}

func TestAJobsDjangoSettingsCountOnlyIfTheTreeHasThem(t *testing.T) {
	for module, want := range map[string]string{"conf.ci": "conf.ci", "gone.ci": ""} {
		files := kit(map[string]string{"conf/ci.py": "", ".github/workflows/ci.yml": workflow("DJANGO_SETTINGS_MODULE=" + module + " pytest")})
		if got := recipeOf(t, files).Env["DJANGO_SETTINGS_MODULE"]; got != want {
			t.Errorf("with %s: %q", module, got)
		}
	}
}

func TestThePythonIsOneThatTheProjectTestsOn(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"[3.13]":      {".github/workflows/ci.yml": workflow("pytest")},
		"[3.11]":      {"tox.ini": "[tox]\nenvlist = py3{8,11}-django42, pypy3, lint\n[testenv]"},
		"[3.10]":      {"setup.py": "setup(classifiers=['Programming Language :: Python :: 3.10'])"},
		"[3.12 3.14]": {"pyproject.toml": "tool.tox.env_list = ['3.14', '3.12', 'fix']"},
		"[3.12 3.9]":  nil,
		"[3.9]":       {"bug.toml": "date = 2021-06-01"},
		"[3.8]":       {".python-version": "3.8.1", "tox.ini": "[tox]\nenvlist = py312\n[testenv]"},
	} {
		if got := fmt.Sprint(recipeOf(t, kit(files)).Runtimes); got != want {
			t.Errorf("%v: got %s, want %s", files, got, want)
		}
	}
}

func TestLockFiles(t *testing.T) {
	for file, c := range map[string]struct{ text, pins string }{
		"uv.lock":      {"[[package]]\nname = 'Beta'\nversion = '2'", "[]"},
		"pylock.toml":  {"[[packages]]\nname = 'beta'\nversion = '2'\nmarker = \"'dev' in dependency_groups\"", `[beta==2 ; os_name != ""]`},
		"Pipfile.lock": {`{"develop": {"beta": {"version": "==2"}}}`, "[beta==2]"},
	} {
		build := recipeOf(t, kit(map[string]string{file: c.text})).Python
		if build.Lock.File != file || fmt.Sprint(build.Lock.Pins) != c.pins || fmt.Sprint(build.Optional) != "[{"+file+" [beta]}]" {
			t.Errorf("%s: %+v, with %v", file, build.Lock, build.Optional)
		}
	}
}

func TestAdditionsLeaveTheRest(t *testing.T) {
	r := recipeOf(t, kit(map[string]string{
		"pyproject.toml": extras, "uv.lock": "",
		"bug.toml": "add_requirements = ['pytest==7.0', 'six']\nextras = 'CLI'\napt_packages = 'less graphviz'\nrebuild = 'make'",
	}))
	got := fmt.Sprintf("%v %v %v %v %s", r.Python.Requirements, r.Python.Extra, r.Python.Lock.Except, r.System, r.Python.Rebuild)
	if want := "[pytest==7.0 six alpha typer] [pytest] [pytest] [less graphviz] make"; got != want || r.Former != nil {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHowTheSuiteIsRun(t *testing.T) {
	const (
		djangoTest = "from django.test import TestCase\n"
		manage     = "import os\nfrom django.core import management\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site.dev')\n"
	)
	for want, files := range map[string]map[string]string{
		"django [] map[command:[web/manage.py test]] map[]": {"web/manage.py": manage, "web/shop/tests.py": djangoTest},
		"django [] map[command:[runtests.py]] map[]":        {"runtests.py": manage, "manage.py": manage, "tests/test_a.py": djangoTest},
		"django [] map[command:[django test app --settings=t.s]] map[DJANGO_SETTINGS_MODULE:t.s]": {
			"tox.ini": "[testenv]\ncommands = coverage run -m django test -v 2 {posargs:app} --settings t.s", "tests/test_a.py": djangoTest,
		},
		"pytest [] map[] map[DJANGO_SETTINGS_MODULE:tests.settings]": {
			"tests/settings.py": "INSTALLED_APPS = []", "tests/test_a.py": djangoTest + "import pytest\n",
		},
		"pytest [README.rst kit.py] map[arguments:[--doctest-glob=*.rst --doctest-modules]] map[]": {
			"kit.py": "'''\n>>> 1\n1\n'''", "README.rst": ">>> 2", "setup.py": "",
		},
		"pytest [test_top.py tests] map[arguments:[--doctest-modules]] map[MODE:x]": {
			"tox.ini":              "[testenv]\nsetenv =\n  MODE = x\n  COVERAGE_FILE = y\ncommands = pytest --cov kit --doctest-modules {posargs:tests/unit}",
			"tests/unit/test_a.py": "", "test_top.py": "", "kit/a.py": "", "examples/test_demo.py": "",
		},
	} {
		r := recipeOf(t, files)
		if got := fmt.Sprintf("%s %v %v %v", r.Tests.Driver, r.Tests.Targets, r.Tests.Options, r.Env); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
