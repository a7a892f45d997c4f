package agents

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/code"
)

const (
	// definitionShare is how much of a function's score goes to a constant that its likeliest lines use.
	definitionShare = 0.8
	// maxUsers is how many of the best functions pass on their score.
	maxUsers = 5
)

var (
	identifier = regexp.MustCompile(`[\pL_][\pL\d_]*`)
	// assignment matches `NAME = `, `NAME: type = ` and `modifiers type NAME = `.
	assignment = regexp.MustCompile(`^\s*(?:[\w<>\[\],.?]+\s+)*?([\pL_][\pL\d_]*)\s*(?::[^=]+|(?:\[\])*\s*)?=[^=]`)
)

// definitions returns the blocks that set the constants and fields which the best units
// use. Coverage cannot single those out: they run once, for all tests, or not at all.
func (s *Source) definitions(ranked []*scored) []Suspect {
	var found []Suspect
	paths := s.programFiles()
	for _, user := range ranked[:min(len(ranked), maxUsers)] {
		for _, name := range user.names() {
			for _, loc := range s.assignments(name, user.Path, paths) {
				block := s.files[loc.File].UnitAt(loc.Start, loc.End, false)[0]
				if slices.ContainsFunc(ranked, func(u *scored) bool { return u.Label() == block.Label() }) {
					continue
				}
				i := slices.IndexFunc(found, func(known Suspect) bool { return known.is(block) })
				if i < 0 {
					i, found = len(found), append(found, suspectOf(block))
					found[i].Score = rounded(definitionShare * user.score())
				}
				if !slices.Contains(found[i].Lines, loc) && len(found[i].Lines) < maxSuspectLines {
					found[i].Lines = append(found[i].Lines, loc)
					found[i].Reasons = append(found[i].Reasons, fmt.Sprintf("it sets %s, which %s uses", name, cmp.Or(user.Name, user.Label())))
				}
			}
		}
	}
	return found
}

// names lists those on the unit's likeliest lines.
func (u *scored) names() []string {
	lines, names := strings.Split(u.Text, "\n"), map[string]bool{}
	for _, run := range u.likeliest() {
		for line := max(run.Start, u.Start); line <= min(run.End, u.End); line++ {
			for _, name := range identifier.FindAllString(lines[line-u.Start], -1) {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// assignments finds where a name is set outside functions: in the file that uses it or,
// for a name in capitals, in any.
func (s *Source) assignments(name, own string, paths []string) []bench.Location {
	found := s.assignmentsIn(own, name)
	if len(found) > 0 || len(name) < 2 || name != strings.ToUpper(name) {
		return found
	}
	for _, path := range paths {
		if found = append(found, s.assignmentsIn(path, name)...); len(found) > maxNamesakes {
			return nil
		}
	}
	return found
}

func (s *Source) assignmentsIn(path, name string) []bench.Location {
	var found []bench.Location
	data, n := s.task.Tree[path].Data, 0
	if !bytes.Contains(data, []byte(name)) {
		return nil
	}
	for line := range bytes.Lines(data) {
		if n++; !bytes.Contains(line, []byte(name)) {
			continue
		}
		if m := assignment.FindSubmatch(line); m == nil || string(m[1]) != name {
			continue
		}
		if f, err := s.file(path); err == nil {
			if units := f.UnitAt(n, n, false); len(units) > 0 && units[0].Kind != code.Function {
				found = append(found, bench.Location{File: path, Start: n, End: n})
			}
		}
	}
	return found
}
