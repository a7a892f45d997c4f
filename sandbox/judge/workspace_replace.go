package judge

import (
	"fmt"
	"strings"

	"drydock/internal/clean"
)

// replaceOnce puts new in the place of old, which must be in the text exactly once, and returns its line.
func replaceOnce(text, old, replacement string) (edited string, line int, err error) {
	if old == "" {
		return "", 0, mistake("edit needs the old text. To make a file, or to replace all of one, use write.")
	}
	// Nobody sees a file's line ends, so they are not expected back. A file may have both kinds.
	withCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace
	if strings.Contains(text, "\r\n") && strings.Contains(text, withCRLF(old)) {
		old, replacement = withCRLF(old), withCRLF(replacement)
	}
	lines := linesWith(text, old)
	switch {
	case len(lines) == 0:
		return "", 0, mistake("The old text is not in the file, which is unchanged. " + nearestPlace(text, old))
	case len(lines) > 1:
		return "", 0, mistakef("The old text is at lines %s, so the file is unchanged. Give more of the lines around the one place that you mean.",
			clean.Some(strings.Fields(strings.Trim(fmt.Sprint(lines), "[]")), 10))
	case old == replacement:
		return "", 0, mistake("The new text is the same as the old, so the file is unchanged.")
	}
	return strings.Replace(text, old, replacement, 1), lines[0], nil
}

// linesWith returns the line on which each occurrence of a part begins, overlapping ones too.
func linesWith(text, part string) (lines []int) {
	for line := 1; ; text = text[1:] {
		at := strings.Index(text, part)
		if at < 0 {
			return lines
		}
		line += strings.Count(text[:at], "\n")
		text, lines = text[at:], append(lines, line)
		line += strings.Count(text[:1], "\n")
	}
}

// nearestPlace quotes the lines of a text that have most in common with a part, white space aside.
func nearestPlace(text, part string) string {
	lines, wanted := strings.Split(text, "\n"), strings.Split(strings.Trim(part, "\r\n"), "\n")
	places := map[string][]int{}
	for i, line := range wanted {
		if words := strings.Join(strings.Fields(line), " "); words != "" {
			places[words] = append(places[words], i)
		}
	}
	votes, best := map[int]int{}, 0
	for i, line := range lines {
		for _, offset := range places[strings.Join(strings.Fields(line), " ")] {
			start := max(i-offset, 0)
			if votes[start]++; votes[start] > votes[best] {
				best = start
			}
		}
	}
	if votes[best] == 0 {
		return "Read the file, and copy the text exactly, without the numbers of its lines."
	}
	quoted := strings.Join(lines[best:min(best+len(wanted), len(lines))], "\n")
	return fmt.Sprintf("It must match exactly, with its indentation. The most like it is at line %d:\n%s", best+1, clean.Cut(quoted, 2000))
}
