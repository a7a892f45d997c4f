package scan

import (
	"slices"
	"strings"
)

// Definition is a function, a type, or a variable of a Python module.
type Definition struct {
	Name string
	// Start is the offset where it begins, with the comments or decorators before it.
	Start int
	// Line is that of its name and End its last, both from 1.
	Line, End int
	Variable  bool
}

// Outline is what a file defines and imports.
type Outline struct {
	// Definitions are in the order of their starts.
	Definitions []Definition
	// Imports are paths with slashes, mostly without a suffix. One may end in the name
	// of a thing within a file. Those that start with a dot are relative.
	Imports []string
}

// Outline reads a file of the language. Its strings share text's memory.
func (l *Language) Outline(text string) Outline {
	s := lex(l, text)
	defer s.release()
	var o Outline
	for i, t := range s.tokens {
		if t.kind == word {
			o.Imports = append(o.Imports, l.imports(s, i)...)
		}
	}
	slices.Sort(o.Imports)
	o.Imports = slices.Compact(o.Imports)
	if l.indented {
		o.Definitions = s.indentedDefinitions()
	} else {
		o.Definitions = s.bracedDefinitions()
	}
	return o
}

// indentedDefinitions leaves out what a function defines, which is part of it.
func (s *source) indentedDefinitions() []Definition {
	type scope struct {
		index, column int
		function      bool
	}
	var (
		all       []Definition
		open      []scope
		decorated = -1
	)
	closeTo := func(column int, last token) {
		for ; len(open) > 0 && open[len(open)-1].column >= column; open = open[:len(open)-1] {
			all[open[len(open)-1].index].End = int(last.line)
		}
	}
	for i, t := range s.tokens {
		// Only a statement starts with def, so a bracket that is left open hides nothing.
		if i > 0 && s.tokens[i-1].kind != lineEnd && (t.kind != word || s.at(i) != "def" || s.tokens[i-1].line == t.line) {
			continue
		}
		start := s.lineStart(i)
		column := int(t.start) - start
		closeTo(column, s.tokens[max(i-1, 0)])
		if decorated >= 0 {
			start = decorated
		}
		decorated = -1
		head := i
		if s.at(i) == "async" {
			head++
		}
		d := Definition{Start: start, Line: int(t.line), End: int(t.line)}
		switch first := s.at(head); {
		case len(open) > 0 && open[len(open)-1].function:
		case first == "@":
			decorated = start
		case (first == "def" || first == "class") && s.kind(head+1) == word:
			d.Name = s.at(head + 1)
		case column == 0 && t.kind == word && s.at(i+1) == "=" && s.at(i+2) != "=":
			d.Name, d.Variable = first, true
		}
		if d.Name != "" {
			open = append(open, scope{len(all), column, s.at(head) == "def"})
			all = append(all, d)
		}
	}
	if len(open) > 0 {
		closeTo(0, s.tokens[len(s.tokens)-1])
	}
	return all
}

func (s *source) bracedDefinitions() []Definition {
	var all []Definition
	// header is the first token of the statement at hand.
	for i, header := 0, 0; i < len(s.tokens); i++ {
		t := s.tokens[i]
		if t.kind == sign && strings.IndexByte("{};", s.text[t.start]) >= 0 {
			header = i + 1
		}
		if t.kind != word {
			continue
		}
		name, body := s.typeAt(i)
		if name == 0 {
			name, body = s.function(s, i)
		}
		if body == 0 {
			continue
		}
		start := s.lineStart(i)
		if header > 0 && t.line-s.tokens[header].line < 8 {
			start = int(s.tokens[header-1].end)
		}
		if len(all) > 0 {
			start = max(start, all[len(all)-1].Start)
		}
		all = append(all, Definition{Name: s.at(name), Start: start, Line: int(s.tokens[name].line), End: int(s.tokens[s.past(body)-1].line)})
		i, header = body, body+1
	}
	return all
}

// longestHeader bounds the tokens between a name and its body, brackets counting as one.
const longestHeader = 60

