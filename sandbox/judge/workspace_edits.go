package judge

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode"

	"drydock/internal/patch"
	"drydock/internal/tree"
)

// A workspace's new files are kept on the host up to maxNewFiles, and maxEditedBytes in all.
const maxNewFiles, maxEditedBytes = 2000, patch.MaxBytes / 2

// buildFolders hold what Maven and Gradle write, at any depth.
var buildFolders = []string{"target", "build", ".gradle"}

// edits is the host's record of what has been done to a workspace's tree.
type edits struct {
	policy *policy
	// files holds those that are not as in the bug's tree. A deleted one is nil.
	files map[string]*tree.File
	// before holds what files were when the last delta was taken.
	before map[string]*tree.File
	// folders are those of the bug's tree.
	folders set
}

func newEdits(p *policy) *edits {
	return &edits{policy: p, files: map[string]*tree.File{}, before: map[string]*tree.File{}, folders: groupsOf(p.recipe.Tree.Paths())}
}

func (e *edits) original(path string) *tree.File {
	if f, ok := e.policy.recipe.Tree[path]; ok {
		return &f
	}
	return nil
}

func (e *edits) file(path string) *tree.File {
	if f, edited := e.files[path]; edited {
		return f
	}
	return e.original(path)
}

func isSame(a, b *tree.File) bool {
	return a == b || a != nil && b != nil && a.Mode == b.Mode && bytes.Equal(a.Data, b.Data)
}

func (e *edits) put(path string, f *tree.File) {
	if _, noted := e.before[path]; !noted {
		e.before[path] = e.file(path)
	}
	if e.files[path] = f; isSame(f, e.original(path)) {
		delete(e.files, path)
	}
}

// take records what a container says has changed, which is no more than the agent's word.
func (e *edits) take(changes []boxChange) {
	size := 0
	for _, f := range e.files {
		if f != nil {
			size += len(f.Data)
		}
	}
	for _, c := range changes {
		old, isKnown := e.original(c.Path), e.file(c.Path) != nil
		switch {
		case !fs.ValidPath(c.Path) || !isPlain(c.Path) || strings.ContainsFunc(c.Path, unicode.IsControl) || old != nil && old.IsLink():
		case c.Delete:
			e.put(c.Path, nil)
		case old == nil && (c.Built || e.isLitter(c.Path)):
		case old == nil && !isKnown && (len(e.files) >= maxNewFiles || size+len(c.Data) > maxEditedBytes):
		default:
			size += len(c.Data)
			e.put(c.Path, &tree.File{Data: c.Data, Mode: tree.ModeOf(fs.FileMode(c.Mode).Perm())})
		}
	}
}

// isLitter reports whether a new file is one that a tool has left.
func (e *edits) isLitter(path string) bool {
	parts := strings.Split(path, "/")
	for i, part := range parts[:len(parts)-1] {
		isNew := !e.folders[strings.Join(parts[:i+1], "/")]
		if isNew && (slices.Contains(buildFolders, part) || strings.HasSuffix(part, ".egg-info")) {
			return true
		}
	}
	return e.policy.isLitter(path)
}

func (e *edits) undoAll() {
	for path := range e.files {
		e.put(path, e.original(path))
	}
}

// since returns how some files have changed from what each was.
func (e *edits) since(paths []string, was func(path string) *tree.File) (changes []patch.Change) {
	for _, path := range paths {
		if old, now := was(path), e.file(path); !isSame(old, now) {
			changes = append(changes, patch.Change{Path: path, Old: old, New: now})
		}
	}
	return changes
}

func (e *edits) changes() []patch.Change {
	return e.since(slices.Sorted(maps.Keys(e.files)), e.original)
}

func (e *edits) diff() []byte { return patch.Format(e.changes()) }

// takeDelta returns the diff of all that has been put since it was last called.
func (e *edits) takeDelta() []byte {
	defer clear(e.before)
	return patch.Format(e.since(slices.Sorted(maps.Keys(e.before)), func(path string) *tree.File { return e.before[path] }))
}

func (e *edits) redo(delta []byte) error {
	if len(delta) == 0 {
		return nil
	}
	var changes []patch.Change
	parsed, err := patch.Parse(delta)
	if err == nil {
		changes, _, err = parsed.Apply(patched(e.policy.recipe.Tree, e.changes()))
	}
	if err != nil {
		return fmt.Errorf("restore the workspace: %w", err)
	}
	for _, c := range changes {
		e.put(c.Path, c.New)
	}
	clear(e.before)
	return nil
}
