package code

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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

	file *File
	// def is the function itself, or the class that a block is in.
	def *definition
	// suspectDecorators says that a reply without the decorators means to remove them.
	suspectDecorators bool
}

// Label names the unit uniquely, as in "shop/cart.py:10-24 Cart.total". A prompt
// puts it above the unit's code; see Extract.
func (u Unit) Label() string {
	return strings.TrimSpace(fmt.Sprintf("%s:%d-%d %s", u.Path, u.Start, u.End, u.Name))
}

func (u Unit) contains(v Unit) bool { return u.Path == v.Path && u.Start <= v.Start && v.End <= u.End }

func (f *File) functionUnit(d *definition) Unit {
	return Unit{Path: f.Path, Name: d.fullName(), Kind: Function, Start: d.start, End: d.end, Text: f.between(d.start, d.end), file: f, def: d}
}

func (f *File) blockUnit(start, end int, owner *definition) Unit {
	u := Unit{Path: f.Path, Kind: ModuleBlock, Start: start, End: end, Text: f.between(start, end), file: f, def: owner}
	if owner != nil {
		u.Name, u.Kind = owner.fullName(), ClassBlock
	}
	return u
}

// UnitAt returns the smallest units that cover the lines from start to end, in
// order. With insert set it returns those in which code can be added after line
// start. Blank lines between units stand for the unit beside them, so the result
// is empty only for lines outside the file.
func (f *File) UnitAt(start, end int, insert bool) []Unit {
	if insert {
		if start < 0 || start > f.lineCount() {
			return nil
		}
		return f.unitsAround(start)
	}
	start, end = max(start, 1), min(max(start, end), f.lineCount())
	if start > end {
		return nil
	}
	var units []Unit
	for line := start; line <= end; line++ {
		if u, ok := f.unitOf(line); ok {
			u.suspectDecorators = u.Kind == Function && start < u.def.header && end >= u.def.decorated
			units = append(units, u)
		}
	}
	if len(units) == 0 {
		return f.unitsAround(end)
	}
	return Merge(units)
}

// unitOf returns the innermost function, or else the block, that holds the line.
func (f *File) unitOf(line int) (Unit, bool) {
	for _, d := range slices.Backward(f.defs) {
		if d.role == function && d.alone && d.start <= line && line <= d.end {
			return f.functionUnit(d), true
		}
	}
	if i := slices.IndexFunc(f.blocks, func(u Unit) bool { return u.Start <= line && line <= u.End }); i >= 0 {
		return f.blocks[i], true
	}
	return Unit{}, false
}

// unitsAround returns the units for an insertion after the line.
func (f *File) unitsAround(line int) []Unit {
	before, hasBefore := f.unitOf(line)
	after, hasAfter := f.unitOf(line + 1)
	switch {
	case hasBefore && hasAfter:
		// At the edge of a unit the new code may belong to either side.
		return Merge([]Unit{before, after})
	case hasBefore:
		return []Unit{before}
	case hasAfter:
		return []Unit{after}
	}
	for distance := 1; distance <= f.lineCount(); distance++ {
		for _, near := range []int{line - distance, line + 1 + distance} {
			if near >= 1 && near <= f.lineCount() && !f.blank(near) {
				return f.UnitAt(near, near, false)
			}
		}
	}
	return []Unit{f.blockUnit(1, f.lineCount(), nil)}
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
	var best *definition
	bestScore := 0
	for _, d := range f.defs {
		score, at := 0, d
		for i := len(parts) - 1; i >= 0 && at != nil && at.name == parts[i]; i-- {
			score, at = score+2, at.owner
		}
		if at == nil {
			score++
		}
		if d.role == function && score > bestScore {
			best, bestScore = d, score
		}
	}
	if best == nil {
		return Unit{}, false
	}
	return f.functionUnit(best), true
}

// Functions returns the file's functions, nested ones too, in order.
func (f *File) Functions() []Unit {
	var units []Unit
	for _, d := range f.defs {
		if d.role == function && d.alone {
			units = append(units, f.functionUnit(d))
		}
	}
	return units
}
