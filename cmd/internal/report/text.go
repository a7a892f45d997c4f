// Package report renders results for people: each command's lines as they come, and the
// figures and tables of whole runs. Whatever came from a bug, a patch or a model is made
// safe for a terminal here, and for other media in the packages below.
package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"drydock/internal/clean"
)

const maxCell = 400

// Columns lays out rows as they come, in columns that are at least this wide. The
// last cell of a row is never padded.
type Columns []int

// Row returns one line.
func (c Columns) Row(cells ...string) string {
	var b strings.Builder
	for i, cell := range cells {
		width := 0
		if i < len(c) {
			width = c[i]
		}
		fmt.Fprintf(&b, "%-*s  ", width, clean.Line(cell, maxCell))
	}
	return strings.TrimRight(b.String(), " ") + "\n"
}

// Table lays out rows that are all known.
func Table(rows [][]string) string {
	var widths Columns
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(clean.Line(cell, maxCell)))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		b.WriteString(widths.Row(row...))
	}
	return b.String()
}

// Indent returns text as whole lines, each indented by four spaces for each level.
func Indent(level int, text string) string {
	var b strings.Builder
	for line := range strings.Lines(strings.TrimRight(clean.Text(text), "\n")) {
		b.WriteString(strings.Repeat("    ", level) + strings.TrimSuffix(line, "\n") + "\n")
	}
	return b.String()
}

// Count writes a number with its noun: "1 bug", "2 patches".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Seconds writes a length of time.
func Seconds(s float64) string {
	if s < 10 {
		return fmt.Sprintf("%.2fs", s)
	}
	return fmt.Sprintf("%.0fs", s)
}
