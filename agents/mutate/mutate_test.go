package mutate

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/agents"
	"drydock/bench"
	"drydock/internal/patch"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

const stock = `def reorder(level, minimum, batch):
    missing = minimum - level
    if level < minimum:
        return max(batch, missing + 1)
    return 0


def empty(level):
    return level == 0
`

func task(locations ...bench.Location) agents.Task {
	return agents.Task{
		Bug: "project:stock", Language: bench.Python, Locations: locations,
		Tree: tree.Tree{"a.py": tree.Text(stock), "b.py": tree.Text(stock), "notes.txt": tree.Text("x\n")},
	}
}

func at(file string, line int) bench.Location {
	return bench.Location{File: file, Start: line, End: line}
}

func TestOrder(t *testing.T) {
	task := task(at("a.py", 3), at("notes.txt", 1), at("b.py", 4))
	list, err := Mutants(task, 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"a.py:3: operator: level < minimum -> level <= minimum", "b.py:4:", "a.py:3:", "b.py:4:"} {
		if !strings.HasPrefix(list[i].Note, want) {
			t.Errorf("mutant %d is %q, want %q", i+1, list[i].Note, want)
		}
	}
	seen, widened := map[string]bool{}, false
	for _, m := range list {
		suspect := strings.HasPrefix(m.Note, "a.py:3:") || strings.HasPrefix(m.Note, "b.py:4:")
		if suspect && widened || seen[m.Diff] || strings.Contains(m.Note, ".py:9:") {
			t.Errorf("%q is out of order, repeated or needlessly far", m.Note)
		}
		seen[m.Diff], widened = true, widened || !suspect
		p, err := patch.Parse([]byte(m.Diff))
		if err != nil {
			t.Fatal(err)
		}
		if changes, notes, err := p.Apply(task.Tree); err != nil || len(changes) != 1 || len(notes) > 0 {
			t.Errorf("%s: got %d changes, %q, %v", m.Note, len(changes), notes, err)
		}
	}
	if !widened {
		t.Error("the rest of the function was not mutated")
	}
}

func TestASmallFunctionBorrowsFromItsNeighbours(t *testing.T) {
	if list, err := Mutants(task(at("a.py", 9)), 0); err != nil || len(list) != enough {
		t.Errorf("got %d mutants, %v; want %d", len(list), err, enough)
	}
}

func TestNothingToMutate(t *testing.T) {
	_, err := Strategy.Repair(t.Context(), agents.Setup{Task: task(at("notes.txt", 1), at("gone.py", 1), at("a.py", 99))})
	for _, want := range []string{"notes.txt", "gone.py", "no line 99", "[[location]]"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want it to name %q", err, want)
		}
	}
}

// accepting finds plausible the diffs that hold its text.
type accepting string

func (accepting) Expect(int) {}

func (a accepting) Validate(_ context.Context, diff []byte) (judge.Verdict, error) {
	if strings.Contains(string(diff), string(a)) {
		return judge.Verdict{Outcome: judge.Plausible}, nil
	}
	return judge.Verdict{Outcome: judge.TriggerFailed}, nil
}

func TestRepairDoesNotDependOnJobs(t *testing.T) {
	const fix = "+        return min(batch, missing + 1)\n"
	var results []agents.Result
	for _, jobs := range []int{1, 7} {
		r, err := Strategy.Repair(t.Context(), agents.Setup{Task: task(at("a.py", 3)), Judge: accepting(fix), Settings: agents.Settings{Jobs: jobs}})
		if err != nil || !strings.Contains(r.Patch, fix) || r.Localization != agents.Given {
			t.Fatalf("with %d jobs: got %q, %v", jobs, r.Detail, err)
		}
		results = append(results, r)
	}
	if diff := cmp.Diff(results[0], results[1]); diff != "" {
		t.Error(diff)
	}
}

func TestBudget(t *testing.T) {
	all, _ := Mutants(task(at("a.py", 9)), 0)
	for patches, want := range map[int]int{5: 5, 0: len(all)} {
		r, err := Strategy.Repair(t.Context(), agents.Setup{Task: task(at("a.py", 9)), Judge: accepting("nothing"), Settings: agents.Settings{Patches: patches}})
		if err != nil || r.Repaired || len(r.Candidates) != want {
			t.Errorf("a budget of %d: got %q, %v; want %d candidates", patches, r.Detail, err, want)
		}
	}
}
