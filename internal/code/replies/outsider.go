package replies

import (
	"bytes"
	"regexp"
	"slices"

	"drydock/internal/code"
	"drydock/internal/code/syntax"
)

const (
	// maxOutsiders bounds the definitions that a reply may change beyond what was asked for.
	maxOutsiders = 20
	// recalled is the likeness from which a function that the prompt did not ask for is taken to
	// be a change of the real one. Below it, the model has likely made up code that it has not seen.
	recalled = 0.5
)

// outsider is a reply's version of a function or a constant that the prompt did not ask for.
type outsider struct {
	path string
	from *snippet
	def  *syntax.Definition
}

// findOutsiders returns the outsiders of a block that differ from the tree's, and the block if it has anything else.
func (r *reading) findOutsiders(b Block) (found []outsider, rest []Block) {
	asked := r.askedPaths()
	if b.exact || b.Unchanged || len(asked) == 0 {
		return nil, []Block{b}
	}
	snip, err := readSnippet(b.piece, 0, syntax.LanguageOf(asked[0]), nil)
	if err != nil || snip.broken || len(snip.defs) > maxNamesakes {
		return nil, []Block{b}
	}
	// loose loses the lines of every definition, and kept those of the other files' definitions.
	loose, kept := slices.Clone(snip.body), slices.Clone(snip.lines)
	known, isAsked, hasNew := 0, false, false
	for _, d := range snip.defs {
		if d.Role == syntax.Class {
			clear(loose[d.Start-1 : d.Header])
		}
		if d.Role == syntax.Class || d.Local() || !d.Alone {
			continue
		}
		f, old := r.home(snip, d)
		switch {
		case old == nil && d.Role == syntax.Field:
			continue
		case old == nil:
			hasNew = true
		case r.isAskedFor(f, old, d):
			isAsked = true
		default:
			known++
			if syntax.Squeeze(snip.textOf(d)) != syntax.Squeeze(f.Between(old.Start, old.End)) {
				found = append(found, outsider{f.Path, snip, d})
			}
			if !slices.Contains(asked, f.Path) {
				clear(kept[d.Start-1 : d.End])
			}
		}
		clear(loose[d.Start-1 : d.End])
	}
	hasLooseCode := slices.ContainsFunc(loose, func(line string) bool { return syntax.Word.MatchString(line) && !snip.lang.IsComment(line) })
	if known > 0 && !isAsked && !hasLooseCode && (!hasNew || len(found) > 0) {
		r.used = true
		return found, nil
	}
	if !slices.Equal(kept, snip.lines) {
		b.piece.lines, b.whole = kept, kept
	}
	return found, []Block{b}
}

// home finds the file that has a reply's definition: the one that the reply names, one that was
// asked about, or the only one that defines a name which those import.
func (r *reading) home(snip *snippet, d *syntax.Definition) (*code.File, *syntax.Definition) {
	paths := r.askedPaths()
	if named := r.resolve(snip.namedFile()); named != "" {
		paths = slices.Insert(paths, 0, named)
	}
	isImported := false
	for _, path := range paths {
		sheet, err := r.start.open(path)
		if err != nil {
			continue
		}
		if old := counterpartOf(sheet.file, d); old != nil {
			return sheet.file, old
		}
		for statement := range importsOf(sheet.file) {
			isImported = isImported || syntax.WordsOf(statement)[outermost(d).Name]
		}
	}
	if !isImported {
		return nil, nil
	}
	return r.onlyDefinition(snip.lang, d)
}

func outermost(d *syntax.Definition) *syntax.Definition {
	for d.Owner != nil {
		d = d.Owner
	}
	return d
}

// onlyDefinition returns the counterpart of a definition if exactly one source file has one.
func (r *reading) onlyDefinition(lang *syntax.Language, d *syntax.Definition) (home *code.File, only *syntax.Definition) {
	name := regexp.QuoteMeta(outermost(d).Name)
	defines := regexp.MustCompile(`(?m)\b(def|class|enum|interface) ` + name + `\b|^` + name + ` *[:=]`)
	for path, file := range r.tree {
		if syntax.LanguageOf(path) != lang || !bytes.Contains(file.Data, []byte(d.Name)) || !defines.Match(file.Data) || r.isTest(path) {
			continue
		}
		sheet, err := r.start.open(path)
		if err != nil {
			continue
		}
		if old := counterpartOf(sheet.file, d); old != nil && only != nil {
			return nil, nil
		} else if old != nil {
			home, only = sheet.file, old
		}
	}
	return home, only
}

