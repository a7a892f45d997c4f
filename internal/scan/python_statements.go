package scan

import (
	"regexp"
	"strings"
	"unicode"
)

// checker decides whether tokens follow the grammar of Python 3.11. A tolerant
// parser will not do: the published rankers drop every file that Python itself
// refuses, such as one in Python 2, and that moves the ranks of the others.
type checker struct {
	// items are the tokens' texts, with one of the stand-ins below where the text does not matter.
	items  []string
	at     int
	failed bool
	depth  int
}

const (
	aName, aNumber, aString, someBytes = "<name>", "<number>", "<string>", "<bytes>"
	newline, indent, outdent, theEnd   = "<newline>", "<indent>", "<outdent>", "<end>"
)

var (
	keywords = set(`False None True and as assert async await break class continue def del elif else except finally for from
		global if import in is lambda nonlocal not or pass raise return try while with yield`)
	softKeywords = set("match case")
	augmented    = set("+= -= *= /= //= %= @= &= |= ^= >>= <<= **=")
	longSigns    = set("** // >> << <= >= == != -> := ...")
	// A keyword may follow a number without a space.
	pythonNumber = regexp.MustCompile(`^(?i:0x(?:_?[\da-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+|0(?:_?0)*|[1-9](?:_?\d)*|\d(?:_?\d)*(?:e[-+]?\d[\d_]*j?|j)|` +
		`(?:\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:e[-+]?\d[\d_]*)?j?)(and|else|for|if|in|is|or|not)?$`)
)

func (s *source) wellFormedPython() bool {
	c := &checker{items: make([]string, 0, len(s.tokens)*5/4)}
	margins := []string{""}
	for i := 0; i < len(s.tokens) && !c.failed; i++ {
		if i == 0 || s.kind(i-1) == lineEnd {
			margin := s.text[s.lineStart(i):s.tokens[i].start]
			margins = c.indentTo(margins, margin[strings.LastIndexByte(margin, '\f')+1:])
		}
		i += c.add(s, i)
	}
	if len(c.items) > 0 && c.items[len(c.items)-1] != newline {
		c.items = append(c.items, newline)
	}
	c.indentTo(margins, "")
	for c.peek() != theEnd {
		c.statement()
	}
	// A backslash must have a line to continue on.
	dangling := len(s.tokens) > 0 && strings.TrimLeft(s.text[s.tokens[len(s.tokens)-1].end:], " \t") == "\\\n"
	return !c.failed && !dangling && !strings.Contains(s.text, "\x00")
}

// indentTo opens or closes blocks. Two margins must compare alike whether a tab is
// one column wide or reaches the next multiple of eight.
func (c *checker) indentTo(margins []string, margin string) []string {
	width := func(m string) (columns int) {
		for _, r := range m {
			if columns++; r == '\t' {
				columns = (columns + 7) / 8 * 8
			}
		}
		return columns
	}
	top := margins[len(margins)-1]
	if width(margin) > width(top) {
		c.items = append(c.items, indent)
		c.check(len(margin) > len(top))
		return append(margins, margin)
	}
	for ; width(margin) < width(top); top = margins[len(margins)-1] {
		c.items, margins = append(c.items, outdent), margins[:len(margins)-1]
	}
	c.check(width(margin) == width(top) && len(margin) == len(top))
	return margins
}

// add appends the item that starts at token i, and returns how many more tokens it took.
func (c *checker) add(s *source, i int) (more int) {
	item := s.at(i)
	switch s.kind(i) {
	case word:
		c.check(!strings.ContainsFunc(item, func(r rune) bool {
			return r > unicode.MaxASCII && !unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Other_ID_Continue)
		}))
		if !keywords[item] && !softKeywords[item] {
			item = aName
		}
	case number:
		if len(item) == 1 {
			item = aNumber
		} else if m := pythonNumber.FindStringSubmatch(item); m != nil {
			if item = aNumber; m[1] != "" {
				c.items, item = append(c.items, aNumber), m[1]
			}
		}
	case literal:
		if strings.ContainsAny(item[:strings.IndexAny(item, `"'`)], "bB") {
			c.check(!strings.ContainsFunc(item, func(r rune) bool { return r > unicode.MaxASCII }))
			item = someBytes
		} else {
			item = aString
		}
	case lineEnd:
		item = newline
	case sign:
		start := int(s.tokens[i].start)
		for n := 2; n <= 3 && start+n <= len(s.text) && s.kind(i+n-1) == sign; n++ {
			if long := s.text[start : start+n]; longSigns[long] || augmented[long] {
				item, more = long, n-1
			}
		}
	}
	c.items = append(c.items, item)
	return more
}

// peek returns the next item. After a failure there is none, which ends every loop.
func (c *checker) peek() string { return c.ahead(0) }

func (c *checker) ahead(n int) string {
	if c.failed || c.at+n >= len(c.items) {
		return theEnd
	}
	return c.items[c.at+n]
}

func (c *checker) check(ok bool) { c.failed = c.failed || !ok }

