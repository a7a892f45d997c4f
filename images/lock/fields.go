package lock

import (
	"encoding/json"
	"reflect"

	"drydock/bench"
)

// The digests in a lock are taken of the JSON that this file spells out. Released locks
// depend on these names and their order, whatever becomes of the Go types. So a field
// is only ever added, at the end and with ifSet.

// fields is a JSON object whose keys keep their order.
type fields []field

type field struct {
	name  string
	value any
	// omitted leaves the field out.
	omitted bool
}

func always(name string, value any) field { return field{name: name, value: value} }

// ifSet is a field that is left out while it is zero or an empty list.
func ifSet(name string, value any) field {
	v := reflect.ValueOf(value)
	empty := v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0
	return field{name: name, value: value, omitted: empty}
}

// MarshalJSON writes null for nil.
func (f fields) MarshalJSON() ([]byte, error) {
	if f == nil {
		return []byte("null"), nil
	}
	out := []byte("{")
	for _, field := range f {
		if field.omitted {
			continue
		}
		value, err := json.Marshal(field.value)
		if err != nil {
			return nil, err
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(out, `"`+field.name+`":`...)
		out = append(out, value...)
	}
	return append(out, '}'), nil
}

func testFields(t bench.Tests) fields {
	return fields{
		always("Driver", t.Driver), always("Quick", t.Quick), always("Options", t.Options),
		always("Targets", t.Targets), always("Triggers", t.Triggers), always("Roots", t.Roots),
		ifSet("Hidden", hiddenFields(t.Hidden)),
	}
}

func hiddenFields(h *bench.HiddenTests) fields {
	if h == nil {
		return nil
	}
	return fields{always("Patch", h.Patch), ifSet("FailToPass", h.FailToPass), ifSet("PassToPass", h.PassToPass)}
}

func pythonFields(b *bench.PythonBuild) fields {
	if b == nil {
		return nil
	}
	var optional []fields
	for _, d := range b.Optional {
		optional = append(optional, fields{always("Place", d.Place), ifSet("Requirements", d.Requirements)})
	}
	return fields{
		always("Requirements", b.Requirements), always("Extra", b.Extra), always("Lenient", b.Lenient),
		always("Name", b.Name), always("Version", b.Version), always("Paths", b.Paths),
		ifSet("Lock", pythonLockFields(b.Lock)), ifSet("Optional", optional), ifSet("Members", b.Members),
		ifSet("Rebuild", b.Rebuild), ifSet("Common", b.Common), ifSet("Prebuilt", b.Prebuilt),
	}
}

func pythonLockFields(l *bench.PythonLock) fields {
	if l == nil {
		return nil
	}
	return fields{always("File", l.File), ifSet("Pins", l.Pins), ifSet("Groups", l.Groups), ifSet("Except", l.Except)}
}

func javaFields(b *bench.JavaBuild) fields {
	if b == nil {
		return nil
	}
	return fields{
		ifSet("tool", b.Tool), ifSet("compile", b.Compile), ifSet("test", b.Test), ifSet("module", b.Module),
		ifSet("extra_jdk", b.ExtraJDK), ifSet("layout", layoutFields(b.Layout)),
	}
}

func layoutFields(l *bench.JavaLayout) fields {
	if l == nil {
		return nil
	}
	return fields{
		always("sources", l.Sources), always("test_sources", l.TestSources),
		always("classes", l.Classes), always("test_classes", l.TestClasses),
		ifSet("resources", l.Resources), ifSet("test_resources", l.TestResources),
		ifSet("class_path", l.ClassPath), ifSet("compile_path", l.CompilePath),
		ifSet("include", l.Include), ifSet("exclude", l.Exclude), ifSet("level", l.Level), ifSet("encoding", l.Encoding),
		ifSet("ant_file", l.AntFile), ifSet("ant_targets", l.AntTargets),
	}
}
