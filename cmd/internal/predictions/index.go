package predictions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drydock/internal/clean"
	"drydock/internal/patch"
)

// Patch says where one patch is.
type Patch struct {
	// Name is the user's own: the argument, a file in its folder, or a row of its file.
	Name string
	// Model is the prediction's model_name_or_path.
	Model string
	// Gold stands for the bug's reference fix, which is not loaded from here.
	Gold bool
	// Refusal says why the patch cannot apply, where that is known without reading it.
	Refusal string

	path         string
	offset, size int64
	isRow        bool
	sum          [sha256.Size]byte
}

// Load reads the patch, and fails if it is no longer what Index saw.
func (p *Patch) Load() ([]byte, error) {
	data, err := readPart(p.path, p.offset, p.size)
	if err != nil {
		return nil, err
	}
	if p.isRow {
		r, _ := parseRow(data) // A row that no longer parses fails the comparison.
		data = []byte(r.diff)
	}
	if sha256.Sum256(data) != p.sum {
		return nil, fmt.Errorf("%s has changed since the run began", p.Name)
	}
	return data, nil
}

func readPart(path string, offset, size int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, size)
	n, err := f.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

// Set is the patches of one run.
type Set struct {
	// Inputs are those given to Index, with their digests.
	Inputs []Input
	// ByBug holds each selected bug's patches, in the order of the inputs.
	ByBug map[string][]*Patch
	Count int
	// Unselected and Unknown name the patches that are not judged: those for a bug
	// that is not selected, and those whose bug could not be told.
	Unselected, Unknown []string
	// Skipped names the files in folders that are not diffs.
	Skipped []string
}

type indexer struct {
	*Set
	bugs   *matcher
	digest hash.Hash
}

// Index reads every input once, to check it and to match its patches to bugs.
// keep is the folder that Resolve was given. An input that has a digest must still
// hold the same patches.
func Index(ctx context.Context, inputs []Input, keep string, bugs Bugs) (*Set, error) {
	x := &indexer{Set: &Set{ByBug: map[string][]*Patch{}}, bugs: newMatcher(bugs)}
	for _, in := range inputs {
		x.digest = sha256.New()
		path := in.Path
		if !filepath.IsAbs(path) {
			path = filepath.Join(keep, path)
		}
		if err := x.input(ctx, in, path); err != nil {
			return nil, fmt.Errorf("--patch %s: %w", in.Name, err)
		}
		digest := hex.EncodeToString(x.digest.Sum(nil))
		if in.Digest != "" && in.Digest != digest {
			return nil, fmt.Errorf("%s no longer holds the patches that the run began with; put them back, or start a new run, which reuses cached verdicts", path)
		}
		in.Digest = digest
		x.Inputs = append(x.Inputs, in)
	}
	return x.Set, nil
}

func (x *indexer) input(ctx context.Context, in Input, path string) error {
	switch in.Kind {
	case Gold:
		return x.add(&Patch{Name: in.Name, Gold: true}, x.bugs.Selected...)
	case Folder:
		return x.folder(ctx, in.Name, path)
	case Rows:
		return x.rows(ctx, in.Name, path)
	case Diff:
		p, err := diffFile(in.Name, path)
		if err != nil {
			return err
		}
		if id := x.bugs.path(in.Name); x.bugs.selected(id) {
			return x.add(p, id)
		}
		return x.add(p, x.bugs.Selected...)
	}
	return fmt.Errorf("unknown kind of input %q", in.Kind)
}

func (x *indexer) add(p *Patch, ids ...string) error {
	for _, id := range ids {
		x.ByBug[id] = append(x.ByBug[id], p)
		x.Count++
		x.digest.Write(fmt.Appendf(nil, "%q %q %x\n", id, p.Name, p.sum))
	}
	if x.Count+len(x.Unselected)+len(x.Unknown) > MaxPatches {
		return fmt.Errorf("a run may have at most %d patches; split them over several runs", MaxPatches)
	}
	return nil
}

// route adds p to the bug id, or records why it is not judged, under the name shown.
func (x *indexer) route(p *Patch, id, shown string) error {
	switch {
	case x.bugs.selected(id):
		return x.add(p, id)
	case id == "":
		x.Unknown = append(x.Unknown, shown)
	default:
		x.Unselected = append(x.Unselected, shown)
	}
	return x.add(p)
}

func diffFile(name, path string) (*Patch, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	p := &Patch{Name: name, path: path, size: info.Size()}
	if err := Diff.checkSize(p.size); err != nil {
		p.Refusal = err.Error()
		return p, nil
	}
	data, err := readPart(path, 0, p.size)
	p.sum = sha256.Sum256(data)
	return p, err
}

func (x *indexer) folder(ctx context.Context, name, root string) error {
	var files []string
	err := fs.WalkDir(os.DirFS(root), ".", func(rel string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case d.IsDir():
			return ctx.Err()
		}
		// "._NAME" is the metadata that macOS leaves beside a file in archives.
		if info, err := os.Stat(filepath.Join(root, rel)); err == nil && info.Mode().IsRegular() && isDiffName(rel) && !strings.HasPrefix(d.Name(), "._") {
			files = append(files, rel)
		} else {
			x.Skipped = append(x.Skipped, filepath.Join(name, rel))
		}
		if len(files)+len(x.Skipped) > MaxPatches {
			return fmt.Errorf("the folder holds more than %d files; split it over several runs", MaxPatches)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return errors.New("the folder holds no .diff or .patch file")
	}
	slices.SortFunc(files, naturally)
	for _, rel := range files {
		p, err := diffFile(filepath.Join(name, rel), filepath.Join(root, rel))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		id := x.bugs.Selected[0]
		if len(x.bugs.Selected) > 1 {
			id = x.bugs.path(filepath.Join(filepath.Base(root), rel))
		}
		if err := x.route(p, id, p.Name); err != nil {
			return err
		}
	}
	return nil
}

func (x *indexer) rows(ctx context.Context, name, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return scanRows(f, info.Size(), func(r row) error {
		p := &Patch{
			Name: name + r.label, Model: clean.Line(r.model, 200),
			path: path, offset: r.offset, size: r.size, isRow: true, sum: sha256.Sum256([]byte(r.diff)),
		}
		if len(r.diff) > patch.MaxBytes {
			p.Refusal = Diff.checkSize(int64(len(r.diff))).Error()
		}
		shown := fmt.Sprintf("%s (%s)", p.Name, clean.Line(r.instance, 100))
		return cmp.Or(ctx.Err(), x.route(p, x.bugs.name(r.instance), shown))
	})
}

// naturally orders names as people count: "2.diff" comes before "10.diff".
func naturally(a, b string) int {
	digits := func(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
	for a != "" && b != "" {
		m, n := digits(a), digits(b)
		if m == 0 || n == 0 {
			m, n = 1, 1
		}
		if c := cmp.Or(cmp.Compare(m, n), strings.Compare(a[:m], b[:n])); c != 0 {
			return c
		}
		a, b = a[m:], b[n:]
	}
	return strings.Compare(a, b)
}
