package agents

import (
	"strings"
	"testing"

	"drydock/agents/llm"
	"drydock/bench"
	"drydock/internal/code/replies"
	"drydock/internal/tree"
)

const (
	tripHead = "from trip.tolls import toll\n\nLIMIT = 120\n\n\nclass Trip:\n"
	tripLegs = "    def extra(self, km):\n        if km > LIMIT:\n            return toll()\n        return 0\n"
	tripCost = "    def cost(self, rate):\n        km = 0\n        for leg in self.legs:\n            km += leg\n" +
		"        extra = self.extra(km)\n        return km * rate - extra\n"
	tripBug, tripFix = "        return km * rate - extra\n", "        return km * rate + extra\n"

	meterHead = "package m;\n\nclass Meter {\n    static final int STEP = 5;\n\n"
	meterRead = "    int read(int[] ticks) {\n        int sum = 0;\n        for (int t : ticks) {\n            sum += t;\n        }\n        return sum - STEP;\n    }\n"
)

func fenced(code string) string { return "```\n" + code + "```\n" }

// changedLines returns a diff's removed and added lines, without their indentation.
func changedLines(diff string) string {
	var lines []string
	for line := range strings.Lines(diff) {
		if strings.ContainsAny(line[:1], "+-") && !strings.HasPrefix(line, "+++ ") && !strings.HasPrefix(line, "--- ") {
			lines = append(lines, line[:1]+strings.TrimSpace(line[1:]))
		}
	}
	return strings.Join(lines, " ")
}

// readEachWay returns what a reply changes where a whole function was asked for, where its faulty line was,
// and where that function is only a guess.
func readEachWay(t *testing.T, task Task, reply llm.Reply) map[string]Candidate {
	t.Helper()
	source, e := task.Source(), Exchange{Reply: reply}
	units, _ := source.Units(task.Locations)
	ways := map[string]Candidate{"units": source.Read(e, units)}
	for name, guessed := range map[string]bool{"a hunk": false, "a guess": true} {
		d, _, err := source.Draft(task.Locations, guessed)
		if err != nil {
			t.Fatal(err)
		}
		next, c := e.Read(d, replies.Ask{Hunks: d.Numbers()})
		if next != nil {
			c.Diff = next.Diff()
		}
		ways[name] = c
	}
	return ways
}

var tripTask = Task{
	Language: bench.Python, Locations: []bench.Location{{File: "trip/trip.py", Start: 17, End: 17}},
	Tree: tree.Tree{
		"trip/trip.py":       tree.Text(tripHead + tripLegs + "\n" + tripCost),
		"trip/tolls.py":      tree.Text("def toll():\n    return 7\n"),
		"tests/test_trip.py": tree.Text("def test_cost():\n    assert cost() == 9\n"),
	},
}

