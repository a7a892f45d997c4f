package code

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"drydock/internal/code/syntax"
)

// The kinds of Unit.
const (
	Function    = "function"
	ClassBlock  = "class block"
	ModuleBlock = "module block"
)

// Unit is a run of whole lines that a model is shown and may replace: a function
// with its decorators and Javadoc, or a block of the code between functions.
type Unit struct {
	Path string
	// Name is "Class.method" for a function, the class for a ClassBlock, and "" for a ModuleBlock.
	Name, Kind string
	// Start and End count from 1 and are inclusive.
	Start, End int
	// Text is the lines with their indentation, in UTF-8, each ending in \n.
	Text string

	file              *File
	def               *syntax.Definition
	suspectDecorators bool
}

// File returns the file that the unit is in, or nil if it does not come from Parse.
func (u Unit) File() *File { return u.file }

// Def returns the function itself, or the class that a block is in, or nil.
func (u Unit) Def() *syntax.Definition { return u.def }

// SuspectDecorators reports whether a reply without the decorators means to remove them.
func (u Unit) SuspectDecorators() bool { return u.suspectDecorators }

// Label names the unit uniquely, as in "shop/cart.py:10-24 Cart.total". A prompt
// puts it above the unit's code; see replies.Extract.
func (u Unit) Label() string {
	return strings.TrimSpace(fmt.Sprintf("%s:%d-%d %s", u.Path, u.Start, u.End, u.Name))
}

func (u Unit) contains(v Unit) bool { return u.Path == v.Path && u.Start <= v.Start && v.End <= u.End }

func (f *File) FunctionUnit(d *syntax.Definition) Unit {
	return Unit{Path: f.Path, Name: d.FullName(), Kind: Function, Start: d.Start, End: d.End, Text: f.Between(d.Start, d.End), file: f, def: d}
}

func (f *File) blockUnit(start, end int, owner *syntax.Definition) Unit {
	u := Unit{Path: f.Path, Kind: ModuleBlock, Start: start, End: end, Text: f.Between(start, end), file: f, def: owner}
	if owner != nil {
		u.Name, u.Kind = owner.FullName(), ClassBlock
	}
	return u
}

// UnitAt returns the smallest units that cover the lines from start to end, in
// order. With insert set it returns those in which code can be added after line
// start. Blank lines between units stand for the unit beside them, so the result
// is empty only for lines outside the file.
func (f *File) UnitAt(start, end int, insert bool) []Unit {
	if insert {
		if start < 0 || start > f.LineCount() {
			return nil
		}
		return f.unitsAround(start)
	}
	start, end = max(start, 1), min(max(start, end), f.LineCount())
	if start > end {
		return nil
	}
	var units []Unit
	for line := start; line <= end; line++ {
		if u, ok := f.UnitOf(line); ok {
			u.suspectDecorators = u.Kind == Function && start < u.def.Header && end >= u.def.Decorated
			units = append(units, u)
		}
	}
	if len(units) == 0 {
		return f.unitsAround(end)
	}
	return Merge(units)
}

// UnitOf returns the innermost function, or else the block, that holds the line.
func (f *File) UnitOf(line int) (Unit, bool) {
	for _, d := range slices.Backward(f.Defs) {
		if d.Role == syntax.Function && d.Alone && d.Start <= line && line <= d.End {
			return f.FunctionUnit(d), true
		}
	}
	if i := slices.IndexFunc(f.blocks, func(u Unit) bool { return u.Start <= line && line <= u.End }); i >= 0 {
		return f.blocks[i], true
	}
	return Unit{}, false
}

// unitsAround returns the units for an insertion after the line.
func (f *File) unitsAround(line int) []Unit {
	before, hasBefore := f.UnitOf(line)
	after, hasAfter := f.UnitOf(line + 1)
	switch {
	case hasBefore && hasAfter:
		// At the edge of a unit the new code may belong to either side.
		return Merge([]Unit{before, after})
	case hasBefore:
		return []Unit{before}
	case hasAfter:
		return []Unit{after}
	}
	for distance := 1; distance <= f.LineCount(); distance++ {
		for _, near := range []int{line - distance, line + 1 + distance} {
			if near >= 1 && near <= f.LineCount() && !f.Blank(near) {
				return f.UnitAt(near, near, false)
			}
		}
	}
	return []Unit{f.blockUnit(1, f.LineCount(), nil)}
}

