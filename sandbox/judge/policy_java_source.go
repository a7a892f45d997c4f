package judge

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// javaSource is what a file declares, read as javac reads it. A parser made for editors
// would not do, since it takes \u000a within a comment for part of the comment.
type javaSource struct {
	pkg            string
	imports, types []string
}

var (
	// unicodeEscapes also matches a doubled backslash, after which a "u" is a letter.
	unicodeEscapes = regexp.MustCompile(`\\\\|(?:\\u+[0-9a-fA-F]{4})+`)
	hexUnit        = regexp.MustCompile(`[0-9a-fA-F]{4}`)
	javaToken      = regexp.MustCompile(`(?s)//[^\r\n]*|/\*.*?\*/|"""(?:\\.|[^\\])*?"""|"(?:\\.|[^\\"\r\n])*"|'(?:\\.|[^\\'\r\n])*'|` +
		`[\pL\pN\pM\p{Sc}\p{Pc}\p{Cf}\x00-\x08\x0e-\x1b\x7f-\x9f]+|\S`)
)

func unescapeJava(escapes string) string {
	var units []uint16
	for _, digits := range hexUnit.FindAllString(escapes, -1) {
		unit, _ := strconv.ParseUint(digits, 16, 16)
		units = append(units, uint16(unit))
	}
	if units == nil {
		return escapes
	}
	return string(utf16.Decode(units))
}

// javaTokens returns the words and marks that lie outside all braces and parentheses.
func javaTokens(src []byte) []string {
	// javac drops these characters from a name.
	visible := func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}
	var tokens []string
	depth := 0
	for _, token := range javaToken.FindAllString(unicodeEscapes.ReplaceAllStringFunc(string(src), unescapeJava), -1) {
		switch {
		case token == "{" || token == "(":
			depth++
		case token == "}" || token == ")":
			depth--
		case depth <= 0 && !strings.ContainsAny(token[:1], `/"'`):
			if token = strings.Map(visible, token); token != "" {
				tokens = append(tokens, token)
			}
		}
	}
	return tokens
}

func readJava(src []byte) javaSource {
	var s javaSource
	tokens := javaTokens(src)
	for i := 0; i+1 < len(tokens); i++ {
		switch word := tokens[i]; word {
		case "package", "import":
			var name strings.Builder
			for i++; i < len(tokens) && tokens[i] != ";"; i++ {
				name.WriteString(tokens[i])
			}
			if word == "import" {
				s.imports = append(s.imports, name.String())
			} else if s.pkg == "" {
				s.pkg = name.String()
			}
		case "class", "interface", "enum", "record":
			s.types = append(s.types, tokens[i+1])
		}
	}
	return s
}

// declaredClasses returns the full names of a file's top-level classes.
func declaredClasses(src []byte) []string {
	s := readJava(src)
	for i, name := range s.types {
		s.types[i] = strings.TrimPrefix(s.pkg+"."+name, ".")
	}
	return s.types
}
