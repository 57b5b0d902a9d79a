// Package contract reads what a user states about a kernel's launch. [Scan] finds the `//@`
// comments of a Rust file, [ParseConfig] reads a cuq.toml, and [Contract.Translate] turns the
// clauses into terms over the names that a [Scope] supplies.
//
// No proof covers this package, so a misread clause yields a theorem about the wrong launches. It
// never ignores or guesses: a mistake is an [*Error], and a clause that no term expresses is [NotBuilt].
package contract

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Contract holds one kernel's clauses. The zero Contract has none.
type Contract struct {
	Requires, Ensures []Condition
	MayAlias          []Alias
	Protocols         []Protocol
	Foreign           []Foreign
	// These are what `allow` can name.
	EarlyExit, SharedRefWrites, OrderedBlocks, NonTermination bool
}

// Condition is the parsed expression of a clause.
type Condition struct {
	// Text is the expression as written, on one line.
	Text string
	Span kernel.Span
	root *node
}

// Alias says that two pointers may point anywhere into one allocation.
type Alias struct {
	// First and Second are parameters or their fields: "src", "view.data", "pair.0", "rows[1]".
	First, Second string
	Span          kernel.Span
}

// Foreign says where a static of an `extern` block lies.
type Foreign struct {
	// Space is "shared" or "global".
	Name, Space string
	Span        kernel.Span
}

// Invariant is a hint for the loop that starts on LoopLine of its Span's file.
type Invariant struct {
	Condition
	LoopLine int
	// IsRank marks a `decreases`, whose expression is a number.
	IsRank bool
}

// Merge returns a contract with the clauses of all the given ones. It accepts nil, and never returns it.
func Merge(contracts ...*Contract) *Contract {
	all := &Contract{}
	for _, c := range contracts {
		if c == nil {
			continue
		}
		all.Requires = slices.Concat(all.Requires, c.Requires)
		all.Ensures = slices.Concat(all.Ensures, c.Ensures)
		all.MayAlias = slices.Concat(all.MayAlias, c.MayAlias)
		all.Protocols = slices.Concat(all.Protocols, c.Protocols)
		all.Foreign = slices.Concat(all.Foreign, c.Foreign)
		all.EarlyExit = all.EarlyExit || c.EarlyExit
		all.SharedRefWrites = all.SharedRefWrites || c.SharedRefWrites
		all.OrderedBlocks = all.OrderedBlocks || c.OrderedBlocks
		all.NonTermination = all.NonTermination || c.NonTermination
	}
	return all
}

// Requiring returns a contract with these preconditions, which stand in no file.
func Requiring(texts ...string) (*Contract, error) {
	c := &Contract{}
	for _, text := range texts {
		if err := c.add(requiresWord, text, lineSpan("a suggestion", 1)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Error is a mistake in a contract, which the user has to mend.
type Error struct {
	Span    kernel.Span
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s", e.Span, e.Message) }

func errorAt(span kernel.Span, format string, args ...any) error {
	return &Error{Span: span, Message: fmt.Sprintf(format, args...)}
}

func lineSpan(file string, line int) kernel.Span {
	return kernel.Span{File: file, Line: line, Column: 1, EndLine: line, EndColumn: 1}
}

// NotBuilt is a well-formed clause that no term expresses. While a `requires` is not built, a
// witness may break the contract, so no verdict about the kernel stands.
type NotBuilt struct {
	// Keyword is "requires", "ensures", "invariant" or "decreases".
	Keyword string
	Text    string
	Span    kernel.Span
	// Reason names what is missing: "`sum` is not supported here".
	Reason string
}

func (n *NotBuilt) Error() string {
	return fmt.Sprintf("%s: cannot check `%s %s`: %s", n.Span, n.Keyword, n.Text, n.Reason)
}
