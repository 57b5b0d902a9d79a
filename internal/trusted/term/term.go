// Package term mirrors theories/Trusted/Term.v: expressions over mathematical integers, which serve
// as a kernel's operands, a contract's clauses and a proof's formulas. A term used as a condition
// holds when it is not zero.
//
// Terms are immutable and interned, so == compares their structure.
package term

import (
	"hash/fnv"
	"math/big"
)

// Kind tells the four shapes of a term apart.
type Kind uint8

// The shapes of a term.
const (
	KindConst Kind = iota // Value
	KindVar               // Index: a thread's local, a bound variable, or a proof's symbol
	KindInput             // Index: a number that the launch fixes for all threads
	KindApply             // Op over Args; the operands that Op does not use are zero
)

// Term is one node of an expression. Its fields are read-only.
type Term struct {
	Kind  Kind
	Value *big.Int
	Index int
	Op    Op
	Args  [3]*Term
	// Hash depends on the structure alone, so it orders terms alike in every run.
	Hash uint64
}

type identity struct {
	kind  Kind
	value string
	index int
	op    Op
	args  [3]*Term
}

var interned weakSet[Term]

// intern takes the number of a constant, whose digits are in id, and else nil.
func intern(id identity, value *big.Int) *Term {
	hash := id.hash()
	return interned.intern(hash, func(t *Term) bool {
		return t.Kind == id.kind && t.Index == id.index && t.Op == id.op && t.Args == id.args && (value == nil || t.Value.Cmp(value) == 0)
	}, func() *Term {
		t := &Term{Kind: id.kind, Index: id.index, Op: id.op, Args: id.args, Hash: hash}
		if value != nil {
			t.Value = new(big.Int).Set(value)
		}
		return t
	})
}

func (id identity) hash() uint64 {
	text := fnv.New64a()
	_, _ = text.Write([]byte(id.value))
	hash := text.Sum64()
	mix := func(word uint64) {
		hash = (hash ^ word) * 0x9e3779b97f4a7c15
		hash ^= hash >> 29
	}
	mix(uint64(id.kind))
	mix(uint64(id.index))
	if id.kind == KindApply {
		mix(id.op.hash())
		for _, arg := range id.args {
			mix(arg.Hash)
		}
	}
	return hash
}

// Zero and One double as the conditions false and true.
var (
	Zero = Int(0)
	One  = Int(1)
)

// smallNumbers spares the commonest constants, indices and sizes, their lookup.
var smallNumbers = func() (all [257]*Term) {
	for n := range all {
		all[n] = number(big.NewInt(int64(n)))
	}
	return all
}()

func number(n *big.Int) *Term { return intern(identity{kind: KindConst, value: n.Text(16)}, n) }

// Const is the number n.
func Const(n *big.Int) *Term {
	if n.IsUint64() && n.Uint64() < uint64(len(smallNumbers)) {
		return smallNumbers[n.Uint64()]
	}
	return number(n)
}

// Int is the number n.
func Int[N int | int64](n N) *Term {
	if 0 <= n && int64(n) < int64(len(smallNumbers)) {
		return smallNumbers[n]
	}
	return number(big.NewInt(int64(n)))
}

// Truth is One or Zero.
func Truth(holds bool) *Term {
	if holds {
		return One
	}
	return Zero
}

// Var is the variable with this index, which counts from 1.
func Var(index int) *Term { return intern(identity{kind: KindVar, index: index}, nil) }

// Input is the launch's input with this index, which counts from 1.
func Input(index int) *Term { return intern(identity{kind: KindInput, index: index}, nil) }

