// Package text reads files as people and their editors write them, and finds the name
// that a mistyped word stands for. Source files and diffs keep their bytes, and are not read here.
package text

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes bounds a file that is read whole.
const MaxBytes = 16 << 20

// ReadBytes reads a file of at most MaxBytes.
func ReadBytes(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, MaxBytes>>20)
	}
	return data, nil
}

// Read is ReadBytes and Decode.
func Read(path string) (string, error) {
	data, err := ReadBytes(path)
	return Decode(data), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// NewReader decodes r as UTF-8, or as UTF-16 if a byte order mark says so, and drops the
// mark. It never guesses: a stray byte spoils one character, and not the whole text.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Decode returns data as NewReader reads it, with \n line ends.
func Decode(data []byte) string {
	decoded, _ := io.ReadAll(NewReader(bytes.NewReader(data))) // The decoders replace what they cannot read.
	return lineEnds.Replace(string(decoded))
}

// Uncomment trims a line and drops its comment, which opens with a # at the start
// or after a blank.
func Uncomment(line string) string {
	for i := range len(line) {
		if line[i] == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') {
			line = line[:i]
			break
		}
	}
	return strings.TrimSpace(line)
}

// Nearest returns the name that word is most likely a slip for, or "".
func Nearest(word string, names []string) string {
	word = strings.ToLower(word)
	if word == "" || len(word) > 200 {
		return ""
	}
	best, least := "", max(2, len(word)/3)+1
	for _, name := range names {
		lower := strings.ToLower(name)
		d := levenshtein.ComputeDistance(word, lower)
		if d > 2 && min(len(word), len(lower)) >= 3 && (strings.HasPrefix(word, lower) || strings.HasPrefix(lower, word)) {
			d = 2
		}
		if d < least && d < len(word) {
			best, least = name, d
		}
	}
	return best
}

// Suggest returns `; did you mean "NAME"?` for the Nearest name, or "".
func Suggest(word string, names []string) string {
	if name := Nearest(word, names); name != "" {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	return ""
}
