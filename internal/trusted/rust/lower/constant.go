package lower

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// maxEvaluationSteps bounds the blocks that one constant's body may run.
const maxEvaluationSteps = 200_000

// constant evaluates a constant operand. t is its type, or nil if that is not known.
func (l *lowering) constant(operand mir.Operand, t *mir.Type) values.Value {
	switch c := operand.(type) {
	case *mir.IntConst:
		return l.Scalar(c.Type, term.Const(c.Value))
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
		return values.Value{Type: functionType(c)}
	case *mir.ZeroSizedConst:
		return values.Value{Type: c.Type}
	case *mir.AggregateConst:
		return l.aggregate(&c.Aggregate, t)
	case *mir.TransmuteConst:
		size := 8
		if l.NichePayload(c.Type) == nil || types.IsScalar(l.Strip(l.NichePayload(c.Type)).Element) {
			size, _ = l.SizeOf(c.Type)
		}
		if bits := types.Unsigned(8 * size); bits != nil {
			return l.Transmute(l.Scalar(bits, term.Const(c.Bits)), c.Type)
		}
	case *mir.AllocConst:
		return l.allocPointer(l.Frame.Body.Item.Dump, c.Alloc, int(c.Offset), c.Type)
	case *mir.SliceConst:
		return l.sliceConstant(c)
	case *mir.StaticConst:
		return l.staticBytes(c)
	case *mir.IndirectConst:
		return l.decodeAlloc(l.alloc(l.Frame.Body.Item.Dump, c.Alloc), int(c.Offset), c.Type)
	case *mir.UninitConst:
		if t != nil && l.Strip(t).MaybeUninit {
			return l.Uninitialised(t)
		}
	case *mir.Unsupported:
		l.Unsupported("the constant `%s`", c.Text)
	}
	l.Unsupported("this kind of constant")
	return values.Unit
}

// floatConstant gives a NaN any sign and payload, since the dump has lost them.
func (l *lowering) floatConstant(c *mir.FloatConst) values.Value {
	bits := term.Const(new(big.Int).SetUint64(c.Bits))
	if c.NaN && types.IsF16(c.Type) {
		bits = l.AnyHalfNaN(isa.Binary16)
	} else if c.NaN {
		f := l.Format(c.Type)
		other := l.AnyValue(f.Type(), "")
		bits = term.If(term.IsNaN(f, other), other, bits)
	}
	return l.Scalar(c.Type, bits)
}

func functionType(c *mir.FnConst) *mir.Type {
	if c.Type != nil {
		return c.Type
	}
	return &mir.Type{Kind: mir.TypeFnDef, Path: c.Path}
}

func (l *lowering) stringConstant(c *mir.StrConst) values.Value {
	v := l.remember(fmt.Sprintf("%q", c.Value), func() values.Value {
		bytes := make([]values.Value, len(c.Value))
		for i, b := range []byte(c.Value) {
			bytes[i] = l.Scalar(types.U8, term.Int(int(b)))
		}
		return l.pointerToConstant("a string", values.Array(types.ArrayOf(types.U8, len(bytes)), bytes))
	})
	if c.Bytes {
		return v
	}
	p := l.PointerOf(v)
	p.Length = term.Int(len(c.Value))
	return p.Value(mir.RefTo(mir.Primitive("str"), false))
}

func (l *lowering) pointerToConstant(name string, v values.Value) values.Value {
	if word := l.WordOf(&values.Variable{Name: name, Type: v.Type}); word != 0 {
		v.Columns = l.Words(v, v.Type, word)
	}
	p := l.AddressOf(l.VariablePlace(values.ConstantVariable(name, v), v.Type))
	p.Access = values.ReadOnly
	return p.Value(mir.RefTo(v.Type, false))
}

// remember computes a constant once, so that pointers into it stay the same on every visit.
func (l *lowering) remember(key string, compute func() values.Value) values.Value {
	if v, ok := l.constants[key]; ok {
		return v
	}
	outer, emitting := l.Position, l.Cursor
	defer func() { l.Position, l.Cursor = outer, emitting }()
	l.State, l.Temporaries, l.Block, l.Evaluation = ir.State{}, nil, l.NewBlock(), &frames.Evaluation{}
	if outer.Evaluation != nil {
		l.Evaluation.Depth = outer.Evaluation.Depth + 1
	}
	if l.Evaluation.Depth > frames.MaxCallDepth {
		l.Unsupported("a constant that refers to itself")
	}
	v := compute()
	for _, c := range v.Columns {
		if slices.ContainsFunc(c.Terms, func(t *term.Term) bool { return t != nil && !t.IsConst() }) {
			l.Unsupported("a constant whose value is not fixed")
		}
	}
	l.constants[key] = v
	return v
}

// namedConstant evaluates a constant, a unit struct or a unit variant. t may be nil.
func (l *lowering) namedConstant(path *mir.Path, t *mir.Type) values.Value {
	if v, ok := l.coreConstant(path, t); ok {
		return v
	}
	instance, err := l.Crate.Resolve(l.Ctx, path)
	if err == nil && instance.Body.Item.Kind == mir.ItemConst {
		return l.remember(path.String(), func() values.Value { return l.evaluate(instance) })
	}
	if isCoreConstant(path) {
		bytes, declared, err := l.Crate.CoreConstant(l.Ctx, path)
		l.CheckFact(err)
		return l.decodeAlloc(bytes, 0, cmp.Or(t, declared))
	}
	if t == nil {
		t = l.TypeBuiltBy(path)
		if !l.IsVariant(t, path) && l.Attempt(func() { l.Layout(t) }) != nil {
			l.CheckFact(err)
		}
	}
	if l.IsVariant(t, path) || t.Name() == path.Name() || t.Kind == mir.TypeFnDef {
		return l.Construct(t, path, nil)
	}
	l.CheckFact(err)
	l.Unsupported("the constant `%s`", path)
	return values.Unit
}

// evaluate runs the body of a constant or a static, within [lowering.remember].
func (l *lowering) evaluate(instance *rustc.Instance) values.Value {
	run, f := l.Evaluation, l.NewFrame(instance, nil)
	l.jump(f, 0)
	for steps := 0; run.Result == nil; steps++ {
		p := run.Next
		if run.Next = nil; p == nil || steps > maxEvaluationSteps {
			l.Unsupported("the constant `%s`, whose evaluation does not finish within %d steps,", instance.Body.Item.Name, maxEvaluationSteps)
		}
		l.CheckFact(l.Ctx.Err())
		l.visit(p)
	}
	for _, v := range f.Variables {
		if v != nil && v.Borrowed {
			for i, r := range v.Runs {
				v.Runs[i].Fixed = l.Contents(r, 0, r.Count)
			}
			v.Constant = true
		}
	}
	return *run.Result
}
