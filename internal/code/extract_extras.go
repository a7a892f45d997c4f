package code

import (
	"regexp"
	"slices"
	"strings"
)

// edit completes an offer with what the reply left out and what it adds.
func (x *extraction) edit(u Unit, o *offer) Edit {
	f := u.file
	to := f.layoutFor(u.Text)
	lines := f.lang.reindent(o.lines, to, u.Text)
	e := Edit{Unit: u}
	used := wordsOf(joinLines(lines))
	if o.def != nil {
		lines = withPreamble(u, o.def, lines)
		var before, after []string
		for _, h := range x.helpers(u, o, used) {
			text := f.lang.reindent(h.from.linesOf(h.def), to, "")
			switch {
			case h.global(u):
				e.Globals = append(e.Globals, h.from.textOf(h.def))
			case h.def.role == field || u.def.local() || h.from == o.from && h.def.start < o.def.start:
				before = append(append(before, text...), "")
			default:
				after = append(append(after, ""), text...)
			}
		}
		lines = slices.Concat(before, lines, after)
	}
	e.Text = joinLines(lines)
	e.Imports = x.imports(e, o, used)
	return e
}

// withPreamble puts back the documentation and decorators that a reply left out.
func withPreamble(u Unit, d *definition, lines []string) []string {
	old := splitLines(u.Text)
	doc, decorators := old[:u.def.decorated-u.Start], old[u.def.decorated-u.Start:u.def.header-u.Start]
	n := d.decorated - d.start
	if n > 0 {
		doc = lines[:n]
	}
	if u.suspectDecorators || strings.HasPrefix(strings.TrimSpace(lines[n]), "@") {
		decorators = nil
	}
	return slices.Concat(doc, decorators, lines[n:])
}

// helper is a definition in a reply that its file lacks.
type helper struct {
	from *snippet
	def  *definition
}

// global reports whether the helper belongs at the top level and not beside the unit.
func (h helper) global(u Unit) bool {
	member := h.from.lang.member
	if member == nil {
		return false
	}
	return u.def.owner == nil || h.def.owner == nil && !u.def.local() && !member.MatchString(h.from.textOf(h.def))
}

var demonstration = regexp.MustCompile(`(?i)^_*(test|main$|demo|example|setup$|teardown$|init__$)`)

// helpers returns the new definitions that go with an offer, in the reply's
// order, and adds their words to used. These are the ones that its code uses,
// directly or not, and new functions right beside it, which may be what is missing.
func (x *extraction) helpers(u Unit, o *offer, used words) []helper {
	var pool []helper
	for _, s := range x.snippets {
		if s.lang != u.file.lang || s != o.from && (s.quoted() || x.outdone(s)) {
			continue
		}
		for _, d := range s.defs {
			if len(pool) < maxNamesakes && x.isNew(u, o, helper{s, d}) {
				pool = append(pool, helper{s, d})
			}
		}
	}
	taken := make([]bool, len(pool))
	for again := true; again; {
		again = false
		for i, h := range pool {
			key := u.Path + " " + h.def.name + h.def.signature
			beside := h.from == o.from && h.def.role == function && h.def.owner == o.def.owner && !demonstration.MatchString(h.def.name)
			if (beside || used[h.def.name]) && !slices.Contains(x.placed, key) {
				taken[i], again, x.placed = true, true, append(x.placed, key)
				used.add(h.from.textOf(h.def))
			}
		}
	}
	var chosen []helper
	for i, h := range pool {
		if taken[i] {
			chosen = append(chosen, h)
		}
	}
	return chosen
}

// outdone reports whether the snippet is a draft: it has versions of units, and none was chosen.
func (x *extraction) outdone(s *snippet) bool {
	return slices.ContainsFunc(s.defs, func(d *definition) bool { return x.claimed[d] }) &&
		!slices.ContainsFunc(x.best, func(o *offer) bool { return o != nil && o.from == s })
}

func (x *extraction) isNew(u Unit, o *offer, h helper) bool {
	d, f := h.def, u.file
	switch {
	case x.claimed[d] || !d.alone || d.local() || x.inBlock(h):
		return false
	case d.owner != nil && d.owner != o.def.owner && (u.def.owner == nil || d.owner.name != u.def.owner.name):
		return false
	case h.from == o.from && d.start <= o.def.start && o.def.end <= d.end:
		return false
	case d.role == field && !f.lang.braces:
		// An example's variables come after the function, or share names with its own.
		example := h.from == o.from && d.start > o.def.start || wordsOf(h.from.textOf(d))[u.def.name]
		return !example && !wordsOf(u.Text)[d.name] && !f.defines(d) && indentOf(h.from.textOf(d)) <= indentOf(joinLines(o.lines))
	case d.role == function && u.def.owner != nil && u.def.owner.role == class && !h.global(u):
		// Another class's method of the same name is no obstacle.
		return !slices.ContainsFunc(f.defs, func(old *definition) bool {
			return old.name == d.name && old.signature == d.signature && (old.owner == u.def.owner || d.owner == nil && !wordsOf(joinLines(o.lines))[d.name])
		})
	}
	return !f.defines(d)
}

// inBlock reports whether the helper is already part of a block's replacement.
func (x *extraction) inBlock(h helper) bool {
	return slices.ContainsFunc(x.best, func(o *offer) bool {
		return o != nil && o.def == nil && o.from == h.from && strings.Contains(joinLines(o.lines), h.from.textOf(h.def))
	})
}

var importSource = regexp.MustCompile(`^from\s+\S+\s+import|^import\s+(static\s+)?([\pL\d_$]+\.)+(\S+;)|(#|//).*`)

// imports returns the reply's imports that the edit needs and the file lacks.
func (x *extraction) imports(e Edit, o *offer, used words) []string {
	f := e.Unit.file
	known := words{"import": true, "as": true}
	for _, n := range f.root.kids {
		if n.is(f.lang.imports...) {
			known.add(importSource.ReplaceAllString(f.of(n), "$3"))
		}
	}
	for _, d := range f.defs {
		known[d.name] = known[d.name] || d.owner == nil || d.role == class
	}
	have := f.importSet()
	var needed []string
	for _, s := range x.snippets {
		if s.lang != f.lang || s != o.from && (s.quoted() || x.outdone(s)) {
			continue
		}
		for _, statement := range s.imports {
			if have[squeeze(statement)] || strings.HasPrefix(statement, "package") || o.def == nil && strings.Contains(e.Text, statement) {
				continue
			}
			names := word.FindAllString(importSource.ReplaceAllString(statement, "$3"), -1)
			wanted := slices.ContainsFunc(names, func(name string) bool { return used[name] && !known[name] })
			if wanted || s == o.from && (strings.Contains(statement, "*") || strings.Contains(statement, "__future__")) {
				have[squeeze(statement)] = true
				needed = append(needed, statement)
			}
		}
	}
	return needed
}
