package code

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// alike is the likeness at which unlabelled code is taken to be a block's new version.
const alike = 0.3

// offerBlocks offers the snippet to the block that it stands for. A snippet that
// repeats the code around blocks may stand for several.
func (x *extraction) offerBlocks(s *snippet, hasFunction bool) {
	best := -1
	var bestOffer offer
	for i, u := range x.units {
		if u.Kind == Function || u.file.lang != s.lang {
			continue
		}
		labelled := s.unit == i
		if labelled && s.fenced && len(s.lines) == 0 {
			x.consider(i, offer{from: s, rank: -16})
			return
		}
		if lines, ok := x.inWholeFile(s, u); ok {
			x.consider(i, offer{from: s, lines: lines})
			continue
		}
		lines, cut := s.within(u)
		if !s.usable(lines, u, labelled) {
			continue
		}
		lines, partial := u.complete(lines)
		likeness := wordsOf(joinLines(lines)).likeness(wordsOf(u.Text))
		o := offer{from: s, lines: lines}
		// Unlike code ranks by likeness, and below any that is alike.
		if o.rank = likeness - 32; likeness >= alike || labelled {
			o.rank = 0
		}
		if partial {
			o.rank -= 3
		}
		switch {
		case labelled || cut && likeness >= alike:
			x.consider(i, o)
		case s.unit >= 0 || hasFunction || likeness < alike && (len(x.units) > 1 || !s.fenced && likeness == 0):
		case best < 0 || likeness > wordsOf(joinLines(bestOffer.lines)).likeness(wordsOf(x.units[best].Text)):
			best, bestOffer = i, o
		}
	}
	if best >= 0 {
		x.consider(best, bestOffer)
	}
}

// inWholeFile finds the block in a snippet that repeats nearly all of the rest
// of its file, by a diff of the two. Lines added next to the block are part of it.
func (x *extraction) inWholeFile(s *snippet, u Unit) (lines []string, ok bool) {
	f := u.file
	start, end := u.Start-1, u.End
	for start > 0 && f.blank(start) {
		start--
	}
	for end < f.lineCount() && f.blank(end+1) {
		end++
	}
	outside := f.lineCount() - (end - start)
	if outside < 10 || 2*len(s.lines) < outside {
		return nil, false
	}
	// What lies between two blocks goes to the first.
	shared := slices.ContainsFunc(x.units, func(v Unit) bool { return v.file == f && v.Kind != Function && v.End == start })
	if shared {
		start = u.Start - 1
	}
	from, to, lost := start, end, 0
	for _, d := range lcs.DiffLines(f.lang.comparable(splitLines(f.text)), f.lang.comparable(s.lines)) {
		growth := d.ReplEnd - d.ReplStart - (d.End - d.Start)
		switch {
		case d.End < start || d.End == start && (d.Start < start || shared):
			from, to, lost = from+growth, to+growth, lost+d.End-d.Start
		case d.Start > end || d.Start == end && d.End > end:
			lost += d.End - d.Start
		case d.Start < start || d.End > end:
			return nil, false
		default:
			to += growth
		}
	}
	return trimBlankLines(s.lines[from:to]), 5*lost <= outside
}

// complete puts a reply that gives only some lines of a block in their place, and
// reports whether it did. Taken as the whole, the reply would delete the rest.
func (u Unit) complete(lines []string) (whole []string, partial bool) {
	const slack = 2
	f, old := u.file, splitLines(u.Text)
	place := func(start, end int) []string {
		to := f.layoutFor(joinLines(old[start:end]))
		return slices.Concat(old[:start], f.lang.reindent(lines, to, u.Text), old[end:])
	}
	if 2*len(lines) <= len(old) {
		start, end := mostAlike(old, lines[0]), mostAlike(old, lines[len(lines)-1])+1
		if start >= 0 && start < end && max(end-start-len(lines), len(lines)-end+start) <= slack {
			return place(start, end), true
		}
	}
	if u.def != nil && u.def.header >= u.Start && !wordsOf(joinLines(lines))[f.keywordOf(u.def)] {
		if first := u.def.node.child("body").first(); first != nil && f.lineAt(first.start) <= u.End && f.lineAt(first.start) > u.def.header {
			return place(f.lineAt(first.start)-u.Start, len(old)), true
		}
	}
	return lines, false
}

// keywordOf returns the word before a class's name, such as "class" or "enum".
func (f *File) keywordOf(d *definition) string {
	i := slices.Index(d.node.kids, d.node.child("name"))
	return word.FindString(f.of(d.node.kids[max(i-1, 0)]))
}

