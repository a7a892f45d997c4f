package code

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"drydock/internal/code/syntax"
)

// Find returns the symbols with a name such as "total", "Cart.total", "shop.Cart#total(int)"
// or "tests/test_cart.py::test_total", of the given kinds or of any. Of namesakes, those
// that agree with most of the name are returned, the tests' last. Letter case matters
// only if some name matches with it.
func (x *Index) Find(name string, kinds ...string) []*Symbol {
	name, _, _ = strings.Cut(name, "(")
	name, _, _ = strings.Cut(name, "[")
	parts := nameParts(name)
	if len(parts) == 0 {
		return nil
	}
	last := parts[len(parts)-1]
	unwanted := func(s *Symbol) bool { return len(kinds) > 0 && !slices.Contains(kinds, s.Kind) }
	named := slices.DeleteFunc(slices.Clone(x.byName[last]), unwanted)
	if len(named) == 0 {
		for other, symbols := range x.byName {
			if strings.EqualFold(other, last) {
				named = append(named, symbols...)
			}
		}
		named = slices.DeleteFunc(named, unwanted)
	}
	if len(parts) > 1 {
		named = x.qualified(named, parts)
	}
	return sorted(named)
}

func nameParts(name string) []string {
	parts := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("./:#$ \t\n`'\"", r) })
	return slices.DeleteFunc(parts, func(part string) bool { return syntax.LanguageOf("."+part) != nil && len(parts) > 2 })
}

// qualified keeps the namesakes that agree best with the parts before the last. A
// member that the class so named inherits counts as its own.
func (x *Index) qualified(named []*Symbol, parts []string) []*Symbol {
	var best []*Symbol
	most := 1
	for _, s := range named {
		own := nameParts(s.Path + "/" + s.FullName)
		agree := 0
		for _, part := range parts[:len(parts)-1] {
			agree += count(slices.Contains(own[:max(len(own)-1, 0)], part))
		}
		agree += count(agree > 0 && s.owner.Name == parts[len(parts)-2])
		if agree > most {
			best, most = nil, agree
		}
		if agree == most {
			best = append(best, s)
		}
	}
	if slices.ContainsFunc(best, func(s *Symbol) bool { return s.owner.Name == parts[len(parts)-2] }) {
		return best
	}
	for _, class := range x.byName[parts[len(parts)-2]] {
		for _, ancestor := range x.Ancestors(class) {
			if inherited := slices.DeleteFunc(slices.Clone(named), func(s *Symbol) bool { return s.owner != ancestor }); len(inherited) > 0 {
				return inherited
			}
		}
	}
	return best
}

// sorted orders symbols by place, the tests' last, and drops repeats.
func sorted(symbols []*Symbol) []*Symbol {
	slices.SortStableFunc(symbols, func(a, b *Symbol) int {
		return cmp.Or(count(a.Test)-count(b.Test), strings.Compare(a.Path, b.Path), a.Start-b.Start, strings.Compare(a.FullName, b.FullName))
	})
	return slices.Compact(symbols)
}

// Module returns the symbol that stands for a file, or nil if it is no source file of the tree.
func (x *Index) Module(path string) *Symbol {
	if f := x.byPath[path]; f != nil {
		return f.module
	}
	return nil
}

// InFile returns a file's classes, functions and fields, each owner before its members.
func (x *Index) InFile(path string) []*Symbol {
	if f := x.byPath[path]; f != nil {
		return slices.Clone(f.symbols)
	}
	return nil
}

// At returns the innermost function or class that holds a line, or else the file's
// module, or nil if there is no such file.
func (x *Index) At(path string, line int) *Symbol {
	f := x.byPath[path]
	if f == nil {
		return nil
	}
	for _, s := range slices.Backward(f.symbols) {
		if s.Kind != Field && s.Start <= line && line <= s.End {
			return s
		}
	}
	return f.module
}

// Imports returns the names that a file imports. Those of one statement share their Text.
func (x *Index) Imports(path string) []Import {
	if f := x.byPath[path]; f != nil {
		return slices.Clone(f.Imports)
	}
	return nil
}

// Text returns a symbol's source, as whole lines in UTF-8.
func (s *Symbol) Text() string {
	lines := s.file.lines()
	return syntax.JoinLines(lines[min(s.Start-1, len(lines)):min(s.End, len(lines))])
}

// Outline returns the headers of a class or a module and of all that it defines
// outside functions, one a line and indented by depth.
func (s *Symbol) Outline() string {
	var lines []string
	var add func(s *Symbol, indent string)
	add = func(s *Symbol, indent string) {
		if s.Kind != Module {
			lines, indent = append(lines, indent+s.Signature), indent+"    "
		}
		for _, m := range s.members {
			if s.Kind != Function && m.Local == s.Local {
				add(m, indent)
			}
		}
	}
	add(s, "")
	return syntax.JoinLines(lines)
}

// Match is a line of a file.
type Match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	// Text is the line without its indentation, cut if it is very long.
	Text string `json:"text"`
	// In is the function, class or module that holds it.
	In *Symbol `json:"in"`
}

func (x *Index) match(f *indexed, line int) Match {
	const maxLine = 300
	m := Match{Path: f.path, Line: line, In: x.At(f.path, line)}
	if lines := f.lines(); line <= len(lines) {
		m.Text = syntax.CutAt(strings.TrimSpace(lines[line-1]), maxLine)
	}
	return m
}

