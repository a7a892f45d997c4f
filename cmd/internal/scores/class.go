package scores

import "slices"

// Class says whether a file that the fix changes can be found before the fix.
type Class string

// The classes. Only files of the first two can be found.
const (
	Exists     Class = "exists_before_fix"
	Deleted    Class = "deleted_by_fix"
	Added      Class = "added_by_fix"
	Unresolved Class = "missing_unresolved"
	// APIError means that a commit could not be listed, so the class is not known.
	APIError Class = "api_error"
)

// Classes lists every class.
var Classes = []Class{Exists, Deleted, Added, Unresolved, APIError}

// Localizable reports whether a ranker can find a file of the class.
func (c Class) Localizable() bool { return c == Exists || c == Deleted }

// Localizable lists the true files that a ranker can find, by path.
func Localizable(truth map[string]Class) []string {
	var paths []string
	for p, class := range truth {
		if class.Localizable() {
			paths = append(paths, p)
		}
	}
	slices.Sort(paths)
	return paths
}

// Coverage is the share of true files that can be found.
type Coverage struct {
	// Raw is over all of them, Available over those whose class is known, and
	// Localizable over those of the latter that the fix does not add.
	Raw         float64 `json:"raw_coverage"`
	Available   float64 `json:"available_corpus_coverage"`
	Localizable float64 `json:"localizable_coverage"`
}

// CoverageOf measures one bug.
func CoverageOf(truth map[string]Class) Coverage {
	n := map[Class]int{}
	for _, class := range truth {
		n[class]++
	}
	found, known := n[Exists]+n[Deleted], len(truth)-n[APIError]
	return Coverage{ratio(found, len(truth)), ratio(found, known), ratio(found, known-n[Added])}
}
