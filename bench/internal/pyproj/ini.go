package pyproj

import (
	"regexp"
	"slices"
	"strings"

	"drydock/internal/text"
	"drydock/internal/tree"
)

// ini maps section and key to the lines of a value.
type ini map[string]map[string][]string

// parseINI reads the dialect of Python's configparser, in which indented lines go on with
// a value. gopkg.in/ini.v1 is not used because it ends a value at a blank line or a comment,
// which would drop the requirements after it.
func parseINI(content string) ini {
	file := ini{}
	var section map[string][]string
	key := ""
	for raw := range strings.Lines(content) {
		line := text.Uncomment(raw)
		switch split := strings.IndexAny(line, "=:"); {
		case line == "" || line[0] == ';':
		case key != "" && (raw[0] == ' ' || raw[0] == '\t'):
			section[key] = append(section[key], line)
		case line[0] == '[':
			section, key = map[string][]string{}, ""
			file[strings.Trim(line, "[]")] = section
		case section != nil && split > 0:
			key = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(line[:split])), "-", "_")
			section[key] = strs(line[split+1:])
		}
	}
	return file
}

func (f ini) value(section, key string) string { return strings.Join(f[section][key], " ") }

func readSetupCfg(t tree.Tree) metadata {
	f := parseINI(content(t, "setup.cfg"))
	lines := func(value []string) []string {
		if files, ok := strings.CutPrefix(strings.Join(value, " "), "file:"); ok {
			return fromFiles(t, splitCommas(files))
		}
		if len(value) == 1 && !strings.ContainsAny(value[0], `"'`) {
			return strings.Split(value[0], ";") // On the key's own line, a semicolon parts the items.
		}
		return value
	}
	m := metadata{
		name: f.value("metadata", "name"), python: f.value("options", "python_requires"),
		run: lines(f["options"]["install_requires"]), test: lines(f["options"]["tests_require"]),
		paths: f["options.packages.find"]["where"], extras: map[string][]string{},
	}
	if version := f.value("metadata", "version"); !strings.Contains(version, ":") {
		m.version = version
	}
	for name, value := range f["options.extras_require"] {
		m.extras[name] = lines(value)
	}
	for _, line := range f["options"]["package_dir"] {
		if dir, ok := strings.CutPrefix(line, "="); ok {
			m.paths = append(m.paths, strings.TrimSpace(dir))
		}
	}
	return m
}

var (
	toxReference = regexp.MustCompile(`^\{\[([^\]]+)\](\w+)\}$`)
	toxCondition = regexp.MustCompile(`^([\w{},!.-]+):\s+(.*)$`)
	// A line that is for some environments is taken if a plain Python 3 is one of them.
	toxForPython3 = regexp.MustCompile(`(^|,)(py(3[\d.]*|\{[^}]*\b3[^}]*\})?|![\w.]+)(,|$)`)
)

// toxLines returns a setting's lines that hold for a plain Python 3, with those of the
// settings that it refers to. seen holds the references that have been followed.
func (f ini) toxLines(section, key string, seen map[string]bool) []string {
	var lines []string
	for _, line := range f[section][key] {
		if m := toxCondition.FindStringSubmatch(line); m != nil {
			if !toxForPython3.MatchString(m[1]) {
				continue
			}
			line = m[2]
		}
		if m := toxReference.FindStringSubmatch(line); m != nil && !seen[line] {
			seen[line] = true
			lines = append(lines, f.toxLines(m[1], m[2], seen)...)
		} else {
			lines = append(lines, strings.NewReplacer("{toxinidir}", ".", "{tox_root}", ".").Replace(line))
		}
	}
	return lines
}

// withoutSubstitutions drops the lines that have a value for tox or hatch to fill in.
func withoutSubstitutions(lines []string) []string {
	return slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "{") })
}

func readTox(t tree.Tree) List {
	f, seen := parseINI(content(t, "tox.ini")), map[string]bool{}
	deps := withoutSubstitutions(f.toxLines("testenv", "deps", seen))
	extras := withoutSubstitutions(f.toxLines("testenv", "extras", seen))
	l := ParseList(t, "tox.ini", strings.Join(deps, "\n"))
	l.Extras = append(l.Extras, splitCommas(strings.Join(extras, ","))...)
	return l
}
