package refute

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// These keep a launch within what [check_launch] in theories/Replay/Preconditions.v accepts.
const (
	maxCases        = 40_000
	longestEstimate = 64
	// shortRange is the most instances that are quicker to evaluate than to estimate.
	shortRange = 256
)

// allows reports whether the contract allows a launch.
func (s *subject) allows(launch *kernel.Launch) bool {
	s.eval.Use(launch)
	return !slices.ContainsFunc(s.rules, func(r *rule) bool { return !s.obeys(launch, r) })
}

// obeys reports whether a rule holds of the launch that the evaluator uses.
func (s *subject) obeys(launch *kernel.Launch, r *rule) bool {
	return s.eachInstance(launch, r, func() bool { return s.eval.Holds(r.Body) })
}

// eachInstance gives a rule's binders each of their values, but for long ranges over which the rule
// surely holds. It fails if visit does, or if there are too many.
func (s *subject) eachInstance(launch *kernel.Launch, r *rule, visit func() bool) bool {
	if s.work += 2; len(r.Binders) == 0 {
		return visit()
	}
	w := sweep{subject: s, launch: launch, body: r.Body, visit: visit, left: maxCases, ranges: map[int]*progression{}}
	return w.bind(r.Binders)
}

// sweep goes through the instances of one quantified clause, halving ranges as Coq does.
type sweep struct {
	*subject
	launch *kernel.Launch
	body   *term.Term
	visit  func() bool
	left   int
	ranges map[int]*progression
}

func (w *sweep) bind(binders []kernel.Binder) bool {
	if len(binders) == 0 {
		return w.visit()
	}
	return w.cover(binders, w.eval.Eval(binders[0].Low), w.eval.Eval(binders[0].Limit))
}

func (w *sweep) cover(binders []kernel.Binder, low, limit *big.Int) bool {
	count, variable := difference(limit, low), binders[0].Var
	if count.Cmp(big.NewInt(shortRange)) > 0 {
		w.work += 200
		w.ranges[variable] = between(low, plus(limit, -1))
		if w.left -= 8; w.left < 0 || w.surely(binders[1:]) {
			return w.left >= 0
		}
		middle := midpoint(low, limit)
		return w.cover(binders, low, middle) && w.cover(binders, middle, limit)
	}
	for n := low; n.Cmp(limit) < 0; n = plus(n, 1) {
		w.work += 4
		if w.eval.SetVar(variable, n); len(binders) > 1 {
			w.ranges[variable] = exactly(n)
		}
		if w.left--; w.left < 0 || !w.bind(binders[1:]) {
			return false
		}
	}
	return true
}

func (w *sweep) surely(binders []kernel.Binder) bool {
	if len(binders) == 0 {
		return w.estimate(w.body).isTrue()
	}
	low, limit := w.estimate(binders[0].Low), w.estimate(binders[0].Limit)
	if low == nil || limit == nil {
		return false
	}
	w.ranges[binders[0].Var] = between(low.Low, plus(limit.High, -1))
	return limit.High.Cmp(low.Low) <= 0 || w.surely(binders[1:])
}

// progression is the numbers of an interval that differ from residue by a multiple of stride. Nil is any number.
type progression struct {
	interval.Interval
	stride, residue *big.Int
}

func exactly(n *big.Int) *progression { return &progression{interval.New(n, n), zero, n} }
func between(low, high *big.Int) *progression {
	return &progression{interval.New(low, high), one, zero}
}

func (p *progression) isTrue() bool  { return p != nil && !p.Has(zero) }
func (p *progression) isFalse() bool { return p != nil && p.Single() && p.Has(zero) }

func (p *progression) times(factor *big.Int) *progression {
	return &progression{interval.Spanning(product(factor, p.Low), product(factor, p.High)), product(factor, p.stride), product(factor, p.residue)}
}

func (p *progression) plus(q *progression) *progression {
	return &progression{p.Add(q.Interval), new(big.Int).GCD(nil, nil, p.stride, q.stride), sum(p.residue, q.residue)}
}

// estimate mirrors [estimate] in Coq, and must not be sharper.
func (w *sweep) estimate(t *term.Term) *progression {
	switch t.Kind {
	case term.KindVar:
		return w.ranges[t.Index]
	case term.KindConst, term.KindInput:
		return exactly(w.eval.Eval(t))
	case term.KindApply:
	}
	a, b, c := w.estimate(t.Args[0]), w.estimate(t.Args[1]), w.estimate(t.Args[2])
	switch {
	case t.Is(term.OpNot) || t.Is(term.OpAnd) || t.Is(term.OpOr):
		orAny := func(p *progression) interval.Interval { return cmp.Or(p, &progression{Interval: truths}).Interval }
		return decided(t.Op.Code, orAny(a), orAny(b))
	case t.Is(term.OpIf) && a.isTrue():
		return b
	case t.Is(term.OpIf) && a.isFalse():
		return c
	case a == nil || b == nil || c == nil || t.Is(term.OpIf):
		return nil
	case a.Single() && b.Single() && c.Single():
		return exactly(w.eval.Eval(term.Apply(t.Op, term.Const(a.Low), term.Const(b.Low), term.Const(c.Low))))
	case t.Is(term.OpInitial):
		return w.estimateCell(t.Op, a)
	default:
		return estimateBinary(t.Op.Code, a, b)
	}
}

func decided(code term.Code, a, b interval.Interval) *progression {
	outcome := decide(code, a, b)
	if outcome.Single() {
		return exactly(outcome.Low)
	}
	return between(zero, one)
}

func estimateBinary(code term.Code, a, b *progression) *progression {
	switch {
	case code == term.OpAdd:
		return a.plus(b)
	case code == term.OpSub:
		return a.plus(b.times(negate(one)))
	case code == term.OpMul && a.Single():
		return b.times(a.Low)
	case code == term.OpMul && b.Single():
		return a.times(b.Low)
	case code == term.OpDiv && b.Single() && b.Low.Sign() > 0:
		return between(new(big.Int).Div(a.Low, b.Low), new(big.Int).Div(a.High, b.Low))
	case code == term.OpMod && a.Natural() && a.High.Cmp(b.Low) < 0:
		return a
	case code == term.OpMod && b.Low.Sign() > 0:
		return between(zero, plus(b.High, -1))
	case code == term.OpLess || code == term.OpAtMost || code == term.OpEqual:
		return decided(code, a.Interval, b.Interval)
	default:
		return nil
	}
}

// estimateCell relies on this: away from the patches, one period of offsets gives every value.
func (w *sweep) estimateCell(op term.Op, offsets *progression) *progression {
	var contents kernel.Contents
	if op.Allocation <= len(w.launch.Contents) {
		contents = w.launch.Contents[op.Allocation-1]
	}
	touched := interval.New(offsets.Low, plus(offsets.High, int64(op.Type.Size())))
	isPatched := slices.ContainsFunc(contents.Patches, func(p kernel.Patch) bool {
		return !touched.Meet(interval.New(big.NewInt(p.Offset), big.NewInt(p.Offset+int64(len(p.Bytes))))).Empty()
	})
	period := int64(max(1, len(contents.Pattern)))
	if isPatched || period > longestEstimate {
		return nil
	}
	plain := kernel.Launch{Contents: []kernel.Contents{{Pattern: contents.Pattern}}}
	values := make([]*big.Int, period)
	for step := range period {
		offset := sum(offsets.residue, product(big.NewInt(step), offsets.stride))
		values[step] = plain.Initial(1, offset.Mod(offset, big.NewInt(period)).Int64(), op.Type)
	}
	return between(interval.Spanning(values...).Low, interval.Spanning(values...).High)
}
