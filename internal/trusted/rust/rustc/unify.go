package rustc

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// bindings gives generic parameters their arguments. A parameter that is not
// bound yet maps to nil.
type bindings map[string]*mir.Type

func unbound(params []param) bindings {
	b := bindings{}
	for _, p := range params {
		b[p.name] = nil
	}
	return b
}

func (b bindings) bind(params []param, args []*mir.Type) error {
	if len(params) != len(args) {
		return unknown("%d generic arguments for %d parameters", len(args), len(params))
	}
	for i, p := range params {
		if earlier := b[p.name]; earlier != nil && earlier.String() != args[i].String() {
			return unknown("two parameters of type `%s` look alike in MIR; give them named generic types", p.name)
		}
		b[p.name] = args[i]
	}
	return nil
}

func (b bindings) replace(t *mir.Type) *mir.Type { return b[t.String()] }

func (b bindings) apply(t *mir.Type) *mir.Type { return (&mir.Rewriter{Replace: b.replace}).Type(t) }

// match says whether a pattern describes a type. The least of several is their conjunction.
type match uint8

const (
	mismatch match = iota
	perhaps
	matches
)

func matchIf(condition bool) match {
	if condition {
		return matches
	}
	return mismatch
}

// unify binds the parameters in pattern so that it equals t.
func (v *view) unify(b bindings, pattern, t *mir.Type) match {
	if bound, isParam := b[pattern.String()]; isParam {
		if bound == nil {
			b[pattern.String()] = t
			return matches
		}
		return v.unify(nil, bound, t)
	}
	switch {
	case isOpaque(pattern) || isOpaque(t):
		return perhaps
	case pattern.Kind != t.Kind || pattern.Mutable != t.Mutable:
		return mismatch
	}
	switch t.Kind {
	case mir.TypeRef, mir.TypePtr, mir.TypeSlice:
		return v.unify(b, pattern.Elem, t.Elem)
	case mir.TypeArray:
		return min(v.unify(b, pattern.Elem, t.Elem), v.unify(b, pattern.Len, t.Len))
	case mir.TypeTuple:
		return v.unifyAll(b, pattern.Elems, t.Elems)
	case mir.TypeNamed:
		if !v.mayBeOne(pattern.Path, t.Path) {
			return mismatch
		}
		return v.unifyAll(b, v.withDefaults(pattern.Path, nil).Last().Args, v.withDefaults(t.Path, nil).Last().Args)
	case mir.TypeConst:
		if pattern.Value != nil && t.Value != nil {
			return matchIf(pattern.Value.Cmp(t.Value) == 0)
		}
	default:
	}
	return matchIf(pattern.String() == t.String())
}

// isOpaque reports whether t could turn out to be any type.
func isOpaque(t *mir.Type) bool {
	return t.Kind == mir.TypeOther || t.Kind == mir.TypeNamed && (t.Path.Self != nil || t.String() == unreadable.String())
}

func (v *view) unifyAll(b bindings, patterns, types []*mir.Type) match {
	result := matchIf(len(patterns) == len(types))
	for i := 0; i < len(types) && result != mismatch; i++ {
		result = min(result, v.unify(b, patterns[i], types[i]))
	}
	return result
}

// unifyImpl matches an impl's header against `trait for self`. Trait is nil for an inherent impl.
func (v *view) unifyImpl(impl *decl, self *mir.Type, trait *mir.Path) (bindings, match) {
	header := v.implTrait(impl)
	if (header == nil) != (trait == nil) || trait != nil && header != unreadable.Path && !v.mayBeOne(header, trait) {
		return nil, mismatch
	}
	b := unbound(impl.params())
	result := v.unifySelf(b, impl, self)
	if trait == nil {
		return b, result
	}
	patterns, args := v.withDefaults(header, self).Last().Args, v.withDefaults(trait, self).Last().Args
	count := max(len(patterns), len(args))
	return b, min(result, v.unifyAll(b, padded(patterns, count, v.implSelf(impl)), padded(args, count, self)))
}

// unifySelf matches the type that an impl is for. One that a method declares has no spelling, so
// its declaration is compared.
func (v *view) unifySelf(b bindings, impl *decl, self *mir.Type) match {
	path := impl.body().get("Impl", "self_ty", "kind", "Resolved").at(1)
	id := defID.FindStringSubmatch(path.get("res").at(1).text())
	if id == nil || id[1] != "0" || !strings.Contains(id[3], "{impl#") || impl.index.byPath[id[3]] == nil || !impl.index.byPath[id[3]].isADT() {
		return v.unify(b, v.implSelf(impl), self)
	}
	d := impl.index.byPath[id[3]]
	switch {
	case self.Kind == mir.TypeOther || self.String() == unreadable.String():
		return perhaps
	case self.Kind != mir.TypeNamed:
		return mismatch
	case plainName(self.Path.Last().Name) != plainName(d.name()) && !isOpaque(self):
		return mismatch // nothing can export it under another name
	}
	switch named := v.typesNamed(self.Path); {
	case len(named) != 1 || len(named[0].rest) != 1:
		return perhaps
	case named[0].decl != d:
		return mismatch
	}
	return v.unifyAll(b, v.defaultsOf(d, v.hirArguments(impl, path), nil), v.defaultsOf(d, self.Args(), nil))
}

func padded(types []*mir.Type, count int, filler *mir.Type) []*mir.Type {
	return append(slices.Clone(types), slices.Repeat([]*mir.Type{filler}, count-len(types))...)
}
