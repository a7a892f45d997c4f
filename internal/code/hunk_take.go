package code

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Take returns the sheet with a block of a reply in the place of a hunk. An error is
// a fault of the reply.
//
// Lines that only replace the hunk are taken as they are. Models also repeat the lines
// around it, drop its indentation, put imports first, write the whole function or
// class, or write a diff. Each of those is read for what it means, and the notes say so.
func (s *Sheet) Take(number int, b Block) (next *Sheet, notes []string, err error) {
	h := s.Hunk(number)
	switch {
	case b.Unchanged:
		return s, nil, nil
	case b.piece.isDiff():
		next, err = s.takeDiff(h, b)
		return next, []string{"read as a diff"}, err
	case b.exact && !slices.ContainsFunc(b.outside, func(line string) bool { return !strings.Contains(s.file.text, strings.TrimSpace(line)) }):
	case h.Whole || !s.framed(h, b.piece.lines) && s.Restates(number, b):
		if next, err = s.takeUnits(h, b); err == nil && !h.Whole {
			notes = []string{"read as the whole function or class"}
		}
		// A function is not replaced by a few stray lines.
		if err == nil || !h.Whole || s.function(h) != nil {
			return next, notes, err
		}
	}
	t := taking{Sheet: s, h: h, lines: b.piece.lines}
	t.liftImports()
	if !b.exact {
		t.dropElisions()
		t.dropEcho()
	}
	t.indent()
	if next, err = s.put(number, t.lines); err == nil {
		next, err = next.withImports(number, t.imports)
	}
	if err == nil && !b.piece.fenced && next.Broken() && !s.Broken() {
		return nil, nil, ErrNoCode // Without a fence, only what parses is known to be code.
	}
	return next, t.notes, err
}

// Import returns the sheet with the block's imports among the file's, or nil if the
// block holds anything else.
func (s *Sheet) Import(number int, b Block) (*Sheet, error) {
	snip := snippet{piece: b.piece, lang: s.file.lang}
	if snip.takeImports(); len(snip.imports) == 0 || snip.lang.hasCode(snip.body) {
		return nil, nil
	}
	return s.withImports(number, snip.imports)
}

// Likeness is the share, from 0 to 1, of the words in the block or the hunk that are in both.
func (s *Sheet) Likeness(number int, b Block) float64 {
	return wordsOf(b.Text()).likeness(wordsOf(s.Text(number)))
}

// Restates reports whether the block is a new version of a whole function or class
// that the hunk is only a part of.
func (s *Sheet) Restates(number int, b Block) bool {
	h, f := s.Hunk(number), s.file
	around := slices.DeleteFunc(s.around(h), func(d *definition) bool {
		return !h.Whole && h.Start <= d.header && d.end <= h.End || !strings.Contains(joinLines(b.whole), d.name)
	})
	if len(around) == 0 {
		return false
	}
	var units []Unit
	for _, d := range around {
		if d.role == function {
			units = append(units, f.functionUnit(d))
		}
	}
	snip, err := readSnippet(piece{lines: b.whole}, 0, f.lang, units)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(around, func(old *definition) bool {
		return slices.ContainsFunc(snip.defs, func(d *definition) bool {
			if d.name != old.name || d.role != old.role || d.local() && !old.local() {
				return false
			}
			if h.Whole {
				return true
			}
			// A hunk at the header may rightly hold a header, and one elsewhere an overload.
			lines := snip.linesOf(d)
			plain := !snip.broken && d.signature == old.signature && h.Start > old.header && len(d.node.child("body").operands()) > 0
			return plain || f.lang.depthOf(lines) == 0 && s.repeats(lines, old)
		})
	})
}

// framed reports whether the lines are the hunk's with its neighbours repeated. They may
// start with a function's header, and taken for all of it would delete the rest.
func (s *Sheet) framed(h Hunk, lines []string) bool {
	head, tail := s.echoes(h, lines)
	d := s.function(h)
	if d == nil || tail > 0 {
		return tail > 0 && (head > 0 || d != nil && h.Start <= d.header)
	}
	// Without braces, only its last line shows whether a function is all there.
	own := s.file.lang.statementLines(lines)
	if head == 0 || s.file.lang.braces || h.End >= d.end || len(own) < 2 {
		return false
	}
	last := own[len(own)-1]
	ends := last.indent == own[1].indent && leaves.MatchString(lines[last.number-1])
	return !ends && !sameLine(trimBlankLines(lines)[len(trimBlankLines(lines))-1], s.file.between(d.end, d.end)) && len(lines)-head <= h.End-h.Start+1+(d.end-h.End)/2
}

