package multifixer

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"drydock/internal/code"
	"drydock/internal/code/replies"
)

// alike is the likeness from which code that names no hunk is taken to be one's new version.
const alike = 0.3

// read returns the version that a reply makes, and notes on how it was read. An error
// is a fault of the reply.
//
// Only the hunks that were asked for are changed. Code that names none, and cannot be
// told to belong to one, goes to likeliest, unless that is 0.
func (v *version) read(reply string, asked []int, likeliest int) (*version, []string, error) {
	blocks, err := replies.Blocks(reply)
	if err != nil {
		return nil, nil, err
	}
	if meant := slices.DeleteFunc(slices.Clone(blocks), func(b replies.Block) bool { return b.Quoted && b.NewFile == "" }); len(meant) > 0 {
		blocks = meant
	}
	forHunks := slices.DeleteFunc(slices.Clone(blocks), func(b replies.Block) bool { return b.NewFile != "" })
	r := reading{version: v, asked: asked, likeliest: likeliest, alone: len(forHunks) == 1, changed: map[int]bool{}}
	// Of two blocks for one hunk the later counts, since models correct themselves.
	for _, b := range slices.Backward(blocks) {
		if err := r.take(b); err != nil {
			r.fault = cmp.Or(r.fault, err)
		} else {
			r.used = true
		}
	}
	if !r.used {
		return nil, nil, cmp.Or(r.fault, replies.ErrNoCode)
	}
	if r.fault != nil {
		r.notes = append(r.notes, "a block was passed over: "+r.fault.Error())
	}
	slices.Sort(r.notes)
	return r.version, slices.Compact(r.notes), nil
}

type reading struct {
	*version
	asked       []int
	likeliest   int
	alone, used bool
	changed     map[int]bool
	notes       []string
	fault       error
}

func (r *reading) take(b replies.Block) error {
	if b.NewFile != "" && !r.tree.Has(b.NewFile) {
		if !fs.ValidPath(b.NewFile) || code.LanguageOf(b.NewFile) == "" {
			return fmt.Errorf("%w: %s cannot be a new source file of the tree", replies.ErrNoCode, b.NewFile)
		}
		r.version = r.withFile(b.NewFile, b.Text())
		return nil
	}
	if b.Unchanged {
		return nil
	}
	number := cmp.Or(b.Hunk, r.owner(b))
	switch {
	case number == 0:
		return fmt.Errorf("%w: it does not say which hunk its code is for", replies.ErrNoCode)
	case !slices.Contains(r.asked, number):
		return fmt.Errorf("%w: its code is for hunk %d, which was not asked for", replies.ErrNoCode, number)
	}
	sheet := r.sheet(number)
	if b.Hunk == 0 && !r.alone && sheet.Surroundings(number).Place != replies.InImports {
		if next, err := sheet.Import(number, b); next != nil || err != nil {
			return r.adopt(next, err, "imports moved to the top of the file")
		}
	}
	if r.changed[number] {
		return nil
	}
	next, notes, err := sheet.Take(number, b)
	r.changed[number] = err == nil && next.File().Text != sheet.File().Text
	return r.adopt(next, err, notes...)
}

func (r *reading) adopt(s *replies.Sheet, err error, notes ...string) error {
	if err == nil {
		r.version, r.notes = r.withSheet(s), append(r.notes, notes...)
	}
	return err
}

// owner finds the hunk that a block without a number is for, or returns 0.
func (r *reading) owner(b replies.Block) int {
	restates := func(n int) bool { return r.sheet(n).Restates(n, b) }
	likeness := func(n int) float64 { return r.sheet(n).Likeness(n, b) }
	likest := func(numbers []int) int {
		return slices.MaxFunc(numbers, func(x, y int) int { return cmp.Compare(likeness(x), likeness(y)) })
	}
	if len(r.asked) == 1 && r.alone {
		return r.asked[0]
	}
	for _, numbers := range [][]int{slices.Clone(r.asked), r.numbers()} {
		if numbers = slices.DeleteFunc(numbers, func(n int) bool { return !restates(n) }); len(numbers) > 0 {
			return likest(numbers)
		}
	}
	if len(r.asked) == 1 {
		return r.asked[0]
	}
	if n := likest(r.asked); likeness(n) >= alike {
		return n
	}
	if r.alone && strings.TrimSpace(b.Text()) != "" {
		return r.likeliest
	}
	return 0
}
