package code

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// value is what a chain may come to: a module, a function, a field, a class, or an
// object of a class. A collection is the same as what it holds.
type value struct {
	*Symbol
	object bool
}

// resolver works out what names mean. It serves one goroutine.
type resolver struct {
	*Index
	basesOf map[*Symbol][]*Symbol
	// open holds the questions being answered, so that a cycle ends.
	open map[question]bool
	// steps is what is left of the work that one question may take.
	steps int
	// guessing lets a variable's type be taken from its callers and its use.
	guessing bool
}

type question struct {
	scope *Symbol
	text  string
}

const maxSteps = 2000

func (x *Index) resolver() *resolver {
	return &resolver{Index: x, basesOf: map[*Symbol][]*Symbol{}, open: map[question]bool{}, steps: maxSteps}
}

// fresh starts a new question.
func (r *resolver) fresh() *resolver {
	if len(r.open) == 0 {
		r.steps = maxSteps
	}
	return r
}

// once answers a question unless it is already being answered, or the steps are spent.
func (r *resolver) once(scope *Symbol, text string, answer func() []value) []value {
	q := question{scope, text}
	if r.open[q] || r.steps <= 0 {
		return nil
	}
	r.open[q], r.steps = true, r.steps-1
	defer delete(r.open, q)
	var distinct []value
	for _, v := range answer() {
		if !slices.Contains(distinct, v) {
			distinct = append(distinct, v)
		}
	}
	return distinct
}

// chain evaluates a chain in the code of scope.
func (r *resolver) chain(scope *Symbol, chain string) []value {
	if chain == "" || chain == unknown {
		return nil
	}
	return r.once(scope, chain, func() []value {
		if rest, ok := strings.CutSuffix(chain, "[]"); ok {
			return r.chain(scope, rest)
		}
		rest, called := strings.CutSuffix(chain, "()")
		if rest == "super" {
			return objects(r.bases(scope.class()))
		}
		var values []value
		if strings.HasSuffix(rest, ")") || strings.HasSuffix(rest, "]") {
			values = r.chain(scope, rest)
		} else {
			dot := strings.LastIndexByte(rest, '.')
			values = r.named(scope, rest[:max(dot, 0)], rest[dot+1:], called)
		}
		var results []value
		for _, v := range values {
			results = append(results, r.evaluate(v, called)...)
		}
		return results
	})
}

// named returns what a name, after a receiver or alone, stands for.
func (r *resolver) named(scope *Symbol, receiver, name string, called bool) []value {
	if receiver == "" {
		return r.bare(scope, name, called)
	}
	var values []value
	receivers := r.chain(scope, receiver)
	for _, v := range receivers {
		members := r.member(v.Symbol, name)
		values = append(values, members...)
		if len(members) == 0 && v.object && called && elementOf.MatchString(name) {
			values = append(values, v)
		}
	}
	importsIt := func(i Import) bool { return i.Target == receiver+"."+name }
	if len(receivers) == 0 && (scope.file.rules.typed || slices.ContainsFunc(scope.file.Imports, importsIt)) {
		return r.imported(scope.file, receiver+"."+name)
	}
	return values
}

// elementOf matches the methods of a library's collections that give what they hold.
var elementOf = regexp.MustCompile(`^(get|getFirst|getLast|next|iterator|peek|poll|pop|values|copy)$`)

// evaluate returns what comes of reading v, or of calling it.
func (r *resolver) evaluate(v value, called bool) []value {
	switch {
	case v.Kind == Class:
		return []value{{v.Symbol, v.object || called}}
	case v.Kind == Module:
		return []value{v}
	case v.file.rules.typed && called != (v.Kind == Function):
		return nil
	case v.Kind == Function && !called && v.owner.Kind != Class:
		return []value{v}
	}
	// What is left is a field, a call, or a method that is read as a property.
	return r.once(v.Symbol, "=", func() []value {
		values := r.typeNamed(v.owner, v.Type)
		if len(values) > 0 || v.file.rules.typed {
			return values
		}
		for _, result := range v.body.Results {
			values = append(values, r.chain(v.Symbol, result)...)
		}
		for _, method := range v.owner.members {
			if v.Kind == Field && method.binds("self."+v.Name) {
				values = append(values, r.variable(method, "self."+v.Name)...)
			}
		}
		return values
	})
}

var typeName = regexp.MustCompile(`[\pL_$][\pL\d_$.]*`)

// typeNamed returns objects of the tree's classes that a type mentions.
func (r *resolver) typeNamed(scope *Symbol, typ string) []value {
	var values []value
	for _, name := range typeName.FindAllString(typ, -1) {
		for _, v := range r.chain(scope, strings.TrimRight(name, ".")) {
			if v.Kind == Class && !v.object {
				values = append(values, value{v.Symbol, true})
			}
		}
	}
	return values
}

func objects(classes []*Symbol) []value {
	var values []value
	for _, class := range classes {
		values = append(values, value{class, true})
	}
	return values
}

// class returns the innermost class around s, or s if it is one, or else the module.
func (s *Symbol) class() *Symbol {
	for s.Kind != Class && s.owner != nil {
		s = s.owner
	}
	return s
}

func (s *Symbol) binds(name string) bool {
	return slices.ContainsFunc(s.body.Bindings, func(b binding) bool { return b.Name == name })
}