// bodyAfter returns the index of the brace that ends the header going on at i, or 0
// if a sign that is not among the allowed ones comes first.
func (s *source) bodyAfter(i int, allowed string) int {
	for range longestHeader {
		switch text := s.at(i); {
		case text == "{":
			return i
		case text == "", s.kind(i) == sign && !strings.Contains(allowed, text), startsStatement[text]:
			return 0
		}
		i = s.past(i)
	}
	return 0
}

func set(words string) map[string]bool {
	m := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		m[w] = true
	}
	return m
}

var (
	startsStatement = set("if else for while do switch try catch return func function class namespace import export public private protected static")
	namesNoFunction = set("if for while switch catch try synchronized return function async with sizeof defined constexpr super await foreach")
)

func (s *source) typeAt(i int) (name, body int) {
	if !slices.Contains(s.types, s.at(i)) || s.kind(i+1) != word || slices.Contains(s.types, s.at(i+1)) || s.at(i-1) == "." {
		return 0, 0
	}
	if name = i + 1; s.rawDelimited && s.kind(i+2) == word && s.at(i+2) != "final" {
		name++ // A macro that exports it comes first.
	}
	if s.at(i) == "type" && s.at(i-1) != "import" {
		return name, max(name, s.bodyOnLine(name))
	}
	for j := name + 1; j < name+longestHeader && s.at(j) != ""; j = s.past(j) {
		if s.at(j) == "{" {
			return name, j
		}
		if j == name+1 && strings.Contains(",>*&", s.at(j)) || s.kind(j) == sign && strings.Contains(";=)}", s.at(j)) {
			break
		}
	}
	return 0, 0
}

// bodyOnLine returns the last brace that opens on the line of token i, outside brackets, or 0.
func (s *source) bodyOnLine(i int) (body int) {
	for line, steps := s.tokens[i].line, 0; i < len(s.tokens) && s.tokens[i].line == line && steps < longestHeader; i, steps = s.past(i), steps+1 {
		last := s.tokens[s.past(i)-1].line
		if s.at(i) == "{" {
			if body = i; last > line {
				break
			}
		}
		line = last
	}
	return body
}

// method finds NAME(…) {, where what may follow the parameters in Java, C++ or
// TypeScript comes before the brace.
func method(s *source, i int) (name, body int) {
	before := s.at(i - 1)
	if s.at(i+1) != "(" || namesNoFunction[s.at(i)] || before == "new" || s.kind(i-1) == sign && strings.Contains(".@=(!", before) {
		return 0, 0
	}
	after := s.past(i + 1)
	switch next := s.at(after); {
	case next == "{":
		return i, after
	case next == ":", next == "-" && s.at(after+1) == ">", next == "throws", next == "const", next == "noexcept", next == "override", next == "final":
		return i, s.bodyAfter(after, ":,.<>-*&|[(")
	}
	return 0, 0
}

func goFunction(s *source, i int) (name, body int) {
	if s.at(i) != "func" || s.lineStart(i) != int(s.tokens[i].start) {
		return 0, 0
	}
	if name = i + 1; s.at(name) == "(" {
		name = s.past(name)
	}
	if s.kind(name) != word {
		return 0, 0
	}
	return name, max(name, s.bodyOnLine(name))
}

// scriptFunction also finds a function that is given to a name: NAME = (…) => and NAME: function.
func scriptFunction(s *source, i int) (name, body int) {
	if s.at(i) == "function" && s.kind(i+1) == word {
		return i + 1, s.bodyAfter(i+1, ":,.<>|&[(")
	}
	if s.at(i+1) != "=" && s.at(i+1) != ":" {
		return method(s, i)
	}
	j := i + 2
	if s.at(j) == "async" {
		j++
	}
	switch {
	case s.at(j) == "function":
		return i, s.bodyAfter(j+1, ":,.<>|&*[(")
	case s.at(j) != "(" && s.kind(j) != word:
		return 0, 0
	}
	j = s.past(j)
	for typed := s.at(j) == ":"; typed && s.at(j) != "=" && s.at(j) != "" && s.tokens[j].line == s.tokens[j-1].line && j < i+10*longestHeader; {
		j = s.past(j)
	}
	if s.at(j) != "=" || s.at(j+1) != ">" || s.at(j+2) == "" {
		return 0, 0
	}
	return i, j + 2
}
