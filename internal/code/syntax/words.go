package syntax

import (
	"regexp"
	"strings"
)

var Word = regexp.MustCompile(`[\pL\d_$]+`)

// Words is a set of identifiers, keywords and numbers.
type Words map[string]bool

func WordsOf(text string) Words {
	w := Words{}
	w.Add(text)
	return w
}

func (w Words) Add(text string) {
	for _, found := range Word.FindAllString(text, -1) {
		w[found] = true
	}
}

// Likeness is the share, from 0 to 1, of the words in either set that are in both.
func (w Words) Likeness(other Words) float64 {
	shared := 0
	for found := range w {
		if other[found] {
			shared++
		}
	}
	return float64(shared) / float64(max(len(w)+len(other)-shared, 1))
}

// CutAt keeps the first limit bytes of a text.
func CutAt(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

func IsBlank(text string) bool { return strings.TrimSpace(text) == "" }

// SplitLines returns the lines of text without their newlines.
func SplitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func JoinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

func TrimBlankLines(lines []string) []string {
	for len(lines) > 0 && IsBlank(lines[0]) {
		lines = lines[1:]
	}
	for len(lines) > 0 && IsBlank(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// Squeeze drops all white space, for comparing code whatever its layout.
func Squeeze(text string) string { return strings.Join(strings.Fields(text), "") }
