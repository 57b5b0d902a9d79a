package host

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// family says whose an item is.
type family uint8

const (
	own family = iota // of the crate, or of a dependency that has no summaries
	std
	cudarc
	cust
	oxide
)

func familyOf(path *mir.Path) family {
	if path.Self != nil {
		return own
	}
	// A dump prints an item under its shortest path, which can lead through a crate that exports core again.
	if name := path.Name(); strings.Contains(name, "bytemuck::core::") || strings.Contains(name, "bytemuck::__core::") {
		return std
	}
	return map[string]family{"core": std, "alloc": std, "cudarc": cudarc, "cust": cust, "cuda_core": oxide, "cuda_host": oxide}[path.Segments[0].Name]
}

// classes gathers the types whose methods have the same summaries.
var classes = map[string]string{
	"Vec": "slice", "Rc": "Arc", "GridSize": "size", "BlockSize": "size",
	"CudaSlice": "buffer", "CudaView": "buffer", "CudaViewMut": "buffer", "DeviceBuffer": "buffer", "DeviceSlice": "buffer", "DeviceBox": "buffer",
}

// classOf is empty unless a type is built in or a library's.
func classOf(t *mir.Type) string {
	switch {
	case t == nil:
	case t.Kind == mir.TypeInt || t.Kind == mir.TypeBool:
		return "int"
	case t.Kind == mir.TypeSlice || t.Kind == mir.TypeArray:
		return "slice"
	case t.Kind == mir.TypeNamed && familyOf(t.Path) != own:
		return cmp.Or(classes[t.Path.Last().Name], t.Path.Last().Name)
	}
	return ""
}

// callee is a function as the summaries know it.
type callee struct {
	path *mir.Path // nil for an indirect call
	// family is own if the crate may have written it.
	family family
	// class is that of its type, or the name of its module.
	class, trait, name string
}

func calleeOf(call *mir.Call) callee {
	function, ok := call.Func.(*mir.FnConst)
	if !ok {
		return callee{}
	}
	path := function.Path
	c, self := callee{path: path, family: familyOf(path), name: path.Last().Name}, path.Self
	if count := len(path.Segments); count > 1 && self == nil {
		if self = path.Segments[count-2].ImplSelf; self == nil {
			c.class = cmp.Or(classes[path.Segments[count-2].Name], path.Segments[count-2].Name)
			return c
		}
	}
	for self != nil && self.Kind == mir.TypeRef {
		self = self.Elem
	}
	c.class = classOf(self)
	if path.Trait != nil && familyOf(path.Trait) != own && (c.class != "" || self.Kind == mir.TypeTuple || self.Kind == mir.TypeFloat || self.Kind == mir.TypeStr) {
		if c.trait, c.family = path.Trait.Last().Name, familyOf(path.Trait); self.Kind == mir.TypeNamed {
			c.family = max(c.family, familyOf(self.Path))
		}
	}
	return c
}

// call is what a summary works on.
type call struct {
	*frame
	callee
	state  *store.State
	args   []store.Value
	types  []*mir.Type // any may be nil
	result *mir.Type
	site   *Site
}

// summary returns the call's result, or nil if it does not apply to these arguments.
type summary func(*call) store.Value

// summaries are by class or trait, and name.
var summaries = map[string]summary{}

func init() {
	for _, table := range []map[string]summary{integerSummaries(), optionSummaries(), sliceSummaries(), iteratorSummaries(), bufferSummaries(), launchSummaries()} {
		for keys := range maps.Keys(table) {
			owner, names, _ := strings.Cut(keys, "::")
			for name := range strings.FieldsSeq(names) {
				summaries[owner+"::"+name] = table[keys]
			}
		}
	}
}

func (f *frame) call(s *store.State, block int, t *mir.Call) store.Value {
	c := &call{frame: f, callee: calleeOf(t), state: s, result: f.body.TypeOf(t.Dest)}
	for _, arg := range t.Args {
		c.args, c.types = append(c.args, f.operand(s, arg)), append(c.types, f.typeOf(arg))
	}
	if f.function != nil {
		c.site = f.function.sites[block]
	}
	if f.notice(c.callee); c.path == nil { // another crate's calls are seen only here
		return c.unknown()
	}
	if result := c.summarised(); result != nil {
		return result
	}
	// The crate can implement a library's trait for a library's type, if one of its own is an argument.
	if c.family == own && !c.isLoader() || c.path.Trait != nil {
		if instance, err := f.Crate.Resolve(f.ctx, c.path); err == nil {
			if result := c.followWith(instance.Body, instance.Spread); result != nil {
				return result
			}
			c.state.Doubt("what `" + c.name + "` does")
		}
		f.miss(lastName(c.name))
	}
	return c.unknown()
}

func (c *call) summarised() store.Value {
	if _, isLaunch := c.launchedBy(c.callee); isLaunch {
		return c.launch()
	} else if c.isContext() {
		return keepPayload(c)
	} else if result := c.prepared(); result != nil || c.family == own {
		return result
	}
	for _, owner := range []string{c.class, c.trait} {
		if summarise := summaries[owner+"::"+c.name]; summarise != nil {
			if result := summarise(c); result != nil {
				return result
			}
		}
	}
	return nil
}

