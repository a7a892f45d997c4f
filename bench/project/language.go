package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/tree"
)

// language is what a project folder's loader knows of one language.
type language struct {
	// markers are the files at the top of a tree that show its language.
	markers []string
	// extension ends the names of its source files. It decides where markers do not.
	extension string
	// runners are the values that bug.toml's runner key can take.
	runners []string
	// recipe reads the snapshot, which it must not change, and sets Runtimes, the
	// build (Python or Java) and Tests, from the tree and from cfg's Runtime, Runner,
	// Tests, Failing and Requirements. It may set Setup, which is cfg.Setup if left
	// nil, and Env, to which cfg.Env is added. The loader fills in the rest.
	recipe func(t tree.Tree, cfg *config) (*bench.Recipe, error)
}

var languages = map[string]language{
	bench.Python: python,
	bench.Java:   java,
}

// detect returns the language of a tree: the one with source files, or of several
// the one whose build files are at the top.
func detect(t tree.Tree) (string, error) {
	var present, marked []string
	names := slices.Sorted(maps.Keys(languages))
	for _, name := range names {
		l := languages[name]
		if slices.ContainsFunc(t.Paths(), func(p string) bool { return strings.HasSuffix(p, l.extension) }) {
			present = append(present, name)
			if slices.ContainsFunc(l.markers, t.Has) {
				marked = append(marked, name)
			}
		}
	}
	switch {
	case len(present) == 1:
		return present[0], nil
	case len(marked) == 1:
		return marked[0], nil
	case len(present) == 0:
		return "", fmt.Errorf("no %s source is there, outside what .gitignore leaves out; "+
			`name the project's top folder, or set source = "FOLDER" in %s`, strings.Join(names, " or "), configName)
	}
	return "", fmt.Errorf("it has %s source; say which has the bug with language = %q or the like in %s",
		strings.Join(present, " and "), present[0], configName)
}
