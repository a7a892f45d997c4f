package images

import (
	"fmt"
	"maps"
	"sync"

	"drydock/dockerfiles"
	"drydock/internal/patch"
	"drydock/internal/tree"
)

// An edition is one released state of the files that go into builds. A lock is rebuilt
// with the edition that its image was built with, since another would give another ID.

// edition is the present one. dockerfiles/editions/N.diff turns edition N+1 back into N.
const edition = 2

// sources are an edition's files, by their paths in dockerfiles. They are never changed.
type sources = tree.Tree

// editions holds every edition under its number.
var editions = sync.OnceValue(func() map[int]sources {
	files := sources{}
	for _, dir := range []string{"java", "layer", "runner", "steps"} {
		files.Mount(dir, dockerfiles.Folder(dir))
	}
	all := map[int]sources{edition: files}
	for n := edition - 1; n >= 1; n-- {
		name := fmt.Sprintf("editions/%d.diff", n)
		var err error
		if all[n], err = patched(all[n+1], dockerfiles.File(name).Data); err != nil {
			panic(fmt.Sprintf("dockerfiles/%s: %v", name, err))
		}
	}
	return all
})

func patched(files sources, diff []byte) (sources, error) {
	p, err := patch.Parse(diff)
	if err != nil {
		return nil, err
	}
	changes, _, err := p.Apply(files)
	files = maps.Clone(files)
	for _, c := range changes {
		if delete(files, c.Path); c.New != nil {
			files[c.Path] = *c.New
		}
	}
	return files, err
}

// rebuiltWith is the edition for a rebuild. The first was not written down, and for one
// of a later release the present one must do.
func (p *pin) rebuiltWith() int { return min(max(p.Edition, 1), edition) }

// sources returns the files to build with.
func (w *work) sources() sources {
	if w.pin != nil {
		return editions()[w.pin.rebuiltWith()]
	}
	return editions()[edition]
}
