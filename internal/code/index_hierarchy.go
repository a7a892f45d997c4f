package code

import "slices"

// Bases returns the tree's classes that a class extends or implements directly. Those
// from libraries are only in its Bases field.
func (x *Index) Bases(class *Symbol) []*Symbol { return x.resolver().bases(class) }

// Ancestors returns all the tree's classes that a class inherits from, nearest first.
func (x *Index) Ancestors(class *Symbol) []*Symbol { return x.resolver().lineage(class)[1:] }

// Subclasses returns the classes that extend or implement a class directly.
func (x *Index) Subclasses(class *Symbol) []*Symbol { return slices.Clone(x.subclasses()[class]) }

func (x *Index) findSubclasses() map[*Symbol][]*Symbol {
	subclasses := map[*Symbol][]*Symbol{}
	r := x.resolver()
	for _, f := range x.sourcesFirst() {
		for _, s := range f.symbols {
			if s.Kind == Class && f.Problem == "" {
				for _, base := range r.fresh().bases(s) {
					subclasses[base] = append(subclasses[base], s)
				}
			}
		}
	}
	return subclasses
}

func (r *resolver) bases(class *Symbol) []*Symbol {
	if bases, ok := r.basesOf[class]; ok {
		return bases
	}
	r.basesOf[class] = nil // A class may be written to inherit from itself.
	var bases []*Symbol
	for _, name := range class.Bases {
		for _, v := range r.chain(class.owner, name) {
			if v.Kind == Class && v.Symbol != class && !slices.Contains(bases, v.Symbol) {
				bases = append(bases, v.Symbol)
			}
		}
	}
	r.basesOf[class] = bases
	return bases
}

// lineage returns a class and then its ancestors, nearest first.
func (r *resolver) lineage(class *Symbol) []*Symbol {
	all := []*Symbol{class}
	for i := 0; i < len(all); i++ {
		for _, base := range r.bases(all[i]) {
			if !slices.Contains(all, base) {
				all = append(all, base)
			}
		}
	}
	return all
}

// overrides reports whether a call of other may run method.
func (r *resolver) overrides(method, other *Symbol) bool {
	return method.Kind == Function && other.Kind == Function && method.Name == other.Name && method.owner.Kind == Class &&
		slices.Contains(r.lineage(method.owner)[1:], other.owner)
}
