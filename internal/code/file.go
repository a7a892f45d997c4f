// Package code finds the functions and blocks of a source file, reads their
// replacements out of a model's reply, splices those in, makes mutants, and indexes
// a whole tree.
package code

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
)

const (
	// MaxSourceBytes is the size of the largest file that Parse accepts.
	MaxSourceBytes = 2 << 20
	// MaxReplyBytes is the size of the largest reply that Extract accepts.
	MaxReplyBytes = 1 << 20
)

var (
	// ErrTooLarge means that a source file or a reply is past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrLanguage means that the file is in no language that the package knows.
	ErrLanguage = errors.New("not a Python or Java source file")
	// ErrNoCode means that a reply holds no replacement for any of the units.
	ErrNoCode = errors.New("the reply holds no usable code")
)

const bom = "\uFEFF"

// File is a parsed source file. It is immutable and safe for concurrent use.
type File struct {
	Path string
	*source
	// raw holds the lines as they are on disk, with their endings, after the mark.
	raw  []string
	mark string
	// charset is nil for UTF-8; ascii says to write nothing beyond ASCII.
	charset encoding.Encoding
	ascii   bool

	defs   []*definition
	blocks []Unit
}

// Parse indexes a source file. Syntax errors are tolerated: what cannot be read
// as a function becomes part of a block.
func Parse(path string, src []byte) (*File, error) {
	f, err := decodeFile(path, src)
	if err != nil {
		return nil, err
	}
	if f.source, err = parse(f.lang, f.text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.defs = f.definitions()
	f.blocks = f.findBlocks()
	return f, nil
}

// decodeFile returns a file that has its language and text, and no syntax tree.
func decodeFile(path string, src []byte) (*File, error) {
	lang := languageOf(path)
	switch {
	case lang == nil:
		return nil, fmt.Errorf("%s: %w", path, ErrLanguage)
	case len(src) > MaxSourceBytes:
		return nil, fmt.Errorf("%s is %w: it has %d bytes and the limit is %d MiB", path, ErrTooLarge, len(src), MaxSourceBytes>>20)
	case bytes.HasPrefix(src, []byte{0xff, 0xfe}) || bytes.HasPrefix(src, []byte{0xfe, 0xff}):
		return nil, fmt.Errorf("%s is in UTF-16, which cannot be diffed by line; convert it to UTF-8", path)
	}
	f := &File{Path: path}
	body, marked := strings.CutPrefix(string(src), bom)
	if marked {
		f.mark = bom
	}
	f.raw = slices.Collect(strings.Lines(body))
	f.detectEncoding(lang, body)
	var text strings.Builder
	text.Grow(len(body) + 1)
	for _, l := range f.raw {
		text.WriteString(f.decode(strings.TrimSuffix(l, ending(l))))
		text.WriteByte('\n')
	}
	f.source = &source{lang: lang, text: text.String()}
	return f, nil
}

// Lines returns the number of lines in the file.
func (f *File) Lines() int { return f.lineCount() }

// Text returns the whole file in UTF-8 with \n line endings.
func (f *File) Text() string { return f.text }

func (f *File) detectEncoding(lang *language, body string) {
	if lang.coding == nil {
		f.ascii = f.mark == "" && !strings.ContainsFunc(body, func(r rune) bool { return r >= utf8.RuneSelf })
	} else if m := lang.coding.FindStringSubmatch(body); m != nil && f.mark == "" {
		name := strings.ReplaceAll(strings.ToLower(m[1]), "_", "-")
		switch {
		case name == "ascii" || name == "us-ascii":
			f.ascii = true
		case name == "latin-1" || name == "latin1" || name == "iso-8859-1":
			// The web's table of names takes these to mean Windows-1252.
			f.charset = charmap.ISO8859_1
		case !strings.HasPrefix(name, "utf"):
			if f.charset, _ = htmlindex.Get(name); f.charset == nil {
				f.charset, _ = htmlindex.Get(strings.ReplaceAll(name, "-", ""))
			}
		}
	}
	if f.charset == nil && !utf8.ValidString(body) {
		// Latin-1 takes any bytes there and back, whatever the true encoding is.
		f.charset = charmap.ISO8859_1
	}
}

func (f *File) decode(raw string) string {
	if f.charset == nil {
		return raw
	}
	text, err := f.charset.NewDecoder().String(raw)
	if err != nil {
		return strings.ToValidUTF8(raw, "\uFFFD")
	}
	return text
}

// encode writes text in the file's encoding, with escapes for what that lacks.
func (f *File) encode(text string) string {
	if f.charset == nil && !f.ascii {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		encoded := string(r)
		if r >= utf8.RuneSelf {
			if encoded = f.lang.escape(r); !f.ascii {
				if native, err := f.charset.NewEncoder().String(string(r)); err == nil {
					encoded = native
				}
			}
		}
		out.WriteString(encoded)
	}
	return out.String()
}

func ending(line string) string {
	switch {
	case strings.HasSuffix(line, "\r\n"):
		return "\r\n"
	case strings.HasSuffix(line, "\n"):
		return "\n"
	}
	return ""
}

// endingNear returns the ending of the line at index i, or of one before it.
func (f *File) endingNear(i int) string {
	for i = min(max(i, 0), len(f.raw)-1); i >= 0; i-- {
		if eol := ending(f.raw[i]); eol != "" {
			return eol
		}
	}
	return "\n"
}
