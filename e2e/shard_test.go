//go:build integration && linux

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"drydock/internal/llmtest"
)

// heldAfter answers n requests by script, and holds the others until release is closed.
func heldAfter(n int, release <-chan struct{}, script llmtest.Script) llmtest.Script {
	return func(r llmtest.Request) llmtest.Reply {
		reply := script(r)
		if r.N > n {
			reply.Hold = release
		}
		return reply
	}
}

// repairCarts makes that many requests for each of the carts.
func repairCarts(patches int, more ...string) []string {
	return slices.Concat([]string{"repair"}, carts, []string{"--patches", fmt.Sprint(patches), "--all-patches", "--no-cache", "--jobs", "1"}, more)
}

// perBug is results without the shards' own records.
func perBug(t *testing.T, run string) map[string]any {
	all := results(t, run)
	for name := range all {
		if filepath.Dir(name) == "/shards" {
			delete(all, name)
		}
	}
	return all
}

func TestShardsGiveTheResultsOfOneProcess(t *testing.T) {
	release := make(chan struct{})
	u := newVisitor(t, heldAfter(1, release, bySeed))
	shard := func(i int) *process {
		return u.command(repairCarts(2, "--out", "sharded", "--shard", fmt.Sprintf("%d/3", i))...).start()
	}
	first, second := shard(1), shard(2)
	first.until("both shards to ask the model", func() bool {
		begun, _ := filepath.Glob(u.path("sharded/shards/*.json"))
		return len(begun) == 2 && len(u.server.Requests()) >= 3
	})
	u.run(2, "repair", "--resume", "sharded", "--shard", "2/3").says("working on shard 2/3")
	second.kill()
	close(release)
	first.exits(0)
	u.run(0, "report", "sharded").says("shard 3 of 3 is missing", "shard 2 of 3 is unfinished")

	u.run(2, repairCarts(2, "--out", "sharded", "--shard", "3/4")...).says("has 3 shards, not 4")
	u.run(2, repairCarts(5, "--out", "sharded", "--shard", "3/3")...).says("--patches 5 differs")
	u.run(2, repairCarts(2, "--shard", "3/3")...).says("--shard needs --out")
	u.run(0, append([]string{"submit", "--dry-run", "--"}, repairCarts(2, "--out", "sharded")...)...).says("--array=2-3\n", "/3\"")
	second, third := shard(2), shard(3)
	second.exits(0)
	third.exits(0)

	seed := fmt.Sprintf("%.0f", readJSON(t, u.path("sharded/run.json"))["seed"])
	u.run(0, repairCarts(2, "--out", "whole", "--seed", seed)...)
	equal(t, "the results", perBug(t, u.path("sharded")), perBug(t, u.path("whole")))
	u.run(0, "submit", "--", "repair", "--resume", "sharded").says("nothing is submitted")
}

func TestShardsOfBuildAndValidateCoverEachBugOnce(t *testing.T) {
	u := newVisitor(t, nil)
	for _, command := range [][]string{{"build"}, {"validate", "--patch", "gold", "--out", "run"}} {
		var seen []string
		for i := range 5 {
			seen = append(seen, column(u.run(0, slices.Concat(command, carts, []string{"--json", "--shard", fmt.Sprintf("%d/5", i+1)})...).lines("bug"), "bug")...)
		}
		equal(t, command[0], slices.Sorted(slices.Values(seen)), carts)
	}
	equal(t, "complete", readJSON(t, u.path("run/summary.json"))["complete"], any(true))
}

func TestSubmitChecksTheCommandFirst(t *testing.T) {
	u := newUser(t, nil)
	for want, args := range map[string][]string{
		"takes a command that has --shard": {"--", "doctor"},
		"unknown flag: --patchez":          {"--", "repair", cart, "--patchez", "1"},
		"no strategy":                      {"--", "repair", cart, "--strategy", "guess"},
		"gives each task its --shard":      {"--", "build", cart, "--shard", "1/2"},
		"--patch is missing":               {"--", "validate", cart},
		"no standard input":                {"--", "validate", cart, "--patch", "-"},
		"--pack DIR or --bundle PATH":      {"--", "build", cart, "--sandbox", "apptainer"},
		"put it after --":                  {"--seed", "1", "--", "repair", cart},
		"not a time limit":                 {"--time", "4h", "--", "repair", cart},
		"from 1 to":                        {"--tasks", "0", "--", "repair", cart},
		"has no manifests":                 {"--ollama-models", ".", "--", "repair", cart},
	} {
		u.run(2, append([]string{"submit", "--dry-run"}, args...)...).says(want)
	}
	before := files(t, u.dir)
	u.run(0, "submit", "--dry-run", "--tasks", "3", "--gpus", "1", "--", "repair", cart).says("--array=1-3", "--gpus=1", "--out "+u.path("results"))
	equal(t, "the folder after a dry run", files(t, u.dir), before)
}
