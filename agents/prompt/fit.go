package prompt

import (
	"fmt"
	"iter"
	"slices"

	"drydock/agents/llm"
	"drydock/internal/clean"
)

// Cut takes something out of a template's data.
type Cut struct {
	what string
	// apply returns what to record, or "" if there was nothing to take.
	apply func() string
	// first cuts are made even if the prompt would fit without.
	first bool
}

// Shorten keeps about limit bytes of *text, its start and its end; 0 keeps none. what
// names the text in the record, where a later cut of the same name takes its place.
func Shorten(what string, text *string, limit int) Cut {
	whole := *text
	return Cut{what: what, apply: func() string {
		if limit == 0 && *text != "" {
			*text = ""
			return what + " was left out"
		}
		short := clean.Cut(whole, limit)
		if len(short) >= len(*text) {
			return ""
		}
		*text = short
		return fmt.Sprintf("%s was shortened from %d to %d bytes", what, len(whole), limit)
	}}
}

// Keep keeps the first n of *items. what names them in the plural, such as "signatures".
func Keep[E any](what string, items *[]E, n int) Cut {
	all := len(*items)
	return Cut{what: what, apply: func() string {
		if len(*items) <= n {
			return ""
		}
		*items = (*items)[:n]
		return fmt.Sprintf("%d of the %d %s were left out", all-n, all, what)
	}}
}

// Do is a cut of any other kind. apply returns what to record, or "" if it took nothing.
func Do(what string, apply func() string) Cut { return Cut{what: what, apply: apply} }

// Always makes c a bound that holds whatever the window is.
func (c Cut) Always() Cut {
	c.first = true
	return c
}

// Version is one length of a prompt.
type Version struct {
	Messages []llm.Message
	// Omitted says what was shortened or left out.
	Omitted []string
}

// Versions yields the prompt for *data, and then again after each cut that changes it.
// The cuts point into *data and change it; give the least useful context first. The
// sequence can be used once.
func (t Template[T]) Versions(o Overrides, data *T, cuts ...Cut) iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		parsed, err := t.file.parse(o)
		if err != nil {
			yield(Version{}, err)
			return
		}
		var made record
		for _, c := range cuts {
			if c.first {
				made.add(c.what, c.apply())
			}
		}
		var last []llm.Message
		for _, c := range append([]Cut{{}}, cuts...) {
			note := ""
			if c.apply != nil {
				if note = c.apply(); note == "" {
					continue
				}
			}
			messages, err := write(parsed, *data)
			if err == nil && slices.EqualFunc(messages, last, func(a, b llm.Message) bool { return a.Content == b.Content }) {
				continue // The template does not show what was cut.
			}
			made.add(c.what, note)
			if last = messages; !yield(Version{messages, slices.Clone(made.notes)}, err) || err != nil {
				return
			}
		}
	}
}

// record holds the last note on each thing that was cut.
type record struct{ things, notes []string }

func (r *record) add(what, note string) {
	if i := slices.Index(r.things, what); note != "" && i >= 0 {
		r.notes[i] = note
	} else if note != "" {
		r.things, r.notes = append(r.things, what), append(r.notes, note)
	}
}