func (s *Symbol) own(name string) []value {
	var values []value
	for _, m := range s.members {
		if m.Name == name && (!m.Constructor || m.Name != s.Name) {
			values = append(values, value{Symbol: m})
		}
	}
	return values
}

// bare looks a name up from the inside out.
func (r *resolver) bare(scope *Symbol, name string, called bool) []value {
	rules := scope.file.rules
	if class := scope.class(); class.Kind == Class && slices.Contains(rules.self, name) {
		return []value{{class, true}}
	}
	for s := scope; s.owner != nil; s = s.owner {
		var found []value
		switch {
		case s.binds(name) && (!called || !rules.typed):
			return r.variable(s, name)
		case s.Kind != Class:
			found = s.own(name)
		case rules.implicitSelf || s == scope:
			found = r.member(s, name)
		}
		if len(found) > 0 {
			return found
		}
	}
	return r.member(scope.file.module, name)
}

// member returns what a class, with its ancestors, or a module has under a name.
func (r *resolver) member(s *Symbol, name string) []value {
	if s.Kind == Module {
		return r.once(s, "."+name, func() []value { return r.global(s.file, name) })
	}
	var found []value
	for _, class := range r.lineage(s) {
		found = append(found, class.own(name)...)
		if len(found) > 0 && !s.file.lang.Overloads {
			break
		}
	}
	return found
}

// global returns what a name means at the top level of a file.
func (r *resolver) global(f *indexed, name string) []value {
	found := f.module.own(name)
	for _, i := range f.Imports {
		if i.Name == name {
			found = append(found, r.imported(f, i.Target)...)
		} else if strings.HasPrefix(i.Name, name+".") {
			found = append(found, r.imported(f, name)...)
		}
	}
	if len(found) > 0 || slices.ContainsFunc(f.Imports, func(i Import) bool { return i.Name == name }) {
		return found
	}
	if f.rules.typed {
		found = r.inPackage(f.Package, name)
	} else if path.Base(f.path) == "__init__.py" {
		found = r.modulesNamed(f, f.dotted+"."+name)
	}
	for _, i := range f.Imports {
		if i.Name == "*" && len(found) == 0 {
			found = r.imported(f, strings.TrimSuffix(i.Target, ".")+"."+name)
		}
	}
	return found
}

// imported returns what an import's target is.
func (r *resolver) imported(from *indexed, target string) []value {
	if relative := strings.TrimLeft(target, "."); relative != target {
		dir := from.path
		for range len(target) - len(relative) {
			dir = path.Dir(dir)
		}
		target = strings.Trim(strings.ReplaceAll(dir, "/", ".")+"."+relative, ".")
	}
	dot := strings.LastIndexByte(target, '.')
	outer, name := target[:max(dot, 0)], target[dot+1:]
	var found []value
	if from.rules.typed {
		found = r.inPackage(outer, name)
	} else {
		found = r.modulesNamed(from, target)
	}
	if outer != "" && (len(found) == 0 || !from.rules.typed) {
		// A package may give a submodule's name to something else.
		for _, v := range r.imported(from, outer) {
			for _, m := range r.member(v.Symbol, name) {
				if !slices.Contains(found, m) {
					found = append(found, m)
				}
			}
		}
	}
	return found
}

func (r *resolver) inPackage(pkg, name string) []value {
	var found []value
	for _, s := range r.byName[name] {
		if s.Kind == Class && s.owner.Kind == Module && s.file.rules.typed && s.file.Package == pkg {
			found = append(found, value{Symbol: s})
		}
	}
	return found
}

// modulesNamed returns the Python file that a dotted name reaches from a folder that
// is no package itself, the nearest to the importing file if there are several.
func (r *resolver) modulesNamed(from *indexed, name string) []value {
	var best *indexed
	nearest := -1
	for _, f := range r.modules[name] {
		root := strings.ReplaceAll(strings.TrimSuffix(f.dotted, name), ".", "/")
		if f.lang != from.lang || root != "" && r.byPath[root+"__init__.py"] != nil {
			continue
		}
		if near := count(strings.HasPrefix(from.path, root)) * (len(root) + 1); near > nearest {
			best, nearest = f, near
		}
	}
	if best == nil {
		return nil
	}
	return []value{{Symbol: best.module}}
}

// meanings returns the definitions that a use may refer to, and whether it can mean no other.
func (r *resolver) meanings(scope *Symbol, u use) (meant []*Symbol, certain bool) {
	for _, v := range r.named(scope, u.Receiver, u.Name, u.Call) {
		if !v.object {
			meant = append(meant, v.Symbol)
		}
	}
	return meant, u.Receiver == "" || len(meant) > 0 || r.foreign(scope, u.Receiver)
}

// foreign reports whether a receiver is known to be something from outside the tree.
func (r *resolver) foreign(scope *Symbol, receiver string) bool {
	if receiver == unknown || strings.ContainsAny(receiver, ".([") || len(r.chain(scope, receiver)) > 0 {
		return false
	}
	// Where types are declared, only a lambda's parameter goes without.
	if scope.file.rules.typed {
		return scope.binds(receiver) || len(r.bare(scope, receiver, false)) > 0 || receiver != strings.ToLower(receiver[:1])+receiver[1:]
	}
	return !scope.binds(receiver) && slices.ContainsFunc(scope.file.Imports, func(i Import) bool { return i.Name == receiver })
}
