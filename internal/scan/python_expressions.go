package scan

// shape says what an expression can be assigned as.
type shape int

const (
	value shape = iota
	// targets can be assigned to with = alone, and a target in every way.
	targets
	target
)

var (
	binary      = set("+ - * / // % @ & | ^ << >> **")
	comparisons = set("< > <= >= == != in")
	listEnds    = set(") ] } : ; = in <newline> <end>")
)

func (c *checker) assignment() {
	left := c.yieldOrExpressions()
	switch {
	case c.take(":"):
		c.check(left == target)
		if c.expression(); c.take("=") {
			c.yieldOrExpressions()
		}
	case augmented[c.peek()]:
		c.at++
		c.check(left == target)
		c.yieldOrExpressions()
	default:
		for c.take("=") {
			c.check(left >= targets)
			left = c.yieldOrExpressions()
		}
	}
}

func (c *checker) atListEnd() bool { return listEnds[c.peek()] || augmented[c.peek()] }

func (c *checker) yieldOrExpressions() shape {
	switch {
	case !c.take("yield"):
		return c.expressions()
	case c.take("from"):
		c.expression()
	case !c.atListEnd():
		c.expressions()
	}
	return value
}

func (c *checker) expressions() shape { return c.tuple(c.starred(c.expression), c.expression) }

// tuple reads what follows the first element of a list that needs no brackets.
func (c *checker) tuple(first shape, element func() shape) shape {
	for c.take(",") {
		if first = min(first, targets); c.atListEnd() {
			break
		}
		first = min(first, c.starred(element))
	}
	return first
}

func (c *checker) starred(element func() shape) shape {
	if c.take("*") {
		return min(c.arithmetic(), targets)
	}
	return element()
}

func (c *checker) loopTargets() {
	c.check(c.tuple(c.starred(c.arithmetic), c.arithmetic) >= targets)
	c.want("in")
}

func (c *checker) namedExpression() shape {
	if c.ahead(1) != ":=" {
		return c.expression()
	}
	c.want(aName)
	c.want(":=")
	c.expression()
	return value
}

func (c *checker) expression() shape {
	c.depth++
	defer func() { c.depth-- }()
	if c.check(c.depth < 1000); c.take("lambda") {
		c.parameters(":")
		c.expression()
		return value
	}
	s := c.condition()
	if !c.take("if") {
		return s
	}
	c.condition()
	c.want("else")
	c.expression()
	return value
}

// condition reads operands with the logical operators and comparisons between them.
// Precedence has no bearing on whether they are well formed.
func (c *checker) condition() shape {
	s := target
	for negatable := true; ; s = value {
		for negatable && c.take("not") {
			s = value
		}
		s = min(s, c.arithmetic())
		negatable = c.take("and", "or")
		switch {
		case negatable:
		case c.take("is"):
			c.take("not")
		case c.take("not"):
			c.want("in")
		case comparisons[c.peek()]:
			c.at++
		default:
			return s
		}
	}
}

func (c *checker) arithmetic() shape {
	for s := target; ; s = value {
		for c.take("+", "-", "~", "await") {
			s = value
		}
		if s = min(s, c.primary()); !binary[c.peek()] {
			return s
		}
		c.at++
	}
}

func (c *checker) primary() shape {
	for s := c.atom(); ; {
		switch {
		case c.take("."):
			c.want(aName)
			s = target
		case c.take("("):
			c.arguments()
			s = value
		case c.take("["):
			c.check(c.peek() != "]")
			c.listed("]", c.slice)
			s = target
		default:
			return s
		}
	}
}

func (c *checker) atom() shape {
	switch first := c.peek(); {
	case c.take(aName):
		return target
	case c.take(aNumber, "None", "True", "False", "..."):
	case c.take(aString, someBytes):
		for c.take(first) {
		}
	case c.take("("):
		return c.display(")")
	case c.take("["):
		return min(c.display("]"), targets)
	case c.take("{"):
		c.braces()
	default:
		c.failed = true
	}
	return value
}

// display reads the rest of a tuple, a list, a comprehension or an expression in parentheses.
func (c *checker) display(closing string) shape {
	defer c.want(closing)
	c.depth++
	defer func() { c.depth-- }()
	switch c.check(c.depth < 1000); {
	case c.peek() == closing:
		return targets
	case c.peek() == "yield" && closing == ")":
		return c.yieldOrExpressions()
	}
	star := c.peek() == "*"
	first := c.starred(c.namedExpression)
	if c.check(!star || c.peek() == "," || c.peek() == "]"); c.comprehension() {
		return value
	}
	return c.tuple(first, c.namedExpression)
}

func (c *checker) comprehension() (found bool) {
	for c.peek() == "for" || c.peek() == "async" {
		c.take("async")
		c.want("for")
		c.loopTargets()
		c.separated("if", func() { c.condition() })
		found = true
	}
	return found
}

func (c *checker) braces() {
	var pairs, singles bool
	c.depth++
	c.check(c.depth < 1000)
	c.listed("}", func() {
		if c.take("**") {
			c.arithmetic()
			pairs = true
		} else if c.starred(c.namedExpression); c.take(":") {
			c.expression()
			pairs = true
		} else {
			singles = true
		}
		c.comprehension()
	})
	c.depth--
	c.check(!pairs || !singles)
}

func (c *checker) slice() {
	if c.peek() != ":" {
		c.starred(c.namedExpression)
	}
	for range 2 {
		if c.take(":") && !c.atListEnd() && c.peek() != "," {
			c.expression()
		}
	}
}

// arguments reads the rest of a call.
func (c *checker) arguments() {
	named := false
	c.listed(")", func() {
		switch {
		case c.take("*"):
		case c.take("**"):
			named = true
		case c.ahead(1) == "=":
			c.want(aName)
			c.want("=")
			named = true
		default:
			c.check(!named)
		}
		c.namedExpression()
		c.comprehension()
	})
}

// parameters reads those of a function, or of a lambda, which end at a colon.
func (c *checker) parameters(closing string) {
	var defaults, starred bool
	c.listed(closing, func() {
		star := c.take("*", "**")
		if starred = starred || star; c.take("/") || star && c.peek() == "," {
			return
		}
		if c.want(aName); closing == ")" && c.take(":") {
			c.starred(c.expression)
		}
		if c.take("=") {
			c.expression()
			defaults = true
		} else {
			c.check(starred || !defaults)
		}
	})
}
