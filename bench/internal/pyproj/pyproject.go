package pyproj

import (
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"drydock/internal/tree"
)

// at follows keys through nested tables, and gives nil where there is no such value.
func at(v any, keys ...string) any {
	for _, key := range keys {
		v = table(v)[key]
	}
	return v
}

func table(v any) map[string]any {
	t, _ := v.(map[string]any)
	return t
}

func list(v any) []any {
	if l, ok := v.([]any); ok || v == nil {
		return l
	}
	return []any{v}
}

func str(v any) string {
	s, _ := v.(string)
	return s
}

// strs returns the lines of a string, or of each string in a list.
func strs(v any) []string {
	var lines []string
	for _, item := range list(v) {
		for line := range strings.Lines(str(item)) {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// readTOML returns nil for a file that is absent or does not parse.
func readTOML(t tree.Tree, name string) map[string]any {
	var doc map[string]any
	if toml.Unmarshal([]byte(content(t, name)), &doc) != nil {
		return nil
	}
	return doc
}

func readPyproject(t tree.Tree) metadata {
	m := metadata{extras: map[string][]string{}}
	var doc map[string]any
	if err := toml.Unmarshal([]byte(content(t, "pyproject.toml")), &doc); err != nil {
		m.problems = []string{"pyproject.toml: " + err.Error()}
		return m
	}
	project, tool := doc["project"], doc["tool"]
	flit, poetry, setuptools := at(tool, "flit", "metadata"), at(tool, "poetry"), at(tool, "setuptools")
	for _, name := range []any{at(project, "name"), at(poetry, "name"), at(flit, "dist-name"), at(flit, "module")} {
		fill(&m.name, str(name))
	}
	fill(&m.version, str(at(project, "version")))
	fill(&m.version, str(at(poetry, "version")))
	fill(&m.python, str(at(project, "requires-python")))
	fill(&m.python, str(at(flit, "requires-python")))
	fill(&m.python, str(at(poetry, "dependencies", "python")))

	m.run = Merge(strs(at(project, "dependencies")), strs(at(flit, "requires")), poetryLines(at(poetry, "dependencies")),
		fromFiles(t, strs(at(setuptools, "dynamic", "dependencies", "file"))))
	extra := func(name string, lines []string) { m.extras[name] = append(m.extras[name], lines...) }
	for _, groups := range []any{at(project, "optional-dependencies"), at(flit, "requires-extra"), doc["dependency-groups"], at(tool, "pdm", "dev-dependencies")} {
		for name, items := range table(groups) {
			extra(name, strs(items))
			for _, item := range list(items) {
				if group := str(at(item, "include-group")); group != "" {
					extra(name, []string{".[" + group + "]"})
				}
			}
		}
	}
	for name, v := range table(at(setuptools, "dynamic", "optional-dependencies")) {
		extra(name, fromFiles(t, strs(at(v, "file"))))
	}
	for name, group := range table(at(poetry, "group")) {
		extra(name, poetryLines(at(group, "dependencies")))
	}
	extra("dev", slices.Concat(poetryLines(at(poetry, "dev-dependencies")), strs(at(tool, "uv", "dev-dependencies"))))
	extra("test", strs(at(tool, "hatch", "envs", "test", "dependencies")))
	extra("dev", strs(at(tool, "hatch", "envs", "default", "dependencies")))

	m.paths = slices.Concat(strs(at(setuptools, "package-dir", "")), strs(at(setuptools, "packages", "find", "where")))
	for _, p := range list(at(poetry, "packages")) {
		m.paths = append(m.paths, strs(at(p, "from"))...)
	}
	return m
}

func fromFiles(t tree.Tree, names []string) []string {
	var lines []string
	for _, name := range names {
		lines = append(lines, ReadList(t, strings.TrimPrefix(name, "./")).Lines...)
	}
	return lines
}

// poetryLines turns one of Poetry's tables into PEP 508 lines, without the optional ones.
func poetryLines(v any) []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(table(v))) {
		for _, spec := range list(at(v, name)) {
			if name == "python" || at(spec, "optional") == true || at(spec, "path") != nil {
				continue
			}
			line := name
			if extras := strs(at(spec, "extras")); len(extras) > 0 {
				line += "[" + strings.Join(extras, ",") + "]"
			}
			lines = append(lines, line+poetrySource(spec)+poetryMarker(spec))
		}
	}
	return lines
}

func poetrySource(spec any) string {
	if url := str(at(spec, "url")); url != "" {
		return " @ " + url
	}
	if url := str(at(spec, "git")); url != "" {
		return strings.TrimSuffix(" @ git+"+url+"@"+str(at(spec, "rev"))+str(at(spec, "tag"))+str(at(spec, "branch")), "@")
	}
	// PEP 508 has no "or": take the last alternative, which is the newest.
	choices := alternatives(str(spec) + str(at(spec, "version")))
	var parts []string
	for _, c := range choices[len(choices)-1] {
		parts = append(parts, c.op+c.version)
	}
	return strings.Join(parts, ",")
}

func poetryMarker(spec any) string {
	var parts []string
	if choices := alternatives(str(at(spec, "python"))); len(choices) == 1 {
		for _, c := range choices[0] {
			parts = append(parts, "python_version "+c.op+` "`+c.version+`"`)
		}
	}
	if platform := str(at(spec, "platform")); platform != "" {
		parts = append(parts, `sys_platform == "`+platform+`"`)
	}
	if markers := str(at(spec, "markers")); markers != "" {
		parts = append(parts, "("+markers+")")
	}
	if len(parts) == 0 {
		return ""
	}
	return " ; " + strings.Join(parts, " and ")
}

// BuildRequirements returns what pyproject.toml says that the project's build needs.
func BuildRequirements(t tree.Tree) []string {
	return strs(at(readTOML(t, "pyproject.toml"), "build-system", "requires"))
}
