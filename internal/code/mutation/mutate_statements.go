package mutation

import (
	"fmt"
	"slices"
	"strings"

	"drydock/internal/code/syntax"
)

func (m *mutator) isStatement(n *syntax.Node) bool {
	return n.Named && n.Parent.Is(m.blocks...) && (strings.HasSuffix(n.Kind, "_statement") || n.Is("local_variable_declaration")) &&
		!n.Is(m.inert...) && (!n.Is("expression_statement") || !n.First().Is(m.texts...))
}

func (m *mutator) statement(n *syntax.Node) {
	if !m.f.StartsLine(n) {
		return
	}
	scope := m.scope(m.f.Source, n)
	subjects := m.nullable(n)
	guarded := slices.DeleteFunc(slices.Clone(scope), func(v variable) bool { return !slices.Contains(subjects, v.name) })
	m.earlyExits(n, guarded, costGuard+costStep)
	if !n.Is(m.simple...) || m.firstAssignment(n.First()) {
		return
	}
	m.changes = append(m.changes, change{"statement", costStatement, n.Start, n.End, m.nothing, "delete " + brief(m.f.TextOf(n))})
	indent := m.indentAt(n)
	lines := syntax.SplitLines(m.f.TextOf(n))
	for i, state := range m.f.Lang.LineStates(lines)[1:len(lines)] {
		if !state.InString {
			lines[i+1] = m.step + lines[i+1]
		}
	}
	for i, subject := range subjects {
		test := fmt.Sprintf(m.notNull, subject)
		text := fmt.Sprintf(m.guarded, test, strings.Join(lines, "\n"), indent, m.step)
		summary := "only if " + test + ": " + brief(m.f.TextOf(n))
		m.changes = append(m.changes, change{"guard", costGuard + (i+1)*costStep, n.Start, n.End, text, summary})
	}
}

// firstAssignment reports whether n assigns to a variable that may have no value
// yet. A compiler that checks for that wants the assignment kept as it is.
func (m *mutator) firstAssignment(n *syntax.Node) bool {
	target := m.f.TextOf(n.Child("left"))
	return m.typed && target != "" && slices.ContainsFunc(m.scope(m.f.Source, n), func(v variable) bool {
		return !v.ready && (v.name == target || "this."+v.name == target)
	})
}

func (m *mutator) indentAt(n *syntax.Node) string {
	line := m.f.LineAt(n.Start)
	return syntax.IndentOf(m.f.Between(line, line))
}

// earlyExits inserts, before a statement, a way out for each variable that is null.
func (m *mutator) earlyExits(n *syntax.Node, variables []variable, cost int) {
	if !m.f.StartsLine(n) {
		return
	}
	used := syntax.WordsOf(m.f.TextOf(n))
	// The variables that the statement uses come first, and then the other local ones.
	variables = slices.DeleteFunc(variables, func(v variable) bool { return !v.ready || !canBeNull(v.typ) })
	others := slices.DeleteFunc(slices.Clone(variables), func(v variable) bool { return used[v.name] || !v.local })
	variables = append(slices.DeleteFunc(variables, func(v variable) bool { return !used[v.name] }), others...)
	indent := m.indentAt(n)
	for i, v := range variables[:min(len(variables), maxNames)] {
		test := fmt.Sprintf(m.isNull, v.name)
		for j, exit := range m.exits(m.f.Source, n) {
			text := fmt.Sprintf(m.guarded, test, exit, indent, m.step) + "\n" + indent
			summary := fmt.Sprintf("insert: if %s, %s", test, strings.TrimSuffix(exit, ";"))
			m.changes = append(m.changes, change{"guard", cost + (i+j)*costStep, n.Start, n.Start, text, summary})
		}
	}
}

func canBeNull(typ string) bool { return !isNumber(typ) && typ != "boolean" }

// nullable lists the variables that n reads and that may be null, those that it
// dereferences first. It does not look into the bodies of compound statements.
func (m *mutator) nullable(n *syntax.Node) []string {
	const most = 3
	scope := m.scope(m.f.Source, n)
	var dereferenced, read []string
	var visit func(k *syntax.Node)
	visit = func(k *syntax.Node) {
		if k.Is(m.blocks...) || len(dereferenced) >= most {
			return
		}
		if k.Is(m.accesses...) || k.Is("identifier") && m.readsName(k) && (!k.Parent.Is(m.accesses...) || k.Parent.Children[0] == k) {
			name := m.f.TextOf(k)
			if k.Field != "left" && slices.ContainsFunc(scope, func(v variable) bool { return v.name == name && v.ready && canBeNull(v.typ) }) {
				if k.Field == "object" || k.Field == "array" || k.Parent.Is("subscript") && k.Field == "value" {
					dereferenced = append(dereferenced, name)
				} else if len(read) < most {
					read = append(read, name)
				}
			}
		}
		for _, kid := range k.Children {
			visit(kid)
		}
	}
	visit(n)
	var names []string
	for _, name := range append(dereferenced, read...) {
		if len(names) < most && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// scopeList collects variables from the innermost outwards; the first of a name wins.
type scopeList struct {
	variables []variable
	seen      map[string]bool
}

func (l *scopeList) add(v variable) {
	const most = 300
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	if v.name != "" && !l.seen[v.name] && len(l.variables) < most {
		l.seen[v.name] = true
		l.variables = append(l.variables, v)
	}
}
