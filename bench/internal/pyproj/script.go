package pyproj

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/text"
	"drydock/internal/tree"
)

// A piece of a script ends at a newline, a semicolon or &&, unless that is in
// quotes or among a test's parameters.
var piece = regexp.MustCompile(`(?:"[^"\n]*"|'[^'\n]*'|\[[^\]\n]*\]|[^;&\n]|&[^&;\n])+`)

// Commands splits a script into its simple commands.
func Commands(script string) []string {
	var all []string
	for line := range strings.Lines(script) {
		for _, command := range piece.FindAllString(text.Uncomment(line), -1) {
			if command = strings.Trim(command, " \t&"); command != "" {
				all = append(all, command)
			}
		}
	}
	return all
}

var (
	interpreter = regexp.MustCompile(`^python[\d.]*\s+(-m\s*)?`)
	toolVersion = regexp.MustCompile(`-?[\d.]+$`)
)

// Invocation returns the tool that a command runs, however it is spelled, and its arguments.
func Invocation(command string) (tool string, args []string) {
	words := Words(interpreter.ReplaceAllString(command, ""))
	if len(words) == 0 {
		return "", nil
	}
	return toolVersion.ReplaceAllString(path.Base(words[0]), ""), words[1:]
}

// Setup is what a dataset's script for installing a project comes to.
type Setup struct {
	// Installs are the requirements that it gives pip, and Commands all else that it does.
	Installs, Commands []string
}

// ownInstall are the commands of setup.py that the image's editable install stands in for.
var ownInstall = []string{"install", "develop", "build"}

// ReadSetup reads such a script, less the installation of the project itself.
func ReadSetup(t tree.Tree, project *Project, script string) Setup {
	var s Setup
	for _, command := range Commands(script) {
		switch tool, args := Invocation(command); {
		case tool == "pip" && len(args) > 0 && args[0] == "install":
			l := ParseList(t, "setup.sh", strings.Join(pipLines(args[1:]), "\n"))
			s.Installs = Merge(s.Installs, l.Lines, project.Extras(l.Extras...))
		case tool == "setup.py" && !slices.Contains(args, "build_ext") &&
			slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(ownInstall, arg) }):
		default:
			s.Commands = append(s.Commands, command)
		}
	}
	return s
}

// pipValueOption matches the options that take the next word, also at the end of a cluster, as in -ve.
var pipValueOption = regexp.MustCompile(`^(?:-[a-zA-Z]*([reciftb])|--(?:requirement|editable|constraint|` +
	`index-url|extra-index-url|find-links|target|no-binary|only-binary|upgrade-strategy))$`)

// pipLines turns the arguments of pip install into the lines of a requirements file.
func pipLines(args []string) []string {
	var lines []string
	for i := 0; i < len(args); i++ {
		m := pipValueOption.FindStringSubmatch(args[i])
		switch {
		case m == nil || i+1 == len(args):
			lines = append(lines, args[i])
			continue
		case m[1] != "":
			lines = append(lines, "-"+m[1]+" "+args[i+1])
		default:
			lines = append(lines, args[i]+" "+args[i+1])
		}
		i++
	}
	return lines
}
