package condefects

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"drydock/bench"
	"drydock/bench/internal/dataset"
)

// TestsKey names the path of Test.zip, or of its unpacked folder, among the datasets' paths.
const TestsKey = "condefects-tests"

// A task's cases are held in memory and sent to each container. Past these
// limits the task is refused, as judging on a part could accept a wrong patch.
const (
	maxCases     = 2000
	maxTaskBytes = 512 << 20
)

// testStore holds CONTEST/LETTER/in/NAME and CONTEST/LETTER/out/NAME.
type testStore struct {
	path string
	open func() (fs.FS, error)
}

// findTests returns the tests that the user named, else those in the dataset's folder, else nil.
func findTests(src dataset.Source) (*testStore, error) {
	given := src.Data[TestsKey]
	candidates := []string{filepath.Join(src.Dir, "Test"), filepath.Join(src.Dir, "Test.zip")}
	if given != "" {
		if _, err := os.Stat(given); err != nil {
			return nil, fmt.Errorf("%s: %w; give the path of Test.zip or of its unpacked folder", TestsKey, err)
		}
		candidates = []string{filepath.Join(given, "Test"), filepath.Join(given, "Test.zip"), given}
	}
	for _, p := range candidates {
		if info, err := os.Stat(p); err == nil {
			return &testStore{path: p, open: sync.OnceValues(func() (fs.FS, error) { return openTests(p, info.IsDir()) })}, nil
		}
	}
	return nil, nil //nolint:nilnil // The tests are a separate download, and optional.
}

func openTests(p string, isDir bool) (fs.FS, error) {
	files := os.DirFS(p)
	if !isDir {
		// The archive stays open, since reading its index for each program would be slow.
		archive, err := zip.OpenReader(p)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; if its download was cut short, download it again", p, err)
		}
		files = archive
	}
	for _, dir := range []string{".", "Test", "Test/Test"} {
		if contests, _ := fs.Glob(files, path.Join(dir, "[aA][brgBRG][cC][0-9]*")); len(contests) > 0 {
			return fs.Sub(files, dir)
		}
	}
	return nil, fmt.Errorf("%s does not hold ConDefects' tests, which are laid out as Test/abc221/A/in/NAME and Test/abc221/A/out/NAME", p)
}

// cases returns the function that loads a task's cases, or nil if it has none.
func (s *testStore) cases(task string) (func() ([]bench.Case, error), error) {
	files, err := s.open()
	if err != nil {
		return nil, err
	}
	contest, letter, _ := strings.Cut(task, "_")
	letters := []string{strings.ToUpper(letter), letter}
	if letter == "h" {
		letters = append(letters, "Ex") // Many contests call their eighth task so.
	}
	for _, c := range []string{contest, strings.ToUpper(contest)} {
		for _, l := range letters {
			if inputs, _ := fs.ReadDir(files, path.Join(c, l, "in")); len(inputs) > 0 {
				return func() ([]bench.Case, error) {
					cases, err := readCases(files, path.Join(c, l), inputs, maxTaskBytes)
					if err != nil {
						return nil, fmt.Errorf("tests of %s in %s: %w", task, s.path, err)
					}
					return cases, nil
				}, nil
			}
		}
	}
	return nil, nil //nolint:nilnil // The user may have the tests of some contests only.
}

func readCases(files fs.FS, dir string, inputs []fs.DirEntry, limit int64) ([]bench.Case, error) {
	if len(inputs) > maxCases {
		return nil, fmt.Errorf("there are %d cases, and the limit is %d", len(inputs), maxCases)
	}
	left := limit
	read := func(name string) ([]byte, error) {
		f, err := files.Open(path.Join(dir, name))
		if err != nil {
			return nil, err
		}
		defer f.Close()
		data, err := io.ReadAll(io.LimitReader(f, left+1))
		if left -= int64(len(data)); left < 0 {
			return nil, fmt.Errorf("the cases are larger than the limit of %d MiB", limit>>20)
		}
		return data, err
	}
	var cases []bench.Case
	for _, in := range inputs {
		if in.IsDir() || strings.HasPrefix(in.Name(), ".") {
			continue
		}
		out := "out/" + in.Name()
		if _, err := fs.Stat(files, path.Join(dir, out)); err != nil && path.Ext(out) == ".in" {
			out = strings.TrimSuffix(out, ".in") + ".out"
		}
		c := bench.Case{Name: in.Name()}
		var err error
		if c.Input, err = read("in/" + in.Name()); err != nil {
			return nil, err
		}
		if c.Output, err = read(out); err != nil {
			return nil, fmt.Errorf("the expected output of %s: %w", in.Name(), err)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s/in has no files", dir)
	}
	return cases, nil
}
