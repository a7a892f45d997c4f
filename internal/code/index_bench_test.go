package code

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"drydock/internal/code/syntax"
	"drydock/internal/tree"
)

var benchTree = flag.String("tree", "../../examples", "the `folder` that BenchmarkIndex takes its source files from")

const benchLines = 500_000

// largeTree returns half a million lines: the folder's files in order, and over again
// with a changed last line for as long as they fall short.
func largeTree(b *testing.B) tree.Tree {
	t, lines := tree.Tree{}, 0
	folder := os.DirFS(*benchTree)
	for round := 0; lines < benchLines; round++ {
		err := fs.WalkDir(folder, ".", func(path string, d fs.DirEntry, err error) error {
			lang := syntax.LanguageOf(path)
			if err != nil || d.IsDir() || lang == nil || lines >= benchLines {
				return err
			}
			data, err := fs.ReadFile(folder, path)
			lines += bytes.Count(data, []byte("\n"))
			t[fmt.Sprintf("%d/%s", round, path)] = tree.File{Data: fmt.Appendf(data, "\n%s %d\n", lang.LineComment, round)}
			return err
		})
		if err != nil || lines == 0 {
			b.Fatalf("no source in %s: %v", *benchTree, err)
		}
	}
	return t
}

func BenchmarkIndex(b *testing.B) {
	t, dir := largeTree(b), ""
	build := func(b *testing.B) Stats {
		x, err := NewIndex(b.Context(), t, dir)
		if err != nil {
			b.Fatal(err)
		}
		stats := x.Stats()
		b.ReportMetric(float64(stats.Lines), "lines")
		b.ReportMetric(float64(stats.Parsed), "parsed")
		b.ReportMetric(float64(len(stats.Skipped)), "skipped")
		return stats
	}
	root := b.TempDir()
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			dir, _ = os.MkdirTemp(root, "")
			build(b)
		}
	})
	b.Run("warm", func(b *testing.B) {
		if dir == "" {
			dir = root
			build(b)
		}
		for b.Loop() {
			build(b)
		}
	})
}
