package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"drydock/cmd/internal/scores"
	"drydock/internal/clean"
)

// Sheet is one table of a report, for any medium. Its text is not yet made safe for one.
type Sheet struct {
	// Name is what --table calls it.
	Name  string     `json:"name"`
	Title string     `json:"title"`
	Head  []string   `json:"head"`
	Rows  [][]string `json:"rows"`
	// Keys is how many columns, from the left, hold words. The others hold numbers.
	Keys  int      `json:"keys"`
	Notes []string `json:"notes"`
	// Localization is set if the table is about evaluations, not runs.
	Localization bool `json:"localization"`
}

// none fills a cell that has no value.
const none = "-"

func (s *Sheet) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if row[i] = fmt.Sprint(cell); row[i] == "" {
			row[i] = none
		}
	}
	s.Rows = append(s.Rows, row)
}

// withInterval writes a share as "12.5% [7.0, 21.3]".
func withInterval(share *float64, in *scores.Interval) string {
	if share == nil {
		return none
	}
	return fmt.Sprintf("%.1f%% [%.1f, %.1f]", 100**share, 100*in[0], 100*in[1])
}

func pValue(p float64) string {
	if p < 0.001 {
		return "<0.001"
	}
	return strconv.FormatFloat(p, 'f', 3, 64)
}

// span writes a length of time that may be long.
func span(seconds float64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 7200:
		return fmt.Sprintf("%.1f min", seconds/60)
	}
	return fmt.Sprintf("%.1f h", seconds/3600)
}

// Pad returns the head and the rows, each cell passed through safe and padded to its
// column's width: words on the left, numbers on the right.
func (s Sheet) Pad(safe func(string) string) [][]string {
	rows, widths := make([][]string, 1+len(s.Rows)), make([]int, len(s.Head))
	for r, row := range append([][]string{s.Head}, s.Rows...) {
		for i, cell := range row {
			rows[r] = append(rows[r], safe(cell))
			widths[i] = max(widths[i], utf8.RuneCountInString(rows[r][i]))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			if i < s.Keys {
				row[i] = fmt.Sprintf("%-*s", widths[i], cell)
			} else {
				row[i] = fmt.Sprintf("%*s", widths[i], cell)
			}
		}
	}
	return rows
}

const (
	// fewRows is how much of a list a terminal gets, unless all is asked for.
	fewRows    = 30
	proseWidth = 100
)

// Terminal returns the sheets as text, followed by what the reader must not miss.
func (f *Findings) Terminal(sheets []Sheet, verbose bool) string {
	var b strings.Builder
	for _, s := range sheets {
		limit, notes := 160, strings.Join(s.Notes, " ")
		if verbose {
			limit = 1 << 20
		} else if more := len(s.Rows) - fewRows; more > 0 {
			s.Rows, notes = s.Rows[:fewRows], fmt.Sprintf("And %s; -v shows them all. %s", Count(more, "more row"), notes)
		}
		b.WriteString(s.Title + "\n")
		for _, row := range s.Pad(func(cell string) string { return clean.Line(cell, limit) }) {
			b.WriteString(strings.TrimRight("  "+strings.Join(row, "  "), " ") + "\n")
		}
		b.WriteString(wrap("  ", "  ", notes) + "\n")
	}
	for _, w := range f.Warnings {
		b.WriteString(wrap("warning: ", "  ", w.Text))
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

func wrap(first, rest, text string) string {
	var b strings.Builder
	line, started := first, false
	for word := range strings.FieldsSeq(clean.Text(text)) {
		if started && len(line)+len(word) > proseWidth {
			b.WriteString(strings.TrimSuffix(line, " ") + "\n")
			line = rest
		}
		line, started = line+word+" ", true
	}
	if started {
		b.WriteString(strings.TrimSuffix(line, " ") + "\n")
	}
	return b.String()
}
