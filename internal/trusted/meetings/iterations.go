package meetings

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// radix joins the counts of nested loops into one number. No loop lasts for so many iterations.
var radix = term.Const(new(big.Int).Lsh(big.NewInt(1), 128))

// numberIterations has each aligned meeting say which iteration it is in, so that [out_of_turn] in
// theories/Trusted/Properties.v applies. It leaves out the loops that all threads go round alike on their way to it.
func numberIterations(k *kernel.Kernel, independent bool) {
	loops, counters := flow.Loops(k), map[*flow.Loop]int{}
	for _, c := range callsOf(k) {
		inside := func(l *flow.Loop) bool { return l.Contains[c.Block] }
		if c.Kind.AsksForSource() || !c.isAligned(independent) || !slices.ContainsFunc(loops, inside) {
			continue
		}
		apart := divergent(k, flow.SetOf(c.Block))
		for _, l := range loops {
			if !inside(l) || !apart[l.Header] {
				continue
			}
			if counters[l] == 0 {
				k.Locals = append(k.Locals, kernel.Local{Type: term.Integer})
				counters[l] = kernel.FirstLocal + len(k.Locals) - 1
			}
			if c.Source == term.Zero {
				c.Source = term.Var(counters[l])
			} else {
				c.Source = term.Add(term.Mul(radix, c.Source), term.Var(counters[l]))
			}
		}
		c.store(k)
	}
	for _, l := range loops {
		counter := counters[l]
		if counter == 0 {
			continue
		}
		prepend(k, l.Header, kernel.Assign{Target: counter, Value: term.Add(term.Var(counter), term.One)})
		// A loop starts at most once in each iteration of those around it.
		for _, outer := range loops {
			if outer != l && outer.Contains[l.Header] {
				prepend(k, outer.Header, kernel.Assign{Target: counter, Value: term.Zero})
			}
		}
	}
}

func prepend(k *kernel.Kernel, block int, instruction kernel.Instruction) {
	first := kernel.Statement{Instruction: instruction, Span: k.SpanAt(kernel.Site{Block: block})}
	k.Blocks[block].Statements = append([]kernel.Statement{first}, k.Blocks[block].Statements...)
}
