package network

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

type kind uint8

// The constructors of [token] in theories/Spec/Tokens.v, which this file mirrors.
const (
	unknown kind = iota
	exactly
	size
	atLeast
	below
	sum
	best
	prefers
)

// token has its constructor's numbers as n and m, in order.
type token struct {
	kind kind
	held term.Type
	n, m number
	form form
}

type weighted struct{ mark, weight int64 }

type form []weighted

func numbered(n number) token { return token{kind: exactly, n: n} }

func (a token) equals(b token) bool {
	return a.kind == b.kind && a.held == b.held && a.n == b.n && a.m == b.m && slices.Equal(a.form, b.form)
}

func (a token) isFolded() bool { return a.kind == sum || a.kind == best }

// plus is f + sign * g.
func (f form) plus(sign int64, g form) form {
	all := make(form, 0, len(f)+len(g))
	for len(f)+len(g) > 0 {
		switch {
		case len(g) == 0 || len(f) > 0 && f[0].mark < g[0].mark:
			all, f = append(all, f[0]), f[1:]
		case len(f) == 0 || g[0].mark < f[0].mark:
			all, g = append(all, weighted{g[0].mark, sign * g[0].weight}), g[1:]
		default:
			if weight := f[0].weight + sign*g[0].weight; weight != 0 {
				all = append(all, weighted{f[0].mark, weight})
			}
			f, g = f[1:], g[1:]
		}
	}
	return all
}

// domain is the arguments of the section on tokens.
type domain struct {
	ty    term.Type
	rises bool
	Class
	varies bool
}

func (d domain) worst() number {
	if d.rises {
		return numberOf(term.Const(d.ty.Min()))
	}
	return numberOf(term.Sub(term.Const(d.ty.Limit()), term.One))
}

// ends are the values of a size token in the smallest block and in the largest.
func (d domain) ends(a token) (low, high number) {
	at := func(threads int64) number { return whole(threads).with(term.OpAdd, a.n).with(term.OpDiv, a.m) }
	return at(d.Low), at(d.High)
}

func (d domain) sized(shift, divisor number) token {
	a := token{kind: size, n: shift, m: divisor}
	if low, high := d.ends(a); low == high {
		return numbered(low)
	}
	return a
}

func (d domain) atLeast(threads number) token {
	if threads.wide != nil || threads.small <= d.Low || d.High < threads.small {
		return numbered(threads.with(term.OpAtMost, whole(d.Low)))
	}
	return token{kind: atLeast, n: threads}
}

func negate(a token) token {
	switch a.kind {
	case exactly:
		return numbered(truth(a.n.isZero()))
	case atLeast:
		return token{kind: below, n: a.n}
	case below:
		return token{kind: atLeast, n: a.n}
	case prefers:
		return token{kind: prefers, n: a.m, m: a.n}
	case unknown, size, sum, best:
	}
	return token{}
}

func (a token) isSum() bool { return a.kind == exactly || a.kind == sum }

func (d domain) asBest(a token) (ranks number, ok bool) {
	if a.kind == exactly {
		return number{}, a.n == d.worst()
	}
	return a.n, a.kind == best && a.held == d.ty
}

func (d domain) less(a, b token) token {
	switch {
	case a.kind == exactly && b.kind == size:
		return d.atLeast(a.n.with(term.OpAdd, whole(1)).with(term.OpMul, b.m).with(term.OpSub, b.n))
	case a.kind == size && b.kind == exactly:
		return negate(d.atLeast(b.n.with(term.OpMul, a.m).with(term.OpSub, a.n)))
	case a.kind != best && b.kind != best:
		return token{}
	}
	p, isLeft := d.asBest(a)
	q, isRight := d.asBest(b)
	if !d.rises {
		p, q = q, p
	}
	if isLeft && isRight {
		return token{kind: prefers, n: p, m: q}
	}
	return token{}
}

func both(a, b token) token {
	if a.kind != exactly {
		a, b = b, a
	}
	switch {
	case a.kind != exactly:
		return token{}
	case a.n.isZero():
		return a
	default:
		return negate(negate(b))
	}
}

func add(a, b token) token {
	if b.kind == size {
		a, b = b, a
	}
	switch {
	case a.kind == size && b.kind == exactly:
		return token{kind: size, n: b.n.with(term.OpMul, a.m).with(term.OpAdd, a.n), m: a.m}
	case a.isSum() && b.isSum():
		return token{kind: sum, held: term.Integer, n: a.n.with(term.OpAdd, b.n), form: a.form.plus(1, b.form)}
	default:
		return token{}
	}
}

func opposite(a token) token {
	if !a.isSum() {
		return token{}
	}
	return token{kind: a.kind, held: term.Integer, n: number{}.with(term.OpSub, a.n), form: form{}.plus(-1, a.form)}
}

