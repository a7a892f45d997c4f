package localize

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/scan"
)

// mention is a file that a report points at.
type mention struct {
	// strength is from 0 to 1.
	strength float64
	reason   string
}

var (
	// pointer matches a path or a dotted name, and then what marks it as a frame of a
	// trace: `", line 3`, `:3`, or ` in f(`.
	pointer = regexp.MustCompile(`([\w@$.+/\\-]*\w\.\w[\w$]*|[\w.+-]+(?:/[\w.+-]+)+)(", line \d|:\d|\(\d+[,)]| in [\w<.>]+\(|\(\w+\.java:\d|\((?:Native Method|Unknown Source))?`)
	// javaMember matches what follows the outermost class in a Java frame.
	javaMember = regexp.MustCompile(`(\$.*|\.[^.]*)$`)
)

// mentions returns the files that the report names, and those in its stack traces.
// Of a trace's frames in the product's code, the innermost is the strongest.
func (l *layout) mentions(report string, aside []bool) (named, traced map[int]mention) {
	named, traced = map[int]mention{}, map[int]mention{}
	note := func(to map[int]mention, files []int, strength float64, reason string) {
		if own := slices.DeleteFunc(slices.Clone(files), func(i int) bool { return aside[i] }); len(own) > 0 {
			files = own
		}
		for _, i := range files {
			if share := strength / float64(len(files)); share > to[i].strength {
				to[i] = mention{share, reason}
			}
		}
	}
	var frames [][]int
	for _, m := range pointer.FindAllStringSubmatch(report, -1) {
		name, inTrace := strings.ReplaceAll(m[1], `\`, "/"), m[2] != ""
		var files []int
		switch {
		case scan.LanguageOf(name) != nil:
			files = l.quoted(strings.TrimPrefix(name, "./"))
		case inTrace && m[2][0] == '(':
			class := javaMember.ReplaceAllString(name[strings.LastIndexByte(name, '/')+1:], "")
			files = l.module(strings.ReplaceAll(class, ".", "/"))
		default:
			note(named, l.dotted(name), 0.5, "the report names "+m[1])
		}
		if len(files) > 0 && inTrace {
			frames = append(frames, files)
		} else {
			note(named, files, 1, "the report names "+m[1])
		}
	}
	if len(frames) > 0 && scan.LanguageOf(l.paths[frames[0][0]]).InnermostLast {
		slices.Reverse(frames)
	}
	depth := 0
	for _, files := range frames {
		if _, seen := traced[files[0]]; seen {
			continue
		}
		reason := "innermost in the stack trace"
		if depth > 0 {
			reason = fmt.Sprintf("in the stack trace, %d up from the innermost", depth)
		}
		if aside[files[0]] {
			reason = "in the stack trace"
		}
		if note(traced, files, 2/float64(2+depth), reason); !aside[files[0]] {
			depth++
		}
	}
	return named, traced
}

// dotted returns the module that a.b.c or a/b/c starts with, if two parts or more name it.
func (l *layout) dotted(name string) []int {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '/' || r == '$' })
	for n := min(len(parts), 16); n >= 2; n-- {
		if files := l.module(strings.Join(parts[:n], "/")); len(files) > 0 {
			// What a package hands on is defined in some other file.
			return slices.DeleteFunc(files, func(i int) bool { return l.modules[i] != withoutSuffix(l.paths[i]) })
		}
	}
	return nil
}
