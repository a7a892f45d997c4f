package code

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"path/filepath"

	"drydock/internal/store"
)

// factsVersion names the format of stored facts. It must change whenever what is read
// from a file does.
const factsVersion = "v1"

// factCache is a folder with one record for each content, or "" for none.
type factCache string

func (c factCache) get(path string, data []byte) (f *facts, cached bool) {
	if c == "" {
		return readFacts(path, data), false
	}
	sum := sha256.Sum256(data)
	name := hex.EncodeToString(sum[:])
	record := filepath.Join(string(c), factsVersion, LanguageOf(path), name[:2], name[2:])
	if stored := store.ReadCached(record); stored != nil && gob.NewDecoder(bytes.NewReader(stored)).Decode(&f) == nil {
		return f, true
	}
	f = readFacts(path, data)
	var encoded bytes.Buffer
	if !f.unread && gob.NewEncoder(&encoded).Encode(f) == nil {
		_ = store.WriteCached(record, encoded.Bytes()) // The cache only saves time.
	}
	return f, false
}
