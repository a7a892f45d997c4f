// Package mutation makes the small edits of a source file that most often repair a bug.
package mutation

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"drydock/internal/code"
	"drydock/internal/code/syntax"
)

// Mutant is a file with one small edit.
type Mutant struct {
	// Kind is operator, bound, negation, condition, constant, swap, name, call,
	// guard or statement.
	Kind string
	// Line is where the edit starts, and Description says what it is in one line.
	Line        int
	Description string

	file *code.File
	edit code.Replacement
}

// Source returns the whole new file, in its own encoding and line endings.
func (m Mutant) Source() []byte { return m.file.Render([]code.Replacement{m.edit}) }

// key is the same for two mutants of a file if they are the same edit.
func (m Mutant) key() string { return fmt.Sprint(m.edit.Start, m.edit.End, m.edit.Lines) }

// Mutants yields the small edits of the lines from start to end, those that most
// often repair a bug first. They are distinct, they parse, and their order is
// always the same. In Java they respect the types that the file itself shows.
func Mutants(f *code.File, start, end int) iter.Seq[Mutant] {
	return func(yield func(Mutant) bool) {
		m := newMutator(f)
		m.lines(start, end)
		m.emit(yield)
	}
}

// MutantsAfter is Mutants for a place where code is missing: guards inserted
// after the line, and edits of the nearest lines of code on both sides.
func MutantsAfter(f *code.File, line int) iter.Seq[Mutant] {
	return func(yield func(Mutant) bool) {
		if line < 0 || line > f.LineCount() {
			return
		}
		m := newMutator(f)
		before, after := line, line+1
		for before > 1 && !f.Lang.HasCode([]string{f.Between(before, before)}) {
			before--
		}
		for after < f.LineCount() && !f.Lang.HasCode([]string{f.Between(after, after)}) {
			after++
		}
		for n := range f.Root.Walk() {
			if m.isStatement(n) && f.LineAt(n.Start) == after {
				m.earlyExits(n, m.scope(f.Source, n), 0)
				break
			}
		}
		m.lines(before, after)
		m.emit(yield)
	}
}

// rules is what the mutator needs to know about a language.
type rules struct {
	// The kinds of syntax node.
	binaries, comparisons, logicals, ternaries, blocks, loops, integers, texts, indexes, calls, accesses []string
	// simple are the statements that can be deleted or put under a condition.
	simple []string
	// inert are the nodes in which an edit changes nothing or cannot compile.
	inert []string

	// operators gives each operator's replacements, the likeliest first.
	operators map[string][]string
	// opposites pairs up keywords and library functions.
	opposites [][2]string

	not, and, or, isNull, notNull string
	// guarded puts a statement under a condition. Its arguments are the
	// condition, the statement, the indentation and the step.
	guarded string
	nothing string
	// typed says that an unknown type must be taken for a mismatch.
	typed bool

	scope func(s *syntax.Source, at *syntax.Node) []variable
	// typeOf returns an expression's type, or "" if the file does not show it.
	typeOf func(s *syntax.Source, n *syntax.Node) string
	// exits lists statements that leave the function or the loop around a node.
	exits func(s *syntax.Source, at *syntax.Node) []string
	// readsName reports whether an identifier stands for a variable's value.
	readsName func(n *syntax.Node) bool
}

var rulesByLanguage = map[string]*rules{"python": &pythonMutation, "java": &javaMutation}

// variable is a name in scope. A variable that is not ready may have no value yet.
type variable struct {
	name, typ    string
	local, ready bool
}

// change is an edit of the text. Those of low cost are tried first.
type change struct {
	kind       string
	cost       int
	start, end int
	text       string
	summary    string
}

// maxChanges bounds the work on generated code, such as a huge table on one line.
const maxChanges = 20_000

type mutator struct {
	*rules
	f       *code.File
	changes []change
	step    string
}

func newMutator(f *code.File) *mutator {
	return &mutator{rules: rulesByLanguage[f.Lang.Name], f: f, step: f.LayoutFor("").Step}
}

// lines collects the changes to every node that starts in the lines, or has its operator there.
func (m *mutator) lines(start, end int) {
	start, end = max(start, 1), min(max(start, end), m.f.LineCount())
	if start > end {
		return
	}
	from, to := m.f.Starts[start-1], m.f.Starts[end]
	var visit func(n *syntax.Node)
	visit = func(n *syntax.Node) {
		if n.End <= from || n.Start >= to || n.Is(m.inert...) || n.Field == "type" || len(m.changes) > maxChanges {
			return
		}
		if op := operatorOf(n); n.Start >= from || op != nil && op.End > from {
			m.mutate(n)
		}
		for _, k := range n.Children {
			visit(k)
		}
	}
	visit(m.f.Root)
}

