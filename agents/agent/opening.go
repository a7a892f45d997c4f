package agent

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"drydock/agents"
	"drydock/agents/internal/tooluse"
	"drydock/agents/llm"
	"drydock/agents/prompt"
	"drydock/internal/clean"
)

var (
	//go:embed prompts/agent.tmpl
	templateText string
	template     = prompt.New[view]("agent", "gives the agent its tools and the bug", templateText)
)

// The most bytes of each part of the opening.
const reportBytes, failureBytes, suspectBytes, evidenceBytes = 12000, 2500, 2500, 3000

type view struct {
	Language, Report string
	// Blind is set if hidden tests will grade the patch, and Guessed if the suspects may be right.
	Blind, Guessed bool
	Failures       []failure
	// Suspects names them, the likeliest first. Code has the source of the first few.
	Suspects []string
	Code     []excerpt
	Evidence string
	// Tools are described in the prompt only for a model that is not sent them.
	Tools []toolLine
}

type failure struct{ Test, Error string }

type excerpt struct{ Label, Text string }

type toolLine struct{ Usage, About string }

// writeOpening makes the first prompt, which leaves most of the window to the work.
func (r *repair) writeOpening(ctx context.Context, prompts prompt.Overrides) error {
	v, err := r.view(ctx)
	if err != nil {
		return err
	}
	for version, err := range template.Versions(prompts, &v,
		prompt.Keep("excerpts", &v.Code, 1), prompt.Keep("failures", &v.Failures, 1), prompt.Shorten("the evidence", &v.Evidence, 0),
		prompt.Keep("excerpts", &v.Code, 0), prompt.Shorten("the report", &v.Report, reportBytes/3), prompt.Shorten("the report", &v.Report, 1000),
	) {
		if r.opening = version; err != nil {
			return err
		}
		if llm.EstimateTokens(version.Messages[len(version.Messages)-1].Content) <= r.windowTokens()/4 {
			break
		}
	}
	return nil
}

func (r *repair) view(ctx context.Context) (view, error) {
	t := r.Task
	v := view{Language: t.Language, Report: clean.Cut(t.Report, reportBytes), Blind: t.Blind, Guessed: agents.Guessed(r.result.Localization)}
	for _, f := range t.Distinct(t.Failures) {
		v.Failures = append(v.Failures, failure{f.Test, clean.Cut(agents.Scrub(strings.TrimSpace(f.Message+"\n"+f.Trace)), failureBytes)})
	}
	units, _ := t.Source().Units(r.result.Locations)
	for _, u := range units {
		if v.Suspects = append(v.Suspects, u.Label()); len(u.Text) <= suspectBytes && len(v.Code) < 3 {
			v.Code = append(v.Code, excerpt{u.Label(), u.Text})
		}
	}
	if !r.isNative {
		v.Tools = toolLines()
	}
	if t.Blind {
		return v, nil
	}
	evidence, err := r.Evidence(ctx, r.result.Locations, true)
	v.Evidence = evidence.Text(evidenceBytes)
	return v, err
}

func toolLines() (lines []toolLine) {
	for _, t := range agents.WorkbenchTools() {
		lines = append(lines, toolLine{usageOf(t), t.About})
	}
	for _, t := range tooluse.IndexTools {
		lines = append(lines, toolLine{fmt.Sprintf(`{"tool": %q, %q: "..."}`, t.Name, t.Argument), "Show " + t.About + "."})
	}
	return lines
}
