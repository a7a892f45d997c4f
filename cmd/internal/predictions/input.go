// Package predictions finds the patches that `validate` is given, in diffs, folders
// and SWE-bench predictions files, and says which bug each is for. It keeps only
// where a patch is, and reads it again when its turn comes.
package predictions

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"drydock/internal/patch"
	"drydock/internal/store"
	"drydock/internal/text"
)

// Limits on input, beyond patch.MaxBytes for one patch.
const (
	// MaxFileBytes bounds a predictions file, and MaxRowBytes one prediction in it.
	MaxFileBytes = 2 << 30
	MaxRowBytes  = 2 * patch.MaxBytes
	// MaxPatches bounds the patches of one run.
	MaxPatches = 200_000
)

// Kind says how an input is read.
type Kind string

// The kinds of input.
const (
	Gold   Kind = "gold"
	Diff   Kind = "diff"
	Folder Kind = "folder"
	Rows   Kind = "predictions"
)

// Input is one --patch argument, in a form that holds in any working directory.
type Input struct {
	// Name is the argument as the user gave it.
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Path is absolute, or relative to the folder that keeps copies.
	Path string `json:"path,omitempty"`
	// Digest covers the patches that Index took from it.
	Digest string `json:"digest,omitempty"`
}

// Resolve finds what each argument names. What can be read only once (standard
// input, a pipe) or must be decoded first (UTF-16) is copied into the folder keep.
func Resolve(args []string, stdin io.Reader, keep string) ([]Input, error) {
	var inputs []Input
	seen := map[string]bool{}
	for i, arg := range args {
		if seen[filepath.Clean(arg)] {
			return nil, fmt.Errorf("--patch %s is given twice", arg)
		}
		seen[filepath.Clean(arg)] = true
		in, err := resolve(arg, stdin, filepath.Join(keep, strconv.Itoa(i+1)))
		if err != nil {
			return nil, fmt.Errorf("--patch %s: %w", arg, err)
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

func resolve(arg string, stdin io.Reader, copyPath string) (Input, error) {
	switch {
	case strings.EqualFold(arg, string(Gold)):
		return Input{Name: arg, Kind: Gold}, nil
	case arg == "-":
		return keepCopy(arg, stdin, copyPath)
	}
	info, err := os.Stat(arg)
	if errors.Is(err, fs.ErrNotExist) {
		return Input{}, errors.New("no such file or folder; give a diff, a folder of diffs, a predictions file, gold, or - for standard input")
	}
	if err != nil {
		return Input{}, err
	}
	path, err := filepath.Abs(arg)
	if err != nil || info.IsDir() {
		return Input{Name: arg, Kind: Folder, Path: path}, err
	}
	f, err := os.Open(path)
	if err != nil {
		return Input{}, err
	}
	defer f.Close()
	r := bufio.NewReader(f)
	head, _ := r.Peek(sniffBytes) // A short or unreadable file shows when it is read in full.
	if !info.Mode().IsRegular() || isUTF16(head) {
		return keepCopy(arg, r, copyPath)
	}
	in := Input{Name: arg, Kind: kindOf(arg, head), Path: path}
	return in, in.Kind.checkSize(info.Size())
}

func keepCopy(arg string, from io.Reader, path string) (Input, error) {
	r := bufio.NewReader(from)
	if head, _ := r.Peek(2); isUTF16(head) {
		r = bufio.NewReader(text.NewReader(r)) // A diff in any other encoding keeps its bytes.
	}
	head, _ := r.Peek(sniffBytes)
	in := Input{Name: arg, Kind: kindOf(arg, head), Path: filepath.Base(path)}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return in, store.Explain(err)
	}
	f, err := os.Create(path)
	if err != nil {
		return in, store.Explain(err)
	}
	size, err := io.Copy(f, io.LimitReader(r, in.Kind.limit()+1))
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return in, store.Explain(err)
	}
	return in, in.Kind.checkSize(size)
}

const sniffBytes = 512

var (
	utf8BOM   = []byte("\xef\xbb\xbf")
	jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[{\]])`)
)

func isUTF16(head []byte) bool {
	return bytes.HasPrefix(head, []byte{0xff, 0xfe}) || bytes.HasPrefix(head, []byte{0xfe, 0xff})
}

func isDiffName(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return ext == ".diff" || ext == ".patch"
}

// kindOf goes by a file's extension and, where that says nothing, by its start.
func kindOf(name string, head []byte) Kind {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json", ".jsonl", ".ndjson":
		return Rows
	}
	if !isDiffName(name) && jsonStart.Match(bytes.TrimPrefix(head, utf8BOM)) {
		return Rows
	}
	return Diff
}

func (k Kind) limit() int64 {
	if k == Rows {
		return MaxFileBytes
	}
	return patch.MaxBytes
}

func (k Kind) checkSize(size int64) error {
	if size <= k.limit() {
		return nil
	}
	limit := units.BytesSize(float64(k.limit()))
	if k == Rows {
		return fmt.Errorf("a predictions file may be at most %s; split it", limit)
	}
	return fmt.Errorf("too large: a patch may be at most %s", limit)
}
