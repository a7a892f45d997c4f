package judge

import (
	"fmt"
	"strings"
	"sync/atomic"

	"drydock/bench"
	"drydock/internal/store"
)

// CasesDriver is the driver that runs a program on standard-input cases.
const CasesDriver = "cases"

// Subject is what patches are judged against: an image, its tree and its tests.
type Subject struct {
	ref      string
	recipe   *bench.Recipe
	language language
	cases    []bench.Case
	// key identifies all of the above, and the runner.
	key string
	// bytecode is the runner as this image's Python compiled it, once a container has said so.
	// It spares the later ones that work. No other image gets it, since it is the image's word.
	bytecode *atomic.Pointer[string]
	// hidden is set if the recipe has hidden tests. The subject's own recipe then has them in its tree.
	hidden *hiddenTests
	// untimed are the triggers that nobody has seen pass. It is set only while a patch is judged.
	untimed []string
}

// NewSubject describes the image with this ID, which the runtime knows as ref and
// which was built from the recipe.
func NewSubject(id, ref string, r *bench.Recipe) (Subject, error) {
	s := Subject{ref: ref, recipe: r, bytecode: new(atomic.Pointer[string])}
	var ok bool
	if s.language, ok = languages[r.Language]; !ok {
		return Subject{}, fmt.Errorf("patches in the language %q cannot be judged", r.Language)
	}
	if r.Tests.Cases != nil {
		var err error
		if s.cases, err = r.Tests.Cases(); err != nil {
			return Subject{}, err
		}
	}
	s.key = store.Key(version, runnerProgram().digest, id, r.Tree.Digest(), r.Tests, r.Env, s.importRoots(), s.cases)
	if r.Tests.Hidden != nil {
		return s.withHiddenTests()
	}
	return s, nil
}

func (s Subject) importRoots() []string {
	if s.recipe.Python == nil {
		return nil
	}
	return s.recipe.Python.Paths
}

// setup returns the first request to a container that tests with this driver.
func (s Subject) setup(driver string) setup {
	r := s.recipe
	u := setup{Driver: driver, Options: r.Tests.Options, Targets: r.Tests.Targets, Paths: s.importRoots(), Env: r.Env, Limit: warmSeconds}
	if r.Shared {
		for _, path := range r.Tree.Paths() {
			f := r.Tree[path]
			u.Files = append(u.Files, file{Path: path, Data: f.Data, Mode: uint32(f.Mode.Perm())})
		}
	}
	if s.hidden != nil {
		u.Files = append(u.Files, s.hidden.files...)
	}
	return u
}

// casesFor returns the cases that a selection names; nil selects all.
func (s Subject) casesFor(selected []string) []bench.Case {
	if selected == nil || s.cases == nil {
		return s.cases
	}
	wanted := setOf(selected)
	var cases []bench.Case
	for _, c := range s.cases {
		if wanted[c.Name] {
			cases = append(cases, c)
		}
	}
	return cases
}

// caseSeconds is the dataset's own limit for one test, or 0.
func (s Subject) caseSeconds() float64 {
	switch seconds := s.recipe.Tests.Options["case_seconds"].(type) {
	case float64:
		return seconds
	case int:
		return float64(seconds)
	}
	return 0
}

// everything is the name that stands for the whole suite, which can fail to load as a file can.
const everything = "."

// lineage returns the names that stand for a test: "d/f::C::t[1]" gives ., d, d/f, d/f::C,
// d/f::C::t and itself. The runner's function of that name must agree.
func lineage(test string) []string {
	base, _, _ := strings.Cut(test, "[")
	file, _, _ := strings.Cut(base, "::")
	names := []string{everything}
	for i, c := range file {
		if c == '/' {
			names = append(names, file[:i])
		}
	}
	for i := 0; ; i += 2 {
		next := strings.Index(base[i:], "::")
		if next < 0 {
			break
		}
		i += next
		names = append(names, base[:i])
	}
	names = append(names, base)
	if base != test {
		names = append(names, test)
	}
	return names
}

// fileOf returns the file that holds a test or, in Java, its class.
func fileOf(test string) string {
	file, _, _ := strings.Cut(test, "::")
	return file
}

// isSingleTest tells a test from a folder, a file or a Java class.
func isSingleTest(name string) bool { return strings.Contains(name, "::") }

// set is a set of test names or paths.
type set map[string]bool

func setOf(names []string) set {
	s := make(set, len(names))
	for _, name := range names {
		s[name] = true
	}
	return s
}

// groupsOf returns the tests and every name that stands for one of them.
func groupsOf(tests []string) set {
	s := set{}
	for _, test := range tests {
		for _, name := range lineage(test) {
			s[name] = true
		}
	}
	return s
}

// covers reports whether the set has the test or a name that stands for it.
func (s set) covers(test string) bool {
	for _, name := range lineage(test) {
		if s[name] {
			return true
		}
	}
	return false
}
