// Package pyproj reads what a Python tree says about itself: its dependencies,
// layout and tests. It parses files and runs none, setup.py included.
package pyproj

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/testpath"
	"drydock/internal/text"
	"drydock/internal/tree"
)

var (
	requirement = regexp.MustCompile(`^([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)\s*(?:\[([^\]]*)\])?\s*((?:[<>(;@]|[=!~]=).*)?$`)
	separators  = regexp.MustCompile(`[-_.]+`)
	word        = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	lineOption  = regexp.MustCompile(`\s+--[a-z].*$`)
	option      = regexp.MustCompile(`^(--[a-z-]+|-[a-z])[=\s]*(.*)$`)
	egg         = regexp.MustCompile(`[#&]egg=([\w.-]+)`)
	localPath   = regexp.MustCompile(`^(?:file:)?([\w./-]+?)/?(?:\[([^\]]*)\])?$`)
)

func canonical(name string) string { return separators.ReplaceAllString(strings.ToLower(name), "-") }

// Name returns the normalised name of the package that a PEP 508 line asks for,
// or "" if the line is not one.
func Name(line string) string {
	if m := requirement.FindStringSubmatch(strings.TrimSpace(line)); m != nil {
		return canonical(m[1])
	}
	return ""
}

// Without returns the lines that ask for none of the packages, which are names or lines.
func Without(lines []string, packages ...string) []string {
	names := map[string]bool{}
	for _, p := range packages {
		names[Name(p)] = true
	}
	var kept []string
	for _, line := range lines {
		if !names[Name(line)] {
			kept = append(kept, line)
		}
	}
	return kept
}

// Merge joins lists of requirements. The first list that says more of a package
// than its name decides for that package.
func Merge(lists ...[]string) []string {
	var merged []string
	decided := map[string]int{}
	for i, list := range lists {
		for _, line := range list {
			name := Name(line)
			first, constrained := decided[name]
			if constrained && first != i || slices.Contains(merged, line) {
				continue
			}
			at := slices.IndexFunc(merged, func(l string) bool { return Name(l) == name })
			switch bare := canonical(line) == name; {
			case bare && at >= 0:
			case bare:
				merged = append(merged, line)
			case at >= 0 && !constrained:
				merged[at], decided[name] = line, i
			default:
				merged, decided[name] = append(merged, line), i
			}
		}
	}
	return merged
}

// Words splits a simple shell command, and removes the quotes.
func Words(command string) []string {
	words := word.FindAllString(command, -1)
	for i, w := range words {
		if at := strings.IndexAny(w, `"'`); at >= 0 {
			words[i] = strings.ReplaceAll(w, w[at:at+1], "")
		}
	}
	return words
}

// List is what lines in pip's requirements format ask for.
type List struct {
	// Lines are in PEP 508 form.
	Lines []string
	// Extras are those asked of the project itself, as in "-e .[test]".
	Extras []string
	// Local are other folders and archives of the tree that are to be installed.
	Local []string
	// Problems describe the lines that could not be followed.
	Problems []string
}

// ParseList reads content, which has pip's requirements format. name is its path
// in t, or a label, and the files that it includes are found beside that.
func ParseList(t tree.Tree, name, content string) List {
	r := listReader{tree: t, seen: map[string]bool{name: true}}
	r.read(name, content)
	// A constraint binds a package that is asked for, and adds none.
	unasked := Without(r.constraints, r.Lines...)
	for _, line := range Without(r.constraints, unasked...) {
		if !slices.Contains(r.Lines, line) {
			r.Lines = append(r.Lines, line)
		}
	}
	return r.List
}

// ReadList is ParseList for a file of t.
func ReadList(t tree.Tree, name string) List { return ParseList(t, name, content(t, name)) }

func content(t tree.Tree, name string) string {
	if f := t[name]; f.IsLink() {
		name = path.Join(path.Dir(name), string(f.Data))
	}
	return text.Decode(t[name].Data)
}

type listReader struct {
	List
	tree        tree.Tree
	seen        map[string]bool
	constraints []string
}

