package defects4j

import (
	"encoding/xml"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"drydock/internal/text"
	"drydock/internal/tree"
)

// antBuild is a tree's own Ant file, with the settings that the framework gives it.
type antBuild struct {
	file    string
	options []string
}

// ownBuild reads the framework's wrapper around the project's Ant file. The
// properties that it sets before the import become options, with its jars in the tree.
func (p *project) ownBuild() (antBuild, error) {
	name := p.file(p.id + ".build.xml")
	content, err := text.Read(name)
	if err != nil {
		return antBuild{}, fmt.Errorf("%w; %s", err, restore)
	}
	var wrapper struct {
		Tasks []struct {
			XMLName xml.Name
			Name    string `xml:"name,attr"`
			Value   string `xml:"value,attr"`
			File    string `xml:"file,attr"`
		} `xml:",any"`
	}
	in := xml.NewDecoder(strings.NewReader(content))
	in.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	if err := in.Decode(&wrapper); err != nil {
		return antBuild{}, fmt.Errorf("%s: %w; %s", name, err, restore)
	}

	const jars = workDir + "/" + jarFolder
	expand := strings.NewReplacer("${d4j.home}/framework/projects", jars, "${d4j.dir.projects}", jars, "${d4j.home}", jars, "${d4j.workdir}", workDir)
	var build antBuild
	properties := map[string]string{"basedir": workDir}
	junit, _ := fs.Glob(os.DirFS(p.file("..")), "lib/junit*.jar")
	for _, jar := range junit {
		properties["junit.jar"] = jars + "/" + jar
	}
	for _, task := range wrapper.Tasks {
		if value := expand.Replace(task.Value); task.XMLName.Local == "property" && task.Name != "" && value != "" && !strings.Contains(value, "${") {
			properties[task.Name] = value
		}
		if file, ok := inTree(expand.Replace(task.File)); ok && task.XMLName.Local == "import" {
			build.file = file
			break
		}
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		build.options = append(build.options, "-D"+name+"="+properties[name])
	}
	return build, nil
}

// inTree makes an absolute path of the job relative to the tree.
func inTree(name string) (string, bool) { return strings.CutPrefix(path.Clean(name), workDir+"/") }

// compilation is one call of javac.
type compilation struct {
	// options holds each argument under the one before it.
	options map[string]string
	files   []string
}

// readCompilations parses what Ant's javac task logs when it is verbose.
func readCompilations(log tree.File) []compilation {
	var calls []compilation
	previous := ""
	for _, line := range lines(log) {
		if line == "Compilation arguments:" {
			calls = append(calls, compilation{options: map[string]string{}})
		}
		if len(calls) == 0 {
			continue
		}
		call := &calls[len(calls)-1]
		if file, ok := inTree(line); ok && strings.HasSuffix(file, ".java") {
			call.files = append(call.files, file)
		} else if strings.HasPrefix(line, "'") {
			line = strings.Trim(line, "'")
			call.options[previous], previous = line, line
		}
	}
	return calls
}

// lines returns a file's lines, trimmed, but for blank ones.
func lines(f tree.File) []string {
	var all []string
	for line := range strings.Lines(string(f.Data)) {
		if line = strings.TrimSpace(line); line != "" {
			all = append(all, line)
		}
	}
	return all
}
