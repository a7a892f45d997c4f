package patch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"drydock/internal/store"
	"drydock/internal/tree"
)

// ErrAlreadyWritten means that a folder has the patch already.
var ErrAlreadyWritten = errors.New("the files already have the patch")

// Marks identify each file of a patch by the digests of its content before and after.
// A file that does not exist has an empty one.
type Marks map[string][2]string

// MarksOf returns the marks of a diff against the tree that it was made for.
func MarksOf(diff []byte, t tree.Tree) (Marks, error) {
	changes, err := changesOf(diff, t)
	marks := Marks{}
	for _, c := range changes {
		marks[c.Path] = [2]string{mark(c.Old), mark(c.New)}
	}
	return marks, err
}

func changesOf(diff []byte, t tree.Tree) ([]Change, error) {
	p, err := Parse(diff)
	if err != nil {
		return nil, err
	}
	changes, _, err := p.Apply(t)
	return changes, err
}

func mark(f *tree.File) string {
	if f == nil {
		return ""
	}
	return store.Key(f.Data)
}

// WriteTo applies a diff to the files in dir, if they are as the marks say they were,
// and returns their paths. After an error the folder is as before, unless the error says otherwise.
func WriteTo(dir string, diff []byte, marks Marks) ([]string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f := &folder{root: root, marks: marks, staged: map[string]string{}}
	before, err := f.unchanged()
	if err != nil {
		return nil, err
	}
	changes, err := changesOf(diff, before)
	if err != nil || len(changes) != len(marks) || slices.ContainsFunc(changes, func(c Change) bool { return mark(c.New) != marks[c.Path][1] }) {
		return nil, errors.New("the diff is not the one that was judged")
	}
	defer f.tidy()
	for _, c := range changes {
		if err := f.stage(c); err != nil {
			return nil, store.Explain(fmt.Errorf("write %s: %w", c.Path, err))
		}
	}
	// Writing took a moment, in which an editor may have saved.
	if _, err := f.unchanged(); err != nil {
		return nil, err
	}
	if err := f.commit(changes); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(marks)), nil
}

// folder is a patch on its way to disk.
type folder struct {
	root  *os.Root
	marks Marks
	// staged holds each file's new content, under another name in the same folder.
	staged map[string]string
	// made lists what was created on the way, for tidy to remove in reverse.
	made []string
}

// unchanged reads the patch's files, and fails if any is not as it was.
func (f *folder) unchanged() (tree.Tree, error) {
	t, written := tree.Tree{}, true
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(f.marks)) {
		now := ""
		switch info, err := f.root.Lstat(name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case !info.Mode().IsRegular():
			now = "no plain file"
		default:
			data, err := f.root.ReadFile(name)
			if err != nil {
				return nil, err
			}
			t[name] = tree.File{Data: data, Mode: tree.ModeOf(info.Mode())}
			now = mark(new(t[name]))
		}
		if written = written && now == f.marks[name][1]; now != f.marks[name][0] {
			changed = append(changed, name)
		}
	}
	switch {
	case len(changed) == 0:
		return t, nil
	case written:
		return nil, ErrAlreadyWritten
	}
	return nil, fmt.Errorf("%s changed after the repair began", strings.Join(changed, ", "))
}

// stage writes a file's new content beside it, with its permissions.
func (f *folder) stage(c Change) error {
	if c.New == nil {
		return nil
	}
	if c.New.IsLink() {
		return errors.New("it is a link")
	}
	perm := c.New.Mode.Perm()
	if info, err := f.root.Lstat(c.Path); err == nil && c.Old.Mode == c.New.Mode {
		perm = info.Mode().Perm()
	}
	if err := f.makeFolder(path.Dir(c.Path)); err != nil {
		return err
	}
	name := f.spare(c.Path)
	file, err := f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	f.staged[c.Path] = name
	if _, err = file.Write(c.New.Data); err == nil && c.Old != nil {
		err = file.Chmod(perm) // Only a new file follows the umask.
	}
	return errors.Join(err, file.Sync(), file.Close())
}

func (f *folder) makeFolder(dir string) error {
	if _, err := f.root.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := f.makeFolder(path.Dir(dir)); err != nil {
		return err
	}
	err := f.root.Mkdir(dir, 0o755)
	if err == nil {
		f.made = append(f.made, dir)
	}
	return err
}

// spare returns an unused name beside a file.
func (f *folder) spare(name string) string {
	spare := path.Join(path.Dir(name), store.TempPrefix+rand.Text())
	f.made = append(f.made, spare)
	return spare
}

// commit puts the staged files in place by renaming alone, which can be undone on a full disk too.
func (f *folder) commit(changes []Change) error {
	var done [][2]string
	move := func(from, to string) error {
		err := f.root.Rename(from, to)
		if err == nil {
			done = append(done, [2]string{from, to})
		}
		return err
	}
	for _, c := range changes {
		var err error
		if c.Old != nil {
			err = move(c.Path, f.spare(c.Path))
		}
		if err == nil && c.New != nil {
			err = move(f.staged[c.Path], c.Path)
		}
		if err == nil {
			continue
		}
		err = fmt.Errorf("replace %s: %w", c.Path, err)
		for _, m := range slices.Backward(done) {
			if undo := f.root.Rename(m[1], m[0]); undo != nil {
				f.made = nil // The spare names now hold the user's files.
				err = fmt.Errorf("%w; and %s could not be moved back to %s", err, m[1], m[0])
			}
		}
		return err
	}
	return nil
}

// tidy removes spare files, and the new folders that stayed empty.
func (f *folder) tidy() {
	for _, name := range slices.Backward(f.made) {
		_ = f.root.Remove(name)
	}
}
