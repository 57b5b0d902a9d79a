package interp

import (
	"math"
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// frame gives the leaves of a term their values. Its slices are indexed like variables and inputs.
type frame struct {
	vars   []number
	inputs []number
	launch *kernel.Launch
}

// formula is a term, compiled for repeated evaluation.
type formula func(*frame) number

// formulas compiles terms, each once.
type formulas map[*term.Term]formula

func (known formulas) of(t *term.Term) formula {
	if t == nil {
		return nil
	}
	if known[t] == nil {
		known[t] = known.compile(t)
	}
	return known[t]
}

func (known formulas) compile(t *term.Term) formula {
	index := t.Index
	switch t.Kind {
	case term.KindConst:
		value := fromBig(t.Value)
		return func(*frame) number { return value }
	case term.KindVar:
		return func(f *frame) number { return entry(f.vars, index) }
	case term.KindInput:
		return func(f *frame) number { return entry(f.inputs, index) }
	case term.KindApply:
	}
	a, b, c := known.of(t.Args[0]), known.of(t.Args[1]), known.of(t.Args[2])
	if logical := compileLogic(t.Op.Code, a, b, c); logical != nil {
		return logical
	}
	switch {
	case t.Is(term.OpInitial):
		return func(f *frame) number { return initial(f.launch, t.Op.Allocation, int64(a(f).low()), t.Op.Type) }
	case t.Is(term.OpFloat):
		return compileFloat(t.Op, a, b, c)
	case t.Is(term.OpMod) && t.Args[1] == wordCount:
		return func(f *frame) number { return fromUnsigned(a(f).low()) }
	case t.Is(term.OpMod) && isSmallPowerOfTwo(t.Args[1]):
		mask := t.Args[1].Value.Uint64() - 1
		return func(f *frame) number { return number{small: int64(a(f).low() & mask)} }
	default:
		return compileArithmetic(t.Op, a, b)
	}
}

var wordCount = term.Const(term.U64.Count())

func isSmallPowerOfTwo(t *term.Term) bool {
	n, ok := t.Small()
	return ok && n > 0 && n&(n-1) == 0
}

func entry(values []number, index int) number {
	if index < len(values) {
		return values[index]
	}
	return number{}
}

func compileLogic(code term.Code, a, b, c formula) formula {
	switch code {
	case term.OpLess:
		return func(f *frame) number { return fromTruth(a(f).compare(b(f)) < 0) }
	case term.OpAtMost:
		return func(f *frame) number { return fromTruth(a(f).compare(b(f)) <= 0) }
	case term.OpEqual:
		return func(f *frame) number { return fromTruth(a(f).compare(b(f)) == 0) }
	case term.OpNot:
		return func(f *frame) number { return fromTruth(!a(f).holds()) }
	case term.OpAnd:
		return func(f *frame) number { return fromTruth(a(f).holds() && b(f).holds()) }
	case term.OpOr:
		return func(f *frame) number { return fromTruth(a(f).holds() || b(f).holds()) }
	case term.OpIf:
		return func(f *frame) number {
			if a(f).holds() {
				return b(f)
			}
			return c(f)
		}
	default:
		return nil
	}
}

func compileArithmetic(op term.Op, a, b formula) formula {
	onWords := wordOperators[op.Code]
	exactly := exact(op)
	return func(f *frame) number {
		x, y := a(f), b(f)
		if onWords != nil && x.large == nil && y.large == nil {
			if result, ok := onWords(x.small, y.small); ok {
				return number{small: result}
			}
		}
		return exactly(x, y)
	}
}

// maxExponent caps the operand of Pow2. Coq could not replay a run that comes near it.
const maxExponent = 1 << 16

// exact applies op as [term.Term.Eval] does.
func exact(op term.Op) func(a, b number) number {
	applied := term.Apply(op, term.Var(1), term.Var(2))
	return func(a, b number) number {
		if limit := (number{small: maxExponent}); op.Code == term.OpPow2 && a.compare(limit) > 0 {
			a = limit
		}
		return fromBig(applied.Eval(&frame{vars: []number{{}, a, b}}))
	}
}

func compileFloat(op term.Op, a, b, c formula) formula {
	exactly := func(f *frame) number { return fromBig(op.Float.Compute(op.Format, a(f).big(), b(f).big(), c(f).big())) }
	switch quick := singleOperators[op.Float]; {
	case op.Format == term.F32 && quick != nil:
		return func(f *frame) number { return quick(a(f).single(), b(f).single()) }
	case op.Format == term.F32 && op.Float == term.FFma:
		return func(f *frame) number {
			// To round twice is to round once, unless the first result lies halfway between two singles.
			sum := math.FMA(float64(a(f).single()), float64(b(f).single()), float64(c(f).single()))
			if math.Float64bits(sum)<<35 == 1<<63 || sum != 0 && math.Abs(sum) < 0x1p-126 {
				return exactly(f)
			}
			return fromSingle(float32(sum))
		}
	default:
		return exactly
	}
}

func (n number) single() float32 { return math.Float32frombits(uint32(n.low())) }

// singleOperators spare the commonest operations on f32 their allocations.
var singleOperators = map[term.FloatOp]func(x, y float32) number{
	term.FAdd:    func(x, y float32) number { return fromSingle(x + y) },
	term.FSub:    func(x, y float32) number { return fromSingle(x - y) },
	term.FMul:    func(x, y float32) number { return fromSingle(x * y) },
	term.FDiv:    func(x, y float32) number { return fromSingle(x / y) },
	term.FLess:   func(x, y float32) number { return fromTruth(x < y) },
	term.FAtMost: func(x, y float32) number { return fromTruth(x <= y) },
	term.FEqual:  func(x, y float32) number { return fromTruth(x == y) },
}

func fromSingle(x float32) number {
	if math.IsNaN(float64(x)) {
		return number{small: math.MaxInt32}
	}
	return number{small: int64(math.Float32bits(x))}
}

// Var implements [term.Env].
func (f *frame) Var(index int) *big.Int { return entry(f.vars, index).big() }

// Input implements [term.Env].
func (f *frame) Input(index int) *big.Int { return entry(f.inputs, index).big() }

// InitialByte implements [term.Env].
func (f *frame) InitialByte(allocation int, offset *big.Int) byte {
	return f.launch.Byte(allocation, int64(fromBig(offset).low()))
}

// Evaluator evaluates terms many times over, faster than [term.Term.Eval]. It is for one goroutine.
type Evaluator struct {
	formulas formulas
	frame    frame
}

// NewEvaluator returns an evaluator in which every input and variable is zero.
func NewEvaluator() *Evaluator {
	return &Evaluator{formulas: formulas{}, frame: frame{launch: &kernel.Launch{}}}
}

// Use takes the inputs from launch, and reads its contents from now on.
func (e *Evaluator) Use(launch *kernel.Launch) {
	e.frame.inputs, e.frame.launch = inputsOf(launch), launch
}

// SetInput changes one input here, but not in the launch.
func (e *Evaluator) SetInput(index int, value *big.Int) { assign(&e.frame.inputs, index, value) }

// SetVar gives a variable its value.
func (e *Evaluator) SetVar(index int, value *big.Int) { assign(&e.frame.vars, index, value) }

func assign(values *[]number, index int, value *big.Int) {
	for len(*values) <= index {
		*values = append(*values, number{})
	}
	(*values)[index] = fromBig(value)
}

// Eval computes t's value, which the caller must not change.
func (e *Evaluator) Eval(t *term.Term) *big.Int { return e.formulas.of(t)(&e.frame).big() }

// Holds reports whether t is not zero.
func (e *Evaluator) Holds(t *term.Term) bool { return e.formulas.of(t)(&e.frame).holds() }
