package images

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/store"
)

const stateVersion = 1

// State is what the last Prepare of a bug found.
type State struct {
	Image    string `json:"image"`
	Runtime  string `json:"runtime"`
	Admitted bool   `json:"admitted"`
	Reason   string `json:"reason,omitempty"`
}

type stateRecord struct {
	Version int    `json:"version"`
	Bug     string `json:"bug,omitempty"`
	State
	// Images lists all that have been made for the bug, on any runtime and of any earlier source.
	Images []string `json:"images,omitempty"`
	// Key identifies the recipe, and Refused says why other runtimes were not taken.
	Key     string   `json:"key"`
	Refused []string `json:"refused,omitempty"`
	// Additions are those that the recipe turned out to need.
	Additions []addition `json:"additions,omitempty"`
}

// LastState returns what was last found for a bug with this cache. It needs no engine.
func LastState(cacheDir, bugID string) (State, bool) {
	record, ok := readState(cacheDir, bugID)
	return record.State, ok
}

// Known returns the IDs of the bugs that have a state in this cache.
func Known(cacheDir string) (ids []string) {
	for _, record := range readStates(cacheDir) {
		ids = append(ids, record.Bug)
	}
	return ids
}

func statePath(cacheDir, bugID string) string {
	return filepath.Join(cacheDir, "bugs", bench.FileName(bugID)+".json")
}

func readState(cacheDir, bugID string) (stateRecord, bool) {
	var record stateRecord
	if err := store.ReadJSON(statePath(cacheDir, bugID), &record); err != nil || record.Version != stateVersion {
		return stateRecord{}, false
	}
	return record, true
}

// maxRemembered bounds stateRecord.Images.
const maxRemembered = 200

// remember completes a record from the environment, and stores it unless it is the last one.
func (w *work) remember(env *Environment, last, record stateRecord) error {
	record.Version, record.Bug, record.Images = stateVersion, w.bug.ID, slices.Clone(last.Images)
	record.State = State{Image: env.Image, Runtime: env.Runtime, Admitted: env.Admission.Admitted, Reason: env.Admission.Reason}
	for _, id := range append(w.tried, env.Image) {
		if id != "" && !slices.Contains(record.Images, id) {
			record.Images = append(record.Images, id)
		}
	}
	if record.Images = record.Images[max(len(record.Images)-maxRemembered, 0):]; reflect.DeepEqual(last, record) {
		return nil
	}
	return store.WriteJSON(statePath(w.opts.CacheDir, w.bug.ID), record)
}

// readStates returns the records of all bugs.
func readStates(cacheDir string) []stateRecord {
	var records []stateRecord
	entries, _ := os.ReadDir(filepath.Join(cacheDir, "bugs"))
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".json")
		if record, ok := readState(cacheDir, name); ok {
			record.Bug = cmp.Or(record.Bug, name)
			records = append(records, record)
		}
	}
	return records
}
