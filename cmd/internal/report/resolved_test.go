package report

import "testing"

func TestOnlyAnInstanceLosesItsDatasetInSWEBenchsFiles(t *testing.T) {
	for bug, want := range map[string]string{
		"swebench-lite:acme__till-1": "acme__till-1",
		"project:acme__till-1":       "project:acme__till-1",
		"bugsinpy:tqdm:1":            "bugsinpy:tqdm:1",
	} {
		if got := InstanceID(bug); got != want {
			t.Errorf("%s: got %q, want %q", bug, got, want)
		}
	}
}
