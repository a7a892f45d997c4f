package predictions

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"drydock/internal/patch"
)

var setName = regexp.MustCompile(`^(?i:set)[-_:](\d+)$`)

func bugs(selected ...string) Bugs {
	return Bugs{Selected: selected, Normalize: func(name string) (string, bool) {
		return setName.ReplaceAllString(name, "set:$1"), setName.MatchString(name)
	}}
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func index(t *testing.T, b Bugs, stdin io.Reader, args ...string) (*Set, error) {
	t.Helper()
	inputs, err := Resolve(args, stdin, "keep")
	if err != nil {
		return nil, err
	}
	return Index(t.Context(), inputs, "keep", b)
}

// contents lists "BUG NAME CONTENT" for each patch.
func contents(t *testing.T, b Bugs, args ...string) (*Set, []string) {
	t.Helper()
	set, err := index(t, b, strings.NewReader("piped"), args...)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, id := range b.Selected {
		for _, p := range set.ByBug[id] {
			data := []byte(p.Refusal)
			if p.Refusal == "" && !p.Gold {
				if data, err = p.Load(); err != nil {
					t.Fatal(err)
				}
			}
			lines = append(lines, fmt.Sprintf("%s %s %s", id, p.Name, data))
		}
	}
	return set, lines
}

func check(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const (
	one   = `{"instance_id": "set-1", "model_patch": "é\n"}`
	two   = `{"extra": {"a": [1]}, "model_patch": null, "instance_id": "Set_1"}`
	three = `{"instance_id": "set:2", "model_patch": ""}`
)

func TestShapes(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(one + "\r\n" + two + "\r\n" + three)
	for name, c := range map[string]struct{ content, labels string }{
		"lines":          {one + "\n" + two + "\n" + three + "\n", ":1 :2 :3"},
		"untidy lines":   {"\ufeff\r\n" + one + "\r\n\r\n\ufeff" + two + "  \r\n" + three, ":2 :4 :5"},
		"UTF-16":         {utf16, ":1 :2 :3"},
		"list":           {"\ufeff[" + one + ",\n" + two + " , " + three + "]\n", "#1 #2 #3"},
		"indented rows":  {strings.ReplaceAll(one+"\n"+two+"\n"+three, ", ", ",\n  "), "#1 #2 #3"},
		"keyed":          {`{"set-1": {"model_patch": "é\n"}, "set-1": ` + two + `, "x": ` + three + "}", "#1 #2 #3"},
		"keyed, by list": {"{\n\"set-1\" : [" + one + "," + two + "],\n\"set-2\":\n" + three + "\n}", "#1 #2 #3"},
	} {
		t.Run(name, func(t *testing.T) {
			writeFiles(t, map[string]string{"p": c.content})
			_, got := contents(t, bugs("set:1", "set:2"), "p")
			labels := strings.Fields(c.labels)
			check(t, got, "set:1 p"+labels[0]+" é\n", "set:1 p"+labels[1]+" ", "set:2 p"+labels[2]+" ")
		})
	}
}

func TestBadRowsAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		one + "\n{\"instance_id\": \n" + two + "\n[]":           `(?s)line 2: not valid JSON.*line 4: a prediction is an object`,
		`{"instance_id": "set-1", "model_pa` + "\n" + one:       `line 1: not valid JSON`,
		`{"instance_id": "set-1", "patch": "x"}`:                `line 1: model_patch is missing`,
		`{"model_patch": "x"}`:                                  `line 1: instance_id is missing`,
		`{"instance_id": 1, "model_patch": "x"}`:                `line 1: instance_id must be a string`,
		"[\n" + one + ",\n{\"model_patch\": [\"x\"]}]":          `line 3: model_patch must be a string or null`,
		"[\n" + one + ",\n" + two:                               `line 3: .*(cut short|not valid JSON)`,
		"[" + one + "]\n[]":                                     `line 2: text follows`,
		"{\n\"set-1\": \"a diff\"\n}":                           `line 2: a prediction is an object`,
		" \n":                                                   `no prediction`,
		"\n```json\n[\n]\n```":                                  `line 2: predictions start with [^\n]*$`,
		"{}\n" + strings.Repeat("x\n", 50):                      `(?s)line 10: [^\n]*\nand perhaps more$`,
		one + "\n" + strings.Repeat("x", MaxRowBytes+1):         `line 2: a prediction may be at most 32MiB`,
		"[\n\"" + strings.Repeat("x", MaxRowBytes+1<<20) + `"]`: `line 2: a prediction may be at most 32MiB`,
	} {
		writeFiles(t, map[string]string{"p.json": content})
		if _, err := index(t, bugs("set:1"), nil, "p.json"); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%.80q: got %v, want %s", content, err, want)
		}
	}
}

