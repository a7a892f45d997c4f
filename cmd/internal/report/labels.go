package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/text"
)

// LabelsVersion is that of a file of marks.
const LabelsVersion = 1

// What a reader has made of a patch, or of a repaired bug.
const (
	Correct    = "correct"
	Wrong      = "wrong"
	Unreviewed = "unreviewed"
)

// Mark is a reader's judgement of a patch. It holds in every run that has that patch.
type Mark struct {
	Bug string `json:"bug"`
	// Patch is the Digest of the diff.
	Patch string `json:"patch"`
	Mark  string `json:"mark"`
	Note  string `json:"note,omitempty"`
}

type markKey struct{ bug, patch string }

// Labels are the marks of one or more files. A patch that they disagree on has none.
type Labels struct {
	marks    map[markKey]Mark
	disputed map[markKey]bool
}

// ReadLabels reads files that the page has saved, or that were written in its form.
func ReadLabels(paths []string) (*Labels, error) {
	l := &Labels{marks: map[markKey]Mark{}, disputed: map[markKey]bool{}}
	for _, path := range paths {
		marks, err := readMarks(path)
		if err != nil {
			return nil, fmt.Errorf("--labels %s: %w; give a file that \"Save marks\" wrote on a report's page", path, err)
		}
		for _, m := range marks {
			key := markKey{m.Bug, m.Patch}
			if earlier, ok := l.marks[key]; l.disputed[key] || ok && earlier.Mark != m.Mark {
				l.disputed[key] = true
				delete(l.marks, key)
			} else {
				m.Note = cmp.Or(m.Note, earlier.Note)
				l.marks[key] = m
			}
		}
	}
	return l, nil
}

const maxLabelsBytes = 64 << 20

var digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

func readMarks(path string) ([]Mark, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	data, err := io.ReadAll(text.NewReader(io.LimitReader(f, maxLabelsBytes)))
	if err != nil {
		return nil, err
	}
	var file struct {
		Version int
		Marks   *[]Mark
	}
	err = json.Unmarshal(data, &file)
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case isSyntax:
		return nil, fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n")), err)
	case file.Version > LabelsVersion:
		return nil, fmt.Errorf("it has format version %d, and this Drydock reads up to %d", file.Version, LabelsVersion)
	case err != nil || file.Version < 1 || file.Marks == nil:
		return nil, errors.New(`it is not of the form {"version": 1, "marks": [{"bug": ..., "patch": ..., "mark": ...}]}`)
	}
	marks := *file.Marks
	for i := range marks {
		m := &marks[i]
		m.Bug, m.Patch, m.Mark = strings.TrimSpace(m.Bug), strings.ToLower(strings.TrimSpace(m.Patch)), strings.ToLower(strings.TrimSpace(m.Mark))
		switch {
		case m.Bug == "":
			return nil, fmt.Errorf("mark %d names no bug", i+1)
		case !digestPattern.MatchString(m.Patch):
			return nil, fmt.Errorf("mark %d has the patch %.80q, not the SHA-256 of a diff", i+1, m.Patch)
		case m.Mark != Correct && m.Mark != Wrong:
			return nil, fmt.Errorf("mark %d is %.80q, not %q or %q", i+1, m.Mark, Correct, Wrong)
		}
	}
	return marks, nil
}

// Marks lists the marks in a fixed order. l may be nil.
func (l *Labels) Marks() []Mark {
	if l == nil {
		return []Mark{}
	}
	return listed(slices.SortedFunc(maps.Values(l.marks), func(a, b Mark) int {
		return cmp.Or(strings.Compare(a.Bug, b.Bug), strings.Compare(a.Patch, b.Patch))
	}))
}

// Review says that a repaired bug is Correct if one plausible patch is, and Wrong if all
// are. For a bug that is not repaired it returns "".
func (l *Labels) Review(e *Entry) string {
	review := ""
	for _, patch := range e.Plausible() {
		switch l.marks[markKey{e.Bug, patch}].Mark {
		case Correct:
			return Correct
		case Wrong:
			review = cmp.Or(review, Wrong)
		default:
			review = Unreviewed
		}
	}
	return review
}
