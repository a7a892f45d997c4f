package pyproj

import "testing"

func TestAValueGoesOnAfterBlankLinesAndComments(t *testing.T) {
	file := parseINI("[testenv]\ndeps =\n  mock\n\n  pytest>=3\n# Only for the slow tests.\n  numpy\n")
	if got, want := file.value("testenv", "deps"), "mock pytest>=3 numpy"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
