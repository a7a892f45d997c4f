package relrepair

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/agents/prompt"
	"drydock/bench/catalog"
	"drydock/internal/llmtest"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

// bagOfWords embeds a text by the words in it.
type bagOfWords struct{}

var letters = regexp.MustCompile(`[A-Z]?[a-z]+`)

func (bagOfWords) Embed(_ context.Context, _ llm.Kind, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		v := make([]float32, 512)
		for _, word := range letters.FindAllString(text, -1) {
			h := fnv.New32()
			h.Write([]byte(strings.ToLower(word)))
			v[h.Sum32()%512] = 1
		}
		length := float32(math.Sqrt(llm.Cosine(v, v)))
		for j := range v {
			v[j] /= max(length, 1)
		}
		vectors[i] = v
	}
	return vectors, nil
}

// example is a bug whose fix calls a helper from another file, as a similar function does.
type example struct {
	name, test string
	// function has %s in the place of what the faulty function returns.
	function, wrong, right     string
	helper, signature, similar string
}

var examples = []example{
	{
		name: "lending", test: "tests/test_lending.py::test_a_loan_is_never_due_on_a_closed_day",
		function: "def due_date(self, start: date) -> date:\n    return %s\n", wrong: "start + timedelta(days=%d)", right: "self.hours.next_open_day(start)",
		helper: "next_open_day", signature: "def next_open_day(self, day: date) -> date", similar: "return hours.next_open_day(start + timedelta(days=HOLD_DAYS))",
	},
	{
		name: "billing", test: "billing.BillingTest::aTotalCanBePaidInCoins",
		function: "public long total(Currency currency) {\n    return %s;\n}\n", wrong: "net + %d", right: "currency.roundToCoin(net)",
		helper: "roundToCoin", signature: "public long roundToCoin(long cents)", similar: "return currency.roundToCoin(net + tax);",
	},
}

// wanting is a judge that accepts a patch which holds its text.
type wanting string

func (wanting) Expect(int) {}

func (w wanting) Validate(_ context.Context, diff []byte) (judge.Verdict, error) {
	if strings.Contains(string(diff), string(w)) {
		return judge.Verdict{Outcome: judge.Plausible}, nil
	}
	return judge.Verdict{Outcome: judge.TriggerFailed}, nil
}

// setup gives the example a model that finds the fix only in a prompt with the clue.
func (e example) setup(t *testing.T, clue string, window int) (agents.Setup, *llmtest.Server) {
	t.Helper()
	return e.scripted(t, window, func(r llmtest.Request) llmtest.Reply {
		if clue != "" && strings.Contains(r.Prompt(), clue) {
			return llmtest.Code(fmt.Sprintf(e.function, e.right))
		}
		return llmtest.Code(fmt.Sprintf(e.function, fmt.Sprintf(e.wrong, r.Seed())))
	})
}

func (e example) scripted(t *testing.T, window int, patch llmtest.Script) (agents.Setup, *llmtest.Server) {
	t.Helper()
	bugs, err := catalog.New(catalog.Options{CacheDir: t.TempDir()}).Select(t.Context(), []string{"../../examples/" + e.name})
	if err != nil {
		t.Fatal(err)
	}
	recipe, err := bugs[0].Recipe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	task := agents.Task{Bug: bugs[0].ID, Language: recipe.Language, Report: bugs[0].Report, Tree: recipe.Tree, Failures: []judge.Failure{{Test: e.test, Message: "no match"}}}
	if task.Locations, task.FromFix, err = recipe.Suspects(); err != nil {
		t.Fatal(err)
	}
	server := llmtest.Start(t, llmtest.Config{Script: func(r llmtest.Request) llmtest.Reply {
		if isQuery(r) {
			return llmtest.Reply{Text: `{"root_causes": ["it is not moved to the next day", "it is not rounded", "third"], "function_names": ["nextOpen", "round_to_coin"]}`}
		}
		return patch(r)
	}})
	model, err := llm.Open(t.Context(), llmtest.ModelName, llm.Options{Host: server.URL, NumCtx: window})
	if err != nil {
		t.Fatal(err)
	}
	return agents.Setup{Task: task, Model: model, Info: model.Info(), Embedder: bagOfWords{}, Judge: wanting(e.right), Memory: &jsonMemory{}, CacheDir: t.TempDir()}, server
}

