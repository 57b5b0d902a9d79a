package validate

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/simplify"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Rescale has each local in scales count in units of its scale, which has to divide all its values.
func (s *Session) Rescale(scales map[int]*big.Int) {
	k, scaled := s.checked, map[*term.Term]*term.Term{}
	for local, scale := range scales {
		s.require(local >= kernel.FirstLocal && k.Type(local) == term.Integer, "a local that wraps is scaled")
		if scale.Cmp(term.One.Value) > 0 {
			scaled[term.Var(local)] = term.Mul(term.Const(scale), term.Var(local))
		}
	}
	if len(scaled) == 0 {
		return
	}
	k.EachInstruction(func(instruction kernel.Instruction) {
		for _, element := range kernel.Elements(instruction) {
			s.require(scales[element] == nil, "an array is scaled")
		}
		if target, _ := kernel.Target(instruction); scales[target] != nil {
			s.require(Divisor(instruction, scales).Cmp(scales[target]) == 0, "a scale does not divide a value")
		}
	})
	k.MapTerms(func(t *term.Term) *term.Term { return t.Replace(scaled) })
	for _, block := range k.Blocks {
		for i, statement := range block.Statements {
			if in, ok := statement.Instruction.(kernel.Assign); ok && scaled[term.Var(in.Target)] != nil {
				in.Value = simplify.Term(k, term.Div(in.Value, term.Const(scales[in.Target])))
				block.Statements[i].Instruction = in
			}
		}
	}
	s.refresh()
}

// Divisor divides both the scale of an instruction's target and the value that it puts there.
func Divisor(instruction kernel.Instruction, scales map[int]*big.Int) *big.Int {
	if in, ok := instruction.(kernel.Assign); ok {
		return new(big.Int).GCD(nil, nil, scales[in.Target], simplify.Factor(in.Value, scales))
	}
	return term.One.Value
}