func (m *mutator) replace(kind string, cost int, n *syntax.Node, text string) {
	summary := fmt.Sprintf("%s -> %s", brief(m.f.TextOf(n)), brief(text))
	m.changes = append(m.changes, change{kind, cost, n.Start, n.End, text, summary})
}

// within replaces a part of a node, and describes the change by the whole node.
func (m *mutator) within(kind string, cost int, n *syntax.Node, start, end int, text string) {
	const margin = 24
	head, tail := m.f.Text[max(n.Start, start-margin):start], m.f.Text[end:min(n.End, end+margin)]
	summary := fmt.Sprintf("%s -> %s", brief(head+m.f.Text[start:end]+tail), brief(head+text+tail))
	m.changes = append(m.changes, change{kind, cost, start, end, text, summary})
}

func brief(text string) string {
	const limit = 70
	short := strings.Join(strings.Fields(text[:min(len(text), 8*limit)]), " ")
	if len(short) > limit {
		short = short[:limit] + "..."
	}
	return strings.ToValidUTF8(short, "")
}

func (m *mutator) emit(yield func(Mutant) bool) {
	f := m.f
	slices.SortStableFunc(m.changes, func(a, b change) int { return cmp.Or(a.cost-b.cost, a.start-b.start) })
	seen := map[string]bool{}
	sound := map[int]bool{}
	for _, c := range m.changes {
		first, last := f.LineAt(c.start), f.LineAt(max(c.start, c.end-1))
		before, after := f.Text[f.Starts[first-1]:c.start], f.Text[c.end:f.Starts[last]]
		r := code.Replacement{Start: first - 1, End: last, Lines: syntax.SplitLines(before + c.text + after)}
		if len(r.Lines) == 1 && syntax.IsBlank(r.Lines[0]) {
			r.Lines = nil
		}
		mutant := Mutant{Kind: c.kind, Line: first, Description: c.summary, file: f, edit: narrow(f, r)}
		if seen[mutant.key()] || mutant.edit.Start == mutant.edit.End && len(mutant.edit.Lines) == 0 {
			continue
		}
		seen[mutant.key()] = true
		if parsesWith(f, r, sound) && !yield(mutant) {
			return
		}
	}
}

// narrow drops the lines at both ends of a replacement that stay as they are.
func narrow(f *code.File, r code.Replacement) code.Replacement {
	for len(r.Lines) > 0 && r.Start < r.End && r.Lines[0]+"\n" == f.Between(r.Start+1, r.Start+1) {
		r.Start, r.Lines = r.Start+1, r.Lines[1:]
	}
	for len(r.Lines) > 0 && r.Start < r.End && r.Lines[len(r.Lines)-1]+"\n" == f.Between(r.End, r.End) {
		r.End, r.Lines = r.End-1, r.Lines[:len(r.Lines)-1]
	}
	// Deleting any of a run of equal lines is the same edit.
	for len(r.Lines) == 0 && r.Start < r.End && r.End < f.LineCount() && f.Between(r.Start+1, r.Start+1) == f.Between(r.End+1, r.End+1) {
		r.Start, r.End = r.Start+1, r.End+1
	}
	return r
}

// parsesWith reports whether the replacement adds no syntax error. It parses only
// the function around it, if there is one. sound remembers which parse as they are.
func parsesWith(f *code.File, r code.Replacement, sound map[int]bool) bool {
	u, ok := f.UnitOf(r.Start + 1)
	if !ok || u.Kind != code.Function || u.End < r.End {
		return f.Broken || syntax.WellFormed(f.Lang, f.Between(1, r.Start)+syntax.JoinLines(r.Lines)+f.Between(r.End+1, f.LineCount()))
	}
	parses := func(text string) bool {
		lines := f.Lang.Reindent(syntax.SplitLines(text), syntax.Layout{}, "")
		return syntax.WellFormed(f.Lang, fmt.Sprintf(f.Lang.Enclose, syntax.JoinLines(lines)))
	}
	if _, known := sound[u.Start]; !known {
		sound[u.Start] = parses(u.Text)
	}
	return !sound[u.Start] || parses(f.Between(u.Start, r.Start)+syntax.JoinLines(r.Lines)+f.Between(r.End+1, u.End))
}