func isQuery(r llmtest.Request) bool { return strings.Contains(r.Prompt(), "root_causes") }

// story gives each candidate's stage and outcome.
func story(r agents.Result) string {
	var parts []string
	for _, c := range r.Candidates {
		parts = append(parts, c.Stage+":"+strings.TrimSuffix(c.Outcome, "_failed"))
	}
	return strings.Join(parts, " ")
}

func TestEachStageShowsItsOwnMaterial(t *testing.T) {
	for _, e := range examples {
		s, server := e.setup(t, e.similar, 0)
		r := repairTwice(t, Pipeline(Defaults()), s, server)
		if want := "base:trigger sig:trigger sig:trigger sig:trigger snip:trigger snip:plausible"; story(r) != want {
			t.Fatalf("%s: got %s, want %s", e.name, story(r), want)
		}
		sent := server.Requests()
		base, query, sig, snip := sent[0].Prompt(), sent[1].Prompt(), sent[2].Prompt(), sent[8].Prompt()
		if strings.Contains(base+query, e.helper) {
			t.Errorf("%s: the helper is shown without retrieval:\n%s\n%s", e.name, base, query)
		}
		if first := regexp.MustCompile("(?m)^- `(.*)`").FindStringSubmatch(sig); first == nil || first[1] != e.signature || strings.Contains(sig, e.similar) {
			t.Errorf("%s: the helper's signature does not lead, or a body is shown:\n%s", e.name, sig)
		}
		if !strings.Contains(snip, e.similar) || strings.Contains(snip, e.signature) {
			t.Errorf("%s: the similar function's body is missing, or more is shown:\n%s", e.name, snip)
		}
		fixed, _, _ := strings.Cut(base, "# Your answer")
		if i := slices.IndexFunc(sent, func(r llmtest.Request) bool { return !strings.HasPrefix(r.Prompt(), fixed) }); i >= 0 {
			t.Errorf("%s: request %d does not start like the first", e.name, i+1)
		}
		tokens := 0
		for _, stage := range r.Stages {
			tokens += stage.PromptTokens
		}
		if len(r.Stages) != 3 || r.Stages[2].Plausible != 1 || r.Stages[1].PromptTokens < 5*r.Stages[0].PromptTokens || tokens != r.PromptTokens {
			t.Errorf("%s: the stages are %+v", e.name, r.Stages)
		}
	}
}

