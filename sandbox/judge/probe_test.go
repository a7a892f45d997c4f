package judge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox"
)

func TestWhatDiffersBetweenTwoRunsIsMasked(t *testing.T) {
	for _, c := range [][3]string{
		{"[1, 'a']", "[1, 'a']", "[1, 'a']"},
		{"Job(id=17, took=0.0031, n=2)", "Job(id=940, took=4e-05, n=2)", "Job(id=<varies>, took=<varies>, n=2)"},
		{"[datetime.datetime(2031, 1, 2, 3, 4, 5, 6), 1]", "[datetime.datetime(2031, 1, 2, 3, 4, 5, 9), 1]", "[<varies>, 1]"},
		{"[1, 2, 3]", "[1, 5]", "[1, <varies>"},
	} {
		if got := steadyValue(c[0], c[1]); got != c[2] {
			t.Errorf("%s and %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
	a := Call{Lines: []LineRun{{Line: 1}, {Line: 2}, {Line: 4}}, End: "returned", Value: "1"}
	b := Call{Lines: []LineRun{{Line: 1, Changed: []Variable{{"t", "1"}}}, {Line: 3}}, End: "raised", Value: "E()"}
	if diff := cmp.Diff(Call{Lines: []LineRun{{Line: 1, Changed: []Variable{{"t", varies}}}, {}}}, steadyCall(a, b)); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyThePresentIsMasked(t *testing.T) {
	today := newPresent(time.Unix(1_800_000_000, 0)) // 2027-01-15
	got := today.mask("1800000003.25 Date(1800000003250) '2027-01-15 08:00:03' datetime.date(2027, 1, 15) datetime.date(2027, 1, 1) 1500000000 2019-01-15")
	if want := "<now> Date(<now>) '<now>' <now> datetime.date(2027, 1, 1) 1500000000 2019-01-15"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheTellingCallsAreKept(t *testing.T) {
	var log strings.Builder
	for n := 1; n <= 100; n++ {
		line, end := 5, "returned"
		switch n {
		case 20:
			line = 6
		case 40:
			end = "raised"
		}
		fmt.Fprintf(&log, "[\"call\",\"%d\",\"0\"]\n[\"line\",\"%[1]d\",\"%d\"]\n[%q,\"%[1]d\",\"x\"]\n", n, line, end)
	}
	a := telling(readActivities([]byte(log.String()), 1, time.Now())[0])
	var numbers []int
	for _, c := range a.Calls {
		numbers = append(numbers, c.Number)
	}
	if a.Count != 100 || !slices.Equal(numbers, []int{1, 20, 40, 100}) {
		t.Errorf("kept %v of %d", numbers, a.Count)
	}
}

func TestFoldingKeepsTheLastValues(t *testing.T) {
	var c Call
	for n := 1; n <= 6; n++ {
		c.Lines = append(c.Lines, LineRun{n, []Variable{{"i", fmt.Sprint(n)}}})
	}
	want := []LineRun{c.Lines[0], {0, []Variable{{"i", "5"}}}, c.Lines[5]}
	if diff := cmp.Diff(want, c.Fold(3).Lines); diff != "" {
		t.Error(diff)
	}
}

// FuzzProbeLog stands for a test that writes to the probe's log itself.
func FuzzProbeLog(f *testing.F) {
	f.Add(`["call","1","0","x","\u001b[2J\n"]` + "\n" + `["line","1","-3","y"]` + "\n" + `["raised","1","` + strings.Repeat("é", 900) + `"]`)
	f.Add(`["call","1","7"]` + "\n" + `["more","","-1"]` + "\n" + `["test","t","ffff"]` + "\n[1]\n[]")
	f.Fuzz(func(t *testing.T, log string) {
		counts := newTally(make([]place, 11))
		for r := range records([]byte(log)) {
			counts.add(r[2], 1)
		}
		a := readActivities([]byte(log), 1, time.Now())[0]
		for _, c := range telling(steady(a, a)).Calls {
			for _, v := range append(c.Arguments, Variable{Value: c.Value}) {
				control := func(r rune) bool { return unicode.IsControl(r) && r != '\t' }
				if len([]rune(v.Value)) > maxValue+3 || strings.ContainsFunc(v.Name+v.Value, control) {
					t.Errorf("%q got through", v)
				}
			}
		}
	})
}

// dyingRuntime starts containers that end without a word, or fails to.
type dyingRuntime struct {
	sandbox.Container
	err error
}

func (d dyingRuntime) Start(context.Context, sandbox.Spec) (sandbox.Container, error) {
	return d, d.err
}
func (dyingRuntime) Read([]byte) (int, error)                   { return 0, io.EOF }
func (dyingRuntime) Write(p []byte) (int, error)                { return len(p), nil }
func (dyingRuntime) Wait(context.Context) (sandbox.Exit, error) { return sandbox.Exit{Code: 1}, nil }
func (dyingRuntime) Close() error                               { return nil }

func TestADeadProbeIsANoteAndADeadEngineAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		subject, err := NewSubject("id", "ref", &bench.Recipe{Language: bench.Python, Tree: tree.Tree{"a.py": tree.Text("a = 1\n")}})
		if err != nil {
			t.Fatal(err)
		}
		for _, fault := range []error{nil, errors.New("no such image")} {
			j := New(dyingRuntime{err: fault}, Options{})
			s := j.Open(subject, &Admission{Admitted: true})
			c, err := s.Coverage(t.Context(), []string{"a.py"})
			if !errors.Is(err, fault) || fault == nil && !strings.Contains(c.Note, "ended with status 1") {
				t.Errorf("with %v: got %+v, %v", fault, c, err)
			}
			if err := errors.Join(s.Close(), j.Close()); err != nil {
				t.Error(err)
			}
		}
	})
}
