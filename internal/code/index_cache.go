package code

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"

	"drydock/internal/store"
)

// factsVersion names the format of stored facts. It must change whenever what is read
// from a file does.
const factsVersion = "v1"

// factCache is a folder with one record for each content, or "" for none. Records are
// not synced to the disk, as that would take longer than parsing: each ends in a
// checksum, and a damaged one is made again.
type factCache string

func (c factCache) get(path string, data []byte) (f *facts, cached bool) {
	if c == "" {
		return readFacts(path, data), false
	}
	sum := sha256.Sum256(data)
	name := hex.EncodeToString(sum[:])
	record := filepath.Join(string(c), factsVersion, LanguageOf(path), name[:2], name[2:])
	if f, err := loadFacts(record); err == nil {
		return f, true
	}
	if f = readFacts(path, data); !f.unread {
		_ = saveFacts(record, f) // The cache only saves time.
	}
	return f, false
}

func loadFacts(record string) (*facts, error) {
	data, err := os.ReadFile(record)
	if err != nil {
		return nil, err
	}
	end := len(data) - crc32.Size
	if end <= 0 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return nil, errors.New("the record is damaged")
	}
	f := &facts{}
	return f, gob.NewDecoder(bytes.NewReader(data[:end])).Decode(f)
}

func saveFacts(record string, f *facts) error {
	var data bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&data).Encode(f), os.MkdirAll(filepath.Dir(record), 0o755)); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(record), store.TempPrefix+"*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name()) // Gone after a successful rename.
	_, err = temp.Write(binary.BigEndian.AppendUint32(data.Bytes(), crc32.ChecksumIEEE(data.Bytes())))
	if err = errors.Join(err, temp.Chmod(0o644), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), record)
}
