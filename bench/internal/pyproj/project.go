package pyproj

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/tree"
)

// Project is what a tree's packaging files declare, as far as it is written out in them.
type Project struct {
	Name, Version string
	// RequiresPython is a version specifier, such as ">=3.8".
	RequiresPython string
	// Paths are the folders that imports start from.
	Paths []string
	// Run is what the code needs. Test is what its tests need besides, and Tox the
	// deps of tox.ini's [testenv]. None of them names the project itself.
	Run, Test, Tox []string
	// Local are further packages inside the tree that the requirements name.
	Local []string
	// Problems describe what could not be followed in the files that Run comes from.
	Problems []string

	// declared is the part of Run that is in the project's metadata, and not only in a requirements file.
	declared []string
	extras   map[string][]string
}

// metadata is what one packaging file declares.
type metadata struct {
	name, version, python string
	run, test, paths      []string
	extras                map[string][]string
	problems              []string
}

// Read reads pyproject.toml, setup.cfg, setup.py, tox.ini and the requirements files.
// Released locks hold digests of what it returns, so new sources belong in ReadEnvironment.
func Read(t tree.Tree) *Project {
	p := &Project{extras: map[string][]string{}}
	var run, test [][]string
	var paths, asked []string
	add := func(to *[][]string, l List) {
		*to = append(*to, l.Lines)
		asked = append(asked, l.Extras...)
		p.Local = append(p.Local, l.Local...)
	}
	runFiles, testFiles := requirementsFiles(t)
	for _, name := range runFiles {
		l := ReadList(t, name)
		add(&run, l)
		p.Problems = append(p.Problems, l.Problems...)
	}
	for _, name := range testFiles {
		add(&test, ReadList(t, name))
	}
	for _, m := range []metadata{readPyproject(t), readSetupCfg(t), readSetupPy(t)} {
		fill(&p.Name, m.name)
		fill(&p.Version, m.version)
		fill(&p.RequiresPython, m.python)
		run, test, paths = append(run, m.run), append(test, m.test), append(paths, m.paths...)
		p.declared = append(p.declared, m.run...)
		p.Problems = append(p.Problems, m.problems...)
		for _, name := range slices.Sorted(maps.Keys(m.extras)) {
			p.extras[canonical(name)] = append(p.extras[canonical(name)], m.extras[name]...)
		}
	}
	tox := readTox(t)
	p.Run = p.resolve(Merge(run...))
	p.Tox = withoutTools(t, Merge(p.resolve(tox.Lines), p.Extras(tox.Extras...)))
	for _, names := range [][]string{{"test", "tests", "testing"}, {"dev", "develop", "development"}} {
		if lines := p.Extras(names...); len(lines) > 0 {
			test = append(test, lines)
			break
		}
	}
	p.Test = withoutTools(t, Merge(p.resolve(Merge(test...)), p.Extras(asked...)))
	p.Paths = importPaths(t, paths)
	slices.Sort(p.Local)
	p.Local = slices.Compact(p.Local)
	return p
}

func fill(s *string, value string) {
	if *s == "" {
		*s = strings.TrimSpace(value)
	}
}

// Extras returns the requirements of the named extras and dependency groups.
func (p *Project) Extras(names ...string) []string {
	return p.resolve([]string{".[" + strings.Join(names, ",") + "]"})
}

// resolve drops what is no requirement, and replaces each mention of the project
// itself, by name or as ".", with the extras that it asks for.
func (p *Project) resolve(lines []string) []string {
	var resolved []string
	seen := map[string]bool{}
	for queue := slices.Clone(lines); len(queue) > 0; queue = queue[1:] {
		line, extras := strings.TrimSpace(queue[0]), ""
		switch m := requirement.FindStringSubmatch(line); {
		case strings.HasPrefix(line, ".["):
			extras = strings.Trim(line, ".[]")
		case m == nil:
		case canonical(m[1]) == canonical(p.Name):
			extras = m[2]
		default:
			resolved = append(resolved, line)
		}
		for _, name := range splitCommas(extras) {
			if name = canonical(name); !seen[name] {
				seen[name] = true
				queue = append(queue, p.extras[name]...)
			}
		}
	}
	return Merge(resolved)
}

// importPaths returns the declared package folders, or else src or lib where that
// holds code and is no package itself, and then the top of the tree.
func importPaths(t tree.Tree, declared []string) []string {
	var paths []string
	add := func(dir string) {
		if dir = path.Clean(dir); !fs.ValidPath(dir) || slices.Contains(paths, dir) || dir == "." {
			return
		}
		for p := range t {
			if strings.HasPrefix(p, dir+"/") && strings.HasSuffix(p, ".py") {
				paths = append(paths, dir)
				return
			}
		}
	}
	for _, dir := range declared {
		add(dir)
	}
	for _, dir := range []string{"src", "lib"} {
		if len(paths) == 0 && !t.Has(dir+"/__init__.py") {
			add(dir)
		}
	}
	return append(paths, ".")
}

var release = regexp.MustCompile(`(?i)\d+(\.\d+)*(\.?(a|b|rc)\d+)?`)

// VersionOf returns the version in a tag such as "v1.2" or "tool3-19.3b0", or "".
func VersionOf(tag string) string {
	longest := ""
	for _, v := range release.FindAllString(tag, -1) {
		if len(v) > len(longest) {
			longest = v
		}
	}
	return strings.ToLower(longest)
}
