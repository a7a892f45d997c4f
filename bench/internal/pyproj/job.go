package pyproj

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/tree"
)

// job is what one of the project's own ways to run its tests installs and runs: a job of its
// CI, or an environment of tox or hatch.
type job struct {
	tree tree.Tree
	// wanted are PEP 508 lines, and ".[NAME]" for an extra or a dependency group.
	wanted    []string
	allExtras bool
	// system are the packages that it installs with apt.
	system []string
	// commands run tests. Each starts at the runner's name: "pytest", "manage.py".
	commands [][]string
	// delegates is set if the job leaves running the tests to tox, nox or hatch.
	delegates bool
	env       map[string]string
	// pythons are the versions that it is run on, such as "3.12".
	pythons []string
	// followed holds the scripts and make targets that have been read.
	followed map[string]bool
}

func newJob(t tree.Tree) *job {
	return &job{tree: t, env: map[string]string{}, followed: map[string]bool{}}
}

func (j *job) runsTests() bool { return j.delegates || len(j.commands) > 0 }

// wantGroups adds extras or dependency groups. One name may list several.
func (j *job) wantGroups(names ...string) {
	for _, name := range splitCommas(strings.Join(names, ",")) {
		j.wanted = append(j.wanted, ".["+name+"]")
	}
}

// wantList adds lines in pip's requirements format.
func (j *job) wantList(lines ...string) {
	list := ParseList(j.tree, "requirements", strings.Join(lines, "\n"))
	j.wanted = append(j.wanted, list.Lines...)
	j.wantGroups(list.Extras...)
}

var (
	// placeholder matches a value that only CI, make or the shell can fill in.
	placeholder  = regexp.MustCompile(`\$\{\{.*?\}\}|\$\{[^}]*\}|\$\([^)]*\)`)
	betweenSteps = regexp.MustCompile(`\n|&&|\|\|?|;\s`)
	assignment   = regexp.MustCompile(`^([A-Z][A-Z0-9_]*)=(.*)$`)
)

// readScript reads lines of shell.
func (j *job) readScript(script string) {
	script = placeholder.ReplaceAllLiteralString(strings.ReplaceAll(script, "\\\n", " "), "$")
	for _, command := range betweenSteps.Split(script, -1) {
		command, _, _ = strings.Cut(" "+command, " #")
		j.readCommand(Words(strings.TrimLeft(command, " \t@-")))
	}
}

// readCommand looks for a known program, whatever starts it: "uv run coverage run -m pytest".
func (j *job) readCommand(words []string) {
	for i, word := range words {
		rest := words[i+1:]
		next := ""
		if len(rest) > 0 {
			next = rest[0]
		}
		if m := assignment.FindStringSubmatch(word); m != nil {
			j.env[m[1]] = m[2]
			continue
		}
		switch program := strings.TrimLeft(path.Base(word), "$"); {
		case program == "echo" || program == "install":
			return
		case program == "apt-get" || program == "apt":
			j.readApt(rest)
			return
		case strings.HasPrefix(program, "pip") && next == "install":
			j.readPip(rest[1:])
			return
		case slices.Contains([]string{"uv", "poetry", "pdm"}, program) && slices.Contains([]string{"sync", "install", "run"}, next):
			j.readCommand(j.readManager(program, rest[1:]))
			return
		case program == "tox" || program == "nox" || program == "hatch" && (next == "test" || next == "run"):
			j.delegates = true
			return
		case isTestRunner(program, next):
			j.commands = append(j.commands, slices.Concat([]string{strings.TrimLeft(word, "$")}, rest))
			return
		case program == "make":
			j.followMake(rest)
			return
		case j.followScript(word):
			return
		}
	}
}

var runTestsScript = regexp.MustCompile(`^run_?tests?\.py$`)

func isTestRunner(program, next string) bool {
	switch program {
	case "pytest", "py.test", "unittest":
		return true
	case "manage.py", "django", "django-admin", "django-admin.py":
		return next == "test"
	}
	return runTestsScript.MatchString(program)
}

