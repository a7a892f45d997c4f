package defects4j

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"drydock/bench"
	"drydock/internal/tree"
)

// checkout is what checkout.sh found out.
type checkout struct {
	tree, built tree.Tree
	classPath   []string
	calls       []compilation
	properties  map[string]string
}

// side is the main or the test half of a build.
type side struct {
	sources, resources []string
	classes            string
	// calls are those that filled classes; none, if Ant did not run the compiler itself.
	calls []compilation
}

// assemble turns the output of checkout.sh into a tree and its layout.
func assemble(out tree.Tree, ant antBuild) (tree.Tree, *bench.JavaLayout, error) {
	c := &checkout{tree: out.Sub("tree"), built: out.Sub("built"), calls: readCompilations(out["javac"]), properties: map[string]string{}}
	for _, line := range lines(out["properties"]) {
		key, value, _ := strings.Cut(line, "=")
		c.properties[key] = value
	}
	for _, entry := range lines(out["classpath"]) {
		c.classPath = appendNew(c.classPath, entry)
	}
	// Some builds compile the source a second time beside the tests, and then more of it.
	testClasses := c.classesOf("d4j.dir.src.tests", "")
	main, err := c.side("d4j.dir.src.classes", cmp.Or(c.classesOf("d4j.dir.src.classes", testClasses), c.classesOf("d4j.dir.src.classes", "")))
	if err != nil {
		return nil, nil, err
	}
	test, err := c.side("d4j.dir.src.tests", testClasses)
	if err != nil {
		return nil, nil, err
	}
	l := &bench.JavaLayout{
		Sources: main.sources, Resources: main.resources, Classes: main.classes,
		TestSources: test.sources, TestResources: test.resources, TestClasses: test.classes,
		Include: slices.Sorted(slices.Values(lines(out["tests"]))),
		ClassPath: slices.DeleteFunc(c.classPath, func(entry string) bool {
			return entry == main.classes || entry == test.classes || !c.tree.Has(entry) && len(c.tree.Sub(entry)) == 0
		}),
	}
	if len(l.Include) == 0 {
		return nil, nil, errors.New("it names no test class")
	}
	for _, call := range slices.Concat(main.calls, test.calls) {
		l.Encoding = cmp.Or(l.Encoding, call.options["-encoding"])
		if level := cmp.Or(call.options["-source"], call.options["--release"]); release(level) > release(l.Level) {
			l.Level = level
		}
	}
	if target := lines(out["ant"]); len(target) > 0 {
		l.AntFile, l.AntTargets = ant.file, slices.Concat(ant.options, target)
	} else {
		for _, jar := range lines(out["compilepath"]) {
			if c.tree.Has(jar) {
				l.CompilePath = appendNew(l.CompilePath, jar)
			}
		}
		c.dropUncompiled(main)
		c.dropUncompiled(test)
	}
	return c.tree, l, nil
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// release returns the number of a language level, such as 6 for "1.6".
func release(level string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(level, "1."))
	return n
}

func isJava(name string) bool { return strings.HasSuffix(name, ".java") }

// compiled reports whether classes holds the class of a file, named from its source folder.
func (c *checkout) compiled(classes, file string) bool {
	return isJava(file) && c.built.Has(classes+"/"+strings.TrimSuffix(file, ".java")+".class")
}

// classesOf returns the entry of the class path, other than except, that has the most classes
// from the source folder that a property names, or "".
func (c *checkout) classesOf(property, except string) (classes string) {
	sources, most := c.tree.Sub(path.Clean(c.properties[property])), 0
	for _, entry := range c.classPath {
		n := 0
		for file := range sources {
			if c.compiled(entry, file) {
				n++
			}
		}
		if n > most && entry != except {
			classes, most = entry, n
		}
	}
	return classes
}

// side describes the half whose source folder a property names. Generated files enter the tree.
func (c *checkout) side(property, classes string) (side, error) {
	s := side{sources: []string{path.Clean(c.properties[property])}, classes: classes}
	if classes == "" {
		return s, fmt.Errorf("its class path has no class from %s (%q)", property, c.properties[property])
	}
	for _, call := range c.calls {
		if classes, _ := inTree(call.options["-d"]); classes != s.classes {
			continue
		}
		s.calls = append(s.calls, call)
		for folder := range strings.SplitSeq(call.options["-sourcepath"], ":") {
			if folder, ok := inTree(folder); ok {
				s.sources = appendNew(s.sources, folder)
			}
		}
		for _, file := range call.files {
			if generated, ok := c.built[file]; ok {
				c.tree[file] = generated
			}
		}
	}
	s.resources = c.placeResources(s)
	return s, nil
}

// placeResources returns the folders that the build copies to its classes, so that
// a patch to them takes effect. Whatever else it puts there is added to the tree.
func (c *checkout) placeResources(s side) []string {
	rest := c.built.Sub(s.classes)
	maps.DeleteFunc(rest, func(name string, _ tree.File) bool { return strings.HasSuffix(name, ".class") })
	candidates := map[string]bool{}
	for name := range c.tree {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if rest.Has(name[len(dir)+1:]) && dir != s.classes {
				candidates[dir] = true
			}
		}
	}
	var folders []string
	for _, dir := range slices.Sorted(maps.Keys(candidates)) {
		files := c.tree.Sub(dir)
		maps.DeleteFunc(files, func(name string, _ tree.File) bool { return isJava(name) })
		if copiedAsIs(files, rest, slices.Contains(s.sources, dir)) {
			folders = append(folders, dir)
			maps.DeleteFunc(rest, func(name string, _ tree.File) bool { return files.Has(name) })
		}
	}
	c.tree.Mount(s.classes, rest)
	return folders
}

// copiedAsIs reports whether the files, or with partly set some of them, are among the copies unchanged.
func copiedAsIs(files, copies tree.Tree, partly bool) bool {
	found := false
	for name, f := range files {
		other, copied := copies[name]
		if copied && !bytes.Equal(f.Data, other.Data) || !copied && !partly {
			return false
		}
		found = found || copied
	}
	return found
}

// dropUncompiled removes the source that the framework's build leaves out, since a
// layout without an Ant file compiles all that there is.
func (c *checkout) dropUncompiled(s side) {
	if len(s.calls) == 0 {
		return
	}
	listed := map[string]bool{}
	for _, call := range c.calls {
		for _, file := range call.files {
			listed[file] = true
		}
	}
	for _, dir := range s.sources {
		for file := range c.tree.Sub(dir) {
			if isJava(file) && !listed[dir+"/"+file] && !c.compiled(s.classes, file) {
				delete(c.tree, dir+"/"+file)
			}
		}
	}
}