func TestMatching(t *testing.T) {
	writeFiles(t, map[string]string{
		"d/set-1.try10.diff": "a", "d/set-1.try2.diff": "b", "d/set_2/x.PATCH": "c", "d/set/2/y.diff": "d", "d/cart.diff": "e",
		"d/set-3.diff": "f", "d/what.diff": "g", "d/notes.txt": "h", "d/._cart.diff": "i", "d/.git/x.diff": "j",
		"p.jsonl": one + "\n" + `{"instance_id": "set-3", "model_patch": ""}` + "\n" + `{"instance_id": "no", "model_patch": ""}`,
	})
	set, got := contents(t, bugs("set:1", "set:2", "project:cart"), "d", "p.jsonl")
	check(t, got, "set:1 d/set-1.try2.diff b", "set:1 d/set-1.try10.diff a", "set:1 p.jsonl:1 é\n",
		"set:2 d/set/2/y.diff d", "set:2 d/set_2/x.PATCH c", "project:cart d/cart.diff e")
	check(t, set.Unselected, "d/set-3.diff", "p.jsonl:2 (set-3)")
	check(t, set.Unknown, "d/what.diff", "p.jsonl:3 (no)")
	check(t, set.Skipped, "d/._cart.diff", "d/notes.txt")

	if _, got = contents(t, bugs("set:9"), "d"); len(got) != 7 {
		t.Errorf("one selected bug got %q, want every diff", got)
	}
	_, got = contents(t, bugs("set:1", "project:cart"), "d/cart.diff", "d/what.diff", "gold", "-")
	check(t, got, "set:1 d/what.diff g", "set:1 gold ", "set:1 - piped",
		"project:cart d/cart.diff e", "project:cart d/what.diff g", "project:cart gold ", "project:cart - piped")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte("y\n"), len(p)/2+1)), nil
}

func TestLargePatches(t *testing.T) {
	writeFiles(t, map[string]string{"d/big.diff": "", "d/small.diff": "x"})
	if err := os.Truncate("d/big.diff", patch.MaxBytes+1); err != nil {
		t.Fatal(err)
	}
	_, got := contents(t, bugs("set:1"), "d")
	check(t, got, "set:1 d/big.diff too large: a patch may be at most 16MiB", "set:1 d/small.diff x")
	for _, arg := range []string{"d/big.diff", "-"} {
		if _, err := index(t, bugs("set:1"), endless{}, arg); err == nil || !strings.Contains(err.Error(), "at most 16MiB") {
			t.Errorf("%s: got %v", arg, err)
		}
	}
}

func TestChangedPatchesAreNoticed(t *testing.T) {
	writeFiles(t, map[string]string{"a.diff": "old"})
	set, _ := contents(t, bugs("set:1"), "a.diff", "-")
	if _, err := Index(t.Context(), set.Inputs, "keep", bugs("set:1")); err != nil {
		t.Errorf("unchanged inputs: %v", err)
	}
	if err := os.WriteFile("a.diff", []byte("new"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := set.ByBug["set:1"][0].Load(); err == nil {
		t.Error("a changed patch was loaded")
	}
	if _, err := Index(t.Context(), set.Inputs, "keep", bugs("set:1")); err == nil {
		t.Error("changed inputs were accepted")
	}
}

// FuzzRows checks that whatever is accepted can be read again from its place.
func FuzzRows(f *testing.F) {
	for _, seed := range []string{one + "\n" + two, "[" + one + "]", `{"k": [` + two + `], "l": ` + three + "}", "{\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = scanRows(bytes.NewReader(data), int64(len(data)), func(r row) error {
			if again, err := parseRow(data[r.offset : r.offset+r.size]); err != nil || again.diff != r.diff {
				t.Errorf("row %s reads again as %q (%v), not %q", r.label, again.diff, err, r.diff)
			}
			return nil
		})
	})
}
