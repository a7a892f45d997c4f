package images

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox"
)

// toolchain is what differs between languages when an image is built.
type toolchain struct {
	// install returns the image with a version of the language's runtime.
	install func(w *work, ctx context.Context, version string) (image, error)
	// steps lists the layers above it, from the most shared to the tree.
	steps func(edition int, r *bench.Recipe) []step
}

var toolchains = map[string]toolchain{
	bench.Python: {(*work).python, pythonSteps},
	bench.Java:   {(*work).jdk, javaSteps},
}

func (w *work) toolchain(ctx context.Context, language, version string) (image, error) {
	t, ok := toolchains[language]
	if !ok {
		return image{}, fmt.Errorf("there is no toolchain for the language %q", language)
	}
	return t.install(w, ctx, version)
}

// build returns a recipe's image on one runtime, making the layers that the engine lacks.
func (w *work) build(ctx context.Context, r *bench.Recipe, v variant) (image, error) {
	top, err := w.toolchain(ctx, r.Language, v.runtime)
	if err != nil {
		return image{}, err
	}
	for _, s := range append(toolchains[r.Language].steps(w.edition(), r), runnerStep(w.sources(), r, v)) {
		if top, err = w.apply(ctx, top, s); err != nil {
			return image{}, err
		}
	}
	return top, nil
}

// treeStep is the step that builds the tree, by a script that calls open_tree and close_tree.
func treeStep(r *bench.Recipe, script string) step {
	files := tree.Tree{}
	files.Mount("tree", r.Tree)
	var commands strings.Builder
	for _, command := range r.Setup {
		commands.WriteString(command + "\x00")
	}
	files["setup"] = tree.Text(commands.String())
	vars := map[string]string{}
	maps.Copy(vars, r.Env)
	return step{Name: "the tree", Kind: "tree", Script: script, Files: files, Vars: vars, Private: true}
}

// foreignDrivers lists, by how their files' names start, the drivers that a language never uses.
var foreignDrivers = map[string][]string{
	bench.Python: {"build", "junit", "java"},
	bench.Java:   {"pytest", "unittest"},
}

// runnerStep is the last layer, so that a new runner needs no other built again.
func runnerStep(src sources, r *bench.Recipe, v variant) step {
	files := tree.Tree{}
	files.Mount("runner", src.Sub("runner"))
	// Leaving out the drivers of other languages keeps an image's ID when those change.
	maps.DeleteFunc(files, func(file string, _ tree.File) bool {
		dir, name := path.Split(file)
		return strings.HasSuffix(dir, "/drivers/") && slices.ContainsFunc(foreignDrivers[r.Language], func(prefix string) bool {
			return strings.HasPrefix(name, prefix)
		})
	})
	labels, vars := map[string]string{labelRuntime: r.Language + " " + v.String()}, map[string]string{}
	if !r.Shared {
		for key, label := range map[string]string{"source": oci.AnnotationSource, "revision": oci.AnnotationRevision} {
			if value := r.Origin[key]; value != "" {
				labels[label] = value
			}
		}
		// The image's own command reads this, to run the triggers where there is no Drydock.
		tests := map[string]any{
			"driver": r.Tests.Driver, "options": r.Tests.Options, "targets": r.Tests.Targets, "env": r.Env, "triggers": r.Tests.Triggers,
		}
		if r.Python != nil {
			tests["paths"] = r.Python.Paths
		}
		files["runner/tests.json"] = jsonFile(tests)
		if r.Tests.Driver == "pytest" {
			// pytest rewrites assertions as it loads a test, which is slow unless that is cached.
			vars["COLLECT"] = "yes"
		}
	}
	env := map[string]string{"PATH": "/opt/drydock/bin"}
	if v.ascii {
		maps.Copy(env, asciiLocale)
	}
	return step{
		Name: "the test runner", Kind: "bug", Script: "runner.sh", Files: files, Labels: labels, Private: true,
		Env: env, Vars: vars, Command: []string{"drydock-test"},
		Keep: `/opt/drydock(/.*)?|/opt/.*/__pycache__(/[^/]*\.pyc)?`,
		User: fmt.Sprintf("%d:%[1]d", sandbox.UID),
	}
}
