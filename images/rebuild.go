package images

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/images/lock"
	"drydock/internal/store"
	"drydock/internal/tree"
)

// rebuild builds a recipe from the locked versions and no others.
func (w *work) rebuild(ctx context.Context, r *bench.Recipe, v variant, p *pin) (image, error) {
	if err := w.needEngine(fmt.Sprintf("the bundle does not have the locked image of %s, %.19s", p.ID, p.Image)); err != nil {
		return image{}, err
	}
	if platform := w.engine.Info().Platform; platform != p.Platform {
		return image{}, fmt.Errorf("the locked image is for %s and cannot be rebuilt on a %s engine; import it, or write a new lock", p.Platform, platform)
	}
	locked := *w
	locked.pin = p
	built, err := locked.build(ctx, r, v)
	if errors.As(err, new(*buildError)) {
		err = fmt.Errorf("rebuild from the lock: %w. If a locked version is no longer offered, import the image, or name an archive: "+
			"--apt-sources for Debian's packages, and the usual settings for the others", err)
	}
	return built, err
}

// applyLocked is apply for a rebuild. What it builds is kept apart from the usual images,
// which no lock may decide.
func (w *work) applyLocked(ctx context.Context, parent image, s step) (image, error) {
	n := len(parent.config.RootFS.DiffIDs)
	if n >= len(w.pin.layers) || s.Kind != "tools" && w.pin.layers[n].Kind != s.Kind {
		return image{}, fmt.Errorf("the locked image was built in other steps than this Drydock's (layer %d is now %s); import it, or use the Drydock that wrote the lock", n+1, s.Name)
	}
	want, files := w.pin.layers[n], w.stepFiles(s.Script, s.Files)
	key := s.key(parent, files)
	if s.Kind == "tools" {
		want = lock.Layer{Contents: lock.Contents{Packages: slices.DeleteFunc(slices.Clone(want.Packages), func(line string) bool {
			return !strings.HasPrefix(line, "apt/build ")
		})}}
	}
	usual, err := w.take(ctx, layerRef(s.Kind, key))
	if err != nil {
		return image{}, err
	}
	if ids := usual.config.RootFS.DiffIDs; len(ids) == n+1 && ids[n] == want.Digest {
		return usual, nil
	}
	maps.Copy(files, w.lockedFiles(want))
	return w.make(ctx, parent, s, store.Key(key, want.Digest, want.Packages, want.Notes), files, &want)
}

// lockedFiles are what a step gets in a rebuild: the versions, and the means to hold to them.
func (w *work) lockedFiles(want lock.Layer) tree.Tree {
	src := w.sources()
	lib := slices.Concat(src["layer/lib.sh"].Data, src["steps/locked.sh"].Data)
	files := tree.Tree{
		"lib.sh":           {Data: lib, Mode: tree.Regular},
		"locked":           tree.Text(strings.Join(want.Packages, "\n") + "\n"),
		"locked_wheels.py": src["steps/locked_wheels.py"],
		"locked_jars.py":   src["steps/locked_jars.py"],
	}
	if len(w.opts.AptSources) > 0 {
		files["locked.list"] = tree.Text(strings.Join(w.opts.AptSources, "\n") + "\n")
	}
	return files
}

// conform refuses a layer that was made from anything but the packages of want, which may
// be nil. One that has them all takes want's words for them, as the way to them was another.
func (l *layer) conform(name string, want *lock.Layer) error {
	if want == nil {
		return nil
	}
	type release struct{ manager, purpose, name, version string }
	hashes, versions := map[release][]string{}, map[release]string{}
	needed := 0
	for _, line := range want.Packages {
		p, _ := lock.ParsePackage(line) // A lock is checked when it is read.
		hashes[release{p.Manager, p.Purpose, p.Name, p.Version}], versions[release{p.Manager, p.Purpose, p.Name, ""}] = p.Hashes, p.Version
		if p.Purpose != "build" {
			needed++
		}
	}
	var strays []string
	for _, line := range wellFormed(l.contents("", "").Packages) {
		p, _ := lock.ParsePackage(line)
		locked, ok := hashes[release{p.Manager, p.Purpose, p.Name, p.Version}]
		if !ok && p.Purpose == "build" {
			// What is both installed and built with stands in the record once.
			locked, ok = hashes[release{p.Manager, "", p.Name, p.Version}]
		}
		switch other := versions[release{p.Manager, p.Purpose, p.Name, ""}]; {
		case !ok && other != "":
			strays = append(strays, fmt.Sprintf("%s %s in place of %s", p.Name, p.Version, other))
		case !ok:
			strays = append(strays, fmt.Sprintf("%s %s, which is not locked", p.Name, p.Version))
		case !sameFiles(p, locked):
			strays = append(strays, fmt.Sprintf("%s %s with another hash", p.Name, p.Version))
		case p.Purpose != "build":
			needed--
		}
	}
	if len(strays) > 0 {
		return &buildError{message: fmt.Sprintf("%s would have %s", name, lock.Some(strays))}
	}
	if needed == 0 {
		l.records["installed"], l.records["notes"] = strings.Join(want.Packages, "\n"), ""
		for _, note := range want.Notes {
			l.records["notes"] += note + "\n"
		}
	}
	return nil
}

// sameFiles reports whether a package came from locked files. Where pip chose among the
// wheels of a release, the record has them all, and an index may have gained more since.
func sameFiles(p lock.Package, locked []string) bool {
	isLocked := func(hash string) bool { return slices.Contains(locked, hash) }
	switch {
	case len(locked) == 0:
		return true
	case p.Manager == "pip":
		// An index that gives no hashes leaves none in the record; the installer has checked them.
		return len(p.Hashes) == 0 || slices.ContainsFunc(p.Hashes, isLocked)
	}
	return len(p.Hashes) > 0 && !slices.ContainsFunc(p.Hashes, func(hash string) bool { return !isLocked(hash) })
}
