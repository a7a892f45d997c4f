// Package brackets finds unbalanced brackets in Python and Java without a parser.
package brackets

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"
)

// lexicon is as much of a language as it takes to find its brackets.
type lexicon struct {
	// skipped matches a comment or a literal at the start of a text.
	skipped *regexp.Regexp
	// doubtful matches what this simple reading could get wrong.
	doubtful *regexp.Regexp
}

var lexicons = map[string]lexicon{
	".py": {
		skipped: regexp.MustCompile(`^(?:#[^\r\n]*|(?s:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\\r\n|\\.|[^\\"\n])*"|'(?:\\\r\n|\\.|[^\\'\n])*'))`),
		// A field of a formatted string may hold the string's own quote, or a line break.
		doubtful: regexp.MustCompile(`(?i)\br?[ft]r?(?:"[^"\n]*\{[^}"\n]*["\n]|'[^'\n]*\{[^}'\n]*['\n]|(?s:"""|''').*\{[^}]*(?:"""|'''))|coding[:=]\s*(?:[^\su]|u[^t]|utf.?[^-_8])`),
	},
	".java": {
		skipped: regexp.MustCompile(`^(?://[^\r\n]*|(?s:/\*.*?\*/|"""(?:\\.|[^\\])*?""")|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*')`),
		// The compiler turns escapes into characters first, even into quotes and brackets.
		doubtful: regexp.MustCompile(`\\u+00[0-7]`),
	},
}

// maxBytes is the size of the largest file whose brackets are checked.
const maxBytes = 2 << 20

// Unbalanced finds a bracket that is never closed or never opened, which every version
// of the language's compiler rejects. It returns line 0 if there is none, or if it
// cannot be sure. A grammar's own errors would not do: valid code can have them too.
func Unbalanced(file string, src []byte) (line int, message string) {
	lex, ok := lexicons[strings.ToLower(path.Ext(file))]
	if !ok || len(src) > maxBytes || !utf8.Valid(src) {
		return 0, ""
	}
	at, message := lex.mismatch(src)
	if at < 0 || lex.doubtful.Match(src) {
		return 0, ""
	}
	return bytes.Count(src[:at], []byte("\n")) + 1, message
}

func (lex lexicon) mismatch(src []byte) (at int, message string) {
	const openers, closers = "([{", ")]}"
	var open []int
	for i := 0; i < len(src); i++ {
		switch c := src[i]; c {
		case '#', '/', '"', '\'':
			if match := lex.skipped.FindIndex(src[i:]); match != nil {
				i += match[1] - 1
			} else if c == '"' || c == '\'' || bytes.HasPrefix(src[i:], []byte("/*")) {
				return -1, "" // An unfinished literal or comment is left to the compiler.
			}
		case '(', '[', '{':
			open = append(open, i)
		case ')', ']', '}':
			if len(open) == 0 || src[open[len(open)-1]] != openers[strings.IndexByte(closers, c)] {
				return i, fmt.Sprintf("unmatched '%c'", c)
			}
			open = open[:len(open)-1]
		}
	}
	if len(open) == 0 {
		return -1, ""
	}
	at = open[len(open)-1]
	return at, fmt.Sprintf("'%c' was never closed", src[at])
}
