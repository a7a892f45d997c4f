//go:build integration

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestBadInputIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	mute := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer mute.Close()
	u.copyCart(".", "typo")
	u.write("typo/bug.toml", "source = \"project\"\nlanguagge = \"python\"\n")
	u.write("huge.diff", "")
	must(t, os.Truncate(u.path("huge.diff"), 17<<20))
	u.write("killed/.lock", "")
	u.write("newer/run.json", `{"version": 99}`)
	u.write("bad.jsonl", "{\"instance_id\": \"cart\", \"model_patch\": null}\n\n{\"instance_id\": \"cart\"\n")
	u.write("file", "")
	before := files(t, u.dir)

	for _, c := range []struct {
		env  string
		args string
		code int
		want string
	}{
		{"DOCKER_HOST=unix://" + u.path("none.sock"), "validate CART --patch gold", 1, "DOCKER_HOST"},
		{"OLLAMA_HOST=" + mute.URL, "repair CART", 1, "ollama serve"},
		{"", "repair CART --model absent:7b", 1, "ollama pull absent:7b"},
		{"", "build bugsinp:tqdm:1", 2, "bugsinpy"},
		{"", "build typos", 2, `"typo"`},
		{"", "repair typo", 2, `"language"`},
		{"", "repair CART --strategy best", 2, "choose agent, base, infill, multi, mutate"},
		{"", "repair CART --strategy base --memory 512", 2, "512m"},
		{"", "build CART --sandbox lxc", 2, "choose docker or apptainer"},
		{"", "build CART --sandbox apptainer", 2, "give --pack DIR or --bundle PATH"},
		{"", "validate CART", 2, "--patch"},
		{"", "validate CART --patch absent.diff", 2, "absent.diff: no such file"},
		{"", "validate CART --patch huge.diff", 2, "at most 16MiB"},
		{"", "validate CART --patch bad.jsonl", 2, "line 3"},
		{"", "validate CART --patch gold --out file/run", 1, "--out"},
		{"", "validate --resume killed", 2, "before it wrote run.json"},
		{"", "validate --resume newer", 2, "newer Drydock"},
		{"DRYDOCK_JOBS=many", "bugs CART", 2, "DRYDOCK_JOBS"},
	} {
		args := strings.Fields(c.args)
		if args[1] == "CART" {
			args[1] = cart
		}
		p := u.command(args...)
		if c.env != "" {
			p.Env = append(p.Env, c.env)
		}
		p.start().exits(c.code).says(c.want)
		if p.stdout.String() != "" || strings.Count(p.stderr.String(), "drydock: ") != 1 || strings.Contains(p.stderr.String(), "The run is kept") {
			t.Errorf("want one message and no work: %s", p)
		}
	}
	after := files(t, u.dir)
	delete(after, "newer/.lock")
	equal(t, "the working directory", after, before)
}

func TestProjectInWhichNoTestFails(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	source, err := os.ReadFile(u.path(u.copyCart("project", "sound"), "cart", "total.py"))
	must(t, err)
	u.write("sound/cart/total.py", strings.Replace(string(source), "goods - shipping", "goods + shipping", 1))

	reason := u.run(3, "build", "sound", "--json", "--check").lines()[0]["reason"].(string)
	if !strings.Contains(reason, "no test fails") {
		t.Errorf("the reason is %q", reason)
	}
	u.run(1, "repair", "sound").says(reason)
	equal(t, "requests", len(u.server.Requests()), 0)

	fix, _ := candidate(2)
	p := u.run(1, "validate", "sound", cart, "--patch", u.write("fix.diff", fix), "--json", "--out", "run")
	equal(t, "outcomes", column(p.says(reason).lines(), "outcome"), []string{"error", "plausible"})
	totals := readJSON(t, u.path("run", "summary.json"))["models"].([]any)[0].(object)
	equal(t, "rates", []any{totals["rate_selected"], totals["rate_admitted"]}, []any{0.5, 1.0})
}
