package patch

import (
	"slices"
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// exactEdits is about how many changed lines lcs finds exactly. Past that it
// reports the whole middle of a file as changed.
const exactEdits = 50

// diffLines returns the runs of lines that differ, in order and apart from each other.
func diffLines(before, after []string) []lcs.Diff {
	whole := lcs.Diff{End: len(before), ReplEnd: len(after)}
	diffs := appendDiffs(nil, before, after, whole)
	edits := 0
	for _, d := range diffs {
		edits += d.End - d.Start + d.ReplEnd - d.ReplStart
	}
	if edits <= exactEdits {
		return diffs
	}
	diffs = nil
	for _, a := range anchors(before, after) {
		diffs = appendDiffs(diffs, before, after, lcs.Diff{Start: whole.Start, End: a.before, ReplStart: whole.ReplStart, ReplEnd: a.after})
		whole.Start, whole.ReplStart = a.before+1, a.after+1
	}
	return appendDiffs(diffs, before, after, whole)
}

// appendDiffs compares one stretch of the two files.
func appendDiffs(diffs []lcs.Diff, before, after []string, in lcs.Diff) []lcs.Diff {
	for in.Start < in.End && in.ReplStart < in.ReplEnd && before[in.Start] == after[in.ReplStart] {
		in.Start, in.ReplStart = in.Start+1, in.ReplStart+1
	}
	for in.Start < in.End && in.ReplStart < in.ReplEnd && before[in.End-1] == after[in.ReplEnd-1] {
		in.End, in.ReplEnd = in.End-1, in.ReplEnd-1
	}
	if in.Start == in.End && in.ReplStart == in.ReplEnd {
		return diffs
	}
	for _, d := range lcs.DiffLines(before[in.Start:in.End], after[in.ReplStart:in.ReplEnd]) {
		d = lcs.Diff{Start: d.Start + in.Start, End: d.End + in.Start, ReplStart: d.ReplStart + in.ReplStart, ReplEnd: d.ReplEnd + in.ReplStart}
		if n := len(diffs); n > 0 && diffs[n-1].End == d.Start {
			diffs[n-1].End, diffs[n-1].ReplEnd = d.End, d.ReplEnd
		} else if d.Start < d.End || d.ReplStart < d.ReplEnd {
			diffs = append(diffs, d)
		}
	}
	return diffs
}

// anchor is a line that is in each file once. previous is the one before it in a chain.
type anchor struct {
	before, after int
	previous      *anchor
}

// anchors returns the longest chain of anchors that is in order in both files.
func anchors(before, after []string) []*anchor {
	const repeated = -1
	places := func(lines []string) map[string]int {
		at := make(map[string]int, len(lines))
		for i, l := range lines {
			if _, seen := at[l]; seen {
				i = repeated
			}
			at[l] = i
		}
		return at
	}
	inBefore, inAfter := places(before), places(after)
	// tails[n] ends the chain of n+1 anchors that ends earliest.
	var tails []*anchor
	for i, l := range before {
		j, ok := inAfter[l]
		if !ok || j == repeated || inBefore[l] == repeated {
			continue
		}
		a := &anchor{before: i, after: j}
		n := sort.Search(len(tails), func(n int) bool { return tails[n].after > j })
		if n > 0 {
			a.previous = tails[n-1]
		}
		tails = slices.Replace(tails, n, min(n+1, len(tails)), a)
	}
	for n := len(tails) - 1; n > 0; n-- {
		tails[n-1] = tails[n].previous
	}
	return tails
}
