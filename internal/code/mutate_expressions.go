package code

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// What each kind of change costs. An edit's further variants cost more, step by step.
const (
	costOperator  = 10
	costNegation  = 14
	costCall      = 14
	costBound     = 16
	costConstant  = 18
	costGuard     = 20
	costSwap      = 22
	costCondition = 24
	costName      = 26
	costStatement = 30
	costRemote    = 50
	costStep      = 7
)

// maxNames bounds the other names tried in one place.
const maxNames = 6

func operatorOf(n *node) *node { return cmp.Or(n.child("operator"), n.child("operators")) }

func (m *mutator) mutate(n *node) {
	switch {
	case n.is(m.binaries...):
		m.operator(n)
	case n.is(m.ternaries...):
		m.ternary(n)
	case n.is(m.integers...):
		m.integer(n)
	case n.is(m.calls...):
		m.call(n)
	case n.is(m.texts...):
		m.text(n)
	case n.is("identifier") && m.readsName(n):
		m.name(n)
	case n.is("not_operator", "unary_operator", "unary_expression"):
		m.replace("negation", costNegation, n, m.f.of(n.first()))
	case n.is("update_expression"):
		for _, k := range n.kids {
			m.opposite("operator", costOperator+costStep, n, k)
		}
	case n.is("true", "false") && !n.above(m.loops...).child("condition").holds(n):
		m.opposite("constant", costOperator+2, n, n)
	case n.is("break", "continue") && n.above(m.loops...).holds(n.above("switch_block", "block")) && !n.above(m.loops...).holds(n.above("switch_block")):
		m.opposite("statement", costNegation, n, n)
	}
	if n.field == "condition" && !n.parent.is("switch_expression") {
		m.condition(n)
	}
	if n.parent.is(m.indexes...) && n.named && n.field != "value" && n.field != "array" && !n.is("slice") {
		m.bound(n, true)
	}
	if m.isStatement(n) {
		m.statement(n)
	}
}

// holds reports whether other is n or lies inside it.
func (n *node) holds(other *node) bool {
	return n != nil && other != nil && n.start <= other.start && other.end <= n.end
}

func (m *mutator) opposite(kind string, cost int, whole, n *node) {
	for _, pair := range m.opposites {
		if i := slices.Index(pair[:], m.f.of(n)); i >= 0 {
			m.within(kind, cost, whole, n.start, n.end, pair[1-i])
		}
	}
}

func (m *mutator) typ(n *node) string { return m.typeOf(m.f.source, n) }

func isNumber(typ string) bool {
	return slices.Contains([]string{"int", "long", "short", "byte", "char", "float", "double"}, typ)
}

func (m *mutator) operator(n *node) {
	op, operands := operatorOf(n), n.operands()
	if op == nil || len(operands) < 2 {
		return
	}
	left, right := operands[0], operands[1]
	symbol := strings.Join(strings.Fields(m.f.text[left.end:right.start]), " ")
	start, end := op.start, op.end
	if _, ok := m.operators[symbol]; ok {
		end = len(strings.TrimRight(m.f.text[:right.start], " \t\n")) // Such as "not in".
	} else {
		symbol = m.f.of(op)
	}
	types := []string{m.typ(left), m.typ(right)}
	numeric := slices.ContainsFunc(types, isNumber)
	other := slices.ContainsFunc(types, func(t string) bool { return t != "" && !isNumber(t) })
	ordered := strings.ContainsAny(symbol, "<>") && symbol != "<<" && symbol != ">>"
	switch {
	case slices.Contains([]string{"+", "+=", "%"}, symbol) && (other || m.typed && symbol != "%" && types[0] == "" && n.parent.is("argument_list")):
		return // Text is being joined or formatted.
	case symbol == "=" && (!isNumber(types[0]) || !n.parent.is(m.simple...) || m.firstAssignment(n)):
		return
	}
	for i, to := range m.operators[symbol] {
		if (symbol == "==" || symbol == "!=") && i > 0 && (other || m.typed && !numeric) {
			break
		}
		m.within("operator", costOperator+i*costStep, n, start, end, to)
	}
	if len(operands) > 2 {
		return
	}
	switch {
	case slices.Contains(m.logicals, symbol):
		m.replace("condition", costCondition, n, m.f.of(left))
		m.replace("condition", costCondition, n, m.f.of(right))
		for _, side := range operands {
			m.negate(side, costNegation+costStep)
		}
	case ordered || slices.Contains(m.comparisons, symbol) && numeric:
		m.bound(right, true)
	case symbol == "+" || symbol == "-":
		if right.is(m.integers...) {
			m.replace("bound", costBound-4, n, m.f.of(left))
		} else if !n.parent.is(m.binaries...) || operatorOf(n.parent) == nil || m.f.of(operatorOf(n.parent)) == "=" {
			m.offByOne(n, costBound+costStep)
		}
	}
	if slices.Contains([]string{"-", "/", "//", "%"}, symbol) && !left.is(m.binaries...) {
		m.swap(costSwap+costStep, n, left, right)
	}
}