func TestEveryKindOfReplyGivesTheEditThatItMeans(t *testing.T) {
	const (
		fix      = "-return km * rate - extra +return km * rate + extra"
		inLegs   = "-return toll() +return -toll()"
		inTolls  = "-return 7 +return -7"
		asDiff   = "         extra = self.extra(km)\n-" + tripBug + "+" + tripFix
		asPair   = "<<<<<<< SEARCH\n" + tripBug + "=======\n" + tripFix + ">>>>>>> REPLACE\n"
		diffHead = "--- a/trip/trip.py\n+++ b/trip/trip.py\n"
	)
	fixed, otherLegs := strings.Replace(tripCost, tripBug, tripFix, 1), strings.Replace(tripLegs, "toll()", "-toll()", 1)
	dedented := strings.ReplaceAll("\n"+fixed, "\n    ", "\n")[1:]
	for name, c := range map[string]struct{ reply, want, note string }{
		"the function":           {fenced(fixed), fix, ""},
		"at the margin":          {fenced(dedented), fix, ""},
		"the whole file":         {fenced(tripHead + tripLegs + "\n" + fixed), fix, ""},
		"before the old code":    {"Fixed:\n" + fenced(fixed) + "The original was:\n" + fenced(tripCost), fix, "went unused"},
		"after the old code":     {"The buggy code:\n" + fenced(tripCost) + "Fixed:\n" + fenced(fixed), fix, "went unused"},
		"with an example":        {fenced(fixed) + "So:\n" + fenced("t = Trip()\nprint(t.cost(2))\n"), fix, "t = Trip()"},
		"with a quiet example":   {fenced(fixed) + "So:\n" + fenced("t = Trip()\nt.cost(2)\n"), fix, "t = Trip()"},
		"one line":               {"Change it to:\n" + fenced(tripFix), fix, ""},
		"with its neighbour":     {fenced("extra = self.extra(km)\nreturn km * rate + extra\n"), fix, ""},
		"its start left out":     {fenced("    def cost(self, rate):\n        # ... as before\n" + tripFix), fix, "is kept"},
		"its end left out":       {fenced("    def cost(self, rate):\n        km = 1\n        # rest of the method unchanged\n"), "-km = 0 +km = 1", "is kept"},
		"the class left out":     {fenced("class Trip:\n    # ... existing code ...\n\n" + fixed + "\n    # ... rest unchanged\n"), fix, ""},
		"a diff":                 {"```diff\n" + diffHead + "@@ -16,2 +16,2 @@\n" + asDiff + "```\n", fix, "read as a diff"},
		"one without numbers":    {"```diff\n" + diffHead + "@@ ... @@\n" + asDiff + "```\n", fix, ""},
		"one without a fence":    {"Here it is.\n" + diffHead + "@@ -16,2 +16,2 @@\n" + asDiff + "That adds it.\n", fix, ""},
		"one with wrong context": {"```diff\n" + asDiff + " \n     def other(self):\n```\n", fix, ""},
		"a patch envelope":       {"*** Begin Patch\n*** Update File: trip/trip.py\n@@ def cost(self, rate):\n" + asDiff + "*** End Patch\n", fix, ""},
		"a pair":                 {"trip/trip.py\n" + fenced(asPair), fix, ""},
		"a pair without a fence": {"trip/trip.py\n" + asPair, fix, ""},
		"another function":       {fenced(otherLegs), inLegs, "also changes extra"},
		"beside the same code":   {fenced(otherLegs + "\n" + tripCost), inLegs, ""},
		"in the whole file":      {fenced(tripHead + otherLegs + "\n" + tripCost), inLegs, ""},
		"a constant too":         {fenced("LIMIT = 99\n\n" + dedented), "-LIMIT = 120 +LIMIT = 99 " + fix, "LIMIT"},
		"another file":           {"In trip/tolls.py:\n" + fenced("def toll():\n    return -7\n"), inTolls, "trip/tolls.py"},
		"one that is not named":  {fenced("def toll():\n    return -7\n\n" + dedented), inTolls + " " + fix, "trip/tolls.py"},
		"a diff of another file": {"```diff\n+++ b/trip/tolls.py\n@@ -2 +2 @@\n-    return 7\n+    return -7\n```\n", inTolls, ""},
		"a made-up neighbour":    {fenced("class Trip:\n    def extra(self, distance):\n        raise NotImplementedError('yours')\n\n" + fixed), fix, "went unused"},
		"a test too":             {fenced(fixed) + "In tests/test_trip.py:\n" + fenced("def test_cost():\n    assert True\n"), fix, "def test_cost"},
		"a diff of a test":       {fenced(fixed) + "```diff\n+++ b/tests/test_trip.py\n@@ -2 +2 @@\n-    assert cost() == 9\n+    pass\n```\n", fix, "the test tests/test_trip.py"},
	} {
		for way, got := range readEachWay(t, tripTask, llm.Reply{Text: c.reply}) {
			if changedLines(got.Diff) != c.want || !strings.Contains(strings.Join(got.Notes, "; "), c.note) {
				t.Errorf("%s, for %s: got %q (%s), with the notes %q", name, way, changedLines(got.Diff), got.Detail, got.Notes)
			}
		}
	}
}

