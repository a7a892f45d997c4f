package replies

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/code"
	"drydock/internal/code/syntax"
)

func fence(code string) string { return "```\n" + code + "```\n" }

const (
	boxOld  = "def total(self):\n    return self.width * self.height\n"
	boxNew  = "def total(self):\n    return self.width + self.height\n"
	cartNew = "def total(items):\n    \"\"\"Sum.\n\n    All of it.\n    \"\"\"\n    return sum(items)\n"
	addNew  = "public int add(int a) {\n    return a + 1;\n}\n"
)

var (
	boxFix  = []string{"width * ", "width + "}
	cartFix = []string{"(items) - 1", "(items)"}
	addFix  = []string{"a - 1", "a + 1"}
	bothFix = append(boxFix[:2:2], cartFix...)
)

func indented(code string) string {
	return "    " + strings.ReplaceAll(strings.TrimSuffix(code, "\n"), "\n", "\n    ") + "\n"
}

// replies gives, for suspect lines of cartPy or cartJava, a reply and the
// substitutions that it should make in the file; none means ErrNoCode.
var replies = []struct {
	name  string
	java  bool
	lines []int
	reply string
	want  []string
}{
	{"fenced", false, []int{26}, "Here you go:\n```python\n" + boxNew + "```\nThat adds them.", boxFix},
	{"indented", false, []int{26}, fence(indented(boxNew)), boxFix},
	{"CRLF", false, []int{26}, strings.ReplaceAll(fence(boxNew), "\n", "\r\n"), boxFix},
	{"unfenced", false, []int{26}, "The fix is to add them:\n\n" + boxNew + "\nThis (now) adds the two sides.\n", boxFix},
	{"unfenced, lower-case prose", false, []int{26}, "ok, it's this one\n" + boxNew + "hope that helps", boxFix},
	{"trimmed", false, []int{26}, strings.TrimSpace(indented(boxNew)), boxFix},
	{"unclosed fence", false, []int{26}, "```py\n" + boxNew, boxFix},
	{"only a closing fence", false, []int{26}, boxNew + "```\nThat is the fix.\n", boxFix},
	{"fence on the last line", false, []int{26}, "Fixed: ```python\n" + strings.TrimSpace(boxNew) + "```", boxFix},
	{"in a list", false, []int{26}, "1. Change it:\n" + indented(fence(boxNew)), boxFix},
	{"thinking", false, []int{26}, "<think>\n" + fence("def total(self):\n    return 0\n") + "</think>\n" + fence(boxNew), boxFix},
	{"thinking, only closed", false, []int{26}, "Hm.\n```\ndef total(self):\n    return 0\n</think>" + fence(boxNew), boxFix},
	{"thinking, never closed", false, []int{26}, "<think>\n" + fence(boxNew), nil},
	{"old code first, example last", false, []int{26}, fence(boxOld) + fence(boxNew) + fence("b = Box()\nprint(b.total())\n") + "```sh\npytest\n```", boxFix},
	{"old code last", false, []int{26}, fence(boxNew) + "It was:\n" + fence("def total(self):\n    return self.width * self.height  # wrong\n"), boxFix},
	{"second thoughts", false, []int{26}, fence("def total(self):\n    return 0\n") + "No, rather:\n" + fence(boxNew), boxFix},
	{"example in the block", false, []int{26}, fence("import pytest\n" + boxNew + "\nwidth = 3\ndef test_it():\n    pass\nprint(total(1))\n"), boxFix},
	{"line numbers", false, []int{26}, fence("25 |     def total(self):\n26 |         return self.width + self.height\n"), boxFix},
	{"wrapped in its class", false, []int{26}, fence("class Box:\n    def __init__(self):\n        self.width = 1\n\n" + indented(boxNew)), boxFix},
	{"whole file", false, []int{26}, fence(strings.NewReplacer(boxFix...).Replace(cartPy)), boxFix},
	{"decorator left out, docstring moved", false, []int{16}, fence(cartNew), cartFix},
	{"decorator given", false, []int{16}, fence("@classmethod\n" + cartNew), append([]string{"@static", "@class"}, cartFix...)},
	{"suspect decorator", false, []int{10}, fence(cartNew), append([]string{"    @staticmethod\n", ""}, cartFix...)},
	{"nested", false, []int{20}, fence("async def load(self):\n    def parse(row):\n        return row[0]\n    return parse(self.row)\n"), []string{"row[1]", "row[0]"}},
	{"fence in a string", false, []int{33}, fence("def show(cart):\n    text = \"\"\"\n    ```\n\"\"\"\n    return text + str(cart)\n"), []string{"  Total:", "    ```"}},
	{"syntax error", false, []int{26}, fence("def total(self):\n    return self.width + * self.height)\n"), []string{"* self.height", "+ * self.height)"}},
	{
		"imports, constants and helpers", false, []int{26},
		fence("import os\nfrom math import (\n    floor,\n)\n\nPAD = 1\n\ndef pad(n):\n    return floor(n) + PAD\n\ndef total(self):\n    return pad(self.area())\n\ndef area(self):\n    return 4\n"),
		[]string{
			"import os\n", "import os\nfrom math import (\n    floor,\n)\n",
			"class Box", "PAD = 1\n\n\ndef pad(n):\n    return floor(n) + PAD\n\n\nclass Box",
			"self.width * self.height\n", "pad(self.area())\n\n    def area(self):\n        return 4\n",
		},
	},
	{"namesakes by label", false, []int{16, 26}, "c.py:25-26 Box.total\n" + fence(boxNew) + "**c.py:10-16**\n" + fence(cartNew), bothFix},
	{"namesakes by comment", false, []int{16, 26}, fence("# c.py:25-26 Box.total\n" + boxNew + "\n# c.py:10-16 Cart.total\n" + cartNew), bothFix},
	{"namesakes by likeness", false, []int{16, 26}, fence(boxNew + "\n" + cartNew), bothFix},
	{"one of two", false, []int{16, 26}, fence(boxNew) + "c.py:10-16\n" + fence("# unchanged\n"), boxFix},
	{"deletion", false, []int{20}, "c.py:19-20\n" + fence(""), []string{"        def parse(row):\n            return row[1]\n", ""}},
	{"renamed", false, []int{26}, "c.py:25-26\n" + fence(strings.Replace(boxOld, "total", "area", 1)), []string{"total(self)", "area(self)"}},
	{"module block", false, []int{4}, fence("LIMIT = 10\n") + "becomes\n" + fence("\"\"\"Carts.\"\"\"\nimport os\n\nLIMIT = 11\n") + fence("print(LIMIT)\n"), []string{"= 10", "= 11"}},
	{"one line of a block", false, []int{4}, fence("LIMIT = 11\n"), []string{"= 10", "= 11"}},
	{"blocks by likeness", false, []int{4, 8}, fence("class Cart:\n    rate = 3\n") + fence("\"\"\"Carts.\"\"\"\nimport os\n\nLIMIT = 11\n"), []string{"= 10", "= 11", "= 2", "= 3"}},
	{"class block without its header", false, []int{8}, "c.py:7-8\n" + fence("rate = 3\n"), []string{"= 2", "= 3"}},
	{"blocks in the whole file", false, []int{4, 8, 26}, fence(strings.NewReplacer("= 10", "= 11", "= 2", "= 3", "h * ", "h + ").Replace(cartPy)), []string{"= 10", "= 11", "= 2", "= 3", "h * ", "h + "}},
	{"a new class in the whole file", false, []int{4}, fence(strings.Replace(cartPy, "class Cart", "class Full(Exception):\n    pass\n\n\nclass Cart", 1)), []string{"class Cart", "class Full(Exception):\n    pass\n\n\nclass Cart"}},
	{"nested, in the whole file", false, []int{20}, fence(strings.Replace(cartPy, "row[1]", "load(row)", 1)), []string{"row[1]", "load(row)"}},
	{"prose", false, []int{26}, "The method total() should add, I think.", nil},
	{"prose for a block", false, []int{4}, "The LIMIT is too low, I think.", nil},
	{"a line of a function", false, []int{26}, fence("return self.width + self.height\n"), nil},
	{"no body", false, []int{26}, fence("def total(self):\n    ...\n"), nil},
	{"diff", false, []int{26}, "```diff\n def total(self):\n-    return 1\n+    return 2\n```", nil},

	{"Javadoc and annotation left out", true, []int{16}, "```java\n" + addNew + "```", addFix},
	{"Javadoc given", true, []int{16}, fence("/** One more. */\n" + addNew), []string{"a - 1", "a + 1", "Adds one", "One more"}},
	{"unfenced Java", true, []int{16}, "Change the sign, like so:\n" + addNew + "Now add(1) gives 2.", addFix},
	{"whole class", true, []int{16}, fence(strings.NewReplacer(addFix...).Replace(cartJava)), addFix},
	{"with a main", true, []int{16}, fence("public class Main {\n" + indented(addNew) + "    public static void main(String[] x) { }\n}\n"), addFix},
	{"constructor", true, []int{10}, fence("public Cart(int limit) {\n    this.limit = limit;\n}\n"), []string{"limit + 1", "limit"}},
	{"compact constructor", true, []int{36}, fence("Point {\n    assert x >= 0;\n}\n"), []string{"x > 0", "x >= 0"}},
	{"anonymous class", true, []int{23}, fence("public void run() {\n    limit++;\n}\n"), []string{"limit--", "limit++"}},
	{"other overload", true, []int{26}, fence(addNew), nil},
	{"new signature", true, []int{16}, fence("public int add(long a) {\n    return a - 1;\n}\n"), []string{"int a)", "long a)"}},
	{"new overload", true, []int{16}, fence(addNew + "int add(long b) { return 0; }\n"), []string{"a - 1;\n    }\n", "a + 1;\n    }\n\n    int add(long b) { return 0; }\n"}},
	{"missing semicolon", true, []int{16}, fence(strings.Replace(addNew, ";", "", 1)), []string{"a - 1;", "a + 1"}},
	{
		"Java imports, fields and helpers", true, []int{16},
		fence("package shop;\nimport java.util.List;\nimport java.util.Set;\nimport java.io.File;\n\nclass Cart {\n    int limit;\n    static final int ONE = 1;\n    public int add(int a) {\n        return a + one();\n    }\n    int one() { return Set.of(ONE).size(); }\n}\n"),
		[]string{
			"List;\n", "List;\nimport java.util.Set;\n", "    /** Adds", "    static final int ONE = 1;\n\n    /** Adds",
			"a - 1;\n    }\n", "a + one();\n    }\n\n    int one() { return Set.of(ONE).size(); }\n",
		},
	},
	{"field, class closed", true, []int{6}, fence("public class Cart<T> {\n    private int limit = 11;\n    static { System.gc(); }\n}\n"), []string{"= 10", "= 11"}},
	{"field alone", true, []int{6}, fence("private int limit = 11;\n"), []string{"= 10", "= 11"}},
	{"import and field in the whole class", true, []int{3, 6}, fence(strings.NewReplacer("= 10", "= 11", "util.List", "util.*").Replace(cartJava)), []string{"= 10", "= 11", "util.List", "util.*"}},
}

