package agents

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drydock/bench"
	"drydock/internal/tree"
)

// dialect says how a language's tests are named and print their stacks.
type dialect struct {
	// fileOfTest returns the tree's file that a test's name points to, or "".
	fileOfTest func(t tree.Tree, name string) string
	// constructor is the name of the function that calling a class runs.
	constructor string
	// blocksRun says that the code outside functions is statements, with variables to watch.
	blocksRun bool
	// frames match one frame each. The last group is the line, and file gets the others.
	frames []*regexp.Regexp
	// file returns the tree's file that a frame is in, or "".
	file           func(t tree.Tree, groups []string) string
	innermostFirst bool
	// cause starts the stack of an error that lies behind the one before it.
	cause string
}

var dialects = map[string]dialect{
	bench.Python: {
		fileOfTest: func(t tree.Tree, name string) string {
			file, _, _ := strings.Cut(name, "::")
			return pythonFile(t, []string{file})
		},
		constructor: "__init__",
		blocksRun:   true,
		frames: []*regexp.Regexp{
			regexp.MustCompile(`^E?\s*File "([^"]+)", line (\d+)`),
			regexp.MustCompile(`^(\S.*?\.py):(\d+):`),
		},
		file: pythonFile,
	},
	bench.Java: {
		fileOfTest: func(t tree.Tree, name string) string {
			class, _, _ := strings.Cut(strings.ReplaceAll(name, "$", "::"), "::")
			dot := strings.LastIndex(class, ".") + 1
			return javaFile(t, []string{class[:dot], class[dot:] + ".java"})
		},
		frames:         []*regexp.Regexp{regexp.MustCompile(`^\s*at (?:\S*/)?((?:[^\s./(]+\.)*)[^\s.(]+\.[^\s.(]+\(([^\s:()]+):(\d+)\)`)},
		file:           javaFile,
		innermostFirst: true,
		cause:          "Caused by: ",
	},
}

// pythonFile takes a path that is relative to the tree, or absolute in a container,
// where the tree is a folder at the top.
func pythonFile(t tree.Tree, groups []string) string {
	file := path.Clean(groups[0])
	if path.IsAbs(file) {
		_, file, _ = strings.Cut(file[1:], "/")
	}
	if !t.Has(file) {
		return ""
	}
	return file
}

// javaFile takes a package, with its final dot, and a file's name.
func javaFile(t tree.Tree, groups []string) string {
	suffix, best := "/"+strings.ReplaceAll(groups[0], ".", "/")+groups[1], ""
	for file := range t {
		if strings.HasSuffix("/"+file, suffix) && (best == "" || file < best) {
			best = file
		}
	}
	return best
}

// maxFrames bounds the work on a trace, which untrusted code wrote.
const maxFrames = 200

// frames returns the lines of the tree that a stack trace passes through, each once,
// starting where the error arose.
func (t Task) frames(trace string) []bench.Location {
	format := dialects[t.Language]
	stacks := []string{trace}
	if format.cause != "" {
		stacks = strings.Split(trace, format.cause)
		slices.Reverse(stacks)
	}
	var found []bench.Location
	seen := map[string]bool{}
	for _, stack := range stacks {
		lines := strings.Split(stack, "\n")
		if !format.innermostFirst {
			slices.Reverse(lines)
		}
		for _, line := range lines {
			for _, frame := range format.frames {
				m := frame.FindStringSubmatch(line)
				if m == nil || seen[m[0]] || len(seen) == maxFrames {
					continue
				}
				seen[m[0]] = true
				n, err := strconv.Atoi(m[len(m)-1])
				loc := bench.Location{File: format.file(t.Tree, m[1:len(m)-1]), Start: n, End: n}
				if err == nil && n > 0 && loc.File != "" && !slices.Contains(found, loc) {
					found = append(found, loc)
				}
			}
		}
	}
	return found
}