// These are ways in which SmolLM2-1.7B answers.
func TestASmallModelsHabitsAreRead(t *testing.T) {
	const (
		inner = "def share(person):\n    return total / len(people) - person.paid\n"
		outer = "def dues(total, people):\n    def share(person):\n        return total / len(people) + person.paid\n\n    return list(map(share, people))\n"
		bug   = "-return total / len(people) + person.paid "
		fix   = bug + "+return total / len(people) - person.paid"
	)
	task := Task{
		Language: bench.Python, Locations: []bench.Location{{File: "dues.py", Start: 3, End: 3}},
		Tree: tree.Tree{"dues.py": tree.Text(outer)},
	}
	fixed := strings.Replace(outer, "+ person", "- person", 1)
	for name, c := range map[string]struct{ reply, want string }{
		"the code as it was":        {fenced(outer), ""},
		"the inner function alone":  {fenced(inner), fix},
		"the outer one around it":   {fenced(fixed), fix},
		"a change to the outer one": {fenced(strings.Replace(outer, "list(", "sorted(", 1)), "-return list(map(share, people)) +return sorted(map(share, people))"},
		"a label of its own":        {"dues.py:1-9 dues\n" + fenced(fixed), fix},
		"a made-up file name":       {fenced("# split-bill.py\n\n" + fixed), fix},
		"doubled spaces":            {fenced(strings.Replace(inner, " - ", "  - ", 1)), bug + "+return total / len(people)  - person.paid"},
		"the outer one, written anew": {
			fenced("import math\n\ndef dues(total, people):\n    return [math.ceil(total / len(people)) - p.paid for p in people]\n"),
			"+import math -def share(person): " + bug + "- -return list(map(share, people)) +return [math.ceil(total / len(people)) - p.paid for p in people]",
		},
	} {
		for way, got := range readEachWay(t, task, llm.Reply{Text: c.reply}) {
			if changedLines(got.Diff) != c.want {
				t.Errorf("%s, for %s: got %q (%s)", name, way, changedLines(got.Diff), got.Detail)
			}
		}
	}
}

func TestJavaRepliesAreReadAlike(t *testing.T) {
	const fix = "-return sum - STEP; +return sum + STEP;"
	task := Task{
		Language: bench.Java, Locations: []bench.Location{{File: "m/Meter.java", Start: 11, End: 11}},
		Tree: tree.Tree{"m/Meter.java": tree.Text(meterHead + meterRead + "}\n")},
	}
	fixed := strings.Replace(meterRead, "- STEP", "+ STEP", 1)
	for reply, want := range map[string]string{
		fenced("return sum + STEP;\n"): fix,
		fenced("int read(int[] ticks) {\n    // ... existing code ...\n    return sum + STEP;\n}\n"): fix,
		fenced(fixed) + fenced("System.out.println(new Meter().read(new int[0]));\n"):                fix,
		fenced("static final int STEP = -5;\n"):                                                      "-static final int STEP = 5; +static final int STEP = -5;",
	} {
		for way, got := range readEachWay(t, task, llm.Reply{Text: reply}) {
			if changedLines(got.Diff) != want {
				t.Errorf("%q, for %s: got %q (%s)", reply, way, changedLines(got.Diff), got.Detail)
			}
		}
	}
}

func TestOnlyAWholeBlockCountsInAReplyThatIsCutOff(t *testing.T) {
	fixed := fenced(strings.Replace(tripCost, tripBug, tripFix, 1))
	for reply, want := range map[string]string{
		fixed + "This works beca":                   "",
		fixed + "Try it:\n```\nprint(Tr":            "",
		strings.TrimSuffix(fixed, "extra\n```\n"):   CutOff,
		fenced(tripCost) + "Fixed:\n```\n    def c": CutOff,
	} {
		for way, got := range readEachWay(t, tripTask, llm.Reply{Text: reply, CutOff: "the reply reached its limit"}) {
			if got.Outcome != want || (got.Diff != "") != (want == "") {
				t.Errorf("%q, for %s: got the outcome %q and the diff %q", reply, way, got.Outcome, got.Diff)
			}
		}
	}
}
