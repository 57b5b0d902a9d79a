// Package litmus decides PTX litmus tests. [Parse] reads one, and [Decide] lists its candidate
// executions and has Coq evaluate the model of theories/PTX on them.
//
// No proof covers this package. It knows what instructions compute, which barriers meet, that
// coherence and Fence-SC order follow a thread's own program order, and which turns of a loop add no outcome.
package litmus

import "fmt"

// Quantifier says what a test claims of its condition.
type Quantifier string

// The quantifiers.
const (
	Exists    Quantifier = "exists"
	NotExists Quantifier = "~exists"
	ForAll    Quantifier = "forall"
)

// Test is a parsed litmus test.
type Test struct {
	File, Name string
	Quantifier Quantifier
	// Condition is the condition as written, on one line.
	Condition string

	threads []*thread
	// locations are in order of first mention, and initial has their values.
	locations []string
	initial   []int32
	condition *condition
}

// SyntaxError is a place where a file is no litmus test.
type SyntaxError struct {
	File    string
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

// Unsupported says why a test has no answer. Line is 0 if no one line is the cause.
type Unsupported struct {
	Line   int
	Reason string
}

func (u *Unsupported) Error() string {
	if u.Line == 0 {
		return u.Reason
	}
	return fmt.Sprintf("line %d: %s", u.Line, u.Reason)
}

type thread struct {
	number, cta, gpu int
	registers        map[string]int32
	code             []*instruction
	labels           map[string]int
}

type opcode int

const (
	opLoad opcode = iota
	opStore
	opAtom
	opRed
	opFence
	opSync
	opArrive
	opCompute
	opJump
)

// instruction is decoded. A field that does not apply to its opcode is zero.
type instruction struct {
	opcode opcode
	line   int
	text   string
	// semantics and scope are spelled as in PTX.
	semantics, scope string
	// function names an entry of [functions]: an update, a computation, or a jump's test.
	function string
	result   string
	location int
	operands []operand
	label    string
}

// operand is a register or, if it names none, a number.
type operand struct {
	register string
	number   int32
}

// condition is a connective over parts, or else a comparison of two terms.
type condition struct {
	connective  connective
	parts       []*condition
	left, right finalTerm
}

type connective int

const (
	equality connective = iota
	negation
	conjunction
	disjunction
)

// finalTerm is a thread's register, a location, or a number.
type finalTerm struct {
	thread   *thread
	location *int
	operand
}

// terms lists what the condition compares.
func (c *condition) terms() []finalTerm {
	if c.connective == equality {
		return []finalTerm{c.left, c.right}
	}
	var all []finalTerm
	for _, part := range c.parts {
		all = append(all, part.terms()...)
	}
	return all
}

// evaluate reports the condition's truth, if the values known so far settle it.
func (c *condition) evaluate(value func(finalTerm) (int32, bool)) (truth, settled bool) {
	switch c.connective {
	case equality:
		left, leftKnown := value(c.left)
		right, rightKnown := value(c.right)
		return left == right, leftKnown && rightKnown
	case negation:
		truth, settled = c.parts[0].evaluate(value)
		return !truth, settled
	default:
		decisive, all := c.connective == disjunction, true
		for _, part := range c.parts {
			truth, settled := part.evaluate(value)
			if settled && truth == decisive {
				return decisive, true
			}
			all = all && settled
		}
		return !decisive, all
	}
}
