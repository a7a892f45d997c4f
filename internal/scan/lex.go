package scan

import (
	"strings"
	"sync"
)

type kind uint8

const (
	// none is the kind of what lies before the first token and after the last.
	none kind = iota
	word
	number
	literal
	// sign is one character of punctuation.
	sign
	// lineEnd ends a logical line of an indented language.
	lineEnd
	// broken is a literal that does not end.
	broken
)

type token struct {
	kind             kind
	start, end, line int32
	// partner is the index of the bracket that closes or opens this one, or of the token itself.
	partner int32
}

// source is a text with its tokens. Comments are left out.
type source struct {
	*Language
	text   string
	tokens []token
}

var sources = sync.Pool{New: func() any { return new(source) }}

func (s *source) release() {
	s.text = ""
	sources.Put(s)
}

func (s *source) kind(i int) kind {
	if i < 0 || i >= len(s.tokens) {
		return none
	}
	return s.tokens[i].kind
}

// at returns the text of a token, or "" where there is none.
func (s *source) at(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.text[s.tokens[i].start:s.tokens[i].end]
}

// past returns the index after token i, or after the brackets that it opens.
func (s *source) past(i int) int { return max(int(s.tokens[i].partner), i) + 1 }

// lineStart returns the offset of the line that token i starts on.
func (s *source) lineStart(i int) int {
	const longest = 1000 // Minified code is one line.
	end := int(s.tokens[i].start)
	from := max(end-longest, 0)
	return from + strings.LastIndexByte(s.text[from:end], '\n') + 1
}

// InWord tells the bytes that names and numbers are made of.
var InWord = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= 0x80 || c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
	}
	return table
}()

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// lex splits text into tokens. The caller releases the result.
func lex(l *Language, text string) *source {
	s, _ := sources.Get().(*source)
	s.Language, s.text, s.tokens = l, text, s.tokens[:0]
	var open []int32
	line := int32(1)
	for i := 0; i < len(text); {
		c, index := text[i], int32(len(s.tokens))
		k, end, partner := sign, i+1, index
		switch {
		case c == ' ' || c == '\t' || c == '\r' || c == '\f':
			i++
			continue
		case c == '\n':
			if k = none; l.indented && len(open) == 0 && index > 0 && s.tokens[index-1].kind != lineEnd {
				k = lineEnd
			}
		case isDigit(c) || c == '.' && end < len(text) && isDigit(text[end]):
			k, end = number, s.numberEnd(i)
		case InWord[c]:
			for end < len(text) && InWord[text[end]] {
				end++
			}
			if k = word; end < len(text) && (text[end] == '"' || text[end] == '\'') {
				k, end = s.prefixed(i, end)
			}
		case c == '(' || c == '[' || c == '{':
			open = append(open, index)
		case c == ')' || c == ']' || c == '}':
			if len(open) > 0 {
				partner, open = open[len(open)-1], open[:len(open)-1]
				s.tokens[partner].partner = index
			}
		default:
			k, end = s.other(i)
		}
		if k != none {
			s.tokens = append(s.tokens, token{k, int32(i), int32(end), line, partner})
		}
		if k != word && k != sign {
			line += int32(strings.Count(text[i:end], "\n"))
		}
		i = end
	}
	return s
}

// other reads a literal, a sign, or, as none, a comment or a joined line.
func (s *source) other(i int) (kind, int) {
	rest := s.text[i:]
	switch c := rest[0]; {
	case c == '"' || c == '\'':
		return s.quoted(i)
	case c == '#' && s.indented, !s.indented && strings.HasPrefix(rest, "//"):
		if n := strings.IndexByte(rest, '\n'); n >= 0 {
			return none, i + n
		}
		return none, len(s.text)
	case c == '/' && !s.indented && strings.HasPrefix(rest, "/*"):
		_, end := s.until(i+2, "*/")
		return none, end
	case c == '\\' && (strings.HasPrefix(rest, "\\\n") || strings.HasPrefix(rest, "\\\r\n")):
		return none, i + strings.IndexByte(rest, '\n') + 1
	case c == '`' && s.rawBackquotes:
		return s.until(i+1, "`")
	case c == '`' && s.templates:
		return s.escaped(i+1, "`", true)
	case c == '/' && s.patterns && s.wantsOperand():
		if k, end := s.escaped(i+1, "/", false); k == literal {
			return k, end
		}
	}
	return sign, i + 1
}

// wantsOperand tells a slash that starts a pattern from one that divides or closes a tag.
func (s *source) wantsOperand() bool {
	last := len(s.tokens) - 1
	return s.kind(last) == sign && strings.Contains("(,=:[!&|?;{", s.at(last)) || s.at(last) == "return"
}

func (s *source) until(from int, closing string) (kind, int) {
	if n := strings.Index(s.text[from:], closing); n >= 0 {
		return literal, from + n + len(closing)
	}
	return broken, len(s.text)
}

func (s *source) quoted(i int) (kind, int) {
	if t := s.text; s.tripleQuotes && i+2 < len(t) && t[i+1] == t[i] && t[i+2] == t[i] {
		return s.escaped(i+3, t[i:i+3], true)
	}
	return s.escaped(i+1, s.text[i:i+1], false)
}

// escaped reads the rest of a literal in which a backslash protects the next character.
func (s *source) escaped(i int, closing string, manyLines bool) (kind, int) {
	for t, first := s.text, closing[0]; i < len(t); i++ {
		switch c := t[i]; {
		case c == '\\':
			if i++; strings.HasPrefix(t[i:], "\r\n") {
				i++
			}
		case c == first && strings.HasPrefix(t[i:], closing):
			return literal, i + len(closing)
		case c == '\n' && !manyLines:
			return broken, i
		}
	}
	return broken, len(s.text)
}

// prefixed reads a word that a quote follows, which may make the two one literal.
func (s *source) prefixed(start, quote int) (kind, int) {
	prefix := s.text[start:quote]
	if s.indented && len(prefix) <= 2 && strings.Contains(" r u b f br rb fr rf ", " "+strings.ToLower(prefix)+" ") {
		return s.quoted(quote)
	}
	if s.rawDelimited && len(prefix) <= 3 && strings.HasSuffix(prefix, "R") {
		if delimiter, _, ok := strings.Cut(s.text[quote+1:min(quote+18, len(s.text))], "("); ok {
			return s.until(quote, ")"+delimiter+`"`)
		}
	}
	return word, quote
}

// numberEnd takes in all that sticks to a number, be it well formed or not.
func (s *source) numberEnd(start int) int {
	t, i := s.text, start+1
	for point := t[start] == '.'; i < len(t); i++ {
		beforeDigit := i+1 < len(t) && isDigit(t[i+1])
		switch c := t[i]; {
		case InWord[c], c == '\'' && s.rawDelimited && beforeDigit:
		case c == '.' && !point:
			point = true
		case (c == '+' || c == '-') && t[i-1]|0x20 == 'e' && beforeDigit && t[start+1]|0x20 != 'x':
		default:
			return i
		}
	}
	return i
}
