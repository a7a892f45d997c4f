package lock

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"drydock/bench"
)

// unlocked are the fields of a recipe that have no digest of this kind, and why.
var unlocked = map[string]string{
	"Tree": "it has its own", "Tests.Cases": "it has its own", "Origin": "it is stored as it is",
	"Locations": "no image depends on it", "Notes": "no image depends on it", "Former": "it is another recipe",
	"Committed": "the admission is locked", "Python.AsOf": "the versions are locked",
}

func blankRecipe() *bench.Recipe {
	return &bench.Recipe{
		Python: &bench.PythonBuild{Lock: &bench.PythonLock{}, Optional: []bench.Declared{{}}},
		Java:   &bench.JavaBuild{Layout: &bench.JavaLayout{}},
		Tests:  bench.Tests{Hidden: &bench.HiddenTests{}},
	}
}

// leaves returns every plain field under v, by its path.
func leaves(v reflect.Value, path string) map[string]reflect.Value {
	switch {
	case unlocked[path] != "":
		return nil
	case v.Kind() == reflect.Pointer:
		return leaves(v.Elem(), path)
	case v.Kind() == reflect.Slice && v.Len() > 0:
		return leaves(v.Index(0), path)
	case v.Kind() != reflect.Struct || v.Type() == reflect.TypeFor[time.Time]():
		return map[string]reflect.Value{path: v}
	}
	if path != "" {
		path += "."
	}
	all := map[string]reflect.Value{}
	for i := range v.NumField() {
		maps.Copy(all, leaves(v.Field(i), path+v.Type().Field(i).Name))
	}
	return all
}

func TestEveryFieldOfARecipeCountsInALock(t *testing.T) {
	samples := []any{"x", true, []string{"x"}, []byte("x"), time.Unix(9, 0), map[string]string{"x": "y"}, map[string]any{"x": 1}}
	blank, _ := InputsOf(blankRecipe())
	for path := range leaves(reflect.ValueOf(blankRecipe()), "") {
		r := blankRecipe()
		field := leaves(reflect.ValueOf(r), "")[path]
		i := slices.IndexFunc(samples, func(s any) bool { return reflect.TypeOf(s) == field.Type() })
		if i < 0 {
			t.Fatalf("there is no sample for %s, a %s", path, field.Type())
		}
		field.Set(reflect.ValueOf(samples[i]))
		if changed, _ := InputsOf(r); maps.Equal(changed, blank) {
			t.Errorf("a lock would not notice a change of %s; add it to fields.go", path)
		}
	}
}
