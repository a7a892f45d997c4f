package pyproj

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// clause is one comparison of a PEP 440 specifier.
type clause struct{ op, version string }

var comparison = regexp.MustCompile(`(===?|[<>!~]=|[<>^~=])?\s*(\d[\w.*+]*)`)

// alternatives parses a specifier, with Poetry's ^, ~ and || too. It is met by
// meeting every clause of one alternative, of which there is at least one.
func alternatives(specifier string) [][]clause {
	var all [][]clause
	for choice := range strings.SplitSeq(strings.ReplaceAll(specifier, "||", "|"), "|") {
		var clauses []clause
		for _, m := range comparison.FindAllStringSubmatch(choice, -1) {
			op, version := m[1], m[2]
			n := numbers(version)
			raised := -1 // The part of the version that may not grow.
			switch op {
			case "", "=", "===":
				op = "=="
			case "^":
				if raised = slices.IndexFunc(n, func(part int) bool { return part != 0 }); raised < 0 {
					raised = len(n) - 1
				}
			case "~":
				raised = min(1, len(n)-1)
			case "~=":
				raised = max(0, len(n)-2)
			}
			if raised < 0 {
				clauses = append(clauses, clause{op, version})
				continue
			}
			limit := ""
			for _, part := range n[:raised] {
				limit += strconv.Itoa(part) + "."
			}
			clauses = append(clauses, clause{">=", version}, clause{"<", limit + strconv.Itoa(n[raised]+1)})
		}
		all = append(all, clauses)
	}
	return all
}

var leadingNumbers = regexp.MustCompile(`^\d+(\.\d+)*`)

// numbers returns the release numbers that version starts with, at least one.
func numbers(version string) []int {
	var n []int
	for part := range strings.SplitSeq(leadingNumbers.FindString(version), ".") {
		v, _ := strconv.Atoi(part)
		n = append(n, v)
	}
	return n
}

func (c clause) allows(version []int) bool {
	want := numbers(c.version)
	if strings.HasSuffix(c.version, "*") && (c.op == "==" || c.op == "!=") {
		version = version[:min(len(want), len(version))]
	}
	for len(want) < len(version) {
		want = append(want, 0)
	}
	order := slices.Compare(version, want)
	switch c.op {
	case "==":
		return order == 0
	case "!=":
		return order != 0
	}
	return order == 0 && strings.HasSuffix(c.op, "=") || order < 0 && c.op[0] == '<' || order > 0 && c.op[0] == '>'
}

// Allows reports whether a specifier allows some release of a Python such as "3.9".
func Allows(specifier, minor string) bool {
	for _, clauses := range alternatives(specifier) {
		for micro := range 40 {
			version := append(numbers(minor), micro)
			if !slices.ContainsFunc(clauses, func(c clause) bool { return !c.allows(version) }) {
				return true
			}
		}
	}
	return false
}

var minorVersion = regexp.MustCompile(`\b[23]\.\d+`)

// Minor returns the first Python version in s without its micro part, or "".
func Minor(s string) string { return minorVersion.FindString(s) }
