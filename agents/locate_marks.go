package agents

import (
	"errors"
	"fmt"

	"drydock/internal/patch"
)

const marksKey = "patched-files"

type storedMarks struct {
	Version int         `json:"version"`
	Files   patch.Marks `json:"files"`
}

// rememberMarks notes what the files were like that a repair changes. A resumed run
// reads the project anew, and could not tell otherwise.
func (s Setup) rememberMarks(r Result) error {
	if !r.Repaired || s.Memory == nil {
		return nil
	}
	marks, err := patch.MarksOf([]byte(r.Patch), s.Task.Tree)
	if err != nil {
		s.log().Warn("the repair cannot be applied", "error", err)
		return nil
	}
	return s.Memory.Save(marksKey, storedMarks{recordVersion, marks})
}

// PatchedFiles returns the marks of the files that the repair in a bug's Memory changes.
func PatchedFiles(m Memory) (patch.Marks, error) {
	var stored storedMarks
	switch found, err := m.Load(marksKey, &stored); {
	case err != nil:
		return nil, err
	case !found:
		return nil, errors.New("the run does not say what the files were like when they were repaired")
	case stored.Version != recordVersion:
		return nil, fmt.Errorf("stored %s has format %d, not %d", marksKey, stored.Version, recordVersion)
	}
	return stored.Files, nil
}
