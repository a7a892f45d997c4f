package replies

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/code"
	"drydock/internal/code/syntax"
)

// snippet is a piece of a reply, read as one language.
type snippet struct {
	piece
	// order is the piece's place in the reply.
	order int
	lang  *syntax.Language
	// body is the piece's lines with the imports blanked, so that numbers hold.
	body    []string
	imports []string
	defs    []*syntax.Definition
	broken  bool
}

func readSnippet(p piece, order int, lang *syntax.Language, units []code.Unit) (*snippet, error) {
	s := &snippet{piece: p, order: order, lang: lang}
	s.lines = restoreFirstIndent(s.lines, lang, units)
	s.takeImports()
	text := syntax.JoinLines(lang.Reindent(s.body, syntax.Layout{Step: "    "}, ""))
	src, err := syntax.Parse(lang, fmt.Sprintf(lang.Enclose, text))
	if err != nil {
		return nil, fmt.Errorf("the reply's code: %w", err)
	}
	src.Starts[0] = strings.Index(lang.Enclose, "%s") // The enclosure is no part of the first line.
	s.broken = src.Broken
	if !s.broken {
		s.defs = src.Definitions()
		for _, d := range s.defs {
			d.End = min(d.End, len(s.body))
		}
		return s, nil
	}
	// Code that does not parse is still the model's answer, for the compiler to refuse.
	seen := map[string]bool{}
	for _, u := range units {
		if u.Kind == code.Function && u.File().Lang == lang && !seen[u.Def().Name] {
			seen[u.Def().Name] = true
			s.defs = append(s.defs, s.guessFunctions(u.Def().Name)...)
		}
	}
	return s, nil
}

// restoreFirstIndent mends code whose first line alone has lost its indentation,
// as happens when a reply is trimmed.
func restoreFirstIndent(lines []string, lang *syntax.Language, units []code.Unit) []string {
	if len(lines) < 2 || syntax.IndentOf(lines[0]) != "" {
		return lines
	}
	for _, u := range units {
		old := syntax.SplitLines(u.Text)
		i := slices.IndexFunc(old, func(l string) bool { return strings.TrimSpace(l) == strings.TrimSpace(lines[0]) })
		if i < 0 || syntax.IndentOf(old[i]) == "" || syntax.IndentOf(old[i]) != syntax.IndentOf(u.Text) || i+1 == len(old) {
			continue
		}
		if lang.LayoutOf(lines[1:]).Base == lang.LayoutOf(old[i+1:]).Base {
			return append([]string{syntax.IndentOf(old[i]) + lines[0]}, lines[1:]...)
		}
	}
	return lines
}

func (s *snippet) takeImports() {
	s.body = slices.Clone(s.lines)
	states, base := s.lang.LineStates(s.lines), s.lang.LayoutOf(s.lines).Base
	for i := 0; i < len(s.lines); i++ {
		if states[i].Continues() || syntax.IndentOf(s.lines[i]) != base || !s.lang.ImportLine.MatchString(s.lines[i]) {
			continue
		}
		end := i + 1
		for end < len(s.lines) && states[end].Continues() {
			end++
		}
		s.imports = append(s.imports, strings.TrimSpace(syntax.JoinLines(s.lines[i:end])))
		clear(s.body[i:end])
		i = end - 1
	}
}

var notHeader = regexp.MustCompile(`^\s*(return|new|throw|else)\b`)

// guessFunctions finds functions by their header, and their end by indentation or braces.
func (s *snippet) guessFunctions(name string) []*syntax.Definition {
	header := regexp.MustCompile(fmt.Sprintf(s.lang.Header, regexp.QuoteMeta(name)))
	var defs []*syntax.Definition
	for i := 0; i < len(s.body) && len(defs) < 20; i++ {
		if !header.MatchString(s.body[i]) || notHeader.MatchString(s.body[i]) {
			continue
		}
		d := &syntax.Definition{Role: syntax.Function, Name: name, Header: i + 1, Decorated: i + 1, Alone: true}
		d.End = i + s.functionLength(s.body[i:])
		for d.Decorated > 1 && strings.HasPrefix(strings.TrimSpace(s.body[d.Decorated-2]), "@") {
			d.Decorated--
		}
		d.Start, i = d.Decorated, d.End-1
		defs = append(defs, d)
	}
	return defs
}

func (s *snippet) functionLength(lines []string) int {
	states := s.lang.LineStates(lines)
	for n := 1; n < len(lines); n++ {
		switch {
		case states[n].Continues():
		case s.lang.Braces:
			if strings.Contains(lines[n-1], "}") {
				return n
			}
		case !syntax.IsBlank(lines[n]) && !s.lang.IsComment(lines[n]) && len(syntax.IndentOf(lines[n])) <= len(syntax.IndentOf(lines[0])):
			return len(syntax.TrimBlankLines(lines[:n]))
		}
	}
	return len(syntax.TrimBlankLines(lines))
}

func (s *snippet) linesOf(d *syntax.Definition) []string { return s.body[min(d.Start-1, d.End):d.End] }

func (s *snippet) textOf(d *syntax.Definition) string { return syntax.JoinLines(s.linesOf(d)) }
