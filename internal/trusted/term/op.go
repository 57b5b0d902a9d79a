package term

import (
	"fmt"
	"math/big"
	"slices"
)

// Code names an operator. theories/Trusted/Term.v gives the meanings.
type Code uint8

// The operators.
const (
	OpAdd Code = iota
	OpSub
	OpMul
	OpDiv  // rounds down; zero for a zero divisor
	OpMod  // has the divisor's sign; the dividend for a zero divisor
	OpQuot // rounds towards zero, as Rust's signed `/` does
	OpRem  // has the dividend's sign, as Rust's signed `%` does
	OpPow2 // zero for a negative exponent
	OpBitAnd
	OpBitOr
	OpBitXor
	OpCountOnes // zero for a negative number
	OpBitLength // zero for a negative number
	OpLess
	OpAtMost
	OpEqual
	OpNot
	OpAnd
	OpOr
	OpIf
	OpTable   // an entry of Op.Table; zero outside it
	OpInitial // the Op.Type at a byte offset of Op.Allocation, as the launch leaves it
	OpFloat   // Op.Float on bit patterns of Op.Format
)

var codeNames = [...]string{
	"Add", "Sub", "Mul", "Div", "Mod", "Quot", "Rem", "Pow2", "BitAnd", "BitOr", "BitXor", "CountOnes",
	"BitLength", "Less", "AtMost", "Equal", "Not", "And", "Or", "If", "Table", "Initial", "Float",
}

// String is the name of the function that builds such a term in Coq.
func (c Code) String() string { return codeNames[c] }

// Op is an operator with the parameters that its code needs.
type Op struct {
	Code       Code
	Type       Type
	Float      FloatOp
	Format     Format
	Allocation int
	Table      *Table
}

// Arity is the number of operands that op uses.
func (op Op) Arity() int {
	switch op.Code {
	case OpPow2, OpCountOnes, OpBitLength, OpNot, OpTable, OpInitial:
		return 1
	case OpIf:
		return 3
	case OpFloat:
		return op.Float.Arity()
	default:
		return 2
	}
}

func (op Op) hash() uint64 {
	hash := uint64(op.Code) | uint64(op.Type)<<8 | uint64(op.Float)<<16 | uint64(op.Format)<<24 | uint64(op.Allocation)<<32
	if op.Table != nil {
		hash ^= op.Table.hash
	}
	return hash
}

// Table is an interned list of constants.
type Table struct {
	Entries []*big.Int
	hash    uint64
}

var tables weakSet[Table]

func internTable(entries []*big.Int) *Table {
	hash := identity{value: fmt.Sprint(entries)}.hash()
	return tables.intern(hash, func(t *Table) bool {
		return slices.EqualFunc(t.Entries, entries, func(a, b *big.Int) bool { return a.Cmp(b) == 0 })
	}, func() *Table { return &Table{Entries: entries, hash: hash} })
}

// Add is a + b.
func Add(a, b *Term) *Term { return Apply(Op{Code: OpAdd}, a, b) }

// Sub is a - b.
func Sub(a, b *Term) *Term { return Apply(Op{Code: OpSub}, a, b) }

// Mul is a * b.
func Mul(a, b *Term) *Term { return Apply(Op{Code: OpMul}, a, b) }

// Div is a / b, rounded down.
func Div(a, b *Term) *Term { return Apply(Op{Code: OpDiv}, a, b) }

// Mod is the remainder of [Div].
func Mod(a, b *Term) *Term { return Apply(Op{Code: OpMod}, a, b) }

// Quot is a / b, rounded towards zero.
func Quot(a, b *Term) *Term { return Apply(Op{Code: OpQuot}, a, b) }

// Rem is the remainder of [Quot].
func Rem(a, b *Term) *Term { return Apply(Op{Code: OpRem}, a, b) }

// Pow2 is 2 to the power a.
func Pow2(a *Term) *Term { return Apply(Op{Code: OpPow2}, a) }

// BitAnd is a & b in two's complement.
func BitAnd(a, b *Term) *Term { return Apply(Op{Code: OpBitAnd}, a, b) }

// BitOr is a | b in two's complement.
func BitOr(a, b *Term) *Term { return Apply(Op{Code: OpBitOr}, a, b) }

// BitXor is a ^ b in two's complement.
func BitXor(a, b *Term) *Term { return Apply(Op{Code: OpBitXor}, a, b) }

// CountOnes is the number of set bits in a.
func CountOnes(a *Term) *Term { return Apply(Op{Code: OpCountOnes}, a) }

// BitLength is the number of bits that a needs.
func BitLength(a *Term) *Term { return Apply(Op{Code: OpBitLength}, a) }

// Less is a < b.
func Less(a, b *Term) *Term { return Apply(Op{Code: OpLess}, a, b) }

// AtMost is a <= b.
func AtMost(a, b *Term) *Term { return Apply(Op{Code: OpAtMost}, a, b) }

// Equal is a == b.
func Equal(a, b *Term) *Term { return Apply(Op{Code: OpEqual}, a, b) }

// Not holds when a is zero.
func Not(a *Term) *Term { return Apply(Op{Code: OpNot}, a) }

// And holds when a and b do.
func And(a, b *Term) *Term { return Apply(Op{Code: OpAnd}, a, b) }

// Or holds when a or b does.
func Or(a, b *Term) *Term { return Apply(Op{Code: OpOr}, a, b) }

// If is yes where condition holds, and no elsewhere.
func If(condition, yes, no *Term) *Term { return Apply(Op{Code: OpIf}, condition, yes, no) }

// Lookup is entries[index].
func Lookup(entries []*big.Int, index *Term) *Term {
	return Apply(Op{Code: OpTable, Table: internTable(entries)}, index)
}

// Initial is the value of type ty that the launch leaves at a byte offset of an allocation.
func Initial(allocation int, ty Type, offset *Term) *Term {
	return Apply(Op{Code: OpInitial, Allocation: allocation, Type: ty}, offset)
}

// Float is a floating-point operation.
func Float(op FloatOp, format Format, operands ...*Term) *Term {
	return Apply(Op{Code: OpFloat, Float: op, Format: format}, operands...)
}

// Implies holds unless a does and b does not.
func Implies(a, b *Term) *Term { return Or(Not(a), b) }

// Within is low <= a < limit.
func Within(low, a, limit *Term) *Term { return And(AtMost(low, a), Less(a, limit)) }

// Bit is bit number position of a.
func Bit(a, position *Term) *Term { return Mod(Div(a, Pow2(position)), Int(2)) }

// All holds when every condition does.
func All(conditions ...*Term) *Term { return chain(And, One, conditions) }

// Any holds when some condition does.
func Any(conditions ...*Term) *Term { return chain(Or, Zero, conditions) }

func chain(join func(a, b *Term) *Term, empty *Term, conditions []*Term) *Term {
	switch len(conditions) {
	case 0:
		return empty
	case 1:
		return conditions[0]
	default:
		return join(conditions[0], chain(join, empty, conditions[1:]))
	}
}