func (d domain) operate(op term.Op, a, b token) token {
	switch code := op.Code; {
	case code == term.OpInitial || code == term.OpFloat:
	case a.kind == exactly && b.kind == exactly:
		if n, ok := compute(op, a.n, b.n); ok {
			return numbered(n)
		}
	case code == term.OpAdd:
		return add(a, b)
	case code == term.OpSub:
		return add(a, opposite(b))
	case code == term.OpDiv && a.kind == size && b.kind == exactly && b.n.big().Sign() > 0:
		return d.sized(a.n, a.m.with(term.OpMul, b.n))
	case code == term.OpMod && a.kind == sum && b.kind == exactly && b.n.big().Cmp(d.ty.Count()) == 0:
		return token{kind: sum, held: term.Integer, n: a.n, form: a.form}
	case code == term.OpBitLength && a.kind == size && a.m == whole(1) && a.n.wide == nil:
		if length := bits.Len64(uint64(max(0, d.Low+a.n.small))); length == bits.Len64(uint64(max(0, d.High+a.n.small))) {
			return numbered(whole(int64(length)))
		}
	case code == term.OpLess:
		return d.less(a, b)
	case code == term.OpAtMost:
		return negate(d.less(b, a))
	case code == term.OpNot:
		return negate(a)
	case code == term.OpAnd:
		return both(a, b)
	case code == term.OpOr:
		return negate(both(negate(a), negate(b)))
	}
	return token{}
}

func keeps(ty, other term.Type) bool {
	return other == term.Integer || other != term.Bool && ty.Size() <= other.Size()
}

func (d domain) cast(other term.Type, a token) token {
	switch a.kind {
	case exactly:
		return numbered(a.n.wrapped(other))
	case size:
		if low, high := d.ends(a); low.wrapped(other) != low || high.wrapped(other) != high {
			return token{}
		}
	case sum, best:
		if a.held = other; !keeps(d.ty, other) {
			return token{}
		}
	case unknown, atLeast, below, prefers:
	}
	return a
}

func fits(held term.Type, a token) bool {
	return held == term.Integer || a.kind == exactly && a.n.wrapped(held) == a.n || a.isFolded() && a.held == held
}

func (d domain) vanishes(threads int64, f form) bool {
	var total int64
	for _, entry := range f {
		total += entry.weight
	}
	return len(f) == 0 || d.varies && threads <= f[0].mark && total == 0
}

// ranksBelow has a bit for each of so many threads.
func ranksBelow(count int64) number {
	return numberOf(term.Const(new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), uint(max(count, 0))), big.NewInt(1))))
}

func (d domain) padded(threads int64, a, b token) token {
	most := floor(threads-1, d.Pace) * d.Pace
	if a.kind == sum && b.isSum() && fits(a.held, b) && a.n == b.n && d.vanishes(most, a.form.plus(-1, b.form)) {
		return a
	}
	p, isLeft := d.asBest(a)
	if q, isRight := d.asBest(b); isLeft && isRight && p.with(term.OpBitXor, q).with(term.OpBitAnd, ranksBelow(most)).isZero() {
		return token{kind: best, held: d.ty, n: p}
	}
	return token{}
}

func (d domain) choose(condition, yes, no token) token {
	switch {
	case yes.equals(no):
		return yes
	case condition.kind == atLeast:
		return d.padded(condition.n.small, yes, no)
	case condition.kind == below:
		return d.padded(condition.n.small, no, yes)
	case condition.kind == prefers:
		p, isLeft := d.asBest(yes)
		if q, isRight := d.asBest(no); isLeft && isRight && p == condition.m && q == condition.n {
			return token{kind: best, held: d.ty, n: p.with(term.OpBitOr, q)}
		}
	}
	return token{}
}

func (d domain) tokenOf(inputs, locals []token, t *term.Term) token {
	switch {
	case t.IsConst():
		return numbered(numberOf(t))
	case t.Kind == term.KindVar && t.Index < len(locals):
		return locals[t.Index]
	case t.Kind == term.KindInput && t.Index < len(inputs):
		return inputs[t.Index]
	case t.Kind != term.KindApply:
		return token{}
	}
	switch first := d.tokenOf(inputs, locals, t.Args[0]); {
	case !t.Is(term.OpIf):
		return d.operate(t.Op, first, d.tokenOf(inputs, locals, t.Args[1]))
	case first.kind != exactly:
		return d.choose(first, d.tokenOf(inputs, locals, t.Args[1]), d.tokenOf(inputs, locals, t.Args[2]))
	case first.n.isZero():
		return d.tokenOf(inputs, locals, t.Args[2])
	default:
		return d.tokenOf(inputs, locals, t.Args[1])
	}
}

func (d domain) narrowed(condition token, yes bool) domain {
	switch isSize := condition.kind == atLeast || condition.kind == below; {
	case isSize && yes == (condition.kind == atLeast):
		d.Low = max(d.Low, condition.n.small)
	case isSize:
		d.High = min(d.High, condition.n.small-1)
	}
	return d
}

// entry is a token, if the block has at least so many threads.
type entry struct {
	threads int64
	token
}

func (d domain) sure(e entry) token {
	if e.threads <= d.Low {
		return e.token
	}
	return token{}
}

func (d domain) merge(condition token, yes, no entry) entry {
	switch chosen := d.choose(condition, d.narrowed(condition, true).sure(yes), d.narrowed(condition, false).sure(no)); {
	case chosen.kind == unknown && condition.kind == atLeast:
		return entry{max(condition.n.small, yes.threads), yes.token}
	case chosen.kind == unknown && condition.kind == below:
		return entry{max(condition.n.small, no.threads), no.token}
	default:
		return entry{token: chosen}
	}
}