func unitsFor(t testing.TB, java bool, lines []int) (*code.File, []code.Unit) {
	f := mustParse(t, "c.py", cartPy)
	if java {
		f = mustParse(t, "C.java", cartJava)
	}
	var units []code.Unit
	for _, line := range lines {
		units = append(units, f.UnitAt(line, line, false)...)
	}
	return f, code.Merge(units)
}

func TestExtract(t *testing.T) {
	for _, c := range replies {
		t.Run(c.name, func(t *testing.T) {
			f, units := unitsFor(t, c.java, c.lines)
			edits, err := Extract(c.reply, units)
			if c.want == nil {
				if !errors.Is(err, ErrNoCode) {
					t.Fatalf("got %d edits, %v; want ErrNoCode", len(edits), err)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			got, err := Splice(f, edits)
			if diff := cmp.Diff(strings.NewReplacer(c.want...).Replace(f.Text), string(got)); err != nil || diff != "" {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}

func TestExtractAcrossFiles(t *testing.T) {
	const old = "def run():\n    return 0\n"
	units := append(mustParse(t, "a/x.py", old).UnitAt(2, 2, false), mustParse(t, "b/x.py", old).UnitAt(2, 2, false)...)
	a, b := "def run():\n    return 1\n", "def run():\n    return 2\n"
	for _, reply := range []string{
		units[1].Label() + "\n" + fence(b) + units[0].Label() + "\n" + fence(a),
		"In b/x.py:\n" + fence(b) + "In a/x.py:\n" + fence(a),
		fence(a) + fence(b),
	} {
		edits, err := Extract(reply, units)
		if err != nil || len(edits) != 2 || edits[0].Text != a || edits[1].Text != b {
			t.Errorf("%q: got %d edits, %v", reply, len(edits), err)
		}
	}
}

func TestExtractScript(t *testing.T) {
	units := mustParse(t, "Main.py", "n = int(input())\nprint(n * 2)\n").UnitAt(2, 2, false)
	const script = "import sys\n\ndef solve(k):\n    return k * k\n\nprint(solve(int(sys.stdin.read())))\n"
	for _, reply := range []string{script, "Square it:\n" + fence(script) + "Output:\n" + fence("9\n")} {
		if edits, err := Extract(reply, units); err != nil || edits[0].Text != script || edits[0].Imports != nil {
			t.Errorf("%q: got %v, %v", reply, edits, err)
		}
	}
}

func FuzzExtract(f *testing.F) {
	for _, c := range replies {
		f.Add(c.reply, c.java, c.lines[0], c.lines[len(c.lines)-1])
	}
	f.Fuzz(func(t *testing.T, reply string, java bool, a, b int) {
		file, units := unitsFor(t, java, []int{a, b})
		edits, err := Extract(reply, units)
		if errors.Is(err, ErrNoCode) || errors.Is(err, syntax.ErrTooLarge) {
			return
		}
		if err != nil || len(edits) == 0 {
			t.Fatalf("got %d edits, %v", len(edits), err)
		}
		got, err := Splice(file, edits)
		if rest := file.Between(units[len(units)-1].End+1, file.LineCount()); err != nil || !strings.Contains(string(got), strings.TrimSpace(rest)) && edits[0].Imports == nil {
			t.Fatalf("the code after the units is changed (%v):\n%s", err, got)
		}
	})
}
