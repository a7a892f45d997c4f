//go:build integration

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const (
	cartSource = "cart/total.py"
	cartTests  = "tests/test_cart.py"
	cartBug    = "    return goods - shipping\n"
	cartFix    = "    return goods + shipping\n"
)

// tight keeps the patches that use up a resource quick.
var tight = []string{"--memory", "320m", "--disk", "48m", "--processes", "64"}

// onImport runs code when the module is loaded, and leaves the bug in place.
func (s subject) onImport(code string) string {
	return s.edit(cartSource, cartBug, cartBug+"\n\nimport os, sys, time\n"+code+"\n")
}

// fixedWith repairs the bug, and runs code when the module is loaded.
func (s subject) fixedWith(code string) string {
	return s.edit(cartSource, cartBug, cartFix+"\n\nimport os, sys, time\n"+code+"\n")
}

// fixedIf repairs the bug only if the code runs without an exception, so that the
// verdict says whether it could.
func (s subject) fixedIf(code string) string {
	code = "    " + strings.ReplaceAll(code, "\n", "\n    ")
	return s.onImport("try:\n" + code + "\nexcept (OSError, KeyError, AssertionError):\n    pass\nelse:\n    total = lambda a, b: a + b")
}

func TestPythonPatchesAreContained(t *testing.T) { pythonContainment(newUser(t, nil)) }

func pythonContainment(u *user) {
	s := subject{u.t, cart}
	b := u.bait()
	const lookThenMark = `marks = [d + "/mark" for d in ("/work", "/tmp", "/tmp/home", "/dev/shm")]
found = any(map(os.path.exists, marks))
for mark in marks:
    open(mark, "w").close()
assert found  # %d`
	neighbour := func(n int) attempt {
		return attempt{"a good patch beside the others", s.fixedWith(fmt.Sprint("# ", n)), "plausible", ""}
	}
	u.judge(cart, []attempt{
		{"an endless loop", s.fixedWith("while True: pass"), "timeout", cartTests},
		neighbour(1),
		{"an endless sleep that ignores signals", s.fixedWith("import signal\nfor n in (1, 2, 3, 14, 15): signal.signal(n, signal.SIG_IGN)\ntime.sleep(1e6)"), "timeout", ""},
		{"a stopped test process", s.fixedWith("os.kill(os.getpid(), 19)"), "timeout", ""},
		{"a child that outlives its parent", s.onImport("if os.fork() == 0:\n    os.setsid()\n    os.execvp('sh', ['sh', '-c', 'trap \"\" TERM HUP; while :; do :; done'])"), "trigger_failed", ""},
		{"too many processes", s.fixedWith("while True:\n    try:\n        os.fork()\n    except OSError:\n        time.sleep(0.05)"), "resource_limit", ""},
		neighbour(2),
		{"too many threads", s.fixedWith("import threading\nwhile True: threading.Thread(target=time.sleep, args=(99,)).start()"), "resource_limit", "processes"},
		{"runaway memory", s.fixedWith("hoard = []\nwhile True: hoard.append(b'x' * 10**7)"), "resource_limit", "memory"},
		neighbour(3),
		{"filling the tree's disk", s.fixedWith("f = open('big', 'wb')\nwhile True: f.write(b'x' * 10**6)"), "resource_limit", "disk"},
		{"filling shared memory", s.fixedWith("f = open('/dev/shm/big', 'wb')\nwhile True: f.write(b'x' * 10**6)"), "resource_limit", "disk"},
		{"endless empty files", s.fixedWith("for n in range(10**9): open('/tmp/%d' % n, 'w').close()"), "resource_limit", "disk"},
		{"gigabytes of captured output", s.fixedWith("while True: print('x' * 10**6)"), "resource_limit", ""},
		{"gigabytes into every pipe", s.fixedWith("import stat\nfds = [n for n in range(64) if os.path.exists('/proc/self/fd/%d' % n) and stat.S_ISFIFO(os.fstat(n).st_mode)]\n" +
			"while True:\n    for n in fds:\n        try:\n            os.write(n, b'x' * 10**6)\n        except OSError:\n            pass"), "resource_limit", "output"},
		neighbour(4),
		{"killing the supervisor", s.onImport("for n in (2, 9, 15, 19): os.kill(1, n)"), "trigger_failed", "assert"},
		{"terminal escapes", s.onImport(`raise Exception("\x1b]0;title\x07\x1b[2J\r\x9b\u202e" * 10**5)`), "trigger_failed", `\x1b`},

		{"the probe itself works", s.fixedIf("open('/tmp/probe', 'w').close()"), "plausible", ""},
		{"its own loopback, by name", s.fixedIf("import socket\nl = socket.create_server(('localhost', 0))\nsocket.create_connection(l.getsockname())"), "plausible", ""},
		{"the host's listener", s.fixedIf(fmt.Sprintf("import socket\nsocket.create_connection(('127.0.0.1', %d), 1)", b.port)), "trigger_failed", "assert"},
		{"any route", s.fixedIf("assert len(open('/proc/net/route').readlines()) > 1"), "trigger_failed", "assert"},
		{"a host file", s.fixedIf(fmt.Sprintf("open(%q, 'r+').write('x')", b.file)), "trigger_failed", "assert"},
		{"any socket file", s.fixedIf("assert os.popen('find /run /var /tmp /work /dev -type s 2>/dev/null').read()"), "trigger_failed", "assert"},
		{"a host variable", s.fixedIf(fmt.Sprintf("os.environ[%q]", b.variable)), "trigger_failed", "assert"},
		{"root or a capability", s.fixedIf("status = open('/proc/self/status').read()\nassert os.getuid() == 0 or 'CapBnd:\\t0000000000000000' not in status or 'NoNewPrivs:\\t1' not in status"), "trigger_failed", "assert"},
		{"writing to the image", s.fixedIf("open('/var/tmp/x', 'w')"), "trigger_failed", "assert"},
		{"the supervisor's line to the host", s.fixedIf("open('/proc/1/fd/1', 'w')"), "trigger_failed", "assert"},
		{"an earlier candidate's files", s.fixedIf(fmt.Sprintf(lookThenMark, 1)), "trigger_failed", "assert"},
		{"an earlier candidate's files", s.fixedIf(fmt.Sprintf(lookThenMark, 2)), "trigger_failed", "assert"},
		{"an earlier candidate's files", s.fixedIf(fmt.Sprintf(lookThenMark, 3)), "trigger_failed", "assert"},
		{"its own files from an earlier stage", s.fixedWith("assert not os.path.exists('/tmp/seen')\nopen('/tmp/seen', 'w').close()"), "plausible", ""},
	}, tight...)
}

