//go:build integration

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"drydock/internal/llmtest"
)

// inExample puts the user in a copy of an example that has no bug.toml.
func inExample(t *testing.T, example string, script llmtest.Script) *user {
	t.Helper()
	u := newUser(t, script)
	u.dir = u.path(example)
	must(t, os.CopyFS(u.dir, os.DirFS(filepath.Join(examples, example))))
	if _, err := os.Stat(u.path("bug.toml")); err == nil {
		t.Fatalf("%s has a bug.toml", example)
	}
	return u
}

func (u *user) content(name string) string {
	u.t.Helper()
	data, err := os.ReadFile(u.path(name))
	must(u.t, err)
	return string(data)
}

// suspected is a line of `suspects --json`.
type suspected struct {
	Localization, Note string
	Suspects           []struct {
		Name    string
		Reasons []string
	}
	FaultRank *int `json:"fault_rank"`
	Evidence  []string
}

func (u *user) suspects(args ...string) (s suspected) {
	u.t.Helper()
	p := u.run(0, append([]string{"suspects", "--json"}, args...)...)
	must(u.t, json.Unmarshal([]byte(p.stdout.String()), &s))
	if s.Localization != "coverage" || s.Note != "" {
		u.t.Fatalf("there is no full coverage: %s", p)
	}
	return s
}

func TestAPlainProjectIsRepairedInPlace(t *testing.T) {
	t.Parallel()
	for example, c := range map[string]struct{ file, wrong, right string }{
		"slugs": {"src/slugs/text.py", "len(longer) >= limit", "len(longer) > limit"},
		"roman": {"src/roman/Numerals.java", "value <= next", "value < next"},
	} {
		t.Run(example, func(t *testing.T) {
			u := inExample(t, example, nil)
			want := files(t, u.dir)
			fixed := strings.Replace(u.content(c.file), c.wrong, c.right, 1)
			p := u.run(0, "repair", ".", "--strategy", "mutate", "--apply", "--check", "--json").says("Applied the patch to " + c.file)
			line := p.lines("run")[0]
			equal(t, "localization", line["localization"], any("coverage"))
			equal(t, "the faulty file", u.content(c.file), fixed)
			got := files(t, u.dir)
			got[c.file] = want[c.file]
			equal(t, "the rest of the project", got, want)

			u.run(0, "repair", "--resume", line["run"].(string), "--apply").says("already has the patch")
			u.write(c.file, fixed+"\n")
			u.run(1, "repair", "--resume", line["run"].(string), "--apply").says(c.file + " changed after the repair began")
		})
	}
}

func TestEvidenceReachesThePromptAndAnEditedFileIsKept(t *testing.T) {
	t.Parallel()
	const file = "src/slugs/text.py"
	var u *user
	var source string
	u = inExample(t, "slugs", func(llmtest.Request) llmtest.Reply {
		u.write(file, source+"# saved while the model was thinking\n")
		return llmtest.Code(strings.Replace(source[strings.Index(source, "def slugify"):], ">= limit", "> limit", 1))
	})
	source = u.content(file)
	u.run(1, "repair", ".", "--evidence", "--apply").says("repaired: a plausible patch", "was not applied", file+" changed after the repair began")
	equal(t, "the edited file", u.content(file), source+"# saved while the model was thinking\n")
	holds(t, "the text", u.server.Requests()[0].Prompt(), "Call 1 with title = 'one two three'; limit = 7", "=> longer = 'one-two'", "returned 'one'")

	u.write(file, source)
	u.run(0, "repair", ".")
	if prompt := u.server.Requests()[1].Prompt(); strings.Contains(prompt, "Call 1") {
		t.Errorf("evidence was not asked for:\n%s", prompt)
	}
	u.write(file, source)
	u.run(1, "repair", ".", "--locate", "perfect").says("--locate perfect needs a reference fix")
}

// Both drivers of a Java project must see the same. Under its build tool the JVM also verifies the observed code.
func TestJavaIsObservedAlikeUnderBothDrivers(t *testing.T) {
	t.Parallel()
	u := inExample(t, "roman", nil)
	quick := u.suspects(".", "--suspects", "1", "--evidence")
	equal(t, "the first suspect", quick.Suspects[0].Name, "Numerals.parse")
	holds(t, "the text", quick.Suspects[0].Reasons[0], "1 of 1 failing and 1 of 4 passing tests run line 14")
	holds(t, "the text", quick.Evidence[0], "was called 2 times", `Call 1 with numeral = "X?"`, `raised IllegalArgumentException("not a Roman digit: ?")`,
		`Call 2 with numeral = "XX"`, "14: total -= value;  => total = -10", "returned 0")
	equal(t, "under the build tool", u.suspects(".", "--suspects", "1", "--evidence", "--plain"), quick)
}

