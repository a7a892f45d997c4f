package code

import (
	"fmt"
	"slices"
	"strings"

	"drydock/internal/code/syntax"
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
	describe func(r *reader, d *syntax.Definition, e *entry)
	// read records what one node does with names.
	read func(r *reader, n *syntax.Node)
	// dotted gives a file's full name, and importedAs all names that reach it.
	dotted     func(path, pkg string) string
	importedAs func(f *indexed) []string
}

var indexings = map[string]*indexing{"python": &pythonIndexing, "java": &javaIndexing}

// reader gathers a file's facts.
type reader struct {
	*syntax.Source
	facts
	rules *indexing
	defs  map[*syntax.Node]*syntax.Definition
	// at is the entry that the current node is in.
	at int
}

func readFacts(path string, data []byte) *facts {
	module := entry{Symbol: Symbol{Kind: Module, Start: 1}}
	f, err := decodeFile(path, data)
	if err == nil {
		f.Source, err = syntax.Parse(f.Lang, f.Text)
	}
	if err != nil {
		return &facts{Problem: strings.TrimLeft(strings.TrimPrefix(err.Error(), path), ": "), Entries: []entry{module}, unread: true}
	}
	module.Symbol.End = f.LineCount()
	r := &reader{Source: f.Source, rules: indexings[f.Lang.Name], defs: map[*syntax.Node]*syntax.Definition{}}
	r.Entries = []entry{module}
	for _, d := range f.Definitions() {
		r.defs[d.Node] = d
	}
	r.visit(f.Root, 0)
	if f.Broken && r.Problem == "" {
		r.Problem = "syntax error"
	}
	return &r.facts
}

// maxDepth is how far into a syntax tree names are looked for.
const maxDepth = 2000

func (r *reader) visit(n *syntax.Node, depth int) {
	outer := r.at
	if d := r.defs[n]; d != nil {
		r.enter(d)
	}
	switch {
	case n.IsComment():
		if s := &r.Entries[r.at].Symbol; s.Kind == Function && len(s.Comments) < maxComments {
			s.Comments = strings.TrimSpace(s.Comments + "\n" + syntax.CommentText(r.TextOf(n)))
		}
	case r.Broken && r.Problem == "" && (n.Kind == "ERROR" || n.Start == n.End && n.Parent != nil):
		r.Problem = fmt.Sprintf("syntax error at line %d", r.LineAt(n.Start))
	default:
		r.rules.read(r, n)
	}
	for _, k := range n.Children {
		if depth < maxDepth && (k.Named || r.Broken) {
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

func (r *reader) enter(d *syntax.Definition) {
	e := entry{Owner: r.at, Symbol: Symbol{
		Kind: [...]string{syntax.Function: Function, syntax.Class: Class, syntax.Field: Field}[d.Role],
		Name: d.Name, Start: d.Start, End: d.End, Overload: d.Signature, Doc: r.commentAbove(d.Node),
	}}
	// What is defined in a field's value belongs to the field's class.
	for r.Entries[e.Owner].Symbol.Kind == Field {
		e.Owner, e.Symbol.Local = r.Entries[e.Owner].Owner, d.Role != syntax.Field || r.Lang.Braces
	}
	e.Symbol.Local = e.Symbol.Local || d.Local()
	if d.Role == syntax.Field {
		e.Symbol.Signature = strings.TrimSuffix(oneLine(r.TextOf(d.Node), maxValue), ";")
	} else {
		e.Symbol.Signature = r.header(d.Node)
	}
	r.rules.describe(r, d, &e)
	e.Symbol.Doc = syntax.CutAt(e.Symbol.Doc, maxComments)
	r.at, r.Entries = len(r.Entries), append(r.Entries, e)
}

// header returns what comes before a definition's body, without decorators and comments.
func (r *reader) header(def *syntax.Node) string {
	end := def.End
	if b := def.Child("body"); b != nil {
		end = b.Start
	}
	var text strings.Builder
	from := def.Start
	for n := range def.Walk() {
		if n.Start >= end {
			break
		}
		if n.Start >= from && (n.IsComment() || n.Is(r.Lang.Decorators...)) {
			text.WriteString(r.Text[from:n.Start])
			from = min(n.End, end)
		}
	}
	text.WriteString(r.Text[from:end])
	return strings.TrimRight(bracketSpace.Replace(oneLine(text.String(), maxSignature)), ":; ")
}

var bracketSpace = strings.NewReplacer("( ", "(", ", )", ")", " )", ")")

// commentAbove returns the comments on the lines directly above a definition.
func (r *reader) commentAbove(def *syntax.Node) string {
	if def.Parent.Is(r.Lang.Wrapper, "expression_statement") {
		def = def.Parent
	}
	if def.Parent.Is("block") && def.Parent.Start == def.Start {
		def = def.Parent // The grammar puts a block's first comments before it.
	}
	if def.Parent == nil {
		return ""
	}
	siblings := def.Parent.Children
	i, _ := slices.BinarySearchFunc(siblings, def.Start, func(n *syntax.Node, start int) int { return n.Start - start })
	var parts []string
	for line := r.LineAt(def.Start); i > 0 && siblings[i-1].IsComment() && r.StartsLine(siblings[i-1]); i-- {
		first, last := r.Extent(siblings[i-1])
		text := r.TextOf(siblings[i-1])
		javadoc := strings.HasPrefix(text, "/**")
		if last < line-1 && (!javadoc || parts != nil) {
			break
		}
		parts, line = append(parts, syntax.CommentText(text)), first
		if javadoc {
			break
		}
	}
	slices.Reverse(parts)
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

func oneLine(text string, limit int) string {
	return syntax.CutAt(strings.Join(strings.Fields(syntax.CutAt(text, 8*limit)), " "), limit)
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

func (r *reader) use(name *syntax.Node, u use) {
	if name == nil {
		return
	}
	u.Line = r.LineAt(name.Start)
	if u.Name == "" {
		u.Name = r.TextOf(name)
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
