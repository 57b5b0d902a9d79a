package rustc

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// Instance is a body without generic parameters, whose paths and types are
// spelt as in the dump of the crate that was asked. Look up its allocations in
// Body.Item.Dump.
type Instance struct {
	Body  *mir.Body
	Crate *Crate // where it is defined, for SourcePath and OverflowChecks
	// Spread is set for a closure called through Fn, FnMut or FnOnce. The call's
	// second argument is a tuple, whose fields are the parameters from _2 on.
	Spread bool
}

// Resolve returns the body that a path names: the callee of a *mir.FnConst, the
// value of a *mir.NamedConst, or a static. It handles generic functions, trait
// methods and constants, closures and dependencies.
func (c *Crate) Resolve(ctx context.Context, path *mir.Path) (*Instance, error) {
	if isCallTrait(path) {
		if instance, err := c.resolveCallable(ctx, path); instance != nil || err != nil {
			return instance, err
		}
	}
	return c.resolveItem(ctx, path)
}

func (c compiled) resolveItem(ctx context.Context, path *mir.Path) (*Instance, error) {
	v, err := c.crate.namespace(ctx)
	if err != nil {
		return nil, err
	}
	known, _ := v.instances.Load(path.String())
	if instance, ok := known.(*Instance); ok {
		return instance, nil
	}
	instance, err := v.resolve(ctx, path)
	if err == nil {
		v.instances.Store(path.String(), instance)
	}
	return instance, err
}

// target is a declaration that a path names, and the rest of that path.
type target struct {
	decl *decl
	args bindings
	rest []mir.Segment // starts with the declaration's own segment
}

func (v *view) resolve(_ context.Context, path *mir.Path) (*Instance, error) {
	targets, err := v.candidates(path)
	if err != nil {
		return nil, err
	}
	var found []*Instance
	for _, t := range targets {
		instance, err := v.instantiate(t)
		if err != nil {
			return nil, err
		}
		if instance != nil {
			found = append(found, instance)
		}
	}
	switch len(found) {
	case 0:
		return nil, unknown("rustc does not print the body of %s", path)
	case 1:
		return found[0], nil
	}
	return nil, ambiguous(path.String())
}

// targets returns the outermost declarations that a path may lead through.
func (v *view) targets(path *mir.Path) ([]target, error) {
	for i, s := range slices.Backward(path.Segments[:len(path.Segments)-1]) {
		if s.ImplSelf != nil {
			return v.members(s.ImplSelf, s.ImplTrait, path.Segments[i+1:])
		}
	}
	if path.Self != nil {
		return v.members(path.Self, path.Trait, path.Segments)
	}
	var targets []target
	for end := 1; end <= len(path.Segments); end++ {
		prefix := &mir.Path{Segments: path.Segments[:end]}
		found := v.lookup(prefix)
		for _, d := range found {
			if d.kind != "Mod" && d.inModule() {
				targets = append(targets, target{d, bindings{}, path.Segments[end-1:]})
			}
		}
		if end < len(path.Segments) && slices.ContainsFunc(found, (*decl).isADT) {
			members, err := v.members(mir.Named(prefix), nil, path.Segments[end:])
			if err != nil {
				return nil, err
			}
			targets = append(targets, members...)
		}
	}
	return targets, nil
}

// innermost follows the rest of a path to items declared inside the target.
// What then remains names closures and constants, which are no declarations.
func (v *view) innermost(t target) []target {
	last := len(t.rest) - 1
	for last > 0 && isAnonymous(t.rest[last].Name) {
		last--
	}
	if last == 0 {
		return []target{t}
	}
	var inner []target
	for _, d := range t.decl.index.named(t.rest[last].Name) {
		below, ok := strings.CutPrefix(d.path, t.decl.path+"::")
		if ok && (d.container() == nil || last < len(t.rest)-1) && printsAs(below, namesOf(t.rest[1:last+1])) {
			inner = append(inner, target{d, bindings{}, t.rest[last:]})
		}
	}
	return inner
}

func isAnonymous(name string) bool {
	return strings.HasPrefix(name, "{") || strings.HasPrefix(name, "promoted[")
}

func (d *decl) member(name string) *decl { return d.index.byPath[d.path+"::"+plainName(name)] }

