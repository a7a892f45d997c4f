package patch

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // Git names blobs by SHA-1.
	"encoding/ascii85"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"drydock/internal/tree"
)

var binaryHeader = regexp.MustCompile(`^(literal|delta) (\d{1,18})$`)

func (p *parser) binarySection(s *section) (err error) {
	p.at++
	if s.forward, err = p.binary(); err != nil {
		return err
	}
	if binaryHeader.MatchString(p.peek(p.at)) {
		s.backward, err = p.binary()
	}
	return err
}

func (p *parser) binary() (*gitdiff.BinaryFragment, error) {
	m := binaryHeader.FindStringSubmatch(p.peek(p.at))
	if m == nil {
		return nil, errors.New(`a binary patch must start with "literal" or "delta" and a size`)
	}
	b := &gitdiff.BinaryFragment{Method: gitdiff.BinaryPatchLiteral}
	if m[1] == "delta" {
		b.Method = gitdiff.BinaryPatchDelta
	}
	b.Size, _ = strconv.ParseInt(m[2], 10, 64)
	for p.at++; p.peek(p.at) != "" && p.peek(p.at) != "```"; p.at++ {
		data, ok := decode85(p.peek(p.at))
		if !ok {
			return nil, errors.New("a line of the binary patch is damaged")
		}
		b.RawData = append(b.RawData, data...)
	}
	if p.at < len(p.lines) && p.peek(p.at) == "" {
		p.at++
	}
	return b, nil
}

// decode85 reads a line of git's base 85: a letter for the length, then ascii85
// in another alphabet.
func decode85(text string) ([]byte, bool) {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	size := strings.IndexByte(alphabet[10:62], text[0]) + 1
	digits := []byte(text[1:])
	if size == 0 || len(digits) != (size+3)/4*5 {
		return nil, false
	}
	for i, c := range digits {
		value := strings.IndexByte(alphabet, c)
		if value < 0 {
			return nil, false
		}
		digits[i] = '!' + byte(value&0x7f)
	}
	data := make([]byte, len(digits))
	n, _, err := ascii85.Decode(data, digits, true)
	return data[:size], err == nil && n >= size
}

// applyBinary inflates the fragment only as far as the limit on a file's size.
func applyBinary(b *gitdiff.BinaryFragment, old []byte, oldHash string) ([]byte, error) {
	if len(oldHash) <= 2*sha1.Size && strings.Trim(oldHash, "0") != "" && !strings.HasPrefix(tree.BlobHash(old), oldHash) {
		return nil, errors.New("the binary patch was made for other content; it may be applied already, or reversed")
	}
	if b.Size > MaxFileBytes {
		return nil, errFileTooLarge
	}
	var out bytes.Buffer
	applier := gitdiff.NewBinaryApplier(&out, bytes.NewReader(old), gitdiff.WithMaxBinaryFragmentBytes(MaxFileBytes))
	if err := applier.ApplyFragment(b); err != nil {
		return nil, fmt.Errorf("the binary patch does not apply: %w", err)
	}
	return out.Bytes(), nil
}

func formatBinary(data []byte) string {
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, _ = w.Write(data) // A bytes.Buffer takes everything.
	_ = w.Close()
	literal := gitdiff.BinaryFragment{Method: gitdiff.BinaryPatchLiteral, Size: int64(len(data)), RawData: deflated.Bytes()}
	return literal.String()
}
