package main

import (
	"testing"

	"drydock/agents"
	"drydock/bench"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/strategies"
	"drydock/internal/patch"
	"drydock/internal/tree"
)

func TestAFixComesThroughInEveryStyle(t *testing.T) {
	buggy := tree.Tree{"a.py": tree.Text("import os\n\n\ndef f(x):\n    y = x\n    print(y)\n    for i in y:\n        g(i)\n    return y\n")}
	fixed := tree.Text("import os\nfrom b import N\n\n\ndef f(x):\n    y = x\n    for i in y:\n        g(i)\n        g(N)\n    return y\n")
	fix := patch.Format([]patch.Change{{Path: "a.py", Old: new(buggy["a.py"]), New: &fixed}, {Path: "b.py", New: new(tree.Text("N = 1\n"))}})
	for style, want := range map[string]string{"bare": identical, "marked": identical, "neighbours": identical, "flush": differs} {
		c := checker{cfg: &config.Config{}, style: style}
		c.cfg.Strategies = strategies.Defaults()
		// At the margin, nothing shows that g(N) is inside the loop.
		got, err := c.feed(t.Context(), &bench.Bug{ID: "x", Language: bench.Python}, &bench.Recipe{Tree: buggy, Fix: fix}, agents.Setup{})
		if err != nil || got != (row{hunks: 3, files: 2, result: want, failed: want == differs}) {
			t.Errorf("%s: got %+v, %v", style, got, err)
		}
	}
}