// Apply applies op and folds constants exactly as [fold] in theories/Lib/Substitution.v does.
// Certificates are checked against the terms that Coq builds, so it must simplify no further.
func Apply(op Op, operands ...*Term) *Term {
	args := [3]*Term{Zero, Zero, Zero}
	copy(args[:], operands)
	a, b, c := args[0], args[1], args[2]
	switch {
	case op.Code == OpIf && a.IsTrue():
		return b
	case op.Code == OpIf && a == Zero:
		return c
	case op.Code == OpAnd && (a == Zero || b == Zero):
		return Zero
	case op.Code == OpOr && (a.IsTrue() || b.IsTrue()):
		return One
	case a.IsConst() && b.IsConst() && c.IsConst() && op.Code != OpFloat && op.Code != OpInitial:
		return Const(op.compute(a.Value, b.Value, c.Value))
	}
	return intern(identity{kind: KindApply, op: op, args: args}, nil)
}

// IsConst reports whether t is a number.
func (t *Term) IsConst() bool { return t.Kind == KindConst }

// IsTrue reports whether t is a number other than zero.
func (t *Term) IsTrue() bool { return t.IsConst() && t != Zero }

// Is reports whether t applies the operator with this code.
func (t *Term) Is(code Code) bool { return t.Kind == KindApply && t.Op.Code == code }

// Small returns t's value if t is a number that fits an int.
func (t *Term) Small() (int, bool) {
	if !t.IsConst() || !t.Value.IsInt64() {
		return 0, false
	}
	return int(t.Value.Int64()), true
}

// Walk visits each distinct subterm of t once, operands first.
func (t *Term) Walk(visit func(*Term)) {
	seen := map[*Term]bool{}
	var walk func(*Term)
	walk = func(t *Term) {
		if seen[t] {
			return
		}
		seen[t] = true
		if t.Kind == KindApply {
			for _, arg := range t.Args[:t.Op.Arity()] {
				walk(arg)
			}
		}
		visit(t)
	}
	walk(t)
}

// Vars lists the indices of t's variables, in the order of their first occurrence.
func (t *Term) Vars() []int {
	var indices []int
	t.Walk(func(sub *Term) {
		if sub.Kind == KindVar {
			indices = append(indices, sub.Index)
		}
	})
	return indices
}

// Rewrite rebuilds t from its leaves up, and passes each rebuilt node through change.
func (t *Term) Rewrite(change func(*Term) *Term) *Term {
	done := map[*Term]*Term{}
	var rewrite func(*Term) *Term
	rewrite = func(t *Term) *Term {
		if t.IsConst() {
			return t
		}
		if result, ok := done[t]; ok {
			return result
		}
		rebuilt := t
		if t.Kind == KindApply {
			if args := [3]*Term{rewrite(t.Args[0]), rewrite(t.Args[1]), rewrite(t.Args[2])}; args != t.Args {
				rebuilt = Apply(t.Op, args[:]...)
			}
		}
		done[t] = change(rebuilt)
		return done[t]
	}
	return rewrite(t)
}

// Substitute replaces each variable and input for which leaf returns a term.
func (t *Term) Substitute(leaf func(*Term) *Term) *Term {
	replacements := map[*Term]*Term{}
	t.Walk(func(sub *Term) {
		if sub.Kind == KindVar || sub.Kind == KindInput {
			if replacement := leaf(sub); replacement != nil {
				replacements[sub] = replacement
			}
		}
	})
	return t.Replace(replacements)
}

// Replace swaps the given subterms, all at once, and does not look inside their replacements.
func (t *Term) Replace(replacements map[*Term]*Term) *Term {
	if len(replacements) == 0 {
		return t
	}
	done := map[*Term]*Term{}
	var replace func(*Term) *Term
	replace = func(t *Term) *Term {
		if replacement, ok := replacements[t]; ok {
			return replacement
		}
		if t.Kind != KindApply {
			return t
		}
		if _, ok := done[t]; !ok {
			done[t] = Apply(t.Op, replace(t.Args[0]), replace(t.Args[1]), replace(t.Args[2]))
		}
		return done[t]
	}
	return replace(t)
}

// Size is the number of t's distinct subterms.
func (t *Term) Size() int {
	count := 0
	t.Walk(func(*Term) { count++ })
	return count
}
