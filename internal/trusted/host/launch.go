package host

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// configFields are those of a LaunchConfig, in cudarc and in cuda-oxide.
var configFields = []string{"grid_dim", "block_dim", "shared_mem_bytes"}

// The fields of a builder of cudarc.
var functionKey, argumentsKey = store.Key{Index: 0}, store.Key{Index: 1}

// launchedBy reports whether a function launches a kernel, and gives its path if the function tells it.
func (p *Program) launchedBy(c callee) (path string, isLaunch bool) {
	if c.path == nil {
		return "", false
	} else if path := p.generatedFor(c.path); path != "" {
		return path, true
	}
	isMethod := c.class == "LaunchArgs" || c.class == "Stream" || c.trait == "LaunchAsync"
	return "", strings.HasPrefix(c.name, "cuLaunch") && strings.Contains(c.name, "Kernel") ||
		c.family > std && strings.HasPrefix(c.name, "launch") && (isMethod || strings.Contains(c.name, "_kernel"))
}

// launch records the visits of a site. A run does not end at a launch that the driver refuses.
func (c *call) launch() store.Value {
	v := Visit{Obstacle: "cuq does not follow `" + c.name + "`"}
	var function store.Value
	switch path := c.generatedFor(c.path); {
	case path != "":
		c.oxideLaunch(&v, path)
	case c.family == cudarc && c.class == "LaunchArgs":
		builder, _ := c.target(0)
		v.IsCooperative = c.name == "launch_cooperative"
		function = c.world.Field(builder, functionKey, "")
		c.configure(&v, c.args[1])
		c.pass(&v, c.world.Field(builder, argumentsKey, ""))
	case c.family == cust && c.class == "Stream" && len(c.args) == 6:
		function, _ = c.target(1)
		c.configure(&v, store.Tuple("", c.size(2), c.size(3), c.args[4]))
		pointers, _ := c.target(5)
		c.pass(&v, pointers)
	}
	c.record(v, function)
	for _, arg := range c.args {
		c.state.Escape(store.Shared{Value: arg})
	}
	if v.Obstacle != "" || classOf(c.result) != "Result" {
		return c.unknown()
	}
	fails := c.failure()
	c.state.Assume(store.Or(fails, store.And(v.Limits()...)))
	return c.fallible(c.world.Opaque("the result of a launch"), fails)
}

// Limits hold if the driver accepts the launch.
func (v *Visit) Limits() (all []*term.Term) {
	for _, limit := range kernel.Limits {
		all = append(all, store.Conjuncts(limit.Substitute(func(input *term.Term) *term.Term { return v.Shape[input.Index-1] }))...)
	}
	return all
}

func (c *call) configure(v *Visit, config store.Value) {
	field := func(of store.Value, i int, name string) store.Value {
		return c.world.Field(of, store.Key{Index: i}, "."+name)
	}
	for axis, name := range []string{"0", "1", "2"} {
		v.Shape[kernel.GridDimX-1+axis] = c.number(field(field(config, 0, configFields[0]), axis, name), u32).Term
		v.Shape[kernel.BlockDimX-1+axis] = c.number(field(field(config, 1, configFields[1]), axis, name), u32).Term
	}
	v.Shape[kernel.DynamicShared-1] = c.number(field(config, 2, configFields[2]), u32).Term
}

// pass takes the arguments from an array of references to them.
func (c *call) pass(v *Visit, references store.Value) {
	count, isKnown := c.length(references, nil).Small()
	if v.Obstacle = ""; !isKnown {
		v.Obstacle = "cuq cannot tell which arguments it passes"
		return
	}
	for i := range count {
		v.Arguments = append(v.Arguments, c.behind(c.state, c.element(references, term.Int(i))).value)
	}
}

// record adds a visit for each kernel that a function may be.
func (c *call) record(v Visit, function store.Value) {
	if c.site == nil || c.state.IsDead { // another crate's site has runs of its own
		return
	}
	v.Site, v.Entry, v.World, v.Facts, v.Zeroed = c.site, c.entry.Name, c.world, slices.Clip(c.state.Facts), map[*store.Buffer]bool{}
	for _, argument := range v.Arguments {
		c.inspect(&v, argument)
	}
	name, isNamed := function.(store.Text)
	if !isNamed {
		c.visits = append(c.visits, v)
		return
	}
	for i, text := range c.texts {
		if s := c.state.Clone().Assume(store.Equal(name.Index, term.Int(i))); !s.IsDead && c.mayBe(name.Index, i) {
			v.Kernel, v.Facts = text, s.Facts
			c.visits = append(c.visits, v)
		}
	}
}

// mayBe is false only if a choice among numbers cannot give this one.
func (w *walker) mayBe(choice *term.Term, n int) bool {
	if choice.Is(term.OpIf) {
		return w.mayBe(choice.Args[1], n) || w.mayBe(choice.Args[2], n)
	}
	return choice == term.Int(n) || !choice.IsConst() && n < 2 // a condition stands for zero or one
}

