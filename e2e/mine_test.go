//go:build integration

package e2e

import (
	"os"
	"testing"

	"drydock/internal/gitcache/gittest"
)

func TestMiningKeepsTheCommitsThatFixABugAndResumes(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	commit := func(source, tests string) string {
		return gittest.Commit(t, u.path("kit"), map[string]string{"kit.py": source, "tests/test_kit.py": "import kit\n" + tests})
	}
	const testA, testB = "def test_a(): assert kit.A == 1\n", "def test_b(): assert kit.B == 2\n"
	commit("A = 0\n", "def test_any(): assert kit.A >= 0\n")
	first := commit("A = 1\n", testA)
	commit("A = 1  # one\n", "# more\n"+testA)
	second := commit("A = 1\nB = 2\n", testA+testB)
	commit("A = 1\nB = 2\nC = 3\n", testA+testB)

	one := u.run(0, "mine", "kit", "--out", "bugs", "-n", "1", "--json").lines("commit", "kept")
	equal(t, "with -n 1", column(one, "kept"), []string{"false", "true"})
	equal(t, "the reason", one[0]["reason"], any("it changes no test"))
	before := files(t, u.path("bugs", "kit-"+second[:8]))
	u.run(0, "mine", "kit", "--out", "bugs").says("no test fails without the reference fix", "Kept 2 bugs in bugs, of 3 commits tried")
	equal(t, "the first bug, afterwards", files(t, u.path("bugs", "kit-"+second[:8])), before)

	u.run(0, "images", "lock", "bugs")
	equal(t, "gold", column(u.outcomes(0, "bugs", []string{"gold"}, "--lock", "drydock.lock"), "outcome"), []string{"plausible", "plausible"})
	must(t, os.RemoveAll(u.path("bugs", "kit-"+first[:8])))
	u.run(0, "mine", "kit", "--out", "bugs").says("its folder was deleted", "Kept 1 bug")
}
