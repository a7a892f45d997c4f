package mutation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"drydock/internal/code/syntax"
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

func operatorOf(n *syntax.Node) *syntax.Node {
	return cmp.Or(n.Child("operator"), n.Child("operators"))
}

func (m *mutator) mutate(n *syntax.Node) {
	switch {
	case n.Is(m.binaries...):
		m.operator(n)
	case n.Is(m.ternaries...):
		m.ternary(n)
	case n.Is(m.integers...):
		m.integer(n)
	case n.Is(m.calls...):
		m.call(n)
	case n.Is(m.texts...):
		m.text(n)
	case n.Is("identifier") && m.readsName(n):
		m.name(n)
	case n.Is("not_operator", "unary_operator", "unary_expression"):
		m.replace("negation", costNegation, n, m.f.TextOf(n.First()))
	case n.Is("update_expression"):
		for _, k := range n.Children {
			m.opposite("operator", costOperator+costStep, n, k)
		}
	case n.Is("true", "false") && !n.Above(m.loops...).Child("condition").Holds(n):
		m.opposite("constant", costOperator+2, n, n)
	case n.Is("break", "continue") && n.Above(m.loops...).Holds(n.Above("switch_block", "block")) && !n.Above(m.loops...).Holds(n.Above("switch_block")):
		m.opposite("statement", costNegation, n, n)
	}
	if n.Field == "condition" && !n.Parent.Is("switch_expression") {
		m.condition(n)
	}
	if n.Parent.Is(m.indexes...) && n.Named && n.Field != "value" && n.Field != "array" && !n.Is("slice") {
		m.bound(n, true)
	}
	if m.isStatement(n) {
		m.statement(n)
	}
}

func (m *mutator) opposite(kind string, cost int, whole, n *syntax.Node) {
	for _, pair := range m.opposites {
		if i := slices.Index(pair[:], m.f.TextOf(n)); i >= 0 {
			m.within(kind, cost, whole, n.Start, n.End, pair[1-i])
		}
	}
}

func (m *mutator) typ(n *syntax.Node) string { return m.typeOf(m.f.Source, n) }

func isNumber(typ string) bool {
	return slices.Contains([]string{"int", "long", "short", "byte", "char", "float", "double"}, typ)
}

func (m *mutator) operator(n *syntax.Node) {
	op, operands := operatorOf(n), n.Operands()
	if op == nil || len(operands) < 2 {
		return
	}
	left, right := operands[0], operands[1]
	symbol := strings.Join(strings.Fields(m.f.Text[left.End:right.Start]), " ")
	start, end := op.Start, op.End
	if _, ok := m.operators[symbol]; ok {
		end = len(strings.TrimRight(m.f.Text[:right.Start], " \t\n")) // Such as "not in".
	} else {
		symbol = m.f.TextOf(op)
	}
	types := []string{m.typ(left), m.typ(right)}
	numeric := slices.ContainsFunc(types, isNumber)
	other := slices.ContainsFunc(types, func(t string) bool { return t != "" && !isNumber(t) })
	ordered := strings.ContainsAny(symbol, "<>") && symbol != "<<" && symbol != ">>"
	switch {
	case slices.Contains([]string{"+", "+=", "%"}, symbol) && (other || m.typed && symbol != "%" && types[0] == "" && n.Parent.Is("argument_list")):
		return // Text is being joined or formatted.
	case symbol == "=" && (!isNumber(types[0]) || !n.Parent.Is(m.simple...) || m.firstAssignment(n)):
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
		m.replace("condition", costCondition, n, m.f.TextOf(left))
		m.replace("condition", costCondition, n, m.f.TextOf(right))
		for _, side := range operands {
			m.negate(side, costNegation+costStep)
		}
	case ordered || slices.Contains(m.comparisons, symbol) && numeric:
		m.bound(right, true)
	case symbol == "+" || symbol == "-":
		if right.Is(m.integers...) {
			m.replace("bound", costBound-4, n, m.f.TextOf(left))
		} else if !n.Parent.Is(m.binaries...) || operatorOf(n.Parent) == nil || m.f.TextOf(operatorOf(n.Parent)) == "=" {
			m.offByOne(n, costBound+costStep)
		}
	}
	if slices.Contains([]string{"-", "/", "//", "%"}, symbol) && !left.Is(m.binaries...) {
		m.swap(costSwap+costStep, n, left, right)
	}
}

// bound moves an index or a limit by one. Literals have their own changes.
func (m *mutator) bound(n *syntax.Node, numeric bool) {
	typ := m.typ(n)
	if n.Is(m.integers...) || n.Is(m.ternaries...) || n.IsComment() || typ != "" && !isNumber(typ) || typ == "" && !numeric {
		return
	}
	if operands := n.Operands(); !n.Is(m.binaries...) || !operands[len(operands)-1].Is(m.integers...) {
		m.offByOne(n, costBound)
	}
}