func TestStagesAndTheirBudgets(t *testing.T) {
	e := examples[0]
	with := func(change func(*Options)) Options {
		o := Defaults()
		change(&o)
		return o
	}
	for _, c := range []struct {
		strategy agents.Strategy
		clue     string
		settings agents.Settings
		want     string
		queries  int
	}{
		{Pipeline(Defaults()), "due_date", agents.Settings{}, "base:plausible", 0},
		{Pipeline(Defaults()), e.signature, agents.Settings{}, "base:trigger sig:plausible", 1},
		{Pipeline(Defaults()), "", agents.Settings{Patches: 3}, "base:trigger sig:trigger sig:trigger", 2},
		{Pipeline(Defaults()), "", agents.Settings{Tokens: 1}, "base:trigger", 0},
		{Pipeline(with(func(o *Options) { o.SigRounds, o.SnipOtherFiles = 1, 0 })), "due_date", agents.Settings{AllPatches: true}, "base:plausible sig:plausible snip:plausible", 1},
		{Pipeline(with(func(o *Options) { o.BasePatches, o.SigRounds, o.SnipSameFile = 0, 0, 0 })), e.similar, agents.Settings{}, "snip:plausible", 0},
		{Sig(with(func(o *Options) { o.SigRounds, o.SigPatches = 2, 2 })), "", agents.Settings{}, "sig:trigger sig:trigger sig:trigger sig:trigger", 2},
		{Sig(with(func(o *Options) { o.SigRounds, o.SigPools = 1, []string{"file"} })), e.signature, agents.Settings{}, "sig:trigger", 1},
		{Sig(with(func(o *Options) { o.SigCauses, o.SigNames = 0, 0 })), e.signature, agents.Settings{}, "sig:plausible", 0},
		{Snip(with(func(o *Options) { o.SnipSameFile, o.SnipPatches = 1, 2 })), e.similar, agents.Settings{}, "snip:trigger snip:trigger snip:plausible", 0},
	} {
		s, server := e.setup(t, c.clue, 0)
		s.Settings = c.settings
		r := repairTwice(t, c.strategy, s, server)
		queries := 0
		for _, step := range r.Steps {
			queries += strings.Count(step.Kind, "query")
		}
		if story(r) != c.want || queries != c.queries {
			t.Errorf("got %s after %d queries, want %s after %d", story(r), queries, c.want, c.queries)
		}
	}
	if got := Pipeline(Paper()).Patches; got != 321 {
		t.Errorf("the paper's budget is %d patches", got)
	}
}

func TestADraftThatFailedIsNotJudgedAgain(t *testing.T) {
	for _, e := range examples {
		comment := map[string]string{"lending": "#", "billing": "//"}[e.name]
		s, server := e.scripted(t, 0, func(r llmtest.Request) llmtest.Reply {
			code := fmt.Sprintf(e.function, strings.Repeat(" ", r.N)+fmt.Sprintf(e.wrong, 1))
			return llmtest.Code(strings.Replace(code, "\n", fmt.Sprintf(" %s draft %d\n", comment, r.N), 1))
		})
		s.Settings.Patches = 5
		r := repairTwice(t, Pipeline(Defaults()), s, server)
		if story(r) != "base:trigger sig:repeated sig:repeated sig:repeated snip:repeated" || r.Candidates[4].SameAs != "base 1" {
			t.Errorf("%s: got %s", e.name, story(r))
		}
	}
}

func TestWithNothingToRetrieve(t *testing.T) {
	task := cartTask()
	task.Tree = tree.Tree{"cart.py": task.Tree["cart.py"], "old.py": tree.Text("def tax(:\n")}
	for want, strategy := range map[string]agents.Strategy{
		"base:trigger": Pipeline(Defaults()), "sig:trigger sig:repeated sig:repeated": Sig(Defaults()), "snip:trigger": Snip(Defaults()),
	} {
		s, server := setup(t, task, 0, 0, llmtest.Code(strings.Replace(fix, "+", "*", 1)))
		r := repairTwice(t, strategy, s, server)
		told := fmt.Sprint(r.Steps)
		if story(r) != want || !strings.Contains(told, "function to retrieve") || !strings.Contains(told, "skipped 1 file") {
			t.Errorf("got %s, want %s; the steps are %s", story(r), want, told)
		}
	}
}

func TestAShortWindowLosesTheWorstSignaturesFirst(t *testing.T) {
	e := examples[0]
	s, server := e.setup(t, e.signature, 1150)
	loans := string(s.Task.Tree["lending/loans.py"].Data)
	for i := range 40 {
		loans += fmt.Sprintf("\n\ndef unrelated_%d(first, second, third):\n    '''Sort shelves by colour, height, weight.'''\n", i)
	}
	s.Task.Tree["lending/loans.py"] = tree.Text(loans)
	r := repairTwice(t, Sig(Defaults()), s, server)
	if omitted := strings.Join(r.Candidates[0].Omitted, "; "); !r.Repaired || !regexp.MustCompile(`^(12|20) of the 25 signatures were left out$`).MatchString(omitted) {
		t.Errorf("got %s, without: %s", story(r), omitted)
	}
}

