package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"drydock/bench"
	"drydock/internal/text"
)

const configName = "bug.toml"

// config is a checked bug.toml. A key that was left out is zero. Paths are clean,
// relative and use slashes.
type config struct {
	Name         string
	Language     string
	Runtime      string
	Source       string
	Commit       string
	Setup        []string
	Requirements []string
	Env          map[string]string
	Runner       string
	Tests        []string
	Failing      []string
	Report       string
	Fix          string
	Locations    []bench.Location

	FixCommit       string
	Date            string
	AddRequirements []string
	Extras          []string
	AptPackages     []string
	Rebuild         string

	// date is Date, parsed.
	date time.Time
	// failingIsFlag is set if Failing came from the command line.
	failingIsFlag bool
	// file and lines are the document, for errors.
	file  string
	lines []string
}

// errorf makes an error that points at a top-level key's line.
func (c *config) errorf(key, format string, args ...any) error {
	if key == "failing" && c.failingIsFlag {
		return fmt.Errorf("--"+format, args...)
	}
	return c.errorAt(c.lineOf(key, 0), format, args...)
}

func (c *config) errorAt(line int, format string, args ...any) error {
	if line == 0 {
		return fmt.Errorf("%s: %w", c.file, fmt.Errorf(format, args...))
	}
	return fmt.Errorf("%s:%d: %w", c.file, line, fmt.Errorf(format, args...))
}

// lineOf returns the first line after line from that sets key or opens a table of that name, or 0.
func (c *config) lineOf(key string, from int) int {
	setsKey := regexp.MustCompile(`(^[\s\[]*|[{,]\s*)["']?` + regexp.QuoteMeta(key) + `["']?\s*[=.\]]`)
	for i := from; i < len(c.lines); i++ {
		if setsKey.MatchString(text.Uncomment(c.lines[i])) {
			return i + 1
		}
	}
	return 0
}

// keys maps each top-level key to the field that it fills.
func (c *config) keys() map[string]any {
	return map[string]any{
		"name": &c.Name, "language": &c.Language, "runtime": &c.Runtime, "source": &c.Source, "commit": &c.Commit,
		"setup": &c.Setup, "requirements": &c.Requirements, "env": &c.Env, "runner": &c.Runner, "tests": &c.Tests,
		"failing": &c.Failing, "report": &c.Report, "fix": &c.Fix, "location": &c.Locations,
		"fix_commit": &c.FixCommit, "date": &c.Date, "add_requirements": &c.AddRequirements, "extras": &c.Extras,
		"apt_packages": &c.AptPackages, "rebuild": &c.Rebuild,
	}
}

func parseConfig(file, content string) (*config, error) {
	c := &config{file: file, lines: strings.Split(content, "\n")}
	var doc map[string]any
	if err := toml.Unmarshal([]byte(content), &doc); err != nil {
		return nil, c.syntaxError(err)
	}
	keys := c.keys()
	for _, key := range slices.Sorted(maps.Keys(doc)) {
		var err error
		switch field := keys[key].(type) {
		case *string:
			*field, err = c.scalar(key, doc[key], 0)
			*field = strings.TrimSpace(*field)
		case *[]string:
			*field, err = c.list(key, doc[key])
		case *map[string]string:
			*field, err = c.environment(doc[key])
		case *[]bench.Location:
			*field, err = c.locations(doc[key])
		default:
			err = c.unknownKey(key, slices.Sorted(maps.Keys(keys)), 0)
		}
		if err != nil {
			return nil, err
		}
	}
	return c, c.check()
}

func (c *config) syntaxError(err error) error {
	line, hint := 0, ""
	if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = decode.Position()
	}
	if line >= 1 && line <= len(c.lines) {
		switch _, value, assigns := strings.Cut(c.lines[line-1], "="); {
		case strings.ContainsAny(value, "“”‘’"):
			hint = "; use straight quotes"
		case strings.ContainsAny(c.lines[line-1], "\u00a0\u200b\u202f\u3000"):
			hint = "; the line has a no-break or other special space: retype its spaces"
		case strings.Contains(value, `\`):
			hint = "; write paths with /"
		case !assigns || !strings.ContainsAny(value, `"'`):
			hint = `; a line looks like key = "value"`
		}
	}
	return c.errorAt(line, "%s%s", strings.TrimPrefix(err.Error(), "toml: "), hint)
}