// bound moves an index or a limit by one. Literals have their own changes.
func (m *mutator) bound(n *node, numeric bool) {
	typ := m.typ(n)
	if n.is(m.integers...) || n.is(m.ternaries...) || n.isComment() || typ != "" && !isNumber(typ) || typ == "" && !numeric {
		return
	}
	if operands := n.operands(); !n.is(m.binaries...) || !operands[len(operands)-1].is(m.integers...) {
		m.offByOne(n, costBound)
	}
}

func (m *mutator) offByOne(n *node, cost int) {
	m.within("bound", cost, n, n.end, n.end, " - 1")
	m.within("bound", cost, n, n.end, n.end, " + 1")
}

func (m *mutator) swap(cost int, whole, a, b *node) {
	m.within("swap", cost, whole, a.start, b.end, m.f.of(b)+m.f.text[a.end:b.start]+m.f.of(a))
}

func (m *mutator) ternary(n *node) {
	if n.child("condition") == nil {
		if operands := n.operands(); len(operands) == 3 {
			m.condition(operands[1]) // Python's grammar does not name the parts.
		}
	}
}

func (m *mutator) integer(n *node) {
	digits := strings.TrimRight(m.f.of(n), "lL")
	value, err := strconv.ParseInt(digits, 10, 31)
	if err != nil {
		return
	}
	suffix := m.f.of(n)[len(digits):]
	for i, to := range []int64{value + 1, value - 1, 0, 1} {
		if to >= 0 || !n.parent.is("unary_operator", "unary_expression") {
			m.within("constant", costConstant+i/2*3*costStep, n.parent, n.start, n.end, strconv.FormatInt(to, 10)+suffix)
		}
	}
}

func (m *mutator) text(n *node) {
	if quoted := m.f.of(n); !n.parent.is("expression_statement") && len(quoted) > 2 && strings.ContainsAny(quoted[:1], `"'`) {
		m.replace("constant", costRemote+costStep, n, quoted[:1]+quoted[:1])
	}
}

func (m *mutator) call(n *node) {
	callee := cmp.Or(n.child("name"), n.child("function").child("attribute"), n.child("function"))
	if callee != nil {
		m.opposite("call", costCall, n, callee)
	}
	args := slices.DeleteFunc(n.child("arguments").operands(), func(a *node) bool {
		return a.is("keyword_argument", "list_splat", "dictionary_splat") || !a.parent.is("argument_list")
	})
	for i, a := range args[:min(len(args), 8)] {
		if !a.is(m.binaries...) {
			m.bound(a, m.f.of(callee) == "range")
		}
		for j, b := range args[:i] {
			if at, bt := m.typ(a), m.typ(b); at == bt && at != "" || !m.typed && (at == "" || bt == "") {
				m.swap(costSwap+(i-j-1)*costStep, n, b, a)
			}
		}
	}
}

// name tries other variables of the same type, those with similar names first.
func (m *mutator) name(n *node) {
	own := m.f.of(n)
	if n.parent.is(m.accesses...) && n.parent.kids[0] != n {
		n = n.parent
		own = m.f.of(n)
	}
	scope := m.scope(m.f.source, n)
	i := slices.IndexFunc(scope, func(v variable) bool { return v.name == own })
	if i < 0 {
		return
	}
	self := scope[i]
	others := slices.DeleteFunc(scope, func(v variable) bool {
		return v.name == own || !v.ready || v.typ != self.typ && (m.typed || v.typ != "" && self.typ != "") || m.typed && v.typ == ""
	})
	distance := map[string]int{}
	for _, v := range others {
		if distance[v.name] = 10 * levenshtein.ComputeDistance(v.name, own) / max(len(v.name), len(own)); v.local != self.local {
			distance[v.name] += 5
		}
	}
	slices.SortStableFunc(others, func(a, b variable) int { return distance[a.name] - distance[b.name] })
	for i, v := range others[:min(len(others), maxNames)] {
		m.within("name", costName+i*costStep, n.parent, n.start, n.end, v.name)
	}
}

// condition changes the test of an if, a loop or a conditional expression.
func (m *mutator) condition(n *node) {
	if n.is("parenthesized_expression") {
		n = n.first()
	}
	if n == nil || n.is("true", "false") {
		return
	}
	m.negate(n, costNegation)
	text := m.f.of(n)
	if n.is(m.ternaries...) || n.is("named_expression") || slices.Contains(m.logicals, m.f.of(operatorOf(n))) {
		text = "(" + text + ")"
	}
	for i, subject := range m.nullable(n) {
		m.replace("guard", costGuard+i*costStep, n, fmt.Sprintf(m.notNull, subject)+m.and+text)
		m.replace("guard", costGuard+(i+1)*costStep, n, fmt.Sprintf(m.isNull, subject)+m.or+text)
	}
}

func (m *mutator) negate(n *node, cost int) {
	symbol := m.f.of(operatorOf(n))
	switch {
	case n.is("not_operator", "unary_expression"):
	case n.is(m.binaries...) && !slices.Contains(m.logicals, symbol):
		// Changing the operator gives the same.
	case n.is(m.binaries...) || n.is(m.ternaries...) || n.is("instanceof_expression", "named_expression", "cast_expression"):
		m.replace("negation", cost+costStep, n, m.not+"("+m.f.of(n)+")")
	default:
		m.replace("negation", cost, n, m.not+m.f.of(n))
	}
}
