package localize

import (
	"context"
	"path/filepath"
	"runtime"
	"sync"

	"drydock/internal/scan"
	"drydock/internal/snapshot"
	"drydock/internal/store"
)

const (
	// indexVersion names the index's folder. Raise it with any change to what is
	// derived from a file or a commit, or to how that is laid out.
	indexVersion = "index-1"
	// generationBytes is half of what an index keeps in memory.
	generationBytes = 96 << 20
)

// Index keeps what the rankers derive from each file under the hash of its content,
// so that a repository's next commit costs only the files that changed. It is safe
// for concurrent use, and processes can share its folder.
type Index struct {
	dir string
	// deriving lets one snapshot at a time be read, as the next shares most of its files.
	deriving sync.Mutex

	mu sync.Mutex
	// When young is full it becomes old, and what was not used meanwhile is forgotten.
	young, old map[key][]byte
	youngBytes int
	unsaved    error
}

// key names an entry: its kind, and the hash of what it was derived from.
type key struct{ kind, language, hash string }

// NewIndex returns the index that is kept in a folder under dir, or, if dir is empty, in memory.
func NewIndex(dir string) *Index {
	if dir != "" {
		dir = filepath.Join(dir, indexVersion)
	}
	return &Index{dir: dir, young: map[key][]byte{}}
}

// Unsaved returns the first error in writing to the index's folder. That changes no
// ranking, but makes the next one slow.
func (x *Index) Unsaved() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.unsaved
}

func (x *Index) path(k key) string {
	return filepath.Join(x.dir, k.kind, k.hash[:2], k.hash[2:]+k.language)
}

// get returns nil for an entry that is absent or damaged.
func (x *Index) get(k key) []byte {
	x.mu.Lock()
	data, young := x.young[k]
	if !young {
		data = x.old[k]
	}
	x.mu.Unlock()
	if data == nil && x.dir != "" {
		data = store.ReadCached(x.path(k))
	}
	if data != nil && !young {
		x.remember(k, data)
	}
	return data
}

func (x *Index) remember(k key, data []byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.youngBytes += len(data) + 200
	if x.youngBytes > generationBytes {
		x.young, x.old, x.youngBytes = map[key][]byte{}, x.young, len(data)
	}
	x.young[k] = data
}

// put keeps an entry, which must not be empty.
func (x *Index) put(k key, data []byte) {
	x.remember(k, data)
	if x.dir == "" || x.Unsaved() != nil {
		return
	}
	if err := store.WriteCached(x.path(k), data); err != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.unsaved = err
	}
}

// deriver turns a file's content into an entry. One goroutine uses it at a time.
type deriver func(path, text string) []byte

// entries returns the entry of each file of s. A file whose content is missing is
// named, and gets the entry of an empty one.
func (x *Index) entries(ctx context.Context, s *snapshot.Snapshot, kind string, newDeriver func() deriver) (all [][]byte, missing []string, err error) {
	keyOf := func(f snapshot.File) key {
		k := key{kind: kind, hash: f.Blob}
		if l := scan.LanguageOf(f.Path); l != nil {
			k.language = l.Suffixes[0]
		}
		return k
	}
	all = make([][]byte, len(s.Files))
	lookUp := func() (absent []snapshot.File, places []int) {
		for i, f := range s.Files {
			if all[i] != nil || f.Blob == "" {
				continue
			}
			if all[i] = x.get(keyOf(f)); all[i] == nil {
				absent, places = append(absent, f), append(places, i)
			}
		}
		return absent, places
	}
	if absent, places := lookUp(); len(absent) > 0 {
		if !x.deriving.TryLock() {
			x.deriving.Lock()
			absent, places = lookUp()
		}
		err = derive(ctx, s, absent, newDeriver, func(i int, entry []byte) {
			all[places[i]] = entry
			x.put(keyOf(absent[i]), entry)
		})
		x.deriving.Unlock()
	}
	for i, f := range s.Files {
		if all[i] == nil {
			all[i], missing = newDeriver()(f.Path, ""), append(missing, f.Path)
		}
	}
	return all, missing, err
}

// derive reads the files and makes their entries on every core.
func derive(ctx context.Context, s *snapshot.Snapshot, files []snapshot.File, newDeriver func() deriver, keep func(i int, entry []byte)) error {
	type content struct {
		index int
		data  []byte
	}
	queue := make(chan content, 16)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			entryOf := newDeriver()
			for c := range queue {
				keep(c.index, entryOf(files[c.index].Path, string(c.data)))
			}
		})
	}
	defer workers.Wait()
	defer close(queue)
	return s.Read(ctx, files, func(i int, data []byte) { queue <- content{i, data} })
}
