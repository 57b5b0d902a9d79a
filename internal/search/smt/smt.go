// Package smt asks z3 for values under which some terms hold. Start with [Solver.Solve].
//
// Nothing here is trusted. Floats are left uninterpreted and bit operations are cut to 64 bits, so
// a model is a guess that the caller has to try.
package smt

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/cuq-verifier/cuq/internal/trusted/process"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// MostSteps limits z3 in its own count, so that a loaded machine gets the same answer. Most models need only FewSteps.
	MostSteps, FewSteps = 3_000_000, 150_000
	// backstop ends the parts of z3 that do not count their steps.
	backstop = 5 * time.Second
)

// The errors of [Solver.Solve].
var (
	ErrUnsatisfiable = errors.New("the facts contradict each other")
	ErrUndecided     = errors.New("z3 found neither a model nor a contradiction")
	ErrTooSlow       = fmt.Errorf("%w in its time", ErrUndecided)
)

// Solver is the path of z3.
type Solver string

// Model gives values to the variables, the inputs and the reads of memory of some facts, to the
// offsets of those reads, and to any further terms that were asked for.
type Model map[*term.Term]*big.Int

// Solve finds a model of the facts, each of which holds if it is not zero.
func (s Solver) Solve(ctx context.Context, facts, wanted []*term.Term) (Model, error) {
	return s.SolveWithin(ctx, MostSteps, facts, wanted)
}

// SolveWithin is [Solver.Solve] in so many steps.
func (s Solver) SolveWithin(ctx context.Context, steps int, facts, wanted []*term.Term) (Model, error) {
	q := newQuery(facts, wanted)
	ctx, cancel := context.WithTimeout(ctx, backstop)
	defer cancel()
	command := process.Command(ctx, string(s), "-in", "-smt2", fmt.Sprint("rlimit=", steps))
	command.Stdin = strings.NewReader(q.text.String())
	// z3 fails on the request for values whenever it has no model, so only its output tells.
	output, _ := command.Output()
	switch verdict, rest, _ := strings.Cut(string(output), "\n"); strings.TrimSpace(verdict) {
	case "unsat":
		return nil, ErrUnsatisfiable
	case "sat":
		return q.read(rest)
	}
	if ctx.Err() != nil {
		return nil, ErrTooSlow
	}
	return nil, ErrUndecided
}

type reply struct {
	Values []struct {
		Name     string `parser:"'(' @Word"`
		Negative bool   `parser:"( '(' @'-'"`
		Digits   string `parser:"@Word ')' | @Word ) ')'"`
	} `parser:"'(' @@* ')'"`
}

var replyParser = participle.MustBuild[reply](participle.Elide("Space"), participle.Lexer(lexer.MustSimple([]lexer.SimpleRule{
	{Name: "Word", Pattern: `\w+`}, {Name: "Mark", Pattern: `[()-]`}, {Name: "Space", Pattern: `\s+`},
})))

func (q *query) read(text string) (Model, error) {
	parsed, err := replyParser.ParseString("z3", text)
	if err != nil || len(parsed.Values) != len(q.asked) {
		return nil, ErrUndecided
	}
	model := Model{}
	for i, entry := range parsed.Values {
		value, ok := new(big.Int).SetString(entry.Digits, 10)
		if !ok {
			return nil, ErrUndecided
		}
		if entry.Negative {
			value.Neg(value)
		}
		model[q.asked[i]] = value
	}
	return model, nil
}
