package code

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// snippet is a piece of a reply, read as one language.
type snippet struct {
	piece
	// order is the piece's place in the reply.
	order int
	lang  *language
	// body is the piece's lines with the imports blanked, so that numbers hold.
	body    []string
	imports []string
	defs    []*definition
	broken  bool
}

func readSnippet(p piece, order int, lang *language, units []Unit) (*snippet, error) {
	s := &snippet{piece: p, order: order, lang: lang}
	s.lines = restoreFirstIndent(s.lines, lang, units)
	s.takeImports()
	text := joinLines(lang.reindent(s.body, layout{step: "    "}, ""))
	src, err := parse(lang, fmt.Sprintf(lang.enclose, text))
	if err != nil {
		return nil, fmt.Errorf("the reply's code: %w", err)
	}
	src.starts[0] = strings.Index(lang.enclose, "%s") // The enclosure is no part of the first line.
	if s.broken = src.broken; !s.broken {
		s.defs = src.definitions()
		for _, d := range s.defs {
			d.end = min(d.end, len(s.body))
		}
		return s, nil
	}
	// Code that does not parse is still the model's answer, for the compiler to refuse.
	seen := map[string]bool{}
	for _, u := range units {
		if u.Kind == Function && u.file.lang == lang && !seen[u.def.name] {
			seen[u.def.name] = true
			s.defs = append(s.defs, s.guessFunctions(u.def.name)...)
		}
	}
	return s, nil
}

// restoreFirstIndent mends code whose first line alone has lost its indentation,
// as happens when a reply is trimmed.
func restoreFirstIndent(lines []string, lang *language, units []Unit) []string {
	if len(lines) < 2 || indentOf(lines[0]) != "" {
		return lines
	}
	for _, u := range units {
		old := splitLines(u.Text)
		i := slices.IndexFunc(old, func(l string) bool { return strings.TrimSpace(l) == strings.TrimSpace(lines[0]) })
		if i < 0 || indentOf(old[i]) == "" || indentOf(old[i]) != indentOf(u.Text) || i+1 == len(old) {
			continue
		}
		if lang.layoutOf(lines[1:]).base == lang.layoutOf(old[i+1:]).base {
			return append([]string{indentOf(old[i]) + lines[0]}, lines[1:]...)
		}
	}
	return lines
}

func (s *snippet) takeImports() {
	s.body = slices.Clone(s.lines)
	states, base := s.lang.scan(s.lines), s.lang.layoutOf(s.lines).base
	for i := 0; i < len(s.lines); i++ {
		if states[i].continues() || indentOf(s.lines[i]) != base || !s.lang.importLine.MatchString(s.lines[i]) {
			continue
		}
		end := i + 1
		for end < len(s.lines) && states[end].continues() {
			end++
		}
		s.imports = append(s.imports, strings.TrimSpace(joinLines(s.lines[i:end])))
		clear(s.body[i:end])
		i = end - 1
	}
}

var notHeader = regexp.MustCompile(`^\s*(return|new|throw|else)\b`)

// guessFunctions finds functions by their header, and their end by indentation or braces.
func (s *snippet) guessFunctions(name string) []*definition {
	header := regexp.MustCompile(fmt.Sprintf(s.lang.header, regexp.QuoteMeta(name)))
	var defs []*definition
	for i := 0; i < len(s.body) && len(defs) < 20; i++ {
		if !header.MatchString(s.body[i]) || notHeader.MatchString(s.body[i]) {
			continue
		}
		d := &definition{role: function, name: name, header: i + 1, decorated: i + 1, alone: true, end: i + s.functionLength(s.body[i:])}
		for d.decorated > 1 && strings.HasPrefix(strings.TrimSpace(s.body[d.decorated-2]), "@") {
			d.decorated--
		}
		d.start, i = d.decorated, d.end-1
		defs = append(defs, d)
	}
	return defs
}

func (s *snippet) functionLength(lines []string) int {
	states := s.lang.scan(lines)
	for n := 1; n < len(lines); n++ {
		switch {
		case states[n].continues():
		case s.lang.braces:
			if strings.Contains(lines[n-1], "}") {
				return n
			}
		case !isBlank(lines[n]) && !s.lang.isComment(lines[n]) && len(indentOf(lines[n])) <= len(indentOf(lines[0])):
			return len(trimBlankLines(lines[:n]))
		}
	}
	return len(trimBlankLines(lines))
}

func (s *snippet) linesOf(d *definition) []string { return s.body[min(d.start-1, d.end):d.end] }

func (s *snippet) textOf(d *definition) string { return joinLines(s.linesOf(d)) }

// hasCode reports whether the lines hold more than comments and an ellipsis.
func (l *language) hasCode(lines []string) bool {
	states := l.scan(lines)
	for i, line := range lines {
		if !isBlank(line) && !states[i].inComment && !l.isComment(line) && strings.TrimSpace(line) != "..." {
			return true
		}
	}
	return false
}

var word = regexp.MustCompile(`[\pL\d_$]+`)

// words is a set of identifiers, keywords and numbers.
type words map[string]bool

func wordsOf(text string) words {
	w := words{}
	w.add(text)
	return w
}

func (w words) add(text string) {
	for _, found := range word.FindAllString(text, -1) {
		w[found] = true
	}
}

// likeness is the share, from 0 to 1, of the words in either set that are in both.
func (w words) likeness(other words) float64 {
	shared := 0
	for found := range w {
		if other[found] {
			shared++
		}
	}
	return float64(shared) / float64(max(len(w)+len(other)-shared, 1))
}
