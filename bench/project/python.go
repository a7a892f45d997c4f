package project

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"drydock/bench"
	"drydock/bench/internal/pyproj"
	"drydock/bench/internal/text"
	"drydock/internal/tree"
)

var python = language{
	markers:   []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "tox.ini", "pytest.ini"},
	extension: ".py",
	runners:   []string{pyproj.Pytest, pyproj.Unittest, pyproj.Django},
	testFiles: pythonTestFiles,
	recipe:    pythonRecipe,
	former:    formerPythonRecipe,
}

// versionFromTags matches the names of build tools that take a project's version from its history.
var versionFromTags = regexp.MustCompile(`(?i)setuptools.scm|scm_version|hatch-vcs|flit.scm|dynamic.versioning|\bpbr\b|"scm"`)

func pythonRecipe(ctx context.Context, s *source, cfg *config) (*bench.Recipe, error) {
	env := pyproj.ReadEnvironment(s.tree)
	maps.Copy(env.Variables, cfg.Env)
	tests, err := pythonSuite(s.tree, cfg, env)
	if err != nil {
		return nil, err
	}
	r := &bench.Recipe{Tests: tests, Env: env.Variables, System: env.SystemPackages()}
	if r.Python, r.Setup, err = pythonBuild(s.tree, cfg, env); err != nil {
		return nil, err
	}
	build := r.Python
	// A folder deep in some other repository that declares nothing is no older for being there.
	date := s.date
	if s.prefix != "" && len(build.Requirements)+len(build.Extra) == 0 {
		date = time.Time{}
	}
	switch {
	case !cfg.date.IsZero():
		date, r.Date = cfg.date, cfg.date
	case s.checkout:
		build.AsOf = date
	default:
		r.Date = date
	}
	if tests.Driver == pyproj.Pytest {
		build.Extra = pyproj.Merge(build.Extra, pyproj.Without(env.PytestPlugins(), build.Extra...), []string{"pytest"})
	}
	if build.Version == "" && (versionFromTags.Match(s.tree["pyproject.toml"].Data) || versionFromTags.Match(s.tree["setup.py"].Data)) {
		build.Version = s.version(ctx)
	}
	r.Runtimes, err = pythonVersions(cfg, env, date)
	return r, err
}

// pythonBuild returns what to install, and the set-up commands.
func pythonBuild(t tree.Tree, cfg *config, env *pyproj.Environment) (*bench.PythonBuild, []string, error) {
	build := &bench.PythonBuild{
		Name: env.Name, Version: env.Version, Paths: env.Paths, Rebuild: cfg.Rebuild,
		Requirements: env.Needs, Extra: env.ForTests, Optional: env.Optional, Lock: env.Lock,
	}
	local, problems := env.Local, env.Problems
	if cfg.Requirements != nil {
		l := pyproj.ParseList(t, "requirements", strings.Join(cfg.Requirements, "\n"))
		build.Requirements = pyproj.Merge(l.Lines, env.Extras(l.Extras...))
		build.Extra, build.Optional, build.Lock = nil, nil, nil
		local, problems = l.Local, l.Problems
	}
	if len(problems) > 0 {
		return nil, nil, fmt.Errorf("dependencies of %s: %s; correct it, or list what to install as requirements = [...] in %s",
			path.Dir(cfg.file), problems[0], configName)
	}

	added := pyproj.ParseList(t, "add_requirements", strings.Join(cfg.AddRequirements, "\n"))
	if len(added.Problems) > 0 {
		return nil, nil, cfg.errorf("add_requirements", "%s", added.Problems[0])
	}
	extras := slices.Concat(cfg.Extras, added.Extras)
	for _, name := range extras {
		if !env.HasGroup(name) {
			return nil, nil, cfg.errorf("extras", "the project has no extra or dependency group %q%s", name, knownGroups(name, env))
		}
	}
	// The user's version of a package takes the place of the project's.
	build.Requirements = pyproj.Merge(added.Lines, build.Requirements, env.Extras(extras...))
	build.Extra = pyproj.Without(build.Extra, pyproj.Versioned(added.Lines)...)
	build.Lock = pyproj.Unlock(build.Lock, added.Lines...)

	local = slices.Concat(local, added.Local, env.Members)
	slices.Sort(local)
	local = slices.Compact(local)
	setup := addLocalPackages(t, build, local)
	for _, dir := range local {
		if t.Has(dir+"/pyproject.toml") || t.Has(dir+"/setup.py") {
			build.Members = append(build.Members, dir)
			name := pyproj.Read(t.Sub(dir)).Name
			build.Requirements, build.Extra = pyproj.Without(build.Requirements, name), pyproj.Without(build.Extra, name)
			build.Optional = pyproj.DeclaredWithout(build.Optional, name)
		}
	}
	return build, slices.Concat(setup, cfg.Setup), nil
}

func knownGroups(name string, env *pyproj.Environment) string {
	names := env.GroupNames()
	if hint := text.Suggest(name, names); hint != "" {
		return hint
	}
	if len(names) == 0 {
		return "; name the packages with add_requirements = [...]"
	}
	return "; it has " + strings.Join(names, ", ")
}

// addLocalPackages has the packages that are kept inside the tree imported from there, so that
// patches reach them. It returns the commands that install those which are archives.
func addLocalPackages(t tree.Tree, build *bench.PythonBuild, paths []string) (setup []string) {
	for _, local := range paths {
		if t.Has(local) {
			setup = append(setup, "pip install ./"+local)
			continue
		}
		sub := pyproj.Read(t.Sub(local))
		build.Requirements = pyproj.Without(pyproj.Merge(build.Requirements, sub.Run), sub.Name)
		for _, dir := range sub.Paths {
			build.Paths = append(build.Paths, path.Join(local, dir))
		}
	}
	return setup
}

func pythonVersions(cfg *config, env *pyproj.Environment, date time.Time) ([]string, error) {
	if cfg.Runtime != "" {
		version, err := namedPython(cfg)
		return []string{version}, err
	}
	versions := env.Pythons(date)
	if len(versions) == 0 {
		return nil, noPython(cfg, env.Project)
	}
	return versions, nil
}

var pythonRuntime = regexp.MustCompile(`^(?i:python ?)?(3\.\d+(\.\d+)?)$`)

func namedPython(cfg *config) (string, error) {
	m := pythonRuntime.FindStringSubmatch(cfg.Runtime)
	if m == nil {
		return "", cfg.errorf("runtime", `runtime %q is no version of Python 3; write one such as "3.11"`, cfg.Runtime)
	}
	return m[1], nil
}

func noPython(cfg *config, p *pyproj.Project) error {
	return fmt.Errorf(`%s requires Python %s, which is none of 3.6 to 3.14; choose one with runtime = "3.X" in %s`,
		path.Dir(cfg.file), p.RequiresPython, configName)
}
