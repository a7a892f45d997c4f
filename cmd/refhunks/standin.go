package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drydock/agents/llm"
	"drydock/agents/prompt"
	"drydock/bench"
	"drydock/internal/code"
	"drydock/internal/patch"
	"drydock/internal/testpath"
	"drydock/internal/tree"
)

type files = tree.Tree

// standIn answers as a model would that knew the fix: with the lines of the hunk
// that a prompt asks for. As Coordinator it takes the hunks in an order drawn by the seed.
type standIn struct {
	buggy files
	// fixed holds the source files that the fix changes or adds outside the tests.
	fixed files
	spans []patch.Span
	// style is one of styles.
	style string
	// hunks is how many the prompts listed.
	hunks int
}

func newStandIn(r *bench.Recipe, locations []bench.Location, style string) (*standIn, error) {
	fix, err := patch.Parse(r.Fix)
	if err != nil {
		return nil, err
	}
	changes, _, err := fix.Apply(r.Tree)
	if err != nil {
		return nil, err
	}
	m := &standIn{buggy: r.Tree, fixed: files{}, spans: patch.Spans(changes), style: style}
	for _, c := range changes {
		suspect := slices.ContainsFunc(locations, func(l bench.Location) bool { return l.File == c.Path })
		if c.New == nil && suspect {
			m.fixed[c.Path] = tree.Text("")
		} else if suspect || c.Old == nil && code.LanguageOf(c.Path) != "" && !testpath.Likely(c.Path) {
			m.fixed[c.Path] = *c.New
		}
	}
	return m, nil
}

var (
	asksFor = regexp.MustCompile(`(?m)^# Write hunk (\d+)$`)
	listed  = regexp.MustCompile(`(?m)^- hunk (\d+): (.+?)(?::(\d+)(?:-(\d+))?|, after line (\d+))(?:[,; ].*)?$`)
	pending = regexp.MustCompile(`(?m)^Not drafted yet: (.*)\.$`)
)

func (m *standIn) Chat(_ context.Context, req llm.Request) (llm.Reply, error) {
	text := req.Messages[len(req.Messages)-1].Content
	asked := asksFor.FindStringSubmatch(text)
	if asked == nil {
		choices := []string{"0"}
		if found := pending.FindStringSubmatch(text); found != nil {
			choices = strings.Split(found[1], ", ")
		}
		return llm.Reply{Text: `{"hunk": ` + choices[int(req.Seed)%len(choices)] + `}`}, nil
	}
	hunks := listed.FindAllStringSubmatch(text, -1)
	i := slices.IndexFunc(hunks, func(h []string) bool { return h[1] == asked[1] })
	if m.hunks = len(hunks); i < 0 {
		return llm.Reply{}, fmt.Errorf("the prompt does not say where hunk %s is", asked[1])
	}
	number := func(group int) int {
		n, _ := strconv.Atoi(hunks[i][group]) // A group that did not match gives 0.
		return n
	}
	start, end := number(3), max(number(3), number(4))
	if start == 0 {
		start, end = number(5)+1, number(5)
	}
	lines, err := m.lines(hunks[i][2], start, end)
	reply := fenced(hunks[i][2], styles[m.style](lines, excerptOf(text, asked[1])))
	for _, path := range m.fixed.Paths() {
		if i == 0 && !m.buggy.Has(path) {
			reply += "New file: " + path + "\n" + fenced(path, string(m.fixed[path].Data))
		}
	}
	return llm.Reply{Text: reply}, err
}

// lines returns what the fix makes of the buggy lines from start to end.
func (m *standIn) lines(path string, start, end int) (string, error) {
	f, err := code.Parse(path, m.fixed[path].Data)
	if err != nil {
		return "", err
	}
	from, to := start-1, end
	for _, s := range m.spans {
		if s.Path != path || s.End > end {
			continue
		}
		if to += s.Added - s.Removed; s.End < start-1 || s.End < start && !s.Insert {
			from += s.Added - s.Removed
		}
	}
	return strings.Join(strings.SplitAfter(f.Text, "\n")[from:to], ""), nil
}

// fenced keeps blank lines at the end of the text, which prompt.Fence drops.
func fenced(path, text string) string {
	ticks, _, _ := strings.Cut(prompt.Fence("", text), "\n")
	return ticks + code.LanguageOf(path) + "\n" + text + ticks + "\n"
}

// assembled returns the fix's files as a diff leaves them.
func (m *standIn) assembled(diff string) files {
	got := files{}
	for path := range m.fixed {
		got[path] = m.buggy[path]
	}
	if p, err := patch.Parse([]byte(diff)); err == nil {
		changes, _, _ := p.Apply(m.buggy) // A diff that does not apply changes nothing.
		for _, c := range changes {
			got[c.Path] = *c.New
		}
	}
	return got
}

func (m *standIn) compare(diff string) string {
	got := m.assembled(diff)
	if maps.EqualFunc(got, m.fixed, func(a, b tree.File) bool { return bytes.Equal(a.Data, b.Data) }) {
		return identical
	}
	for path, f := range got {
		if code.SyntaxKey(path, f.Data) != code.SyntaxKey(path, m.fixed[path].Data) {
			return differs
		}
	}
	return sameSyntax
}

// rest returns the diff from the assembled files to the fixed ones.
func (m *standIn) rest(diff string) string {
	var changes []patch.Change
	for path, f := range m.assembled(diff) {
		if !bytes.Equal(f.Data, m.fixed[path].Data) {
			changes = append(changes, patch.Change{Path: path, Old: &f, New: &tree.File{Data: m.fixed[path].Data, Mode: f.Mode}})
		}
	}
	return string(patch.Format(changes))
}
