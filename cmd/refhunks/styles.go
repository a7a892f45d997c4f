package main

import (
	"regexp"
	"slices"
	"strings"
)

// excerpt is the code that a prompt shows around the hunk that it asks for.
type excerpt struct {
	before, after []string
	open, shut    string
}

func excerptOf(prompt, number string) excerpt {
	_, prompt, _ = strings.Cut(prompt, "# Write hunk "+number+"\n")
	lines := strings.SplitAfter(prompt, "\n")
	index := func(pattern string) int { return slices.IndexFunc(lines, regexp.MustCompile(pattern).MatchString) }
	fence := index("^```")
	ticks := strings.TrimRight(lines[fence], "abcdefghijklmnopqrstuvwxyz\n")
	open, shut := index(`^\S+ >>> HUNK`), index(`^\S+ <<< END`)
	return excerpt{lines[fence+1 : open], lines[shut+1 : index("^"+ticks+"\n")], lines[open], lines[shut]}
}

// styles are the ways in which models write a hunk. Prompts ask for the first.
var styles = map[string]func(lines string, e excerpt) string{
	"bare": func(lines string, _ excerpt) string { return lines },
	// The whole excerpt comes back, with its markers.
	"marked": func(lines string, e excerpt) string {
		return strings.Join(slices.Concat(e.before, []string{e.open, lines, e.shut}, e.after), "")
	},
	// Three lines on either side come back with the hunk.
	"neighbours": func(lines string, e excerpt) string {
		return strings.Join(slices.Concat(e.before[max(len(e.before)-3, 0):], []string{lines}, e.after[:min(len(e.after), 3)]), "")
	},
	// The lines are moved to the margin, which in Python can lose their meaning.
	"flush": func(lines string, _ excerpt) string {
		margin := len(lines)
		for line := range strings.Lines(lines) {
			if strings.TrimSpace(line) != "" {
				margin = min(margin, len(line)-len(strings.TrimLeft(line, " \t")))
			}
		}
		var out strings.Builder
		for line := range strings.Lines(lines) {
			out.WriteString(line[min(margin, len(line)-1):])
		}
		return out.String()
	},
}
