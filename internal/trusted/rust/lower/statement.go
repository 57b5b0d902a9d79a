package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

var unreachable = kernel.Abort{Fault: kernel.Memory, Reason: "reaches code that is marked unreachable"}

func (l *lowering) statement(statement mir.Statement) {
	switch s := statement.Kind.(type) {
	case *mir.Assign:
		l.Write(s.Place, l.rvalue(s.Value, l.TypeOf(s.Place)))
	case *mir.StorageLive:
		l.Release(l.Frame.Variable(s.Local))
	case *mir.StorageDead:
		l.Release(l.Frame.Variable(s.Local))
	case *mir.PlaceMention:
		l.At(s.Place, func(p memory.Place) values.Value { l.CheckProjection(p); return values.Unit })
	case *mir.Assume:
		l.Defined(l.Bits(l.operand(s.Cond)), "breaks an assumption that unsafe code makes")
	case *mir.CopyNonOverlapping:
		l.CopyElements(l.operand(s.Src), l.operand(s.Dst), l.Bits(l.operand(s.Count)), false)
	case *mir.Nop:
	default:
		l.Unsupported("the MIR statement `%s`", statement.Text)
	}
}

func (l *lowering) terminator(terminator mir.Terminator) {
	switch t := terminator.Kind.(type) {
	case *mir.Goto:
		l.jump(l.Frame, t.Target)
	case *mir.SwitchInt:
		l.switchInt(t)
	case *mir.Return:
		l.leave()
	case *mir.Unreachable:
		l.End(unreachable)
	case *mir.Drop:
		l.drop(t)
	case *mir.Call:
		l.call(t)
	case *mir.Assert:
		l.assert(t)
	case *mir.InlineAsm:
		l.inlineAsm(t)
	default:
		l.Unsupported("the MIR terminator `%s`", terminator.Text)
	}
}

// switchInt tests the cases one after the other, and leaves out those that cannot match.
func (l *lowering) switchInt(t *mir.SwitchInt) {
	v := l.operand(t.Value)
	ty, tested := l.ScalarType(v.Type), l.Bits(v)
	left := slices.Clone(l.OptionsOf(tested))
	for _, arm := range t.Cases {
		expected := term.Const(ty.Wrap(arm.Bits))
		condition := l.Simplify(term.Equal(tested, expected))
		switch {
		case condition == term.Zero || left != nil && !slices.Contains(left, expected):
			continue
		case condition.IsTrue() || len(left) == 1:
			l.jump(l.Frame, arm.Target)
			return
		}
		left = slices.DeleteFunc(left, func(option *term.Term) bool { return option == expected })
		l.Branch(condition, func() { l.jump(l.Frame, arm.Target) })
	}
	l.jump(l.Frame, t.Otherwise)
}

// assertion is a check that rustc inserts. MIR prints its kind only as the start of its message.
type assertion struct {
	prefix, reason string
	kind           assertionKind
}

type assertionKind uint8

const (
	boundsCheck assertionKind = iota
	divisionCheck
	// overflowCheck is dropped by code generation unless overflow checks are on.
	overflowCheck
	// pointerCheck is any other, such as a debug build's for a null or misaligned pointer.
	pointerCheck
)

var assertions = []assertion{
	{"index out of bounds", "indexes out of bounds", boundsCheck},
	{"attempt to divide", "divides by zero", divisionCheck},
	{"attempt to calculate the remainder", "takes a remainder by zero", divisionCheck},
	{"attempt to compute `{} / {}`", "overflows in a division", divisionCheck},
	{"attempt to compute the remainder", "overflows in a remainder", divisionCheck},
	{"attempt to compute `{} + {}`", "overflows in an addition", overflowCheck},
	{"attempt to compute `{} - {}`", "overflows in a subtraction", overflowCheck},
	{"attempt to compute `{} * {}`", "overflows in a multiplication", overflowCheck},
	{"attempt to negate", "overflows in a negation", overflowCheck},
	{"attempt to shift", "shifts by too many bits", overflowCheck},
	{"", "fails a check that the compiler inserts", pointerCheck},
}

func assertionOf(t *mir.Assert) assertion {
	return assertions[slices.IndexFunc(assertions, func(a assertion) bool { return strings.HasPrefix(t.Message, a.prefix) })]
}

func (l *lowering) assert(t *mir.Assert) {
	condition, check := l.Bits(l.operand(t.Cond)), assertionOf(t)
	if !t.Expected {
		condition = term.Not(condition)
	}
	switch {
	case check.kind == boundsCheck && l.primitives.DropsBoundsChecks():
		l.Defined(condition, check.reason)
	case check.kind == pointerCheck:
		l.AssertAddress(condition, check.reason)
	case check.kind != overflowCheck || l.OverflowChecksRun():
		l.Require(kernel.Panic, condition, check.reason)
	}
	l.jump(l.Frame, t.Target)
}

func (l *lowering) inlineAsm(t *mir.InlineAsm) {
	outputs := l.assembler.Inline(t, l.operand)
	for i, operand := range t.Operands {
		if operand.Out != nil {
			l.Write(*operand.Out, outputs[i])
		}
	}
	if t.Target == mir.NoBlock {
		l.End(unreachable)
	} else {
		l.jump(l.Frame, t.Target)
	}
}