func (r *listReader) read(name, content string) {
	pending := ""
	for i, line := range strings.Split(content+"\n", "\n") {
		line = text.Uncomment(line)
		if head, ok := strings.CutSuffix(line, `\`); ok {
			pending += head + " "
			continue
		}
		if line, pending = strings.TrimSpace(pending+line), ""; line == "" {
			continue
		}
		if problem := r.line(name, line); problem != "" {
			r.Problems = append(r.Problems, fmt.Sprintf("%s:%d: %s", name, i+1, problem))
		}
	}
}

func (r *listReader) line(file, line string) (problem string) {
	m := option.FindStringSubmatch(line)
	if m == nil {
		return r.target(lineOption.ReplaceAllString(line, ""))
	}
	switch value := strings.Trim(m[2], `"'`); m[1] {
	case "-r", "--requirement":
		return r.include(file, value)
	case "-c", "--constraint":
		n := len(r.Lines)
		problem = r.include(file, value)
		r.constraints, r.Lines = append(r.constraints, r.Lines[n:]...), r.Lines[:n]
	case "-e", "--editable":
		return r.target(value)
	}
	return problem // The other options choose an index, which is for the host's settings to do.
}

func (r *listReader) include(from, name string) (problem string) {
	p := path.Join(path.Dir(from), strings.ReplaceAll(name, `\`, "/"))
	if !r.tree.Has(p) {
		return name + " is not a file of the project"
	}
	if !r.seen[p] {
		r.seen[p] = true
		r.read(p, content(r.tree, p))
	}
	return ""
}

func (r *listReader) target(line string) (problem string) {
	if m := localPath.FindStringSubmatch(line); m != nil {
		switch p := path.Clean(m[1]); {
		case p == ".":
			r.Extras = append(r.Extras, splitCommas(m[2])...)
			return ""
		case Name(line) != "" && !strings.HasSuffix(p, ".whl") && !strings.HasSuffix(p, ".tar.gz"):
		case r.tree.Has(p) || len(r.tree.Sub(p)) > 0:
			r.Local = append(r.Local, p)
			return ""
		default:
			return line + " is not inside the project"
		}
	}
	m := requirement.FindStringSubmatch(line)
	switch named := egg.FindStringSubmatch(line); {
	case m != nil && strings.HasPrefix(strings.TrimLeft(m[3], "@ "), "file:"):
		line = m[1] // pip freeze names the folder in which conda built a package.
	case m != nil:
	case named != nil && strings.Contains(line, "://"):
		line = named[1] + " @ " + line
	case strings.Contains(line, "://"):
		return `a URL needs its package's name, as in "NAME @ URL"`
	default:
		return fmt.Sprintf("%q is not a requirement", line)
	}
	r.Lines = append(r.Lines, line)
	return ""
}

func splitCommas(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

var (
	requirementsName = regexp.MustCompile(`^(?:(.*)[-_.])?requirements(?:[-_./](.*))?\.(?:txt|pip)$`)
	forRunning       = regexp.MustCompile(`^(|base|common|main|default|core|prod|production|runtime|py3)$`)
	forTests         = regexp.MustCompile(`(^|[-_.])(test|tests|testing|unit|units)$|^tests?[-_.]`)
	forDevelopment   = regexp.MustCompile(`^(dev|devel|develop|development|local)$`)
)

// requirementsFiles returns the tree's requirements files that its code and its
// tests need. Those for documentation, linters and the like are left out.
func requirementsFiles(t tree.Tree) (run, test []string) {
	var dev []string
	for _, p := range t.Paths() {
		if strings.Count(p, "/") > 2 || !strings.Contains(p, "requirements") {
			continue
		}
		if dir, name := path.Split(p); testpath.Root(p) != "" {
			if requirementsName.MatchString(name) && dir == SuiteRoot(p)+"/" {
				test = append(test, p)
			}
			continue
		}
		m := requirementsName.FindStringSubmatch(p)
		switch {
		case m == nil || strings.Contains(m[1]+m[2], "/"):
		case forRunning.MatchString(m[1] + m[2]):
			run = append(run, p)
		case forTests.MatchString(m[1] + m[2]):
			test = append(test, p)
		case forDevelopment.MatchString(m[1] + m[2]):
			dev = append(dev, p)
		}
	}
	if len(test) == 0 {
		test = dev
	}
	return run, test
}
