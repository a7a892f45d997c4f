//go:build integration

package e2e

import (
	"strings"
	"testing"

	"drydock/internal/patch"
	"drydock/internal/tree"
)

// halves are programs that should print half of a number, in ConDefects' layout. They
// round down, where the fix divides exactly.
var halves = []struct{ folder, extension, file, source, wrong, right, broken, endless string }{
	{"Python", "py", "main.py", "n = int(input())\nprint(n // 2 * 1.0, '')\n", "n // 2", "n / 2", "n / * 2", "sum(iter(int, 1))"},
	{"Java", "java", "Main.java", `public class Main {
    public static void main(String[] args) {
        int n = new java.util.Scanner(System.in).nextInt();
        System.out.println(n / 2 * 1.0);
    }
}
`, "n / 2", "n / 2.0", "m / 2", "java.util.stream.IntStream.generate(() -> 0).sum()"},
}

func TestProgramsAreJudgedOnTheirCases(t *testing.T) {
	for _, p := range halves {
		t.Run(p.folder, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nil)
			program := "data/Code/abc001_a/" + p.folder + "/1/"
			u.write(program+"faultyVersion."+p.extension, p.source)
			u.write(program+"correctVersion."+p.extension, strings.Replace(p.source, p.wrong, p.right, 1))
			u.write(program+"faultLocation.txt", "2")
			u.write("data/date.txt", "abc001_a 2022-01-01\n")
			u.write("data/difficulty.txt", "abc001_a 10\n")
			for name, c := range map[string][2]string{
				"even": {"4\n", "2.0\r\n\r\n"}, "odd": {"5\n", "2.5"}, "rounded": {"8\n", "4.0000001\n"}, "mistaken": {"6\n", "7.0\n"},
			} {
				u.write("data/Test/abc001/A/in/"+name, c[0])
				u.write("data/Test/abc001/A/out/"+name, c[1])
			}
			// The examples' Python, without the libraries, spares the test an image of its own.
			u.write("drydock.toml", `python = "3.9"
tolerance = 1e-6
case_timeout = "2s"
[data]
condefects = "data"
[overrides.condefects]
without = ["numpy", "sortedcontainers", "more-itertools", "ac-library-python"]
`)
			built := u.run(0, "build", "condefects", "--json", "--check").lines("triggers")
			equal(t, "triggers", column(built, "triggers"), []string{"[odd]"})
			equal(t, "admitted cases", column(built, "tests_admitted"), []string{"3"})

			args := []string{"validate", "condefects", "--json", "--patch", "gold"}
			for i, with := range []string{"(" + p.wrong + ")", "2.5", p.broken, p.endless} {
				old, changed := tree.Text(p.source), tree.Text(strings.Replace(p.source, p.wrong, with, 1))
				diff := patch.Format([]patch.Change{{Path: p.file, Old: &old, New: &changed}})
				args = append(args, "--patch", u.write(string(rune('a'+i))+".diff", string(diff)))
			}
			equal(t, "outcomes", column(u.run(0, args...).lines(), "outcome"),
				[]string{"plausible", "trigger_failed", "regression", "compile_failed", "timeout"})
		})
	}
}
