package pyproj

import (
	"regexp"
	"slices"
	"strings"
)

// The name of a tox environment is its factors, joined by dashes: py312-django50-sqlite.
// A line of a setting can be for only some factors: "django50: Django>=5.0,<5.1".

var (
	pythonFactor = regexp.MustCompile(`^(py(py)?[\d.]*|3\.\d+)t?$`)
	// sideFactor matches those of a run that needs a server, unreleased or old versions, or tests nothing.
	sideFactor = regexp.MustCompile(`main|master|dev|git|head|latest|pre|next|nightly|min|low|old|` +
		`postgres|pg|mysql|maria|oracle|mongo|lint|doc|typ|flake|style|format|report|pypy`)
	innerBraces = regexp.MustCompile(`\{([^{}]*)\}`)
)

// maxEnvironments bounds what a list's braces may expand to.
const maxEnvironments = 2000

// expandNames returns the names in a list such as "py{311,312}-dj50, docs".
func expandNames(list string) []string {
	var names, pending []string
	depth, start := 0, 0
	for i, r := range list + "," {
		switch {
		case r == '{':
			depth++
		case r == '}':
			depth--
		case r == ',' && depth == 0:
			pending, start = append(pending, list[start:i]), i+1
		}
	}
	for len(pending) > 0 && len(names)+len(pending) < maxEnvironments {
		name, m := pending[0], innerBraces.FindStringSubmatchIndex(pending[0])
		pending = pending[1:]
		if m == nil {
			names = append(names, strings.ReplaceAll(name, " ", ""))
			continue
		}
		for choice := range strings.SplitSeq(name[m[2]:m[3]], ",") {
			pending = append(pending, name[:m[0]]+choice+name[m[1]:])
		}
	}
	return names
}

// usualFactors returns those of the environment that stands for the project's test runs. Of
// the environments with no side factor it is one for Python 3.12 if there is any, then one with
// the fewest factors, and then the last, which mostly has the newest versions.
func usualFactors(envlist string) []string {
	var best []string
	for _, name := range expandNames(envlist) {
		factors := strings.FieldsFunc(name, func(r rune) bool { return r == '-' })
		if !slices.ContainsFunc(factors, pythonFactor.MatchString) || slices.ContainsFunc(factors, sideFactor.MatchString) {
			continue
		}
		if best == nil || factorsRank(factors) <= factorsRank(best) {
			best = factors
		}
	}
	return best
}

func factorsRank(factors []string) int {
	if slices.Contains(factors, "py312") || slices.Contains(factors, "3.12") || slices.Contains(factors, "py3.12") {
		return len(factors)
	}
	return 100 + len(factors)
}

// forFactors drops the condition from each line that is meant for an environment with these
// factors, by one that is not its Python. Other lines are left to toxLines.
func (f ini) forFactors(factors []string) {
	for _, section := range f {
		for _, lines := range section {
			for i, line := range lines {
				m := toxCondition.FindStringSubmatch(line)
				if m != nil && slices.ContainsFunc(expandNames(m[1]), func(name string) bool { return selects(name, factors) }) {
					lines[i] = m[2]
				}
			}
		}
	}
}

// selects reports whether a condition such as "dj50-!mysql" holds for the factors, and asks for more than a Python.
func selects(condition string, factors []string) bool {
	beyondPython := false
	for part := range strings.SplitSeq(condition, "-") {
		factor, negated := strings.CutPrefix(part, "!")
		if slices.Contains(factors, factor) == negated {
			return false
		}
		beyondPython = beyondPython || !negated && !pythonFactor.MatchString(factor)
	}
	return beyondPython
}
