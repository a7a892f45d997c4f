package pyproj

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/testpath"
)

// djangoSettings is the variable that names a Django project's settings.
const djangoSettings = "DJANGO_SETTINGS_MODULE"

var (
	importsDjango = regexp.MustCompile(`(?m)^\s*(from|import)\s+django\b`)
	importsPytest = regexp.MustCompile(`(?m)^\s*(from|import)\s+pytest\b`)
	setsSettings  = regexp.MustCompile(djangoSettings + `["']\]?\s*[,=]\s*["']([\w.]+)["']`)
	configures    = regexp.MustCompile(`settings\.configure\(|django\.setup\(|` + djangoSettings)
	isSettings    = regexp.MustCompile(`(?m)^(INSTALLED_APPS|DATABASES|SECRET_KEY)\b`)
)

// UsesDjango reports whether the project's tests import Django, or a manage.py starts it.
func (e *Environment) UsesDjango() bool {
	return e.anyFile(importsDjango, func(file string) bool {
		return testpath.Root(file) != "" || testpath.IsModule(file) || slices.Contains(e.djangoScripts(), file)
	}) && (Asks(e.Needs, "django") || e.DjangoSettings() != "" || len(e.djangoScripts()) > 0)
}

// UsesPytest reports whether there is any sign that the project's tests are written for pytest.
func (e *Environment) UsesPytest() bool {
	if _, configured := e.pytestSetting(""); configured || len(e.pytestCommands()) > 0 {
		return true
	}
	return e.tree.Has("conftest.py") || Asks(e.ForTests, "pytest-django") ||
		e.anyFile(importsPytest, func(file string) bool { return testpath.IsModule(file) || runTestsScript.MatchString(path.Base(file)) })
}

// anyFile reports whether the pattern is in one of those Python files that among accepts.
func (e *Environment) anyFile(pattern *regexp.Regexp, among func(file string) bool) bool {
	for file, f := range e.tree {
		if path.Ext(file) == ".py" && among(file) && pattern.Match(f.Data) {
			return true
		}
	}
	return false
}

// djangoScripts lists the files that could start Django's tests: runtests.py before
// manage.py, and then the nearest to the top first.
func (e *Environment) djangoScripts() []string {
	if e.scripts != nil {
		return e.scripts
	}
	e.scripts = []string{}
	for _, file := range e.tree.Paths() {
		name := path.Base(file)
		isScript := name == "manage.py" || runTestsScript.MatchString(name)
		if isScript && strings.Count(file, "/") <= 2 && !sideFolder.MatchString(file) && importsDjango.Match(e.tree[file].Data) {
			e.scripts = append(e.scripts, file)
		}
	}
	rank := func(file string) int {
		if path.Base(file) == "manage.py" {
			return 10 + strings.Count(file, "/")
		}
		return strings.Count(file, "/")
	}
	slices.SortStableFunc(e.scripts, func(a, b string) int { return rank(a) - rank(b) })
	return e.scripts
}

var settingsOption = regexp.MustCompile(`(?:^| )--(?:settings|ds)[= ]([\w.]+)(?: |$)`)

// namedSettings returns the settings that the project's jobs run its tests with, or "".
func (e *Environment) namedSettings() string {
	for _, j := range e.jobs {
		for _, command := range j.commands {
			if m := settingsOption.FindStringSubmatch(strings.Join(command, " ")); m != nil {
				return m[1]
			}
		}
	}
	return e.Variables[djangoSettings]
}

// hasModule reports whether the tree has a module of that name, under any folder.
func (e *Environment) hasModule(name string) bool {
	stem := "/" + strings.ReplaceAll(name, ".", "/")
	return slices.ContainsFunc(e.tree.Paths(), func(file string) bool {
		return strings.HasSuffix("/"+file, stem+".py") || strings.HasSuffix("/"+file, stem+"/__init__.py")
	})
}

// DjangoSettings returns the module of settings for the tests, or "" if there is none.
func (e *Environment) DjangoSettings() string {
	if named := e.namedSettings(); named != "" {
		return named
	}
	for _, script := range e.djangoScripts() {
		if m := setsSettings.FindSubmatch(e.tree[script].Data); m != nil {
			return string(m[1])
		}
	}
	var found []string
	for _, file := range e.tree.Paths() {
		forTests := strings.Contains(file, "test") && strings.Contains(file, "settings") && path.Ext(file) == ".py"
		if forTests && !sideFolder.MatchString(file) && isSettings.Match(e.tree[file].Data) {
			found = append(found, file)
		}
	}
	if len(found) == 0 {
		return ""
	}
	file := slices.MinFunc(found, func(a, b string) int { return len(a) - len(b) })
	file = strings.TrimPrefix(file, e.Paths[0]+"/")
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__"), "/", ".")
}

// SetUpDjangoForPytest gives pytest-django the settings, unless pytest's own files set Django up.
func (e *Environment) SetUpDjangoForPytest() {
	if configured, _ := e.pytestSetting(djangoSettings); len(configured) > 0 {
		return
	}
	options, _ := e.pytestSetting("addopts")
	inConftest := e.anyFile(configures, func(file string) bool { return path.Base(file) == "conftest.py" })
	if e.namedSettings() == "" && (inConftest || settingsOption.MatchString(strings.Join(options, " "))) {
		return
	}
	if settings := e.DjangoSettings(); settings != "" {
		e.Variables[djangoSettings] = settings
		e.ForTests = Merge(e.ForTests, []string{"pytest-django"})
	}
}

// djangoValued matches the options of Django's test command that take a value.
var djangoValued = regexp.MustCompile(`^(-[vkpt]|--(settings|pythonpath|testrunner|verbosity|pattern|tag|exclude-tag|parallel|top-level-directory))$`)

// DjangoCommand returns the script, or the module django, with the arguments that run the
// tests as the project does. It is nil if no way to start them is found.
func (e *Environment) DjangoCommand() []string {
	if named := e.namedSettings(); named != "" {
		e.Variables[djangoSettings] = named
	}
	for _, j := range e.jobs {
		for _, command := range j.commands {
			if kept := e.plainDjangoCommand(command); kept != nil {
				return kept
			}
		}
	}
	if scripts := e.djangoScripts(); len(scripts) > 0 {
		if path.Base(scripts[0]) == "manage.py" {
			return []string{scripts[0], "test"}
		}
		return scripts[:1]
	}
	settings := e.DjangoSettings()
	if settings == "" {
		return nil
	}
	e.Variables[djangoSettings] = settings
	return []string{"django", "test"}
}

var testLabel = regexp.MustCompile(`^[\w./]+$`)

// plainDjangoCommand keeps of a job's command what decides which tests are found.
func (e *Environment) plainDjangoCommand(command []string) []string {
	kept := []string{path.Clean(command[0])}
	switch {
	case strings.HasPrefix(path.Base(kept[0]), "django") && e.namedSettings() != "":
		kept[0] = "django"
	case !e.tree.Has(kept[0]):
		return nil
	}
	for arguments := command[1:]; len(arguments) > 0; {
		var name, value string
		name, value, arguments = nextOption(arguments, djangoValued.MatchString)
		switch {
		case testLabel.MatchString(name):
			kept = append(kept, name)
		case slices.Contains([]string{"--settings", "--pythonpath", "--pattern", "--top-level-directory"}, name) && !strings.ContainsAny(value, "${"):
			kept = append(kept, name+"="+value)
		}
	}
	return kept
}
