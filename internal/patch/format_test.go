package patch

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"drydock/internal/tree"
)

func TestMain(m *testing.M) {
	// A fixed seed makes a failure repeat; -rapid.seed on the command line overrides it.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func changesBetween(before, after tree.Tree) []Change {
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changes []Change
	for _, name := range all.Paths() {
		c := Change{Path: name}
		if f, ok := before[name]; ok {
			c.Old = &f
		}
		if f, ok := after[name]; ok {
			c.New = &f
		}
		changes = append(changes, c)
	}
	return changes
}

func TestWhatFormatWritesApplies(t *testing.T) {
	line := rapid.SampledFrom([]string{"a\n", "a\n", "b\n", "c\n", "\n", "a\r\n", "\r\n", "\r", "x", "-- a\n", "++ b\n", "@@ -1 +1 @@\n", "- Item\n", "```\n", "\\ x\n", "\xe9\n", bom, " diff --git a b\n"})
	file := rapid.Custom(func(t *rapid.T) tree.File {
		text := strings.Join(rapid.SliceOfN(line, 0, 80).Draw(t, "lines"), "")
		return tree.File{Data: []byte(text), Mode: tree.ModeOf(os.FileMode(rapid.Uint32Range(0o677, 0o700).Draw(t, "mode")))}
	})
	trees := rapid.MapOfN(rapid.SampledFrom([]string{"f", "a/f", "b/f", "x y", `q"`, "é"}), file, 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		before, after := tree.Tree(trees.Draw(t, "before")), tree.Tree(trees.Draw(t, "after"))
		diff := Format(changesBetween(before, after))
		if before.Digest() == after.Digest() {
			if len(diff) > 0 {
				t.Fatalf("equal trees give %q", diff)
			}
			return
		}
		got, notes, err := patched(before, string(diff))
		if err != nil || got.Digest() != after.Digest() {
			t.Fatalf("%q gives %q, %q, %v", diff, got, notes, err)
		}
	})
}

func TestReverse(t *testing.T) {
	before := treeOf(files{"f.py": five, "gone": "x\n", "bin": "\x00a"})
	after := treeOf(files{"f.py": "zero\n" + changed + "end", "new": "y\n", "bin": "\x00b"})
	p, err := Parse(Format(changesBetween(before, after)))
	if err != nil {
		t.Fatal(err)
	}
	changes, _, err := p.Reverse().Apply(after)
	if want := Format(changesBetween(after, before)); err != nil || !bytes.Equal(Format(changes), want) {
		t.Errorf("got %q, %v; want %q", Format(changes), err, want)
	}
}

// TestAgreesWithGit has git apply our diff, and then applies git's own.
func TestAgreesWithGit(t *testing.T) {
	var large []byte
	for i := range 5000 {
		large = append(large, byte(i*i%251), byte(i/7%256))
	}
	before := treeOf(files{
		"f.py": five + five + five, "a b.py": crlf(five), "é\".py": "a", "gone": "x\n", "void": "", "run": "r\n",
		"moved": "1\n2\n3\n4\n", "large.bin": string(large), "gone.bin": "\x00\x01",
	})
	after := treeOf(files{
		"f.py": changed + five + changed, "a b.py": crlf(changed), "é\".py": "b", "d/new": "\xe9\n", "d/empty": "",
		"d/moved": "1\n2\n3\n4\n", "large.bin": string(large) + "more", "new.bin": "\x00\x02",
	})
	after["run"] = tree.File{Data: []byte("r\n"), Mode: tree.Executable}

	dir := t.TempDir()
	git := func(stdin []byte, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Stdin = dir, bytes.NewReader(stdin)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	for name, f := range before {
		if err := os.WriteFile(filepath.Join(dir, name), f.Data, f.Mode); err != nil {
			t.Fatal(err)
		}
	}
	git(nil, "init", "-q")
	git(nil, "add", ".")
	old := strings.TrimSpace(git(nil, "write-tree"))
	git(Format(changesBetween(before, after)), "apply", "--index")
	theirs := git(nil, "diff", "--cached", "--binary", "-C", old)
	for _, want := range []string{"\ndelta ", "\nrename from moved", "\nnew mode 100755"} {
		if !strings.Contains(theirs, want) {
			t.Errorf("git's diff has no %q:\n%s", want, theirs)
		}
	}
	if got, _, err := patched(before, theirs); err != nil || got.Digest() != after.Digest() {
		t.Errorf("git's diff does not give the tree (%v):\n%s", err, theirs)
	}
}

func TestManyScatteredChangesStayApart(t *testing.T) {
	var old, edited strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&old, "line %d\n\n", i)
		if i%10 == 0 {
			i = -i - 1
		}
		fmt.Fprintf(&edited, "line %d\n\n", i)
	}
	before, after := treeOf(files{"f": old.String()}), treeOf(files{"f": edited.String()})
	changes := changesBetween(before, after)
	if spans := Spans(changes); len(spans) != 300 {
		t.Errorf("got %d spans, want 300", len(spans))
	}
	if got, _, err := patched(before, string(Format(changes))); err != nil || got.Digest() != after.Digest() {
		t.Errorf("the diff does not give the file: %v", err)
	}
}
