package images

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"drydock/images/lock"
	"drydock/internal/clean"
	"drydock/internal/store"
	"drydock/internal/tree"
)

const (
	// recordDir is where a step's export carries what is about the layer, not in it.
	recordDir = "build/out/"
	// contentsDir has a file for each layer, named by its position, that says what it holds.
	contentsDir = ".drydock"
	maxRecord   = 16 << 20
	maxLayer    = 32 << 30
)

// layer is a tar archive in a temporary file, the same for the same files. It is whole
// once it is sealed.
type layer struct {
	file   *os.File
	size   int64
	diffID digest.Digest
	// records holds the step's "notes", "packages" and "installed".
	records map[string]string
	prints  []lock.Fingerprint
	bytes   int64

	digester digest.Digester
	buffer   *bufio.Writer
	archive  *tar.Writer
}

func (l *layer) reader() *io.SectionReader { return io.NewSectionReader(l.file, 0, l.size) }

// newLayer reads an archive in a fixed order, and fixes its times and owners. The
// caller closes the layer's file, which has no name and so cannot be left behind.
func newLayer(dir string, archive io.Reader) (*layer, error) {
	file, err := store.Spool(dir)
	if err != nil {
		return nil, err
	}
	l := &layer{file: file, records: map[string]string{}, digester: digest.Canonical.Digester()}
	l.buffer = bufio.NewWriterSize(io.MultiWriter(file, l.digester.Hash()), 1<<20)
	l.archive = tar.NewWriter(l.buffer)
	if err := l.copy(tar.NewReader(io.LimitReader(archive, maxLayer))); err != nil {
		_ = file.Close()
		return nil, store.Explain(fmt.Errorf("read a layer: %w", err))
	}
	return l, nil
}

// add writes one entry, and takes its fingerprint.
func (l *layer) add(h *tar.Header, content io.Reader) error {
	if err := l.archive.WriteHeader(h); err != nil {
		return err
	}
	print, err := lock.FingerprintOf(h, io.TeeReader(content, l.archive))
	if h.Typeflag != tar.TypeDir {
		l.prints, l.bytes = append(l.prints, print), l.bytes+h.Size
	}
	return err
}

// contents says what the layer holds.
func (l *layer) contents(kind, name string) lock.Contents {
	lines := func(record string) []string {
		return strings.FieldsFunc(clean.Cut(clean.Text(l.records[record]), maxRecord), func(r rune) bool { return r == '\n' })
	}
	return lock.Contents{
		Kind: kind, Name: name, Bytes: l.bytes, Notes: lines("notes"), Files: lock.PackFingerprints(l.prints),
		Packages: slices.Compact(slices.Sorted(slices.Values(lines("installed")))),
	}
}

// seal ends the layer with a file that says what it holds, so that an image describes
// itself wherever it goes. The last layer also gets the folder that tests run in.
func (l *layer) seal(position int, kind, name string, last bool) (err error) {
	data := jsonFile(l.contents(kind, name)).Data
	headers := []*tar.Header{
		{Typeflag: tar.TypeDir, Name: contentsDir + "/", Mode: 0o755},
		{Typeflag: tar.TypeReg, Name: fmt.Sprintf("%s/%d.json", contentsDir, position), Mode: 0o644, Size: int64(len(data))},
	}
	if last {
		headers = slices.Insert(headers, 0, &tar.Header{Typeflag: tar.TypeDir, Name: "work/", Mode: 0o1777})
	}
	for _, h := range headers {
		h.ModTime = tree.Epoch
		err = errors.Join(err, l.archive.WriteHeader(h))
	}
	_, writeErr := l.archive.Write(data)
	if err = cmp.Or(err, writeErr, l.archive.Close(), l.buffer.Flush()); err == nil {
		l.size, err = l.file.Seek(0, io.SeekCurrent)
	}
	l.diffID = l.digester.Digest()
	return store.Explain(err)
}

func (l *layer) copy(r *tar.Reader) error {
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return l.whiteouts()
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
		if err := l.add(fixed, r); err != nil {
			return err
		}
	}
}

// fixHeader drops set-ID bits and all that tells when or by whom a file was made. It
// returns nil for what no image needs, such as devices.
func fixHeader(name string, h *tar.Header) *tar.Header {
	fixed := &tar.Header{Typeflag: h.Typeflag, Name: name, Mode: h.Mode & 0o1777, ModTime: tree.Epoch}
	switch {
	case name == ".", name == "build", name == "build/out", strings.HasPrefix(name+"/", contentsDir+"/"):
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
func (l *layer) whiteouts() error {
	deleted := map[string]bool{}
	for name := range strings.SplitSeq(l.records["deleted"], "\x00") {
		deleted[name] = true
		if !fs.ValidPath(name) || deleted[path.Dir(name)] {
			continue
		}
		marker := path.Join(path.Dir(name), ".wh."+path.Base(name))
		if err := l.add(&tar.Header{Typeflag: tar.TypeReg, Name: marker, ModTime: tree.Epoch}, strings.NewReader("")); err != nil {
			return err
		}
	}
	return nil
}
