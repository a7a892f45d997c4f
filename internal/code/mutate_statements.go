package code

import (
	"fmt"
	"slices"
	"strings"
)

func (m *mutator) isStatement(n *node) bool {
	return n.named && n.parent.is(m.blocks...) && (strings.HasSuffix(n.kind, "_statement") || n.is("local_variable_declaration")) &&
		!n.is(m.inert...) && (!n.is("expression_statement") || !n.first().is(m.texts...))
}

func (m *mutator) statement(n *node) {
	if !m.f.startsLine(n) {
		return
	}
	scope := m.scope(m.f.source, n)
	subjects := m.nullable(n)
	m.earlyExits(n, slices.DeleteFunc(slices.Clone(scope), func(v variable) bool { return !slices.Contains(subjects, v.name) }), costGuard+costStep)
	if !n.is(m.simple...) || m.firstAssignment(n.first()) {
		return
	}
	m.changes = append(m.changes, change{"statement", costStatement, n.start, n.end, m.nothing, "delete " + brief(m.f.of(n))})
	indent := m.indentAt(n)
	lines := splitLines(m.f.of(n))
	for i, state := range m.f.lang.scan(lines)[1:len(lines)] {
		if !state.inString {
			lines[i+1] = m.step + lines[i+1]
		}
	}
	for i, subject := range subjects {
		test := fmt.Sprintf(m.notNull, subject)
		text := fmt.Sprintf(m.guarded, test, strings.Join(lines, "\n"), indent, m.step)
		m.changes = append(m.changes, change{"guard", costGuard + (i+1)*costStep, n.start, n.end, text, "only if " + test + ": " + brief(m.f.of(n))})
	}
}

// firstAssignment reports whether n assigns to a variable that may have no value
// yet. A compiler that checks for that wants the assignment kept as it is.
func (m *mutator) firstAssignment(n *node) bool {
	target := m.f.of(n.child("left"))
	return m.typed && target != "" && slices.ContainsFunc(m.scope(m.f.source, n), func(v variable) bool {
		return !v.ready && (v.name == target || "this."+v.name == target)
	})
}

func (m *mutator) indentAt(n *node) string {
	line := m.f.lineAt(n.start)
	return indentOf(m.f.between(line, line))
}

// earlyExits inserts, before a statement, a way out for each variable that is null.
func (m *mutator) earlyExits(n *node, variables []variable, cost int) {
	if !m.f.startsLine(n) {
		return
	}
	used := wordsOf(m.f.of(n))
	variables = slices.DeleteFunc(variables, func(v variable) bool { return !v.ready || !canBeNull(v.typ) || !v.local && !used[v.name] })
	slices.SortStableFunc(variables, func(a, b variable) int { return count(used[b.name]) - count(used[a.name]) })
	indent := m.indentAt(n)
	for i, v := range variables[:min(len(variables), maxNames)] {
		test := fmt.Sprintf(m.isNull, v.name)
		for j, exit := range m.exits(m.f.source, n) {
			text := fmt.Sprintf(m.guarded, test, exit, indent, m.step) + "\n" + indent
			m.changes = append(m.changes, change{"guard", cost + (i+j)*costStep, n.start, n.start, text, fmt.Sprintf("insert: if %s, %s", test, strings.TrimSuffix(exit, ";"))})
		}
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func canBeNull(typ string) bool { return !isNumber(typ) && typ != "boolean" }

// nullable lists the variables that n reads and that may be null, those that it
// dereferences first. It does not look into the bodies of compound statements.
func (m *mutator) nullable(n *node) []string {
	const most = 3
	scope := m.scope(m.f.source, n)
	var dereferenced, read []string
	var visit func(k *node)
	visit = func(k *node) {
		if k.is(m.blocks...) || len(dereferenced) >= most {
			return
		}
		if k.is(m.accesses...) || k.is("identifier") && m.readsName(k) && (!k.parent.is(m.accesses...) || k.parent.kids[0] == k) {
			name := m.f.of(k)
			if k.field != "left" && slices.ContainsFunc(scope, func(v variable) bool { return v.name == name && v.ready && canBeNull(v.typ) }) {
				if k.field == "object" || k.field == "array" || k.parent.is("subscript") && k.field == "value" {
					dereferenced = append(dereferenced, name)
				} else if len(read) < most {
					read = append(read, name)
				}
			}
		}
		for _, kid := range k.kids {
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