// inspect notes what the state says of the buffers in an argument.
func (c *call) inspect(v *Visit, argument store.Value) {
	if r, ok := argument.(*store.Record); ok {
		for _, field := range r.Fields {
			c.inspect(v, field)
		}
	} else if b, ok := argument.(*store.Buffer); ok {
		v.Zeroed[b] = !c.replays && !slices.ContainsFunc(b.Allocations, func(a *store.Allocation) bool { return !c.state.Holds(a.Zeroed) })
		if b.IsRaw && slices.ContainsFunc(b.Allocations, func(a *store.Allocation) bool { return !c.state.Holds(a.Live) }) {
			v.Obstacle = "it passes the address of a buffer that may have been freed"
		}
	}
}

// passers lists the impls of cudarc's `arg` by which the workspace may pass its own type. They are found by
// name, since no declaration of the library is read.
func (c *call) passers(t *mir.Type) (all []*mir.Body) {
	for _, crate := range append(slices.Clip(c.Crate.Deps), c.Crate) {
		dump, err := crate.MIR(c.ctx)
		if err != nil {
			stop("cuq cannot read the crate `%s`", crate.Name)
		}
		for _, item := range dump.Items {
			if lastName(item.Name) != "arg" {
				continue
			}
			body, err := item.Body()
			if err != nil {
				stop("cuq does not read `%s`", item.Name)
			} else if body.ArgCount == 2 && classOf(body.Locals[1].Type.Elem) == "LaunchArgs" && strings.Contains(body.Locals[2].Type.String(), t.Path.Last().Name) {
				all = append(all, body)
			}
		}
	}
	return all
}

// size reads an argument that cust turns into the sizes of a grid or a block.
func (c *call) size(i int) store.Value {
	v, t := c.target(i)
	one := store.Number{Term: term.One, Type: term.U32}
	switch _, isNumber := v.(store.Number); {
	case isNumber:
		return store.Tuple("", v, one, one)
	case t != nil && t.Kind == mir.TypeTuple && len(t.Elems) == 2:
		return store.AsRecord(v).With(store.Key{Index: 2}, one)
	case t != nil && t.Kind == mir.TypeTuple || classOf(t) == "size":
		return v
	}
	return c.world.Opaque("a size that cuq does not follow")
}

func launchSummaries() map[string]summary {
	number := func(t *term.Term) store.Value { return store.Number{Term: t, Type: term.U32} }
	along := func(sizes ...store.Value) store.Value {
		return store.Tuple("", append(slices.Clip(sizes), number(term.One), number(term.One))[:3]...)
	}
	load := func(c *call) store.Value {
		name, _ := c.target(1)
		if _, ok := name.(store.Text); !ok {
			name = c.world.Opaque("a kernel")
		}
		return c.fallible(name, c.failure())
	}
	converted := func(c *call) store.Value {
		if classOf(c.result) != "size" {
			return nil
		}
		return c.size(0)
	}
	return map[string]summary{
		"CudaModule::load_function": load, "Module::get_function": load,
		"CudaStream::launch_builder": func(c *call) store.Value {
			function, _ := c.target(1)
			return store.Tuple("", function, store.Tuple("").With(store.Length, store.Size(term.Zero)))
		},
		"LaunchArgs::arg": func(c *call) store.Value {
			builder := c.behind(c.state, c.args[0])
			passed := c.world.Field(builder.value, argumentsKey, "")
			count, isKnown := c.length(passed, nil).Small()
			if !isKnown || builder.at == nil || c.family != cudarc {
				return nil
			}
			argument, t := c.target(1)
			if t != nil && t.Kind == mir.TypeNamed && familyOf(t.Path) == own {
				bodies := c.passers(t)
				if len(bodies) == 1 && c.byItem[keyOf(bodies[0].Item)] != nil && len(t.Args()) == 0 && bodies[0].Locals[2].Type.String() == c.types[1].String() {
					return c.followWith(bodies[0], false)
				} else if len(bodies) > 0 {
					return nil
				}
			}
			passed = store.AsRecord(passed).With(store.Key{Index: count}, store.Shared{Value: argument}).With(store.Length, store.Size(term.Int(count+1)))
			c.state.Write(builder.at, store.AsRecord(builder.value).With(argumentsKey, passed))
			return c.args[0]
		},
		"LaunchArgs::record_kernel_launch": func(c *call) store.Value { return c.args[0] },
		"LaunchConfig::for_num_elems": func(c *call) store.Value {
			threads := term.Int(map[family]int{cudarc: 1024, oxide: 256}[c.family])
			return store.Tuple("", along(number(divCeil(c.number(c.args[0], u32).Term, threads))), along(number(threads)), number(term.Zero))
		},
		"LaunchConfig1D::new": func(c *call) store.Value { return store.Tuple("", along(c.args[0]), along(c.args[1]), c.args[2]) },
		"LaunchConfig2D::new": func(c *call) store.Value { return store.Tuple("", c.size(0), c.size(1), c.args[2]) },
		"LaunchConfig3D::new": func(c *call) store.Value { return store.Tuple("", c.args...) },
		"RowWidth::new": func(c *call) store.Value {
			buffer, _ := c.target(0)
			r := store.Tuple("", buffer, c.args[1])
			r.Names = []string{"", "row_width"}
			return r
		},
		"size::x xy xyz": func(c *call) store.Value { return along(c.args...) },
		"size::from":     converted, "Into::into": converted,
	}
}
