package project

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/gitcache"
	"drydock/internal/text"
	"drydock/internal/tree"
)

// limits bound a snapshot, which is held in memory.
type limits struct {
	files           int
	fileSize, total int64
}

var defaultLimits = limits{files: 100_000, fileSize: 128 << 20, total: 1 << 30}

// add counts a file against the limits.
func (l *limits) add(name string, size int64) error {
	const next = "list what the tests do not need in .gitignore, or set source in " + configName + " to a smaller folder"
	l.files, l.total = l.files-1, l.total-size
	switch {
	case size > l.fileSize:
		return fmt.Errorf("%s has %d MiB, and a project's file may have %d; %s", name, size>>20, l.fileSize>>20, next)
	case l.files < 0 || l.total < 0:
		return fmt.Errorf("the project passes the limit of %d files or %d MiB at %s; %s", defaultLimits.files, defaultLimits.total>>20, name, next)
	}
	return nil
}

var (
	// private matches what stays out whatever git says: history, secrets, Drydock's
	// own files, and diffs at the top, which may be the fix or a candidate for it.
	private = regexp.MustCompile(`(?i)(^|/)(\.git|\.hg|\.svn|\.env|\.env\.[^/]*|\.envrc|bug\.toml|drydock\.toml)(/|$)|^[^/]*\.(diff|patch)$`)
	// litter matches caches and editors' copies, which may hold code from before or after the bug.
	litter = regexp.MustCompile(`(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.tox|\.nox|\.eggs|\.hypothesis|\.ipynb_checkpoints|\.cache|` +
		`\.gradle|\.idea|\.history|node_modules|htmlcov|[^/]*\.egg-info|\.DS_Store|\.coverage|[^/]*(\.(py[co]|orig|rej|sw[op])|~))$`)
	outputFolders = []string{"build", "dist", "target", "out"}
	buildFiles    = []string{"setup.py", "pyproject.toml", "pom.xml", "build.gradle", "build.gradle.kts", "build.xml"}
)

// isRunFolder reports whether dir holds Drydock's results. has tells whether a path exists.
func isRunFolder(dir string, has func(string) bool) bool {
	return dir != "." && !has(dir+"/__init__.py") && (dir == "results" || has(dir+"/run.json"))
}

// isGenerated reports whether dir is a virtual environment or a build's output.
func isGenerated(dir string, has func(string) bool) bool {
	if has(dir+"/pyvenv.cfg") || has(dir+"/conda-meta") || has(dir+"/bin/activate_this.py") {
		return true
	}
	parent := path.Dir(dir)
	return slices.Contains(outputFolders, path.Base(dir)) && !has(dir+"/__init__.py") &&
		(parent == "." || slices.ContainsFunc(buildFiles, func(name string) bool { return has(parent + "/" + name) }))
}

// walker takes the snapshot of a folder.
type walker struct {
	root string
	left limits
	// tracked has the files that git tracks, and their folders. As for git, no
	// ignore rule applies to them.
	tracked map[string]bool
	// bySubmodule has those of them that a submodule tracks.
	bySubmodule map[string]bool
	tree        tree.Tree
	// onlyBySubmodule lists the paths that would otherwise have been left out.
	onlyBySubmodule []string
}

// snapshot reads root, a path without links, leaving out what docs/bugs.md lists. It also
// returns the paths that are there only because a submodule tracks them.
func snapshot(ctx context.Context, root string, l limits) (tree.Tree, []string, error) {
	w := &walker{root: root, left: l, tracked: map[string]bool{}, bySubmodule: map[string]bool{}, tree: tree.Tree{}}
	w.track(ctx, ".")
	if err := w.walk(ctx, ".", w.rules(".", ".git/info/exclude"), false); err != nil {
		return nil, nil, fmt.Errorf("snapshot of %s: %w", root, err)
	}
	dropStrayLinks(w.tree)
	return w.tree, w.onlyBySubmodule, nil
}

// track notes the files that git tracks in dir, which is the top or a submodule.
func (w *walker) track(ctx context.Context, dir string) {
	for _, p := range gitcache.Tracked(ctx, filepath.Join(w.root, dir)) {
		for p = path.Join(dir, p); p != "." && !w.tracked[p]; p = path.Dir(p) {
			w.tracked[p], w.bySubmodule[p] = true, dir != "."
		}
	}
}

