//go:build integration

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drydock/internal/llmtest"
	"drydock/internal/patch"
	"drydock/internal/tree"
)

// threeHunks is a bug whose fix changes a call (hunk 1), adds a constant (hunk 2) and
// uses that in the function that is called (hunk 3), which is in a second file.
type threeHunks struct {
	language string
	// files mark each hunk as «old¦new».
	files map[string]string
	// caller is the function of hunk 1, and helper one that the analyzer looks up.
	caller, helper string
	// broken is a draft of hunk 3 that does not compile, and wrong one that fails the test.
	broken, wrong string
	// What prompts must tell of the test, its failures, the file, the class and the compiler.
	test, failure, wrongFailure, file, class, compiler string
}

var pythonTill = threeHunks{
	language: "python", caller: "Bill.total", helper: "clamp",
	files: map[string]string{
		"till/__init__.py": "",
		"till/bill.py": `from till.tax import taxed


class Bill:
    def __init__(self, prices):
        self.prices = prices

    def total(self):
        net = sum(self.prices)
«        return taxed(-net)
¦        return taxed(net)
»`,
		"till/tax.py": `CENT = 100
«¦RATE = 20
»

def taxed(amount):
    share = amount // CENT
«    return clamp(amount)
¦    return clamp(amount + share * RATE)
»

def clamp(value):
    return max(value, 0)
`,
		"tests/test_bill.py": `from till.bill import Bill


def test_total():
    assert Bill([300, 400]).total() == 840


def test_nothing():
    assert Bill([]).total() == 0
`,
	},
	broken: "return clamp(amount + share *)", wrong: "return clamp(amount + RATE)",
	test: "assert Bill([300, 400]).total() == 840", failure: "assert 0 == 840", wrongFailure: "assert 720 == 840",
	file: "from till.tax import taxed\nclass Bill:", class: "class Bill:\n    def __init__(self, prices):\n    def total(self):", compiler: "invalid syntax",
}

var javaTill = threeHunks{
	language: "java", caller: "Bill.total", helper: "clamp",
	files: map[string]string{
		"src/main/java/till/Bill.java": `package till;

import java.util.Arrays;

public class Bill {
    private final int[] prices;

    public Bill(int... prices) {
        this.prices = prices;
    }

    public int total() {
        int net = Arrays.stream(prices).sum();
«        return Tax.taxed(-net);
¦        return Tax.taxed(net);
»    }
}
`,
		"src/main/java/till/Tax.java": `package till;

class Tax {
    static final int CENT = 100;
«¦    static final int RATE = 20;
»
    static int taxed(int amount) {
        int share = amount / CENT;
«        return clamp(amount);
¦        return clamp(amount + share * RATE);
»    }

    static int clamp(int value) {
        return Math.max(value, 0);
    }
}
`,
		"src/test/java/till/BillTest.java": `package till;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class BillTest {
    @Test
    public void total() {
        assertEquals(840, new Bill(300, 400).total());
    }

    @Test
    public void nothing() {
        assertEquals(0, new Bill().total());
    }
}
`,
	},
	broken: "return clamp(amount + share * PERCENT);", wrong: "return clamp(amount + RATE);",
	test: "assertEquals(840, new Bill(300, 400).total());", failure: "expected:<840> but was:<0>", wrongFailure: "expected:<840> but was:<720>",
	file: "import java.util.Arrays;\npublic class Bill", class: "    private final int[] prices;\n    public Bill(int... prices)\n", compiler: "cannot find symbol",
}

var hunkMark = regexp.MustCompile(`«([^¦]*)¦([^»]*)»`)

// write makes the project, and returns its folder and the fix's lines by hunk, from 1.
func (b threeHunks) write(u *user) (dir string, fix []string) {
	dir, fix = "till-"+b.language, []string{""}
	all := tree.Tree{}
	for path, text := range b.files {
		all[path] = tree.Text(text)
	}
	var changes []patch.Change
	for _, path := range all.Paths() {
		buggy, fixed := hunkMark.ReplaceAllString(b.files[path], "$1"), hunkMark.ReplaceAllString(b.files[path], "$2")
		if u.write(dir+"/project/"+path, buggy); buggy != fixed {
			changes = append(changes, patch.Change{Path: path, Old: new(tree.Text(buggy)), New: new(tree.Text(fixed))})
		}
		for _, m := range hunkMark.FindAllStringSubmatch(b.files[path], -1) {
			fix = append(fix, m[2])
		}
	}
	if b.language == "java" {
		pom, err := os.ReadFile(filepath.Join(examples, "ranges", "project", "pom.xml"))
		must(u.t, err)
		u.write(dir+"/project/pom.xml", string(pom))
	}
	u.write(dir+"/fix.diff", string(patch.Format(changes)))
	u.write(dir+"/bug.toml", fmt.Sprintf("language = %q\nsource = \"project\"\nfix = \"fix.diff\"\n", b.language))
	return dir, fix
}

