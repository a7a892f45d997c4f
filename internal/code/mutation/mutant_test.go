package mutation

import (
	"iter"
	"slices"
	"strings"
	"testing"

	"drydock/internal/code"
	"drydock/internal/code/syntax"
)

const rangesPy = `class Ranges:
    def __init__(self, low, high):
        self.low, self.high = low, high

    def pick(self, items, start, stop):
        """Picks 1 or more."""
        for i in range(start, len(items) - 1):
            if items[i] not in self.low and not stop:
                break
            total = min(items[i], stop.value) + 2
        return total if total is None else "n=" + str(total)
`

const rangesJava = `class Ranges {
    private final int low;
    private String name;

    Ranges(int low) {
        this.low = low;
    }

    int pick(int[] items, int start, long stop, String text, String other) {
        int total;
        total = 0;
        for (int i = start; i < items.length; i++) {
            if (text.isEmpty() || text == other) {
                record(text + i, other, start);
            }
            total += Math.max(items[i], low);
        }
        while (true) {
            switch (start) { case 1: break; default: return total; }
        }
    }

    static void record(String a, String b, int n) {
        System.out.println(a);
    }
}
`

func TestMutants(t *testing.T) {
	py, java := mustParse(t, "r.py", rangesPy), mustParse(t, "R.java", rangesJava)
	for _, c := range []struct {
		f          *code.File
		mutants    iter.Seq[Mutant]
		want, none []string
	}{
		{py, Mutants(py, 6, 6), nil, []string{"class"}},
		{py, Mutants(py, 7, 7), []string{"len(items)):", "range(start + 1,", "range(stop,", "- 2", "range(len(items) - 1, start)"}, []string{"range(i,", "range(total"}},
		{py, Mutants(py, 8, 8), []string{"[i] in self", "low or not", "and stop:", "self.high and", "items[i - 1] not", "if not stop:", "if items is not None and (items"}, nil},
		{py, Mutants(py, 9, 10), []string{"continue", "max(", "min(stop.value, items[i])", "if stop is not None:\n                total"}, []string{"min(total"}},
		{py, Mutants(py, 11, 11), []string{"total is not None else"}, []string{`"n=" -`}},
		{py, MutantsAfter(py, 6), []string{"if items is None:\n            return None\n        for"}, []string{"continue"}},
		{java, Mutants(java, 6, 6), nil, []string{"= this.low", "(int low) {\n    }"}},
		{java, Mutants(java, 11, 12), []string{"i <= items", "length - 1", "i--", "i = low", "total = 1"}, []string{"i = stop", "i = total", "total;\n        for"}},
		{java, Mutants(java, 13, 14), []string{"if (text != null && (text", "!text.isEmpty()", "text != other", "record(other, text + i", "name, start"}, []string{"text < other", "text - i", "start, other)"}},
		{java, Mutants(java, 16, 19), []string{"total -= ", "Math.min", "items[i + 1]"}, []string{"while (false", "case 2", "continue; default"}},
		{java, Mutants(java, 24, 24), []string{"println(b)", "if (a == null) {\n            return;\n        }"}, []string{"println(name)", "println(n)"}},
		{java, MutantsAfter(java, 9), []string{"if (text == null) {\n            return 0;"}, []string{"start == null"}},
	} {
		var sources []string
		for m := range c.mutants {
			source := string(m.Source())
			if source == c.f.Text || slices.Contains(sources, source) || !syntax.WellFormed(c.f.Lang, source) || m.Kind == "" || m.Description == "" {
				t.Errorf("%s:%d %q is idle, repeated, malformed or unnamed:\n%s", c.f.Path, m.Line, m.Description, source)
			}
			sources = append(sources, source)
		}
		all := strings.Join(sources, "")
		for _, want := range c.want {
			if !strings.Contains(all, want) {
				t.Errorf("%s: no mutant has %q", c.f.Path, want)
			}
		}
		for _, bad := range c.none {
			if strings.Contains(all, bad) {
				t.Errorf("%s: a mutant has %q", c.f.Path, bad)
			}
		}
	}
}

func TestMutantsKeepTheMarkAndLineEndings(t *testing.T) {
	f := mustParse(t, "a.py", "\uFEFFx = a < b\r\ny = 1")
	for m := range Mutants(f, 1, 1) {
		if got, want := string(m.Source()), "\uFEFFx = a <= b\r\ny = 1"; got != want || m.Line != 1 || m.Kind != "operator" {
			t.Errorf("the first mutant is %q (%s), want %q", got, m.Kind, want)
		}
		return
	}
	t.Error("no mutants")
}

func FuzzMutants(f *testing.F) {
	f.Add(rangesPy, false, 8)
	f.Add(rangesJava, true, 13)
	f.Fuzz(func(t *testing.T, src string, java bool, line int) {
		file, err := code.Parse(map[bool]string{false: "a.py", true: "A.java"}[java], []byte(src))
		if err != nil || line < 1 || line > file.LineCount() {
			return
		}
		for m := range MutantsAfter(file, line) {
			if m.Line < 1 || m.Line > file.LineCount() {
				t.Fatalf("a mutant is at line %d", m.Line)
			}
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