// members finds rest[0] in the impls of trait for self, or in self's own if trait is nil.
func (v *view) members(self *mir.Type, trait *mir.Path, rest []mir.Segment) ([]target, error) {
	name := rest[0].Name
	impl, args, err := v.selectImpl(self, trait, name)
	if impl == nil {
		return nil, err
	}
	if member := impl.member(name); member != nil {
		return []target{{member, args, rest}}, nil
	}
	declared := v.lookupType(trait)
	if declared == nil || declared.member(name) == nil {
		return nil, nil
	}
	args = bindings{"Self": self}
	err = args.bind(declared.params(), v.withDefaults(trait, self).Last().Args)
	return []target{{declared.member(name), args, rest}}, err
}

// selectImpl returns the impl that provides a member, or nil if the crates have
// none. It does not evaluate where clauses: the program compiles, so if just one
// header fits, its clauses hold.
func (v *view) selectImpl(self *mir.Type, trait *mir.Path, member string) (*decl, bindings, error) {
	var fitting []target
	for _, o := range v.around(self, trait) {
		for _, impl := range o.decls {
			if impl.kind != "Impl" || trait == nil && impl.member(member) == nil {
				continue
			}
			args, result := v.unifyImpl(impl, self, trait)
			switch {
			case result == matches && len(args) == 0 && impl.member(member) != nil && !v.hasTwins(self, trait):
				return impl, args, nil // nothing can overlap it, or be more special
			case result == matches:
				fitting = append(fitting, target{decl: impl, args: args})
			case result == perhaps:
				fitting = append(fitting, target{})
			}
		}
	}
	switch {
	case len(fitting) == 0:
		return nil, nil, nil
	case len(fitting) > 1 || fitting[0].decl == nil || self.Kind == mir.TypeDyn || v.mayYieldToCore(fitting[0].decl, self, trait) || v.hasTwins(self, trait):
		return nil, nil, unknown("cannot tell which impl provides %s for %s", member, self)
	}
	return fitting[0].decl, fitting[0].args, nil
}

// coreBlankets matches the traits that core implements for every type that meets a bound.
var coreBlankets = regexp.MustCompile(`^core::(convert|borrow|any|future|str::pattern)::`)

// mayYieldToCore reports whether a bound may leave the case to an impl of core whose header fits too.
func (v *view) mayYieldToCore(impl *decl, self *mir.Type, trait *mir.Path) bool {
	if trait == nil || !isLibraryPath(trait) || len(impl.generics().get("predicates").list()) == 0 {
		return false
	}
	isOwn := func(t *mir.Type) bool { return t.Kind == mir.TypeNamed && !isLibraryPath(t.Path) }
	switch name := trait.Name(); {
	case name == intoIteratorPath.Name():
		for self.Kind == mir.TypeRef && self.Mutable {
			self = self.Elem
		}
		return self.Kind != mir.TypeRef && (!isOwn(self) || v.mayImplement(self, iteratorPath))
	case coreBlankets.MatchString(name):
		return true
	case isOwn(self):
		return false
	}
	// Core has generic impls for references, slices and its own types, but its arithmetic is on numbers alone.
	return !arithmetic.MatchString(trait.Name()) && !isScalar(self)
}

var (
	iteratorPath, intoIteratorPath = pathOf(coreName, "iter", "Iterator"), pathOf(coreName, "iter", "IntoIterator")
	arithmetic                     = regexp.MustCompile(`^core::ops::(Add|Sub|Mul|Div|Rem|Neg|Not|Bit\w+|Sh[lr])(Assign)?$`)
)

func isScalar(t *mir.Type) bool { return t.Kind == mir.TypeInt || t.Kind == mir.TypeFloat }

// mayImplement reports whether the header of some impl of the crates fits.
func (v *view) mayImplement(self *mir.Type, trait *mir.Path) bool {
	return slices.ContainsFunc(v.around(self, trait), func(o *itemIndex) bool {
		return slices.ContainsFunc(o.decls, func(impl *decl) bool {
			if impl.kind != "Impl" {
				return false
			}
			_, result := v.unifyImpl(impl, self, trait)
			return result != mismatch
		})
	})
}
