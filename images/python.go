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
}

func (p pythonPlan) files(src sources) tree.Tree {
	return tree.Tree{
		"plan.json":          jsonFile(p),
		"python_packages.py": src["steps/python_packages.py"],
		"record_wheels.py":   src["steps/record_wheels.py"],
	}
}

func jsonFile(v any) tree.File {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return tree.File{Data: data, Mode: tree.Regular}
}

var exactPin = regexp.MustCompile(`^[\w.-]+(\[.*\])?\s*==\s*[^\s,*;]+\s*(;|$)`)

// pythonSteps lists the layers above the toolchain: pinned packages, the rest, and the tree.
func pythonSteps(edition int, r *bench.Recipe) []step {
	src := sourcesOf(edition)
	build := r.Python
	plan := pythonPlan{Lenient: build.Lenient, Name: build.Name}
	if !r.Date.IsZero() {
		plan.Date = r.Date.UTC().Format("2006-01-02")
	}
	var steps []step
	round := func(mode string, plan pythonPlan) {
		steps = append(steps, step{
			Name: "the " + mode + " Python packages", Kind: "packages", Script: "python-packages.sh", Packages: bench.Python,
			Files: plan.files(src), Vars: map[string]string{"MODE": mode},
		})
	}
	var pinned []string
	rest, named := plan, map[string]bool{}
	for i, line := range slices.Concat(build.Requirements, build.Extra) {
		name := packageName(line)
		switch {
		case i >= len(build.Requirements) && named[name]:
		case build.Lenient && exactPin.MatchString(line):
			pinned, named[name] = append(pinned, line), true
		default:
			rest.Wanted = append(rest.Wanted, line)
			named[name] = named[name] || i < len(build.Requirements)
		}
	}
	if build.Lenient {
		round("pinned", pythonPlan{Wanted: slices.Sorted(slices.Values(pinned)), Lenient: true})
	}
	if !build.Lenient && !slices.ContainsFunc(rest.Wanted, func(line string) bool { return packageName(line) != "pytest" }) {
		// pytest alone cannot bring in a copy of the project, so such projects share the layer.
		rest.Name = ""
	}
	slices.Sort(rest.Wanted)
	round("unpinned", rest)
	if r.Shared {
		return steps
	}

	s := treeStep(r, "python-tree.sh")
	s.Packages = bench.Python
	maps.Copy(s.Files, plan.files(src))
	var roots []string
	for _, dir := range build.Paths {
		roots = append(roots, path.Join("/work", dir))
	}
	s.Vars["PYTHONPATH"] = strings.Join(roots, ":")
	// These tools would read the version from the history, which no image has.
	for _, name := range []string{"SETUPTOOLS_SCM_PRETEND_VERSION", "PBR_VERSION"} {
		s.Vars[name] = cmp.Or(build.Version, "0.1")
	}
	return append(steps, s)
}

var requirementName = regexp.MustCompile(`^[\w.-]*`)

func packageName(requirement string) string {
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(requirementName.FindString(requirement)))
}
