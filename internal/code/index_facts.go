package code

import (
	"fmt"
	"slices"
	"strings"
)

// facts are all that an Index takes from one file's content.
type facts struct {
	// Problem says why the file does not parse, if it does not.
	Problem string
	Package string
	Imports []Import
	// Entries start with the module, and have each owner before its members.
	Entries []entry
	// unread is set if there was no syntax tree to read. That is not worth storing.
	unread bool
}

type entry struct {
	Symbol Symbol
	Owner  int
	Body   body
}

// body is what the code of a symbol does with names.
//
// Expressions are kept as chains: names joined by dots, with "()" after one that is
// called and "[]" after one whose element is taken, as in "self.orders[].total()". An
// expression of any other form is "?".
type body struct {
	Bindings []binding
	Uses     []use
	// Results are the chains that a function returns, or that a field is set to.
	Results []string
}

// binding gives a variable a type, as written, or the value of a chain.
type binding struct {
	Name, Type, Value string
	Parameter         bool
}

// use is a call, or the use of a member.
type use struct {
	// Receiver is the chain before the name, if any.
	Receiver, Name string
	Line           int
	Call           bool
	// Arguments has a chain for each argument, after "name=" if it is passed by name.
	Arguments []string
}

const unknown = "?"

// indexing is how an Index reads one language.
type indexing struct {
	// self is the name that a method's own object goes by in chains.
	self []string
	// implicitSelf says that a bare name can mean a member of the class around it.
	implicitSelf bool
	// typed says that variables have declared types, so none needs to be guessed.
	typed bool
	// describe fills in what is particular to the language about a definition.
	describe func(r *reader, d *definition, e *entry)
	// read records what one node does with names.
	read func(r *reader, n *node)
	// dotted gives a file's full name, and importedAs all names that reach it.
	dotted     func(path, pkg string) string
	importedAs func(f *indexed) []string
}

// reader gathers a file's facts.
type reader struct {
	*source
	facts
	defs map[*node]*definition
	// at is the entry that the current node is in.
	at int
}

func readFacts(path string, data []byte) *facts {
	module := entry{Symbol: Symbol{Kind: Module, Start: 1}}
	f, err := decodeFile(path, data)
	if err == nil {
		f.source, err = parse(f.lang, f.text)
	}
	if err != nil {
		return &facts{Problem: strings.TrimLeft(strings.TrimPrefix(err.Error(), path), ": "), Entries: []entry{module}, unread: true}
	}
	module.Symbol.End = f.lineCount()
	r := &reader{source: f.source, facts: facts{Entries: []entry{module}}, defs: map[*node]*definition{}}
	for _, d := range f.definitions() {
		r.defs[d.node] = d
	}
	r.visit(f.root, 0)
	if f.broken && r.Problem == "" {
		r.Problem = "syntax error"
	}
	return &r.facts
}

// maxDepth is how far into a syntax tree names are looked for.
const maxDepth = 2000

func (r *reader) visit(n *node, depth int) {
	outer := r.at
	if d := r.defs[n]; d != nil {
		r.enter(d)
	}
	switch {
	case n.isComment():
		if s := &r.Entries[r.at].Symbol; s.Kind == Function && len(s.Comments) < maxComments {
			s.Comments = strings.TrimSpace(s.Comments + "\n" + commentText(r.of(n)))
		}
	case r.broken && r.Problem == "" && (n.kind == "ERROR" || n.start == n.end && n.parent != nil):
		r.Problem = fmt.Sprintf("syntax error at line %d", r.lineAt(n.start))
	default:
		r.lang.indexing.read(r, n)
	}
	for _, k := range n.kids {
		if depth < maxDepth && (k.named || r.broken) {
			r.visit(k, depth+1)
		}
	}
	r.at = outer
}

// The bounds, in bytes, on what is kept of a symbol's texts.
const (
	maxComments  = 4000
	maxSignature = 600
	maxValue     = 120
)

