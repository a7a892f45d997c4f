// Package lock reads and writes drydock.lock, which says exactly what each bug was
// judged in. It needs no engine.
package lock

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"

	"drydock/internal/store"
	"drydock/internal/text"
	"drydock/sandbox"
	"drydock/sandbox/judge"
)

const (
	// Name is the usual name of a lock, and that of the one in a run's folder.
	Name    = "drydock.lock"
	version = 1
)

// File is a lock. The zero value is an empty one.
type File struct {
	bugs   map[string]Bug
	layers map[digest.Digest]Layer
}

// stored is a lock as it is written. A layer stands once, however many bugs have it.
type stored struct {
	Version int     `json:"version"`
	Bugs    []Bug   `json:"bugs"`
	Layers  []Layer `json:"layers"`
}

// Bug is one bug's environment. One that can have no image has only a reason, in Admission.
type Bug struct {
	ID       string `json:"bug"`
	Language string `json:"language"`
	// Dataset is the commit of the dataset, and Commit that of the Source.
	Dataset string `json:"dataset_revision,omitempty"`
	Source  string `json:"source,omitempty"`
	Commit  string `json:"source_commit,omitempty"`
	Inputs  Inputs `json:"inputs,omitempty"`

	Platform string `json:"platform,omitempty"`
	// Base names the base image, and BaseDigest is the digest that it was pulled as.
	Base       string        `json:"base,omitempty"`
	BaseDigest digest.Digest `json:"base_digest,omitempty"`
	Runtime    string        `json:"runtime,omitempty"`
	// ASCII is set for an image with the C locale.
	ASCII bool `json:"c_locale,omitempty"`
	// Edition numbers the state of Drydock's own build files. Zero stands for the first.
	Edition int `json:"edition,omitempty"`
	// Image is the ID, which is the digest of the configuration. Layers start with the base.
	Image  digest.Digest   `json:"image,omitempty"`
	Layers []digest.Digest `json:"layers,omitempty"`
	Notes  []string        `json:"notes,omitempty"`

	Conditions Conditions       `json:"admitted_under,omitzero"`
	Admission  *judge.Admission `json:"admission"`
}

// Conditions are the settings that an admission holds for.
type Conditions struct {
	sandbox.Limits
	Runs int `json:"runs"`
	// Timeout, in seconds, is kept only for a bug that was not admitted, as it may be why.
	Timeout float64 `json:"timeout,omitempty"`
}

// Add puts a bug and its layers in the lock, in place of any bug with that ID.
func (f *File) Add(bug Bug, layers []Layer) {
	if f.bugs == nil {
		f.bugs, f.layers = map[string]Bug{}, map[digest.Digest]Layer{}
	}
	f.bugs[bug.ID] = bug
	for _, layer := range layers {
		f.layers[layer.Digest] = layer
	}
}

// Merge adds all bugs of another lock.
func (f *File) Merge(other *File) {
	for _, bug := range other.bugs {
		f.Add(bug, other.Layers(bug))
	}
}

// Bug returns the bug with this ID.
func (f *File) Bug(id string) (Bug, bool) {
	bug, ok := f.bugs[id]
	return bug, ok
}

// Bugs returns all bugs, in the order of their IDs.
func (f *File) Bugs() []Bug {
	return slices.SortedFunc(maps.Values(f.bugs), func(a, b Bug) int { return CompareIDs(a.ID, b.ID) })
}

// Layers returns those of a bug of this lock.
func (f *File) Layers(bug Bug) []Layer {
	layers := make([]Layer, len(bug.Layers))
	for i, d := range bug.Layers {
		layers[i] = f.layers[d]
	}
	return layers
}

