package pyproj

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"drydock/internal/tree"
)

type files map[string]string

func (f files) tree() tree.Tree {
	t := tree.Tree{}
	for name, content := range f {
		t[name] = tree.Text(content)
	}
	return t
}

var projects = map[string]struct {
	files files
	want  Project
}{
	"requirements files": {
		files{
			"requirements.txt": "\ufeff--index-url https://index.invalid\r\n-r reqs/base.txt\r\n-c reqs/limits.txt\r\n" +
				"bravo==2 \\\r\n  --hash=sha256:00  # why\r\n-e git+https://git.invalid/c@1#egg=charlie\r\n" +
				"delta @ file:///tmp/build/work\r\n-e ./libs/inner\r\n-r gone.txt\r\nnot a requirement\r\n",
			"reqs/base.txt": "alpha\n-r ../requirements.txt\n", "reqs/limits.txt": "alpha<2\nunasked<1\n",
			"libs/inner/setup.py": "", "requirements-docs.txt": "theme", "requirements-dev.txt": "unwanted",
			"test_requirements.txt": "mock\ntwine\nblack", "tests/requirements.txt": "faker", "tests/test_style.py": "import black\n",
		},
		Project{
			Run:  []string{"alpha<2", "bravo==2", "charlie @ git+https://git.invalid/c@1#egg=charlie", "delta"},
			Test: []string{"mock", "black", "faker"}, Local: []string{"libs/inner"}, Paths: []string{"."},
			Problems: []string{"requirements.txt:9: gone.txt is not a file of the project", `requirements.txt:10: "not a requirement" is not a requirement`},
		},
	},
	"pyproject.toml": {
		files{"src/kit/a.py": "", "pyproject.toml": `
[project]
name = "My_Kit"
version = "1.0"
requires-python = ">=3.10"
dependencies = ["alpha>=1; os_name == 'posix'", "alpha<1; os_name == 'nt'"]
optional-dependencies = { test = ["my-kit[fast,test]", "pytest"], fast = ["bravo"], docs = ["theme"] }
[dependency-groups]
tests = [{ include-group = "fakes" }]
fakes = ["faker"]
`},
		Project{
			Name: "My_Kit", Version: "1.0", RequiresPython: ">=3.10", Paths: []string{"src", "."},
			Run: []string{"alpha>=1; os_name == 'posix'", "alpha<1; os_name == 'nt'"}, Test: []string{"pytest", "bravo", "faker"},
		},
	},
	"poetry": {
		files{"pyproject.toml": `
[tool.poetry]
name = "kit"
[tool.poetry.dependencies]
python = "^3.8"
alpha = "^0.2.1"
bravo = { version = "~1.4", extras = ["x"], python = "<3.11" }
charlie = "*"
delta = { version = "1", optional = true }
[tool.poetry.group.dev.dependencies]
pytest = "7.4.0"
`},
		Project{
			Name: "kit", RequiresPython: "^3.8", Paths: []string{"."}, Test: []string{"pytest==7.4.0"},
			Run: []string{"alpha>=0.2.1,<0.3", `bravo[x]>=1.4,<1.5 ; python_version < "3.11"`, "charlie"},
		},
	},
	"setup.cfg and tox.ini": {
		files{
			"code/kit.py": "", "more.txt": "echo",
			"setup.cfg": "[metadata]\nname = kit\nversion = attr: kit.V\n[options]\npackage_dir =\n  = code\ninstall_requires =\n  alpha\n  # no\n  bravo>1\n" +
				"[options.extras_require]\nfast = charlie; delta\n",
			"tox.ini": "[base]\ndeps = mock\n  {[base]deps}\n[testenv]\nextras = fast\ndeps =\n  {[base]deps}\n  py27: old\n  py27,py38: both\n" +
				"  -r{toxinidir}/more.txt\n  {env:X}\n[testenv:docs]\ndeps = theme\n",
		},
		Project{Name: "kit", Paths: []string{"code", "."}, Run: []string{"alpha", "bravo>1"}, Tox: []string{"mock", "both", "echo", "charlie", "delta"}},
	},
	"setup.py": {
		files{"lib/kit/a.py": "", "setup.py": `
"""setup(name="wrong")"""
NAME = "kit"
needs = ["alpha", 'bravo>=1',  # "comment"
         "old" if PY2 else "new"]
extension = Extension(name="ext")
setup(name=NAME, version=read("VERSION").strip(), package_dir={"": "lib"},
      install_requires=needs + more() + ["charlie"], tests_require=("mock",),
      extras_require={"test": ["faker"], ':python_version<"3"': ["backport"]})
`},
		Project{
			Name: "kit", Paths: []string{"lib", "."}, Test: []string{"mock", "faker"},
			Run: []string{"alpha", "bravo>=1", "charlie", `backport ; python_version<"3"`},
		},
	},
	"setup.py with collected arguments": {
		files{"src/__init__.py": "", "setup.py": "args = {'name': 'kit'}\nargs['install_requires'] = ['alpha']\nsetup(**args)\n"},
		Project{Name: "kit", Paths: []string{"."}, Run: []string{"alpha"}},
	},
}

