package pyproj

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/testpath"
	"drydock/internal/tree"
)

// Environment is what a project's own CI would install and run.
type Environment struct {
	*Project
	// Needs is what the code needs, and ForTests what its tests need besides.
	Needs, ForTests []string
	// Optional is all else that the project declares.
	Optional []bench.Declared
	Lock     *bench.PythonLock
	// Members are the folders of further projects in the tree that this one depends on.
	Members []string
	// Variables are those that the tests are run with.
	Variables map[string]string

	tree tree.Tree
	doc  map[string]any
	// jobs are the project's ways to run its tests, the most trusted first.
	jobs []*job
	// scripts is the result of djangoScripts, once that is known.
	scripts []string
}

// ReadEnvironment goes on from Read with the lock file, the CI's jobs, and tox's and hatch's environments.
func ReadEnvironment(t tree.Tree) *Environment {
	e := &Environment{Project: Read(t), tree: t, doc: readTOML(t, "pyproject.toml")}
	e.jobs = []*job{readWorkflows(t), readToxJob(t), readHatchJob(t)}
	e.addPoetryExtras()
	e.readMembers()
	e.Variables = e.variables()

	pipfile := readTOML(t, "Pipfile")
	e.Needs = Merge(e.Run, poetryLines(pipfile["packages"]))
	if e.Name != "" {
		// Beside a package's own metadata, requirements.txt is a list for its developers.
		listed := Without(e.Needs, e.declared...)
		tools := Without(listed, withoutAnyTools(t, listed)...)
		e.Needs = Without(e.Needs, tools...)
	}
	e.ForTests = Merge(e.testRequirements(), withoutAnyTools(t, poetryLines(pipfile["dev-packages"])))

	var locked []string
	e.Lock, locked = readLock(t)
	e.Optional = e.declarations()
	for _, name := range Without(locked, e.Name) {
		e.Optional = append(e.Optional, bench.Declared{Place: e.Lock.File, Requirements: []string{name}})
	}
	return e
}

// addPoetryExtras adds Poetry's extras, which only name dependencies that are marked as optional.
func (e *Environment) addPoetryExtras() {
	poetry := at(e.doc, "tool", "poetry")
	for extra, names := range table(at(poetry, "extras")) {
		for name, spec := range table(at(poetry, "dependencies")) {
			if choices := list(spec); len(choices) > 0 && Asks(strs(names), name) {
				spec := choices[len(choices)-1]
				e.extras[canonical(extra)] = append(e.extras[canonical(extra)], name+poetrySource(spec)+poetryMarker(spec))
			}
		}
		slices.Sort(e.extras[canonical(extra)])
	}
}

// readMembers finds the members of a uv workspace, and the dependencies that are given by a path.
func (e *Environment) readMembers() {
	patterns := strs(at(e.doc, "tool", "uv", "workspace", "members"))
	sources := []any{at(e.doc, "tool", "uv", "sources"), at(e.doc, "tool", "poetry", "dependencies")}
	for _, group := range table(at(e.doc, "tool", "poetry", "group")) {
		sources = append(sources, at(group, "dependencies"))
	}
	for _, source := range sources {
		for _, spec := range table(source) {
			patterns = append(patterns, strs(at(spec, "path"))...)
		}
	}
	for _, file := range e.tree.Paths() {
		dir := path.Dir(file)
		isMember := slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(path.Clean(pattern), dir)
			return matches
		})
		if isMember && dir != "." && path.Base(file) == "pyproject.toml" && !sideFolder.MatchString(file) {
			e.Members = append(e.Members, dir)
		}
	}
}

var (
	// sideFolder matches the paths in folders that hold neither the product nor its tests.
	sideFolder = regexp.MustCompile(`(^|/)(docs?|examples?|samples?|bench(marks?)?)/`)
	// testGroup matches the names of extras and groups that are for the usual tests.
	testGroup = regexp.MustCompile(`^((dev|unit)-?)?(tests?|testing|pytest)$`)
)