var leaves = regexp.MustCompile(`^\s*(return|raise)\b`)

func (l *language) depthOf(lines []string) int { return l.scan(lines)[len(lines)].depth }

// repeats reports whether the lines hold most of a definition's lines outside the hunks.
func (s *Sheet) repeats(lines []string, d *definition) bool {
	have := map[string]int{}
	for _, line := range lines {
		have[squeeze(line)]++
	}
	kept, all := 0, 0
	for n := d.header; n <= d.end; n++ {
		if line := squeeze(s.file.between(n, n)); line != "" && !s.inHunk(n) {
			if all++; have[line] > 0 {
				have[line]--
				kept++
			}
		}
	}
	return 2*kept > all
}

func (s *Sheet) takeUnits(h Hunk, b Block) (*Sheet, error) {
	f := s.file
	units := f.UnitAt(h.Start, h.End, false)
	if h.Empty() {
		units = f.UnitAt(h.End, h.End, true)
	}
	// The reply may give the function around the one that holds the hunk.
	if d := s.function(h); d != nil && d.alone && regexp.MustCompile(`(?m)`+fmt.Sprintf(f.lang.header, regexp.QuoteMeta(d.name))).MatchString(joinLines(b.whole)) {
		units = Merge(append(units, f.functionUnit(d)))
	}
	const fence = "``````````\n"
	label := ""
	if len(units) == 1 {
		label = units[0].Label() + "\n"
	}
	edits, err := Extract(label+fence+joinLines(b.whole)+fence, units)
	if err != nil {
		return nil, err
	}
	var replacements []replacement
	var imports []string
	for _, e := range edits {
		replacements, imports = append(replacements, f.replace(e.Unit, e.Text)), append(imports, e.Imports...)
	}
	var globals []replacement
	for _, e := range edits {
		if len(e.Globals) > 0 {
			globals = append(globals, f.addGlobals(e, replacements))
		}
	}
	next, err := s.rewrite(h.Number, append(globals, replacements...)...)
	if err != nil {
		return nil, err
	}
	return next.withImports(h.Number, imports)
}

// takeDiff applies each stretch of a diff where its old lines are nearest to the hunk.
func (s *Sheet) takeDiff(h Hunk, b Block) (next *Sheet, err error) {
	changes := b.changes()
	if len(changes) == 0 {
		return nil, fmt.Errorf("%w: its diff changes nothing", ErrNoCode)
	}
	next = s
	for _, c := range changes {
		f, at := next.file, next.Hunk(h.Number)
		r := replacement{start: at.End, end: at.End, lines: c.after}
		if len(c.before) > 0 {
			if r.start = f.nearest(c.before, at.Start-1); r.start < 0 {
				return nil, fmt.Errorf("%w: its diff has lines that are not in %s", ErrNoCode, f.Path)
			}
			r.end = r.start + len(c.before)
			from, to := f.lang.layoutOf(c.before), f.lang.layoutOf(splitLines(f.between(r.start+1, r.end)))
			r.lines = f.lang.move(c.after, from, to)
		}
		if next, err = next.rewrite(h.Number, r); err != nil {
			return nil, err
		}
	}
	return next, nil
}

// nearest returns the index, closest to at, from which the file has the lines in any layout, or -1.
func (f *File) nearest(lines []string, at int) int {
	own, best := splitLines(f.text), -1
	distance := func(i int) int { return max(i-at, at-i) }
	for i := 0; i+len(lines) <= len(own); i++ {
		if (best < 0 || distance(i) < distance(best)) && slices.EqualFunc(own[i:i+len(lines)], lines, sameLine) {
			best = i
		}
	}
	return best
}

func sameLine(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }
