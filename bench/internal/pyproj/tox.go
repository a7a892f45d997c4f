package pyproj

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/tree"
)

var (
	toxRoot = strings.NewReplacer("{toxinidir}", ".", "{tox_root}", ".", "{/}", "/", "{envpython}", "python", "{env_python}", "python")
	// toxDefault matches a substitution with a value to use when nothing else is given.
	toxDefault = regexp.MustCompile(`\{(?:posargs|env:\w+):([^{}]*)\}`)
	// toxFactor matches the Pythons in a list of environments: py312, py3{11,12}, py{311,312}, 3.12.
	toxFactor = regexp.MustCompile(`\b(?:py)?(3?)\{([\d.,\spy-]+)\}|\b(?:py3\.?|3\.)(\d+)\b`)
)

// readToxJob reads tox's usual environment, from whichever file has it.
func readToxJob(t tree.Tree) *job {
	j := newJob(t)
	tool := at(readTOML(t, "pyproject.toml"), "tool", "tox")
	iniText := cmp.Or(content(t, "tox.ini"), str(at(tool, "legacy_tox_ini")), content(t, "setup.cfg"))
	switch file := parseINI(iniText); {
	case file["testenv"] != nil:
		j.readToxINI(file)
	case t.Has("tox.toml"):
		j.readToxTOML(readTOML(t, "tox.toml"))
	default:
		j.readToxTOML(tool)
	}
	return j
}

func (j *job) readToxINI(file ini) {
	setting := func(keys ...string) []string {
		var lines []string
		for _, key := range keys {
			lines = append(lines, file.toxLines("testenv", key, map[string]bool{})...)
		}
		return lines
	}
	envlist := strings.Join(slices.Concat(file["tox"]["envlist"], file["tox"]["env_list"]), ",")
	j.pythons = toxPythons(envlist)
	file.forFactors(usualFactors(envlist))
	j.wantList(withoutSubstitutions(setting("deps"))...)
	j.wantGroups(setting("extras", "dependency_groups")...)
	for _, line := range setting("setenv", "set_env") {
		name, value, _ := strings.Cut(line, "=")
		j.env[strings.TrimSpace(name)] = toxValue(value)
	}
	j.readScript(toxValue(strings.Join(setting("commands"), "\n")))
}

func (j *job) readToxTOML(doc any) {
	base := at(doc, "env_run_base")
	j.pythons = toxPythons(strings.Join(strs(at(doc, "env_list")), " "))
	j.wantList(withoutSubstitutions(strs(toxValue(strings.Join(strs(at(base, "deps")), "\n"))))...)
	j.wantGroups(slices.Concat(strs(at(base, "extras")), strs(at(base, "dependency_groups")))...)
	for name, value := range table(at(base, "set_env")) {
		if text, ok := value.(string); ok {
			j.env[name] = toxValue(text)
		}
	}
	for _, command := range list(at(base, "commands")) {
		var words []string
		for _, word := range list(command) {
			words = append(words, strs(word)...)
			words = append(words, strs(at(word, "default"))...)
		}
		j.readScript(toxValue(strings.Join(words, " ")))
	}
}

// toxValue fills in what tox would, as far as the file tells.
func toxValue(text string) string {
	return strings.TrimSpace(toxDefault.ReplaceAllString(toxRoot.Replace(text), "$1"))
}

func toxPythons(environments string) []string {
	var versions []string
	for _, m := range toxFactor.FindAllStringSubmatch(environments, -1) {
		if m[3] != "" {
			versions = append(versions, "3."+m[3])
		}
		for _, part := range splitCommas(m[2]) {
			if minor, ok := strings.CutPrefix(m[1]+strings.ReplaceAll(part, ".", ""), "3"); ok {
				versions = append(versions, "3."+minor)
			}
		}
	}
	return versions
}
