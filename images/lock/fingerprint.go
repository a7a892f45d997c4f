package lock

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
)

// Fingerprint stands for a file's path, mode and content. It is short, since a lock has
// one for each file, and serves only to name the files that differ: digests decide.
type Fingerprint [3]byte

// FingerprintOf reads an entry of a layer to its end.
func FingerprintOf(h *tar.Header, content io.Reader) (Fingerprint, error) {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %c %o %q\n", h.Name, h.Typeflag, h.Mode, h.Linkname)
	_, err := io.Copy(sum, content)
	return Fingerprint(sum.Sum(nil)), err
}

// PackFingerprints returns the form in which Contents holds them.
func PackFingerprints(prints []Fingerprint) []byte {
	sorted := slices.SortedFunc(slices.Values(prints), func(a, b Fingerprint) int { return bytes.Compare(a[:], b[:]) })
	packed := make([]byte, 0, len(sorted)*len(Fingerprint{}))
	for _, f := range sorted {
		packed = append(packed, f[:]...)
	}
	return packed
}

// Fingerprints returns those of the layer's files.
func (c Contents) Fingerprints() map[Fingerprint]bool {
	prints := map[Fingerprint]bool{}
	for f := range slices.Chunk(c.Files, len(Fingerprint{})) {
		if len(f) == len(Fingerprint{}) {
			prints[Fingerprint(f)] = true
		}
	}
	return prints
}