func (m *mutator) offByOne(n *syntax.Node, cost int) {
	m.within("bound", cost, n, n.End, n.End, " - 1")
	m.within("bound", cost, n, n.End, n.End, " + 1")
}

func (m *mutator) swap(cost int, whole, a, b *syntax.Node) {
	m.within("swap", cost, whole, a.Start, b.End, m.f.TextOf(b)+m.f.Text[a.End:b.Start]+m.f.TextOf(a))
}

func (m *mutator) ternary(n *syntax.Node) {
	if n.Child("condition") == nil {
		if operands := n.Operands(); len(operands) == 3 {
			m.condition(operands[1]) // Python's grammar does not name the parts.
		}
	}
}

func (m *mutator) integer(n *syntax.Node) {
	digits := strings.TrimRight(m.f.TextOf(n), "lL")
	value, err := strconv.ParseInt(digits, 10, 31)
	if err != nil {
		return
	}
	suffix := m.f.TextOf(n)[len(digits):]
	for i, to := range []int64{value + 1, value - 1, 0, 1} {
		if to >= 0 || !n.Parent.Is("unary_operator", "unary_expression") {
			m.within("constant", costConstant+i/2*3*costStep, n.Parent, n.Start, n.End, strconv.FormatInt(to, 10)+suffix)
		}
	}
}

func (m *mutator) text(n *syntax.Node) {
	if quoted := m.f.TextOf(n); !n.Parent.Is("expression_statement") && len(quoted) > 2 && strings.ContainsAny(quoted[:1], `"'`) {
		m.replace("constant", costRemote+costStep, n, quoted[:1]+quoted[:1])
	}
}

func (m *mutator) call(n *syntax.Node) {
	callee := cmp.Or(n.Child("name"), n.Child("function").Child("attribute"), n.Child("function"))
	if callee != nil {
		m.opposite("call", costCall, n, callee)
	}
	args := slices.DeleteFunc(n.Child("arguments").Operands(), func(a *syntax.Node) bool {
		return a.Is("keyword_argument", "list_splat", "dictionary_splat") || !a.Parent.Is("argument_list")
	})
	for i, a := range args[:min(len(args), 8)] {
		if !a.Is(m.binaries...) {
			m.bound(a, m.f.TextOf(callee) == "range")
		}
		for j, b := range args[:i] {
			if at, bt := m.typ(a), m.typ(b); at == bt && at != "" || !m.typed && (at == "" || bt == "") {
				m.swap(costSwap+(i-j-1)*costStep, n, b, a)
			}
		}
	}
}

// name tries other variables of the same type, those with similar names first.
func (m *mutator) name(n *syntax.Node) {
	own := m.f.TextOf(n)
	if n.Parent.Is(m.accesses...) && n.Parent.Children[0] != n {
		n = n.Parent
		own = m.f.TextOf(n)
	}
	scope := m.scope(m.f.Source, n)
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
		distance[v.name] = 10 * levenshtein.ComputeDistance(v.name, own) / max(len(v.name), len(own))
		if v.local != self.local {
			distance[v.name] += 5
		}
	}
	slices.SortStableFunc(others, func(a, b variable) int { return distance[a.name] - distance[b.name] })
	for i, v := range others[:min(len(others), maxNames)] {
		m.within("name", costName+i*costStep, n.Parent, n.Start, n.End, v.name)
	}
}

// condition changes the test of an if, a loop or a conditional expression.
func (m *mutator) condition(n *syntax.Node) {
	if n.Is("parenthesized_expression") {
		n = n.First()
	}
	if n == nil || n.Is("true", "false") {
		return
	}
	m.negate(n, costNegation)
	text := m.f.TextOf(n)
	if n.Is(m.ternaries...) || n.Is("named_expression") || slices.Contains(m.logicals, m.f.TextOf(operatorOf(n))) {
		text = "(" + text + ")"
	}
	for i, subject := range m.nullable(n) {
		m.replace("guard", costGuard+i*costStep, n, fmt.Sprintf(m.notNull, subject)+m.and+text)
		m.replace("guard", costGuard+(i+1)*costStep, n, fmt.Sprintf(m.isNull, subject)+m.or+text)
	}
}

func (m *mutator) negate(n *syntax.Node, cost int) {
	symbol := m.f.TextOf(operatorOf(n))
	switch {
	case n.Is("not_operator", "unary_expression"):
	case n.Is(m.binaries...) && !slices.Contains(m.logicals, symbol):
		// Changing the operator gives the same.
	case n.Is(m.binaries...) || n.Is(m.ternaries...) || n.Is("instanceof_expression", "named_expression", "cast_expression"):
		m.replace("negation", cost+costStep, n, m.not+"("+m.f.TextOf(n)+")")
	default:
		m.replace("negation", cost, n, m.not+m.f.TextOf(n))
	}
}
