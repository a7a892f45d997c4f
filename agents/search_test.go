package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"drydock/agents/llm"
	"drydock/sandbox/judge"
)

var errBroken = errors.New("broken")

type memory struct {
	sync.Map
	full bool
}

func (m *memory) Load(key string, v any) (bool, error) {
	data, ok := m.Map.Load(key)
	if !ok {
		return false, nil
	}
	return true, json.Unmarshal(data.([]byte), v)
}

func (m *memory) Save(key string, v any) error {
	if m.full {
		return errBroken
	}
	data, err := json.Marshal(v)
	m.Store(key, data)
	return err
}

// world is a model and a judge whose answer to attempt n is letter n of a story:
// p is plausible, f fails, c is cut off, M is a model error and J a judge error.
// It runs on synctest's clock.
type world struct {
	story           string
	think, test     func(attempt int) time.Duration
	asked, judged   atomic.Int32
	running, peak   atomic.Int32
	expected, hints atomic.Int32
}

func sleep(ctx context.Context, how func(int) time.Duration, n int) error {
	if how == nil {
		return nil
	}
	select {
	case <-time.After(how(n)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func always(d time.Duration) func(int) time.Duration { return func(int) time.Duration { return d } }

func (w *world) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	w.asked.Add(1)
	n, _ := strconv.Atoi(req.Messages[0].Content)
	if err := sleep(ctx, w.think, n); err != nil {
		return llm.Reply{}, err
	}
	reply := llm.Reply{Text: strconv.Itoa(n), PromptTokens: 10, ReplyTokens: 1}
	switch w.story[n-1] {
	case 'M':
		return llm.Reply{}, errBroken
	case 'c':
		reply.CutOff = "too long"
	}
	return reply, nil
}

func (w *world) Validate(ctx context.Context, diff []byte) (judge.Verdict, error) {
	w.judged.Add(1)
	for now, peak := w.running.Add(1), w.peak.Load(); now > peak && !w.peak.CompareAndSwap(peak, now); {
		peak = w.peak.Load()
	}
	defer w.running.Add(-1)
	n, _ := strconv.Atoi(string(diff))
	if err := sleep(ctx, w.test, n); err != nil {
		return judge.Verdict{}, err
	}
	switch w.story[n-1] {
	case 'J':
		return judge.Verdict{}, errBroken
	case 'p':
		return judge.Verdict{Outcome: judge.Plausible}, nil
	}
	return judge.Verdict{Outcome: judge.TriggerFailed}, nil
}

func (w *world) Expect(n int) {
	w.hints.Add(1)
	w.expected.Store(int32(n))
}

func (w *world) search(ctx context.Context, m Memory, settings Settings) (Result, error) {
	s := Setup{Model: w, Judge: w, Memory: m, Settings: settings}
	return Search(ctx, s, Plan{Stage: "base", Attempts: len(w.story), Costly: true,
		Propose: func(ctx context.Context, n int) (Candidate, error) {
			e, err := s.Ask(ctx, "base", n, llm.Request{Messages: []llm.Message{{Content: strconv.Itoa(n)}}})
			c := e.Candidate()
			c.Diff = e.Text
			return c, err
		}})
}

// told spells a result as a story.
func told(r Result) string {
	var b strings.Builder
	for _, c := range r.Candidates {
		b.WriteString(map[string]string{"plausible": "p", "trigger_failed": "f", CutOff: "c", NotJudged: "n"}[c.Outcome])
	}
	return b.String()
}

func TestResultDependsOnNeitherJobsNorTiming(t *testing.T) {
	for _, c := range []struct {
		story, want, patch string
		all, fails         bool
	}{
		{story: "fcfpfpp", want: "fcfp", patch: "4"},
		{story: "fcfpfpp", want: "fcfpfpp", patch: "4", all: true},
		{story: "ffcf", want: "ffcf"},
		{story: "fpMJ", want: "fp", patch: "2"},
		{story: "pJM", want: "p", patch: "1"},
		{story: "fJpp", want: "f", fails: true},
		{story: "ffMp", want: "ff", fails: true},
		{story: "pJp", want: "p", patch: "1", all: true, fails: true},
		{story: "", want: ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			var first Result
			for round := range 40 {
				random := func(salt uint64) func(int) time.Duration {
					return func(n int) time.Duration {
						return time.Duration(rand.New(rand.NewPCG(uint64(round), salt+uint64(n))).IntN(50)) * time.Second
					}
				}
				w, jobs := &world{story: c.story, think: random(0), test: random(100)}, round%5
				if round%2 == 0 {
					w.think = nil
				}
				got, err := w.search(t.Context(), &memory{}, Settings{Jobs: jobs, AllPatches: c.all})
				if told(got) != c.want || got.Patch != c.patch || got.Repaired != (c.patch != "") || errors.Is(err, errBroken) != c.fails {
					t.Fatalf("%+v with %d jobs: got %q, patch %q, error %v", c, jobs, told(got), got.Patch, err)
				}
				if round == 0 {
					first = got
				}
				if diff := cmp.Diff(first, got); diff != "" {
					t.Fatalf("%+v with %d jobs: %s", c, jobs, diff)
				}
				if got.PromptTokens != 10*len(c.want) || int(w.peak.Load()) > max(jobs, 1) || w.running.Load() != 0 {
					t.Fatalf("%+v with %d jobs: %d tokens, %d judged at once, %d left running", c, jobs, got.PromptTokens, w.peak.Load(), w.running.Load())
				}
			}
		})
	}
}

func TestJudgingOverlapsWithItselfAndTheModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := &world{story: "ffffffff", think: always(time.Second), test: always(4 * time.Second)}, time.Now()
		if _, err := w.search(t.Context(), nil, Settings{Jobs: 4, AllPatches: true}); err != nil {
			t.Fatal(err)
		}
		if took := time.Since(start); took != 12*time.Second {
			t.Errorf("took %v of simulated time, want the model's 8 s and one verdict's 4 s", took)
		}
		if w.hints.Load() != 1 || w.expected.Load() != 8 {
			t.Errorf("%d hints, the last of %d patches; want one of 8", w.hints.Load(), w.expected.Load())
		}
	})
}

func TestFewModelCallsRunAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{story: "p" + strings.Repeat("f", 50), test: func(n int) time.Duration { return time.Hour / time.Duration(n) }}
		if _, err := w.search(t.Context(), nil, Settings{Jobs: 32}); err != nil {
			t.Fatal(err)
		}
		if n := w.asked.Load(); n != 1+costlyLead {
			t.Errorf("%d model calls, want %d", n, 1+costlyLead)
		}
	})
}

func TestResumeRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, settings := &memory{}, Settings{Jobs: 2}
		run := func(ctx context.Context, story string) (*world, Result, error) {
			w := &world{story: story, think: always(2 * time.Second), test: always(time.Second)}
			r, err := w.search(ctx, m, settings)
			return w, r, err
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3500*time.Millisecond)
		defer cancel()
		if _, r, err := run(ctx, "fcffpf"); !errors.Is(err, context.DeadlineExceeded) || told(r) != "f" {
			t.Fatalf("interrupted: got %q, %v", told(r), err)
		}
		for _, story := range []string{"fcMfpf", "fcfJMf"} {
			if _, _, err := run(t.Context(), story); !errors.Is(err, errBroken) {
				t.Fatalf("%s: got %v", story, err)
			}
		}
		w, resumed, err := run(t.Context(), "fcffpf")
		if err != nil || told(resumed) != "fcffp" || w.judged.Load() != 2 {
			t.Fatalf("resumed: got %q, %v after %d verdicts; want those of attempts 4 and 5 only", told(resumed), err, w.judged.Load())
		}
		w, again, err := run(t.Context(), "MMMMMM")
		if work := w.asked.Load() + w.judged.Load() + w.hints.Load(); err != nil || work != 0 {
			t.Errorf("a finished search made %d calls, and got %v", work, err)
		}
		if diff := cmp.Diff(resumed, again); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAFailedSaveIsAnError(t *testing.T) {
	if r, err := (&world{story: "p"}).search(t.Context(), &memory{full: true}, Settings{}); !errors.Is(err, errBroken) || r.Repaired {
		t.Errorf("got %+v, %v", r, err)
	}
}

func planOf(diffs ...string) Plan {
	return Plan{Stage: "list", Attempts: 100, Propose: func(_ context.Context, n int) (Candidate, error) {
		if n > len(diffs) {
			return Candidate{}, ErrExhausted
		}
		return Candidate{Diff: diffs[n-1]}, nil
	}}
}

func TestWithoutAJudgePatchesAreCounted(t *testing.T) {
	r, err := Search(t.Context(), Setup{}, planOf("1", "2"))
	if err != nil || told(r) != "nn" || r.Repaired || !strings.Contains(r.Detail, "no patch was judged") {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestAVerdictIsOnlyReusedForItsOwnDiff(t *testing.T) {
	s := Setup{Judge: &world{story: "pf"}, Memory: &memory{}}
	for diff, want := range map[string]string{"1": "p", "2": "f"} {
		if r, err := Search(t.Context(), s, planOf(diff)); err != nil || told(r) != want {
			t.Errorf("diff %s: got %q, %v; want %q", diff, told(r), err, want)
		}
	}
}

func TestAReplyIsOnlyReusedForItsOwnRequest(t *testing.T) {
	w := &world{story: "ff"}
	s := Setup{Model: w, Memory: &memory{}}
	for _, prompt := range []string{"1", "2", "1", "2"} {
		e, err := s.Ask(t.Context(), "base", 1, llm.Request{Messages: []llm.Message{{Content: prompt}}})
		if noted := len(e.Candidate().Notes) > 0; err != nil || e.Text != prompt || noted != (prompt == "2") {
			t.Errorf("prompt %s: got %+v, %v", prompt, e, err)
		}
	}
	if n := w.asked.Load(); n != 2 {
		t.Errorf("%d model calls, want one a prompt", n)
	}
}

func TestRecordsOfAnotherFormatAreRefused(t *testing.T) {
	m := &memory{}
	m.Store("exchange-base-0001", []byte(`{"version": 2}`))
	if _, err := (&world{story: "p"}).search(t.Context(), m, Settings{}); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}

func TestSeedsDifferByEveryPartOfTheirKey(t *testing.T) {
	var seeds []int64
	for i := range 16 {
		s := Setup{Settings: Settings{Seed: int64(i & 1), Jobs: i}, Task: Task{Bug: fmt.Sprint(i & 2)}}
		seed := s.Seed(fmt.Sprint(i&4), i&8)
		s.Settings.Jobs++
		if seed < 0 || seed >= 1<<31 || slices.Contains(seeds, seed) || seed != s.Seed(fmt.Sprint(i&4), i&8) {
			t.Errorf("seed %d is out of range, repeated or unstable", seed)
		}
		seeds = append(seeds, seed)
	}
}
