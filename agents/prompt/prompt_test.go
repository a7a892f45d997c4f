package prompt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type letter struct {
	Text  string
	Notes []struct{ Title string }
	Spare string
}

var (
	greeting = Shared("greeting", "", `{{define "system"}}Hello.{{end}}`)
	note     = New[letter]("note", "", `{{define "user"}}{{.Text}}{{range .Notes}} {{.Title}}{{end}}{{end}}`, greeting)
)

func TestOverrides(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"note.tmpl", note.file.Text, "Hello.|a"},
		{"note.tmpl", "\uFEFFSay\r\n{{fence \"\" .Text}}\r\n", "Hello.|Say\n```\na\n```"},
		{"note.tmpl", `{{define "system"}}Hi.{{end}}{{define "user"}}{{if .Notes}}{{(index .Notes 2).Title}}{{end}}b{{end}}`, "Hi.|b"},
		{"greeting.tmpl", "", "a"},
		{"note.tmpl", "{{.Text", "note.tmpl:1: unclosed action"},
		{"note.tmpl", "\n{{range .Notes}}{{.Titel}}{{end}}", "can't evaluate field Titel"},
		{"note.tmpl", "{{if .Text}}a{{else}}{{.Txet}}{{end}}", "can't evaluate field Txet"},
		{"greeting.tmpl", `{{define "system"}}{{.Name}}{{end}}`, "greeting.tmpl:1"},
		{"note.tmpl", `{{template "absent" .}}`, `"absent" not defined`},
		{"note.tmpl", `{{define "usr"}}a{{end}}`, "note.tmpl"},
		{"note.tmpl", " \n", "empty prompt"},
		{"note.tmpl", "\xff\xfea\x00", "Hello.|a"},
		{"note.tmpl", "a\x00b\x00", "not in UTF-8"},
		{"note.tmpl", "caf\xe9", "not in UTF-8"},
		{"notes.tmpl", "a", "the names are greeting, note"},
		{"note.txt", "a", "name it note.tmpl"},
		{"README.md", "a", "holds no .tmpl file"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, c.file), []byte(c.text), 0o644); err != nil {
			t.Fatal(err)
		}
		o, err := Read(dir)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) || len(c.want) < 9 {
				t.Errorf("%s with %q: %v; want %q", c.file, c.text, err, c.want)
			}
			continue
		}
		messages, err := note.Messages(o, letter{Text: "a"})
		var parts []string
		for _, m := range messages {
			parts = append(parts, m.Content)
		}
		if got := strings.Join(parts, "|"); got != c.want || err != nil || (len(o) == 0) != (c.text == note.file.Text) {
			t.Errorf("%s with %q gave %q, %v and %d overrides; want %q", c.file, c.text, got, err, len(o), c.want)
		}
	}
	if diff := cmp.Diff([]string{".Text", ".Notes[].Title", ".Spare"}, greeting.Fields()); diff != "" {
		t.Error(diff)
	}
}

func TestVersions(t *testing.T) {
	data := letter{Text: strings.Repeat("ab", 100), Notes: []struct{ Title string }{{"x"}, {"y"}, {"z"}}, Spare: "unseen"}
	var got []string
	for v, err := range note.Versions(nil, &data, Shorten("the spare", &data.Spare, 0), Keep("notes", &data.Notes, 5), Keep("notes", &data.Notes, 1),
		Shorten("the text", &data.Text, 8).Always(), Shorten("the text", &data.Text, 4), Shorten("the text", &data.Text, 0)) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, v.Messages[1].Content+" | "+strings.Join(v.Omitted, "; "))
	}
	if diff := cmp.Diff([]string{
		"abab\n[192 bytes cut]\nabab x y z | the text was shortened from 200 to 8 bytes",
		"abab\n[192 bytes cut]\nabab x | the text was shortened from 200 to 8 bytes; 2 of the 3 notes were left out",
		"ab\n[196 bytes cut]\nab x | the text was shortened from 200 to 4 bytes; 2 of the 3 notes were left out",
		"x | the text was left out; 2 of the 3 notes were left out",
	}, got); diff != "" {
		t.Error(diff)
	}
}
