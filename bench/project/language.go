package project

import (
	"context"
	"fmt"
	"maps"
	"path"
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
	// testFiles returns a function that tells which paths of a tree are tests or their data.
	testFiles func(t tree.Tree) func(path string) bool
	// recipe reads the source, which it must not change, and sets Runtimes, the
	// build (Python or Java) and Tests, from the tree and from cfg. It may set Setup, which is
	// cfg.Setup if left nil, and Env, to which cfg.Env is added. The loader fills in the rest.
	recipe func(ctx context.Context, s *source, cfg *config) (*bench.Recipe, error)
	// former is recipe as it was for image edition 2. Released locks depend on all that it returns.
	former func(t tree.Tree, cfg *config) (*bench.Recipe, error)
}

var languages = map[string]language{
	bench.Python: python,
	bench.Java:   java,
}

// unsupported names other languages by the extensions of their source files.
var unsupported = map[string]string{
	".go": "Go", ".rs": "Rust", ".js": "JavaScript", ".jsx": "JavaScript", ".mjs": "JavaScript", ".ts": "TypeScript", ".tsx": "TypeScript",
	".c": "C", ".cc": "C++", ".cpp": "C++", ".cs": "C#", ".rb": "Ruby", ".php": "PHP", ".swift": "Swift", ".kt": "Kotlin",
	".scala": "Scala", ".ex": "Elixir", ".hs": "Haskell", ".dart": "Dart", ".jl": "Julia", ".R": "R", ".pm": "Perl", ".lua": "Lua",
}

// otherMarkers are the build files of those languages.
var otherMarkers = []string{
	"go.mod", "Cargo.toml", "package.json", "CMakeLists.txt", "configure.ac", "Gemfile", "composer.json", "Package.swift",
	"build.sbt", "mix.exs", "stack.yaml", "pubspec.yaml", "Project.toml", "DESCRIPTION",
}

// detect returns the language of a tree: the one with source files, or of several
// the one whose build files are at the top.
func detect(t tree.Tree) (string, error) {
	var present, marked []string
	names := slices.Sorted(maps.Keys(languages))
	files := map[string]int{}
	for file := range t {
		files[path.Ext(file)]++
	}
	own := 0
	for _, name := range names {
		if l := languages[name]; files[l.extension] > 0 {
			present, own = append(present, name), own+files[l.extension]
			if slices.ContainsFunc(l.markers, t.Has) {
				marked = append(marked, name)
			}
		}
	}
	other := slices.MaxFunc(slices.Sorted(maps.Keys(unsupported)), func(a, b string) int { return files[a] - files[b] })
	// A few scripts do not make it a Python project.
	isOther := own == 0 || len(marked) == 0 && slices.ContainsFunc(otherMarkers, t.Has)
	switch {
	case isOther && files[other] > 0 && files[other] >= own:
		return "", fmt.Errorf("it is a %s project, and %[1]s is not supported: Drydock repairs Python and Java. If the bug is in a part "+
			`that is in one of those, name that part's folder, or set language = "python" or "java" in %s`, unsupported[other], configName)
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
