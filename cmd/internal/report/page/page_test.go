package page

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/cmd/internal/report"
	"drydock/cmd/internal/report/reporttest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// build returns the page of the runs at paths.
func build(t testing.TB, labels *report.Labels, paths ...string) (*Page, *report.Study, []byte) {
	var p Page
	var b bytes.Buffer
	study, err := report.Load(t.Context(), paths, report.Options{Visit: p.Visit})
	must(t, err)
	study.Labels = labels
	must(t, p.Write(&b, study, study.Findings(), "test"))
	return &p, study, b.Bytes()
}

func TestStoryKeepsItsOrderAndSurvivesLostSteps(t *testing.T) {
	dir := reporttest.Run{Bugs: map[string]string{"b": "t|up"}}.Write(t, t.TempDir())
	damaged := filepath.Join(dir, "m", "b.steps", "exchange-sig-0001.json")
	must(t, os.WriteFile(damaged, []byte("{"), 0o644))
	must(t, os.Remove(filepath.Join(dir, "m", "b.steps", "exchange-base-0001.json")))
	p, study, _ := build(t, nil, dir)
	if len(study.Problems) != 1 || study.Problems[0].Path != damaged {
		t.Errorf("the problems are %v", study.Problems)
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(p.stories[study.Runs[0].Entries[0]]))
	must(t, err)
	var s story
	must(t, json.NewDecoder(unpacked).Decode(&s))
	var got []string
	for _, it := range s.Items {
		line := it.Title + ": " + it.Kind + it.Outcome + ": " + strings.Join(it.Notes, "")
		if it.Exchange != nil {
			for _, i := range append(it.Exchange.Prompt[0].Text, it.Exchange.Reply...) {
				line += s.Pieces[i]
			}
		}
		got = append(got, line)
	}
	want := []string{
		"base 1: trigger_failed: its prompt and reply are not in the run's folder",
		"sig: retrieve: ",
		"sig 1: unparsable: the file of its prompt and reply cannot be read",
		"sig 2: plausible: the prompt\n\nwhat was retrievedthe reply",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheSameRunGivesTheSamePageWithoutItsPath(t *testing.T) {
	dir := reporttest.Run{Bugs: map[string]string{"a": "tp", "b": "c", "c": "um"}}.Write(t, t.TempDir())
	_, _, first := build(t, nil, dir)
	if _, _, second := build(t, nil, dir); !bytes.Equal(first, second) || bytes.Contains(first, []byte(dir)) {
		t.Error("the pages differ, or name the run's folder")
	}
}
