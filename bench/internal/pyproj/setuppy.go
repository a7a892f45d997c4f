package pyproj

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/tree"
)

var pythonToken = regexp.MustCompile(`(?s)#[^\n]*|[rRuU]?(?:""".*?"""|'''.*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|\w+|[=!<>+]=|\S`)

// script is setup.py as tokens. Its values are worked out only where they are
// literals, names that a literal was given to, or sums of these.
type script struct {
	tokens []string
	// steps bounds the work, as names may refer to each other.
	steps int
}

func readSetupPy(t tree.Tree) metadata {
	s := &script{steps: 20_000}
	s.tokens = slices.DeleteFunc(pythonToken.FindAllString(content(t, "setup.py"), -1), func(token string) bool { return token[0] == '#' })
	m := metadata{
		name: str(s.keyword("name")), version: str(s.keyword("version")), python: str(s.keyword("python_requires")),
		run: strs(s.keyword("install_requires")), test: strs(s.keyword("tests_require")),
		paths: strs(at(s.keyword("package_dir"), "")), extras: map[string][]string{},
	}
	extras := table(s.keyword("extras_require"))
	for _, name := range slices.Sorted(maps.Keys(extras)) {
		if marker, conditional := strings.CutPrefix(name, ":"); conditional {
			for _, line := range strs(extras[name]) {
				m.run = append(m.run, line+" ; "+marker)
			}
			continue
		}
		m.extras[name] = strs(extras[name])
	}
	return m
}

func (s *script) token(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i]
}

func literal(token string) (string, bool) {
	token = strings.TrimLeft(token, "rRuU")
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if len(token) >= 2*len(quote) && strings.HasPrefix(token, quote) {
			return strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\n`, "\n").Replace(token[len(quote) : len(token)-len(quote)]), true
		}
	}
	return "", false
}

// keyword returns an argument of the last call of setup. Where the arguments are
// collected beforehand, it is the dictionary entry or variable of that name.
func (s *script) keyword(name string) any {
	for i := len(s.tokens) - 2; i >= 0; i-- {
		if s.tokens[i] == "(" && (s.token(i-1) == "setup" || s.token(i-1) == "dict" && name != "name") {
			v, _ := s.group(i)
			if found := at(v, name); found != nil {
				return found
			}
		}
	}
	for i, token := range s.tokens {
		if key, ok := literal(token); ok && key == name {
			if s.token(i+1) == "]" && s.token(i+2) == "=" {
				i++
			} else if s.token(i+1) != ":" {
				continue
			}
			v, _ := s.sum(i + 2)
			return v
		}
	}
	return nil
}

// variable returns the first value that is given to name, outside any brackets, before token end.
func (s *script) variable(name string, end int) any {
	depth := 0
	for i, token := range s.tokens[:end] {
		switch token {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		case name:
			if depth == 0 && s.token(i+1) == "=" && s.token(i-1) != "." {
				v, _ := s.sum(i + 2)
				return v
			}
		}
	}
	return nil
}

// sum returns the value that starts at token i, and the token after it. What
// cannot be worked out is nil, but the known parts of a list are kept.
func (s *script) sum(i int) (any, int) {
	v, i := s.term(i)
	for s.token(i) == "+" {
		var next any
		next, i = s.term(i + 1)
		left, isList := v.([]any)
		right, addsList := next.([]any)
		switch {
		case isList || addsList:
			v = slices.Concat(left, right)
		case v != nil && next != nil:
			v = str(v) + str(next)
		default:
			v = nil
		}
	}
	return v, i
}

func (s *script) term(i int) (any, int) {
	if s.steps--; s.steps < 0 || i >= len(s.tokens) {
		return nil, len(s.tokens)
	}
	var v any
	switch text, isString := literal(s.token(i)); {
	case isString:
		v, i = text, i+1
	case strings.Contains("([{", s.token(i)):
		v, i = s.group(i)
	case s.token(i) == "dict" && s.token(i+1) == "(":
		v, i = s.group(i + 1)
	case s.token(i+1) == "(":
		i++
	default:
		v, i = s.variable(s.token(i), i), i+1
	}
	// A call, an attribute, an index or a format makes it something else.
	for {
		switch s.token(i) {
		case "(", "[":
			_, i = s.group(i)
		case ".", "%":
			i += 2
		default:
			return v, i
		}
		v = nil
	}
}

// group reads from the bracket at token i: as a table if it has keys, else as a list.
func (s *script) group(i int) (any, int) {
	items, entries := []any{}, map[string]any{}
	for i++; i < len(s.tokens) && !strings.Contains(")]}", s.tokens[i]); {
		key, isString := literal(s.tokens[i])
		var v any
		switch {
		case s.tokens[i] == ",":
			i++
		case isString && s.token(i+1) == ":":
			entries[key], i = s.sum(i + 2)
		case s.token(i+1) == "=":
			key = s.tokens[i]
			entries[key], i = s.sum(i + 2)
		default:
			// An item counts only if it stands alone: not so in "a if b else c".
			alone := strings.Contains("([{,", s.token(i-1))
			if v, i = s.sum(i); v != nil && alone && strings.Contains(",)]}", s.token(i)) {
				items = append(items, list(v)...)
			}
		}
	}
	if len(entries) > 0 {
		return entries, i + 1
	}
	return items, i + 1
}