func (c *config) unknownKey(key string, known []string, from int) error {
	hint := text.Suggest(key, known)
	switch {
	case from > 0 && c.keys()[key] != nil:
		hint = "; move it above the first line in [brackets]"
	case hint == "":
		hint = "; the keys are " + strings.Join(known, ", ")
	}
	return c.errorAt(c.lineOf(key, max(from-1, 0)), "unknown key %q%s", key, hint)
}

var writtenNumber = regexp.MustCompile(`=\s*([\d.]+)\s*$`)

// scalar takes a number as it was written, so that runtime = 3.10 is not 3.1.
func (c *config) scalar(key string, v any, from int) (string, error) {
	line := c.lineOf(key, from)
	switch v := v.(type) {
	case string:
		return v, nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case toml.LocalDate:
		return v.String(), nil
	case float64:
		if m := writtenNumber.FindStringSubmatch(text.Uncomment(c.lines[max(line-1, 0)])); m != nil {
			return m[1], nil
		}
	}
	return "", c.errorAt(line, `%s must be text in quotes, as in %[1]s = "..."`, key)
}

// list also takes one string for a list of one.
func (c *config) list(key string, v any) ([]string, error) {
	items, ok := v.([]any)
	if !ok {
		items = []any{v}
	}
	list := []string{}
	for _, item := range items {
		s, ok := item.(string)
		if !ok {
			return nil, c.errorf(key, `%s must be a list of text in quotes, as in %[1]s = ["..."]`, key)
		}
		if s = strings.TrimSpace(s); s != "" {
			list = append(list, s)
		}
	}
	return list, nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (c *config) environment(v any) (map[string]string, error) {
	table, ok := v.(map[string]any)
	if !ok {
		return nil, c.errorf("env", `env must be a table, as in env = { NAME = "value" }`)
	}
	env, from := map[string]string{}, max(c.lineOf("env", 0), 1)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if c.keys()[name] != nil {
			return nil, c.unknownKey(name, nil, from)
		}
		value, err := c.scalar(name, table[name], from-1)
		if err != nil {
			return nil, err
		}
		if !variableName.MatchString(name) || strings.ContainsRune(value, 0) {
			return nil, c.errorAt(c.lineOf(name, from-1), "%q cannot be an environment variable", name)
		}
		env[name] = value
	}
	return env, nil
}

func (c *config) locations(v any) ([]bench.Location, error) {
	items, ok := v.([]any)
	if !ok {
		items = []any{v}
	}
	var locs []bench.Location
	from := 0
	for _, item := range items {
		from = max(from, c.lineOf("location", from), 1)
		table, _ := item.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(table)) {
			if known := []string{"file", "lines"}; !slices.Contains(known, key) {
				return nil, c.unknownKey(key, known, from)
			}
		}
		file, _ := table["file"].(string)
		if file == "" || table["lines"] == nil {
			return nil, c.errorAt(from, `a [[location]] needs file = "PATH" and lines = [FIRST, LAST]`)
		}
		loc := bench.Location{}
		if loc.File, ok = inside(file); !ok {
			return nil, c.errorAt(c.lineOf("file", from-1), "file %q must be a path inside the source folder", file)
		}
		if loc.Start, loc.End, ok = lineRange(table["lines"]); !ok {
			return nil, c.errorAt(c.lineOf("lines", from-1), "lines must be one number or [FIRST, LAST], counted from 1")
		}
		locs = append(locs, loc)
	}
	return locs, nil
}

func lineRange(v any) (first, last int, ok bool) {
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	if len(items) == 0 || len(items) > 2 {
		return 0, 0, false
	}
	a, _ := items[0].(int64)
	b, _ := items[len(items)-1].(int64)
	return int(a), int(b), 1 <= a && a <= b
}

var windowsDrive = regexp.MustCompile(`^[A-Za-z]:/`)

