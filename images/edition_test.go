package images

import (
	"fmt"
	"testing"

	"drydock/images/lock"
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
