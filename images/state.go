package images

import (
	"path/filepath"
	"reflect"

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
	Version int `json:"version"`
	State
	// Key identifies the recipe, and Refused says why other runtimes were not taken.
	Key     string   `json:"key"`
	Refused []string `json:"refused,omitempty"`
}

// LastState returns what was last found for a bug with this cache. It needs no engine.
func LastState(cacheDir, bugID string) (State, bool) {
	record, ok := readState(cacheDir, bugID)
	return record.State, ok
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

func writeState(cacheDir, bugID string, last, record stateRecord) error {
	if record.Version = stateVersion; reflect.DeepEqual(last, record) {
		return nil
	}
	return store.WriteJSON(statePath(cacheDir, bugID), record)
}
