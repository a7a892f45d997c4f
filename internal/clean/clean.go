// Package clean makes untrusted text safe to print and small enough to keep.
package clean

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Text returns s with nothing that a terminal would act on: colour codes are
// dropped, and other control characters, but for newline and tab, are spelled out.
func Text(s string) string {
	s = strings.ReplaceAll(colour.ReplaceAllString(s, ""), "\r\n", "\n")
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\n' || r == '\t':
			b.WriteRune(r)
		case unicode.IsControl(r):
			fmt.Fprintf(&b, `\x%02x`, r)
		case unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line is Text on one line of at most limit characters.
func Line(s string, limit int) string {
	runes := []rune(strings.Join(strings.Fields(Text(s)), " "))
	if len(runes) > limit {
		return string(runes[:max(limit-1, 0)]) + "…"
	}
	return string(runes)
}

// Cut keeps about limit bytes of s, its start and its end, and says what it left out.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head, tail := s[:limit/2], s[len(s)-limit/2:]
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes cut]\n%s", head, len(s)-len(head)-len(tail), tail), "")
}

// Some lists the first few names, and counts the rest.
func Some(names []string, few int) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}