// testRequirements takes what the project's jobs install, and what is named for tests. If
// pytest is declared but in none of that, it also takes the list that has it.
func (e *Environment) testRequirements() []string {
	var lists [][]string
	for _, j := range e.jobs {
		lists = append(lists, e.resolve(j.wanted))
		if j.allExtras {
			lists = append(lists, e.Extras(e.extraNames()...))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.extras)) {
		if testGroup.MatchString(name) {
			lists = append(lists, e.Extras(name))
		}
	}
	lists = append(lists, e.Test, e.Extras(strs(at(e.doc, "tool", "uv", "default-groups"))...))
	lines := Merge(lists...)
	for _, d := range e.declarations() {
		if !Asks(lines, "pytest") && Asks(d.Requirements, "pytest") {
			lines = Merge(lines, d.Requirements)
		}
	}
	return withoutAnyTools(e.tree, lines)
}

// Asks reports whether one of the lines is for that package.
func Asks(lines []string, name string) bool { return len(Without(lines, name)) < len(lines) }

// extraNames lists the extras in pyproject.toml, as opposed to its dependency groups.
func (e *Environment) extraNames() []string {
	names := slices.Collect(maps.Keys(table(at(e.doc, "project", "optional-dependencies"))))
	names = slices.AppendSeq(names, maps.Keys(table(at(e.doc, "tool", "poetry", "extras"))))
	slices.Sort(names)
	return names
}

// GroupNames lists the project's extras and dependency groups.
func (e *Environment) GroupNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.extras)), func(name string) bool { return len(e.extras[name]) == 0 })
}

// HasGroup reports whether the project has an extra or a dependency group of that name.
func (e *Environment) HasGroup(name string) bool { return len(e.extras[canonical(name)]) > 0 }

// declarations returns every list of requirements that the project has, the shortest first.
func (e *Environment) declarations() []bench.Declared {
	var all []bench.Declared
	for _, name := range e.GroupNames() {
		all = append(all, bench.Declared{Place: "the extra or group " + name, Requirements: e.Extras(name)})
	}
	for _, file := range e.tree.Paths() {
		if strings.Count(file, "/") <= 2 && requirementsName.MatchString(strings.TrimPrefix(file, testpath.Root(file)+"/")) {
			all = append(all, bench.Declared{Place: file, Requirements: e.resolve(ReadList(e.tree, file).Lines)})
		}
	}
	all = slices.DeleteFunc(all, func(d bench.Declared) bool { return len(d.Requirements) == 0 })
	slices.SortStableFunc(all, func(a, b bench.Declared) int { return len(a.Requirements) - len(b.Requirements) })
	return all
}

// DeclaredWithout is Without for each of several lists. Those that are left empty are dropped.
func DeclaredWithout(lists []bench.Declared, packages ...string) []bench.Declared {
	var kept []bench.Declared
	for _, d := range lists {
		if d.Requirements = Without(d.Requirements, packages...); len(d.Requirements) > 0 {
			kept = append(kept, d)
		}
	}
	return kept
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// toolVariable matches the variables that steer a tool, or that the sandbox decides.
	toolVariable = regexp.MustCompile(`^(COV|PIP_|UV_|PYTHON|PYTEST|TOX|VIRTUALENV|SETUPTOOLS|LC_|LD_)|COLOR|^(HOME|PATH|LANG|TMPDIR|C.*FLAGS)$`)
)

// variables returns those that the jobs set to a fixed value, and adds their PYTHONPATH to the import folders.
func (e *Environment) variables() map[string]string {
	all := map[string]string{}
	for _, j := range slices.Backward(e.jobs) {
		for name, value := range j.env {
			// A workflow can keep stale settings unnoticed, since tox does not pass them on.
			if name == djangoSettings && !e.hasModule(value) {
				continue
			}
			if variableName.MatchString(name) && !toolVariable.MatchString(name) && !strings.ContainsAny(value, "{$\x00") {
				all[name] = value
			}
		}
		for dir := range strings.SplitSeq(strings.ReplaceAll(j.env["PYTHONPATH"], "{:}", ":"), ":") {
			if dir = path.Clean(dir); len(e.tree.Sub(dir)) > 0 && !slices.Contains(e.Paths, dir) {
				e.Paths = append(e.Paths, dir)
			}
		}
	}
	return all
}
