package judge

import (
	"fmt"
	"maps"
	"path"

	"drydock/bench"
	"drydock/internal/patch"
	"drydock/internal/store"
	"drydock/internal/tree"
)

// hiddenTests are sent to each judging container as it starts, and so are in no image.
type hiddenTests struct {
	*bench.HiddenTests
	files []file
	// visible is the subject that a strategy may work with.
	visible Subject
	// beyond is set if the project's whole suite counts, and not only the tests that are listed.
	beyond bool
}

// withHiddenTests returns the subject whose tree has them, and whose suite is their files.
func (s Subject) withHiddenTests() (Subject, error) {
	hidden := s.recipe.Tests.Hidden
	var changes []patch.Change
	parsed, err := patch.Parse(hidden.Patch)
	if err == nil {
		// The datasets' diffs leave out the content of binary files, which no one can then apply.
		unusable := setOf(parsed.Unusable(s.recipe.Tree))
		changes, _, err = parsed.Without(s.recipe.Tree, func(file string) bool { return unusable[file] }).Apply(s.recipe.Tree)
	}
	if err != nil {
		return Subject{}, fmt.Errorf("the patch with the hidden tests does not apply: %w", err)
	}
	visible, graded := *s.recipe, *s.recipe
	visible.Tests.Hidden = nil
	graded.Tree, graded.Tests.Targets = patched(graded.Tree, changes), nil
	for _, c := range changes {
		if c.New != nil && path.Ext(c.Path) == ".py" {
			graded.Tests.Targets = append(graded.Tests.Targets, c.Path)
		}
	}
	// Admission narrows these to the tests that the dataset lists.
	graded.Tests.Triggers = graded.Tests.Targets
	s.recipe = &visible
	s.hidden, s.recipe = &hiddenTests{HiddenTests: hidden, files: filesOf(changes), visible: s}, &graded
	return s, nil
}

func patched(t tree.Tree, changes []patch.Change) tree.Tree {
	t = maps.Clone(t)
	for _, c := range changes {
		if delete(t, c.Path); c.New != nil {
			t[c.Path] = *c.New
		}
	}
	return t
}

// paths returns the files that the hidden tests add, change or delete.
func (h *hiddenTests) paths() set {
	paths := set{}
	for _, f := range h.files {
		paths[f.Path] = true
	}
	return paths
}

// GradedTree returns the buggy tree with any hidden tests in it.
func (s Subject) GradedTree() tree.Tree { return s.recipe.Tree }

// goesBeyondListed reports whether the user has asked for more of a suite than its hidden tests.
func (j *Judge) goesBeyondListed() bool { return j.opts.WholeSuite || j.opts.SuiteBudget > 0 }

// reaching returns the subject with the project's whole suite, if it has hidden tests and beyond is set.
func (s Subject) reaching(beyond bool) Subject {
	if s.hidden == nil || !beyond {
		return s
	}
	hidden, recipe := *s.hidden, *s.recipe
	hidden.beyond, recipe.Tests.Targets = true, hidden.visible.recipe.Tests.Targets
	s.hidden, s.recipe, s.key = &hidden, &recipe, store.Key(s.key, "beyond")
	return s
}

// withoutHiddenTests returns a session that knows nothing of them, and that can only open a shell.
func (s *Session) withoutHiddenTests() *Session {
	return &Session{judge: s.judge, subject: s.subject.hidden.visible, admission: &Admission{}, isBlind: true}
}
