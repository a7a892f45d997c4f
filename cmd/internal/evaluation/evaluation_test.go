package evaluation

import (
	"slices"
	"testing"

	"drydock/agents/localize"
	"drydock/bench/reports"
)

func TestDottedLabelsMatchAtAFolder(t *testing.T) {
	paths := []string{"src/xorg/a/B.java", "src/org/a/AB.java", "core-1.2/org/a/B.java", "top/C.java"}
	for name, want := range map[string]string{"org.a.B.java": paths[2], "core-1.2.org.a.B.java": paths[2], "top.C.java": paths[3], "op.C.java": ""} {
		if got := find(reports.Label{Path: name, Dotted: true}, paths); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestInjectedFilesLandAnywhere(t *testing.T) {
	place := func(seed uint64, bug string) int {
		files := inject(make([]localize.Candidate, 3), []localize.Candidate{{Path: "true"}}, seed, bug)
		return slices.IndexFunc(files, func(f localize.Candidate) bool { return f.Path == "true" })
	}
	var counts [4]int
	for i := range 400 {
		bug := string(rune('a' + i))
		if counts[place(42, bug)]++; place(7, bug) != place(7, string(rune('a'+i))) {
			t.Fatal("a seed gave two places")
		}
	}
	if slices.Min(counts[:]) < 70 {
		t.Errorf("the places were taken %v times", counts)
	}
}
