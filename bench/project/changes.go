package project

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"drydock/internal/patch"
	"drydock/internal/tree"
)

// compare returns the changes that turn one tree into another.
func compare(from, to tree.Tree) []patch.Change {
	both := maps.Clone(from)
	maps.Copy(both, to)
	var changes []patch.Change
	for _, path := range both.Paths() {
		c := patch.Change{Path: path}
		if file, ok := from[path]; ok {
			c.Old = &file
		}
		if file, ok := to[path]; ok {
			c.New = &file
		}
		if c.Old == nil || c.New == nil || c.Old.Mode != c.New.Mode || !bytes.Equal(c.Old.Data, c.New.Data) {
			changes = append(changes, c)
		}
	}
	return changes
}

// changed returns a copy of the tree with the changes made.
func changed(t tree.Tree, changes []patch.Change) tree.Tree {
	t = maps.Clone(t)
	for _, c := range changes {
		if c.New == nil {
			delete(t, c.Path)
		} else {
			t[c.Path] = *c.New
		}
	}
	return t
}

// changesLink reports whether a change is one that no diff may make.
func changesLink(c patch.Change) bool {
	return c.Old != nil && c.Old.IsLink() || c.New != nil && c.New.IsLink()
}

// splitFix parts a fix's changes to the tests from the rest.
func splitFix(t tree.Tree, l language, changes []patch.Change) (tests, rest []patch.Change) {
	both := changed(t, changes)
	maps.Copy(both, t)
	isTest := l.testFiles(both)
	for _, c := range changes {
		if isTest(c.Path) {
			tests = append(tests, c)
		} else {
			rest = append(rest, c)
		}
	}
	return tests, rest
}

// takeFix returns the reference fix, or nil, and moves what that changes among the tests into the source.
func (c *config) takeFix(ctx context.Context, s *source, l language, diff []byte) ([]byte, error) {
	if c.FixCommit != "" {
		return c.takeFixCommit(ctx, s, l)
	}
	if c.Fix == "" {
		return nil, nil
	}
	parsed, err := patch.Parse(diff)
	if err != nil {
		return nil, c.errorf("fix", "fix %q: %w", c.Fix, err)
	}
	changes, _, err := parsed.Apply(s.tree)
	if err != nil {
		// The source may have the fix's tests already.
		var restErr error
		if changes, _, restErr = parsed.Without(s.tree, l.testFiles(s.tree)).Apply(s.tree); restErr != nil || len(changes) == 0 {
			return nil, c.errorf("fix", "fix %q does not apply to the source, which must still have the bug: %w", c.Fix, err)
		}
		return patch.Format(changes), nil
	}
	tests, rest := splitFix(s.tree, l, changes)
	if len(tests) == 0 || len(rest) == 0 {
		return diff, nil
	}
	s.tree = changed(s.tree, tests)
	return patch.Format(rest), nil
}

func (c *config) takeFixCommit(ctx context.Context, s *source, l language) ([]byte, error) {
	fixed, err := commitTree(ctx, s.repo, c.FixCommit)
	if err != nil {
		return nil, err
	}
	tests, rest := splitFix(s.former, l, compare(s.former, fixed))
	if rest = slices.DeleteFunc(rest, changesLink); len(rest) == 0 {
		return nil, c.errorf("fix_commit", "fix_commit %q changes nothing but tests, so it fixes no bug", c.FixCommit)
	}
	s.tree = changed(s.tree, tests)
	return patch.Format(rest), nil
}

// uncommitted returns the diff that undoes a checkout's changes since its last commit, or nil.
func (s *source) uncommitted(ctx context.Context) []byte {
	if !s.checkout {
		return nil
	}
	var folders []string
	if s.prefix != "" {
		folders = []string{strings.TrimSuffix(s.prefix, "/")}
	}
	// If the commit cannot be read, as in a partial clone, every failure is taken for the bug's.
	head, err := s.repo.Tree(ctx, s.revision, folders...)
	if err != nil {
		return nil
	}
	if s.prefix != "" {
		head = head.Sub(folders[0])
	}
	modules, err := s.repo.Submodules(ctx, s.revision)
	if err != nil || prune(head, defaultLimits) != nil {
		return nil
	}
	inModule := func(file string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(modules)), func(dir string) bool { return strings.HasPrefix(s.prefix+file, dir+"/") })
	}
	return patch.Format(slices.DeleteFunc(compare(s.tree, head), func(c patch.Change) bool {
		isLFSPointer := c.New != nil && bytes.HasPrefix(c.New.Data, []byte("version https://git-lfs."))
		return changesLink(c) || isLFSPointer || inModule(c.Path)
	}))
}
