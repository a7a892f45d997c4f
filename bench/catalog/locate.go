package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drydock/bench/internal/dataset"
	"drydock/bench/reports"
	"drydock/internal/gitcache"
	"drydock/internal/text"
)

// absolute also expands ~, which no shell has done in a file or after DATASET=.
func absolute(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = home + path[1:]
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func (k *kind) holds(dir string) bool {
	if k.isTable {
		return false
	}
	matches, _ := fs.Glob(os.DirFS(dir), k.marker)
	return len(matches) > 0
}

func kindAt(dir string) *kind {
	for i := range kinds {
		if kinds[i].holds(dir) {
			return &kinds[i]
		}
	}
	return nil
}

func (c *Catalog) checkData() error {
	known := Datasets()
	for _, k := range kinds {
		known = append(known, k.parts...)
	}
	known = slices.Compact(known)
	for _, name := range slices.Sorted(maps.Keys(c.opts.Data)) {
		if name != "" && !slices.Contains(known, name) && !reports.Selects(name) {
			return usagef("a path is given for %q, which is none of %s%s", name, strings.Join(known, ", "), text.Suggest(name, known))
		}
	}
	return nil
}

func (c *Catalog) cached(k *kind) string {
	return absolute(filepath.Join(c.opts.CacheDir, "datasets", k.name))
}

// shelf returns k's bugs. A failure is not remembered, as Fetch may cure it.
func (c *Catalog) shelf(ctx context.Context, k *kind) (*shelf, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if sh := c.shelves[k.name]; sh != nil {
		return sh, nil
	}
	sh, err := c.withPacked(ctx, k)
	if err == nil {
		err = c.overrideShelf(sh)
	}
	if err != nil {
		return nil, err
	}
	c.shelves[k.name] = sh
	return sh, nil
}

// load reads k's own files.
func (c *Catalog) load(ctx context.Context, k *kind) (*dataset.Listing, error) {
	dir, err := c.locate(ctx, k)
	if err != nil {
		return nil, err
	}
	listing, err := k.load(ctx, dataset.Source{Dir: dir, Repos: c.repos, CacheDir: c.opts.CacheDir, Data: c.opts.Data}, &c.opts)
	if err != nil {
		return nil, fmt.Errorf("read %s in %s: %w", k.title, dir, err)
	}
	if len(listing.Entries) == 0 {
		return nil, fmt.Errorf("%s in %s has no bugs; if a download was cut short, remove it and run `drydock fetch %s`", k.title, dir, k.name)
	}
	exported, _ := c.revisions.Load(dir)
	revision, _ := exported.(string)
	if repo, ok := gitcache.At(dir); ok {
		revision, _ = repo.Resolve(ctx, "HEAD") // A copy without history has none.
	}
	for _, e := range listing.Entries {
		e.Bug.Revision = revision
	}
	return listing, nil
}

var errAbsent = errors.New("is not at hand")

// locate returns the folder that holds k's files.
func (c *Catalog) locate(ctx context.Context, k *kind) (string, error) {
	if k.isTable {
		return c.locateTable(ctx, k)
	}
	path, named := c.opts.Data[k.name]
	if !named {
		path = c.opts.Data[""]
	}
	if path != "" {
		dir, err := c.files(ctx, path)
		if err != nil {
			return "", fmt.Errorf("the path for %s: %w; correct it, or run `drydock fetch %s`", k.title, err, k.name)
		}
		if k.holds(dir) {
			return dir, nil
		}
		if named || kindAt(dir) == nil || !k.holds(c.cached(k)) {
			return "", k.wrongFolder(path, dir)
		}
	}
	if dir := c.cached(k); k.holds(dir) {
		return dir, nil
	}
	return "", fmt.Errorf("%s %w; run `drydock fetch %s`, or name your clone with --data %[3]s=PATH", k.title, errAbsent, k.name)
}

// files returns path if it is a folder of files, and for a bare repository a copy of its HEAD.
func (c *Catalog) files(ctx context.Context, path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s does not exist", path)
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file, not a folder", path)
	}
	repo, ok := gitcache.At(path)
	if !ok || repo.Dir() != path {
		return path, nil
	}
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return "", fmt.Errorf("the repository %s has no commit at HEAD", path)
	}
	dir := absolute(filepath.Join(c.opts.CacheDir, "datasets", "commit-"+head[:16]))
	c.revisions.Store(dir, head)
	return dir, repo.Export(ctx, head, dir)
}

func (k *kind) wrongFolder(path, dir string) error {
	if other := kindAt(dir); other != nil {
		return fmt.Errorf("%s holds %s, not %s; give --data %s=PATH, or run `drydock fetch %[4]s`", path, other.title, k.title, k.name)
	}
	near := []string{filepath.Dir(path), filepath.Dir(filepath.Dir(path))}
	entries, _ := os.ReadDir(path)
	for _, e := range entries {
		near = append(near, filepath.Join(path, e.Name()))
	}
	next := fmt.Sprintf("give the top folder of a complete clone of %s, or run `drydock fetch %s`", k.url, k.name)
	if i := slices.IndexFunc(near, k.holds); i >= 0 {
		next = fmt.Sprintf("did you mean %s?", near[i])
	}
	return fmt.Errorf("%s does not hold %s (it has no %s); %s", path, k.title, k.marker, next)
}

// download clones k, unless it is at hand, to the user's path for it if that is new or empty.
func (c *Catalog) download(ctx context.Context, k *kind, alone bool) error {
	path, named := c.opts.Data[k.name]
	if !named {
		path = c.cached(k)
		if given := c.opts.Data[""]; given != "" {
			if dir, err := c.files(ctx, given); err == nil && k.holds(dir) || alone && (err != nil || kindAt(dir) == nil) {
				path = given
			}
		}
	}
	if entries, _ := os.ReadDir(path); len(entries) > 0 {
		return nil
	}
	c.opts.Progress(fmt.Sprintf("cloning %s into %s", k.url, path))
	if err := gitcache.Checkout(ctx, k.url, k.revision, path); err != nil {
		return fmt.Errorf("download %s: %w; without access to %s, copy a clone here and name it with --data %s=PATH", k.title, err, k.url, k.name)
	}
	return nil
}
