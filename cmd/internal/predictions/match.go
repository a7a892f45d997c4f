package predictions

import (
	"path/filepath"
	"strings"

	"drydock/bench"
	"drydock/bench/swebench"
)

// Bugs are the bugs that patches are matched to.
type Bugs struct {
	// Selected holds full IDs.
	Selected []string
	// Normalize turns another spelling of a dataset's bug into its full ID.
	Normalize func(name string) (id string, ok bool)
}

// matcher finds the bug that a name stands for.
type matcher struct {
	Bugs
	spellings map[string]string
}

func newMatcher(bugs Bugs) *matcher {
	m := &matcher{Bugs: bugs, spellings: map[string]string{}}
	for _, id := range bugs.Selected {
		m.spellings[strings.ToLower(id)] = id
		m.spellings[strings.ToLower(bench.FileName(id))] = id
		// Predictions name an instance of SWE-bench without its dataset.
		if dataset, name, _ := strings.Cut(id, ":"); dataset == "project" || swebench.IsInstance(name) {
			m.spellings[strings.ToLower(name)] = id
		}
	}
	return m
}

func (m *matcher) selected(id string) bool { return m.spellings[strings.ToLower(id)] == id && id != "" }

// name returns the full ID of the bug with that name, selected or not, or "".
func (m *matcher) name(name string) string {
	if id, ok := m.spellings[strings.ToLower(name)]; ok {
		return id
	}
	if m.Normalize != nil {
		if id, ok := m.Normalize(name); ok {
			return id
		}
	}
	return ""
}

// path is name for a file. It tries the file's name, the folders above it, ever shorter
// starts of the name ("Lang-1.try2"), then pairs of folders ("Lang/1"). A selected
// bug goes before one that is not.
func (m *matcher) path(path string) string {
	parts := strings.Split(filepath.ToSlash(strings.TrimSuffix(path, filepath.Ext(path))), "/")
	stem := parts[len(parts)-1]
	var names []string
	for i := len(parts) - 1; i >= 0; i-- {
		names = append(names, parts[i])
	}
	for cut := strings.LastIndexAny(stem, "._- "); cut > 0; cut = strings.LastIndexAny(stem[:cut], "._- ") {
		names = append(names, stem[:cut])
	}
	for i := len(parts) - 1; i > 0; i-- {
		names = append(names, parts[i-1]+":"+parts[i])
	}
	other := ""
	for _, name := range names {
		id := m.name(name)
		if m.selected(id) {
			return id
		}
		if other == "" {
			other = id
		}
	}
	return other
}