func (c *call) followWith(body *mir.Body, spread bool) store.Value {
	args := c.args
	if spread {
		args = []store.Value{c.args[0]}
		for i := range body.ArgCount - 1 {
			args = append(args, c.world.Field(c.args[1], store.Key{Index: i}, ""))
		}
	}
	return c.follow(c.state, body, args)
}

// follow runs a body. If that fails, it changes nothing and returns nil.
func (w *walker) follow(s *store.State, body *mir.Body, args []store.Value) (result store.Value) {
	visits, limit, f := len(w.visits), w.limit, w.byItem[keyOf(body.Item)]
	if f == nil || !f.launches {
		w.limit = min(limit, w.steps+mostSideSteps)
	}
	obstacle := attempt(func() { result = w.enter(s, body, nil, args) })
	if w.limit = limit; obstacle != "" {
		if w.visits = w.visits[:visits]; f != nil && f.launches {
			w.missed = append(w.missed, f)
		}
	}
	return result
}

// apply calls a closure on some of the state's paths. It is nil for any other function.
func (c *call) apply(when *term.Term, closure store.Value, args ...store.Value) store.Value {
	r, ok := closure.(*store.Record)
	if !ok || r.Type == nil || r.Type.Kind != mir.TypeClosure {
		return nil
	}
	instance, err := c.Crate.Resolve(c.ctx, r.Type.Path)
	if err != nil {
		return nil
	}
	inside := c.state.Clone().Assume(when)
	if inside.IsDead {
		return c.world.Opaque("nothing")
	}
	result := c.follow(inside, instance.Body, append([]store.Value{c.referTo(closure, instance.Body.Locals[1].Type)}, args...))
	if result != nil {
		*c.state = *cmp.Or(store.Merge([]*store.State{inside, c.state.Clone().Assume(store.Not(when))}), inside)
	}
	return result
}

// referTo puts a value behind a reference, if t is one.
func (w *walker) referTo(v store.Value, t *mir.Type) store.Value {
	switch {
	case t == nil || t.Kind != mir.TypeRef:
		return v
	case t.Mutable:
		return &store.Borrow{Cell: w.world.NewCell(v)}
	}
	return store.Shared{Value: v}
}

// target is an argument, or what lies behind it if it is a reference. Its type may be nil.
func (c *call) target(i int) (store.Value, *mir.Type) {
	v, t := c.args[i], c.types[i]
	for {
		_, isShared := v.(store.Shared)
		if _, isBorrow := v.(*store.Borrow); !isShared && !isBorrow || t != nil && t.Kind != mir.TypeRef {
			return v, t
		}
		if v = c.behind(c.state, v).value; t != nil {
			t = t.Elem
		}
		v = c.expand(v, t)
	}
}

// unknown is for a function that may do whatever its arguments let it.
func (c *call) unknown() store.Value {
	name := "`" + cmp.Or(c.name, "an indirect call") + "`"
	mayPanic := c.mayPanic()
	if mayPanic {
		c.state.Doubt("whether " + name + " returns")
	}
	c.release()
	result := c.world.Opaque("the result of " + name)
	if classOf(c.result) == "Result" && (c.family > std || c.isIn("fs", "io") || c.isLoader()) && !mayPanic {
		return c.fallible(result, c.failure())
	}
	return result
}

// release lets the callee change what its arguments reach.
func (c *call) release() {
	for i, arg := range c.args {
		at, isBorrow := arg.(*store.Borrow)
		switch {
		case !isBorrow || c.types[i] == nil || c.types[i].Kind != mir.TypeRef:
			c.state.Escape(arg)
		case c.family > std && classOf(c.types[i].Elem) == "buffer" && c.trait != "Clone": // the libraries replace no buffer
			c.state.Escape(store.Shared{Value: c.state.Read(at)})
		default:
			c.lend(c.state, at, c.types[i].Elem)
		}
	}
}

// mayPanic reports whether the run's inputs may decide if an unknown function returns, or succeeds.
func (c *call) mayPanic() bool {
	if c.isIn("fmt", "io", "time", "fs", "path", "hint") || c.name == "to_string" {
		return false
	}
	for i := range c.args {
		v, t := c.target(i)
		isHandle := c.family != std && classOf(t) != "buffer" && classOf(t) != "slice" && classOf(t) != "int" && (c.family > std || c.isLoader())
		if !isHandle && c.world.IsChosen(c.state, v) {
			return true
		}
	}
	return false
}

func (c *call) isIn(modules ...string) bool {
	return c.family == std && len(c.path.Segments) > 1 && slices.Contains(modules, c.path.Segments[1].Name)
}

func (c *call) failure() *term.Term { return c.world.Flag("whether `"+c.name+"` fails", store.Failure) }

// fallible is a Result.
func (c *call) fallible(v store.Value, fails *term.Term) store.Value {
	return store.Tuple("Ok", v).With(store.Key{Variant: "Err"}, c.world.Opaque("an error")).WithTag(fails)
}

func optional(v store.Value, isSome *term.Term) store.Value {
	return store.Tuple("Some", v).WithTag(isSome)
}
