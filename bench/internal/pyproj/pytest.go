package pyproj

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/testpath"
)

// pytestSetting returns the words of a key in pytest's configuration, and whether there is any configuration.
func (e *Environment) pytestSetting(key string) (words []string, configured bool) {
	for _, section := range []any{
		readTOML(e.tree, "pytest.toml")["pytest"], at(e.doc, "tool", "pytest", "ini_options"), at(e.doc, "tool", "pytest"),
	} {
		configured = configured || section != nil
		words = append(words, Words(strings.Join(strs(at(section, key)), " "))...)
	}
	for _, place := range [][2]string{{"pytest.ini", "pytest"}, {"tox.ini", "pytest"}, {"setup.cfg", "tool:pytest"}} {
		file := parseINI(content(e.tree, place[0]))
		configured = configured || file[place[1]] != nil
		words = append(words, Words(file.value(place[1], strings.ToLower(key)))...)
	}
	return words, configured
}

// pluginOptions names the plugin behind each option or setting that starts so.
var pluginOptions = [][2]string{
	{"--cov", "pytest-cov"}, {"-n", "pytest-xdist"}, {"--numprocesses", "pytest-xdist"}, {"--dist", "pytest-xdist"},
	{"--timeout", "pytest-timeout"}, {"--reruns", "pytest-rerunfailures"}, {"--benchmark-", "pytest-benchmark"},
	{"--asyncio-mode", "pytest-asyncio"}, {"--ds", "pytest-django"}, {"--reuse-db", "pytest-django"},
	{"--mypy", "pytest-mypy"}, {"--ruff", "pytest-ruff"}, {"--flake8", "pytest-flake8"}, {"--black", "pytest-black"},
}

// PytestPlugins returns the plugins that pytest's configuration cannot do without.
func (e *Environment) PytestPlugins() []string {
	plugins, _ := e.pytestSetting("required_plugins")
	options, _ := e.pytestSetting("addopts")
	for _, pair := range pluginOptions {
		if slices.ContainsFunc(options, func(option string) bool { return strings.HasPrefix(option, pair[0]) }) {
			plugins = append(plugins, pair[1])
		}
	}
	for _, pair := range [][2]string{{"asyncio_mode", "pytest-asyncio"}, {"timeout", "pytest-timeout"}, {djangoSettings, "pytest-django"}} {
		if value, _ := e.pytestSetting(pair[0]); len(value) > 0 {
			plugins = append(plugins, pair[1])
		}
	}
	return Merge(plugins)
}

// pytestCommands returns the arguments of each call of pytest in the most trusted job that has any.
func (e *Environment) pytestCommands() [][]string {
	for _, j := range e.jobs {
		var calls [][]string
		for _, command := range j.commands {
			if name := path.Base(command[0]); name == "pytest" || name == "py.test" {
				calls = append(calls, command[1:])
			}
		}
		if len(calls) > 0 {
			return calls
		}
	}
	return nil
}

// pytestValued matches the options of pytest and its plugins whose value may look like a path.
var pytestValued = regexp.MustCompile(`^(-[ckmopW]|--(cov|cov-config|cov-report|ignore|deselect|rootdir|junit-?xml|ds|doctest-glob|import-mode))$`)

// PytestRun returns the folders and the options for collecting with which the project calls
// pytest. No folders means those that pytest finds by itself.
func (e *Environment) PytestRun() (targets, options []string) {
	everything := false
	for _, arguments := range e.pytestCommands() {
		var named []string
		for len(arguments) > 0 {
			var name, value string
			name, value, arguments = nextOption(arguments, pytestValued.MatchString)
			switch dir := path.Clean(name); {
			case name == "--doctest-modules":
				options = append(options, name)
			case (name == "--doctest-glob" || name == "--import-mode") && !strings.ContainsAny(value, "${"):
				options = append(options, name+"="+value)
			case testpath.Root(dir+"/file") != "" && (e.tree.Has(dir) || len(e.tree.Sub(dir)) > 0):
				// A new test may be in a part of the suite that this job leaves to another.
				named = append(named, testpath.Root(dir+"/file"))
			case e.tree.Has(dir) || len(e.tree.Sub(dir)) > 0:
				named = append(named, dir)
			}
		}
		everything = everything || len(named) == 0
		targets = append(targets, named...)
	}
	slices.Sort(options)
	options = slices.Compact(options)
	if configured, _ := e.pytestSetting("testpaths"); everything || len(targets) == 0 || len(configured) > 0 {
		return nil, options
	}
	for _, file := range e.tree.Paths() {
		if !strings.Contains(file, "/") && testpath.Match(file, defaultPatterns[Pytest]...) != "" {
			targets = append(targets, file)
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets), options
}

// Doctests returns the files with examples for doctest, and pytest's options for running them.
func (e *Environment) Doctests() (files, options []string) {
	for _, file := range e.tree.Paths() {
		extension := path.Ext(file)
		if !slices.Contains([]string{".py", ".rst", ".txt", ".md"}, extension) || !bytes.Contains(e.tree[file].Data, []byte(">>> ")) {
			continue
		}
		option := "--doctest-glob=*" + extension
		if extension == ".py" {
			option = "--doctest-modules"
		}
		files, options = append(files, file), append(options, option)
	}
	slices.Sort(options)
	return files, slices.Compact(options)
}
