package swebench

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/pyproj"
)

// spec is how one version of a project is installed and tested. The keys are those of the
// harness's specs, and of a row's install_config.
type spec struct {
	Python string `json:"python"`
	// Packages are conda's names, or else "requirements.txt" or "environment.yml" for the first
	// of RequirementsFiles or EnvironmentFiles that the project has.
	Packages          string   `json:"packages"`
	RequirementsFiles []string `json:"reqs_path"`
	EnvironmentFiles  []string `json:"env_yml_path"`
	PipPackages       []string `json:"pip_packages"`
	PreInstall        script   `json:"pre_install"`
	Install           script   `json:"install"`
	BeforeTests       script   `json:"eval_commands"`
	TestCommand       script   `json:"test_cmd"`
}

// script is shell commands, which are written as one string or as a list.
type script []string

// UnmarshalJSON takes either.
func (s *script) UnmarshalJSON(data []byte) error {
	var line string
	if json.Unmarshal(data, &line) != nil {
		return json.Unmarshal(data, (*[]string)(s))
	}
	if line != "" {
		*s = script{line}
	}
	return nil
}

var (
	assignment = regexp.MustCompile(`^([A-Za-z_]\w*)=(.*)$`)
	// Every image has a UTF-8 locale, so a spec's own is neither made nor chosen.
	localeVariable = regexp.MustCompile(`^(LANG|LANGUAGE|LC_\w+)$`)
	makesLocale    = regexp.MustCompile(`\blocale[.-]gen\b`)
	usesApt        = regexp.MustCompile(`\bapt(-get)? `)
	usesPip        = regexp.MustCompile(`\bpip3? install\b`)
	// fetchers are in the official base image, and not in ours.
	fetchers = regexp.MustCompile(`\b(wget|curl)\b`)
)

// preparation sorts the commands before the installation into Debian packages, calls of pip, and the rest.
func (s *spec) preparation() (system, installs, commands []string) {
	for _, line := range s.PreInstall {
		switch {
		case usesApt.MatchString(line):
			system = append(system, debianPackages(line)...)
		case usesPip.MatchString(line):
			installs = append(installs, line)
		case !makesLocale.MatchString(line):
			system, commands = append(system, fetchers.FindAllString(line, -1)...), append(commands, line)
		}
	}
	slices.Sort(system)
	return slices.Compact(system), installs, commands
}

// debianPackages returns those that a line installs. They are named for Ubuntu, and so are optional.
func debianPackages(line string) (names []string) {
	for _, command := range pyproj.Commands(line) {
		words := pyproj.Words(command)
		at := slices.Index(words, "install")
		for _, name := range words[at+1:] {
			if at >= 0 && name != "locales" && bench.CheckDebianPackages([]string{name}) == nil {
				names = append(names, name+"?")
			}
		}
	}
	return names
}

// variables returns those that are exported before the tests, or set for their command.
func (s *spec) variables() map[string]string {
	env := map[string]string{}
	for _, command := range pyproj.Commands(strings.Join(slices.Concat(s.BeforeTests, s.TestCommand), "\n")) {
		for _, word := range pyproj.Words(strings.TrimPrefix(command, "export ")) {
			m := assignment.FindStringSubmatch(word)
			if m == nil {
				break
			}
			if !localeVariable.MatchString(m[1]) && !strings.Contains(m[2], "$") {
				env[m[1]] = inOurTree(m[2])
			}
		}
	}
	return env
}

// inOurTree moves the paths in a text from where the official images have the tree.
func inOurTree(text string) string { return strings.ReplaceAll(text, "/testbed", "/work") }

// tests returns the driver that does what the test command does.
func (s *spec) tests() (bench.Tests, error) {
	commands := pyproj.Commands(strings.Join(s.TestCommand, "\n"))
	if len(commands) == 0 {
		return bench.Tests{}, fmt.Errorf("its spec has no test_cmd")
	}
	command := commands[len(commands)-1]
	words := pyproj.Words(command)
	for i, word := range words {
		arguments := words[i+1:]
		switch file := path.Clean(word); {
		case word == "tox":
			return bench.Tests{Driver: pyproj.Pytest}, nil
		case word == "pytest" || word == "py.test":
			return bench.Tests{Driver: pyproj.Pytest, Options: pytestOptions(arguments)}, nil
		case path.Base(file) == "runtests.py":
			options := map[string]any{"command": append([]string{file}, arguments...), "labels": true, "aliases": true}
			return bench.Tests{Driver: pyproj.Django, Options: options}, nil
		case file == "bin/test":
			return bench.Tests{Driver: pyproj.Sympy}, nil
		}
	}
	return bench.Tests{}, fmt.Errorf("its test_cmd is %q, and only pytest, tox, Django's runtests.py and SymPy's bin/test can be run", command)
}

// pytestOptions keeps the arguments that choose plugins and warnings. The others shape the
// console's text, which is not read.
func pytestOptions(arguments []string) map[string]any {
	var kept []string
	for i := 0; i+1 < len(arguments); i++ {
		if arguments[i] == "-p" || arguments[i] == "-W" {
			kept = append(kept, arguments[i:i+2]...)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return map[string]any{"arguments": kept}
}
