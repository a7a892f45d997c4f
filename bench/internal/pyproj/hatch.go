package pyproj

import (
	"regexp"
	"slices"
	"strings"

	"drydock/internal/tree"
)

var hatchArguments = regexp.MustCompile(`\{args:?([^{}]*)\}`)

// readHatchJob reads the hatch environment that is for tests.
func readHatchJob(t tree.Tree) *job {
	j := newJob(t)
	environments := at(readTOML(t, "hatch.toml"), "envs")
	if environments == nil {
		environments = at(readTOML(t, "pyproject.toml"), "tool", "hatch", "envs")
	}
	var env any
	for _, name := range []string{"hatch-test", "test", "tests", "default"} {
		if env = at(environments, name); env != nil {
			break
		}
	}
	// An environment takes from the default one each setting that it does not have itself.
	setting := func(key string) any {
		if own := at(env, key); own != nil {
			return own
		}
		return at(environments, "default", key)
	}
	j.pythons = pythonsUnder(at(env, "matrix"), false)
	j.wanted = withoutSubstitutions(slices.Concat(strs(setting("dependencies")), strs(setting("extra-dependencies"))))
	j.wantGroups(slices.Concat(strs(setting("features")), strs(setting("dependency-groups")))...)
	j.readEnv(setting("env-vars"))
	for _, name := range []string{"test", "run"} {
		script := strings.Join(strs(at(setting("scripts"), name)), "\n")
		j.readScript(hatchArguments.ReplaceAllString(script, "$1"))
	}
	return j
}
