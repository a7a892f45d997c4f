package lock

import (
	"archive/tar"
	"bytes"
	"fmt"
	"slices"

	"drydock/bench"
	"drydock/internal/clean"
	"drydock/internal/store"
	"drydock/internal/tree"
)

// Inputs has a digest for each part of a recipe that an image or its admission depends on.
type Inputs map[string]string

// inputs lists those parts, with the words for a difference in each.
var inputs = []struct {
	key, differs string
	of           func(r *bench.Recipe, cases []bench.Case) string
}{
	{"tree", "the source differs", func(r *bench.Recipe, _ []bench.Case) string { return r.Tree.Digest() }},
	{"build", "the requirements or build commands differ", func(r *bench.Recipe, _ []bench.Case) string {
		parts := []any{r.Language, r.Shared, r.Date.Unix(), pythonFields(r.Python), javaFields(r.Java), orNil(r.Setup)}
		if len(r.System) > 0 {
			parts = append(parts, r.System)
		}
		return store.Key(parts...)
	}},
	{"runtimes", "the recipe's runtimes differ", func(r *bench.Recipe, _ []bench.Case) string { return store.Key(orNil(r.Runtimes)) }},
	{"variables", "the environment variables differ", func(r *bench.Recipe, _ []bench.Case) string {
		if len(r.Env) == 0 {
			return store.Key()
		}
		return store.Key(r.Env)
	}},
	{"tests", "the choice of tests or their settings differ", func(r *bench.Recipe, _ []bench.Case) string { return store.Key(testFields(r.Tests)) }},
	{"cases", "the test cases differ", func(_ *bench.Recipe, cases []bench.Case) string { return store.Key(orNil(cases)) }},
	{"fix", "the reference fix differs", func(r *bench.Recipe, _ []bench.Case) string { return store.Key(orNil(r.Fix)) }},
}

func orNil[T any](items []T) []T {
	if len(items) == 0 {
		return nil
	}
	return items
}

// InputsOf takes the digests of a recipe.
func InputsOf(r *bench.Recipe) (in Inputs, err error) {
	var cases []bench.Case
	if r.Tests.Cases != nil {
		if cases, err = r.Tests.Cases(); err != nil {
			return nil, err
		}
	}
	in = Inputs{}
	for _, part := range inputs {
		in[part.key] = "sha256:" + part.of(r, cases)
	}
	return in, nil
}

// Differences says how a recipe differs from the one that a bug of this lock was built from.
func (f *File) Differences(bug Bug, r *bench.Recipe) ([]string, error) {
	in, err := InputsOf(r)
	if err != nil {
		return nil, err
	}
	var found []string
	if commit := r.Origin["revision"]; commit != bug.Commit && !r.Shared {
		found = append(found, fmt.Sprintf("the source commit is %.12q, and was %.12q", commit, bug.Commit))
	}
	for _, part := range inputs {
		if in[part.key] == bug.Inputs[part.key] {
			continue
		}
		text := part.differs
		if part.key == "tree" {
			if names := changedFiles(r.Tree, f.Layers(bug)); len(names) > 0 {
				text += " in " + Some(names)
			}
		}
		found = append(found, text)
	}
	return found, nil
}

// changedFiles returns the files of a tree that the locked image does not have as they are.
func changedFiles(t tree.Tree, layers []Layer) (names []string) {
	i := slices.IndexFunc(layers, func(l Layer) bool { return l.Kind == "tree" })
	if i < 0 {
		return nil
	}
	known := layers[i].Fingerprints()
	for _, name := range t.Paths() {
		if file := t[name]; !file.IsLink() {
			h := &tar.Header{Typeflag: tar.TypeReg, Name: "opt/tree/" + name, Mode: int64(tree.ModeOf(file.Mode))}
			if print, _ := FingerprintOf(h, bytes.NewReader(file.Data)); !known[print] {
				names = append(names, name)
			}
		}
	}
	return names
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string { return clean.Some(names, 8) }
