//go:build integration

package drydock_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"drydock"
	"drydock/agents"
	"drydock/bench"
)

// Select a bug, and judge a patch of it.
func Example() {
	ctx := context.Background()
	h, err := drydock.Open(ctx, drydock.Options{BaseImage: os.Getenv("DRYDOCK_BASE_IMAGE")})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()

	bugs, err := h.Select(ctx, "examples/cart")
	if err != nil {
		log.Fatal(err)
	}
	env, err := h.Prepare(ctx, bugs[0])
	if err != nil {
		log.Fatal(err)
	}
	defer env.Close()

	diff, err := os.ReadFile("examples/cart/fix.diff")
	if err != nil {
		log.Fatal(err)
	}
	verdict, err := env.Validate(ctx, diff)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(env.Bug.ID, verdict.Outcome)
	// Output: project:cart plausible
}

// Define a bug in memory, and run a strategy of one's own on it.
func Example_strategy() {
	file := func(text string) bench.File { return bench.File{Data: []byte(text), Mode: 0o644} }
	recipe := &bench.Recipe{
		Language: bench.Python,
		Runtimes: []string{"3.12"},
		Python:   &bench.PythonBuild{Extra: []string{"pytest"}, Paths: []string{"."}},
		Tests:    bench.Tests{Driver: "pytest"},
		Tree: bench.Tree{
			"area.py":      file("def area(w, h):\n    return w + h\n"),
			"test_area.py": file("from area import area\n\ndef test_area():\n    assert area(2, 3) == 6\n"),
		},
	}
	bug := &bench.Bug{
		ID: "mine:area", Language: bench.Python,
		Recipe: func(context.Context, bench.Workshop) (*bench.Recipe, error) { return recipe, nil },
	}

	const diff = "--- a/area.py\n+++ b/area.py\n@@ -2 +2 @@\n-    return w + h\n+    return w %s h\n"
	operators := agents.Strategy{Name: "operators"}
	operators.Repair = func(ctx context.Context, s agents.Setup) (result agents.Result, err error) {
		for i, operator := range []string{"-", "*"} {
			tried, err := s.Try(ctx, agents.Candidate{Stage: "swap", Attempt: i + 1, Diff: fmt.Sprintf(diff, operator)})
			if err != nil {
				return result, err
			}
			result.Add(tried)
		}
		return result, nil
	}

	ctx := context.Background()
	h, err := drydock.Open(ctx, drydock.Options{BaseImage: os.Getenv("DRYDOCK_BASE_IMAGE")})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	env, err := h.Prepare(ctx, bug)
	if err != nil {
		log.Fatal(err)
	}
	defer env.Close()
	setup, err := env.Setup()
	if err != nil {
		log.Fatal(err)
	}
	result, err := agents.Run(ctx, operators, setup)
	if err != nil {
		log.Fatal(err)
	}
	for _, candidate := range result.Candidates {
		fmt.Println(candidate.Attempt, candidate.Outcome)
	}
	fmt.Println("repaired:", result.Repaired)
	// Output:
	// 1 trigger_failed
	// 2 plausible
	// repaired: true
}