// inside cleans a relative path, and reports whether it stays inside its folder.
func inside(p string) (string, bool) {
	p = path.Clean(strings.ReplaceAll(strings.TrimSpace(p), `\`, "/"))
	return p, fs.ValidPath(p) && !windowsDrive.MatchString(p) && !strings.HasPrefix(p, "~/")
}

var (
	gitURL    = regexp.MustCompile(`^([a-z][a-z+]*://|[\w.-]+@[\w.-]+:)`)
	validName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,63}$`)
)

// check validates what can be judged without the tree.
func (c *config) check() error {
	c.Language, c.Runner = strings.ToLower(c.Language), strings.ToLower(c.Runner)
	if _, known := languages[c.Language]; c.Language != "" && !known {
		names := slices.Sorted(maps.Keys(languages))
		return c.errorf("language", "language %q is none of %s%s", c.Language, strings.Join(names, ", "), text.Suggest(c.Language, names))
	}
	if c.Name != "" && !validName.MatchString(c.Name) {
		return c.errorf("name", "name %q may have only letters, digits and . _ - (64 at most)", c.Name)
	}
	if err := cmp.Or(c.checkHistory(), c.checkAptPackages()); err != nil {
		return err
	}
	remote := gitURL.MatchString(c.Source)
	paths := []*string{&c.Report, &c.Fix, &c.Source}
	if remote {
		paths = paths[:2]
	}
	for i := range c.Tests {
		paths = append(paths, &c.Tests[i])
	}
	for _, p := range paths {
		cleaned, ok := inside(*p)
		if !ok {
			line := slices.IndexFunc(c.lines, func(l string) bool { return strings.Contains(text.Uncomment(l), *p) })
			return c.errorAt(line+1, "%q must be a relative path that stays inside the project's folder", *p)
		}
		if *p != "" {
			*p = cleaned
		}
	}
	return nil
}

// revision returns the key that names a commit and its value, which is empty if there is none.
func (c *config) revision() (key, value string) {
	if c.FixCommit != "" {
		return "fix_commit", c.FixCommit
	}
	return "commit", c.Commit
}

func (c *config) checkHistory() (err error) {
	switch _, revision := c.revision(); {
	case gitURL.MatchString(c.Source) && revision == "":
		return c.errorf("source", `a git URL as the source needs commit = "HASH" or fix_commit = "HASH"`)
	case c.FixCommit != "" && c.Commit != "":
		return c.errorf("commit", "fix_commit says which commit has the bug; remove commit")
	case c.FixCommit != "" && c.Fix != "":
		return c.errorf("fix", "fix_commit gives the reference fix; remove fix")
	case c.Date == "":
		return nil
	}
	if c.date, err = time.Parse(time.DateOnly, c.Date); err != nil {
		return c.errorf("date", `date %q is no day; write one such as "2025-03-31"`, c.Date)
	}
	return nil
}

func (c *config) checkAptPackages() error {
	if c.AptPackages == nil {
		return nil
	}
	c.AptPackages = strings.Fields(strings.ReplaceAll(strings.Join(c.AptPackages, " "), ",", " "))
	if err := bench.CheckDebianPackages(c.AptPackages); err != nil {
		return c.errorf("apt_packages", "%v", err)
	}
	return nil
}

// checkKeysFor refuses the keys that mean nothing in a language.
func (c *config) checkKeysFor(name string) error {
	if runners := languages[name].runners; c.Runner != "" && !slices.Contains(runners, c.Runner) {
		return c.errorf("runner", "runner %q is none of those for %s (%s)%s", c.Runner, name, strings.Join(runners, ", "), text.Suggest(c.Runner, runners))
	}
	forPython := map[string]bool{"add_requirements": c.AddRequirements != nil, "extras": c.Extras != nil, "rebuild": c.Rebuild != ""}
	for _, key := range slices.Sorted(maps.Keys(forPython)) {
		if forPython[key] && name != bench.Python {
			return c.errorf(key, "%s is for Python; a Java project is built as its build file says", key)
		}
	}
	return nil
}
