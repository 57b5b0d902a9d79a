package host

import (
	"fmt"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// lengthOf is that of an argument that is a slice or a buffer, and otherwise nil.
func (c *call) lengthOf(i int) *term.Term {
	v, t := c.target(i)
	if b, ok := v.(*store.Buffer); ok {
		return b.Length
	} else if classOf(t) != "slice" {
		return nil
	}
	return c.length(v, t)
}

// rangeOf reads an argument that is a range of integers. The ends that it lacks are given.
func (c *call) rangeOf(i int, low, limit *term.Term) (_, _ *term.Term, ok bool) {
	v, t := c.target(i)
	if classOf(t) == "RangeFull" {
		return low, limit, true
	} else if t == nil || len(t.Args()) != 1 || classOf(t.Args()[0]) != "int" {
		return nil, nil, false
	}
	end := func(field int) *term.Term {
		return c.number(c.world.Field(v, store.Key{Index: field}, fmt.Sprint(".", field)), t.Args()[0]).Term
	}
	switch classOf(t) {
	case "Range":
		return end(0), end(1), true
	case "RangeFrom":
		return end(0), limit, limit != nil
	case "RangeTo":
		return low, end(0), low != nil
	case "RangeToInclusive":
		return low, term.Add(end(0), term.One), low != nil
	case "RangeInclusive": // one that has been iterated is no record any more
		_, isFresh := v.(*store.Record)
		return end(0), term.Add(end(1), term.One), isFresh
	}
	return nil, nil, false
}

func (w *walker) within(low, limit, length *term.Term) *term.Term {
	return store.And(w.world.AtMost(low, limit), w.world.AtMost(limit, length))
}

func difference(a, b *term.Term) *term.Term {
	if b == term.Zero {
		return a
	}
	return term.Sub(a, b)
}

func (w *walker) element(slice store.Value, position *term.Term) store.Value {
	if index, isKnown := position.Small(); isKnown {
		if v := w.world.Field(slice, store.Key{Index: index}, fmt.Sprintf("[%d]", index)); v != nil {
			return v
		}
	}
	return w.world.Opaque("an element of a slice")
}

func index(c *call) store.Value {
	length := c.lengthOf(0)
	slice, t := c.target(0)
	var part store.Value
	if low, limit, ok := c.rangeOf(1, term.Zero, length); ok && length != nil {
		c.state.Assume(c.within(low, limit, length))
		part = c.elements(difference(limit, low))
	} else if position, ok := c.args[1].(store.Number); ok && length != nil {
		c.state.Assume(c.world.Less(position.Term, length))
		if part = c.element(slice, position.Term); c.name == "index_mut" {
			part = c.world.Opaque("an element of a slice")
		}
	} else {
		return nil
	}
	c.state.Escape(store.Shared{Value: slice})
	if at, ok := c.args[0].(*store.Borrow); ok {
		c.lend(c.state, at, mir.SliceOf(elementOf(t)))
	}
	return c.referTo(part, c.result)
}

func sliceSummaries() map[string]summary {
	onLength := func(summarise func(c *call, length *term.Term) store.Value) summary {
		return func(c *call) store.Value {
			if length := c.lengthOf(0); length != nil {
				return summarise(c, length)
			}
			return nil
		}
	}
	length := onLength(func(_ *call, length *term.Term) store.Value { return store.Size(length) })
	isEmpty := onLength(func(_ *call, length *term.Term) store.Value { return store.Bool(store.Equal(length, term.Zero)) })
	return map[string]summary{
		"slice::len": length, "buffer::len": length, "slice::is_empty": isEmpty, "buffer::is_empty": isEmpty,
		"slice::deref deref_mut as_slice as_mut_slice as_ref as_mut": func(c *call) store.Value {
			if c.result == nil || classOf(c.result.Elem) != "slice" || c.types[0] == nil || classOf(c.types[0].Elem) != "slice" {
				return nil
			}
			return c.args[0]
		},
		"slice::clone to_vec to_owned": onLength(func(c *call, length *term.Term) store.Value {
			if c.state.Escape(c.args[0]); classOf(c.result) != "slice" {
				return nil
			}
			return c.elements(length)
		}),
		"slice::index index_mut":   index,
		"slice::new with_capacity": func(c *call) store.Value { return c.elements(term.Zero) },
		"slice::push": onLength(func(c *call, length *term.Term) store.Value {
			l := c.behind(c.state, c.args[0])
			if l.at == nil {
				return nil
			}
			c.state.Escape(l.value)
			c.state.Escape(c.args[1])
			c.state.Assume(c.world.Fits(term.U64, term.Add(length, term.One)))
			c.state.Write(l.at, c.elements(term.Add(length, term.One)))
			return store.Tuple("")
		}),
		"vec::from_elem": func(c *call) store.Value {
			c.state.Escape(c.args[0])
			return c.allocated(c.number(c.args[1], usize).Term)
		},
		// This ends `vec![a, b]`.
		"boxed::box_assume_init_into_vec_unsafe": func(c *call) store.Value {
			if args := c.path.Last().Args; len(args) == 2 && args[1].Value != nil {
				return c.elements(term.Const(args[1].Value))
			}
			return nil
		},
		"RangeInclusive::new":      func(c *call) store.Value { return store.Tuple("", c.args...) },
		"RangeInclusive::contains": contains, "Range::contains": contains,
	}
}

// allocated is a new Vec of the call's type.
func (c *call) allocated(length *term.Term) store.Value {
	c.state.Assume(c.world.Fits(term.I64, term.Mul(term.Int(c.sizeOf(elementOf(c.result))), length)))
	c.state.Assume(c.world.Fits(term.U64, length))
	return c.elements(length)
}

func contains(c *call) store.Value {
	low, limit, ok := c.rangeOf(0, nil, nil)
	v, _ := c.target(1)
	if n, isNumber := v.(store.Number); ok && isNumber {
		return store.Bool(store.And(c.world.AtMost(low, n.Term), c.world.Less(n.Term, limit)))
	}
	return nil
}
