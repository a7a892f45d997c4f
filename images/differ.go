package images

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"drydock/images/lock"
)

// differences says in which files a rebuilt image is not the locked one, and lists them
// all in the bug's log.
func (w *work) differences(ctx context.Context, rebuilt image, p *pin) (string, error) {
	w.progress("comparing the rebuilt image with the lock")
	locked := map[digest.Digest]lock.Layer{}
	for n, diffID := range rebuilt.config.RootFS.DiffIDs {
		if diffID != p.Layers[n] {
			locked[diffID] = p.layers[n]
		}
	}
	log, err := w.log.section("the files that differ from the lock")
	if err != nil {
		return "", err
	}
	defer log.Close()
	said := map[digest.Digest]string{}
	err = w.saveLayers(ctx, []string{rebuilt.ref}, func(diffID digest.Digest) bool { return locked[diffID].Digest != "" },
		func(diffID digest.Digest, archive io.Reader) error {
			want := locked[diffID]
			names, gone, err := changedFiles(archive, want.Fingerprints())
			_, _ = log.WriteString(strings.Join(names, "\n") + "\n") // The message stands without it.
			said[diffID] = fmt.Sprintf("in %s, %s", want.Name, sayChanged(names, gone))
			return err
		}, 1)
	if err != nil {
		return "", err
	}
	var parts []string
	for _, diffID := range rebuilt.config.RootFS.DiffIDs {
		if said[diffID] != "" {
			parts = append(parts, said[diffID])
		}
	}
	if len(parts) == 0 {
		parts = []string{"all files are the same, and only its configuration differs"}
	}
	return fmt.Sprintf("the rebuilt image %.19s is not the locked %.19s: %s (the log is %s)", rebuilt.id(), p.Image, strings.Join(parts, "; "), w.log), nil
}

// changedFiles returns the files of a layer that have none of the fingerprints, and how
// many more fingerprints than that are left without a file.
func changedFiles(archive io.Reader, known map[lock.Fingerprint]bool) (names []string, gone int, err error) {
	seen := map[lock.Fingerprint]bool{}
	for r := tar.NewReader(archive); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return names, max(len(known)-len(seen)-len(names), 0), nil
		}
		if err != nil {
			return nil, 0, err
		}
		if h.Typeflag == tar.TypeDir || strings.HasPrefix(h.Name, contentsDir+"/") {
			continue
		}
		print, err := lock.FingerprintOf(h, r)
		if err != nil {
			return nil, 0, err
		}
		if known[print] {
			seen[print] = true
		} else {
			names = append(names, "/"+h.Name)
		}
	}
}

func sayChanged(names []string, gone int) string {
	var parts []string
	if len(names) > 0 {
		parts = append(parts, "these files differ or are new: "+lock.Some(names))
	}
	if gone > 0 {
		parts = append(parts, fmt.Sprintf("at least %d of the locked files are gone", gone))
	}
	if len(parts) == 0 {
		return "only folders or the list of packages differ"
	}
	return strings.Join(parts, ", and ")
}

func startsWith(layers, start []digest.Digest) bool {
	return len(layers) >= len(start) && slices.Equal(layers[:len(start)], start)
}
