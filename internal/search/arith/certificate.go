package arith

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Certificate is a tree of the constructors in theories/Checker/Arith.v.
type Certificate struct {
	rule     coq.Ident
	operands []*Certificate
	// A leaf without a rule is a numeral or a term.
	numeral coq.Term
	term    *term.Term
}

// Coq is c as a Coq [certificate]. It prints the terms inside c with printTerm.
func (c *Certificate) Coq(printTerm func(*term.Term) coq.Term) coq.Term {
	switch {
	case c.numeral != nil:
		return c.numeral
	case c.term != nil:
		return printTerm(c.term)
	}
	return coq.App(c.rule, coq.Map(c.operands, func(operand *Certificate) coq.Term { return operand.Coq(printTerm) })...)
}

// Size is the number of c's nodes.
func (c *Certificate) Size() int {
	size := 1
	for _, operand := range c.operands {
		size += operand.Size()
	}
	return size
}
