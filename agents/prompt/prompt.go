// Package prompt holds the templates that strategies write their prompts from, the
// user's replacements for them, and the shortening of a prompt that does not fit.
//
// A template is a text/template file. What it defines as "system" is the system
// message, and "user" the user's; a file without "user" is that message as a whole.
package prompt

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"drydock/agents/llm"
)

// Extension ends the name of a template's file.
const Extension = ".tmpl"

// File is a built-in template.
type File struct {
	// Name is the file's name without Extension, and About says in a line what it asks.
	Name, About, Text string
	// data is the type that it is given, or nil if it only serves other templates.
	data reflect.Type
	uses []*File
}

var builtIn = map[string]*File{}

// Files returns the built-in templates of every strategy in the program, by name.
func Files() []*File {
	return slices.SortedFunc(maps.Values(builtIn), func(a, b *File) int { return strings.Compare(a.Name, b.Name) })
}

// Shared registers a file of definitions for other templates to use. Like New, it is
// for package-level variables, and panics on a name that is taken or a faulty text.
func Shared(name, about, text string) *File {
	return register(&File{Name: name, About: about, Text: text})
}

func register(f *File) *File {
	if builtIn[f.Name] != nil {
		panic("two prompt templates are named " + f.Name)
	}
	template.Must(f.parse(nil))
	builtIn[f.Name] = f
	return f
}

// Template writes prompts from a T.
type Template[T any] struct{ file *File }

// New registers a template, which may call what the shared files define.
func New[T any](name, about, text string, uses ...*File) Template[T] {
	return Template[T]{register(&File{Name: name, About: about, Text: text, data: reflect.TypeFor[T](), uses: uses})}
}

// Messages writes the prompt, with the user's text for any file that o replaces.
func (t Template[T]) Messages(o Overrides, data T) ([]llm.Message, error) {
	parsed, err := t.file.parse(o)
	if err != nil {
		return nil, err
	}
	return write(parsed, data)
}

var functions = template.FuncMap{
	"fence": Fence,
	"join":  func(separator string, items []string) string { return strings.Join(items, separator) },
	"add":   func(a, b int) int { return a + b },
}

func (f *File) parse(o Overrides) (*template.Template, error) {
	root := template.New(f.Name + Extension).Funcs(functions).Option("missingkey=error")
	for _, part := range append(slices.Clone(f.uses), f) {
		text, replaced := o[part.Name]
		if !replaced {
			text = part.Text
		}
		t := root
		if part != f {
			t = root.New(part.Name + Extension)
		}
		if _, err := t.Parse(text); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func write(t *template.Template, data any) ([]llm.Message, error) {
	var messages []llm.Message
	for _, role := range []string{llm.System, llm.User} {
		part := t.Lookup(role)
		if part == nil && role == llm.System {
			continue
		} else if part == nil {
			part = t
		}
		var text strings.Builder
		if err := part.Execute(&text, data); err != nil {
			return nil, fmt.Errorf("write the prompt: %w", err)
		}
		if content := strings.TrimSpace(text.String()); content != "" {
			messages = append(messages, llm.Message{Role: role, Content: content})
		} else if role == llm.User {
			return nil, fmt.Errorf("%s %w", t.Name(), errEmpty)
		}
	}
	return messages, nil
}

// Fence puts text in a Markdown code block that nothing in it can close. Templates
// call it as fence.
func Fence(tag, text string) string {
	ticks := "```"
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks + tag + "\n" + strings.TrimRight(text, "\n") + "\n" + ticks
}