// CompareIDs puts bug 2 before bug 10.
func CompareIDs(a, b string) int {
	return cmp.Or(slices.CompareFunc(strings.Split(a, ":"), strings.Split(b, ":"), func(a, b string) int {
		x, errX := strconv.ParseUint(a, 10, 63)
		y, errY := strconv.ParseUint(b, 10, 63)
		switch {
		case errX == nil && errY == nil:
			return cmp.Compare(x, y)
		case errX == nil:
			return -1
		case errY == nil:
			return 1
		}
		return cmp.Compare(a, b)
	}), cmp.Compare(a, b))
}

// Bytes returns the lock's text, which does not depend on the order in which it was filled.
func (f *File) Bytes() ([]byte, error) {
	s, seen := stored{Version: version, Bugs: append([]Bug{}, f.Bugs()...), Layers: []Layer{}}, map[digest.Digest]bool{}
	for _, bug := range s.Bugs {
		for _, layer := range f.Layers(bug) {
			if !seen[layer.Digest] {
				seen[layer.Digest], s.Layers = true, append(s.Layers, layer)
			}
		}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(s)
	return text.Bytes(), err
}

// Write replaces the file at path, atomically.
func (f *File) Write(path string) error {
	data, err := f.Bytes()
	if err != nil {
		return err
	}
	return store.Write(path, data)
}

// Read reads the lock at path.
func Read(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Parse reads a lock that may come from anyone.
func Parse(data []byte) (*File, error) {
	data = []byte(text.Decode(data))
	var s stored
	err := json.Unmarshal(data, &s)
	syntax, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	case s.Version > version:
		return nil, fmt.Errorf("the lock has version %d, and this Drydock reads up to %d; use a newer one", s.Version, version)
	case malformed && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		line := 1 + bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n"))
		return nil, fmt.Errorf("the lock is damaged at line %d (%w); get it again", line, err)
	case s.Version < 1 || s.Bugs == nil || s.Layers == nil && err == nil:
		return nil, errors.New("this is not a lock; `drydock images lock` writes one")
	case err != nil:
		return nil, fmt.Errorf("the lock is damaged (%w); get it again", err)
	}
	f := &File{bugs: map[string]Bug{}, layers: map[digest.Digest]Layer{}}
	for _, layer := range s.Layers {
		if err := layer.check(); err != nil {
			return nil, fmt.Errorf("the lock is damaged: the layer %.80q: %w", layer.Digest, err)
		}
		f.layers[layer.Digest] = layer
	}
	for _, bug := range s.Bugs {
		if err := f.check(bug); err != nil {
			return nil, fmt.Errorf("the lock is damaged: the bug %.80q: %w", bug.ID, err)
		}
		f.bugs[bug.ID] = bug
	}
	return f, nil
}

var bugID = regexp.MustCompile(`^[a-z0-9]+:[^/\\\pC]{1,200}$`)

// ValidID reports whether a name from elsewhere can be a bug's ID, and so part of a file's name.
func ValidID(id string) bool { return bugID.MatchString(id) }

func (f *File) check(bug Bug) error {
	_, twice := f.bugs[bug.ID]
	switch {
	case !ValidID(bug.ID):
		return errors.New("that is no bug's ID")
	case twice:
		return errors.New("it is listed twice")
	case bug.Admission == nil:
		return errors.New("it has no admission record")
	case bug.Admission.Admitted && (bug.Image == "" || len(bug.Admission.Tests) == 0 || len(bug.Admission.Triggers) == 0):
		return errors.New("it is admitted without an image, tests or triggers")
	case bug.Image == "":
		return nil
	case !isSHA256(bug.Image) || bug.BaseDigest != "" && !isSHA256(bug.BaseDigest):
		return errors.New("its image or base has no SHA-256 digest")
	case len(bug.Layers) == 0 || len(bug.Inputs) == 0:
		return errors.New("it has no layers or no inputs")
	}
	for _, d := range bug.Layers {
		if _, ok := f.layers[d]; !ok {
			return fmt.Errorf("its layer %.80q is not described", d)
		}
	}
	return nil
}

func isSHA256(d digest.Digest) bool { return d.Validate() == nil && d.Algorithm() == digest.SHA256 }
