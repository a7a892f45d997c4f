package prompt

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/text"
)

// Overrides holds the user's text for some templates, by name. A run records it, so
// that resuming or replaying needs no folder.
type Overrides map[string]string

const maxFileBytes = 1 << 20

var errEmpty = errors.New(`gives an empty prompt: write it inside {{define "user"}} and {{end}}`)

// Read returns the templates in a folder that differ from the built-in ones. It
// refuses a file that no strategy would use, and a mistake that one would run into.
func Read(dir string) (Overrides, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%w; `drydock prompts --out DIR` makes a folder of templates", err)
	}
	o, found := Overrides{}, false
	for _, entry := range entries {
		name, isTemplate := strings.CutSuffix(entry.Name(), Extension)
		path := filepath.Join(dir, entry.Name())
		switch stem := strings.TrimSuffix(name, filepath.Ext(name)); {
		case strings.HasPrefix(name, "."), strings.HasSuffix(name, "~"), !isTemplate && builtIn[stem] == nil:
			continue
		case !isTemplate:
			return nil, fmt.Errorf("%s would not be used: name it %s", path, stem+Extension)
		case builtIn[name] == nil:
			return nil, fmt.Errorf("%s replaces no template; the names are %s", path, strings.Join(slices.Sorted(maps.Keys(builtIn)), ", "))
		}
		content, err := readText(path)
		if err != nil {
			return nil, err
		}
		found = true
		if content != builtIn[name].Text {
			o[name] = content
		}
	}
	if !found {
		return nil, fmt.Errorf("%s holds no %s file; `drydock prompts --out DIR` writes the built-in ones", dir, Extension)
	}
	for _, f := range Files() {
		if err := f.check(o); err != nil {
			return nil, fmt.Errorf("in %s: %w", dir, err)
		}
	}
	return o, nil
}

func readText(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return "", fmt.Errorf("%s is not a text file of at most %d MiB", path, maxFileBytes>>20)
	}
	content, err := text.Read(path)
	if strings.ContainsAny(content, "\x00\uFFFD") {
		return "", fmt.Errorf("%s is not in UTF-8; save it in that encoding", path)
	}
	return content, err
}

// mistake matches the errors of a template that no data could avoid.
var mistake = regexp.MustCompile(`can't evaluate field|unexported field|not defined|wrong (number of args|type for value)|incomplete or empty|maximum template depth`)

// check tries a replaced template on made-up data, both full and empty, so as to
// reach either side of its conditions.
func (f *File) check(o Overrides) error {
	if !slices.ContainsFunc(append(slices.Clone(f.uses), f), func(part *File) bool { _, ok := o[part.Name]; return ok }) {
		return nil
	}
	t, err := f.parse(o)
	if err != nil || f.data == nil {
		return err
	}
	for _, depth := range []int{maxDepth, 0} {
		_, err := write(t, sample(f.data, depth).Interface())
		if errors.Is(err, errEmpty) && depth > 0 {
			return err
		} else if err != nil && mistake.MatchString(err.Error()) {
			return fmt.Errorf("%w; `drydock prompts %s --fields` lists what it is given", errors.Unwrap(err), f.Name)
		}
	}
	return nil
}

// maxDepth ends the descent into a type that holds itself.
const maxDepth = 6

// sample returns a value with something in every exported part, down to a depth.
func sample(t reflect.Type, depth int) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case t.Kind() == reflect.Pointer && depth >= 0:
		v.Set(sample(t.Elem(), depth-1).Addr())
	case depth <= 0:
	case t.Kind() == reflect.String:
		v.SetString("x")
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	case t.Kind() == reflect.Slice:
		v.Set(reflect.Append(v, sample(t.Elem(), depth-1)))
	case t.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if part, err := v.FieldByIndexErr(field.Index); err == nil && part.CanSet() {
				part.Set(sample(field.Type, depth-1))
			}
		}
	}
	return v
}

// Fields lists what the template can refer to, such as ".Tests[].Name". For a shared
// file, that is what the first template that uses it is given.
func (f *File) Fields() []string {
	if f.data != nil {
		return fieldsOf(f.data, "", maxDepth)
	}
	for _, user := range Files() {
		if slices.Contains(user.uses, f) {
			return user.Fields()
		}
	}
	return nil
}

func fieldsOf(t reflect.Type, path string, depth int) []string {
	var fields []string
	switch {
	case depth == 0:
	case t.Kind() == reflect.Pointer:
		return fieldsOf(t.Elem(), path, depth)
	case t.Kind() == reflect.Slice:
		return fieldsOf(t.Elem(), path+"[]", depth-1)
	case t.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if field.IsExported() && !field.Anonymous {
				fields = append(fields, fieldsOf(field.Type, path+"."+field.Name, depth-1)...)
			}
		}
		return fields
	}
	return []string{path}
}
