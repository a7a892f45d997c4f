package rows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/gitcache/gittest"
)

func read(path string) (cells []map[string]string, bad []string, err error) {
	err = Read(path, []string{"id", "text", "files"}, func(row Row) {
		if row.Err != nil {
			bad = append(bad, filepath.Base(row.Place))
		} else {
			cells = append(cells, row.Cells)
		}
	})
	return cells, bad, err
}

// pyarrow 27 wrote the files in testdata, from the same three rows.
func TestEveryContainerGivesTheSameRows(t *testing.T) {
	lines := []string{`{"id":1,"text":"é\r\nb","files":["a.py","b c.py"],"hint":"x"}`, `{"id":2,"text":null}`, `{"id":3,"text":"c","files":["d.go"]}`}
	want := []map[string]string{{"id": "1", "text": "é\r\nb", "files": `["a.py","b c.py"]`}, {"id": "2"}, {"id": "3", "text": "c", "files": `["d.go"]`}}
	dir := gittest.Write(t, t.TempDir(), map[string]string{
		"lines": "\ufeff" + strings.Join(lines, "\r\n\r\n"), "array": "[\n" + strings.Join(lines, ",\n") + "\n]",
		"indented": strings.ReplaceAll(strings.Join(lines, "\n"), "{", "{\n  "),
		"wrapped":  `{"data":[` + strings.Join(lines, ",") + "]}", "named": `{"a":` + lines[0] + `,"b":` + lines[1] + `,"c":` + lines[2] + "}",
	})
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, name := range []string{"snappy.parquet", "zstd.parquet", "stream.arrow", "file.arrow"} {
		files = append(files, filepath.Join("testdata", name))
	}
	for _, file := range files {
		got, bad, err := read(file)
		if diff := cmp.Diff(want, got); diff != "" || bad != nil || err != nil {
			t.Errorf("%s: %v, bad rows %v\n%s", file, err, bad, diff)
		}
		data, _ := os.ReadFile(file)
		cut := filepath.Join(gittest.Write(t, t.TempDir(), map[string]string{"cut": string(data[:len(data)/2])}), "cut")
		if _, bad, err := read(cut); err == nil && bad == nil {
			t.Errorf("half of %s was read without complaint", file)
		}
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	got, bad, err := read(filepath.Join(gittest.Write(t, t.TempDir(), map[string]string{"f": "{\"id\":\n\n{\"id\":1}\n[2]\n"}), "f"))
	if len(got) != 1 || strings.Join(bad, " ") != "f:1 f:4" || err != nil {
		t.Errorf("got %v, bad rows %v, %v", got, bad, err)
	}
}

func TestFiles(t *testing.T) {
	const state = `{"_data_files":[{"filename":"z.arrow"},{"filename":"a.arrow"}]}`
	for want, files := range map[string]map[string]string{
		"data/test-0.parquet data/test-1.parquet": {"data/test-0.parquet": "", "data/test-1.parquet": "", "data/train-0.parquet": "", "README.md": ""},
		"z.arrow a.arrow":                         {"state.json": state},
		"test/z.arrow test/a.arrow":               {"dataset_dict.json": "", "test/state.json": state, "test/a.arrow": "", "train/a.arrow": ""},
		"bugs.jsonl":                              {"bugs.jsonl": ""},
		"found: dev, train":                       {"dev.jsonl": "", "train.jsonl": ""},
		"outside its folder":                      {"state.json": `{"_data_files":[{"filename":"../x"}]}`},
	} {
		dir := gittest.Write(t, t.TempDir(), files)
		found, err := Files(dir, "test", false)
		if got := strings.ReplaceAll(strings.Join(found, " "), dir+"/", ""); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
