package tidy

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func gcd(a, b *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, a, b) }

// factor returns a number that divides t, if each local in scales is a multiple of its scale.
// It is zero only if t is.
func factor(t *term.Term, scales map[int]*big.Int) *big.Int {
	switch {
	case t.IsConst():
		return new(big.Int).Abs(t.Value)
	case t.Kind == term.KindVar && scales[t.Index] != nil:
		return scales[t.Index]
	case t.Is(term.OpAdd), t.Is(term.OpSub):
		return gcd(factor(t.Args[0], scales), factor(t.Args[1], scales))
	case t.Is(term.OpIf):
		return gcd(factor(t.Args[1], scales), factor(t.Args[2], scales))
	case t.Is(term.OpMul):
		return new(big.Int).Mul(factor(t.Args[0], scales), factor(t.Args[1], scales))
	default:
		return one
	}
}

// residue returns a number that t equals modulo a positive modulus, or nil if it finds none.
func residue(t *term.Term, modulus *big.Int) *big.Int {
	a, b := t.Args[0], t.Args[1]
	switch {
	case t.IsConst():
		return t.Value
	case new(big.Int).Mod(factor(t, nil), modulus).Sign() == 0:
		return new(big.Int)
	case t.Is(term.OpAdd), t.Is(term.OpSub):
		if x, y := residue(a, modulus), residue(b, modulus); x != nil && y != nil {
			return term.Apply(t.Op, term.Const(x), term.Const(y)).Value
		}
	case t.Is(term.OpMul) && a.IsConst():
		if rest := residue(b, new(big.Int).Div(modulus, gcd(a.Value, modulus))); rest != nil {
			return new(big.Int).Mul(a.Value, rest)
		}
	}
	return nil
}

// divide returns t / divisor, for a positive divisor of t's [factor].
func (f *facts) divide(t *term.Term, divisor *big.Int) *term.Term {
	a, b, c := t.Args[0], t.Args[1], t.Args[2]
	switch {
	case divisor.Cmp(one) == 0:
		return t
	case t.Is(term.OpAdd), t.Is(term.OpSub):
		return f.reduce(term.Apply(t.Op, f.divide(a, divisor), f.divide(b, divisor)))
	case t.Is(term.OpIf):
		return term.If(a, f.divide(b, divisor), f.divide(c, divisor))
	case t.Is(term.OpMul) && factor(t, nil).Sign() == 0:
		return term.Zero
	case t.Is(term.OpMul):
		share := gcd(factor(a, nil), divisor)
		return f.reduce(term.Mul(f.divide(a, share), f.divide(b, new(big.Int).Div(divisor, share))))
	default:
		return term.Div(t, term.Const(divisor))
	}
}

// rescale makes a byte offset that moves by whole elements count elements, so that no proof needs
// an invariant for its alignment.
func rescale(k *kernel.Kernel) {
	scales := findScales(k)
	scaled := map[*term.Term]*term.Term{}
	for local, scale := range scales {
		if scale.Cmp(one) > 0 {
			scaled[term.Var(local)] = term.Mul(term.Const(scale), term.Var(local))
		}
	}
	mapTerms(k, func(t *term.Term) *term.Term { return t.Replace(scaled) })
	for _, block := range k.Blocks {
		for i, statement := range block.Statements {
			if in, ok := statement.Instruction.(kernel.Assign); ok && scaled[term.Var(in.Target)] != nil {
				in.Value = Simplify(k, term.Div(in.Value, term.Const(scales[in.Target])))
				block.Statements[i].Instruction = in
			}
		}
	}
}

// findScales gives each Integer local a number that divides all its values.
func findScales(k *kernel.Kernel) map[int]*big.Int {
	scales, inArrays := map[int]*big.Int{}, arrayLocals(k)
	eachInstruction(k, func(instruction kernel.Instruction) {
		if local, ok := kernel.Target(instruction); ok && k.Type(local) == term.Integer && !inArrays[local] && !isTag(k, local) {
			scales[local] = new(big.Int)
		}
	})
	for changed := true; changed; {
		changed = false
		eachInstruction(k, func(instruction kernel.Instruction) {
			local, _ := kernel.Target(instruction)
			if scales[local] == nil {
				return
			}
			scale := one
			if in, ok := instruction.(kernel.Assign); ok {
				scale = gcd(scales[local], factor(in.Value, scales))
			}
			changed = changed || scale.Cmp(scales[local]) != 0
			scales[local] = scale
		})
	}
	return scales
}
