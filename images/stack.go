package images

import (
	"context"
	"fmt"
	"maps"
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
	for _, s := range append(toolchains[r.Language].steps(w.edition(), r), commandStep(w.edition(), r, v)) {
		if top, err = w.apply(ctx, top, s); err != nil {
			return image{}, err
		}
	}
	return top, nil
}

// systemSteps lists the layer with a recipe's Debian packages, if it has any.
func systemSteps(r *bench.Recipe) []step {
	if len(r.System) == 0 {
		return nil
	}
	return []step{debianStep("the Debian packages", slices.Sorted(slices.Values(r.System)))}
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

// commandStep is the last layer. It holds drydock-test, which runs the tests where there is no Drydock.
func commandStep(edition int, r *bench.Recipe, v variant) step {
	src := sourcesOf(edition)
	s := step{
		Name: "the test command", Kind: "bug", Script: "command.sh", Private: true,
		Files:   tree.Tree{"drydock_test.py": src["steps/drydock_test.py"]},
		Vars:    map[string]string{},
		Env:     map[string]string{"PATH": "/opt/drydock/bin"},
		Labels:  map[string]string{labelRuntime: r.Language + " " + v.String()},
		Keep:    `/opt/drydock(/.*)?|/opt/.*/__pycache__(/[^/]*\.pyc)?`,
		User:    fmt.Sprintf("%d:%[1]d", sandbox.UID),
		Command: []string{"drydock-test"},
	}
	testsFile := "tests.json"
	if edition == 2 {
		s.Name, s.Script = "the test runner", "runner.sh"
		s.Files, testsFile = bakedRunner(src, r.Language), "runner/tests.json"
	}
	if v.ascii {
		maps.Copy(s.Env, asciiLocale)
	}
	if edition >= 3 && needsOldOpenSSL(r) {
		s.Files["openssl.cnf"], s.Env["OPENSSL_CONF"] = src["steps/openssl.cnf"], "/opt/drydock/openssl.cnf"
	}
	if r.Shared {
		return s
	}
	for key, label := range map[string]string{"source": oci.AnnotationSource, "revision": oci.AnnotationRevision} {
		if value := r.Origin[key]; value != "" {
			s.Labels[label] = value
		}
	}
	tests := map[string]any{
		"driver": r.Tests.Driver, "options": r.Tests.Options, "targets": r.Tests.Targets, "env": r.Env, "triggers": r.Tests.Triggers,
	}
	if r.Python != nil {
		tests["paths"] = r.Python.Paths
	}
	s.Files[testsFile] = jsonFile(tests)
	if r.Tests.Driver == "pytest" && r.Tests.Hidden == nil {
		// pytest rewrites assertions as it loads a test, which is slow unless that is cached.
		// Hidden tests are not here to be loaded.
		s.Vars["COLLECT"] = "yes"
	}
	return s
}

// bakedRunner returns the runner that an image of edition 2 holds. It lacks the drivers of other languages.
func bakedRunner(src sources, language string) tree.Tree {
	foreign := map[string][]string{bench.Python: {"build", "junit", "java"}, bench.Java: {"pytest", "unittest"}}
	files := tree.Tree{}
	files.Mount("runner", src.Sub("runner"))
	for _, prefix := range foreign[language] {
		maps.DeleteFunc(files, func(file string, _ tree.File) bool { return strings.Contains(file, "/drivers/"+prefix) })
	}
	return files
}
