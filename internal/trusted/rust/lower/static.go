package lower

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

func (l *lowering) alloc(dump *mir.Dump, id int) *mir.Alloc {
	alloc := dump.Alloc(id)
	if alloc == nil || alloc.Extern || alloc.Function != "" {
		l.Unsupported("a pointer to a foreign static, a function or a table that rustc does not print")
	}
	return alloc
}

// allocPointer makes a pointer of type t into a static or into a constant's memory.
func (l *lowering) allocPointer(dump *mir.Dump, id, offset int, t *mir.Type) value {
	if alloc := dump.Alloc(id); alloc != nil && alloc.Static != "" && l.crate.Dialect != rustc.Stock && isBuffer(t) {
		if p, ok := l.dialectStatic(dump, alloc, t.Elem); ok {
			if p.offset = term.Int(offset); t.Kind == mir.TypeRef {
				p.access = l.shared(p, t.Elem)
			}
			return p.value(t)
		}
	}
	if alloc := dump.Alloc(id); alloc != nil && alloc.Extern && t.Kind == mir.TypePtr {
		return l.foreignStatic(l.staticName(dump, alloc), offset, t)
	}
	alloc := l.alloc(dump, id)
	if t.Kind != mir.TypeRef && t.Kind != mir.TypePtr || isUnsized(t.Elem) {
		l.Unsupported("a constant `%s`", t)
	}
	if alloc.Static != "" && (t.Kind == mir.TypePtr || l.holdsCell(t.Elem)) {
		p := pointer{allocation: term.Int(l.mutableStatic(l.staticName(dump, alloc), t.Elem)), offset: term.Int(offset), access: writable}
		if t.Kind == mir.TypeRef {
			p.access = l.shared(p, t.Elem)
		}
		return p.value(t)
	}
	v := l.remember(fmt.Sprint(dump.File, " ", id, "+", offset, " ", t.Elem), func() value {
		if alloc.Static == "" || alloc.HasBytes && len(alloc.Pointers) == 0 {
			return l.pointerToConstant(alloc.Static, l.decodeAlloc(alloc, offset, t.Elem))
		}
		path, err := mir.ParsePath(l.staticName(dump, alloc))
		l.check(err)
		instance, err := l.crate.Resolve(l.ctx, path)
		l.check(err)
		if offset != 0 || instance.Body.Locals[0].Type.String() != t.Elem.String() {
			l.Unsupported("a constant pointer into the static `%s`", path)
		}
		return l.pointerToConstant(alloc.Static, l.evaluate(instance))
	})
	return value{t, v.columns}
}

// staticBytes makes a reference to a static array of bytes.
func (l *lowering) staticBytes(c *mir.StaticConst) value {
	instance, err := l.crate.StaticByID(l.ctx, l.frame.body.Item.Dump, c.DefID)
	l.check(err)
	item := instance.Body.Item
	if item.Mutable || mir.RefTo(instance.Body.Locals[0].Type, false).String() != c.Type.String() {
		l.Unsupported("a constant pointer into the static `%s`", item.Name)
	}
	return l.remember(fmt.Sprint(item.Dump.File, ":", item.Line), func() value { return l.pointerToConstant(item.Name, l.evaluate(instance)) })
}

// sliceConstant makes a reference to a constant slice or C string.
func (l *lowering) sliceConstant(c *mir.SliceConst) value {
	if c.Type.Kind != mir.TypeRef || !isUnsized(c.Type.Elem) || c.Length > maxElements {
		l.Unsupported("a constant `%s`", c.Type)
	}
	whole := mir.RefTo(arrayType(sliceElement(c.Type.Elem), int(c.Length)), false)
	p := l.pointer(l.allocPointer(l.frame.body.Item.Dump, c.Alloc, 0, whole))
	p.length = term.Int(int(c.Length))
	return p.value(c.Type)
}

// staticName is a static's path as the kernel's crate writes it.
func (l *lowering) staticName(dump *mir.Dump, alloc *mir.Alloc) string {
	path, err := l.crate.StaticPath(l.ctx, dump, alloc)
	l.check(err)
	return path.String()
}

// staticKey is that of a static's allocation.
type staticKey struct{ identity any }

func (l *lowering) identifyStatic(name string) staticKey {
	identity, err := l.crate.StaticIdentity(l.ctx, name)
	l.check(err)
	return staticKey{identity}
}

// mutableStatic returns the allocation of a static that can change. An earlier launch or the host
// may have changed it, so it can hold anything at first.
func (l *lowering) mutableStatic(name string, t *mir.Type) int {
	return l.globalStatic(l.identifyStatic(name), name, t)
}

func (l *lowering) globalStatic(key any, name string, t *mir.Type) int {
	if known := l.allocations[key]; known != 0 {
		return known
	}
	size, align := l.sizeOf(t)
	element := l.strip(t).element
	stride, _ := l.sizeOf(element)
	allocation := l.Allocate(kernel.Allocation{Space: kernel.Global, Extent: term.Int(size), Name: name, Stride: stride}, align)
	l.allocations[key] = allocation
	l.keepValid(allocation, t)
	l.assumeValidElements(allocation, term.Zero, term.One, t, name)
	l.Assume("the static %s holds any value at launch that the contract allows", name)
	return allocation
}

// holdsCell reports whether a type can change behind a shared reference.
func (l *lowering) holdsCell(t *mir.Type) bool {
	l.takeApart(1)
	element := l.strip(t).element
	switch {
	case l.isCell(t):
		return true
	case isScalar(element) || isPointer(element):
		return false
	case element.Kind == mir.TypeTuple:
		return slices.ContainsFunc(element.Elems, l.holdsCell)
	}
	layout := l.layout(element)
	fields := slices.Clone(layout.Fields)
	for _, variant := range layout.Variants {
		fields = append(fields, variant.Fields...)
	}
	return slices.ContainsFunc(fields, func(f rustc.Field) bool { return l.holdsCell(l.fieldType(element, f)) })
}

// decodeAlloc reads a value out of the bytes that the dump shows.
func (l *lowering) decodeAlloc(alloc *mir.Alloc, offset int, t *mir.Type) value {
	return l.decode(t, offset, func(at int, ty term.Type) *term.Term {
		end := at + ty.Size()
		inPointer := func(p mir.AllocPointer) bool { return int(p.At) < end && at < int(p.At)+8 }
		if end > len(alloc.Bytes) || slices.Contains(alloc.Init[at:end], false) || slices.ContainsFunc(alloc.Pointers, inPointer) {
			l.Unsupported("a constant `%s` whose bytes rustc does not print", t)
		}
		bytes := slices.Clone(alloc.Bytes[at:end])
		slices.Reverse(bytes)
		return term.Const(ty.Wrap(new(big.Int).SetBytes(bytes)))
	})
}
