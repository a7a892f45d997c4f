package llm

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"

	"drydock/internal/store"
)

// vectorMagic starts a vector's file and gives its version. A checksum follows, and
// then the numbers, all little-endian.
const vectorMagic = "vec1"

// vectorCache is the folder of one model's vectors, a file a text, or "" for none.
type vectorCache string

func (c vectorCache) path(text string) string {
	sum := sha256.Sum256([]byte(text))
	name := hex.EncodeToString(sum[:16])
	return filepath.Join(string(c), name[:2], name[2:])
}

// load returns nil for a vector that is missing or damaged.
func (c vectorCache) load(text string) []float32 {
	if c == "" {
		return nil
	}
	data, _ := os.ReadFile(c.path(text))
	if len(data) <= 8 || string(data[:4]) != vectorMagic || binary.LittleEndian.Uint32(data[4:]) != crc32.ChecksumIEEE(data[8:]) {
		return nil
	}
	v := make([]float32, (len(data)-8)/4)
	for i := range v {
		v[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[8+4*i:]))
	}
	return v
}

// save does not sync, as store.Write would: there are thousands of vectors to a bug,
// and the checksum shows one that a power cut has spoilt.
func (c vectorCache) save(text string, v []float32) error {
	if c == "" {
		return nil
	}
	data := append(make([]byte, 0, 8+4*len(v)), vectorMagic+"\x00\x00\x00\x00"...)
	for _, x := range v {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
	}
	binary.LittleEndian.PutUint32(data[4:], crc32.ChecksumIEEE(data[8:]))
	return store.WriteCached(c.path(text), data)
}
