package host

import (
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// bytes is the size of some elements.
func (w *walker) bytes(element *mir.Type, count *term.Term) *term.Term {
	if size := w.sizeOf(element); size > 0 {
		return term.Mul(term.Int(size), count)
	}
	if w.sizes[element.String()] == nil {
		w.sizes[element.String()] = w.world.Symbol("the size of `"+element.String()+"`", interval.Of(term.U64), store.Unknown)
	}
	return term.Mul(w.sizes[element.String()], count)
}

// whole is a buffer that fills an allocation. An empty one may be null.
func (w *walker) whole(element *mir.Type, length *term.Term, a *store.Allocation) *store.Buffer {
	a.Bytes = w.bytes(element, length)
	null := store.And(store.Equal(length, term.Zero), w.world.Flag("whether an empty buffer is null", store.Unknown))
	return &store.Buffer{Element: element, Stride: w.sizeOf(element), Length: length, Address: a.Base, Null: null, Allocations: []*store.Allocation{a}}
}

func isOwner(t *mir.Type) bool {
	return slices.Contains([]string{"CudaSlice", "DeviceBuffer", "DeviceBox"}, t.Path.Last().Name)
}

// givenBuffer is one that the run has not allocated.
func (w *walker) givenBuffer(o *store.Opaque, t *mir.Type) *store.Buffer {
	element, name := t.Args()[0], o.Name
	size := w.sizeOf(element)
	a := &store.Allocation{Origin: o.Origin, Zeroed: w.world.CellOf(o, store.Bool(term.Zero)), Live: w.world.CellOf(o, store.Bool(term.One))}
	switch {
	case w.forges && !o.IsChosen:
		a.Base, a.Origin = w.world.Symbol("the address of a buffer that may be cast", interval.Between(store.Granule, 1<<62), store.Unknown), store.Anywhere
	case isOwner(t):
		if a.Base, a.Holder = w.world.Address(store.Granule), o.Holder; a.Origin == store.View {
			a.Origin = store.Whole
		}
	case element.Bits > 0:
		a.Base = w.world.Address(size)
	default:
		a.Base = w.world.Symbol("the address of a view", interval.Between(store.Granule, 1<<62), store.Unknown)
	}
	if t.Path.Last().Name == "CudaView" {
		a.Origin = min(a.Origin, store.View)
	}
	a.IsUnbound = t.Path.Last().Name == "DeviceSlice"
	most := greatest(term.U64)
	if size > 0 {
		most = term.Div(store.MostBytes, term.Int(size))
	}
	if o.IsChosen {
		name += ".len()"
	}
	length := term.One
	if t.Path.Last().Name != "DeviceBox" {
		length = w.world.Symbol(name, interval.New(new(big.Int), most.Value), o.Source())
	}
	b := w.whole(element, length, a)
	b.IsOwner = isOwner(t)
	return b
}

// allocate gives the call's result: a new buffer, or a Result of one.
func (c *call) allocate(length *term.Term) store.Value {
	t, fails := c.result, term.Zero
	if classOf(t) == "Result" {
		t, fails = t.Args()[0], c.failure()
	}
	if length == nil || classOf(t) != "buffer" || !isOwner(t) {
		return nil
	}
	for _, arg := range c.args {
		c.state.Escape(store.Shared{Value: arg})
	}
	isZeroed := store.Bool(term.Truth(strings.Contains(c.name, "zero")))
	a := &store.Allocation{Base: c.world.Address(store.Granule), Origin: store.Exclusive, IsNew: true, Zeroed: c.world.NewCell(isZeroed), Live: c.world.NewCell(store.Bool(term.One))}
	b := c.whole(t.Args()[0], length, a)
	b.IsOwner = true
	if c.state.Assume(store.Or(fails, c.world.AtMost(a.Bytes, store.MostBytes))); t == c.result {
		return b
	}
	return c.fallible(b, fails)
}

// cudarcLength is how many elements an allocation of cudarc holds, whose size in bytes can wrap.
func (c *call) cudarcLength() *term.Term {
	length := c.number(c.args[1], usize).Term
	fits := c.world.Fits(term.U64, c.bytes(c.path.Last().Args[0], length))
	if fits.IsTrue() || c.Crate.OverflowChecks {
		return length
	}
	return store.If(fits, length, c.world.Symbol("an allocation whose size in bytes wraps", interval.Of(term.U64), store.Unknown))
}

func (w *walker) view(b *store.Buffer, low, limit *term.Term) *store.Buffer {
	view := *b
	if view.Length, view.IsOwner = difference(limit, low), false; low != term.Zero {
		view.Address = term.Add(b.Address, w.bytes(b.Element, low))
	}
	return &view
}

// tried is the result of a function that panics unless a condition holds, or of its `try_` form.
func (c *call) tried(v store.Value, condition *term.Term) store.Value {
	if strings.HasPrefix(c.name, "try_") {
		return optional(v, condition)
	}
	c.state.Assume(condition)
	return c.referTo(v, c.result)
}

func onBuffer(summarise func(c *call, b *store.Buffer) store.Value) summary {
	return func(c *call) store.Value {
		v, _ := c.target(0)
		if b, ok := v.(*store.Buffer); ok {
			return summarise(c, b)
		}
		return nil
	}
}

// copyBetween is for a function that copies from one argument to another, and panics unless their lengths compare so.
func copyBetween(from, to int, comparison string) summary {
	return func(c *call) store.Value {
		source, target := c.lengthOf(from), c.lengthOf(to)
		if source == nil || target == nil || c.family == oxide && c.name != "copy_to_host" {
			return nil
		}
		c.state.Assume(c.compare(comparison, store.Size(source), store.Size(target)))
		c.release()
		return c.fallible(store.Tuple(""), c.failure())
	}
}

func download(from int) summary {
	return func(c *call) store.Value {
		if length := c.lengthOf(from); length != nil {
			return c.fallible(c.elements(length), c.failure())
		}
		return nil
	}
}

func (w *walker) pointerTo(b *store.Buffer) *store.Buffer {
	pointer := w.view(b, term.Zero, b.Length)
	pointer.IsRaw = true
	return pointer
}

// bufferSummaries are for all three libraries, which give no name two meanings.
func bufferSummaries() map[string]summary {
	last := func(c *call) int { return len(c.args) - 1 }
	return map[string]summary{
		"CudaStream::alloc alloc_zeros":                 func(c *call) store.Value { return c.allocate(c.cudarcLength()) },
		"CudaStream::clone_htod memcpy_stod clone_dtod": func(c *call) store.Value { return c.allocate(c.lengthOf(1)) },
		"buffer::from_slice from_host":                  func(c *call) store.Value { return c.allocate(c.lengthOf(last(c))) },
		"buffer::clone try_clone":                       func(c *call) store.Value { return c.allocate(c.lengthOf(0)) },
		"SliceExt::as_dbuf":                             func(c *call) store.Value { return c.allocate(c.lengthOf(0)) },
		"buffer::new zeroed uninitialized": func(c *call) store.Value {
			if c.path.Segments[len(c.path.Segments)-2].Name == "DeviceBox" {
				return c.allocate(term.One)
			} else if c.name == "new" {
				return nil
			}
			return c.allocate(c.number(c.args[last(c)], usize).Term)
		},
		"CudaStream::memcpy_htod memcpy_dtod memcpy_dtoh": copyBetween(1, 2, "le"),
		"buffer::copy_to_host":                            copyBetween(0, 2, "le"),
		"buffer::copy_from copy_to":                       copyBetween(0, 1, "eq"),
		"CudaStream::clone_dtoh memcpy_dtov":              download(1),
		"buffer::to_host_vec as_host_vec":                 download(0),
		"CudaStream::memset_zeros": func(c *call) store.Value {
			c.release()
			return c.fallible(store.Tuple(""), c.failure())
		},
		"buffer::num_bytes": onBuffer(func(c *call, b *store.Buffer) store.Value { return store.Size(c.bytes(b.Element, b.Length)) }),
		"buffer::as_view as_view_mut into_view as_slice deref deref_mut": onBuffer(func(c *call, b *store.Buffer) store.Value {
			return c.referTo(c.view(b, term.Zero, b.Length), c.result)
		}),
		"buffer::slice slice_mut try_slice try_slice_mut index": onBuffer(func(c *call, b *store.Buffer) store.Value {
			if low, limit, ok := c.rangeOf(1, term.Zero, b.Length); ok {
				return c.tried(c.view(b, low, limit), c.within(low, limit, b.Length))
			}
			return nil
		}),
		"buffer::split_at split_at_mut try_split_at try_split_at_mut": onBuffer(func(c *call, b *store.Buffer) store.Value {
			middle := c.number(c.args[1], usize).Term
			if c.family != cudarc {
				return nil
			}
			return c.tried(store.Tuple("", c.view(b, term.Zero, middle), c.view(b, middle, b.Length)), c.world.AtMost(middle, b.Length))
		}),
		"buffer::cast_elem": onBuffer(func(c *call, b *store.Buffer) store.Value {
			if classOf(c.result) != "buffer" {
				return nil
			}
			cast := *b // it panics unless the size and the alignment stay
			cast.Element = c.result.Args()[0]
			c.state.Doubt("whether `cast_elem` returns")
			return &cast
		}),
		"buffer::as_device_ptr cu_deviceptr": onBuffer(func(c *call, b *store.Buffer) store.Value { return c.pointerTo(b) }),
		"buffer::device_ptr device_ptr_mut": onBuffer(func(c *call, b *store.Buffer) store.Value {
			if c.result == nil || c.result.Kind != mir.TypeTuple {
				return nil
			}
			return store.Tuple("", c.pointerTo(b), c.world.Opaque("a guard"))
		}),
		"DevicePointer::as_ptr as_mut_ptr as_raw": onBuffer(func(_ *call, b *store.Buffer) store.Value { return b }),
	}
}