func TestAReplacedTemplateReachesEveryStage(t *testing.T) {
	dir, o := t.TempDir(), Defaults()
	err := os.WriteFile(dir+"/bug.tmpl", []byte(strings.Replace(text("bug"), "You fix bugs", "You mend faults", 1)), 0o644)
	if err == nil {
		o.Prompts, err = prompt.Read(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	s, server := examples[0].setup(t, "", 0)
	repairTwice(t, Pipeline(o), s, server)
	for _, r := range server.Requests() {
		if !strings.HasPrefix(r.Prompt(), "You mend faults in Python") {
			t.Errorf("request %d is %.40q", r.N, r.Prompt())
		}
	}
}

// watcher is a probe that saw one call of the first site.
type watcher struct{ agents.Probe }

func (watcher) Evidence(context.Context, []judge.Site) (judge.Evidence, error) {
	call := judge.Call{Number: 1, Arguments: []judge.Variable{{Name: "start", Value: "the fourth"}}, End: "returned", Value: "Christmas"}
	return judge.Evidence{Sites: []judge.Activity{{Count: 1, Calls: []judge.Call{call}}}}, nil
}

func TestEvidenceIsShownWhenItIsAskedFor(t *testing.T) {
	for _, choice := range []*bool{nil, new(true)} {
		s, server := examples[0].setup(t, "", 0)
		s.Probe, s.Settings.Probe.Evidence = watcher{}, choice
		repairTwice(t, Pipeline(Defaults()), s, server)
		for _, r := range server.Requests() {
			if shown := strings.Contains(r.Prompt(), "returned Christmas"); shown != (choice != nil) {
				t.Errorf("evidence is shown (%v) in request %d:\n%s", shown, r.N, r.Prompt())
			}
		}
	}
}

func TestAQueryWithoutAUsableReply(t *testing.T) {
	s, server := setup(t, cartTask(), 0, 1, llmtest.Code(fix))
	s.Embedder = bagOfWords{}
	o := Defaults()
	o.SigPools = []string{"project"}
	r := repairTwice(t, Sig(o), s, server)
	if !r.Repaired || !strings.Contains(string(r.Steps[2].Detail), `"query":"Cart.total assert 95.0 == 105"`) {
		t.Errorf("got %s after %+v", story(r), r.Steps)
	}
}

func TestReadQuery(t *testing.T) {
	const both = "Tax is lost.|No \"rate\".|net|Rates.of"
	for reply, want := range map[string]string{
		`{"root_causes": ["Tax is lost.", "No \"rate\"."], "function_names": ["net", "Rates.of(x, y)", "net"]}`:                                     both,
		"<think>\"names\": \"no\"</think>```json\n{\"Root causes\": [\"Tax is lost.\", \"No \\\"rate\\\".\"],\n\"functions\": [\"net\", \"Rates.of": both,
		"Sure.\n## Root causes\n1. Tax is lost.\n2. No \"rate\".\n\n**Function names:**\n- `net()`: gives a, b\n- Rates.of - any\nHope this helps.": both,
		"ROOT_CAUSE_1: Tax is lost.\nRoot cause 2: No \"rate\".\nFUNCTION_NAMES: net, Rates.of":                                                     both,
		`{"root_causes": ["..."], "function_names": []}`:                                                                                            "",
		"I cannot say.": "",
	} {
		if diff := cmp.Diff(want, strings.Join(slices.Concat(readQuery(reply)), "|")); diff != "" {
			t.Errorf("%s\n%s", reply, diff)
		}
	}
}

func FuzzReadQuery(f *testing.F) {
	f.Add("{\"root_causes\": [\"a\"], \"function_names\": [\"b\"]}\nNames:\n- c")
	f.Fuzz(func(t *testing.T, reply string) {
		for _, part := range slices.Concat(readQuery(reply)) {
			if n := len([]rune(part)); n == 0 || n > maxCause {
				t.Errorf("a part has %d characters", n)
			}
		}
	})
}
