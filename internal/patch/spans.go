package patch

// Span is a contiguous run of changed lines, in the old file's numbers, from 1
// and inclusive. With Insert set, lines are only added, after line Start (0: at
// the top of the file), and End equals Start.
type Span struct {
	Path           string
	Start, End     int
	Insert         bool
	Removed, Added int
}

func newSpan(path string, start, end, added int) Span {
	if start == end {
		return Span{Path: path, Start: start, End: start, Insert: true, Added: added}
	}
	return Span{Path: path, Start: start + 1, End: end, Removed: end - start, Added: added}
}

// Spans returns the runs of changed lines. Binary files and changes of mode have none.
func Spans(changes []Change) []Span {
	var spans []Span
	for _, c := range changes {
		if c.binary() {
			continue
		}
		for _, d := range diffLines(splitLines(string(dataOf(c.Old))), splitLines(string(dataOf(c.New)))) {
			spans = append(spans, newSpan(c.Path, d.Start, d.End, d.ReplEnd-d.ReplStart))
		}
	}
	return spans
}

// Spans returns the runs of changed lines as the diff itself gives them. With no
// tree to check against, line numbers and path prefixes are taken on trust.
func (p *Patch) Spans() []Span {
	var spans []Span
	for i, at := range resolve(p.sections, nil) {
		for _, h := range p.sections[i].hunks {
			for _, e := range h.runs(max(h.oldAt, 0)) {
				spans = append(spans, newSpan(at.from, e.start, e.end, len(e.lines)))
			}
		}
	}
	return spans
}
