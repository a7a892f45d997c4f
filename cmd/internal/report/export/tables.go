// Package export writes a study in the formats of other tools. In each, whatever came
// from a bug, a patch or a model stays text.
package export

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"drydock/cmd/internal/report"
	"drydock/internal/clean"
)

const maxCell = 4000

// cautions are what a reader of the tables must be told, wherever those end up.
func cautions(f *report.Findings) []string {
	var lines []string
	for _, p := range f.Problems {
		lines = append(lines, p.Detail)
	}
	for _, w := range f.Warnings {
		lines = append(lines, w.Text)
	}
	return lines
}

var (
	// What starts markup anywhere in a line. A bracket does so only before another, or as a footnote.
	markup = regexp.MustCompile("[\\\\`*_<>|~&$@#]|\\]([(\\[:])|\\[\\^")
	// What renderers make a link of without any markup.
	autolink = regexp.MustCompile(`(?i)(:)(//)|(www)(\.)`)
)

func markdownText(s string) string {
	s = markup.ReplaceAllStringFunc(clean.Line(s, maxCell), func(m string) string { return m[:len(m)-1] + `\` + m[len(m)-1:] })
	return autolink.ReplaceAllString(s, `$3\$1$4$2`)
}

// Markdown returns the sheets as GitHub's tables.
func Markdown(f *report.Findings, sheets []report.Sheet) []byte {
	var b strings.Builder
	for _, s := range sheets {
		fmt.Fprintf(&b, "## %s\n\n", markdownText(s.Title))
		for i, row := range s.Pad(markdownText) {
			fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
			if i == 0 {
				b.WriteString(strings.Repeat("|:--", s.Keys) + strings.Repeat("|--:", len(row)-s.Keys) + "|\n")
			}
		}
		if len(s.Notes) > 0 {
			fmt.Fprintf(&b, "\n%s\n", markdownText(strings.Join(s.Notes, " ")))
		}
		b.WriteString("\n")
	}
	for i, line := range cautions(f) {
		if i == 0 {
			b.WriteString("## Read with care\n\n")
		}
		fmt.Fprintf(&b, "- Warning: %s\n", markdownText(line))
	}
	return []byte(strings.TrimRight(b.String(), "\n") + "\n")
}

var latexSpelling = map[rune]string{
	'\\': `\textbackslash{}`, '{': `\{`, '}': `\}`, '$': `\$`, '&': `\&`, '#': `\#`, '%': `\%`, '_': `\_`,
	'^': `\textasciicircum{}`, '~': `\textasciitilde{}`, '<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`,
	// A bracket or a star after \\ would be its argument. Quotes make ligatures, or are active under babel.
	'[': `{[}`, ']': `{]}`, '*': `{*}`, '`': `\textasciigrave{}`, '"': `{''}`, '…': `\dots{}`,
}

// latexText compiles with any engine and font encoding, so it spells out the characters
// that some lack: all but ASCII and its letters with a common accent.
func latexText(s string) string {
	var b strings.Builder
	last := ' '
	for _, r := range clean.Line(s, maxCell) {
		switch parts := []rune(norm.NFD.String(string(r))); {
		case latexSpelling[r] != "":
			b.WriteString(latexSpelling[r])
		case r == '-' && last == '-':
			b.WriteString("{}-")
		case r <= unicode.MaxASCII, r <= unicode.MaxLatin1 && len(parts) == 2:
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, "(%U)", r)
		}
		last = r
	}
	return b.String()
}

// LaTeX returns the sheets as floats, for \input in a document that loads booktabs and graphicx.
func LaTeX(f *report.Findings, sheets []report.Sheet) []byte {
	var b strings.Builder
	b.WriteString("% Written by drydock report. Needs \\usepackage{booktabs,graphicx}.\n")
	for _, line := range cautions(f) {
		fmt.Fprintf(&b, "%% Warning: %s\n", latexText(line))
	}
	for _, s := range sheets {
		fmt.Fprintf(&b, "\n\\begin{table}[htbp]\n\\centering\\small\n\\caption{%s}\n\\label{tab:drydock-%s}\n",
			latexText(s.Title+". "+strings.Join(s.Notes, " ")), s.Name)
		// Shrunk to the line if it is wider, and never stretched.
		fmt.Fprintf(&b, "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%%\n\\begin{tabular}{%s}\n\\toprule\n",
			strings.Repeat("l", s.Keys)+strings.Repeat("r", len(s.Head)-s.Keys))
		for i, row := range s.Pad(latexCell) {
			fmt.Fprintf(&b, "%s \\\\\n", strings.Join(row, " & "))
			if i == 0 {
				b.WriteString("\\midrule\n")
			}
		}
		b.WriteString("\\bottomrule\n\\end{tabular}}\n\\end{table}\n")
	}
	return []byte(b.String())
}

// latexCell is kept short, as a cell is one line and TeX has a greatest width.
func latexCell(s string) string { return latexText(clean.Line(s, 100)) }
