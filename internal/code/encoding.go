package code

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"

	"drydock/internal/code/syntax"
)

const bom = "\uFEFF"

// charsetOf returns the encoding of a file, or nil for UTF-8, and whether nothing beyond
// ASCII may be written to it. lang may be nil.
func charsetOf(lang *syntax.Language, src string) (charset encoding.Encoding, ascii bool) {
	if lang == nil || lang.Coding == nil {
		ascii = !strings.ContainsFunc(src, func(r rune) bool { return r >= utf8.RuneSelf })
	} else if m := lang.Coding.FindStringSubmatch(src); m != nil {
		name := strings.ReplaceAll(strings.ToLower(m[1]), "_", "-")
		switch {
		case name == "ascii" || name == "us-ascii":
			ascii = true
		case name == "latin-1" || name == "latin1" || name == "iso-8859-1":
			// The web's table of names takes these to mean Windows-1252.
			charset = charmap.ISO8859_1
		case !strings.HasPrefix(name, "utf"):
			if charset, _ = htmlindex.Get(name); charset == nil {
				charset, _ = htmlindex.Get(strings.ReplaceAll(name, "-", ""))
			}
		}
	}
	if charset == nil && !utf8.ValidString(src) {
		// Latin-1 takes any bytes there and back, whatever the true encoding is.
		charset = charmap.ISO8859_1
	}
	return charset, ascii
}

func decode(charset encoding.Encoding, raw string) string {
	if charset == nil {
		return raw
	}
	text, err := charset.NewDecoder().String(raw)
	if err != nil {
		return strings.ToValidUTF8(raw, "\uFFFD")
	}
	return text
}

// Decode returns any file of a tree in UTF-8, with its own line endings, and the name of
// its encoding. encode gives back the file's bytes for that text, and writes any other text
// in the same encoding if it can, or else in UTF-8.
func Decode(path string, src []byte) (text, name string, encode func(string) []byte) {
	charset, _ := charsetOf(syntax.LanguageOf(path), string(src))
	encode = func(text string) []byte {
		if charset != nil {
			if native, err := charset.NewEncoder().String(text); err == nil {
				text = native
			}
		}
		return []byte(text)
	}
	if charset == nil {
		return string(src), "utf-8", encode
	}
	text = decode(charset, string(src))
	name, err := htmlindex.Name(charset)
	if err != nil || string(encode(text)) != string(src) {
		// It is Latin-1, which the web's table lacks, or it is not in the encoding that it declares.
		charset, name = charmap.ISO8859_1, "latin-1"
		text = decode(charset, string(src))
	}
	return text, name, encode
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
			encoded = f.Lang.Escape(r)
			if !f.ascii {
				if native, err := f.charset.NewEncoder().String(string(r)); err == nil {
					encoded = native
				}
			}
		}
		out.WriteString(encoded)
	}
	return out.String()
}
