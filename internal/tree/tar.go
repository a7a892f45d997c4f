package tree

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"
)

// Epoch is the time stamp of every file that Drydock archives. It is later than
// 1980 because zip files, and so wheels and jars, cannot hold earlier times.
var Epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// WriteTar writes the tree as a tar archive. Equal trees give equal bytes.
func (t Tree) WriteTar(w io.Writer) error {
	tw := tar.NewWriter(w)
	for _, p := range t.Paths() {
		f := t[p]
		h := &tar.Header{Name: p, Mode: int64(ModeOf(f.Mode).Perm()), ModTime: Epoch, Size: int64(len(f.Data))}
		body := f.Data
		if f.IsLink() {
			h.Typeflag, h.Linkname, h.Size, body = tar.TypeSymlink, string(f.Data), 0, nil
		}
		if err := tw.WriteHeader(h); err != nil {
			return fmt.Errorf("archive %s: %w", p, err)
		}
		if _, err := tw.Write(body); err != nil {
			return fmt.Errorf("archive %s: %w", p, err)
		}
	}
	return tw.Close()
}

// entryCost is charged for each entry, so that empty files count against a limit too.
const entryCost = 512

// ReadTar reads an untrusted archive of at most limit bytes. It refuses paths
// that leave the archive or pass through a link, and skips devices and pipes.
func ReadTar(r io.Reader, limit int64) (Tree, error) {
	t, left := Tree{}, limit
	tr := tar.NewReader(r)
	for {
		h, err := tr.Next()
		if errors.Is(err, io.EOF) {
			return t, t.checkParents()
		}
		if err != nil {
			return nil, fmt.Errorf("read archive: %w", err)
		}
		name := path.Clean(h.Name)
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("archive entry %q leaves the archive", h.Name)
		}
		if h.Size > left-entryCost {
			return nil, fmt.Errorf("archive is larger than %d bytes", limit)
		}
		left -= entryCost + max(h.Size, 0)
		switch h.Typeflag {
		case tar.TypeReg:
			data := make([]byte, h.Size)
			if _, err := io.ReadFull(tr, data); err != nil {
				return nil, fmt.Errorf("read archive entry %q: %w", name, err)
			}
			t[name] = File{Data: data, Mode: ModeOf(h.FileInfo().Mode())}
		case tar.TypeSymlink:
			t[name] = File{Data: []byte(h.Linkname), Mode: Symlink}
		case tar.TypeLink:
			f, ok := t[path.Clean(h.Linkname)]
			if !ok {
				return nil, fmt.Errorf("archive entry %q links to %q, which is not in the archive", name, h.Linkname)
			}
			t[name] = f
		}
	}
}

func (t Tree) checkParents() error {
	for p := range t {
		if p == "." {
			return errors.New("archive has a file without a name")
		}
		for dir := path.Dir(p); dir != "."; dir = path.Dir(dir) {
			if t.Has(dir) {
				return fmt.Errorf("archive entry %q lies under %q, which is not a directory", p, dir)
			}
		}
	}
	return nil
}
