package replies

import (
	"fmt"
	"slices"
	"strings"

	"drydock/internal/code"
	"drydock/internal/code/syntax"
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
		e, n := Excerpt{Path: f.Path, Start: f.LineCount() + 1}, 0
		for ; n < len(hunks); n++ {
			start, end := max(hunks[n].Start-context, 1), min(hunks[n].End+context, f.LineCount())
			if d := s.function(hunks[n]); d != nil && d.End-d.Start < longest {
				start, end = min(start, d.Start), max(end, d.End)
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
				f.Between(at, h.Start-1), f.Lang.LineComment, h.Number, f.Between(h.Start, h.End))
			at = h.End + 1
		}
		e.Text = text.String() + f.Between(at, e.End)
		out, hunks = append(out, e), hunks[n:]
	}
	return out
}

// Header returns the file's package and imports, and the headers of its top-level definitions.
func (s *Sheet) Header() string {
	var lines []string
	for _, n := range s.file.Root.Children {
		if n.Is(s.file.Lang.Imports...) {
			lines = append(lines, strings.Join(strings.Fields(s.file.TextOf(n)), " "))
		}
	}
	return syntax.JoinLines(append(lines, s.headers(nil, "")...))
}

// Outline returns the header of the class around a hunk and those of its members, or "".
func (s *Sheet) Outline(number int) string {
	d := s.class(s.Hunk(number))
	if d == nil {
		return ""
	}
	return syntax.JoinLines(append([]string{s.header(d)}, s.headers(d, "    ")...))
}

func (s *Sheet) headers(owner *syntax.Definition, indent string) []string {
	var lines []string
	for _, d := range s.file.Defs {
		if d.Owner == owner {
			lines = append(lines, indent+s.header(d))
		}
	}
	return lines
}

func (s *Sheet) header(d *syntax.Definition) string {
	const longest = 160
	end := d.Node.End
	if body := d.Node.Child("body"); body != nil {
		end = body.Start
	}
	start := min(max(d.Node.Start, s.file.Starts[d.Header-1]), end)
	return syntax.CutAt(strings.Join(strings.Fields(s.file.Text[start:end]), " "), longest)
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
	out := Surroundings{Place: InModule, Uses: namesIn(f, h.Start, h.End)}
	if d := s.function(h); d != nil {
		out.Place, out.Owner, out.Function = InFunction, d.FullName(), d.Name
		out.Nearby = namesIn(f, d.Header+1, d.End)
	} else if d := s.class(h); d != nil {
		out.Place, out.Owner = InClass, d.FullName()
	}
	for _, d := range f.Defs {
		if h.holds(d.Header) && !d.Local() {
			out.Defines = append(out.Defines, d.Name)
		}
	}
	imports, afterCode := false, false
	for _, n := range f.Root.Children {
		first, last := f.Extent(n)
		isImport := n.Is(f.Lang.Imports...)
		if isImport && first <= h.End && h.Start <= last {
			out.Defines = append(out.Defines, syntax.Word.FindAllString(importSource.ReplaceAllString(f.TextOf(n), "$3"), -1)...)
		}
		if first <= h.End+1 {
			imports = imports || isImport
		}
		afterCode = afterCode || first <= h.End && !isImport && !n.IsComment() && !n.First().Is(f.Lang.Preamble...)
	}
	out.Defines = slices.DeleteFunc(out.Defines, func(name string) bool { return name == "import" || name == "as" })
	if out.Place == InModule && !afterCode && (imports || h.Empty()) {
		out.Place = InImports
	}
	return out
}

// namesIn returns the identifiers on some lines, outside comments and strings.
func namesIn(f *code.File, first, last int) map[string]bool {
	names := map[string]bool{}
	if first > last {
		return names
	}
	start, end := f.Starts[first-1], f.Starts[last]
	var visit func(n *syntax.Node)
	visit = func(n *syntax.Node) {
		if n.End <= start || n.Start >= end {
			return
		}
		if len(n.Children) == 0 && strings.HasSuffix(n.Kind, "identifier") {
			names[f.TextOf(n)] = true
		}
		for _, k := range n.Children {
			visit(k)
		}
	}
	visit(f.Root)
	return names
}
