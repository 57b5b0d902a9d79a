package host

import (
	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// itemsOf is what an argument yields that is a range, a slice or an unused iterator over them, and otherwise nil.
func (c *call) itemsOf(i int) *store.Items {
	v, t := c.target(i)
	_, isShared := c.args[i].(store.Shared)
	if _, isBorrow := c.args[i].(*store.Borrow); isBorrow {
		return nil
	} else if it, ok := v.(*store.Iterator); ok && it.Position == term.Zero {
		return it.Items
	} else if classOf(t) == "slice" {
		c.state.Escape(c.args[i])
		return c.counted(c.length(v, t), func(position *term.Term) store.Value {
			element := c.expand(c.element(v, position), elementOf(t))
			if isShared {
				return store.Shared{Value: element}
			} else if _, isBorrow := element.(*store.Borrow); isBorrow {
				return c.world.Opaque("an element of an array")
			}
			return element
		})
	}
	low, limit, ok := c.rangeOf(i, nil, nil)
	if _, isIterator := v.(*store.Iterator); !ok || isIterator || low == nil {
		return nil
	}
	at := func(position *term.Term) *term.Term {
		if low == term.Zero {
			return position
		}
		return term.Add(low, position)
	}
	return &store.Items{
		Count: difference(c.most(low, limit), low),
		Has:   func(position *term.Term) *term.Term { return c.world.Less(at(position), limit) },
		At: func(position *term.Term) store.Value {
			n, _ := numberOf(t.Args()[0])
			n.Term = at(position)
			return n
		},
	}
}

func (w *walker) counted(count *term.Term, at func(*term.Term) store.Value) *store.Items {
	return &store.Items{Count: count, At: at, Has: func(position *term.Term) *term.Term { return w.world.Less(position, count) }}
}

// adapter makes an iterator from the items of the first argument.
func adapter(adapt func(c *call, items *store.Items) *store.Items) summary {
	return func(c *call) store.Value {
		items := c.itemsOf(0)
		if items != nil {
			items = adapt(c, items)
		}
		if items == nil {
			return nil
		}
		return &store.Iterator{Items: items, Position: term.Zero}
	}
}

func chunks(c *call, slice *store.Items) *store.Items {
	size, w := c.number(c.args[1], usize).Term, c.walker
	c.state.Assume(w.world.Less(term.Zero, size))
	return &store.Items{
		Count: divCeil(slice.Count, size),
		Has:   func(position *term.Term) *term.Term { return slice.Has(term.Mul(position, size)) },
		At: func(position *term.Term) store.Value {
			return store.Shared{Value: w.elements(w.least(size, term.Sub(slice.Count, term.Mul(position, size))))}
		},
	}
}

func iteratorSummaries() map[string]summary {
	same := adapter(func(_ *call, items *store.Items) *store.Items { return items })
	return map[string]summary{
		"slice::iter": same, "IntoIterator::into_iter": same, "slice::chunks": adapter(chunks),
		"Iterator::next": func(c *call) store.Value {
			l := c.behind(c.state, c.args[0])
			it, ok := l.value.(*store.Iterator)
			if !ok || l.at == nil {
				return nil
			}
			c.state.Write(l.at, &store.Iterator{Items: it.Items, Position: term.Add(it.Position, term.One)})
			return optional(it.At(it.Position), it.Has(it.Position))
		},
		"Iterator::step_by": adapter(func(c *call, items *store.Items) *store.Items {
			step := c.number(c.args[1], usize).Term
			c.state.Assume(c.world.Less(term.Zero, step))
			return &store.Items{
				Count: divCeil(items.Count, step),
				Has:   func(position *term.Term) *term.Term { return items.Has(term.Mul(position, step)) },
				At:    func(position *term.Term) store.Value { return items.At(term.Mul(position, step)) },
			}
		}),
		"Iterator::rev": adapter(func(c *call, items *store.Items) *store.Items {
			return c.counted(items.Count, func(position *term.Term) store.Value {
				return items.At(term.Sub(term.Sub(items.Count, term.One), position))
			})
		}),
		"Iterator::enumerate": adapter(func(_ *call, items *store.Items) *store.Items {
			return &store.Items{Count: items.Count, Has: items.Has, At: func(position *term.Term) store.Value {
				return store.Tuple("", store.Size(position), items.At(position))
			}}
		}),
		"Iterator::copied": adapter(func(c *call, items *store.Items) *store.Items {
			return &store.Items{Count: items.Count, Has: items.Has, At: func(position *term.Term) store.Value {
				if item, ok := items.At(position).(store.Shared); ok {
					return item.Value
				}
				return c.world.Opaque("an element of a slice")
			}}
		}),
		"Iterator::map cloned": adapter(func(c *call, items *store.Items) *store.Items {
			for _, function := range c.args[1:] {
				if c.world.IsChosen(c.state, function) {
					c.state.Doubt("whether a closure returns")
				}
				c.state.Escape(function)
			}
			return &store.Items{Count: items.Count, Has: items.Has, At: func(*term.Term) store.Value { return c.world.Opaque("the result of a closure") }}
		}),
		"Iterator::collect": func(c *call) store.Value {
			if c.result == nil || c.result.Kind != mir.TypeNamed || classOf(c.result) != "slice" {
				return nil
			}
			if items := c.itemsOf(0); items != nil {
				return c.allocated(items.Count)
			}
			return nil
		},
	}
}
