package export

import (
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drydock/cmd/internal/report"
	"drydock/sandbox/judge"
)

// runReport is the harness's MODEL.RUN.json. Its last three keys say why an instance has no
// verdict, as release 5 does, and what the strategy saw, which is ours.
type runReport struct {
	Total      int `json:"total_instances"`
	Submitted  int `json:"submitted_instances"`
	Completed  int `json:"completed_instances"`
	Resolved   int `json:"resolved_instances"`
	Unresolved int `json:"unresolved_instances"`
	Empty      int `json:"empty_patch_instances"`
	Errors     int `json:"error_instances"`
	Unjudged   int `json:"infra_failure_instances"`

	CompletedIDs  []string `json:"completed_ids"`
	IncompleteIDs []string `json:"incomplete_ids"`
	EmptyIDs      []string `json:"empty_patch_ids"`
	SubmittedIDs  []string `json:"submitted_ids"`
	ResolvedIDs   []string `json:"resolved_ids"`
	UnresolvedIDs []string `json:"unresolved_ids"`
	ErrorIDs      []string `json:"error_ids"`
	Version       int      `json:"schema_version"`

	UnjudgedIDs []string          `json:"infra_failure_ids"`
	Reasons     map[string]string `json:"failure_reasons"`
	Saw         []string          `json:"drydock_saw,omitempty"`
}

var unsafeInName = regexp.MustCompile(`[^\w.+:@-]+`)

// SWEBench returns the files that the official harness would leave for a run, by their paths.
// There are none if the run has no instance.
func SWEBench(r *report.Run) (map[string][]byte, error) {
	model, runID := unsafeInName.ReplaceAllString(strings.ReplaceAll(r.Model.Name, "/", "__"), "_"), filepath.Base(r.Folder.Dir)
	if strings.Trim(model, ".") == "" {
		model = "patches"
	}
	files, total := map[string][]byte{}, runReport{Version: 2, Reasons: map[string]string{}}
	for _, e := range r.Entries {
		id := report.InstanceID(e.Bug)
		if id == e.Bug {
			continue
		}
		candidates, err := r.ReadCandidates(e)
		if err != nil {
			return nil, err
		}
		var resolution *judge.Resolution
		if i := slices.IndexFunc(candidates, func(c report.Candidate) bool { return isAnswer(e, c) }); i >= 0 {
			resolution = candidates[i].Verdict.Resolution
		}
		total.add(id, e, resolution)
		if resolution != nil && resolution.Applied {
			folder := path.Join("logs/run_evaluation", runID, model, id)
			files[folder+"/report.json"] = indented(map[string]any{id: instanceReport(e, resolution)})
			files[folder+"/patch.diff"], files[folder+"/test_output.txt"] = []byte(resolution.Diff), []byte(resolution.Output)
		}
	}
	if total.Total > 0 {
		files[model+"."+runID+".json"] = indented(total.counted())
	}
	return files, nil
}

// add files an instance as the harness does, for which a patch that does not apply is an error.
func (t *runReport) add(id string, e *report.Entry, resolution *judge.Resolution) {
	t.Total++
	if len(e.Saw) > 0 {
		t.Saw = e.Saw
	}
	list := &t.UnresolvedIDs
	switch {
	case e.State == report.Pending || e.State == report.NoPatch:
		t.IncompleteIDs = append(t.IncompleteIDs, id)
		return
	case e.State == report.NotAdmitted || e.State == report.Failed || e.State == report.Damaged:
		list, t.UnjudgedIDs, t.Reasons[id] = &t.ErrorIDs, append(t.UnjudgedIDs, id), e.Detail
	case resolution == nil || resolution.Empty:
		list = &t.EmptyIDs
	case !resolution.Applied:
		list, t.Reasons[id] = &t.ErrorIDs, resolution.Detail
	case e.IsResolved():
		list = &t.ResolvedIDs
	}
	*list, t.SubmittedIDs = append(*list, id), append(t.SubmittedIDs, id)
}

// counted returns the report with its lists in order, and their counts.
func (t *runReport) counted() *runReport {
	t.CompletedIDs = slices.Concat(t.ResolvedIDs, t.UnresolvedIDs)
	for list, count := range map[*[]string]*int{
		&t.SubmittedIDs: &t.Submitted, &t.CompletedIDs: &t.Completed, &t.ResolvedIDs: &t.Resolved, &t.UnresolvedIDs: &t.Unresolved,
		&t.EmptyIDs: &t.Empty, &t.ErrorIDs: &t.Errors, &t.UnjudgedIDs: &t.Unjudged, &t.IncompleteIDs: new(int),
	} {
		*list, *count = append([]string{}, slices.Sorted(slices.Values(*list))...), len(*list)
	}
	return t
}

func instanceReport(e *report.Entry, r *judge.Resolution) map[string]any {
	none := judge.Split{Success: []string{}, Failure: []string{}}
	return map[string]any{
		"patch_is_None": false, "patch_exists": true, "patch_successfully_applied": true, "resolved": e.IsResolved(),
		"tests_status": map[string]judge.Split{"FAIL_TO_PASS": r.FailToPass, "PASS_TO_PASS": r.PassToPass, "FAIL_TO_FAIL": none, "PASS_TO_FAIL": none},
	}
}

func indented(v any) []byte {
	data, _ := json.MarshalIndent(v, "", "    ") // Strings and numbers always have a JSON form.
	return append(data, '\n')
}