var roleHeading = regexp.MustCompile(`(?m)^# (Write hunk \d|Which hunk is next|Which draft is best|The patch does not compile|The patch does not pass)`)

func roleOf(r llmtest.Request) string {
	if m := roleHeading.FindStringSubmatch(r.Prompt()); m != nil {
		return m[1]
	}
	return "analyze"
}

func (b threeHunks) script(fix *[]string) llmtest.Script {
	return func(r llmtest.Request) llmtest.Reply {
		switch role := roleOf(r); {
		case role == "analyze" && len(r.Messages) > 2:
			return llmtest.Reply{Text: "ROOT CAUSE: The sum is negated and no tax is added.\nRELEVANT: " + b.helper}
		case role == "analyze" && len(r.Tools) > 0:
			return toolCall("method_body", b.helper)
		case role == "analyze":
			return llmtest.Reply{Text: "CALL method_body " + b.helper}
		case role == "Which hunk is next" && strings.Contains(r.Prompt(), "Not drafted yet: 1, 2, 3"):
			return llmtest.Reply{Text: `{"hunk": 2, "reason": "the rate must exist first"}`}
		case role == "Which hunk is next":
			return llmtest.Reply{Text: "Hard to say."}
		case role == "Write hunk 1" && r.Options["temperature"] != 0.0:
			return llmtest.Code(strings.Replace((*fix)[1], "net", "net * 2", 1))
		case role == "Which draft is best":
			return llmtest.Reply{Text: `{"draft": 1, "reason": "the others double it"}`}
		case role == "Write hunk 3":
			return llmtest.Code(b.broken)
		case role == "The patch does not compile":
			return llmtest.Code(b.wrong)
		case role == "The patch does not pass":
			return llmtest.Reply{Text: "Hunk 3\n" + llmtest.Code((*fix)[3]).Text}
		default:
			return llmtest.Code((*fix)[role[len(role)-1]-'0'])
		}
	}
}

func toolCall(name, argument string) llmtest.Reply {
	return llmtest.Reply{ToolCalls: []llmtest.ToolCall{{Name: name, Arguments: fmt.Sprintf(`{"name": %q}`, argument)}}}
}

// told checks the nth prompt of a role. A text that starts with ! must not be in it.
func (u *user) told(role string, n int, texts ...string) {
	u.t.Helper()
	requests := slices.DeleteFunc(u.server.Requests(), func(r llmtest.Request) bool { return roleOf(r) != role })
	if n >= len(requests) {
		u.t.Fatalf("there are only %d requests of the kind %q", len(requests), role)
	}
	holds(u.t, "the prompt "+role, requests[n].Prompt(), texts...)
}

func objectsOf(list any) (objects []object) {
	items, _ := list.([]any)
	for _, item := range items {
		objects = append(objects, item.(object))
	}
	return objects
}