// pipValued are the options of pip and uv, other than those for files, that take a value.
var pipValued = regexp.MustCompile(`^(-[ifpCP]|--(.*-url|index|find-links|python|target|only-binary|no-binary|resolution|upgrade-strategy))$`)

func (j *job) readPip(arguments []string) {
	var lines []string
	for len(arguments) > 0 {
		var name, value string
		name, value, arguments = nextOption(arguments, func(name string) bool {
			return pipValued.MatchString(name) || slices.Contains([]string{"-r", "--requirement", "-c", "--constraint", "--group", "--extra"}, name)
		})
		switch {
		case strings.Contains(name+value, "$") || strings.Contains(name+value, "://"):
		case name == "--group" || name == "--extra":
			j.wantGroups(value)
		case name == "--all-extras":
			j.allExtras = true
		case !pipValued.MatchString(name) && name != "-e" && name != "--editable":
			lines = append(lines, name+" "+value)
		}
	}
	j.wantList(lines...)
}

var managerValued = regexp.MustCompile(`^(-[EGp]|--(extras?|group|only|only-group|no-group|no-extra|with|without|python|package|resolution))$`)

// readManager reads the options of uv, Poetry or PDM, and returns the command that follows them.
func (j *job) readManager(program string, arguments []string) []string {
	withDefaults := true
	for len(arguments) > 0 && strings.HasPrefix(arguments[0], "-") {
		var name, value string
		name, value, arguments = nextOption(arguments, managerValued.MatchString)
		switch {
		case strings.Contains(value, "$"):
		case name == "--all-extras" || value == ":all":
			j.allExtras = true
		case name == "--with" && program == "uv":
			j.wantList(value)
		case name == "--only" || name == "--only-group":
			withDefaults = false
			j.wantGroups(value)
		case name == "--no-dev" || name == "--no-default-groups" || name == "--prod":
			withDefaults = false
		case slices.Contains([]string{"-E", "-G", "--extra", "--extras", "--group", "--with"}, name):
			j.wantGroups(value)
		}
	}
	if withDefaults {
		j.wantGroups("dev")
	}
	return arguments
}

// nextOption takes the first argument off a list. If it is an option with a value, that is
// parted from its name, whether it was written "-rFILE", "--group=NAME" or as the next argument.
func nextOption(arguments []string, takesValue func(name string) bool) (name, value string, rest []string) {
	name, rest = arguments[0], arguments[1:]
	switch {
	case takesValue(name) && len(rest) > 0:
		return name, rest[0], rest[1:]
	case strings.HasPrefix(name, "--"):
		name, value, _ = strings.Cut(name, "=")
	case len(name) > 2 && takesValue(name[:2]):
		name, value = name[:2], name[2:]
	}
	return name, value, rest
}

var shellScript = regexp.MustCompile(`^#!.*sh\b`)

// followScript reads a shell script of the tree, and reports whether word names one.
func (j *job) followScript(word string) bool {
	name := path.Clean(word)
	if !j.tree.Has(name) || path.Ext(name) != ".sh" && !shellScript.Match(j.tree[name].Data) {
		return false
	}
	if !j.followed[name] {
		j.followed[name] = true
		j.readScript(content(j.tree, name))
	}
	return true
}

// followMake reads the recipes of a Makefile's targets, and of those that they depend on.
func (j *job) followMake(targets []string) {
	for _, target := range targets {
		if j.followed["make "+target] {
			continue
		}
		j.followed["make "+target] = true
		rule := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(strings.ToValidUTF8(target, "")) + `\s*:([^#=\n]*).*((?:\n\t.*)*)`)
		if m := rule.FindStringSubmatch(content(j.tree, "Makefile")); m != nil {
			j.followMake(strings.Fields(m[1]))
			j.readScript(m[2])
		}
	}
}
