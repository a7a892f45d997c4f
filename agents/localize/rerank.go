package localize

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"drydock/agents/llm"
	"drydock/agents/prompt"
	"drydock/internal/clean"
	"drydock/internal/scan"
	"drydock/internal/snapshot"
)

const (
	wantedFiles  = 10
	outlineLines = 12
	// replyTokens is room for wantedFiles long paths.
	replyTokens = 400
)

// Candidate is a file as a model is shown it.
type Candidate struct {
	Path string
	// Outline has the first lines of some definitions, the most telling first.
	Outline []string
}

// Candidates returns the matches with their outlines, which start with the
// definitions that the ranker found best.
func Candidates(ctx context.Context, s *snapshot.Snapshot, matches []Match) ([]Candidate, error) {
	blobs := map[string]string{}
	for _, f := range s.Files {
		blobs[f.Path] = f.Blob
	}
	all, files := make([]Candidate, len(matches)), make([]snapshot.File, len(matches))
	for i, m := range matches {
		all[i].Path, files[i] = m.Path, snapshot.File{Path: m.Path, Blob: blobs[m.Path]}
	}
	return all, s.Read(ctx, files, func(i int, data []byte) {
		var numbers []int
		for _, f := range matches[i].Functions {
			numbers = append(numbers, f.Line)
		}
		text := string(data)
		if language := scan.LanguageOf(files[i].Path); language != nil {
			for _, d := range language.Outline(text).Definitions {
				if len(numbers) < outlineLines && !d.Variable && !slices.Contains(numbers, d.Line) {
					numbers = append(numbers, d.Line)
				}
			}
		}
		lines := strings.Split(text, "\n")
		for _, n := range numbers {
			all[i].Outline = append(all[i].Outline, strings.TrimRight(clean.Line(lines[n-1], 100), " {:"))
		}
	})
}

// Reranker has a model choose among files.
type Reranker struct {
	Model   llm.Model
	Seed    int64
	Prompts prompt.Overrides
}

// Choice is a model's answer.
type Choice struct {
	// Paths are among the candidates, the likeliest first. Invented are the others that it named.
	Paths, Invented []string
	// Reply is its last one, which is untrusted.
	Reply                     string
	PromptTokens, ReplyTokens int
}

// before returns the chosen files, and then the rest of the matches as they were.
func (c Choice) before(matches []Match, model string) []Match {
	var first []Match
	for _, p := range c.Paths {
		m := matches[slices.IndexFunc(matches, func(m Match) bool { return m.Path == p })]
		m.Reasons = append([]string{"chosen by " + model}, m.Reasons...)
		first = append(first, m)
	}
	return append(first, slices.DeleteFunc(slices.Clone(matches), func(m Match) bool { return slices.Contains(c.Paths, m.Path) })...)
}

type rerankView struct {
	Report   string
	Files    []Candidate
	Outlined bool
	Wanted   int
}

var (
	//go:embed rerank.tmpl
	rerankText     string
	rerankTemplate = prompt.New[rerankView]("localize-rerank", "choose the files that a bug report is about", rerankText)
	rerankFormat   = json.RawMessage(`{"type":"object","properties":{"files":{"type":"array","items":{"type":"string"}}},"required":["files"],"additionalProperties":false}`)
)

// request writes the prompt. To fit a window, outlines are shortened and then the
// report, but no file is left out: the error is then llm.ErrPromptTooLong.
func (r Reranker) request(report string, files []Candidate, window int) (req llm.Request, tokens int, err error) {
	req = llm.Request{Seed: r.Seed, Format: rerankFormat}
	// A byte count of the window's size in tokens is about a third of the window.
	for _, size := range []struct{ lines, report int }{{outlineLines, 2 * window}, {5, window}, {2, window}, {0, window / 2}} {
		view := rerankView{Report: clean.Cut(report, size.report), Wanted: min(wantedFiles, len(files))}
		for _, f := range files {
			f.Outline = f.Outline[:min(len(f.Outline), size.lines)]
			view.Files, view.Outlined = append(view.Files, f), view.Outlined || len(f.Outline) > 0
		}
		if req.Messages, err = rerankTemplate.Messages(r.Prompts, view); err != nil {
			return req, 0, err
		}
		tokens = 0
		for _, m := range req.Messages {
			tokens += llm.EstimateTokens(m.Content)
		}
		if tokens+replyTokens <= window {
			return req, tokens, nil
		}
	}
	return req, tokens, llm.ErrPromptTooLong
}

