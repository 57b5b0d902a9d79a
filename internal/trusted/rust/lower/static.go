package lower

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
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
func (l *lowering) allocPointer(dump *mir.Dump, id, offset int, t *mir.Type) values.Value {
	if alloc := dump.Alloc(id); alloc != nil && alloc.Static != "" && l.Crate.Dialect != rustc.Stock && types.IsBuffer(t) {
		if p, ok := l.DialectStatic(dump, alloc, t.Elem); ok {
			if p.Offset = term.Int(offset); t.Kind == mir.TypeRef {
				p.Access = l.SharedAccess(p, t.Elem)
			}
			return p.Value(t)
		}
	}
	if alloc := dump.Alloc(id); alloc != nil && alloc.Extern && t.Kind == mir.TypePtr {
		return l.ForeignStatic(l.StaticName(dump, alloc), offset, t)
	}
	alloc := l.alloc(dump, id)
	if t.Kind != mir.TypeRef && t.Kind != mir.TypePtr || types.IsUnsized(t.Elem) {
		l.Unsupported("a constant `%s`", t)
	}
	if alloc.Static != "" && (t.Kind == mir.TypePtr || l.HoldsCell(t.Elem)) {
		p := values.Pointer{Allocation: term.Int(l.MutableStatic(l.StaticName(dump, alloc), t.Elem)), Offset: term.Int(offset), Access: values.Writable}
		if t.Kind == mir.TypeRef {
			p.Access = l.SharedAccess(p, t.Elem)
		}
		return p.Value(t)
	}
	v := l.remember(fmt.Sprint(dump.File, " ", id, "+", offset, " ", t.Elem), func() values.Value {
		if alloc.Static == "" || alloc.HasBytes && len(alloc.Pointers) == 0 {
			return l.pointerToConstant(alloc.Static, l.decodeAlloc(alloc, offset, t.Elem))
		}
		path, err := mir.ParsePath(l.StaticName(dump, alloc))
		l.CheckFact(err)
		instance, err := l.Crate.Resolve(l.Ctx, path)
		l.CheckFact(err)
		if offset != 0 || instance.Body.Locals[0].Type.String() != t.Elem.String() {
			l.Unsupported("a constant pointer into the static `%s`", path)
		}
		return l.pointerToConstant(alloc.Static, l.evaluate(instance))
	})
	return values.Value{Type: t, Columns: v.Columns}
}

// staticBytes makes a reference to a static array of bytes.
func (l *lowering) staticBytes(c *mir.StaticConst) values.Value {
	instance, err := l.Crate.StaticByID(l.Ctx, l.Frame.Body.Item.Dump, c.DefID)
	l.CheckFact(err)
	item := instance.Body.Item
	if item.Mutable || mir.RefTo(instance.Body.Locals[0].Type, false).String() != c.Type.String() {
		l.Unsupported("a constant pointer into the static `%s`", item.Name)
	}
	return l.remember(fmt.Sprint(item.Dump.File, ":", item.Line), func() values.Value { return l.pointerToConstant(item.Name, l.evaluate(instance)) })
}

// sliceConstant makes a reference to a constant slice or C string.
func (l *lowering) sliceConstant(c *mir.SliceConst) values.Value {
	if c.Type.Kind != mir.TypeRef || !types.IsUnsized(c.Type.Elem) || c.Length > values.MaxElements {
		l.Unsupported("a constant `%s`", c.Type)
	}
	whole := mir.RefTo(types.ArrayOf(types.SliceElement(c.Type.Elem), int(c.Length)), false)
	p := l.PointerOf(l.allocPointer(l.Frame.Body.Item.Dump, c.Alloc, 0, whole))
	p.Length = term.Int(int(c.Length))
	return p.Value(c.Type)
}

// decodeAlloc reads a value out of the bytes that the dump shows.
func (l *lowering) decodeAlloc(alloc *mir.Alloc, offset int, t *mir.Type) values.Value {
	return l.Decode(t, offset, func(at int, ty term.Type) *term.Term {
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