func TestRead(t *testing.T) {
	for name, c := range projects {
		if diff := cmp.Diff(c.want, *Read(c.files.tree()), cmpopts.IgnoreUnexported(Project{}), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func FuzzRead(f *testing.F) {
	names := []string{"requirements.txt", "pyproject.toml", "setup.cfg", "tox.ini", "setup.py"}
	for _, c := range projects {
		for i, name := range names {
			f.Add(uint8(i), c.files[name])
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		p := Read(files{names[int(which)%len(names)]: content}.tree())
		for _, line := range slices.Concat(p.Run, p.Test, p.Tox) {
			if Name(line) == "" || Name(line) == canonical(p.Name) {
				t.Errorf("%q is not a requirement of %q", line, p.Name)
			}
		}
	})
}

func TestAllows(t *testing.T) {
	for specifier, want := range map[string]string{
		"": "3.8 3.9 3.10", ">=3.9.2": "3.9 3.10", ">3.8, <3.10": "3.8 3.9", "!=3.9.*": "3.8 3.10", "~=3.9": "3.9 3.10",
		"~=3.9.1": "3.9", "^3.10": "3.10", "~2.7 || ==3.8.5": "3.8", ">=4": "",
	} {
		got := slices.DeleteFunc([]string{"3.8", "3.9", "3.10"}, func(v string) bool { return !Allows(specifier, v) })
		if strings.Join(got, " ") != want {
			t.Errorf("%q allows %v, want %s", specifier, got, want)
		}
	}
}

func TestTestID(t *testing.T) {
	tr := files{"tests/test_a.py": "", "one/test_b.py": "", "two/test_b.py": ""}.tree()
	const id = "tests/test_a.py::C::test_x"
	for name, want := range map[string]string{
		id: id, `.\tests\test_a.py::C::()::test_x`: id, "tests.test_a.C.test_x": id, "test_a.C.test_x": id, "tests.test_a.C::test_x": id,
		"test_x (tests.test_a.C)": id, "test_x (tests.test_a.C.test_x)": id, `tests.test_a.C.test_x[1.5::\n]`: id + `[1.5::\n]`,
		"tests/": "tests", "test_b.test_x": "", "tests/test_c.py::test_x": "",
	} {
		if got, ok := TestID(tr, name); ok != (want != "") || ok && got != want {
			t.Errorf("TestID(%q) = %q, %v; want %q", name, got, ok, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	names := []string{"t/test_a.py", "t/b_test.py", "t/tests_c.py", "t/tests.py", "t/check.py", "t"}
	for driver, want := range map[string]string{Pytest: "check.py tests.py tests_*.py", Unittest: "*_test.py check.py"} {
		if got := strings.Join(Patterns(driver, names), " "); got != want {
			t.Errorf("%s needs %q, want %q", driver, got, want)
		}
	}
}
