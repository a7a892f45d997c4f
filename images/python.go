package images

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"drydock/bench"
	"drydock/internal/tree"
)

// runnerPython runs Drydock's own runner in the images of other languages.
const runnerPython = "3.9"

// supportedPython matches the versions that the runner works on: 3.6 and later.
var supportedPython = regexp.MustCompile(`^3\.([6-9]|[1-9]\d)(\.\d+)?$`)

func (w *work) python(ctx context.Context, version string) (image, error) {
	if !supportedPython.MatchString(version) {
		return image{}, &buildError{message: fmt.Sprintf("Python %q is not supported; give a version from 3.6 on, such as 3.9", version)}
	}
	system, err := w.system(ctx)
	if err != nil {
		return image{}, err
	}
	return w.apply(ctx, system, step{
		Name: "Python " + version, Kind: "python", Script: "python.sh", Packages: "conda",
		Vars: map[string]string{"VERSION": version},
		Env:  map[string]string{"PATH": "/opt/venv/bin:/opt/uv/bin", "VIRTUAL_ENV": "/opt/venv", "PIP_DISABLE_PIP_VERSION_CHECK": "1"},
	})
}

// pythonPlan is what python_packages.py reads.
type pythonPlan struct {
	Wanted  []string `json:"wanted,omitempty"`
	Date    string   `json:"date,omitempty"`
	Lenient bool     `json:"lenient,omitempty"`
	Name    string   `json:"name,omitempty"`
	// Prebuilt are further pins, which are left out where they have no wheel.
	Prebuilt []string `json:"prebuilt,omitempty"`
	// Extra may be left out where it cannot be installed.
	Extra   []string          `json:"extra,omitempty"`
	Lock    *bench.PythonLock `json:"lock,omitempty"`
	Members []string          `json:"members,omitempty"`
	Native  *nativePlan       `json:"native,omitempty"`
}

// files returns the plan with the scripts that follow it.
func (p pythonPlan) files(edition int) tree.Tree {
	files := installerScripts(edition)
	files["plan.json"] = jsonFile(p)
	return files
}

// installerScripts returns the modules that install Python packages.
func installerScripts(edition int) tree.Tree {
	files := sourcesOf(edition).Sub("steps")
	maps.DeleteFunc(files, func(name string, _ tree.File) bool { return !installerScript.MatchString(name) })
	return files
}

var installerScript = regexp.MustCompile(`^(python_\w+|native_\w+|record_wheels)\.py$`)

func jsonFile(v any) tree.File {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return tree.File{Data: data, Mode: tree.Regular}
}

var exactPin = regexp.MustCompile(`^[\w.-]+(\[.*\])?\s*==\s*[^\s,*;]+\s*(;|$)`)

// pythonSteps lists the layers above the toolchain: compilers, packages, and the tree.
func pythonSteps(edition int, r *bench.Recipe) []step {
	build := r.Python
	plan := pythonPlan{Lenient: build.Lenient, Name: build.Name}
	if date := cmp.Or(r.Date, build.AsOf); !date.IsZero() {
		plan.Date = date.UTC().Format(time.DateOnly)
	}
	var native *nativePlan
	var headers []step
	if edition >= 3 {
		native, headers = nativePlanOf(r), headerSteps(build)
	}
	steps := slices.Concat(native.steps(), headers, systemSteps(r), packageSteps(edition, r, plan))
	if r.Shared {
		return steps
	}

	s := treeStep(r, "python-tree.sh")
	s.Packages = bench.Python
	plan.Members, plan.Native = build.Members, native
	variables := versionVariables[:2]
	if edition >= 3 {
		variables = versionVariables
		if !build.Lenient {
			plan.Wanted = build.Requirements
		}
	}
	maps.Copy(s.Files, plan.files(edition))
	var roots []string
	for _, dir := range build.Paths {
		roots = append(roots, path.Join("/work", dir))
	}
	s.Vars["PYTHONPATH"] = strings.Join(roots, ":")
	for _, name := range variables {
		s.Vars[name] = cmp.Or(build.Version, "0.1")
	}
	return append(steps, s)
}

// versionVariables give the project's version to the tools that would read it from the
// history, which no image has. Edition 2 has the first two.
var versionVariables = []string{
	"SETUPTOOLS_SCM_PRETEND_VERSION", "PBR_VERSION",
	"PDM_BUILD_SCM_VERSION", "POETRY_DYNAMIC_VERSIONING_BYPASS", "UV_DYNAMIC_VERSIONING_BYPASS",
}

// packageSteps lists the layers with a dataset's pinned packages, and with all the rest.
func packageSteps(edition int, r *bench.Recipe, plan pythonPlan) []step {
	build := r.Python
	round := func(mode string, plan pythonPlan) step {
		return step{
			Name: "the " + mode + " Python packages", Kind: "packages", Script: "python-packages.sh", Packages: bench.Python,
			Files: plan.files(edition), Vars: map[string]string{"MODE": mode},
		}
	}
	var pinned []string
	named := map[string]bool{}
	for _, pin := range build.Prebuilt {
		named[packageName(pin)] = true
	}
	for i, line := range slices.Concat(build.Requirements, build.Extra) {
		name, isExtra := packageName(line), i >= len(build.Requirements)
		switch {
		case isExtra && !build.Lenient && edition >= 3:
			plan.Extra = append(plan.Extra, line)
		case isExtra && named[name]:
		case build.Lenient && exactPin.MatchString(line):
			pinned, named[name] = append(pinned, line), true
		default:
			plan.Wanted = append(plan.Wanted, line)
			named[name] = named[name] || !isExtra
		}
	}
	slices.Sort(plan.Wanted)
	if build.Lenient {
		var steps []step
		prebuilt := build.Prebuilt
		for _, pins := range pinnedLayers(pinned, build.Common) {
			steps = append(steps, round("pinned", pythonPlan{Wanted: pins, Prebuilt: prebuilt, Lenient: true}))
			prebuilt = nil
		}
		return append(steps, round("unpinned", plan))
	}
	if !slices.ContainsFunc(slices.Concat(plan.Wanted, plan.Extra), func(line string) bool { return packageName(line) != "pytest" }) {
		// pytest alone cannot bring in a copy of the project, so such projects share the layer.
		plan.Name = ""
	}
	plan.Lock = build.Lock
	s := round("unpinned", plan)
	if plan.Lock != nil {
		s.Name = "the Python packages in " + plan.Lock.File
	}
	s.Files.Mount("project", filesToExport(r))
	return []step{s}
}

// filesToExport returns what a tool needs to export the project's lock file.
func filesToExport(r *bench.Recipe) tree.Tree {
	lock := r.Python.Lock
	if lock == nil || len(lock.Pins) > 0 {
		return nil
	}
	files := tree.Tree{lock.File: r.Tree[lock.File]}
	for name, file := range r.Tree {
		if path.Base(name) == "pyproject.toml" {
			files[name] = file
		}
	}
	return files
}

var requirementName = regexp.MustCompile(`^[\w.-]*`)

func packageName(requirement string) string {
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(requirementName.FindString(requirement)))
}
