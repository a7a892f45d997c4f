package code

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Edit replaces a unit.
type Edit struct {
	Unit Unit
	// Text is the new code, at any indentation. Empty text deletes the unit.
	Text string
	// Imports are statements to add to the file's imports.
	Imports []string
	// Globals are definitions to add at the top level, ahead of the unit.
	Globals []string
}

// replacement puts lines in the place of those at the indexes from start up to end.
type replacement struct {
	start, end int
	lines      []string
}

// Splice returns the file with the edits made, which must be to its own units and
// must not overlap. New code is indented like the old. The encoding, byte order
// mark and line endings are kept, and so are the bytes of every unchanged line.
func (f *File) Splice(edits []Edit) ([]byte, error) {
	edits = slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int { return a.Unit.Start - b.Unit.Start })
	var replacements []replacement
	var imports []string
	for i, e := range edits {
		u := e.Unit
		switch {
		case u.Path != f.Path || u.Start < 1 || u.End < u.Start-1 || u.End > f.lineCount() || u.Text != f.between(u.Start, u.End):
			return nil, fmt.Errorf("%s is not a unit of this version of %s", u.Label(), f.Path)
		case i > 0 && u.Start <= edits[i-1].Unit.End:
			return nil, fmt.Errorf("the edits to %s and %s overlap", edits[i-1].Unit.Label(), u.Label())
		}
		replacements = append(replacements, f.replace(u, e.Text))
		imports = append(imports, e.Imports...)
	}
	for _, e := range edits {
		if len(e.Globals) > 0 {
			replacements = append(replacements, f.addGlobals(e, replacements))
		}
	}
	src := f.render(replacements)
	if len(imports) == 0 {
		return src, nil
	}
	// The imports may themselves have been edited, so their end is looked for anew.
	edited, err := Parse(f.Path, src)
	if err != nil {
		return nil, err
	}
	return edited.render([]replacement{edited.addImports(imports)}), nil
}

// layoutFor returns the layout of some of the file's text, with the file's own
// step if the text shows none.
func (f *File) layoutFor(text string) layout {
	y := f.lang.layoutOf(splitLines(text))
	if y.step == "" {
		y.step = cmp.Or(f.lang.layoutOf(splitLines(f.text)).step, "    ")
	}
	return y
}

func (f *File) replace(u Unit, text string) replacement {
	r := replacement{start: u.Start - 1, end: u.End}
	if text == u.Text {
		r.lines = splitLines(text)
		return r
	}
	lines := trimBlankLines(splitLines(strings.ReplaceAll(text, "\r\n", "\n")))
	r.lines = f.lang.reindent(lines, f.layoutFor(u.Text), u.Text)
	if len(lines) == 0 && u.Kind == Function && !f.lang.braces && f.onlyStatement(u) {
		r.lines = []string{indentOf(u.Text) + "pass"}
	}
	return r
}

// onlyStatement reports whether the function is all that its block holds.
func (f *File) onlyStatement(u Unit) bool {
	if u.def == nil {
		return false
	}
	n := u.def.node
	if n.parent.is(f.lang.wrapper) {
		n = n.parent
	}
	return n.parent != f.root && len(n.parent.operands()) == 1
}

// addGlobals inserts before the top-level statement that holds the edit's unit.
func (f *File) addGlobals(e Edit, others []replacement) replacement {
	at := e.Unit.Start - 1
	for _, n := range f.root.kids {
		if first, last := f.extent(n); first <= e.Unit.Start && e.Unit.Start <= last {
			at = first - 1
		}
	}
	for at > 1 && strings.HasPrefix(f.between(at, at), f.lang.lineComment) && !f.lang.isComment(f.between(1, at)) {
		at--
	}
	for _, r := range others {
		if r.start < at && at < r.end {
			at = r.start
		}
	}
	r := replacement{start: at, end: at}
	top := layout{step: f.layoutFor(e.Unit.Text).step}
	for _, text := range e.Globals {
		r.lines = append(append(r.lines, f.lang.reindent(splitLines(text), top, "")...), "", "")
	}
	return r
}

// addImports inserts after the imports that open the file, or after its preamble.
func (f *File) addImports(imports []string) replacement {
	at, firstImport := 0, -1
	for _, n := range f.root.kids {
		first, last := f.extent(n)
		docstring := n.is("expression_statement") && n.first().is(f.lang.preamble...)
		if n.is(f.lang.imports...) {
			if at = last; firstImport < 0 {
				firstImport = first - 1
			}
		} else if !docstring && !n.isComment() {
			break
		} else if firstImport < 0 && (docstring || n.is(f.lang.preamble...) && first <= at+1) {
			at = last
		}
	}
	r := replacement{start: at, end: at}
	have := f.importSet()
	for _, statement := range imports {
		if key := squeeze(statement); !have[key] {
			have[key] = true
			lines := f.lang.reindent(splitLines(statement), layout{}, "")
			if strings.Contains(statement, "__future__") {
				r.lines = append(lines, r.lines...)
			} else {
				r.lines = append(r.lines, lines...)
			}
		}
	}
	if len(r.lines) > 0 && strings.Contains(r.lines[0], "__future__") && firstImport >= 0 {
		r.start, r.end = firstImport, firstImport
	}
	return r
}

func (f *File) importSet() map[string]bool {
	have := map[string]bool{}
	for _, n := range f.root.kids {
		if n.is(f.lang.imports...) {
			have[squeeze(f.of(n))] = true
		}
	}
	return have
}

// squeeze drops all white space, for comparing code whatever its layout.
func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

func (f *File) render(replacements []replacement) []byte {
	slices.SortStableFunc(replacements, func(a, b replacement) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	out := []byte(f.mark)
	done := 0
	keep := func(end int) {
		for ; done < end; done++ {
			if out = append(out, f.raw[done]...); ending(f.raw[done]) == "" {
				out = append(out, f.endingNear(done)...)
			}
		}
	}
	for _, r := range replacements {
		old := splitLines(f.between(r.start+1, r.end))
		for _, d := range lcs.DiffLines(f.lang.comparable(old), f.lang.comparable(r.lines)) {
			keep(r.start + d.Start)
			for i, line := range r.lines[d.ReplStart:d.ReplEnd] {
				out = append(out, f.encode(line)+f.endingNear(r.start+min(d.Start+i, max(d.End-1, d.Start)))...)
			}
			done = r.start + d.End
		}
	}
	keep(len(f.raw))
	if n := len(f.raw); n > 0 && ending(f.raw[n-1]) == "" {
		text := string(out)
		if eol := f.endingNear(n); strings.HasSuffix(text, eol) {
			return out[:len(out)-len(eol)]
		}
		return out[:len(out)-len(ending(text))]
	}
	return out
}

// comparable drops the trailing blanks that mean nothing, which models seldom
// copy, so that they do not make a line count as changed.
func (l *language) comparable(lines []string) []string {
	states := l.scan(lines)
	keys := slices.Clone(lines)
	for i, line := range lines {
		if trimmed := strings.TrimRight(line, " \t"); !states[i+1].inString && !strings.HasSuffix(trimmed, `\`) {
			keys[i] = trimmed
		}
	}
	return keys
}
