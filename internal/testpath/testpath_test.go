package testpath

import "testing"

// These answers go into locks and verdicts, so a change here is a change of behaviour.
func TestAnswers(t *testing.T) {
	type answers struct {
		likely, certain, module bool
		root, guardedRoot       string
	}
	for file, want := range map[string]answers{
		"shop/cart.py":             {},
		"contest/latest.py":        {},
		"setup.py":                 {likely: true},
		"conftest.py":              {likely: true, certain: true},
		"jinja2/tests.py":          {likely: true, module: true},
		"tqdm/tests/tests_main.py": {true, true, true, "tqdm/tests", "tqdm/tests"},
		"tests/unit/helpers.py":    {likely: true, root: "tests", guardedRoot: "tests"},
		"tests/data.txt":           {root: "tests", guardedRoot: "tests"},
		"UnitTests/a/b_test.py":    {true, true, true, "UnitTests", ""},
		"app/testing/test_a.py":    {true, true, true, "", "app/testing"},
	} {
		if got := (answers{Likely(file), Certain(file), IsModule(file), Root(file), GuardedPythonRoot(file)}); got != want {
			t.Errorf("%s: got %+v, want %+v", file, got, want)
		}
	}
	for file, want := range map[string]answers{
		"src/main/java/a/test/A.java":    {},
		"core/src/test/java/A.java":      {likely: true, certain: true, guardedRoot: "core/src/test"},
		"src/integrationTest/a/A.java":   {likely: true, guardedRoot: "src/integrationTest"},
		"module/tests/org/TestCart.java": {guardedRoot: "module/tests"},
	} {
		if got := (answers{likely: Likely(file), certain: Certain(file), guardedRoot: GuardedJavaRoot(file)}); got != want {
			t.Errorf("%s: got %+v, want %+v", file, got, want)
		}
	}
}
