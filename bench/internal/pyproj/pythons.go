package pyproj

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"drydock/internal/text"
)

// python is a version that images can be built with.
type python struct {
	version string
	// settled is the month by which most packages had wheels for it.
	settled string
}

// pythons are in order of preference, which is one order so that projects share their toolchain.
var pythons = []python{
	{"3.12", "2024-01"}, {"3.11", "2023-01"}, {"3.13", "2025-01"}, {"3.10", "2022-01"}, {"3.9", "2021-01"},
	{"3.14", "2026-01"}, {"3.8", "2020-01"}, {"3.7", "2018-10"}, {"3.6", "2017-04"},
}

var classifier = regexp.MustCompile(`Programming Language :: Python :: (3\.\d+)`)

// Pythons returns the versions to try for a tree of that date, which is zero for today. The
// first is one that the project tests on. The second is the newest that it tests on, as a
// bug may show only there. With no version in common with requires-python, there are none.
func (e *Environment) Pythons(date time.Time) []string {
	for line := range strings.Lines(content(e.tree, ".python-version")) {
		if v := Minor(text.Uncomment(line)); strings.HasPrefix(v, "3.") {
			return []string{v}
		}
	}
	var allowed, settled []string
	for _, p := range pythons {
		if !Allows(e.RequiresPython, p.version) {
			continue
		}
		allowed = append(allowed, p.version)
		if date.IsZero() || p.settled <= date.Format("2006-01") {
			settled = append(settled, p.version)
		}
	}
	if len(settled) == 0 && len(allowed) > 0 {
		settled = []string{slices.MinFunc(allowed, compareVersions)}
	}
	for _, named := range e.namedPythons() {
		tested := slices.DeleteFunc(slices.Clone(settled), func(v string) bool { return !slices.Contains(named, v) })
		if len(tested) > 0 {
			return slices.Compact([]string{tested[0], slices.MaxFunc(tested, compareVersions)})
		}
	}
	if len(settled) == 0 {
		return nil
	}
	// A project that names none may also be older than it looks.
	const forOldCode = "3.9"
	if slices.Contains(settled, forOldCode) {
		return slices.Compact([]string{settled[0], forOldCode})
	}
	return settled[:1]
}

// namedPythons returns the lists of versions that the project gives, the most trusted first.
func (e *Environment) namedPythons() [][]string {
	var lists [][]string
	for _, j := range e.jobs {
		lists = append(lists, j.pythons)
	}
	var classified []string
	for _, file := range []string{"pyproject.toml", "setup.cfg", "setup.py"} {
		for _, m := range classifier.FindAllStringSubmatch(content(e.tree, file), -1) {
			classified = append(classified, m[1])
		}
	}
	pipfile := str(at(readTOML(e.tree, "Pipfile"), "requires", "python_version"))
	return append(lists, classified, []string{pipfile})
}

func compareVersions(a, b string) int { return slices.Compare(numbers(a), numbers(b)) }
