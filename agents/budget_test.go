package agents

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"drydock/agents/llm"
	"drydock/bench"
	"drydock/sandbox/judge"
)

// timed is a world in which a reply reports one second of work and a verdict two,
// however long they take.
type timed struct{ *world }

func (w timed) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	reply, err := w.world.Chat(ctx, req)
	reply.Seconds = 1
	return reply, err
}

func (w timed) Validate(ctx context.Context, diff []byte) (judge.Verdict, error) {
	v, err := w.world.Validate(ctx, diff)
	v.Seconds = 2
	return v, err
}

func numbered(n int) llm.Request {
	return llm.Request{Messages: []llm.Message{{Content: strconv.Itoa(n)}}}
}

func (w *world) run(ctx context.Context, m Memory, settings Settings, repair func(context.Context, Setup) (Result, error)) (Result, error) {
	task := Task{Locations: []bench.Location{{File: "a.py", Start: 1, End: 1}}}
	return Run(ctx, Strategy{Repair: repair}, Setup{Task: task, Model: timed{w}, Judge: timed{w}, Memory: m, Settings: settings})
}

// twoStages makes attempts 1 to 3, asks one question of its own, and makes attempts 4 to 8.
func twoStages(key func(string) string) func(context.Context, Setup) (Result, error) {
	return func(ctx context.Context, s Setup) (total Result, err error) {
		stage := func(name string, first, attempts int) error {
			r, err := Search(ctx, s, Plan{Stage: name, Attempts: attempts, Costly: true, Key: key, Propose: func(ctx context.Context, n int) (Candidate, error) {
				e, err := s.Ask(ctx, name, n, numbered(first+n-1))
				s.Record(ctx, Step{Kind: "draft", Exchange: e.Key})
				c := e.Candidate()
				c.Diff = e.Text
				return c, err
			}})
			total.Add(r.Candidates...)
			return err
		}
		if err := stage("one", 1, 3); err != nil || total.Repaired && !s.Settings.AllPatches {
			return total, err
		}
		if _, err := s.Ask(ctx, "two-query", 1, numbered(1)); err != nil {
			return total, err
		}
		return total, stage("two", 4, 5)
	}
}

var ignoreMark = cmpopts.IgnoreUnexported(Step{})

func TestACapFallsAtTheSameAttemptWhateverTheScheduling(t *testing.T) {
	for _, c := range []struct {
		story         string
		caps          Settings
		want, stopped string
		tokens        int
	}{
		{"fffffffp", Settings{}, "fffffffp", "", 99},
		{"fffffffp", Settings{Patches: 5}, "fffff", PatchCap, 66},
		{"fffffffp", Settings{Patches: 3}, "fff", PatchCap, 33},
		{"fffffffp", Settings{Tokens: 12}, "ff", TokenCap, 22},
		{"fffffffp", Settings{Tokens: 44}, "fff", TokenCap, 44},
		{"fffffffp", Settings{Time: 14 * time.Second}, "fffff", TimeCap, 66},
		{"fpffffff", Settings{Tokens: 22}, "fp", "", 22},
		{"fpfpffff", Settings{Tokens: 50, AllPatches: true}, "fpfp", TokenCap, 55},
		{"ffJfffff", Settings{Time: 6 * time.Second}, "ff", TimeCap, 22},
	} {
		synctest.Test(t, func(t *testing.T) {
			var first Result
			for round := range 20 {
				random := func(salt uint64) func(int) time.Duration {
					return func(n int) time.Duration {
						return time.Duration(rand.New(rand.NewPCG(uint64(round), salt+uint64(n))).IntN(50)) * time.Second
					}
				}
				m := &memory{}
				c.caps.Jobs = round % 5
				got, err := (&world{story: c.story, think: random(0), test: random(100)}).run(t.Context(), m, c.caps, twoStages(nil))
				if err != nil || told(got) != c.want || got.Stopped != c.stopped || got.PromptTokens+got.ReplyTokens != c.tokens {
					t.Fatalf("%+v: got %q, stopped by %q, after %d prompt tokens, and %v", c, told(got), got.Stopped, got.PromptTokens, err)
				}
				if round == 0 {
					first = got
				}
				resumed, err := (&world{story: "MMMMMMMM"}).run(t.Context(), m, c.caps, twoStages(nil))
				if diff := cmp.Diff(first, got, ignoreMark) + cmp.Diff(first, resumed, ignoreMark); diff != "" || err != nil {
					t.Fatalf("%+v: %v %s", c, err, diff)
				}
			}
		})
	}
}

func TestTheStoryCountsTokensThatLeadToNoCandidate(t *testing.T) {
	r, _ := (&world{story: "fffpffff"}).run(t.Context(), &memory{}, Settings{Jobs: 4}, twoStages(nil))
	var story []string
	for _, s := range r.Steps {
		story = append(story, fmt.Sprint(s.Stage, " ", s.Kind, " ", s.After))
	}
	stage, tokens := r.FirstRepair()
	if diff := cmp.Diff([]any{
		"one draft 0, one draft 1, one draft 2, two ask 3, two draft 3", "two", 55, 5.0,
		[]StageTotal{{"one", 3, 0, 30, 3}, {"two", 1, 1, 20, 2}},
	}, []any{strings.Join(story, ", "), stage, tokens, r.ModelSeconds, r.Stages}); diff != "" {
		t.Error(diff)
	}
}