func (w *walker) has(p string) bool {
	_, err := os.Lstat(filepath.Join(w.root, p))
	return err == nil
}

func (w *walker) rules(dir, file string) ignoreRules {
	file = filepath.Join(w.root, dir, file)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := text.Read(file) // If it cannot be read, the walk says so on reaching it.
	return parseIgnore(dir, content)
}

// walk reads dir. In an ignored one, it takes only what git tracks.
func (w *walker) walk(ctx context.Context, dir string, rules ignoreRules, ignored bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(w.root, dir))
	if err != nil {
		return fmt.Errorf("%w; make it readable, or list it in .gitignore", err)
	}
	if w.tracked[dir] && w.has(dir+"/.git") {
		w.track(ctx, dir)
	}
	rules = slices.Concat(rules, w.rules(dir, ".gitignore"))
	for _, e := range entries {
		p := path.Join(dir, e.Name())
		unwanted := ignored || litter.MatchString(p) || rules.ignore(p, e.IsDir()) || e.IsDir() && isGenerated(p, w.has)
		if unwanted && w.bySubmodule[p] {
			w.onlyBySubmodule = append(w.onlyBySubmodule, p)
		}
		switch {
		case private.MatchString(p) || unwanted && !w.tracked[p]:
		case e.IsDir():
			if !isRunFolder(p, w.has) {
				err = w.walk(ctx, p, rules, unwanted)
			}
		case e.Type()&fs.ModeSymlink != 0:
			err = w.link(p)
		case e.Type().IsRegular():
			err = w.file(p, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) file(p string, e fs.DirEntry) error {
	info, err := e.Info()
	if err != nil {
		return err
	}
	if err := w.left.add(p, info.Size()); err != nil {
		return err
	}
	data, err := os.ReadFile(filepath.Join(w.root, p))
	if err != nil {
		return fmt.Errorf("%w; make it readable, or list it in .gitignore", err)
	}
	w.tree[p] = tree.File{Data: data, Mode: tree.ModeOf(info.Mode())}
	return nil
}

// link records a link by where it ends, relative to its folder, so that it holds no path of the host.
func (w *walker) link(p string) error {
	full := filepath.Join(w.root, p)
	if target, err := filepath.EvalSymlinks(full); err == nil {
		if inside, _ := filepath.Rel(w.root, target); filepath.IsLocal(inside) {
			rel, _ := filepath.Rel(filepath.Dir(full), target)
			w.tree[p] = tree.File{Data: []byte(rel), Mode: tree.Symlink}
		}
	}
	return w.left.add(p, 0)
}

// dropStrayLinks removes the links that do not end at a file or folder of the tree.
func dropStrayLinks(t tree.Tree) {
	var stray []string
	for p, f := range t {
		if f.IsLink() && !endsInside(t, p) {
			stray = append(stray, p)
		}
	}
	for _, p := range stray {
		delete(t, p)
	}
}

func endsInside(t tree.Tree, link string) bool {
	at, rest := ".", strings.Split(link, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		switch f := t[next]; {
		case next == ".." || f.IsLink() && (hops > 40 || path.IsAbs(string(f.Data))):
			return false
		case f.IsLink():
			hops, rest = hops+1, append(strings.Split(string(f.Data), "/"), rest...)
		default:
			at = next
		}
	}
	return at == "." || t.Has(at) || len(t.Sub(at)) > 0
}

// prune makes a commit's tree what a snapshot of its checkout would be.
func prune(t tree.Tree, l limits) error {
	whole := maps.Clone(t)
	for _, p := range whole.Paths() {
		drop := private.MatchString(p)
		for dir := path.Dir(p); !drop && dir != "."; dir = path.Dir(dir) {
			drop = isRunFolder(dir, whole.Has)
		}
		if drop {
			delete(t, p)
		} else if err := l.add(p, int64(len(t[p].Data))); err != nil {
			return err
		}
	}
	dropStrayLinks(t)
	return nil
}
