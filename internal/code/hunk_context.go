package code

import (
	"fmt"
	"slices"
	"strings"
)

// Excerpt is a run of a sheet's lines in which markers enclose some hunks.
type Excerpt struct {
	Path       string
	Start, End int
	Text       string
}

// Marked returns the hunks with so many lines on either side, and with all of a
// function around them that has at most longest lines. Excerpts that meet are joined.
func (s *Sheet) Marked(numbers []int, context, longest int) []Excerpt {
	f := s.file
	hunks := slices.DeleteFunc(slices.Clone(s.hunks), func(h Hunk) bool { return !slices.Contains(numbers, h.Number) })
	var out []Excerpt
	for len(hunks) > 0 {
		e, n := Excerpt{Path: f.Path, Start: f.lineCount() + 1}, 0
		for ; n < len(hunks); n++ {
			start, end := max(hunks[n].Start-context, 1), min(hunks[n].End+context, f.lineCount())
			if d := s.function(hunks[n]); d != nil && d.end-d.start < longest {
				start, end = min(start, d.start), max(end, d.end)
			}
			if n > 0 && start > e.End+1 {
				break
			}
			e.Start, e.End = min(e.Start, start), max(e.End, end)
		}
		var text strings.Builder
		at := e.Start
		for _, h := range hunks[:n] {
			fmt.Fprintf(&text, "%s%[2]s >>> HUNK %[3]d\n%[4]s%[2]s <<< END OF HUNK %[3]d\n",
				f.between(at, h.Start-1), f.lang.lineComment, h.Number, f.between(h.Start, h.End))
			at = h.End + 1
		}
		e.Text = text.String() + f.between(at, e.End)
		out, hunks = append(out, e), hunks[n:]
	}
	return out
}

// Header returns the file's package and imports, and the headers of its top-level definitions.
func (s *Sheet) Header() string {
	var lines []string
	for _, n := range s.file.root.kids {
		if n.is(s.file.lang.imports...) {
			lines = append(lines, strings.Join(strings.Fields(s.file.of(n)), " "))
		}
	}
	return joinLines(append(lines, s.headers(nil, "")...))
}

// Outline returns the header of the class around a hunk and those of its members, or "".
func (s *Sheet) Outline(number int) string {
	d := s.class(s.Hunk(number))
	if d == nil {
		return ""
	}
	return joinLines(append([]string{s.header(d)}, s.headers(d, "    ")...))
}

func (s *Sheet) headers(owner *definition, indent string) []string {
	var lines []string
	for _, d := range s.file.defs {
		if d.owner == owner {
			lines = append(lines, indent+s.header(d))
		}
	}
	return lines
}

func (s *Sheet) header(d *definition) string {
	const longest = 160
	end := d.node.end
	if body := d.node.child("body"); body != nil {
		end = body.start
	}
	start := min(max(d.node.start, s.file.starts[d.header-1]), end)
	return cutAt(strings.Join(strings.Fields(s.file.text[start:end]), " "), longest)
}

// The places that a hunk can be in.
const (
	InFunction = "function"
	InClass    = "class"
	InImports  = "imports"
	InModule   = "module"
)

// Surroundings say where a hunk is, and by which names it may be tied to others.
type Surroundings struct {
	Place string
	// Owner is the full name of the function or class that the hunk is in, and
	// Function the name by which that function is called.
	Owner, Function string
	// Defines are the functions, classes, fields and imported names whose headers are in the hunk.
	Defines []string
	// Uses are the names in the hunk, and Nearby those in all of its function.
	Uses, Nearby map[string]bool
}

// Surroundings describes a hunk as it is now.
func (s *Sheet) Surroundings(number int) Surroundings {
	f, h := s.file, s.Hunk(number)
	out := Surroundings{Place: InModule, Uses: f.namesIn(h.Start, h.End)}
	if d := s.function(h); d != nil {
		out.Place, out.Owner, out.Function, out.Nearby = InFunction, d.fullName(), d.name, f.namesIn(d.header+1, d.end)
	} else if d := s.class(h); d != nil {
		out.Place, out.Owner = InClass, d.fullName()
	}
	for _, d := range f.defs {
		if h.holds(d.header) && !d.local() {
			out.Defines = append(out.Defines, d.name)
		}
	}
	imports, code := false, false
	for _, n := range f.root.kids {
		first, last := f.extent(n)
		isImport := n.is(f.lang.imports...)
		if isImport && first <= h.End && h.Start <= last {
			out.Defines = append(out.Defines, word.FindAllString(importSource.ReplaceAllString(f.of(n), "$3"), -1)...)
		}
		if first <= h.End+1 {
			imports = imports || isImport
		}
		code = code || first <= h.End && !isImport && !n.isComment() && !n.first().is(f.lang.preamble...)
	}
	out.Defines = slices.DeleteFunc(out.Defines, func(name string) bool { return name == "import" || name == "as" })
	if out.Place == InModule && !code && (imports || h.Empty()) {
		out.Place = InImports
	}
	return out
}

// namesIn returns the identifiers on some lines, outside comments and strings.
func (f *File) namesIn(first, last int) map[string]bool {
	names := map[string]bool{}
	if first > last {
		return names
	}
	start, end := f.starts[first-1], f.starts[last]
	var visit func(n *node)
	visit = func(n *node) {
		if n.end <= start || n.start >= end {
			return
		}
		if len(n.kids) == 0 && strings.HasSuffix(n.kind, "identifier") {
			names[f.of(n)] = true
		}
		for _, k := range n.kids {
			visit(k)
		}
	}
	visit(f.root)
	return names
}
