package tooluse

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"drydock/agents/llm"
	"drydock/internal/clean"
	"drydock/internal/code"
)

// IndexTool is a look-up in the index of the buggy tree. Each takes one text.
type IndexTool struct {
	Name, Argument, About string
	// aliases are other names that models give it.
	aliases []string
	run     func(x *code.Index, argument string) Lookup
}

// Lookup is a tool's answer, and the definitions whose source it shows.
type Lookup struct {
	Text  string
	Shown []*code.Symbol
}

// IndexTools are all of them.
var IndexTools = []IndexTool{
	{"method_body", "name", "the source of a function or method, such as Class.method", []string{"method", "function", "function_body", "body"}, methodBody},
	{"class_outline", "name", "the fields and method headers of a class, or the outline of a file", []string{"outline", "class"}, classOutline},
	{"class_hierarchy", "name", "the superclasses and subclasses of a class", []string{"hierarchy"}, classHierarchy},
	{"fields", "name", "the fields of a class, or the variables of a file", []string{"class_fields"}, fields},
	{"imports", "name", "the imports of a file, or of the file that holds a class", []string{"file_imports"}, importsOf},
	{"callers", "name", "the places where a function is called or a class is constructed", []string{"usages", "references"}, callers},
	{"search", "text", "the source lines that hold a text", []string{"grep", "search_code"}, search},
	{"test_source", "name", "the source of a test", []string{"test", "test_code"}, testSource},
}

// What one answer may hold.
const (
	maxDefinitions, maxLines = 4, 25
	maxLookupBytes           = 5000
)

func toolNamed(name string) (IndexTool, bool) {
	plain := func(s string) string { return strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(s)) }
	name = plain(name[strings.LastIndex(name, ".")+1:])
	for _, t := range IndexTools {
		for _, known := range append([]string{t.Name}, t.aliases...) {
			if slices.Contains([]string{"", "get", "find", "fetch", "show"}, strings.TrimSuffix(name, plain(known))) && strings.HasSuffix(name, plain(known)) {
				return t, true
			}
		}
	}
	return IndexTool{}, false
}

// IndexToolNamed is the Namer of IndexTools.
func IndexToolNamed(name string) (proper string, ok bool) {
	t, ok := toolNamed(name)
	return t.Name, ok
}

// Native describes the tool to a server.
func (t IndexTool) Native() llm.Tool {
	schema := fmt.Sprintf(`{"type":"object","properties":{%q:{"type":"string"}},"required":[%[1]q]}`, t.Argument)
	return llm.Tool{Name: t.Name, Description: "Returns " + t.About + ".", Parameters: json.RawMessage(schema)}
}

// LookUp answers a call. ok is false if the call itself is at fault, which the text then says.
func LookUp(x *code.Index, tool, argument string) (found Lookup, ok bool) {
	t, ok := toolNamed(tool)
	switch {
	case !ok:
		var names []string
		for _, t := range IndexTools {
			names = append(names, t.Name)
		}
		return Lookup{Text: fmt.Sprintf("There is no tool %q. The tools are %s.", tool, strings.Join(names, ", "))}, false
	case argument == "":
		return Lookup{Text: fmt.Sprintf("%s needs one argument, %q.", t.Name, t.Argument)}, false
	}
	if found = t.run(x, argument); found.Text == "" {
		found.Text = fmt.Sprintf("Nothing was found for %q. The project's own code is indexed, and its libraries are not.", argument)
	}
	found.Text = clean.Cut(clean.Text(strings.TrimRight(found.Text, "\n")), maxLookupBytes)
	return found, true
}

// describe joins what write says of the first few symbols, and names the rest.
func describe(symbols []*code.Symbol, write func(*code.Symbol) string) string {
	var text strings.Builder
	for i, s := range symbols[:min(len(symbols), maxLines)] {
		if i < maxDefinitions {
			fmt.Fprintf(&text, "%s\n%s\n", s.Label(), write(s))
		} else {
			fmt.Fprintf(&text, "Not shown: %s\n", s.Label())
		}
	}
	return text.String()
}

func sources(symbols []*code.Symbol) Lookup {
	return Lookup{describe(symbols, (*code.Symbol).Text), symbols[:min(len(symbols), maxDefinitions)]}
}