// Search returns the first limit source lines that hold text, the tests' last, and how
// many there are in all. Letter case matters only if some line matches with it.
func (x *Index) Search(text string, limit int) (matches []Match, total int) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, 0
	}
	for _, fold := range []func(string) string{func(s string) string { return s }, strings.ToLower} {
		wanted := fold(text)
		for _, f := range x.sourcesFirst() {
			// In another encoding than UTF-8, only ASCII is sure to be in the bytes.
			if len(wanted) == len([]rune(wanted)) && !strings.Contains(fold(string(f.data)), wanted) {
				continue
			}
			for i, line := range f.lines() {
				if strings.Contains(fold(line), wanted) {
					total++
					if total <= limit {
						matches = append(matches, x.match(f, i+1))
					}
				}
			}
		}
		if total > 0 {
			break
		}
	}
	return matches, total
}

func (x *Index) sourcesFirst() []*indexed {
	return slices.SortedStableFunc(slices.Values(x.files), func(a, b *indexed) int { return count(a.module.Test) - count(b.module.Test) })
}

// Caller is a place where a symbol is used.
type Caller struct {
	Match
	// Certain is false if only the name agrees, since the receiver's type is unknown.
	Certain bool `json:"certain"`
}

// Callers returns where a function is called, a class is constructed or a field is
// used: the certain places first, and among those the tests' last. A call through a
// base class counts for the methods that override it.
func (x *Index) Callers(s *Symbol) []Caller {
	var callers []Caller
	for _, site := range x.resolver().sites(s) {
		c := Caller{x.match(site.in.file, site.Line), site.certain}
		if n := len(callers); n == 0 || callers[n-1] != c {
			callers = append(callers, c)
		}
	}
	slices.SortStableFunc(callers, func(a, b Caller) int {
		return cmp.Or(count(b.Certain)-count(a.Certain), count(a.In.Test)-count(b.In.Test), strings.Compare(a.Path, b.Path), a.Line-b.Line)
	})
	return callers
}

// site is a use, with the symbol whose code it is in.
type site struct {
	use
	in      *Symbol
	certain bool
}

func (r *resolver) sites(s *Symbol) []site {
	target := s
	if s.Constructor {
		target = s.owner
	}
	var sites []site
	for _, f := range r.files {
		if f.Problem != "" || f.lang != s.file.lang || target.Kind == Module || isASCII(target.Name) && !bytes.Contains(f.data, []byte(target.Name)) {
			continue
		}
		names := []string{target.Name}
		for _, i := range f.Imports {
			if strings.HasSuffix(i.Target, "."+target.Name) {
				names = append(names, i.Name)
			}
		}
		for i := range f.Entries {
			in := &f.Entries[i].Symbol
			for _, u := range in.body.Uses {
				if !slices.Contains(names, u.Name) || target.Kind == Class && !u.Call || !s.accepts(u) {
					continue
				}
				meant, certain := r.fresh().meanings(in, u)
				if slices.ContainsFunc(meant, func(m *Symbol) bool { return m == target || r.overrides(target, m) }) {
					sites = append(sites, site{u, in, true})
				} else if !certain && target.owner.Kind == Class {
					sites = append(sites, site{u, in, false})
				}
			}
		}
	}
	return sites
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > 127 })
}

// accepts reports whether a use has the form that s needs, where the language has overloads.
func (s *Symbol) accepts(u use) bool {
	switch {
	case !s.file.lang.Overloads || s.Kind == Class:
		return true
	case s.Kind == Field:
		return !u.Call
	case !u.Call:
		return u.Receiver != ""
	}
	n := len(s.parameters())
	return len(u.Arguments) == n || strings.Contains(s.Signature, "...") && len(u.Arguments) >= n-1
}

func (s *Symbol) parameters() []string {
	var names []string
	for _, b := range s.body.Bindings {
		if b.Parameter {
			names = append(names, b.Name)
		}
	}
	return names
}

// Callees returns the tree's functions that the code of s calls, with what is defined
// inside it. Where a receiver's type is unknown, a method counts if no other has its name.
func (x *Index) Callees(s *Symbol) []*Symbol {
	r := x.resolver()
	var callees []*Symbol
	for _, in := range s.withLocals() {
		for _, u := range in.body.Uses {
			meant, certain := r.fresh().meanings(in, u)
			if named := x.byName[u.Name]; !certain && len(named) == 1 && named[0].owner.Kind == Class {
				meant = named
			}
			for _, m := range meant {
				if m.Kind == Function && m.accepts(u) {
					callees = append(callees, m)
				}
			}
		}
	}
	return sorted(callees)
}

// withLocals returns s with all that is defined in it if it is a function, and else with its fields.
func (s *Symbol) withLocals() []*Symbol {
	all := []*Symbol{s}
	for i := 0; i < len(all); i++ {
		for _, m := range all[i].members {
			if s.Kind == Function || m.Kind == Field {
				all = append(all, m)
			}
		}
	}
	return all
}

// Apart is as for a Unit. The comments take in those above the symbol.
func (s *Symbol) Apart() (code, comments string) {
	comments = strings.TrimSpace(s.Doc + "\n" + s.Comments)
	f, err := s.file.parsed()
	if err != nil {
		return s.Text(), comments
	}
	code, _ = f.Apart(s.Start, s.End)
	return code, comments
}
