// Package page writes a study as one HTML file that needs no server and no network.
//
// What came from a bug, a patch or a model reaches the page as JSON only, and its script
// makes text nodes of that. The page's content security policy backs this up: it lets
// only that script run, nothing be fetched, and no string be parsed as markup.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"drydock/cmd/internal/report"
	"drydock/internal/clean"
)

//go:embed assets
var assets embed.FS

// Each script may use, as it loads, what those before it define.
var (
	scripts = []string{"dom.js", "charts.js", "diff.js", "marks.js", "overview.js", "grid.js", "story.js", "main.js"}
	styles  = []string{"style.css", "story.css"}
)

func joined(names ...string) string {
	var b strings.Builder
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err)
		}
		b.Write(data)
	}
	// A browser hashes a script with its line ends made plain.
	return strings.ReplaceAll(b.String(), "\r\n", "\n")
}

// Page collects the stories of a study while that is loaded. The zero value is ready.
type Page struct {
	mu      sync.Mutex
	stories map[*report.Entry][]byte
}

// Visit is for report.Options.
func (p *Page) Visit(e *report.Entry, candidates []report.Candidate) []report.Problem {
	t := newTeller(e)
	t.tell(candidates)
	packed := t.pack()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stories == nil {
		p.stories = map[*report.Entry][]byte{}
	}
	p.stories[e] = packed
	return t.problems
}

// Write writes the page. drydock is the program's version.
func (p *Page) Write(w io.Writer, study *report.Study, findings *report.Findings, drydock string) error {
	var stories [][]byte
	data, err := json.Marshal(indexOf(study, findings, func(e *report.Entry) int {
		if p.stories[e] == nil {
			return 0
		}
		stories = append(stories, p.stories[e])
		return len(stories)
	}))
	if err != nil {
		return err
	}
	script, style := "\"use strict\";\n{\n"+joined(scripts...)+"}\n", joined(styles...)
	err = template.Must(template.New("page").Parse(joined("page.html"))).Execute(w, map[string]any{
		"Title": clean.Line(title(study), 200), "Drydock": drydock,
		"Script": template.JS(script), "Style": template.CSS(style),
		"Data": template.JS(data), // encoding/json spells out < and >.
		"Policy": fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
			hashSource(script), hashSource(style)),
	})
	if err != nil {
		return err
	}
	// The stories come last, so that the page can be used while they are still being read.
	for i, story := range stories {
		if _, err := fmt.Fprintf(w, "<script type=\"application/gzip\" id=\"story-%d\">%s</script>\n", i+1, base64.StdEncoding.EncodeToString(story)); err != nil {
			return err
		}
	}
	_, err = io.WriteString(w, "</body>\n</html>\n")
	return err
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func title(study *report.Study) string {
	var parts []string
	switch n := len(study.Runs); {
	case n == 1:
		parts = append(parts, study.Runs[0].Name)
	case n > 1:
		parts = append(parts, report.Count(n, "run"))
	}
	switch n := len(study.Evaluations); {
	case n == 1:
		parts = append(parts, "localization on "+study.Evaluations[0].Name)
	case n > 1:
		parts = append(parts, report.Count(n, "localization evaluation"))
	}
	return strings.Join(parts, ", ")
}
