package bench

import (
	"testing"

	"drydock/internal/patch"
	"drydock/internal/tree"
)

func TestMatchesFix(t *testing.T) {
	buggy := tree.Tree{
		"a.py":            tree.Text("def f(x):\n    if x:\n        g('a')\n    h(x - 1)\n"),
		"b.py":            tree.Text("N = 1\n"),
		"A.java":          tree.Text("import a.B;\nclass A { int f() { return 1; } }\n"),
		"CHANGES.txt":     tree.Text("1.0\n"),
		"rules.txt":       tree.Text("a\n"),
		"tests/test_a.py": tree.Text("assert 1\n"),
	}
	type files = map[string]string
	diff := func(changed files) []byte {
		var changes []patch.Change
		for path, text := range changed {
			c := patch.Change{Path: path, New: new(tree.Text(text))}
			if old, ok := buggy[path]; ok {
				c.Old = &old
			}
			changes = append(changes, c)
		}
		return patch.Format(changes)
	}
	const fixed = "def f(x):\n    if x:\n        g('a')\n    h(x + 1)\n"
	for _, c := range []struct {
		name       string
		fix, patch files
		want       bool
	}{
		{"comments and layout", files{"a.py": fixed}, files{"a.py": "def f( x ):  # why\n  if x:\n\n    g(\"a\")\n  h(x+1)\n"}, true},
		{"another operator", files{"a.py": fixed}, files{"a.py": "def f(x):\n    if x:\n        g('a')\n    h(x * 1)\n"}, false},
		{"another block", files{"a.py": fixed}, files{"a.py": "def f(x):\n    if x:\n        g('a')\n        h(x + 1)\n"}, false},
		{"half of the fix", files{"a.py": fixed, "b.py": "N = 2\n"}, files{"a.py": fixed}, false},
		{"more than the fix", files{"a.py": fixed}, files{"a.py": fixed, "b.py": "N = 2\n"}, false},
		{"a new file", files{"a.py": fixed}, files{"a.py": fixed, "c.py": "N = 2\n"}, false},
		{"a comment elsewhere", files{"a.py": fixed}, files{"a.py": fixed, "b.py": "N = 1  # one\n"}, true},
		{"tests and notes", files{"a.py": fixed, "CHANGES.txt": "1.1\n", "tests/test_a.py": "assert 2\n"}, files{"a.py": fixed}, true},
		{"a data file", files{"a.py": fixed, "rules.txt": "b\n"}, files{"a.py": fixed}, false},
		{"imports in another order", files{"A.java": "import a.A;\nimport a.B;\nclass A { int f() { return 2; } }\n"},
			files{"A.java": "import a.B;\nimport a.A;\nclass A {\n  /** Two. */\n  int f() { return 2; }\n}\n"}, true},
		{"another import", files{"A.java": "import a.C;\nclass A { int f() { return 1; } }\n"},
			files{"A.java": "import a.D;\nclass A { int f() { return 1; } }\n"}, false},
	} {
		r := &Recipe{Tree: buggy, Fix: diff(c.fix)}
		if got := r.MatchesFix(diff(c.patch)); got == nil || *got != c.want {
			t.Errorf("%s: the answer is not %v", c.name, c.want)
		}
	}
	if got := (&Recipe{Tree: buggy}).MatchesFix(diff(files{"a.py": fixed})); got != nil {
		t.Errorf("without a fix the answer is %v", *got)
	}
}
