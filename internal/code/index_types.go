package code

import (
	"cmp"
	"slices"
	"strings"

	"drydock/internal/code/syntax"
)

// Variable is a name that some code uses, with its type.
type Variable struct {
	// Name is a parameter, a local, a field such as "self.cart", or something imported.
	Name string `json:"name"`
	// Declared is the type as it is written, if it is.
	Declared string `json:"declared,omitempty"`
	// Types are the tree's classes that it may be an object of, or hold, and the
	// classes and modules that it may be itself.
	Types []*Symbol `json:"types,omitempty"`
}

// Variables returns the variables of a function, or of the top-level code of a class or
// module, and the fields, globals and imports that it uses.
//
// Where Python declares no type, one is inferred from what is assigned and returned,
// from isinstance, defaults and docstrings, and from what callers pass. Failing those,
// it is the class that the variable is named after, or one of the few that have all the
// members used on it.
func (x *Index) Variables(s *Symbol) []Variable {
	r := x.resolver()
	r.guessing = true
	var variables []Variable
	asked := map[string]bool{"": true, unknown: true, "super()": true}
	add := func(in *Symbol, name, declared string, always bool) {
		if asked[name] {
			return
		}
		asked[name] = true
		v := Variable{Name: name, Declared: declared}
		values := r.fresh().chain(in, name)
		switch {
		case len(values) > 0 || in.binds(name):
		case slices.ContainsFunc(in.file.Imports, func(i Import) bool { return i.Name == name }):
			values = r.member(in.file.module, name) // A method that is imported by itself has no value.
		case !in.file.rules.typed:
			values = r.guess(in, name)
		}
		for _, found := range values {
			if found.Kind == Function {
				found.Symbol = found.owner
			}
			if found.Kind == Class || found.Kind == Module && found.file != s.file {
				v.Types = append(v.Types, found.Symbol)
			}
		}
		v.Types = sorted(v.Types)
		if always || len(v.Types) > 0 {
			variables = append(variables, v)
		}
	}
	if class := s.class(); class.Kind == Class {
		add(s, s.file.rules.self[0], "", true)
	}
	for _, in := range s.withLocals() {
		for _, b := range in.body.Bindings {
			add(in, b.Name, b.Type, true)
		}
		for _, u := range in.body.Uses {
			switch {
			case u.Receiver == "":
				add(in, u.Name, "", false)
			case !u.Call:
				add(in, extend(u.Receiver, "."+u.Name), "", false)
			}
			add(in, u.Receiver, "", false)
			for _, argument := range u.Arguments {
				add(in, argument[strings.IndexByte(argument, '=')+1:], "", false)
			}
		}
	}
	return variables
}

// Imported returns the tree's modules and classes that a file imports, or imports from.
func (x *Index) Imported(path string) []*Symbol {
	var found []*Symbol
	r := x.resolver()
	for _, i := range x.Imports(path) {
		for _, v := range r.fresh().imported(x.byPath[path], i.Target) {
			if v.Kind == Function || v.Kind == Field {
				found = append(found, v.owner)
				for _, held := range r.evaluate(v, false) {
					if held.object {
						found = append(found, held.Symbol)
					}
				}
			} else {
				found = append(found, v.Symbol)
			}
		}
	}
	return sorted(found)
}

// variable returns what a name that scope binds may hold.
func (r *resolver) variable(scope *Symbol, name string) []value {
	return r.once(scope, "="+name, func() []value {
		var values []value
		declared, parameter := false, false
		for _, b := range scope.body.Bindings {
			if b.Name == name {
				values = slices.Concat(values, r.typeNamed(scope, b.Type), r.chain(scope, b.Value))
				declared, parameter = declared || b.Parameter && b.Type != "", parameter || b.Parameter
			}
		}
		if declared || scope.file.rules.typed {
			return values
		}
		if parameter {
			for _, typ := range documentedTypes(scope, name) {
				values = append(values, r.documented(scope, typ)...)
			}
		}
		if len(values) == 0 && parameter && r.guessing {
			values = r.passed(scope, name)
		}
		if len(values) == 0 && r.guessing {
			values = r.guess(scope, name)
		}
		return values
	})
}

