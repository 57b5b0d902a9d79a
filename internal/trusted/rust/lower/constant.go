package lower

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// maxEvaluationSteps bounds the blocks that one constant's body may run.
const maxEvaluationSteps = 200_000

// evaluation is the concrete run of a constant's body.
type evaluation struct {
	next   *point
	result *value
	depth  int
}

// constant evaluates a constant operand. t is its type, or nil if that is not known.
func (l *lowering) constant(operand mir.Operand, t *mir.Type) value {
	switch c := operand.(type) {
	case *mir.IntConst:
		return l.scalar(c.Type, term.Const(c.Value))
	case *mir.FloatConst:
		return l.floatConstant(c)
	case *mir.StrConst:
		return l.stringConstant(c)
	case *mir.NamedConst:
		if c.Type != nil {
			t = c.Type
		}
		return l.namedConstant(c.Path, t)
	case *mir.FnConst:
		return value{typ: functionType(c)}
	case *mir.ZeroSizedConst:
		return value{typ: c.Type}
	case *mir.AggregateConst:
		return l.aggregate(&c.Aggregate, t)
	case *mir.TransmuteConst:
		size := 8
		if l.nichePayload(c.Type) == nil || isScalar(l.strip(l.nichePayload(c.Type)).element) {
			size, _ = l.sizeOf(c.Type)
		}
		if bits := unsignedType(8 * size); bits != nil {
			return l.transmute(l.scalar(bits, term.Const(c.Bits)), c.Type)
		}
	case *mir.AllocConst:
		return l.allocPointer(l.frame.body.Item.Dump, c.Alloc, int(c.Offset), c.Type)
	case *mir.SliceConst:
		return l.sliceConstant(c)
	case *mir.StaticConst:
		return l.staticBytes(c)
	case *mir.IndirectConst:
		return l.decodeAlloc(l.alloc(l.frame.body.Item.Dump, c.Alloc), int(c.Offset), c.Type)
	case *mir.UninitConst:
		if t != nil && l.strip(t).maybeUninit {
			return l.uninitialised(t)
		}
	case *mir.Unsupported:
		l.Unsupported("the constant `%s`", c.Text)
	}
	l.Unsupported("this kind of constant")
	return unit
}

// floatConstant gives a NaN any sign and payload, since the dump has lost them.
func (l *lowering) floatConstant(c *mir.FloatConst) value {
	bits := term.Const(new(big.Int).SetUint64(c.Bits))
	if c.NaN && isF16(c.Type) {
		bits = l.AnyHalfNaN(isa.Binary16)
	} else if c.NaN {
		f := l.format(c.Type)
		other := l.AnyValue(f.Type(), "")
		bits = term.If(term.IsNaN(f, other), other, bits)
	}
	return l.scalar(c.Type, bits)
}

func functionType(c *mir.FnConst) *mir.Type {
	if c.Type != nil {
		return c.Type
	}
	return &mir.Type{Kind: mir.TypeFnDef, Path: c.Path}
}

func (l *lowering) stringConstant(c *mir.StrConst) value {
	v := l.remember(fmt.Sprintf("%q", c.Value), func() value {
		bytes := make([]value, len(c.Value))
		for i, b := range []byte(c.Value) {
			bytes[i] = l.scalar(u8Type, term.Int(int(b)))
		}
		return l.pointerToConstant("a string", array(arrayType(u8Type, len(bytes)), bytes))
	})
	if c.Bytes {
		return v
	}
	p := l.pointer(v)
	p.length = term.Int(len(c.Value))
	return p.value(mir.RefTo(mir.Primitive("str"), false))
}

func (l *lowering) pointerToConstant(name string, v value) value {
	if word := l.wordOf(&variable{name: name, typ: v.typ}); word != 0 {
		v.columns = l.words(v, v.typ, word)
	}
	p := l.addressOf(l.variablePlace(constantVariable(name, v), v.typ))
	p.access = readOnly
	return p.value(mir.RefTo(v.typ, false))
}

// remember computes a constant once, so that pointers into it stay the same on every visit.
func (l *lowering) remember(key string, compute func() value) value {
	if v, ok := l.constants[key]; ok {
		return v
	}
	outer, emitting := l.cursor, l.Cursor
	defer func() { l.cursor, l.Cursor = outer, emitting }()
	l.State, l.Temporaries, l.Block, l.evaluation = ir.State{}, nil, l.NewBlock(), &evaluation{}
	if outer.evaluation != nil {
		l.evaluation.depth = outer.evaluation.depth + 1
	}
	if l.evaluation.depth > maxCallDepth {
		l.Unsupported("a constant that refers to itself")
	}
	v := compute()
	for _, c := range v.columns {
		if slices.ContainsFunc(c.terms, func(t *term.Term) bool { return t != nil && !t.IsConst() }) {
			l.Unsupported("a constant whose value is not fixed")
		}
	}
	l.constants[key] = v
	return v
}

// namedConstant evaluates a constant, a unit struct or a unit variant. t may be nil.
func (l *lowering) namedConstant(path *mir.Path, t *mir.Type) value {
	if v, ok := l.coreConstant(path, t); ok {
		return v
	}
	instance, err := l.crate.Resolve(l.ctx, path)
	if err == nil && instance.Body.Item.Kind == mir.ItemConst {
		return l.remember(path.String(), func() value { return l.evaluate(instance) })
	}
	if isCoreConstant(path) {
		bytes, declared, err := l.crate.CoreConstant(l.ctx, path)
		l.check(err)
		return l.decodeAlloc(bytes, 0, cmp.Or(t, declared))
	}
	if t == nil {
		t = l.typeBuiltBy(path)
		if !l.isVariant(t, path) && l.Attempt(func() { l.layout(t) }) != nil {
			l.check(err)
		}
	}
	if l.isVariant(t, path) || t.Name() == path.Name() || t.Kind == mir.TypeFnDef {
		return l.construct(t, path, nil)
	}
	l.check(err)
	l.Unsupported("the constant `%s`", path)
	return unit
}

// evaluate runs the body of a constant or a static, within [lowering.remember].
func (l *lowering) evaluate(instance *rustc.Instance) value {
	run, f := l.evaluation, l.newFrame(instance, nil)
	l.jump(f, 0)
	for steps := 0; run.result == nil; steps++ {
		p := run.next
		if run.next = nil; p == nil || steps > maxEvaluationSteps {
			l.Unsupported("the constant `%s`, whose evaluation does not finish within %d steps,", instance.Body.Item.Name, maxEvaluationSteps)
		}
		l.check(l.ctx.Err())
		l.visit(p)
	}
	for _, v := range f.variables {
		if v != nil && v.borrowed {
			for i, r := range v.runs {
				v.runs[i].fixed = l.contents(r, 0, r.count)
			}
			v.constant = true
		}
	}
	return *run.result
}
