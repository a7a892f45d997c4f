package code

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Mutant is a file with one small edit.
type Mutant struct {
	// Kind is operator, bound, negation, condition, constant, swap, name, call,
	// guard or statement.
	Kind string
	// Line is where the edit starts, and Description says what it is in one line.
	Line        int
	Description string

	file *File
	edit replacement
}

// Source returns the whole new file, in its own encoding and line endings.
func (m Mutant) Source() []byte { return m.file.render([]replacement{m.edit}) }

// key is the same for two mutants of a file if they are the same edit.
func (m Mutant) key() string { return fmt.Sprint(m.edit.start, m.edit.end, m.edit.lines) }

// Mutants yields the small edits of the lines from start to end, those that most
// often repair a bug first. They are distinct, they parse, and their order is
// always the same. In Java they respect the types that the file itself shows.
func Mutants(f *File, start, end int) iter.Seq[Mutant] {
	return func(yield func(Mutant) bool) {
		m := newMutator(f)
		m.lines(start, end)
		m.emit(yield)
	}
}

// MutantsAfter is Mutants for a place where code is missing: guards inserted
// after the line, and edits of the nearest lines of code on both sides.
func MutantsAfter(f *File, line int) iter.Seq[Mutant] {
	return func(yield func(Mutant) bool) {
		if line < 0 || line > f.lineCount() {
			return
		}
		m := newMutator(f)
		before, after := line, line+1
		for before > 1 && !f.lang.hasCode([]string{f.between(before, before)}) {
			before--
		}
		for after < f.lineCount() && !f.lang.hasCode([]string{f.between(after, after)}) {
			after++
		}
		for n := range f.root.walk() {
			if m.isStatement(n) && f.lineAt(n.start) == after {
				m.earlyExits(n, m.scope(f.source, n), 0)
				break
			}
		}
		m.lines(before, after)
		m.emit(yield)
	}
}

// mutation is what the mutator needs to know about a language.
type mutation struct {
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

	scope func(s *source, at *node) []variable
	// typeOf returns an expression's type, or "" if the file does not show it.
	typeOf func(s *source, n *node) string
	// exits lists statements that leave the function or the loop around a node.
	exits func(s *source, at *node) []string
	// readsName reports whether an identifier stands for a variable's value.
	readsName func(n *node) bool
}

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
	*mutation
	f       *File
	changes []change
	step    string
}

func newMutator(f *File) *mutator {
	return &mutator{mutation: f.lang.mutation, f: f, step: f.layoutFor("").step}
}

// lines collects the changes to every node that starts in the lines, or has its operator there.
func (m *mutator) lines(start, end int) {
	start, end = max(start, 1), min(max(start, end), m.f.lineCount())
	if start > end {
		return
	}
	from, to := m.f.starts[start-1], m.f.starts[end]
	var visit func(n *node)
	visit = func(n *node) {
		if n.end <= from || n.start >= to || n.is(m.inert...) || n.field == "type" || len(m.changes) > maxChanges {
			return
		}
		if op := operatorOf(n); n.start >= from || op != nil && op.end > from {
			m.mutate(n)
		}
		for _, k := range n.kids {
			visit(k)
		}
	}
	visit(m.f.root)
}

func (m *mutator) replace(kind string, cost int, n *node, text string) {
	summary := fmt.Sprintf("%s -> %s", brief(m.f.of(n)), brief(text))
	m.changes = append(m.changes, change{kind, cost, n.start, n.end, text, summary})
}

// within replaces a part of a node, and describes the change by the whole node.
func (m *mutator) within(kind string, cost int, n *node, start, end int, text string) {
	const margin = 24
	head, tail := m.f.text[max(n.start, start-margin):start], m.f.text[end:min(n.end, end+margin)]
	summary := fmt.Sprintf("%s -> %s", brief(head+m.f.text[start:end]+tail), brief(head+text+tail))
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
		first, last := f.lineAt(c.start), f.lineAt(max(c.start, c.end-1))
		r := replacement{first - 1, last, splitLines(f.text[f.starts[first-1]:c.start] + c.text + f.text[c.end:f.starts[last]])}
		if len(r.lines) == 1 && isBlank(r.lines[0]) {
			r.lines = nil
		}
		mutant := Mutant{Kind: c.kind, Line: first, Description: c.summary, file: f, edit: f.narrow(r)}
		if seen[mutant.key()] || mutant.edit.start == mutant.edit.end && len(mutant.edit.lines) == 0 {
			continue
		}
		seen[mutant.key()] = true
		if f.parsesWith(r, sound) && !yield(mutant) {
			return
		}
	}
}

// narrow drops the lines at both ends of a replacement that stay as they are.
func (f *File) narrow(r replacement) replacement {
	for len(r.lines) > 0 && r.start < r.end && r.lines[0]+"\n" == f.between(r.start+1, r.start+1) {
		r.start, r.lines = r.start+1, r.lines[1:]
	}
	for len(r.lines) > 0 && r.start < r.end && r.lines[len(r.lines)-1]+"\n" == f.between(r.end, r.end) {
		r.end, r.lines = r.end-1, r.lines[:len(r.lines)-1]
	}
	// Deleting any of a run of equal lines is the same edit.
	for len(r.lines) == 0 && r.start < r.end && r.end < f.lineCount() && f.between(r.start+1, r.start+1) == f.between(r.end+1, r.end+1) {
		r.start, r.end = r.start+1, r.end+1
	}
	return r
}

// parsesWith reports whether the replacement adds no syntax error. It parses only
// the function around it, if there is one. sound remembers which parse as they are.
func (f *File) parsesWith(r replacement, sound map[int]bool) bool {
	u, ok := f.unitOf(r.start + 1)
	if !ok || u.Kind != Function || u.End < r.end {
		return f.broken || wellFormed(f.lang, f.between(1, r.start)+joinLines(r.lines)+f.between(r.end+1, f.lineCount()))
	}
	parses := func(text string) bool {
		lines := f.lang.reindent(splitLines(text), layout{}, "")
		return wellFormed(f.lang, fmt.Sprintf(f.lang.enclose, joinLines(lines)))
	}
	if _, known := sound[u.Start]; !known {
		sound[u.Start] = parses(u.Text)
	}
	return !sound[u.Start] || parses(f.between(u.Start, r.start)+joinLines(r.lines)+f.between(r.end+1, u.End))
}
