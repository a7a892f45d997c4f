// Package runs keeps a run's folder: what was asked for, each result the moment it
// exists, and a summary derived from them. Every file has a version and is written
// atomically, and one process at a time holds the folder.
package runs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"drydock/internal/store"
)

// Version is that of every file in a run folder.
const Version = 1

const (
	manifestFile = "run.json"
	summaryFile  = "summary.json"
	logFile      = "debug.log"
	lockFile     = ".lock"
	inputsDir    = "inputs"
)

// ErrRefused marks a folder that cannot be used as asked, through no fault of the machine.
var ErrRefused = errors.New("the run folder is refused")

type refusal string

func (r refusal) Error() string        { return string(r) }
func (r refusal) Is(target error) bool { return target == ErrRefused }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// Manifest is run.json: all that is needed to go on with a run.
type Manifest struct {
	Version int `json:"version"`
	// Drydock is the version of the program that began the run.
	Drydock  string    `json:"drydock"`
	Command  string    `json:"command"`
	Strategy string    `json:"strategy,omitempty"`
	Started  time.Time `json:"started"`
	// Selectors are as the user gave them, and Bugs the full IDs that they led to.
	Selectors []string `json:"selectors"`
	Bugs      []string `json:"bugs"`
	// Projects gives the folder of each bug that has one.
	Projects map[string]string `json:"projects,omitempty"`
	Seed     int64             `json:"seed"`
	Models   []Model           `json:"models"`
	// Settings, Patches and Engine are stored as they are given.
	Settings json.RawMessage `json:"settings"`
	Patches  json.RawMessage `json:"patches,omitempty"`
	Engine   json.RawMessage `json:"engine,omitempty"`
	// Warnings say what the engine could not enforce, whenever the run was worked on.
	Warnings []string `json:"warnings"`
	// Unjudged names the patches that were given but matched no selected bug.
	Unjudged []string `json:"unjudged,omitempty"`
	Resumed  []Resume `json:"resumed,omitempty"`
}

// Model is one column of a run. Runs without a model have one all the same.
type Model struct {
	Name string `json:"name"`
	// Folder holds its results. Begin chooses it.
	Folder string          `json:"folder"`
	Digest string          `json:"digest,omitempty"`
	Info   json.RawMessage `json:"info,omitempty"`
}

// Resume records one time that the run was taken up again.
type Resume struct {
	At      time.Time `json:"at"`
	Drydock string    `json:"drydock"`
}

// Run is a run folder that this process holds.
type Run struct {
	// Dir is absolute.
	Dir      string
	Manifest Manifest

	lock  *flock.Flock
	begun bool
	// made lists the folders that Create made, deepest first.
	made []string
}

// Create takes dir for a new run. Until Begin, Close leaves nothing behind.
func Create(dir string) (*Run, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := &Run{Dir: dir}
	for d := dir; !exists(d) && d != filepath.Dir(d); d = filepath.Dir(d) {
		r.made = append(r.made, d)
	}
	ours := exists(r.path(lockFile))
	if !ours && !exists(r.path(manifestFile)) {
		if err := r.checkFree(inputsDir, summaryFile, logFile); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, unwritable(dir, err)
	}
	if err := r.hold(); err != nil {
		return nil, err
	}
	if exists(r.path(manifestFile)) {
		_ = r.lock.Close()
		return nil, refuse("%s holds another run; go on with it by --resume %[1]s, or choose another --out", dir)
	}
	return r, nil
}

// Open takes up the run in dir again.
func Open(dir string) (*Run, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if filepath.Base(dir) == manifestFile {
		dir = filepath.Dir(dir)
	}
	r := &Run{Dir: dir, begun: true}
	if !exists(dir) {
		return nil, refuse("there is no run to resume: %s does not exist; start the run with its first command", dir)
	}
	if !exists(r.path(lockFile)) && !exists(r.path(manifestFile)) {
		return nil, refuse("there is no run to resume: %s has no %s; name a run's folder, or start the run with its first command", dir, manifestFile)
	}
	if err := r.hold(); err != nil {
		return nil, err
	}
	found, err := readFile(r.path(manifestFile), &r.Manifest)
	if err == nil && !found {
		err = refuse("there is no run to resume: %s was stopped before it wrote %s, so nothing was done; start the run with its first command", dir, manifestFile)
	}
	if err == nil {
		err = r.Manifest.check(r.path(manifestFile))
	}
	if err != nil {
		_ = r.lock.Close()
		return nil, err
	}
	r.removeUnfinished()
	return r, nil
}