// isAskedFor reports whether a reply's definition, whose counterpart is old, is read with the units or the hunks.
func (r *reading) isAskedFor(f *code.File, old, d *syntax.Definition) bool {
	if d.Role == syntax.Field {
		// A statement of the asked code, by itself, looks like a constant.
		assigns := regexp.MustCompile(`(?m)^.*\b` + regexp.QuoteMeta(d.Name) + `\s*(:[^=\n]*)?=[^=]`)
		if assigns.MatchString(r.askedCode()) {
			return true
		}
	}
	// The units take only a nested function, and would drop what the reply makes of the one around it.
	isNested := func(u code.Unit) bool {
		return u.Path == f.Path && u.Kind == code.Function && old.Header < u.Start && u.End <= old.End
	}
	if d.Role == syntax.Function && slices.ContainsFunc(r.Units, isNested) {
		return false
	}
	for _, other := range f.Defs {
		// A method without its class may be any of its namesakes.
		isMeant := other == old || d.Owner == nil && other.Name == d.Name && other.Signature == d.Signature
		holdsUnit := func(u code.Unit) bool { return u.Path == f.Path && u.Start <= other.End && other.Start <= u.End }
		holdsHunk := func(p Place) bool {
			if p.Path != f.Path {
				return false
			}
			sheet := r.start.Sheet(p.Number)
			h := sheet.Hunk(p.Number)
			return h.Start <= other.End && other.Start <= h.End || slices.Contains(sheet.around(h), other)
		}
		if isMeant && (slices.ContainsFunc(r.Units, holdsUnit) || slices.ContainsFunc(r.Places, holdsHunk)) {
			return true
		}
	}
	return false
}

// takeOutsiders makes the changes beyond what was asked for. Of two versions the later counts.
func (r *reading) takeOutsiders(all []outsider) {
	isWholeFix := !r.hasChanges()
	for _, o := range all[:min(len(all), maxOutsiders)] {
		if r.isTest(o.path) {
			r.note("its change to the test " + o.path + " was left out")
			continue
		}
		sheet, err := r.open(o.path)
		if err != nil {
			continue
		}
		next, err := o.into(sheet, isWholeFix)
		if err == nil && next != nil && code.SyntaxKey(o.path, next.Bytes()) != code.SyntaxKey(o.path, sheet.Bytes()) {
			r.count(r.adopt(next, nil, "it also changes "+o.def.Name+" in "+o.path))
		}
	}
}

// into returns a sheet with the outsider in the place of its counterpart, or nil if it is no real version of that.
func (o outsider) into(sheet *Sheet, isWholeFix bool) (*Sheet, error) {
	f, d := sheet.file, o.def
	old := counterpartOf(f, d)
	if old == nil {
		return nil, nil
	}
	text := f.Between(old.Start, old.End)
	layout := f.LayoutFor(text)
	lines := f.Lang.Reindent(o.from.linesOf(d), layout, text)
	if d.Role == syntax.Function {
		if d.End > d.Header && !f.Lang.HasCode(o.from.body[d.Header:d.End]) {
			return nil, nil
		}
		lines = withPreamble(f.FunctionUnit(old), d, filled(f.Lang, lines, syntax.SplitLines(text)))
		if !isWholeFix && syntax.WordsOf(syntax.JoinLines(lines)).Likeness(syntax.WordsOf(text)) < recalled {
			return nil, nil
		}
	}
	used, have := syntax.WordsOf(syntax.JoinLines(lines)), syntax.WordsOf(f.Text)
	for _, helper := range slices.Backward(o.from.defs) {
		if helper.Owner == d.Owner && helper.Alone && used[helper.Name] && !have[helper.Name] {
			lines = slices.Concat(f.Lang.Reindent(o.from.linesOf(helper), layout, ""), []string{""}, lines)
		}
	}
	isNeeded := func(name string) bool { return used[name] && !have[name] }
	imports := slices.DeleteFunc(slices.Clone(o.from.imports), func(statement string) bool {
		return !slices.ContainsFunc(syntax.Word.FindAllString(statement, -1), isNeeded)
	})
	next, err := sheet.rewrite(0, code.Replacement{Start: old.Start - 1, End: old.End, Lines: lines})
	if err != nil {
		return nil, err
	}
	return next.withImports(0, imports)
}
