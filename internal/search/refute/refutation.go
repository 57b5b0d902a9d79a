package refute

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/smt"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// Options say what a search may use.
type Options struct {
	// Solver is the path of z3. Without one, only concrete runs are tried.
	Solver smt.Solver
	// Suspicions tell the solver where to look.
	Suspicions []kernel.Suspicion
}

// Refutation is a witness against the property Witness.Fault, with what a report says of it.
type Refutation struct {
	Witness     kernel.Witness
	Explanation Explanation
	// RestsOn is set if the fault depends on a made-up value. It then refutes the model and maybe not
	// the kernel, has no explanation, and is only returned where no other was found.
	RestsOn *Guess
}

// Guess is a value that a run made up, since cuq does not compute it.
type Guess struct {
	// What is a noun phrase: "the result of `ex2`".
	What string
	Span kernel.Span
}

// Explanation tells a witness in the terms of the user's source.
type Explanation struct {
	// Headline makes sense alone: "two threads of `shift` reach `a[1]` in no fixed order".
	Headline string
	// Labels are in the order of the execution. Exactly one is primary.
	Labels   []Label
	Launch   LaunchSummary
	Timeline Timeline
	// Help says what to try, with a line for each sentence.
	Help Advice
	// Remedy is a precondition under which sampling shows no such fault, or nil. Nothing has proved that.
	Remedy *kernel.Clause
}

// OfferRemedy adds it to the help.
func (e *Explanation) OfferRemedy() {
	e.Help = e.Help.and("if every caller meets it, add `//@ requires ", e.Remedy.Text, "`")
}

// Label says what happens at a place in the source: "thread 1 of block 0 writes a[1]".
type Label struct {
	Span kernel.Span
	Text string
	// Primary marks the faulty step.
	Primary bool
}

// LaunchSummary is a launch as its caller would write it.
type LaunchSummary struct {
	Grid, Block [3]int64
	// DynamicShared is in bytes.
	DynamicShared int64
	Arguments     []Argument
}

// Argument is a parameter or a fact about one: "n" and "3", "a" and "[0, 7]", "a.len()" and "4096", "a[9]" and "1".
type Argument struct{ Name, Value string }

// String is the launch on one line: "grid (1, 1, 1), block (2, 1, 1), a = [0, 0, 0]".
func (s LaunchSummary) String() string {
	parts := []string{"grid " + kernel.Triple(s.Grid), "block " + kernel.Triple(s.Block)}
	if s.DynamicShared != 0 {
		parts = append(parts, fmt.Sprint("dynamic_shared = ", s.DynamicShared))
	}
	for _, argument := range s.Arguments {
		parts = append(parts, argument.Name+" = "+argument.Value)
	}
	return strings.Join(parts, ", ")
}

// ErrNoLaunch says that the search found no launch for a contract, though there may be one.
var ErrNoLaunch = errors.New("found no launch that satisfies the contract")

// Unsatisfiable is the error for a contract that no launch satisfies.
type Unsatisfiable struct {
	// Clauses contradict each other or the hardware's limits. The user's come before implicit ones.
	Clauses []kernel.Clause
}

func (u *Unsatisfiable) Error() string {
	var texts []string
	for _, clause := range u.Clauses {
		if clause.Text != "" {
			texts = lists.AppendNew(texts, "`"+clause.Text+"`")
		}
	}
	if len(texts) == 0 {
		return "no launch satisfies the contract"
	}
	return "no launch satisfies " + strings.Join(texts, " together with ")
}