func (m *Manifest) check(path string) error {
	ok := len(m.Models) > 0 && len(m.Bugs) > 0
	for _, model := range m.Models {
		ok = ok && model.Folder == safeName(model.Folder)
	}
	if !ok {
		return refuse("%s is damaged: its bugs or models are not usable", path)
	}
	return nil
}

func (r *Run) hold() error {
	r.lock = flock.New(r.path(lockFile), flock.SetPermissions(0o644))
	held, err := r.lock.TryLock()
	if err != nil {
		return unwritable(r.Dir, err)
	}
	if !held {
		return refuse("another Drydock process is working in %s; wait for it to end", r.Dir)
	}
	return nil
}

func unwritable(dir string, err error) error {
	if err = store.Explain(err); errors.Is(err, store.ErrDiskFull) {
		return err
	}
	return fmt.Errorf("cannot write to the run folder %s (%w); choose another with --out", dir, err)
}

// checkFree refuses a folder in which the run would write over the user's files.
func (r *Run) checkFree(names ...string) error {
	for _, name := range names {
		if exists(r.path(name)) {
			return refuse("%s already holds %s, which the run would write to; choose another --out", r.Dir, name)
		}
	}
	return nil
}

// removeUnfinished removes the files that a killed process was writing.
func (r *Run) removeUnfinished() {
	dirs := []string{"."}
	for _, m := range r.Manifest.Models {
		dirs = append(dirs, m.Folder, m.Folder+"/*"+stepsSuffix)
	}
	for _, dir := range dirs {
		names, _ := fs.Glob(os.DirFS(r.Dir), filepath.Join(dir, store.TempPrefix+"*"))
		for _, name := range names {
			_ = os.Remove(r.path(name))
		}
	}
}

// Begin writes run.json. From then on the run can be resumed.
func (r *Run) Begin(m Manifest) error {
	m.Version = Version
	taken := map[string]bool{manifestFile: true, summaryFile: true, logFile: true, inputsDir: true}
	for i, model := range m.Models {
		folder := safeName(model.Name)
		for n := 2; taken[strings.ToLower(folder)]; n++ {
			folder = fmt.Sprintf("%s_%d", safeName(model.Name), n)
		}
		if err := r.checkFree(folder); err != nil {
			return err
		}
		taken[strings.ToLower(folder)], m.Models[i].Folder = true, folder
	}
	r.Manifest = m
	err := r.Save()
	r.begun = err == nil
	return err
}

// Save writes r.Manifest.
func (r *Run) Save() error { return store.WriteJSON(r.path(manifestFile), r.Manifest) }

// InputsDir is the place for copies of inputs that cannot be read again.
func (r *Run) InputsDir() string { return r.path(inputsDir) }

// OpenLog opens debug.log for appending.
func (r *Run) OpenLog() (*os.File, error) {
	f, err := os.OpenFile(r.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	return f, store.Explain(err)
}

// Close releases the folder.
func (r *Run) Close() error {
	if !r.begun {
		_ = os.RemoveAll(r.InputsDir())
		for _, path := range append([]string{r.path(logFile), r.path(lockFile)}, r.made...) {
			_ = os.Remove(path) // A folder that is not empty stays.
		}
	}
	return r.lock.Close()
}

func (r *Run) path(parts ...string) string { return filepath.Join(r.Dir, filepath.Join(parts...)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readFile decodes a versioned file into v, and reports whether it was there.
func readFile(path string, v any) (bool, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, decode(path, data, v)
}

func decode(path string, data []byte, v any) error {
	var head struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(data, &head)
	switch {
	case err != nil:
	case head.Version > Version:
		return refuse("%s has format version %d, and this Drydock reads up to %d; use a newer Drydock", path, head.Version, Version)
	case head.Version < 1:
		err = errors.New("it has no version")
	default:
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return damaged(path, err)
	}
	return nil
}

func damaged(path string, err error) error {
	if filepath.Base(path) == manifestFile {
		return refuse("%s is damaged or is not Drydock's (%v); restore it, or start a new run", path, err)
	}
	return refuse("%s is damaged (%v); delete it to have its work done again", path, err)
}