func TestMultiRepairsThreeHunksInTwoFiles(t *testing.T) {
	t.Parallel()
	// One model has tools of its own, and the other calls them in text.
	for b, capabilities := range map[*threeHunks][]string{&pythonTill: {"completion"}, &javaTill: {"completion", "tools"}} {
		t.Run(b.language, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nil)
			dir, fix := b.write(u)
			u.serve(llmtest.Config{Script: b.script(&fix), Models: []llmtest.Model{{Name: llmtest.ModelName, Capabilities: capabilities}}})

			u.run(0, "analyze", dir, "--check", "-v").says("1 look-up", "The sum is negated", "Relevant: ", "max(value, 0)")
			const cause, values = "# Root cause, as analyzed\n\nThe sum is negated", "-700"
			u.told("analyze", 0, b.test, b.failure, values, ">>> HUNK 3", "!RATE")
			u.told("analyze", 1, "max(value, 0)")
			equal(t, "tools are sent", len(u.server.Requests()[0].Tools) > 0, len(capabilities) > 1)

			line := u.run(0, "repair", dir, "--strategy", "multi", "--check", "--json", "--out", "run").lines("file")[0]
			result := readJSON(t, line["file"].(string))
			candidates := objectsOf(result["candidates"])
			equal(t, "stages", column(candidates, "stage"), []string{"propose", "refine_compile", "refine_test"})
			equal(t, "outcomes", column(candidates, "outcome"), []string{"compile_failed", "trigger_failed", "plausible"})
			equal(t, "matches_reference", line["matches_reference"], any(true))
			equal(t, "the analysis is reused", result["analysis"].(object)["reused"], any(true))

			u.told("Which hunk is next", 0, cause, "hunk 3 before hunk 1: it is in taxed", "!RATE")
			u.told("Which hunk is next", 1, "(code is missing); drafted by 3 of 3 Proposers", "Not drafted yet: 1, 3.")
			u.told("Write hunk 2", 0, "Code is missing", "the rate must exist first", "!RATE")
			u.told("Write hunk 3", 0, "+"+fix[2], "CENT", "# Write hunk 3", "!share * RATE")
			u.told("Write hunk 1", 0, b.file, b.class, "net = ", b.test, b.failure, values, cause, "max(value, 0)", b.broken, "!taxed(net)")
			u.told("Which draft is best", 0, "# Draft 1: 1 of 3 votes", "# Draft 2: 2 of 3 votes", "net * 2", "!# Draft 3")
			u.told("The patch does not compile", 0, b.compiler, "at or near hunk 3", b.broken, "!net * 2")
			u.told("The patch does not pass", 0, b.wrongFailure, b.wrong, "!"+b.broken)

			story := strings.Join(column(objectsOf(result["steps"]), "summary"), "\n")
			for _, part := range []string{"by the Coordinator: the rate must exist first", "hunk 3 next", "by dependency order", "with 1 of 3 votes, by the Coordinator: the others double it"} {
				if !strings.Contains(story, part) {
					t.Errorf("the record lacks %q:\n%s", part, story)
				}
			}

			// A replay has neither the model nor the stored analysis.
			u.server.Close()
			must(t, os.RemoveAll(filepath.Join(cacheDir, "analyses", "project_"+dir)))
			u.run(0, "repair", "--replay", "run", "--check", "--out", "again").says("repaired", "matches the reference fix")
		})
	}
}

func TestMultiOutlastsBadModels(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply            llmtest.Reply
		outcomes, record string
	}{
		"nonsense":      {llmtest.Reply{Text: "Purple \x1b[31m monkey dishwasher."}, "unparsable unparsable", "neither a tool call nor a conclusion"},
		"unknown tools": {toolCall("rm", "/"), "unparsable unparsable", `There is no tool "rm"`},
		"one draft":     {llmtest.Code("return goods"), "trigger_failed repeated repeated", "propose 1 is not refined: the reply changes nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nil)
			u.serve(llmtest.Config{Script: llmtest.InOrder(c.reply), Models: []llmtest.Model{{Name: llmtest.ModelName, Capabilities: []string{"completion", "tools"}}}})
			line := u.run(3, "repair", cart, "--strategy", "multi", "--check", "--json").says("gave up after 2 rounds").lines("file")[0]
			result := readJSON(t, line["file"].(string))
			equal(t, "outcomes", strings.Join(column(objectsOf(result["candidates"]), "outcome"), " "), c.outcomes)
			summaries := column(objectsOf(result["steps"]), "summary")
			if story := strings.Join(summaries, "\n"); !strings.Contains(story, c.record) || strings.Contains(story, "\x1b") || slices.Contains(summaries, "<nil>") {
				t.Errorf("the record is not as it should be:\n%s", story)
			}
			if n := len(u.server.Requests()); n > 15 {
				t.Errorf("%d requests were made", n)
			}
		})
	}
}

func TestMultiRefusesBadSettings(t *testing.T) {
	u := newUser(t, nil)
	for flag, message := range map[string]string{"--without=tools": "not one of analysis,", "--schedule=best": "not one of coordinator,", "--proposer=0+1": "is no Proposer"} {
		u.run(2, "repair", cart, "--strategy", "multi", flag).says(message)
	}
	u.run(1, "repair", cart, "--strategy", "multi", "--proposer", "0.5+absent").says("absent")
}
