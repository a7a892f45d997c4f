package images

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/identity"

	"drydock/images/lock"
)

func TestARebuiltLayerHasOnlyLockedPackages(t *testing.T) {
	a, b := " "+digest.FromString("a").String(), " "+digest.FromString("b").String()
	want := &lock.Layer{Contents: lock.Contents{Packages: []string{"maven g:lib 1" + a, "pip six 1.15.0" + a, "pip/build cython 3.0" + b}, Notes: []string{"a note"}}}
	const complete = "a note\n"
	for _, c := range []struct{ installed, err, notes string }{
		{"maven g:lib 1" + a + "\npip six 1.15.0" + a + b, "", complete},
		{"pip six 1.15.0" + a, "", ""},
		{"pip six 1.16.0" + a, "six 1.16.0 in place of 1.15.0", ""},
		{"pip six 1.15.0" + b, "six 1.15.0 with another hash", ""},
		{"maven g:lib 1" + a + b, "g:lib 1 with another hash", ""},
		{"pip/build wheel 1" + a, "wheel 1, which is not locked", ""},
	} {
		l := &layer{records: map[string]string{"installed": c.installed}}
		err := l.conform("the layer", want)
		if (err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) || l.records["notes"] != c.notes {
			t.Errorf("%q gives %v and the notes %q, want %q and %q", c.installed, err, l.records["notes"], c.err, c.notes)
		}
	}
}

func TestPruningABugLeavesWhatOthersNeed(t *testing.T) {
	var stock []*stored
	// Each letter is a layer.
	for _, entry := range strings.Fields("python:p tools:pc packages:pd tools:pdc packages:pde tree:pdet bug:pdetr tree:pdu bug:pdur packages:pf") {
		kind, layers, _ := strings.Cut(entry, ":")
		s := &stored{id: layers, kind: kind, sizes: make([]int64, len(layers))}
		for _, layer := range layers {
			s.chains = append(s.chains, digest.FromString(string(layer)))
		}
		identity.ChainIDs(s.chains)
		stock = append(stock, s)
	}
	for chosen, want := range map[string]string{"pdetr": "pdetr pde pdet", "pdetr pdur": "pdetr pdur pd pdc pde pdet pdu"} {
		var got []string
		for _, s := range onlyFor(stock, func(s *stored) bool { return strings.Contains(chosen, s.id) }) {
			got = append(got, s.id)
		}
		if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAHeldImageCannotBeSeized(t *testing.T) {
	h := newHolds(t.TempDir())
	if err := h.add(t.Context(), "drydock:bug-1"); err != nil {
		t.Fatal(err)
	}
	if _, ok := seize(h.dir, []string{"drydock:bug-2", "drydock:bug-1"}); ok {
		t.Fatal("it was seized")
	}
	h.release()
	release, ok := seize(h.dir, []string{"drydock:bug-2", "drydock:bug-1"})
	if !ok {
		t.Fatal("it is still held")
	}
	release()
}
