package replies

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"drydock/internal/code"
	"drydock/internal/code/syntax"
	"drydock/internal/patch"
	"drydock/internal/tree"
)

func TestMain(m *testing.M) {
	// A fixed seed makes a failure repeat; -rapid.seed on the command line overrides it.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestSplice(t *testing.T) {
	for _, c := range []struct {
		name, path, src string
		line            int
		text, want      string
	}{
		{"CRLF and BOM", "a.py", "\uFEFFdef f():\r\n    return 1\r\n", 2, "def f():\n    x = 2\n    return x\n", "\uFEFFdef f():\r\n    x = 2\r\n    return x\r\n"},
		{"mixed endings", "a.py", "def f():\r\n    a()\n    b()\r\n", 2, "def f():\n    A()\n    b()", "def f():\r\n    A()\n    b()\r\n"},
		{"no final newline", "a.py", "def f():\n    a()", 2, "def f():\n    a()\n    b()\n", "def f():\n    a()\n    b()"},
		{"trailing blanks", "a.py", "def f(): \n    \n    a()\n", 3, "def f():\n\n    b()\n", "def f(): \n    \n    b()\n"},
		{"spaces into tabs", "a.py", "class A:\n\tdef f(s):\n\t\ta()\n", 3, "def f(s):\n    if s:\n        a()\n", "class A:\n\tdef f(s):\n\t\tif s:\n\t\t\ta()\n"},
		{"tabs into spaces", "a.py", "class A:\n  def f(s):\n    a()\n", 3, "def f(s):\n\tif s:\n\t\ta()\n", "class A:\n  def f(s):\n    if s:\n      a()\n"},
		{"strings stay", "a.py", "class A:\n    def f(s):\n        a()\n", 3, "def f(s):\n    a('''\n x\n\n''')\n", "class A:\n    def f(s):\n        a('''\n x\n\n''')\n"},
		{"text blocks stay", "A.java", "class A {\n  void f() {\n  }\n}\n", 2, "void f() {\n  g(\"\"\"\n x\"\"\");\n}", "class A {\n  void f() {\n    g(\"\"\"\n x\"\"\");\n  }\n}\n"},
		{"last method deleted", "a.py", "class A:\n    def f(s):\n        a()\n", 3, "", "class A:\n    pass\n"},
		{"declared Latin-1", "a.py", "# coding: latin-1\nx = '\xe9'\n", 2, "# coding: latin-1\nx = 'ü€😀'\n", "# coding: latin-1\nx = '\xfc\\u20ac\\U0001f600'\n"},
		{"declared Cyrillic", "a.py", "#!python\n# -*- coding: cp1251 -*-\ndef f():\n    '\xe6'\n", 4, "def f():\n    'жж'\n", "#!python\n# -*- coding: cp1251 -*-\ndef f():\n    '\xe6\xe6'\n"},
		{"Java in Latin-1", "A.java", "class A { // \xe9\x81\n  void f() {\n  }\n}\n", 2, "void f() {\n  g(\"ü😀\");\n}", "class A { // \xe9\x81\n  void f() {\n    g(\"\xfc\\ud83d\\ude00\");\n  }\n}\n"},
		{"Java in ASCII", "A.java", "class A {\n  void f() { }\n}\n", 2, "void f() { g('é'); }", "class A {\n  void f() { g('\\u00e9'); }\n}\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := mustParse(t, c.path, c.src)
			got, err := Splice(f, []Edit{{Unit: f.UnitAt(c.line, c.line, false)[0], Text: c.text}})
			if err != nil || string(got) != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

// TestSpliceDiffApply inserts a line into any unit of a file in any dress. Only
// that line may be new, and the diff must carry it to the original.
func TestSpliceDiffApply(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path, src := "c.py", cartPy
		if rapid.Bool().Draw(t, "java") {
			path, src = "C.java", cartJava
		}
		lang := syntax.LanguageOf(path)
		src = strings.ReplaceAll(src, "    ", rapid.SampledFrom([]string{"    ", "  ", "\t"}).Draw(t, "step"))
		src = rapid.SampledFrom([]string{"", "\uFEFF", lang.LineComment + " \xe9\n"}).Draw(t, "start") + src
		var dressed strings.Builder
		endings := rapid.SampledFrom([][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n"}}).Draw(t, "endings")
		for _, line := range syntax.SplitLines(src) {
			dressed.WriteString(line + rapid.SampledFrom(endings).Draw(t, "ending"))
		}
		if src = dressed.String(); rapid.Bool().Draw(t, "unterminated") {
			src = strings.TrimRight(src, "\r\n")
		}
		f, err := code.Parse(path, []byte(src))
		if err != nil {
			t.Fatal(err)
		}
		line := rapid.IntRange(1, f.LineCount()).Draw(t, "line")
		u := f.UnitAt(line, line, rapid.Bool().Draw(t, "insert"))[0]
		if same, err := Splice(f, []Edit{{Unit: u, Text: u.Text}}); err != nil || string(same) != src {
			t.Fatalf("an unchanged unit gives %q, %v", same, err)
		}

		lines := syntax.SplitLines(u.Text)
		added := syntax.IndentOf(lines[0]) + lang.LineComment + " new"
		lines = slices.Insert(lines, 1, added)
		if rapid.Bool().Draw(t, "dedent") {
			lines = lang.Reindent(lines, syntax.Layout{Step: lang.LayoutOf(lines).Step}, "")
		}
		spliced, err := Splice(f, []Edit{{Unit: u, Text: syntax.JoinLines(lines)}})
		if err != nil {
			t.Fatal(err)
		}
		edited, err := code.Parse(path, spliced)
		if want := f.Between(1, u.Start) + added + "\n" + f.Between(u.Start+1, f.LineCount()); err != nil || edited.Text != want {
			t.Fatalf("got %q, %v; want %q", spliced, err, want)
		}

		old, changed := tree.Text(src), tree.Text(string(spliced))
		p, err := patch.Parse(patch.Format([]patch.Change{{Path: path, Old: &old, New: &changed}}))
		if err != nil {
			t.Fatal(err)
		}
		changes, _, err := p.Apply(tree.Tree{path: old})
		if err != nil || len(changes) != 1 || !bytes.Equal(changes[0].New.Data, spliced) {
			t.Fatalf("the diff gives %v, %v", changes, err)
		}
		if spans := p.Spans(); len(spans) != 1 || !spans[0].Insert && u.Start < f.LineCount() {
			t.Fatalf("the diff has more than the new line: %v", spans)
		}
	})
}

func TestRefusals(t *testing.T) {
	f := mustParse(t, "c.py", cartPy)
	inner, outer := f.UnitAt(20, 20, false), f.UnitAt(21, 21, false)
	for name, reply := range map[string]string{
		"long": strings.Repeat("x", maxReplyBytes+1), "many functions": fence(strings.Repeat("def parse(): 1\n", maxDefinitions+1)),
		"many blocks": strings.Repeat("```\nx\n```\n", maxPieces+1),
	} {
		if _, err := Extract(reply, inner); !errors.Is(err, syntax.ErrTooLarge) {
			t.Errorf("%s reply: got %v", name, err)
		}
	}
	if _, err := Splice(f, []Edit{{Unit: inner[0]}, {Unit: outer[0]}}); !strings.Contains(fmt.Sprint(err), "overlap") {
		t.Errorf("nested units: got %v", err)
	}
	if _, err := Splice(mustParse(t, "c.py", "\n"+cartPy), []Edit{{Unit: inner[0]}}); err == nil {
		t.Error("a unit of another version was spliced")
	}
}

func FuzzSplice(f *testing.F) {
	f.Add(cartPy, false, 20)
	f.Add(cartJava, true, 23)
	f.Fuzz(func(t *testing.T, src string, java bool, line int) {
		file, err := code.Parse(map[bool]string{false: "a.py", true: "A.java"}[java], []byte(src))
		if err != nil || line < 1 || line > file.LineCount() {
			return
		}
		units := file.UnitAt(line, line, false)
		if len(units) == 0 {
			t.Fatal("no unit")
		}
		if got, err := Splice(file, []Edit{{Unit: units[0], Text: units[0].Text}}); err != nil || string(got) != src {
			t.Fatalf("an unchanged unit gives %q, %v", got, err)
		}
	})
}

func mustParse(t testing.TB, path, src string) *code.File {
	t.Helper()
	f, err := code.Parse(path, []byte(src))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

var cartPy, cartJava = sample("cart.py.txt"), sample("Cart.java.txt")

func sample(name string) string {
	data, err := os.ReadFile("../testdata/" + name)
	if err != nil {
		panic(err)
	}
	return string(data)
}
