package images

import (
	"fmt"
	"strings"
	"testing"

	"drydock/bench"
	"drydock/dockerfiles"
	"drydock/images/lock"
	"drydock/internal/tree"
)

// The digest of a released edition never changes. After a change in dockerfiles, `make edition`
// stores the way back to the last one.
func TestEditionsAreAsTheyWereReleased(t *testing.T) {
	digests := map[int]string{
		2: "d6ef994ef246794c9266c19d340c36ed8b2866b726ce8ccc5fbaf76ad7a80f28",
	}
	for n := oldestEdition; n < Edition; n++ {
		if got := sourcesOf(n).Digest(); got != digests[n] {
			t.Errorf("edition %d has the digest %s, want %s", n, got, digests[n])
		}
	}
}

// An image's ID follows from its steps' files alone. e2e compares the IDs of real images too.
func TestNoStepTakesAFileOfTheRunner(t *testing.T) {
	runner := dockerfiles.Folder("runner")
	for _, r := range []*bench.Recipe{
		{Language: bench.Python, Tree: tree.Tree{}, Python: &bench.PythonBuild{Rebuild: "make"}, Tests: bench.Tests{Driver: "pytest"}},
		{Language: bench.Java, Tree: tree.Tree{}, Java: &bench.JavaBuild{Tool: bench.Gradle}},
	} {
		for _, s := range append(toolchains[r.Language].steps(Edition, r), commandStep(Edition, r, variant{})) {
			for name, file := range (&work{Builder: New(nil, nil, Options{})}).stepFiles(s.Script, s.Files) {
				if file.Mode == 0 {
					t.Errorf("%s takes %s, which is not among the edition's files", s.Name, name)
				}
				for path, own := range runner {
					if string(own.Data) == string(file.Data) {
						t.Errorf("%s takes runner/%s as %s", s.Name, path, name)
					}
				}
			}
		}
	}
}

func TestTheEditionThatWasNeverReleasedIsRefused(t *testing.T) {
	for _, c := range []struct {
		run  int
		lock *pin
		want string
	}{
		{0, &pin{Bug: lock.Bug{Image: "sha256:1"}}, "the lock of b is of image edition 1"},
		{0, &pin{Bug: lock.Bug{Image: "sha256:1", Edition: 1}}, "the lock of b is of image edition 1"},
		{RecordedEdition(0), nil, "the run of b is of image edition 1"},
		{0, &pin{Bug: lock.Bug{Image: "sha256:1", Edition: 2}}, "<nil>"},
		{0, &pin{}, "<nil>"},
	} {
		w := New(nil, nil, Options{Edition: c.run}).newWork(&bench.Bug{ID: "b"})
		if err := w.checkEdition(c.lock); !strings.HasPrefix(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestABuildTakesTheEditionThatIsAskedFor(t *testing.T) {
	check := func(what string, w *work, want int) {
		if w.sources().Digest() != sourcesOf(want).Digest() {
			t.Errorf("%s is not built with edition %d", what, want)
		}
	}
	usual := New(nil, nil, Options{})
	check("a new image", &work{Builder: usual}, Edition)
	check("an image of an old run", &work{Builder: New(nil, nil, Options{Edition: 2})}, 2)
	for recorded, want := range map[int]int{2: 2, Edition: Edition, Edition + 1: Edition} {
		check(fmt.Sprint("a lock of edition ", recorded), &work{Builder: usual, pin: &pin{Bug: lock.Bug{Edition: recorded}}}, want)
	}
}