// take moves past the next item if it is one of those given.
func (c *checker) take(items ...string) bool {
	next := c.peek()
	for _, item := range items {
		if next == item || item == aName && softKeywords[next] {
			c.at++
			return true
		}
	}
	return false
}

func (c *checker) want(items ...string) { c.check(c.take(items...)) }

// attempt runs read and reports whether it succeeded. If not, nothing was taken.
func (c *checker) attempt(read func()) bool {
	at, failed := c.at, c.failed
	read()
	ok := !c.failed
	if !ok {
		c.at, c.failed = at, failed
	}
	return ok
}

// separated reads one or more things with a separator between them.
func (c *checker) separated(separator string, read func()) {
	for read(); c.take(separator); {
		read()
	}
}

// listed reads things, each followed by a comma unless it is the last, and then closing.
func (c *checker) listed(closing string, read func()) {
	for !c.take(closing) && !c.failed {
		if read(); !c.take(",") {
			c.want(closing)
			return
		}
	}
}

func (c *checker) statement() {
	if c.take("@") {
		c.namedExpression()
		c.want(newline)
		c.check(strings.Contains("@ def class async", c.peek()))
		return
	}
	if c.take("async") {
		c.check(strings.Contains("def for with", c.peek()))
	}
	switch {
	case c.take("def"):
		c.want(aName)
		c.want("(")
		if c.parameters(")"); c.take("->") {
			c.expression()
		}
		c.block()
	case c.take("class"):
		if c.want(aName); c.take("(") {
			c.arguments()
		}
		c.block()
	case c.take("if"):
		c.separated("elif", func() { c.namedExpression(); c.block() })
		c.clause("else")
	case c.take("while"):
		c.namedExpression()
		c.block()
		c.clause("else")
	case c.take("for"):
		c.loopTargets()
		c.expressions()
		c.block()
		c.clause("else")
	case c.take("try"):
		c.handlers()
	case c.take("with"):
		if !c.attempt(func() { c.want("("); c.listed(")", c.withItem); c.check(c.peek() == ":") }) {
			c.separated(",", c.withItem)
		}
		c.block()
	case c.peek() == "match" && c.attempt(func() { c.at++; c.expressions(); c.want(":"); c.want(newline) }):
		c.cases()
	default:
		c.simpleStatements()
	}
}

func (c *checker) block() {
	if c.want(":"); !c.take(newline) {
		c.simpleStatements()
		return
	}
	c.depth++
	c.check(c.depth < 100)
	for c.want(indent); !c.take(outdent) && !c.failed; {
		c.statement()
	}
	c.depth--
}

func (c *checker) clause(keyword string) bool {
	found := c.take(keyword)
	if found {
		c.block()
	}
	return found
}

func (c *checker) handlers() {
	c.block()
	handled := c.peek() == "except"
	for c.take("except") {
		if c.take("*") || c.peek() != ":" {
			if c.expression(); c.take("as") {
				c.want(aName)
			}
		}
		c.block()
	}
	if handled {
		c.clause("else")
	}
	c.check(c.clause("finally") || handled)
}

func (c *checker) withItem() {
	if c.expression(); c.take("as") {
		c.check(c.starred(c.arithmetic) >= targets)
	}
}

// cases does not look inside the patterns.
func (c *checker) cases() {
	for c.want(indent); !c.take(outdent) && !c.failed; c.block() {
		c.want("case")
		for depth := 0; (depth > 0 || c.peek() != ":" && c.peek() != "if") && c.peek() != theEnd; c.at++ {
			depth += strings.Count("([{", c.peek()) - strings.Count(")]}", c.peek())
		}
		if c.take("if") {
			c.namedExpression()
		}
	}
}

func (c *checker) simpleStatements() {
	for c.simpleStatement(); c.take(";") && c.peek() != newline; {
		c.simpleStatement()
	}
	c.want(newline)
}

func (c *checker) simpleStatement() {
	name := func() { c.want(aName) }
	renamed := func() {
		if c.separated(".", name); c.take("as") {
			name()
		}
	}
	switch {
	case c.take("pass", "break", "continue"):
	case c.take("return"):
		if !c.atListEnd() {
			c.expressions()
		}
	case c.take("raise"):
		if !c.atListEnd() {
			c.separated("from", func() { c.expression() })
		}
	case c.take("global", "nonlocal"):
		c.separated(",", name)
	case c.take("del"):
		c.check(c.expressions() >= targets)
	case c.take("assert"):
		if c.expression(); c.take(",") {
			c.expression()
		}
	case c.take("import"):
		c.separated(",", renamed)
	case c.take("from"):
		c.check(c.peek() != "import")
		for c.take(".", "...") {
		}
		if c.peek() != "import" {
			c.separated(".", name)
		}
		if c.want("import"); c.take("(") {
			c.listed(")", renamed)
		} else if !c.take("*") {
			c.separated(",", renamed)
		}
	default:
		c.assignment()
	}
}