// Merge sorts units by path and line, and drops each that another one contains.
// What is left of the results of several calls to UnitAt can be spliced together.
func Merge(units []Unit) []Unit {
	units = slices.SortedStableFunc(slices.Values(units), func(a, b Unit) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), a.Start-b.Start, b.End-a.End)
	})
	var merged []Unit
	for _, u := range units {
		n := len(merged)
		switch {
		case n == 0 || !merged[n-1].contains(u):
			merged = append(merged, u)
		case u.contains(merged[n-1]) && u.suspectDecorators:
			merged[n-1] = u
		}
	}
	return merged
}

// Find returns the function with a name such as "test_total", "Cart.total" or
// "shop.CartTest::testTotal[1]". The one that agrees with most of the name wins,
// so an inherited test is found in its base class.
func (f *File) Find(name string) (Unit, bool) {
	if i := strings.IndexAny(name, "[("); i >= 0 {
		name = name[:i]
	}
	parts := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(".:#$ ", r) })
	var best *syntax.Definition
	bestScore := 0
	for _, d := range f.Defs {
		score, at := 0, d
		for i := len(parts) - 1; i >= 0 && at != nil && at.Name == parts[i]; i-- {
			score, at = score+2, at.Owner
		}
		if at == nil {
			score++
		}
		if d.Role == syntax.Function && score > bestScore {
			best, bestScore = d, score
		}
	}
	if best == nil {
		return Unit{}, false
	}
	return f.FunctionUnit(best), true
}

// Functions returns the file's functions, nested ones too, in order.
func (f *File) Functions() []Unit {
	var units []Unit
	for _, d := range f.Defs {
		if d.Role == syntax.Function && d.Alone {
			units = append(units, f.FunctionUnit(d))
		}
	}
	return units
}

// blockLines is the length past which a block is split at its next statement.
const blockLines = 80

// findBlocks divides the lines outside all functions into blocks. They break at
// the start and end of each class, and have no blank lines at their ends.
func (f *File) findBlocks() []Unit {
	type lineInfo struct {
		owner                           *syntax.Definition
		inFunction, mustBreak, mayBreak bool
	}
	info := make([]lineInfo, f.LineCount()+2)
	markStatements := func(body *syntax.Node) {
		// A comment stays with the statement after it.
		for i := 0; body != nil && i < len(body.Children); i++ {
			afterComment := i > 0 && body.Children[i-1].IsComment() && f.StartsLine(body.Children[i-1])
			if n := body.Children[i]; n.Named && f.StartsLine(n) && !afterComment {
				info[f.LineAt(n.Start)].mayBreak = true
			}
		}
	}
	markStatements(f.Root)
	for _, d := range f.Defs {
		if d.Role == syntax.Field || !d.Alone || d.Role == syntax.Class && d.Local() {
			continue
		}
		for i := d.Start; i <= d.End; i++ {
			info[i].owner = d
			info[i].inFunction = info[i].inFunction || d.Role == syntax.Function
		}
		if d.Role == syntax.Class {
			info[d.Start].mustBreak, info[d.End+1].mustBreak = true, true
			markStatements(d.Node.Child("body"))
		}
	}
	var blocks []Unit
	for start := 1; start <= f.LineCount(); start++ {
		if info[start].inFunction || f.Blank(start) {
			continue
		}
		end := start
		for next := start + 1; next <= f.LineCount(); next++ {
			if info[next].inFunction || info[next].mustBreak || info[next].mayBreak && next-start >= blockLines {
				break
			}
			if !f.Blank(next) {
				end = next
			}
		}
		blocks = append(blocks, f.blockUnit(start, end, info[start].owner))
		start = end
	}
	return blocks
}

// Apart returns a unit's code without its comments, and those comments without their
// marks. Docstrings count as comments. The code has no indentation and no blank lines.
func (u Unit) Apart() (code, comments string) {
	if u.file == nil {
		return u.Text, ""
	}
	return u.file.Apart(u.Start, u.End)
}
