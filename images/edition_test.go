package images

import (
	"testing"

	"drydock/images/lock"
)

// If this fails for the present edition and that has been released, add a new one as
// docs/architecture.md describes. The digest of a released edition never changes.
func TestEditionsAreAsTheyWereReleased(t *testing.T) {
	digests := map[int]string{
		1: "51dfca21091b39cfb90acf61ebefd715d7d7d59d57dc0e220c005ea68ffbd38e",
		2: "37935d942686e6b830dba86ce3c2e18f769a443f5b2d5f22c4bf196dabc8228b",
	}
	for n := 1; n <= edition; n++ {
		if got := editions()[n].Digest(); got != digests[n] {
			t.Errorf("edition %d has the digest %s, want %s", n, got, digests[n])
		}
	}
}

func TestARebuildTakesItsLocksEdition(t *testing.T) {
	for written, want := range map[int]int{0: 1, 1: 1, edition: edition, edition + 1: edition, -1: 1} {
		w := &work{pin: &pin{Bug: lock.Bug{Edition: written}}}
		if w.sources().Digest() != editions()[want].Digest() {
			t.Errorf("a lock of edition %d is not rebuilt with edition %d", written, want)
		}
	}
	if new(work).sources().Digest() != editions()[edition].Digest() {
		t.Error("a build without a lock does not use the present edition")
	}
}
