package llm

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"path/filepath"

	"drydock/internal/store"
)

// vectorCache is the folder of one model's vectors, a file a text, or "" for none.
// A file holds the numbers in little-endian order.
type vectorCache string

func (c vectorCache) path(text string) string {
	sum := sha256.Sum256([]byte(text))
	name := hex.EncodeToString(sum[:16])
	return filepath.Join(string(c), name[:2], name[2:])
}

// load returns nil for a vector that is missing or damaged.
func (c vectorCache) load(text string) (v []float32) {
	if c == "" {
		return nil
	}
	for data := store.ReadCached(c.path(text)); len(data) >= 4; data = data[4:] {
		v = append(v, math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	return v
}

func (c vectorCache) save(text string, v []float32) error {
	if c == "" {
		return nil
	}
	data, _ := binary.Append(nil, binary.LittleEndian, v) // A []float32 always encodes.
	return store.WriteCached(c.path(text), data)
}