// containers returns the files or else the classes that a name stands for.
func containers(x *code.Index, name string) []*code.Symbol {
	modules := func(fits func(path string) bool) (found []*code.Symbol) {
		for _, path := range x.Paths() {
			if fits("/" + path) {
				found = append(found, x.Module(path))
			}
		}
		return found
	}
	if found := modules(func(path string) bool { return strings.HasSuffix(path, "/"+strings.TrimPrefix(name, "./")) }); len(found) > 0 {
		return found
	}
	if found := x.Find(name, code.Class); len(found) > 0 {
		return found
	}
	dotted := "/" + strings.ReplaceAll(name, ".", "/")
	return modules(func(path string) bool {
		return strings.HasSuffix(path, dotted+".py") || strings.HasSuffix(path, dotted+"/__init__.py")
	})
}

func methodBody(x *code.Index, name string) Lookup {
	if found := x.Find(name, code.Function); len(found) > 0 {
		return sources(found)
	}
	if found := x.Find(name, code.Field); len(found) > 0 {
		return sources(found)
	}
	return classOutline(x, name)
}

func testSource(x *code.Index, name string) Lookup {
	found := slices.DeleteFunc(x.Find(name, code.Function), func(s *code.Symbol) bool { return !s.Test })
	if len(found) == 0 {
		return Lookup{Text: describe(slices.DeleteFunc(containers(x, name), func(s *code.Symbol) bool { return !s.Test }), (*code.Symbol).Text)}
	}
	return sources(found)
}

func classOutline(x *code.Index, name string) Lookup {
	return Lookup{Text: describe(containers(x, name), (*code.Symbol).Outline)}
}

func classHierarchy(x *code.Index, name string) Lookup {
	return Lookup{Text: describe(x.Find(name, code.Class), func(class *code.Symbol) string {
		text := class.Signature + "\n"
		for _, s := range x.Ancestors(class) {
			text += fmt.Sprintf("superclass %s: %s\n", s.Label(), s.Signature)
		}
		for _, s := range x.Subclasses(class) {
			text += fmt.Sprintf("subclass %s: %s\n", s.Label(), s.Signature)
		}
		return text
	})}
}

func fields(x *code.Index, name string) Lookup {
	return Lookup{Text: describe(containers(x, name), func(owner *code.Symbol) (text string) {
		for _, from := range append([]*code.Symbol{owner}, x.Ancestors(owner)...) {
			for _, s := range from.Members() {
				if s.Kind == code.Field && from == owner {
					text += s.Signature + "\n"
				} else if s.Kind == code.Field {
					text += fmt.Sprintf("%s (from %s)\n", s.Signature, from.Name)
				}
			}
		}
		return orNone(text)
	})}
}

func importsOf(x *code.Index, name string) Lookup {
	return Lookup{Text: describe(containers(x, name), func(s *code.Symbol) string {
		var lines []string
		for _, i := range x.Imports(s.Path) {
			lines = append(lines, i.Text+"\n")
		}
		return orNone(strings.Join(slices.Compact(lines), ""))
	})}
}

func callers(x *code.Index, name string) Lookup {
	return Lookup{Text: describe(x.Find(name), func(s *code.Symbol) (text string) {
		found := x.Callers(s)
		for _, c := range found[:min(len(found), maxLines)] {
			if !c.Certain {
				text += "(by name only) "
			}
			text += matchLine(c.Match)
		}
		return orNone(text + andMore(len(found)))
	})}
}

func search(x *code.Index, wanted string) (found Lookup) {
	matches, total := x.Search(wanted, maxLines)
	for _, m := range matches {
		found.Text += matchLine(m)
	}
	found.Text += andMore(total)
	return found
}

func matchLine(m code.Match) string {
	if m.In == nil || m.In.Kind == code.Module {
		return fmt.Sprintf("%s:%d: %s\n", m.Path, m.Line, m.Text)
	}
	return fmt.Sprintf("%s:%d in %s: %s\n", m.Path, m.Line, m.In.FullName, m.Text)
}

func andMore(total int) string {
	if total <= maxLines {
		return ""
	}
	return fmt.Sprintf("and %d more\n", total-maxLines)
}

func orNone(text string) string {
	if text == "" {
		return "(none)\n"
	}
	return text
}