// Estimate guesses the tokens of the prompt that Choose would send to a model with that window.
func (r Reranker) Estimate(report string, files []Candidate, window int) (int, error) {
	_, tokens, err := r.request(report, files, window)
	if errors.Is(err, llm.ErrPromptTooLong) {
		err = nil
	}
	return tokens, err
}

// Choose asks the model which of the files must change. If their paths alone do not
// fit its window, it chooses from each half, and then from what it chose.
func (r Reranker) Choose(ctx context.Context, report string, files []Candidate) (c Choice, err error) {
	c.Paths, err = r.choose(ctx, report, files, &c)
	return c, err
}

func (r Reranker) choose(ctx context.Context, report string, files []Candidate, total *Choice) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	req, _, err := r.request(report, files, r.Model.Info().Window)
	var reply llm.Reply
	if err == nil {
		reply, err = r.Model.Chat(ctx, req)
	}
	switch tooLong := errors.Is(err, llm.ErrPromptTooLong); {
	case tooLong && len(files) <= 2*wantedFiles:
		return nil, fmt.Errorf("%w; raise --num-ctx", err)
	case tooLong:
		var chosen []string
		for half := range slices.Chunk(files, (len(files)+1)/2) {
			paths, err := r.choose(ctx, report, half, total)
			if err != nil {
				return nil, err
			}
			chosen = append(chosen, paths[:min(len(paths), wantedFiles)]...)
		}
		return r.choose(ctx, report, slices.DeleteFunc(slices.Clone(files), func(f Candidate) bool { return !slices.Contains(chosen, f.Path) }), total)
	case err != nil:
		return nil, err
	}
	total.Reply = reply.Text
	total.PromptTokens += reply.PromptTokens
	total.ReplyTokens += reply.ReplyTokens
	var paths []string
	for _, name := range namesIn(reply.Text) {
		if p := resolve(name, files); p == "" && !slices.Contains(total.Invented, name) {
			total.Invented = append(total.Invented, name)
		} else if p != "" && !slices.Contains(paths, p) {
			paths = append(paths, p)
		}
	}
	return paths, nil
}

var (
	thought  = regexp.MustCompile(`(?s)^.*</think>`)
	pathLike = regexp.MustCompile(`[\pL\d_@$.+/\\\[\]-]*[\pL\d_\]]\.[a-z]+\b`)
)

// namesIn returns the paths that a reply gives: in the JSON that was asked for, or, as
// not every server enforces that, whatever in its text is a source file's name.
func namesIn(reply string) []string {
	reply = thought.ReplaceAllString(reply, "")
	var answer struct{ Files []string }
	if start := strings.IndexByte(reply, '{'); start >= 0 && json.NewDecoder(strings.NewReader(reply[start:])).Decode(&answer) == nil && answer.Files != nil {
		return answer.Files
	}
	return slices.DeleteFunc(pathLike.FindAllString(reply, -1), func(name string) bool { return scan.LanguageOf(name) == nil })
}

// resolve returns the candidate that a model meant by name: the one with that path,
// or the only one whose path ends so. It returns "" if there is none.
func resolve(name string, files []Candidate) (path string) {
	if slices.ContainsFunc(files, func(f Candidate) bool { return f.Path == name }) {
		return name
	}
	name = strings.TrimLeft(strings.TrimPrefix(strings.ReplaceAll(strings.Trim(name, "`[ \t\n"), `\`, "/"), "./"), "/")
	ending := 0
	for _, f := range files {
		if f.Path == name {
			return name
		} else if endsWith(f.Path, name) {
			path, ending = f.Path, ending+1
		}
	}
	if ending != 1 {
		return ""
	}
	return path
}

// Rerank has the model choose among the first k of a ranker's matches, and returns
// the new order. After None the model sees paths alone, and only its choice is returned.
func (r Reranker) Rerank(ctx context.Context, s *snapshot.Snapshot, report, ranker string, matches []Match, k int) ([]Match, Choice, error) {
	var files []Candidate
	var err error
	if ranker == None {
		for _, m := range matches {
			files = append(files, Candidate{Path: m.Path})
		}
	} else if files, err = Candidates(ctx, s, matches[:min(len(matches), k)]); err != nil {
		return nil, Choice{}, err
	}
	c, err := r.Choose(ctx, report, files)
	if matches = c.before(matches, r.Model.Info().Name); ranker == None {
		matches = matches[:len(c.Paths)]
	}
	return matches, c, err
}
