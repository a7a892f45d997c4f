//go:build integration

package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"
)

// awkwardTests are what admission must set aside, and two that pass only in the suite's order.
// test_unstable passes in the first run alone, as a flaky test might.
const awkwardTests = `import os, socket

import pytest

from cart.total import total

state = []


def test_needs_the_network():
    socket.create_connection(("127.0.0.1", %d), 1)


def test_unstable(request):
    assert any(item.name == "test_skipped" for item in request.session.items)


def test_crashes():
    os._exit(3)


@pytest.mark.skip(reason="not today")
def test_skipped():
    pass


def test_prepares():
    state.append(1)


def test_second_trigger_needs_its_neighbour():
    assert state and total(1, 1) == 2


def test_writes_among_the_tests():
    with open("tests/log.txt", "a") as log:
        log.write("x")
`

func TestAdmissionSetsUnfitTestsAsideByName(t *testing.T) {
	u := newUser(t, nil)
	u.env = append(u.env, "DRYDOCK_ADMISSION_RUNS=3")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	bug := u.copyCart(".", "cart")
	u.write("cart/project/tests/test_awkward.py", fmt.Sprintf(awkwardTests, listener.Addr().(*net.TCPAddr).Port))
	u.write("cart/project/tests/test_broken.py", "import absent\n")
	u.write("cart/project/tests/log.txt", "")

	built := u.run(0, "build", bug, "--json").lines("left_out", "unlisted")[0]
	equal(t, "admitted", built["admitted"], true)
	equal(t, "unlisted triggers", fmt.Sprint(built["unlisted"]), "[tests/test_awkward.py::test_second_trigger_needs_its_neighbour]")
	reasons := map[string]string{}
	for _, left := range built["left_out"].([]any) {
		test, reason := left.(object)["test"].(string), left.(object)["reason"].(string)
		reasons[strings.TrimPrefix(test, "tests/test_awkward.py::")] = reason
	}
	for test, want := range map[string]string{
		"test_needs_the_network": "ConnectionRefusedError", "test_crashes": "exited early with status 3",
		"test_skipped": "not today", "test_unstable": "unstable", "tests/test_broken.py": "absent",
	} {
		if !strings.Contains(reasons[test], want) {
			t.Errorf("%s is left out as %q, want %q", test, reasons[test], want)
		}
	}
	if len(reasons) != 5 {
		t.Errorf("more tests are left out: %v", reasons)
	}

	s := subject{t, u.path(bug)}
	attempts := []attempt{
		{"the fix", s.edit(cartSource, cartBug, cartFix), "plausible", ""},
		{"a fix for the listed trigger alone", s.edit(cartSource, cartBug, "    return goods + shipping - (goods == 1)\n"), "trigger_failed", "neighbour"},
	}
	u.judge(u.path(bug), attempts)
	u.judge(u.path(bug), attempts, "--plain")
}

// slowTests make the suite long enough for a near stage. Those named after the source
// pass only after another file has run, so that stage must not be believed.
const (
	slowTests = "import builtins, time\nimport pytest\n\n\n@pytest.mark.parametrize('n', range(20))\ndef test_slow(n):\n    builtins.prepared = True\n    time.sleep(0 if n else 3)\n"
	nearTests = "import builtins\n\n\ndef test_prepared():\n    assert builtins.prepared\n"
)

func TestANearStageRejectsOnlyIfItPassesByItself(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	bug := u.copyCart(".", "cart")
	u.write("cart/project/tests/test_a_slow.py", slowTests)
	u.write("cart/project/tests/test_rates.py", nearTests)
	s := subject{t, u.path(bug)}
	fix := s.edit(cartSource, cartBug, cartFix)
	u.write("p/1.diff", fix+create("cart/rates.py", "#\n"))
	u.write("p/2.diff", s.edit(cartSource, cartBug, cartFix, "return 0", "return 1"))
	lines := u.run(0, "validate", bug, "--patch", "p", "--json", "--no-cache").lines("stage")
	equal(t, "outcomes", column(lines, "outcome"), []string{"plausible", "regression"})
	equal(t, "deciding stages", column(lines, "stage"), []string{"full", "near"})
}

func TestABusyMachineMakesNoTimeout(t *testing.T) {
	u, s := newUser(t, nil), subject{t, cart}
	// Each patch computes for well under its limit of three seconds. Ten at once on two
	// cores take longer than that by the wall clock.
	var attempts []attempt
	for n := range 10 {
		attempts = append(attempts, attempt{"a slow, good patch", s.fixedWith(fmt.Sprintf("end = time.process_time() + 0.8\nwhile time.process_time() < end: pass  # %d", n)), "plausible", ""})
	}
	u.judge(cart, attempts, "--jobs", "10", "--plain")
}