func (r *reader) enter(d *definition) {
	e := entry{Owner: r.at, Symbol: Symbol{
		Kind: [...]string{function: Function, class: Class, field: Field}[d.role], Name: d.name, Start: d.start, End: d.end,
		Overload: d.signature, Doc: r.commentAbove(d.node),
	}}
	// What is defined in a field's value belongs to the field's class.
	for r.Entries[e.Owner].Symbol.Kind == Field {
		e.Owner, e.Symbol.Local = r.Entries[e.Owner].Owner, d.role != field || r.lang.braces
	}
	e.Symbol.Local = e.Symbol.Local || d.local()
	if d.role == field {
		e.Symbol.Signature = strings.TrimSuffix(oneLine(r.of(d.node), maxValue), ";")
	} else {
		e.Symbol.Signature = r.header(d.node)
	}
	r.lang.indexing.describe(r, d, &e)
	e.Symbol.Doc = cutAt(e.Symbol.Doc, maxComments)
	r.at, r.Entries = len(r.Entries), append(r.Entries, e)
}

// header returns what comes before a definition's body, without decorators and comments.
func (r *reader) header(def *node) string {
	end := def.end
	if b := def.child("body"); b != nil {
		end = b.start
	}
	var text strings.Builder
	from := def.start
	for n := range def.walk() {
		if n.start >= end {
			break
		}
		if n.start >= from && (n.isComment() || n.is(r.lang.decorators...)) {
			text.WriteString(r.text[from:n.start])
			from = min(n.end, end)
		}
	}
	text.WriteString(r.text[from:end])
	return strings.TrimRight(bracketSpace.Replace(oneLine(text.String(), maxSignature)), ":; ")
}

var bracketSpace = strings.NewReplacer("( ", "(", ", )", ")", " )", ")")

// commentAbove returns the comments on the lines directly above a definition.
func (r *reader) commentAbove(def *node) string {
	if def.parent.is(r.lang.wrapper, "expression_statement") {
		def = def.parent
	}
	if def.parent.is("block") && def.parent.start == def.start {
		def = def.parent // The grammar puts a block's first comments before it.
	}
	if def.parent == nil {
		return ""
	}
	siblings := def.parent.kids
	i, _ := slices.BinarySearchFunc(siblings, def.start, func(n *node, start int) int { return n.start - start })
	var parts []string
	for line := r.lineAt(def.start); i > 0 && siblings[i-1].isComment() && r.startsLine(siblings[i-1]); i-- {
		first, last := r.extent(siblings[i-1])
		text := r.of(siblings[i-1])
		javadoc := strings.HasPrefix(text, "/**")
		if last < line-1 && (!javadoc || parts != nil) {
			break
		}
		if parts, line = append(parts, commentText(text)), first; javadoc {
			break
		}
	}
	slices.Reverse(parts)
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

func oneLine(text string, limit int) string {
	return cutAt(strings.Join(strings.Fields(cutAt(text, 8*limit)), " "), limit)
}

// cutAt keeps the first limit bytes of a text.
func cutAt(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

func (r *reader) bind(b binding) {
	if b.Value == unknown {
		b.Value = ""
	}
	own := &r.Entries[r.at].Body
	if recent := own.Bindings[max(len(own.Bindings)-lookBack, 0):]; b.Name != "" && !slices.Contains(recent, b) {
		own.Bindings = append(own.Bindings, b)
	}
}

// lookBack is how many of the latest records are searched for a repeat.
const lookBack = 16

func (r *reader) use(name *node, u use) {
	if name == nil {
		return
	}
	if u.Line = r.lineAt(name.start); u.Name == "" {
		u.Name = r.of(name)
	}
	own := &r.Entries[r.at].Body
	if !slices.ContainsFunc(own.Uses[max(len(own.Uses)-lookBack, 0):], func(v use) bool {
		return v.Line == u.Line && v.Name == u.Name && v.Receiver == u.Receiver && v.Call == u.Call
	}) {
		own.Uses = append(own.Uses, u)
	}
}

func (r *reader) result(chain string) {
	if own := &r.Entries[r.at].Body; chain != unknown && len(own.Results) < lookBack && !slices.Contains(own.Results, chain) {
		own.Results = append(own.Results, chain)
	}
}

// maxChain is the most links that a chain is followed for.
const maxChain = 12

// extend adds to a chain, unless it is unknown.
func extend(chain, link string) string {
	if chain == unknown {
		return unknown
	}
	return chain + link
}
