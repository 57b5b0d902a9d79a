package host

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// outcome takes an Option or a Result apart. The payload has a value even where there is none.
func (w *walker) outcome(v store.Value, t *mir.Type) (payload store.Value, isThere *term.Term) {
	variant, tag := "Ok", term.Zero
	if classOf(t) == "Option" {
		variant, tag = "Some", term.One
	}
	if payload = w.world.Field(v, store.Key{Variant: variant}, ".0"); payload == nil {
		payload = w.world.Opaque("nothing")
	}
	return w.expand(payload, t.Args()[0]), store.Equal(w.tag(v, t), tag)
}

// yields is an Option or a Result, as the call's type says.
func (c *call) yields(payload store.Value, isThere *term.Term) store.Value {
	if classOf(c.result) == "Option" {
		return optional(payload, isThere)
	}
	return c.fallible(payload, store.Not(isThere))
}

// onOutcome is for a function whose first argument is an Option or a Result.
func onOutcome(summarise func(c *call, payload store.Value, isThere *term.Term) store.Value) summary {
	return func(c *call) store.Value {
		v, t := c.target(0)
		if classOf(t) != "Option" && classOf(t) != "Result" {
			return nil
		}
		payload, isThere := c.outcome(v, t)
		result := summarise(c, payload, isThere)
		if classOf(t) == "Result" && t == c.types[0] {
			c.state.Escape(c.world.Field(v, store.Key{Variant: "Err"}, ""))
		}
		return result
	}
}

// keepPayload is for the functions that change only the error, or the type around the payload.
var keepPayload = onOutcome(func(c *call, payload store.Value, isThere *term.Term) store.Value {
	for _, arg := range c.args[1:] {
		c.state.Escape(arg)
	}
	return c.yields(payload, isThere)
})

// isContext reports whether the call is anyhow's way to describe an error.
func (c *call) isContext() bool {
	return c.path.Trait != nil && c.path.Trait.Name() == "anyhow::Context" && slices.Contains([]string{"context", "with_context"}, c.name)
}

func optionSummaries() map[string]summary {
	all := map[string]summary{
		"mem::swap": func(c *call) store.Value {
			a, b := c.behind(c.state, c.args[0]), c.behind(c.state, c.args[1])
			if a.at == nil || b.at == nil {
				return nil
			}
			c.state.Write(a.at, b.value)
			c.state.Write(b.at, a.value)
			return store.Tuple("")
		},
		"mem::drop": func(c *call) store.Value { c.state.Escape(c.args[0]); return store.Tuple("") },
		"Arc::new": func(c *call) store.Value {
			if refersOut(c.args[0]) {
				return nil
			}
			return store.Shared{Value: c.args[0], IsCounted: true}
		},
		"Arc::deref as_ref":     copied,
		"Arc::clone":            copied,
		"int::clone":            copied,
		"LaunchConfig::clone":   copied,
		"CudaFunction::clone":   copied,
		"PreparedLaunch::clone": copied,
		"Option::as_ref": onOutcome(func(_ *call, v store.Value, isThere *term.Term) store.Value {
			return optional(store.Shared{Value: v}, isThere)
		}),
		"Option::is_some":          onOutcome(func(_ *call, _ store.Value, isThere *term.Term) store.Value { return store.Bool(isThere) }),
		"Option::is_none":          onOutcome(func(_ *call, _ store.Value, isThere *term.Term) store.Value { return store.Bool(store.Not(isThere)) }),
		"Option::ok_or ok_or_else": keepPayload,
		"Result::ok map_err":       keepPayload,
		"Option::filter": onOutcome(func(c *call, v store.Value, isThere *term.Term) store.Value {
			if keeps := c.apply(isThere, c.args[1], store.Shared{Value: v}); keeps != nil {
				return optional(v, store.And(isThere, c.number(keeps, mir.Primitive("bool")).Term))
			}
			return nil
		}),
	}
	all["Result::is_ok"], all["Result::is_err"] = all["Option::is_some"], all["Option::is_none"]
	for _, class := range []string{"Option::", "Result::"} {
		all[class+"unwrap expect"] = onOutcome(func(c *call, v store.Value, isThere *term.Term) store.Value {
			c.state.Assume(isThere)
			return v
		})
		all[class+"unwrap_or"] = onOutcome(func(c *call, v store.Value, isThere *term.Term) store.Value {
			if classOf(c.result) != "int" {
				return nil
			}
			n := c.number(v, c.result)
			n.Term = store.If(isThere, n.Term, c.number(c.args[1], c.result).Term)
			return n
		})
		all[class+"branch"] = onOutcome(func(c *call, v store.Value, isThere *term.Term) store.Value {
			return store.Tuple("Continue", v).With(store.Key{Variant: "Break"}, c.world.Opaque("an error")).WithTag(store.Not(isThere))
		})
		all[class+"from_residual"] = func(c *call) store.Value { return c.yields(nil, term.Zero) }
		all[class+"map and_then"] = onOutcome(func(c *call, v store.Value, isThere *term.Term) store.Value {
			next, isNextThere := c.apply(isThere, c.args[1], v), term.One
			if next == nil {
				return nil
			} else if c.name == "and_then" {
				next, isNextThere = c.outcome(next, c.result)
			}
			return c.yields(next, store.And(isThere, isNextThere))
		})
	}
	return all
}

// copied gives what lies behind the first argument.
func copied(c *call) store.Value {
	if c.types[0] == nil || c.types[0].Kind != mir.TypeRef {
		return nil
	}
	return c.expand(c.behind(c.state, c.args[0]).value, c.types[0].Elem)
}
