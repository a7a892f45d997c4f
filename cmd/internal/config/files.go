package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/joho/godotenv"
	"github.com/pelletier/go-toml/v2"

	"drydock/bench/catalog"
	"drydock/internal/text"
)

const (
	tomlName     = "drydock.toml"
	envName      = ".env"
	envPrefix    = "DRYDOCK_"
	overridesKey = "overrides"
	maxFileBytes = 1 << 20
)

// tableKeys are the settings that only drydock.toml can hold.
var tableKeys = []string{overridesKey, serversKey, aliasesKey}

// exported are the variables of other tools that a trusted .env may set. No other
// variable of a .env reaches the environment.
var exported = []string{"DOCKER_CERT_PATH", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "GITHUB_TOKEN", "OLLAMA_NUM_PARALLEL"}

// readText returns a settings file as UTF-8 with \n, or "" if there is none. What is
// not a regular file is none: .env is also a usual name for a Python environment.
func readText(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return "", nil
	}
	if err == nil && info.Size() > maxFileBytes {
		return "", fmt.Errorf("%s is larger than %d bytes, the limit for settings", path, maxFileBytes)
	}
	content, err := text.Read(path)
	if err != nil {
		return "", fmt.Errorf("read settings: %w", err)
	}
	return content, nil
}

// suggest returns "; did you mean X?" if one of known is close to word. The prefix that
// all variables share does not count as likeness.
func suggest(word string, known []string) string {
	bare := func(name string) string { return flagName(strings.TrimPrefix(name, envPrefix)) }
	var names []string
	for _, name := range known {
		names = append(names, bare(name))
	}
	if i := slices.Index(names, text.Nearest(bare(word), names)); i >= 0 {
		return fmt.Sprintf("; did you mean %s?", known[i])
	}
	return ""
}

func unknownKey(place, key string, known []string) error {
	hint := suggest(key, known)
	if hint == "" {
		hint = "; the known ones are " + strings.Join(known, ", ")
	}
	return fmt.Errorf("%s: unknown setting %q%s", place, key, hint)
}

// placeOf returns FILE:LINE for the first line that sets key or opens its table.
func placeOf(path, data, key string) string {
	line := regexp.MustCompile(`(?m)^[ \t]*(export[ \t]+|\[+[ \t]*)?["']?` + regexp.QuoteMeta(strings.ToValidUTF8(key, "")) + `["']?[ \t]*[=:.\]]`)
	if at := line.FindStringIndex(data); at != nil {
		return fmt.Sprintf("%s:%d", path, 1+strings.Count(data[:at[0]], "\n"))
	}
	return path
}

func variableNames() []string {
	var names []string
	for _, o := range new(Settings).options() {
		if o.variable != "" {
			names = append(names, o.variable)
		}
		if o.variable == "" || !o.is(flagless) {
			names = append(names, envPrefix+strings.ToUpper(o.key))
		}
	}
	return names
}

