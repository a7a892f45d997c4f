package defects4j

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"drydock/bench"
	"drydock/internal/gitcache"
	"drydock/internal/patch"
	"drydock/internal/text"
	"drydock/internal/tree"
)

// breakage returns the dataset's patch, which turns the fixed tree into the buggy one.
func (e *entry) breakage() (*patch.Patch, []byte, error) {
	diff, err := text.ReadBytes(e.patchFile())
	if err != nil {
		return nil, nil, err
	}
	p, err := patch.Parse(diff)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w; %s", e.patchFile(), err, restore)
	}
	return p, diff, nil
}

// fix returns the reference fix as a diff against the buggy tree.
func (e *entry) fix(buggy tree.Tree) ([]byte, error) {
	p, _, err := e.breakage()
	if err != nil {
		return nil, err
	}
	changes, _, err := p.Reverse().Apply(buggy)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be undone on the buggy tree: %w", e.patchFile(), err)
	}
	return patch.Format(changes), nil
}

// size measures the stored patch, since a size is the same in both directions.
func (e *entry) size() (bench.Size, error) {
	_, diff, err := e.breakage()
	if err != nil {
		return bench.Size{}, err
	}
	return bench.SizeOf(diff)
}

// fullSize counts the methods too, if the patched files can be read from a git
// repository as they are before the framework's hooks.
func (e *entry) fullSize(ctx context.Context) (bench.Size, error) {
	if r := e.excerpt(ctx); r != nil {
		return r.Size()
	}
	return e.size()
}

var patchedFile = regexp.MustCompile(`(?m)^--- (\S+)`)

// excerpt returns the buggy version of the patched files with their fix, or nil.
func (e *entry) excerpt(ctx context.Context) *bench.Recipe {
	p, diff, err := e.breakage()
	if err != nil || e.subversion {
		return nil
	}
	repo, ok := gitcache.At(e.bundled())
	if !ok {
		if repo, err = e.repos.Find(ctx, e.url); err != nil {
			return nil
		}
	}
	var names []string
	for _, m := range patchedFile.FindAllSubmatch(diff, -1) {
		// The framework tries the names with up to two folders stripped.
		parts := strings.Split(strings.TrimLeft(string(m[1]), "/"), "/")
		for strip := range min(3, len(parts)) {
			names = append(names, strings.Join(parts[strip:], "/"))
		}
	}
	files, err := repo.Tree(ctx, e.fixed, names...)
	if err != nil {
		return nil
	}
	changes, _, err := p.Apply(files)
	if err != nil {
		return nil
	}
	buggy := tree.Tree{}
	for i, c := range changes {
		if c.New != nil {
			buggy[c.Path] = *c.New
		}
		changes[i].Old, changes[i].New = c.New, c.Old
	}
	return &bench.Recipe{Tree: buggy, Fix: patch.Format(changes)}
}
