package pyproj

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"drydock/internal/tree"
)

var (
	usualJob = regexp.MustCompile(`(?i)^((run|unit|py)[-_]?)?(tests?|testing|ci|build|main|python([-_](package|app))?)$`)
	// sideJob matches the names of jobs that test something other than the usual set-up.
	sideJob = regexp.MustCompile(`(?i)lint|doc|typ(e|ing)|mypy|release|publish|bench|nightly|downstream|integration|e2e|` +
		`minim|lowest|oldest|pypy|windows|macos|cron|fuzz|wheel|third.party`)
	// variantStep matches the condition of a step that only some runs of a job take.
	variantStep = regexp.MustCompile(`(?i)matrix\.[^ ]+\s*(==|\}|$)|windows|macos|inputs\.`)
)

// readWorkflows returns the job of GitHub Actions or GitLab CI that most likely is the
// project's usual test run. If none runs tests, the job is empty.
func readWorkflows(t tree.Tree) *job {
	best, bestScore := newJob(t), -1
	for _, file := range t.Paths() {
		isYAML := path.Ext(file) == ".yml" || path.Ext(file) == ".yaml"
		if !isYAML || path.Dir(file) != ".github/workflows" && file != ".gitlab-ci.yml" {
			continue
		}
		doc := parseYAML(content(t, file))
		jobs := table(at(doc, "jobs"))
		if file == ".gitlab-ci.yml" {
			jobs = table(doc)
		}
		stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
		for _, name := range slices.Sorted(maps.Keys(jobs)) {
			j := readWorkflowJob(t, jobs[name])
			if score := 2*nameScore(name) + nameScore(stem); j.runsTests() && score > bestScore {
				best, bestScore = j, score
			}
		}
	}
	return best
}

func nameScore(name string) int {
	switch {
	case usualJob.MatchString(name):
		return 3
	case sideJob.MatchString(name):
		return 0
	}
	return 2
}

func readWorkflowJob(t tree.Tree, definition any) *job {
	j := newJob(t)
	j.pythons = pythonsUnder(definition, false)
	j.readEnv(at(definition, "env"))
	j.readScript(strings.Join(slices.Concat(strs(at(definition, "before_script")), strs(at(definition, "script"))), "\n"))
	for _, step := range list(at(definition, "steps")) {
		condition := str(at(step, "if"))
		if variantStep.MatchString(condition) && !strings.Contains(condition, "!") && !strings.Contains(condition, "ubuntu") {
			continue
		}
		j.readEnv(at(step, "env"))
		j.readScript(str(at(step, "run")))
	}
	// A job's other variables are mostly for its services and its log.
	maps.DeleteFunc(j.env, func(name, _ string) bool { return !strings.HasPrefix(name, "DJANGO_") })
	return j
}

func (j *job) readEnv(variables any) {
	for name, value := range table(variables) {
		if text, ok := value.(string); ok {
			j.env[name] = text
		}
	}
}

var (
	pythonKey   = regexp.MustCompile(`(?i)^py(thon)?|[-_]python|^image$`)
	cpythonName = regexp.MustCompile(`^(?:python:?|py)?(3\.\d+)(?:\.[\dx]+)?(?:-(?:slim|alpine|b).*)?$`)
)

// pythonsUnder returns the released versions of CPython that stand under a key named for Python.
func pythonsUnder(v any, named bool) []string {
	var found []string
	switch v := v.(type) {
	case string:
		if m := cpythonName.FindStringSubmatch(v); m != nil && named {
			found = append(found, m[1])
		}
	case []any:
		for _, item := range v {
			found = append(found, pythonsUnder(item, named)...)
		}
	case map[string]any:
		for key, item := range v {
			if key != "exclude" {
				found = append(found, pythonsUnder(item, named || pythonKey.MatchString(key))...)
			}
		}
	}
	return found
}

// parseYAML keeps every scalar as text, so that 3.10 is not 3.1. A file that does not parse is nil.
func parseYAML(text string) any {
	var root yaml.Node
	if yaml.Unmarshal([]byte(text), &root) != nil || len(root.Content) == 0 {
		return nil
	}
	return plainYAML(root.Content[0])
}

// plainYAML does not follow aliases, which can multiply a file's size without bound.
func plainYAML(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		entries := map[string]any{}
		for i := 0; i+1 < len(node.Content); i += 2 {
			entries[node.Content[i].Value] = plainYAML(node.Content[i+1])
		}
		return entries
	case yaml.SequenceNode:
		var items []any
		for _, item := range node.Content {
			items = append(items, plainYAML(item))
		}
		return items
	case yaml.ScalarNode:
		return node.Value
	}
	return nil
}
