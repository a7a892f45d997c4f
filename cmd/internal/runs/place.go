package runs

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Place says where a run goes when the user names no folder.
type Place struct {
	// Base gets the results folder, unless Protected says that nothing may be
	// written there; then Cache does.
	Base, Cache string
	Protected   func(path string) bool
	// Name is the strategy and the models.
	Name []string
	Time time.Time
}

// CreateAt makes a new folder, results/<strategy>_<model>_<timestamp>, and takes it
// as Create does. Runs that start in the same second get different folders.
func CreateAt(p Place) (*Run, error) {
	parent := filepath.Join(p.Base, "results")
	if p.Protected(parent) {
		parent = filepath.Join(p.Cache, "results")
	}
	newParent := !exists(parent)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return nil, unwritable(parent, err)
	}
	name := safeName(strings.Join(p.Name, "_")) + "_" + p.Time.Format("20060102-150405")
	dir := filepath.Join(parent, name)
	for n := 2; ; n++ {
		err := os.Mkdir(dir, 0o755)
		if err == nil {
			break
		}
		if !os.IsExist(err) {
			return nil, unwritable(parent, err)
		}
		dir = filepath.Join(parent, fmt.Sprintf("%s-%d", name, n))
	}
	r, err := Create(dir)
	if err != nil {
		return nil, err
	}
	r.made = []string{dir}
	if newParent {
		r.made = append(r.made, parent)
	}
	return r, nil
}

const maxName = 120

var unsafeRun = regexp.MustCompile(`^\.|[^\pL\pN._+-]`)

// safeName spells a model's or a step's name as one file name.
func safeName(name string) string {
	safe := unsafeRun.ReplaceAllString(name, "_")
	if len(safe) > maxName || safe == "" {
		sum := sha256.Sum256([]byte(name))
		safe = fmt.Sprintf("%s_%x", strings.ToValidUTF8(safe[:min(len(safe), maxName-20)], ""), sum[:4])
	}
	return safe
}