// documented is typeNamed for a docstring, which may name a class that the file does not import.
func (r *resolver) documented(scope *Symbol, typ string) []value {
	values := r.typeNamed(scope, typ)
	for _, name := range typeName.FindAllString(typ, -1) {
		if len(values) == 0 && name != strings.ToLower(name) {
			values = objects(r.Find(name, Class))
		}
	}
	return values
}

// maxSites is how many calls of a function are looked at for the types of its parameters.
const maxSites = 20

// passed returns what a function's callers give it for a parameter.
func (r *resolver) passed(fn *Symbol, parameter string) []value {
	names := fn.parameters()
	position := slices.Index(names, parameter) - count(slices.Contains(fn.file.rules.self, names[0]))
	// Finding the calls takes no guesses, and none of this question's steps.
	sites := slices.DeleteFunc(r.Index.resolver().sites(fn), func(s site) bool { return !s.certain || !s.Call })
	r.steps -= maxSteps / 10
	var values []value
	for _, s := range sites[:min(len(sites), maxSites)] {
		for i, argument := range s.Arguments {
			if name, chain, byName := strings.Cut(argument, "="); byName && name == parameter {
				values = append(values, r.chain(s.in, chain)...)
			} else if !byName && i == position {
				values = append(values, r.chain(s.in, argument)...)
			}
		}
	}
	// A test's stand-in says nothing of the real type.
	return slices.DeleteFunc(values, func(v value) bool { return v.Test && !fn.Test })
}

// maxGuesses is how many classes may fit a variable's use before that says nothing.
const maxGuesses = 3

// guess returns the classes that a variable is named after, or else those that have
// every member that scope uses on it.
func (r *resolver) guess(scope *Symbol, name string) []value {
	var used []string
	for _, in := range scope.withLocals() {
		for _, u := range in.body.Uses {
			if u.Receiver == name && !slices.Contains(used, u.Name) {
				used = append(used, u.Name)
			}
		}
	}
	unfit := func(class *Symbol) bool {
		return class.Kind != Class || class.Test && !scope.Test || class.file.lang != scope.file.lang
	}
	lacks := func(class *Symbol) bool {
		return slices.ContainsFunc(used, func(member string) bool { return len(r.member(class, member)) == 0 })
	}
	var fitting []*Symbol
	if len(used) > 0 || scope.binds(name) {
		stem := strings.ReplaceAll(name[strings.LastIndexByte(name, '.')+1:], "_", "")
		fitting = slices.DeleteFunc(r.Find(cmp.Or(stem, "_"), Class), unfit)
	}
	if len(fitting) == 0 && slices.ContainsFunc(used, func(member string) bool { return !builtInMembers[member] }) {
		for _, member := range used {
			for _, s := range r.byName[member] {
				if !unfit(s.owner) && !lacks(s.owner) {
					fitting = append(fitting, s.owner)
				}
			}
		}
		// Where a base class fits, its subclasses add nothing.
		all := slices.Clone(fitting)
		fitting = slices.DeleteFunc(fitting, func(class *Symbol) bool {
			return slices.ContainsFunc(r.lineage(class)[1:], func(base *Symbol) bool { return slices.Contains(all, base) })
		})
	}
	fitting = sorted(fitting)
	if len(fitting) > maxGuesses {
		return nil
	}
	return objects(fitting)
}

// builtInMembers are those of Python's strings, collections and files, which say
// nothing for a class that has them too.
var builtInMembers = syntax.WordsOf(`add append clear close copy count decode discard encode endswith extend find flush format get
	group index insert items join keys lower lstrip pop read remove replace reverse rstrip setdefault sort split splitlines
	startswith strip update upper values write`)