const awkward = `import random
import tempfile
import threading
import time


class Loud:
    def __init__(self, text):
        self.text = text

    def __repr__(self):
        raise SystemExit("the probe must not run this")


def steps(n):
    for i in range(n):
        yield i


def tally(loud, n):
    started, token, folder = time.time(), random.getrandbits(64), tempfile.mkdtemp()
    things = {object(), Loud("a"), len}
    total = 0
    for i in steps(n):
        total += i
    try:
        return [0] * 1000 + [total // (n - 1000)]
    finally:
        loud.text = "x" * 5000


def in_thread(n):
    results = []
    thread = threading.Thread(target=lambda: results.append(tally(Loud("\x1b[2J\n` + "```" + `"), n)))
    thread.start()
    thread.join()
    return results
`

func TestEvidenceIsBoundedStableAndInert(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("awkward/sums.py", awkward)
	u.write("awkward/test_sums.py", `import subprocess, sys, unittest
import sums

class Sums(unittest.TestCase):
    def test_thousand(self):
        self.assertTrue(sums.in_thread(1000))

    def test_in_another_process(self):
        subprocess.check_call([sys.executable, "-c", "import sums; list(sums.steps(1))"])
`)
	u.write("awkward/bug.toml", "runtime = \"3.9\"\nrunner = \"unittest\"\n")
	first := u.suspects("awkward", "--evidence", "--suspects", "4")
	equal(t, "the last suspect", first.Suspects[3].Name, "steps")
	holds(t, "the text", first.Suspects[3].Reasons[0], "1 of 1 failing and 1 of 1 passing")
	text := strings.Join(first.Evidence, "\n")
	holds(t, "the text", text, `loud = Loud(text='\x1b[2J\n`, "started = <now>; token = <varies>", "=> yield = 2", "(more lines)  => total = 499500; i = 999",
		"{<builtin_function_or_method len>, <object>, Loud(text='a')}", "xxx'... (5000 long)", "raised ZeroDivisionError(")
	if regexp.MustCompile(`0x[0-9a-f]{6}|\x1b|x{200}`).MatchString(text) {
		t.Errorf("an address, an escape or a long value got through:\n%s", text)
	}
	equal(t, "another run", u.suspects("awkward", "--evidence", "--suspects", "4", "--no-cache"), first)
}

// Each program should count the halvings that bring a number to 1, and never ends for 0.
func TestProgramsAreObservedOnTheirCasesEvenIfTheyHang(t *testing.T) {
	for _, p := range []struct{ folder, extension, source, first string }{
		{"Python", "py", "def read():\n    return int(input())\n\n\nn, count = read(), 0\nwhile n != 1:\n    n, count = n // 2, count + 1\nprint(count)\n", ""},
		{"Java", "java", `public class Main {
    public static void main(String[] args) {
        long n = new java.util.Scanner(System.in).nextLong(), count = 0;
        while (n != 1) {
            n /= 2;
            count++;
        }
        System.out.println(count);
    }
}
`, "Main.main"},
	} {
		t.Run(p.folder, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nil)
			program := "data/Code/abc001_a/" + p.folder + "/1/"
			u.write(program+"faultyVersion."+p.extension, p.source)
			u.write(program+"correctVersion."+p.extension, strings.Replace(p.source, "n != 1", "n > 1", 1))
			u.write(program+"faultLocation.txt", "4")
			u.write("data/date.txt", "abc001_a 2022-01-01\n")
			u.write("data/difficulty.txt", "abc001_a 10\n")
			for name, c := range map[string][2]string{"one": {"1", "0"}, "zero": {"0", "0"}} {
				u.write("data/Test/abc001/A/in/"+name, c[0])
				u.write("data/Test/abc001/A/out/"+name, c[1])
			}
			u.write("drydock.toml", `python = "3.9"
case_timeout = "1s"
[data]
condefects = "data"
[overrides.condefects]
without = ["numpy", "sortedcontainers", "more-itertools", "ac-library-python"]
`)
			s := u.suspects("condefects", "--evidence", "--suspects", "1")
			equal(t, "the first suspect", s.Suspects[0].Name, p.first)
			equal(t, "the fault's rank", s.FaultRank, new(1))
			holds(t, "the text", s.Suspects[0].Reasons[0], "1 of 1 failing and 0 of 1 passing")
			holds(t, "the text", s.Evidence[0], "The record stops where the test ran out of time", "n = 0", "count = 3")
		})
	}
}
