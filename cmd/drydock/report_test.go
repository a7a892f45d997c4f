package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drydock/cmd/internal/report/reporttest"
)

func runReport(t testing.TB, want int, args string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	if code := newApp(nil, &out, &errs).execute(t.Context(), strings.Fields("report "+args)); code != want {
		t.Fatalf("report %s: exit code %d, want %d: %s", args, code, want, &errs)
	}
	return out.String(), errs.String()
}

func twoRuns(t *testing.T) {
	t.Chdir(t.TempDir())
	reporttest.Run{Model: "a:1b", Bugs: map[string]string{"x": "tp", "y": "t"}}.Write(t, "runs/a")
	reporttest.Run{Model: "b", Bugs: map[string]string{"x": "t", "y": "error"}}.Write(t, "runs/b")
}

func TestReportMistakes(t *testing.T) {
	twoRuns(t)
	for args, want := range map[string]string{
		"":                                         "no run is named",
		"runs absent":                              "absent does not exist",
		"runs/a/a_1b":                              "holds no run",
		"runs --table size":                        "choose from repairs",
		"runs --html --json":                       "needs the name of the file",
		"runs/a --html runs/b":                     "is a folder",
		"runs --samples 2":                         "goes with --predictions",
		"runs --labels absent":                     "--labels absent: no such file",
		"runs --csv - --json":                      "both want standard output",
		"runs --predictions -":                     "makes 2 files",
		"runs --html out --csv ./out":              "both name",
		"runs --html out --csv runs/b/b/x.json":    "would write over",
		"runs/a --pyrelrepair runs/a/summary.json": "would write over",
	} {
		if stdout, stderr := runReport(t, exitUsage, args); stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: printed %q and %q, want %q", args, stdout, stderr, want)
		}
	}
	if files, _ := filepath.Glob("*"); len(files) != 1 {
		t.Errorf("a refused command left %v", files)
	}
}

func TestReportWritesWhatCanBeRead(t *testing.T) {
	twoRuns(t)
	if err := os.WriteFile("runs/a/a_1b/y.json", []byte("{"), 0o644); err != nil {
		t.Fatal(err)
	}
	stdout, stderr := runReport(t, exitIncomplete, "runs --json --html o/r.html --csv o/r.csv --latex o/r.tex --markdown o/r.md --predictions o/p.jsonl --samples 2 --pyrelrepair o/s.json")
	var kinds []string
	for line := range strings.Lines(stdout) {
		var o struct{ Kind string }
		if err := json.Unmarshal([]byte(line), &o); err != nil {
			t.Fatal(err)
		}
		kinds = append(kinds, o.Kind)
	}
	if got := strings.Join(kinds, " "); got != "run run comparison alone alone warning problem" || !strings.Contains(stderr, "y.json is damaged") {
		t.Errorf("printed %s, and %s", got, stderr)
	}
	files, _ := filepath.Glob("o/*")
	want := strings.Fields(`o/p-base_a_1b-1.jsonl o/p-base_a_1b-2.jsonl o/p-base_b-1.jsonl o/p-base_b-2.jsonl o/r.csv o/r.html o/r.md o/r.tex o/s-base_a_1b.json o/s-base_b.json`)
	if !slices.Equal(files, want) {
		t.Errorf("wrote %v", files)
	}
	if stdout, _ := runReport(t, 0, "runs/b --table errors --csv -"); stdout != "Run,Bug,Cause\nbase/b,y,the server went away\n" {
		t.Errorf("printed %q", stdout)
	}
}

func BenchmarkReport(b *testing.B) {
	run, out := reporttest.Large(b), filepath.Join(b.TempDir(), "report.html")
	for _, c := range [][2]string{{"terminal", run}, {"html", run + " --html " + out}} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				runReport(b, 0, c[1])
			}
		})
	}
}