func TestTheTokensOfALastFruitlessAttemptCount(t *testing.T) {
	for story, want := range map[string]int{"ff": 20, "pf": 10} {
		r, err := (&world{story: story}).run(t.Context(), nil, Settings{Jobs: 2}, func(ctx context.Context, s Setup) (Result, error) {
			return Search(ctx, s, Plan{Stage: "one", Attempts: 5, Propose: func(ctx context.Context, n int) (Candidate, error) {
				e, err := s.Ask(ctx, "one", n, numbered(n))
				if n == 2 {
					err = ErrExhausted
				}
				return Candidate{Diff: e.Text}, err
			}})
		})
		if err != nil || len(r.Candidates) != 1 || r.PromptTokens != want {
			t.Errorf("%s: got %d candidates, %d tokens and %v", story, len(r.Candidates), r.PromptTokens, err)
		}
	}
}

func TestOnlyAFailedDraftIsNotJudgedAgain(t *testing.T) {
	keys := map[string]string{"1": "a", "2": "a", "3": "b", "4": "b", "5": "a"}
	for jobs := range 4 {
		w := &world{story: "fJppJfff"}
		r, err := w.run(t.Context(), nil, Settings{Jobs: jobs, AllPatches: true}, twoStages(func(diff string) string { return keys[diff] }))
		if err != nil || r.Detail != "2 plausible, 2 repeated, 4 trigger_failed" || r.Candidates[4].SameAs != "one 1" || w.judged.Load() != 6 {
			t.Errorf("%d jobs: %v, %s, after %d verdicts", jobs, err, r.Detail, w.judged.Load())
		}
	}
}

func TestABatchIsAskedWholeAndItsDraftsJudged(t *testing.T) {
	r, err := (&world{story: "ffp"}).run(t.Context(), &memory{}, Settings{Tokens: 1}, func(ctx context.Context, s Setup) (r Result, err error) {
		for {
			answers, err := s.AskAll(ctx, []Question{{"a", 1, "", numbered(1)}, {"b", 1, "", numbered(2)}})
			if err != nil {
				return r, err
			}
			for i, e := range answers {
				c, err := s.Try(ctx, Candidate{Stage: "a", Attempt: i + 1, Diff: e.Text})
				if r.Add(c); err != nil {
					return r, err
				}
			}
		}
	})
	if err != nil || r.Detail != "2 trigger_failed; stopped by the cap on tokens" {
		t.Errorf("got %q, %v", r.Detail, err)
	}
}

func TestAShareHasItsOwnKeysAndPatches(t *testing.T) {
	r, err := (&world{story: "ffffffff"}).run(t.Context(), &memory{}, Settings{Patches: 5}, func(ctx context.Context, s Setup) (total Result, err error) {
		for _, scope := range []string{"p1", "p2", "p3"} {
			r, err := twoStages(nil)(ctx, s.Share(scope, 2))
			if total.Add(r.Candidates...); !errors.Is(err, ErrBudget) {
				return total, err
			}
		}
		return total, nil
	})
	var keys []string
	for _, c := range r.Candidates {
		keys = append(keys, strings.TrimPrefix(c.Exchange, "exchange-"))
	}
	if got := strings.Join(keys, " "); err != nil || got != "p1-one-0001 p1-one-0002 p2-one-0001 p2-one-0002 p3-one-0001" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAPromptThatIsNotUTF8IsRecalled(t *testing.T) {
	w := &world{story: "f"}
	s, req := Setup{Model: w, Memory: &memory{}}, numbered(1)
	req.Messages = append(req.Messages, llm.Message{Content: "caf\xe9"})
	for range 2 {
		if e, err := s.Ask(t.Context(), "base", 1, req); err != nil || e.Note != "" || w.asked.Load() != 1 {
			t.Errorf("got %+v, %v after %d requests", e, err, w.asked.Load())
		}
	}
}

type axes struct{}

func (axes) Embed(_ context.Context, _ llm.Kind, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vectors = append(vectors, map[string][]float32{"x": {1, 0}, "y": {0, 1}, "between": {0.6, 0.8}}[text])
	}
	return vectors, nil
}

func TestSimilarNeedsNoEmbedderTheSecondTime(t *testing.T) {
	m := &memory{}
	for _, embedder := range []Embedder{axes{}, nil} {
		got, err := Setup{Memory: m, Embedder: embedder}.Similar(t.Context(), []string{"x", "y"}, []string{"between", "", "x"})
		if diff := cmp.Diff([][]float64{{0.6, 0, 1}, {0.8, 0, 0}}, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}