// fromVariables picks our variables out of vars. An empty one counts as not set.
// unknown lists those that have our prefix but are not ours.
func fromVariables(vars map[string]string, place string) (entries []entry, unknown []string) {
	names := variableNames()
	for _, o := range new(Settings).options() {
		for _, name := range []string{o.variable, envPrefix + strings.ToUpper(o.key)} {
			if vars[name] == "" || !slices.Contains(names, name) {
				continue
			}
			words := []string{vars[name]}
			if o.value.Many {
				words = strings.Split(vars[name], ",")
			}
			entries = append(entries, entry{key: o.key, words: words, name: name, place: place})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if slices.Contains(exported, name) && vars[name] != "" {
			entries = append(entries, entry{words: []string{vars[name]}, name: name, place: place})
		}
		if strings.HasPrefix(name, envPrefix) && !strings.HasPrefix(name, envPrefix+"TEST_") && !slices.Contains(names, name) {
			unknown = append(unknown, name)
		}
	}
	return entries, unknown
}

var (
	assignment = regexp.MustCompile(`^\s*(?:export\s+)?(\w+)`)
	reference  = regexp.MustCompile(`\$\{?([A-Z0-9_]+)`)
)

// parseEnv reads a .env, in which $NAME may refer to environ. keys names the variables
// that hold the servers' keys.
func parseEnv(path, data string, environ map[string]string, keys []string) ([]entry, error) {
	var prelude strings.Builder
	borrowed := map[string]string{}
	for _, m := range reference.FindAllStringSubmatch(data, -1) {
		if v := environ[m[1]]; v != "" && borrowed[m[1]] == "" && !strings.ContainsAny(v, "'\n") {
			borrowed[m[1]] = v
			fmt.Fprintf(&prelude, "%s='%s'\n", m[1], v)
		}
	}
	vars, err := godotenv.Unmarshal(prelude.String() + data)
	if err != nil {
		// The file may be another program's, in another dialect, so only our lines must
		// parse. The library's message is not shown, as it quotes the file's secrets.
		vars = map[string]string{}
		for i, line := range strings.Split(data, "\n") {
			one, err := godotenv.Unmarshal(prelude.String() + line)
			if m := assignment.FindStringSubmatch(line); err != nil && m != nil && slices.Contains(slices.Concat(variableNames(), exported, keys), m[1]) {
				return nil, fmt.Errorf("%s:%d: cannot read %s; write NAME=VALUE and close its quotes", path, i+1, m[1])
			}
			maps.Copy(vars, one)
		}
	}
	maps.DeleteFunc(vars, func(name, v string) bool { return borrowed[name] == v })
	entries, unknown := fromVariables(vars, path)
	if len(unknown) > 0 {
		return nil, unknownKey(placeOf(path, data, unknown[0]), unknown[0], variableNames())
	}
	return append(entries, keysIn(vars, keys, path)...), nil
}

func parseTOML(path, data string) ([]entry, error) {
	var doc map[string]any
	if err := toml.Unmarshal([]byte(data), &doc); err != nil {
		return nil, tomlError(path, err)
	}
	known := slices.Clone(tableKeys)
	for _, o := range new(Settings).options() {
		known = append(known, o.key)
	}
	slices.Sort(known)
	var entries []entry
	for _, key := range slices.Sorted(maps.Keys(doc)) {
		e := entry{key: key, name: key, place: placeOf(path, data, key)}
		var err error
		switch {
		case !slices.Contains(known, key):
			return nil, unknownKey(e.place, key, known)
		case key == overridesKey:
			if e.overrides, err = parseOverrides(path, data, doc[key]); err != nil {
				return nil, err
			}
		case key == serversKey:
			if e.servers, err = parseServers(path, data, doc[key]); err != nil {
				return nil, err
			}
		case key == aliasesKey:
			if e.aliases, err = parseAliases(e.place, doc[key]); err != nil {
				return nil, err
			}
		default:
			if e.words, err = wordsOf(new(Settings).option(key), doc[key]); err != nil {
				return nil, e.fault(err)
			}
			if len(e.words) == 0 {
				continue
			}
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func tomlError(path string, err error) error {
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		path += ":" + strconv.Itoa(line)
	}
	return fmt.Errorf(`%s: %s; write each setting as key = value, with text in "quotes"`, path, strings.TrimPrefix(err.Error(), "toml: "))
}

// wordsOf gives a TOML value as the words that a command line would hold.
func wordsOf(o option, v any) ([]string, error) {
	var words []string
	switch v := v.(type) {
	case []any:
		if !o.value.Many {
			return nil, errors.New("it takes one value, not a list")
		}
		for _, item := range v {
			word, err := wordsOf(option{}, item)
			if err != nil {
				return nil, err
			}
			words = append(words, word...)
		}
	case map[string]any:
		if o.key != "data" {
			return nil, errors.New("it takes a value, not a table")
		}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			path, ok := v[name].(string)
			if !ok || new(Settings).option(name).key != "" {
				return nil, fmt.Errorf("%s is not a dataset's path; other settings go above the first [table]", name)
			}
			words = append(words, name+"="+path)
		}
	case float64:
		if o.key == "python" {
			return nil, errors.New(`write the version in quotes, as "3.10" and 3.1 are the same number`)
		}
		words = []string{strconv.FormatFloat(v, 'f', -1, 64)}
	case time.Time:
		words = []string{v.Format(time.DateOnly)}
	default:
		words = []string{fmt.Sprint(v)}
	}
	return words, nil
}

func parseOverrides(path, data string, tables any) (map[string]catalog.Override, error) {
	var known []string
	for field := range reflect.TypeFor[catalog.Override]().Fields() {
		known = append(known, field.Tag.Get("toml"))
	}
	bySelector, _ := tables.(map[string]any)
	for _, selector := range slices.Sorted(maps.Keys(bySelector)) {
		table, ok := bySelector[selector].(map[string]any)
		if !ok {
			return nil, fmt.Errorf(`%s: overrides go in a table for their bugs, such as [overrides."bugsinpy:tqdm:1"]`, placeOf(path, data, selector))
		}
		for _, key := range slices.Sorted(maps.Keys(table)) {
			if !slices.Contains(known, key) {
				return nil, unknownKey(fmt.Sprintf("%s: overrides for %s", path, selector), key, known)
			}
		}
	}
	var doc struct {
		Overrides map[string]catalog.Override `toml:"overrides"`
	}
	if err := toml.Unmarshal([]byte(data), &doc); err != nil {
		return nil, tomlError(path, err)
	}
	return doc.Overrides, nil
}
