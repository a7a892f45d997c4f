package main

import (
	"os"
	"strings"
	"testing"

	"drydock/agents/prompt"
)

func TestPromptsCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	run := func(args string, code int, want string) {
		t.Helper()
		var out strings.Builder
		if got := newApp(nil, &out, &out).execute(t.Context(), strings.Fields(args)); got != code || !strings.Contains(out.String(), want) {
			t.Errorf("%s: exit code %d and %q; want %d and %q", args, got, &out, code, want)
		}
	}
	run("prompts", 0, "sig-query")
	run("prompts snip.tmpl", 0, "{{fence .Tag .Snippet.Text}}")
	run("prompts sig --fields", 0, ".Signatures[].Signature\n")
	run("prompts base --json", 0, `"name":"base"`)
	run("prompts absent", exitUsage, "choose from")
	run("prompts --out mine", 0, "mine/base.tmpl\n")
	run("prompts --out mine/base.tmpl", exitUsage, "takes a folder")

	// Every template must still be accepted after a harmless edit, which is then kept.
	for _, f := range prompt.Files() {
		if err := os.WriteFile("mine/"+f.Name+prompt.Extension, []byte(f.Text+"{{/* mine */}}"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	run("prompts --out mine", 0, "was kept")
	if o, err := prompt.Read("mine"); err != nil || len(o) != len(prompt.Files()) {
		t.Errorf("%d templates were read back: %v", len(o), err)
	}
}
