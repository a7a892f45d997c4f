package images

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"

	"drydock/internal/store"
	"drydock/internal/tree"
)

const (
	// recordDir is where a step's export carries what is about the layer, not in it.
	recordDir = "build/out/"
	maxRecord = 16 << 20
	maxLayer  = 32 << 30
)

// layer is a tar archive in a temporary file, the same for the same files.
type layer struct {
	file    *os.File
	size    int64
	diffID  digest.Digest
	entries int
	// records holds the step's "notes" and "packages".
	records map[string]string
}

func (l *layer) reader() *io.SectionReader { return io.NewSectionReader(l.file, 0, l.size) }

// newLayer reads an archive in a fixed order, and fixes its times and owners. The
// caller closes the layer's file, which has no name and so cannot be left behind.
func newLayer(dir string, archive io.Reader) (*layer, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, store.Explain(err)
	}
	file, err := os.CreateTemp(dir, store.TempPrefix+"layer-*")
	if err != nil {
		return nil, store.Explain(err)
	}
	l := &layer{file: file, records: map[string]string{}}
	digester := digest.Canonical.Digester()
	buffer := bufio.NewWriterSize(io.MultiWriter(file, digester.Hash()), 1<<20)
	err = errors.Join(os.Remove(file.Name()), l.copy(tar.NewWriter(buffer), tar.NewReader(io.LimitReader(archive, maxLayer))))
	if err == nil {
		err = buffer.Flush()
	}
	if err == nil {
		l.size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		_ = file.Close()
		return nil, store.Explain(fmt.Errorf("read a layer: %w", err))
	}
	l.diffID = digester.Digest()
	return l, nil
}

func (l *layer) copy(w *tar.Writer, r *tar.Reader) error {
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return errors.Join(l.whiteouts(w), w.Close())
		}
		if err != nil {
			return err
		}
		name := path.Clean(h.Name)
		if !fs.ValidPath(name) {
			return fmt.Errorf("entry %q leaves the image", h.Name)
		}
		if record, ok := strings.CutPrefix(name, recordDir); ok {
			data, err := io.ReadAll(io.LimitReader(r, maxRecord))
			if err != nil {
				return err
			}
			l.records[record] = string(data)
			continue
		}
		fixed := fixHeader(name, h)
		if fixed == nil {
			continue
		}
		l.entries++
		if err := w.WriteHeader(fixed); err != nil {
			return err
		}
		if _, err := io.Copy(w, r); err != nil {
			return err
		}
	}
}

// fixHeader drops set-ID bits and all that tells when or by whom a file was made. It
// returns nil for what no image needs, such as devices.
func fixHeader(name string, h *tar.Header) *tar.Header {
	fixed := &tar.Header{Typeflag: h.Typeflag, Name: name, Mode: h.Mode & 0o1777, ModTime: tree.Epoch}
	switch {
	case name == ".":
		return nil
	case h.Typeflag == tar.TypeReg:
		fixed.Size = h.Size
	case h.Typeflag == tar.TypeDir:
		fixed.Name += "/"
	case h.Typeflag == tar.TypeSymlink:
		fixed.Linkname = h.Linkname
	case h.Typeflag == tar.TypeLink:
		fixed.Linkname = path.Clean(h.Linkname)
	default:
		return nil
	}
	if strings.HasPrefix(name, "opt/") {
		// Root built it, and the sandbox's user must be able to read it.
		fixed.Mode |= 0o644 | fixed.Mode&0o100/0o100*0o011
	}
	return fixed
}

// whiteouts marks what the step deleted. One for a folder stands for all within it.
func (l *layer) whiteouts(w *tar.Writer) error {
	deleted := map[string]bool{}
	for name := range strings.SplitSeq(l.records["deleted"], "\x00") {
		deleted[name] = true
		if !fs.ValidPath(name) || deleted[path.Dir(name)] {
			continue
		}
		l.entries++
		marker := path.Join(path.Dir(name), ".wh."+path.Base(name))
		if err := w.WriteHeader(&tar.Header{Name: marker, ModTime: tree.Epoch}); err != nil {
			return err
		}
	}
	return nil
}
