package export

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/cmd/internal/report"
	"drydock/cmd/internal/report/reporttest"
)

func load(t *testing.T, r reporttest.Run) *report.Study {
	s, err := report.Load(t.Context(), []string{r.Write(t, t.TempDir())}, report.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTextStaysText(t *testing.T) {
	for _, c := range []struct {
		safe     func(string) string
		in, want string
	}{
		{csvText, "=1+1", "'=1+1"},
		{csvText, "\t\r @SUM(A1)", `\x0d @SUM(A1)`},
		{csvText, `a;"+b; -c`, `a;'"+b;' -c`},
		{csvText, "-2+3", "'-2+3"},
		{csvText, "-2.5", "-2.5"},
		{markdownText, "a|b\n# <i> `c` *d* &lt;", "a\\|b \\# \\<i\\> \\`c\\` \\*d\\* \\&lt;"},
		{markdownText, "![a](b) [c][d] [^e] 5% [1, 2]", `![a]\(b) [c]\[d] [\^e] 5% [1, 2]`},
		{markdownText, "http://a.example www.a.example", `http\://a.example www\.a.example`},
		{latexText, `\input{x} ^^5c $%&#_~`, `\textbackslash{}input\{x\} \textasciicircum{}\textasciicircum{}5c \$\%\&\#\_\textasciitilde{}`},
		{latexText, "[1] --x é 中\n%", `{[}1{]} -{}-x é (U+4E2D) \%`},
	} {
		if got := c.safe(c.in); got != c.want {
			t.Errorf("%q gives %s, want %s", c.in, got, c.want)
		}
	}
}

func TestEveryFieldIsMadeSafe(t *testing.T) {
	hostile := func(string, int) string { return reporttest.Hostile }
	s := load(t, reporttest.Run{Model: reporttest.Hostile, Text: hostile, Bugs: map[string]string{reporttest.Hostile: "error", "b": "tp"}})
	f := s.Findings()
	for _, c := range []struct {
		text   []byte
		banned []string
	}{
		{[]byte(f.Terminal(f.Sheets(), true)), nil},
		{Markdown(f, f.Sheets()), []string{"<script>", "](", `"|`}},
		{LaTeX(f, f.Sheets()), []string{`\input`, "$%"}},
		{BugsCSV(s), []string{`"=`, ";@"}},
		{SheetCSV(f.Sheets("errors")[0]), []string{`"=`, ";@"}},
	} {
		for _, banned := range append(c.banned, "\x1b", "\a", "\u202e") {
			if bytes.Contains(c.text, []byte(banned)) || !bytes.Contains(c.text, []byte("window.ran")) {
				t.Errorf("%q is left, or the text is gone, in:\n%s", banned, c.text)
			}
		}
	}
	if rows, err := csv.NewReader(bytes.NewReader(BugsCSV(s))).ReadAll(); err != nil || len(rows) != 3 {
		t.Errorf("got %d rows and %v", len(rows), err)
	}
}

var three = reporttest.Run{Bugs: map[string]string{"bugsinpy:black:1": "t|up", "bugsinpy:black:2": "c", "bugsinpy:black:3": "pending"}}

func TestPredictions(t *testing.T) {
	run := load(t, three).Runs[0]
	rows := func(first, second string) []Prediction {
		list := []Prediction{{"bugsinpy:black:1", "base/m", first}, {"bugsinpy:black:2", "base/m", second}}
		for i, p := range list {
			if p.Patch != "" {
				list[i].Patch = reporttest.Diff("    return a + 1  # " + p.Patch)
			}
		}
		return list
	}
	for samples, want := range map[int][][]Prediction{0: {rows("sig 2", "")}, 3: {rows("base 1", "base 1"), rows("", ""), rows("sig 2", "")}} {
		got, _, err := Predictions(run, samples)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Error(samples, err, diff)
		}
	}
}

func TestPyRelRepair(t *testing.T) {
	s := load(t, three)
	summary, err := PyRelRepair(s.Runs[0], s.Findings().Runs[0])
	got, _ := json.Marshal(summary)
	for _, want := range []string{
		`{"base_candidates":1,"bug_id":"black_1","completion_tokens":30,"num_candidates":3,"passing_stage":"SigRepair","prompt_tokens":300,` +
			`"repaired":true,"sig_candidates":2,"status":"repaired","tests_failed":0,"tests_passed":7}`,
		`"passing_stage":null,"prompt_tokens":100,"repaired":false,"sig_candidates":0,"status":"unrepaired","tests_failed":1,"tests_passed":0}`,
		`"bugs_evaluated":3,"by_stage":{"BaseRepair":0,"SigRepair":1},"has_tests":true,"model":"m","n_base":2,"n_pass":1,"n_sig":2,"repair_rate":0.333`,
		`"repaired":1,"total_completion_tokens":40,"total_prompt_tokens":400}`,
	} {
		if err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s (%v) lacks %s", got, err, want)
		}
	}
}