// mostAlike returns the index of the one line that is clearly most like line, or -1.
func mostAlike(lines []string, line string) int {
	own := wordsOf(line)
	best, bestLikeness := -1, 0.3
	for i, l := range lines {
		switch likeness := own.likeness(wordsOf(l)); {
		case likeness > bestLikeness:
			best, bestLikeness = i, likeness
		case likeness == bestLikeness:
			best = -1
		}
	}
	return best
}

// usable reports whether the lines are code at all.
func (s *snippet) usable(lines []string, u Unit, labelled bool) bool {
	switch {
	case len(lines) == 0, !s.lang.hasCode(lines) && s.lang.hasCode(splitLines(u.Text)):
		return false
	case labelled:
		return true
	case s.fenced:
		return s.tag == "" || slices.Contains(s.lang.tags, s.tag)
	}
	return !s.broken && (len(s.imports) > 0 || strings.ContainsAny(joinLines(lines), "=(;"))
}

// within cuts away what the snippet repeats of the code around a block, and
// reports whether there was any.
func (s *snippet) within(u Unit) (lines []string, cut bool) {
	f := u.file
	lines = s.lines
	if u.Kind == ClassBlock {
		lines = s.body
	}
	from, to := 0, len(lines)
	for _, d := range s.defs {
		old := f.counterpartOf(d)
		switch {
		case old == nil || d.role == field || d.local():
		case old.end < u.Start:
			from = max(from, d.end)
		case old.start > u.End:
			to = min(to, d.start-1)
		case old == u.def && old.header >= u.Start:
			from, to = max(from, d.start-1), min(to, d.end)
		case old.role == class && old.header < u.Start:
			from = max(from, d.header)
			for from < to && !strings.ContainsAny(lines[from-1], ":{") {
				from++
			}
			to = min(to, d.end)
		}
	}
	if from > to {
		return nil, true
	}
	cut = from > 0 || to < len(lines)
	lines = lines[from:to]
	// Blocks also meet each other, and code that does not parse has no definitions.
	if n := overlap(lines, splitLines(f.between(1, u.Start-1)), u.Text, true); n > 0 && (from == 0 || !s.lang.braces) {
		lines, cut = lines[n:], true
	}
	if n := overlap(lines, splitLines(f.between(u.End+1, f.lineCount())), u.Text, false); n > 0 {
		lines, cut = lines[:len(lines)-n], true
	}
	return s.lang.balance(trimBlankLines(lines), splitLines(u.Text)), cut
}

// overlap finds in lines the neighbouring code that comes before the block, or
// after it, and returns how many lines lie from there to that end.
func overlap(lines, neighbours []string, block string, before bool) int {
	const anchorLines = 3
	lines, neighbours = slices.Clone(lines), slices.DeleteFunc(neighbours, isBlank)
	if !before {
		slices.Reverse(lines)
		slices.Reverse(neighbours)
	}
	neighbours = neighbours[max(len(neighbours)-anchorLines, 0):]
	var seen []string
	for i, line := range lines {
		if isBlank(line) {
			continue
		}
		seen = append(seen, squeeze(line))
		n := min(len(seen), len(neighbours))
		anchor := strings.Join(seen[len(seen)-n:], "")
		if !word.MatchString(anchor) || anchor != squeeze(joinLines(neighbours[len(neighbours)-n:])) {
			continue
		}
		if !slices.ContainsFunc(seen[len(seen)-n:], func(l string) bool { return word.MatchString(l) && strings.Contains(squeeze(block), l) }) {
			return i + 1
		}
	}
	return 0
}

// balance drops the closing braces that a reply adds to make a fragment look whole.
func (l *language) balance(lines, old []string) []string {
	extra := l.scan(old)[len(old)].depth - l.scan(lines)[len(lines)].depth
	for ; l.braces && extra > 0 && len(lines) > 0 && strings.TrimSpace(lines[len(lines)-1]) == "}"; extra-- {
		lines = trimBlankLines(lines[:len(lines)-1])
	}
	return lines
}

// counterpartOf returns the file's definition with the same name, signature and owner.
func (f *File) counterpartOf(d *definition) *definition {
	var found *definition
	for _, old := range f.defs {
		if old.name != d.name || old.role != d.role || old.signature != d.signature || old.local() != d.local() {
			continue
		}
		if old.owner.fullName() == d.owner.fullName() {
			return old
		}
		if found == nil && d.owner == nil {
			found = old
		}
	}
	return found
}

// defines reports whether the file has a definition that d would clash with.
func (f *File) defines(d *definition) bool {
	return slices.ContainsFunc(f.defs, func(old *definition) bool {
		return old.name == d.name && !old.local() && (!f.lang.overloads || old.role == d.role && old.signature == d.signature)
	})
}
