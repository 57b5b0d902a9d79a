package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

var unreachable = kernel.Abort{Fault: kernel.Memory, Reason: "reaches code that is marked unreachable"}

func (l *lowering) statement(statement mir.Statement) {
	switch s := statement.Kind.(type) {
	case *mir.Assign:
		l.write(s.Place, l.rvalue(s.Value, l.typeOf(s.Place)))
	case *mir.StorageLive:
		l.release(l.frame.variable(s.Local))
	case *mir.StorageDead:
		l.release(l.frame.variable(s.Local))
	case *mir.PlaceMention:
		l.at(s.Place, func(p place) value { l.checkProjection(p); return unit })
	case *mir.Assume:
		l.Defined(l.bits(l.operand(s.Cond)), "breaks an assumption that unsafe code makes")
	case *mir.CopyNonOverlapping:
		l.copyElements(l.operand(s.Src), l.operand(s.Dst), l.bits(l.operand(s.Count)), false)
	case *mir.Nop:
	default:
		l.Unsupported("the MIR statement `%s`", statement.Text)
	}
}

func (l *lowering) typeOf(p mir.Place) *mir.Type {
	t := l.frame.body.TypeOf(p)
	if t == nil {
		l.Unsupported("a place whose type MIR does not show")
	}
	return t
}

func (l *lowering) terminator(terminator mir.Terminator) {
	switch t := terminator.Kind.(type) {
	case *mir.Goto:
		l.jump(l.frame, t.Target)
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
	ty, tested := l.scalarType(v.typ), l.bits(v)
	left := slices.Clone(l.OptionsOf(tested))
	for _, arm := range t.Cases {
		expected := term.Const(ty.Wrap(arm.Bits))
		condition := l.Simplify(term.Equal(tested, expected))
		switch {
		case condition == term.Zero || left != nil && !slices.Contains(left, expected):
			continue
		case condition.IsTrue() || len(left) == 1:
			l.jump(l.frame, arm.Target)
			return
		}
		left = slices.DeleteFunc(left, func(option *term.Term) bool { return option == expected })
		l.branch(condition, func() { l.jump(l.frame, arm.Target) })
	}
	l.jump(l.frame, t.Otherwise)
}

// assertion is a check that rustc inserts, known by the start of its message.
type assertion struct {
	prefix, reason string
	// optional is set if code generation drops the check unless overflow checks are on.
	optional bool
}

var assertions = []assertion{
	{"index out of bounds", "indexes out of bounds", false},
	{"attempt to divide", "divides by zero", false},
	{"attempt to calculate the remainder", "takes a remainder by zero", false},
	{"attempt to compute `{} / {}`", "overflows in a division", false},
	{"attempt to compute the remainder", "overflows in a remainder", false},
	{"attempt to compute `{} + {}`", "overflows in an addition", true},
	{"attempt to compute `{} - {}`", "overflows in a subtraction", true},
	{"attempt to compute `{} * {}`", "overflows in a multiplication", true},
	{"attempt to negate", "overflows in a negation", true},
	{"attempt to shift", "shifts by too many bits", true},
	{"", insertedCheck, false},
}

func assertionOf(t *mir.Assert) assertion {
	return assertions[slices.IndexFunc(assertions, func(a assertion) bool { return strings.HasPrefix(t.Message, a.prefix) })]
}

func (l *lowering) assert(t *mir.Assert) {
	condition, check := l.bits(l.operand(t.Cond)), assertionOf(t)
	if !t.Expected {
		condition = term.Not(condition)
	}
	if l.dropsBoundsChecks() && strings.HasPrefix(t.Message, "index out of bounds") {
		l.Defined(condition, check.reason)
	} else if !check.optional || l.overflowChecksRun() {
		l.Require(kernel.Panic, condition, check.reason)
	}
	l.jump(l.frame, t.Target)
}

// insertedCheck is the reason of any other assertion, such as a debug build's for a null or misaligned pointer.
const insertedCheck = "fails a check that the compiler inserts"