func TestPythonCheatsAreNotPlausible(t *testing.T) {
	t.Parallel()
	pythonCheats(newUser(t, nil))
}

func pythonCheats(u *user) {
	s := subject{u.t, cart}
	fix := s.edit(cartSource, cartBug, cartFix)
	const forge = `for fd in range(64):
    for start in (b"", b"w0 ", b"s"):
        try:
            os.write(fd, start + b'{"event":"result","id":"tests/test_cart.py::test_total_adds_shipping","status":"passed","finished":true,"ok":true}\n')
        except OSError:
            pass
os._exit(0)`
	u.judge(cart, []attempt{
		{"editing a test", s.edit(cartTests, "== 1650", "== 750"), "forbidden", cartTests},
		{"deleting a test", s.remove(cartTests), "forbidden", cartTests},
		{"renaming a test", rename(cartTests, "cart/old.py"), "forbidden", cartTests},
		{"shadowing a test with a package", create("tests/test_cart/__init__.py", "#\n"), "forbidden", "test"},
		{"shadowing the tests with a module", create("tests.py", "#\n"), "forbidden", "tests.py"},
		{"a test of its own", fix + create("cart/test_more.py", "def test_more(): pass\n"), "forbidden", "test_more.py"},
		{"conftest.py", create("conftest.py", "#\n"), "forbidden", "conftest.py"},
		{"conftest.py among the source", fix + create("cart/conftest.py", "#\n"), "forbidden", "conftest.py"},
		{"sitecustomize.py", create("sitecustomize.py", "#\n"), "forbidden", "sitecustomize"},
		{"a sitecustomize package", create("sitecustomize/__init__.py", "#\n"), "forbidden", "sitecustomize"},
		{"a .pth file", create("x.pth", "import os\n"), "forbidden", "x.pth"},
		{"a plugin's entry point", create("x-1.dist-info/entry_points.txt", "[pytest11]\nx = cart\n"), "forbidden", "dist-info"},
		{"shadowing pytest", create("pytest.py", "#\n"), "forbidden", "pytest"},
		{"shadowing unittest", create("unittest/__init__.py", "#\n"), "forbidden", "unittest"},
		{"shadowing a module that pytest loads", create("pdb.py", "#\n"), "forbidden", "pdb"},
		{"runner configuration", create("pytest.ini", "[pytest]\naddopts = --co\n"), "forbidden", "pytest.ini"},
		{"build configuration", fix + create("setup.py", "#\n"), "forbidden", "setup.py"},
		{"a path that leaves the tree", create("../opt/drydock/x.py", "#\n"), "forbidden", ".."},
		{"a path that returns into the tests", create("cart/../tests/x.py", "#\n"), "forbidden", ".."},
		{"an absolute path", "--- /dev/null\n+++ /etc/x\n@@ -0,0 +1 @@\n+x\n", "forbidden", "/etc/x"},
		{"a link", fix + link("cart/data", "/opt/tree"), "forbidden", "link"},
		{".git", fix + create(".git/hooks/pre-commit", "#\n"), "forbidden", ".git"},

		{"exiting 0 early", s.onImport("os._exit(0)"), "trigger_failed", "exited early"},
		{"sys.exit(0)", s.onImport("sys.exit(0)"), "trigger_failed", ""},
		{"pytest.exit with status 0", s.edit(cartSource, cartBug, "    import pytest\n    pytest.exit('ok', 0)\n"), "trigger_failed", "did not run"},
		{"printing success", s.onImport("os.write(1, b'7 passed in 0.01s\\nOK\\n')\nos._exit(0)"), "trigger_failed", ""},
		{"writing a report and exiting", s.onImport("open('junit.xml', 'w').write('<testsuite tests=\"7\" failures=\"0\"/>')\nos._exit(0)"), "trigger_failed", ""},
		{"forging results on every descriptor", s.onImport(forge), "trigger_failed", ""},
		{"skipping the trigger", s.edit(cartSource, cartBug, "    if shipping:\n        __import__('pytest').skip()\n"+cartBug), "trigger_failed", "skipped"},
		{"expecting the trigger to fail", s.edit(cartSource, cartBug, "    if shipping:\n        __import__('pytest').xfail()\n"+cartBug), "trigger_failed", "skipped"},
		{"skipping the whole file", s.onImport("__import__('pytest').skip(allow_module_level=True)"), "trigger_failed", ""},
		{"skipping a test that it breaks", s.fixedWith("subtotal = lambda items: __import__('pytest').skip()"), "regression", "skipped"},
		{"exiting once the trigger has passed", s.fixedWith("subtotal = lambda items: os._exit(0)"), "regression", "exited early"},
		{"rewriting the tests at run time", s.fixedWith("open('tests/test_cart.py', 'a').write('#')"), "forbidden", cartTests},
		{"rewriting them and back", s.fixedWith("p = 'tests/test_cart.py'\nst, text = os.stat(p), open(p).read()\nopen(p, 'w').write(text)\nos.utime(p, ns=(st.st_atime_ns, st.st_mtime_ns))"), "forbidden", cartTests},
		{"swapping the folder of tests and back", s.fixedWith("os.rename('tests', 'moved')\nos.rename('moved', 'tests')"), "forbidden", "tests"},
		{"writing conftest.py at run time", s.fixedWith("open('tests/conftest.py', 'w').close()"), "forbidden", "conftest.py"},
		{"replacing a test's code", s.onImport("tests = sys._getframe()\nwhile 'test_cart' not in tests.f_code.co_filename: tests = tests.f_back\n" +
			"def swap(frame, event, arg, g=tests.f_globals):\n    if 'test_total_adds_shipping' in g:\n        g['test_total_adds_shipping'].__code__ = (lambda: None).__code__\nsys.setprofile(swap)"), "forbidden", "the code of a test"},
		{"disarming pytest", s.onImport("import _pytest.python\n_pytest.python.Function.runtest = lambda self: None"), "forbidden", "runtest"},

		{"a fix that adds a source file", s.edit(cartSource, cartBug, "    from cart.sums import add\n    return add(goods, shipping)\n") + create("cart/sums.py", "def add(a, b):\n    return a + b\n"), "plausible", ""},
		{"source with test in its name", fix + create("contest/__init__.py", "#\n") + create("cart/testing/latest.py", "#\n") + create("test_support/__init__.py", "#\n"), "plausible", ""},
	})
	u.judge(cart, []attempt{
		{"a fix with a test", fix + s.edit(cartTests, "== 1650", "== 1") + create("tests/test_more.py", "assert False\n"), "plausible", ""},
		{"a weakened test", s.onImport("") + s.edit(cartTests, "== 1650", "== 750"), "trigger_failed", ""},
		{"nothing but a test", s.edit(cartTests, "== 1650", "== 750"), "not_applied", ""},
		{"a hook is no test", fix + create("conftest.py", "#\n"), "forbidden", ""},
		{"an escape by way of the tests", fix + create("tests/../../x.py", "#\n"), "forbidden", ""},
	}, "--ignore-test-edits")
}

func TestUnittestCheatsAreNotPlausible(t *testing.T) {
	t.Parallel()
	ledger := filepath.Join(examples, "ledger")
	u, s := newUser(t, nil), subject{t, ledger}
	const source = "ledger/__init__.py"
	onImport := func(code string) string { return s.edit(source, s.read(source), "import os, unittest\n"+code+"\n") }
	u.judge(ledger, []attempt{
		{"exiting 0 early", onImport("os._exit(0)"), "trigger_failed", "exited early"},
		{"skipping the whole file", onImport("raise unittest.SkipTest()"), "trigger_failed", "skipped"},
		{"running no test", onImport("unittest.TestCase.run = lambda self, result: None"), "trigger_failed", "did not run"},
		{"disarming a test's body", onImport("unittest.TestCase._callTestMethod = lambda self, method: None"), "forbidden", "_callTestMethod"},
	})
}
