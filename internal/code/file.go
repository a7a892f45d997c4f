// Package code gives the units of a source file, which are its functions and the blocks
// between them, and an index of the definitions in a whole tree. Below it, syntax parses;
// above it, replies and mutation change files.
package code

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"golang.org/x/text/encoding"

	"drydock/internal/code/syntax"
	"drydock/internal/tree"
)

// MaxSourceBytes is the size of the largest file that Parse accepts.
const MaxSourceBytes = 2 << 20

// ErrLanguage means that the file is in no language that the package knows.
var ErrLanguage = errors.New("not a Python or Java source file")

// File is a parsed source file. It is immutable and safe for concurrent use.
type File struct {
	Path string
	*syntax.Source
	// raw holds the lines as they are on disk, with their endings, after the mark.
	raw  []string
	mark string
	// charset is nil for UTF-8; ascii says to write nothing beyond ASCII.
	charset encoding.Encoding
	ascii   bool

	Defs   []*syntax.Definition
	blocks []Unit
}

// Parse reads a source file. Syntax errors are tolerated: what cannot be read
// as a function becomes part of a block.
func Parse(path string, src []byte) (*File, error) {
	f, err := decodeFile(path, src)
	if err != nil {
		return nil, err
	}
	if f.Source, err = syntax.Parse(f.Lang, f.Text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.Defs = f.Definitions()
	f.blocks = f.findBlocks()
	return f, nil
}

// decodeFile returns a file that has its language and text, and no syntax tree.
func decodeFile(path string, src []byte) (*File, error) {
	lang := syntax.LanguageOf(path)
	switch {
	case lang == nil:
		return nil, fmt.Errorf("%s: %w", path, ErrLanguage)
	case len(src) > MaxSourceBytes:
		return nil, fmt.Errorf("%s is %w: it has %d bytes and the limit is %d MiB", path, syntax.ErrTooLarge, len(src), MaxSourceBytes>>20)
	case bytes.HasPrefix(src, []byte{0xff, 0xfe}) || bytes.HasPrefix(src, []byte{0xfe, 0xff}):
		return nil, fmt.Errorf("%s is in UTF-16, which cannot be diffed by line; convert it to UTF-8", path)
	}
	f := &File{Path: path}
	body, marked := strings.CutPrefix(string(src), bom)
	if marked {
		f.mark = bom
	}
	f.raw = slices.Collect(strings.Lines(body))
	f.charset, f.ascii = charsetOf(lang, string(src))
	var text strings.Builder
	text.Grow(len(body) + 1)
	for _, l := range f.raw {
		text.WriteString(decode(f.charset, strings.TrimSuffix(l, tree.LineEnding(l))))
		text.WriteByte('\n')
	}
	f.Source = &syntax.Source{Lang: lang, Text: text.String()}
	return f, nil
}

// Replacement puts lines in the place of those at the indexes from start up to end.
type Replacement struct {
	Start, End int
	Lines      []string
}

// Render returns the file with the replacements made, in its own encoding and line endings.
// Lines that they leave unchanged keep their bytes.
func (f *File) Render(replacements []Replacement) []byte {
	slices.SortStableFunc(replacements, func(a, b Replacement) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	out := []byte(f.mark)
	done := 0
	keep := func(end int) {
		for ; done < end; done++ {
			out = append(out, f.raw[done]...)
			if tree.LineEnding(f.raw[done]) == "" {
				out = append(out, tree.LineEndingNear(f.raw, done)...)
			}
		}
	}
	for _, r := range replacements {
		old := syntax.SplitLines(f.Between(r.Start+1, r.End))
		for _, d := range lcs.DiffLines(f.Lang.Comparable(old), f.Lang.Comparable(r.Lines)) {
			keep(r.Start + d.Start)
			for i, line := range r.Lines[d.ReplStart:d.ReplEnd] {
				replaced := r.Start + min(d.Start+i, max(d.End-1, d.Start))
				out = append(out, f.encode(line)+tree.LineEndingNear(f.raw, replaced)...)
			}
			done = r.Start + d.End
		}
	}
	keep(len(f.raw))
	if n := len(f.raw); n > 0 && tree.LineEnding(f.raw[n-1]) == "" {
		text := string(out)
		if eol := tree.LineEndingNear(f.raw, n); strings.HasSuffix(text, eol) {
			return out[:len(out)-len(eol)]
		}
		return out[:len(out)-len(tree.LineEnding(text))]
	}
	return out
}

// SyntaxKey returns a digest that two versions of a file share if they differ only in
// comments and layout, which takes in the kind of quotes and a list's last comma. A
// docstring is a comment, unless it holds a doctest or the file mentions __doc__. A
// file that does not parse, or is in another language, is known by its bytes.
func SyntaxKey(path string, src []byte) string {
	h := sha256.New()
	if f, err := Parse(path, src); err != nil || f.Broken {
		h.Write([]byte("bytes "))
		h.Write(src)
	} else {
		f.WriteKey(h)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// LanguageOf returns "python" or "java" by the file's extension, or "" if it is neither.
func LanguageOf(path string) string {
	if l := syntax.LanguageOf(path); l != nil {
		return l.Name
	}
	return ""
}
