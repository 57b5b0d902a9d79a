package prove

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/ranges"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// A mask, a swizzle or a reversal of bits is a function of a few small numbers. Laws describe it badly, so the
// search computes it everywhere, and goes on with a summary: linear bounds and, if there is one, its inverse.

const (
	// maxPoints limits the values of a summary's operands together, and the entries of its inverse.
	maxPoints = 8192
	// maxSummaries limits the terms that one goal has summarised.
	maxSummaries = 10
	// manyDigits is the number of quotients and remainders from which a term is better computed than reasoned about.
	manyDigits = 12
)

func isBitwise(t *term.Term) bool {
	switch {
	case t.Is(term.OpBitAnd), t.Is(term.OpBitOr), t.Is(term.OpBitXor):
		return !t.Args[0].IsConst() && !t.Args[1].IsConst() || !t.Is(term.OpBitAnd)
	default:
		return t.Is(term.OpPow2) || t.Is(term.OpCountOnes) || t.Is(term.OpBitLength)
	}
}

func isIrregular(t *term.Term) bool {
	atoms := arith.Atoms(t)
	return slices.ContainsFunc(atoms, isBitwise) || len(atoms) > manyDigits &&
		len(lists.Filter(atoms, func(atom *term.Term) bool { return atom.Is(term.OpMod) && atom.Args[1] == term.Int(2) })) > manyDigits/2
}

// byComputation proves a claim from summaries of its irregular parts. Laws come first, until they have failed on one.
func (s *solver) byComputation(hypotheses []outline.Hypothesis, claim *term.Term, effort arith.Effort) *outline.Evidence {
	found := s.summariesUnder(hypotheses)
	about := []*term.Term{claim}
	for _, h := range slices.Backward(hypotheses) {
		if effort == arith.Full && (h.Origin == outline.Condition || h.Origin == outline.Asserted) {
			about = append(about, h.Term)
		}
	}
	if about = lists.Filter(about, found.isIrregular); len(about) == 0 {
		return nil
	}
	if !slices.ContainsFunc(arith.Atoms(claim), func(atom *term.Term) bool { return s.beyondLaws[atom] }) {
		if why := s.from(hypotheses, claim, arith.Normal); why != nil {
			return why
		}
	}
	conditions := append(conjuncts(term.Not(claim)), s.conditionsIn(hypotheses)...)
	if found.known = rangesUnder(conditions); found.known == nil {
		return nil
	}
	for _, t := range about {
		found.visit(t)
	}
	why := found.prove(hypotheses, claim, effort)
	if why == nil && found.refute(conjuncts(term.Not(claim)), conditions) {
		why = found.prove(hypotheses, claim, effort)
	}
	for _, atom := range lists.Filter(arith.Atoms(claim), found.isIrregular) {
		s.beyondLaws[atom] = why != nil
	}
	return why
}

func (s *summaries) prove(hypotheses []outline.Hypothesis, claim *term.Term, effort arith.Effort) *outline.Evidence {
	if len(s.instances) == 0 {
		return nil
	}
	return s.from(slices.Concat(s.instances, hypotheses), claim, effort)
}

// rangesUnder is nil if the conditions cannot all hold.
func rangesUnder(conditions []*term.Term) ranges.Known {
	inequalities := lists.Filter(conditions, func(t *term.Term) bool { return t.Is(term.OpLess) || t.Is(term.OpAtMost) })
	for i, condition := range inequalities {
		inequalities[i] = balanced(condition)
	}
	known, _ := ranges.Given(inequalities)
	return known
}

// refute tries all values of the symbols in the irregular parts of a denial, but for those that its equations give.
// If none meets the conditions, the lemma that says so takes the place of the summaries.
func (s *summaries) refute(denial, conditions []*term.Term) bool {
	var leaves []*term.Term
	for _, part := range lists.Filter(denial, s.isIrregular) {
		leaves = lists.AppendNew(leaves, lists.Filter(arith.Atoms(part), func(atom *term.Term) bool { return atom.Kind != term.KindApply })...)
	}
	n, given := &enumeration{definitions: maps.Clone(s.names)}, []*term.Term(nil)
	for _, equation := range lists.Filter(conditions, func(t *term.Term) bool { return t.Is(term.OpEqual) }) {
		if leaf, value := solvedFor(equation); slices.Contains(leaves, leaf) && n.definitions[leaf] == nil && !slices.Contains(given, leaf) {
			n.definitions[leaf], given = value, append(given, arith.Atoms(value)...)
		}
	}
	free := lists.Filter(leaves, func(leaf *term.Term) bool { return n.definitions[leaf] == nil })
	if len(leaves) == 0 || s.points(free...) > maxPoints {
		return false
	}
	for _, leaf := range free {
		n.over(leaf, term.Const(s.known.Of(leaf).Low), term.Add(term.Const(s.known.Of(leaf).High), term.One))
	}
	var opaque []*term.Term
	for _, condition := range slices.Backward(lists.AppendNew(nil, conditions...)) {
		if n.decides(condition) && !condition.IsConst() {
			n.provided(condition)
			opaque = append(opaque, lists.Filter(arith.Atoms(condition), isIrregular)...)
		}
	}
	if !n.each(func([]int64) bool { return false }) {
		return false
	}
	h := s.instance(s.state(n), n.subjects)
	s.instances, s.summarised[h.Term] = []outline.Hypothesis{h}, opaque
	return true
}

// solvedFor finds the one symbol that stands alone in an equation, and its value.
func solvedFor(equation *term.Term) (leaf, value *term.Term) {
	for side, other := range []int{1, 0} {
		p := arith.Normalize(equation.Args[side])
		if all := p.Monomials(); len(all) == 1 && len(all[0].Atoms) == 1 && all[0].Atoms[0].Kind != term.KindApply && p.Constant().Sign() == 0 &&
			!slices.Contains(arith.Atoms(equation.Args[other]), all[0].Atoms[0]) {
			return all[0].Atoms[0], normal(term.Div(equation.Args[other], term.Const(all[0].Coefficient)))
		}
	}
	return nil, nil
}

// balanced writes an inequality with no negative coefficient.
func balanced(inequality *term.Term) *term.Term {
	room := arith.Normalize(term.Sub(inequality.Args[1], inequality.Args[0]))
	less, more := term.Zero, term.Const(room.Constant())
	for _, m := range room.Monomials() {
		if m.Coefficient.Sign() > 0 {
			more = term.Add(more, m.Term())
		} else {
			less = term.Add(less, arith.Monomial{Coefficient: new(big.Int).Neg(m.Coefficient), Atoms: m.Atoms}.Term())
		}
	}
	return term.Apply(inequality.Op, less, more)
}

// summaries gathers those of one goal.
type summaries struct {
	*solver
	names     map[*term.Term]*term.Term
	known     ranges.Known
	seen      map[*term.Term]bool
	instances []outline.Hypothesis
	// equals has the regular terms that some summarised ones turn out to be.
	equals map[*term.Term]*term.Term
}

func (s *solver) summariesUnder(hypotheses []outline.Hypothesis) *summaries {
	return &summaries{solver: s, names: definitionsIn(hypotheses), seen: map[*term.Term]bool{}, equals: map[*term.Term]*term.Term{}}
}

// regularised is t with regular terms for the irregular ones that equal such, which p learns.
func (e *explorer) regularised(p *path, t *term.Term) *term.Term {
	if !isIrregular(t) {
		return t
	}
	hypotheses := p.Goal(t).Hypotheses()
	found, shown := e.solver.summariesUnder(hypotheses), map[*term.Term]*term.Term{}
	if found.known = rangesUnder(e.solver.conditionsIn(hypotheses)); found.known == nil {
		return t
	}
	for _, atom := range slices.Backward(lists.Filter(arith.Atoms(t), isIrregular)) {
		found.instances = nil
		if !slices.Contains(arith.Atoms(t.Replace(shown)), atom) || atom.Is(term.OpIf) || !isIndex(atom) || !found.summarise(atom) || found.equals[atom] == nil {
			continue
		}
		same := term.Equal(atom, found.equals[atom])
		if why := found.prove(lists.Filter(hypotheses, func(h outline.Hypothesis) bool { return !isIrregular(h.Term) }), same, arith.Normal); why != nil {
			p.move(outline.Have{Fact: same, Why: why})
			p.Assume(same, outline.Checked)
			shown[atom] = found.equals[atom]
		}
	}
	return t.Replace(shown)
}

func (s *solver) conditionsIn(hypotheses []outline.Hypothesis) (all []*term.Term) {
	for _, h := range slices.Concat(s.contract.plain, hypotheses) {
		all = append(all, conjuncts(h.Term)...)
	}
	return all
}

// spelt is t without the names of long terms.
func (s *summaries) spelt(t *term.Term) *term.Term {
	if longer := t.Replace(s.names); longer != t {
		return s.spelt(longer)
	}
	return t
}

func (s *summaries) isIrregular(t *term.Term) bool { return isIrregular(s.spelt(t)) }

// visit summarises the outermost parts that it can. Those in their operands come first.
func (s *summaries) visit(t *term.Term) {
	if s.seen[t] || !s.isIrregular(t) || len(s.instances) >= maxSummaries {
		return
	}
	s.seen[t] = true
	switch {
	case t.Kind == term.KindVar:
		if !s.summarise(t) {
			s.visit(s.names[t])
		}
	case t.Is(term.OpAdd), t.Is(term.OpSub), t.Is(term.OpMul):
		if part := s.irregularPart(t); part != nil && s.summarise(part) {
			return
		}
	case slices.Contains(arith.Atoms(t), t) && !t.Is(term.OpIf) && !t.Is(term.OpPow2) && s.summarise(t):
		return
	}
	for i := 0; t.Kind == term.KindApply && i < t.Op.Arity(); i++ {
		s.visit(t.Args[i])
	}
}

// irregularPart is the sum of t's irregular atoms and those that share a symbol with them, or nil if that is one atom.
func (s *summaries) irregularPart(t *term.Term) *term.Term {
	all := lists.Filter(arith.Normalize(t).Monomials(), func(m arith.Monomial) bool { return len(m.Atoms) == 1 })
	all = lists.Filter(all, func(m arith.Monomial) bool {
		return slices.ContainsFunc(all, func(other arith.Monomial) bool {
			return s.isIrregular(other.Atoms[0]) && overlap(s.spelt(m.Atoms[0]), s.spelt(other.Atoms[0]))
		})
	})
	if len(all) < 2 {
		return nil
	}
	unit, part := new(big.Int), term.Zero
	for _, m := range all {
		unit.GCD(nil, nil, unit, m.Coefficient)
	}
	for _, m := range all {
		part = term.Add(part, term.Mul(term.Const(new(big.Int).Quo(m.Coefficient, unit)), m.Atoms[0]))
	}
	return part
}

// summarise reports whether t has a summary.
func (s *summaries) summarise(t *term.Term) bool {
	if slices.ContainsFunc(s.instances, func(h outline.Hypothesis) bool { return slices.Index(s.summarised[h.Term], t) == 0 }) {
		return true
	}
	operands := s.operandsOf(s.spelt(t))
	if operands == nil {
		return false
	}
	n := &enumeration{definitions: s.names}
	for _, operand := range operands {
		r := s.known.Of(operand)
		n.over(operand, term.Const(r.Low), term.Add(term.Const(r.High), term.One))
	}
	if !n.decides(t) {
		return false
	}
	n.over(t, t, nil)
	l := s.summary(n, len(operands))
	if l == nil {
		return false
	}
	for _, operand := range operands {
		s.visit(operand)
	}
	if l.equals != nil {
		values := map[*term.Term]*term.Term{}
		for i, operand := range operands {
			values[term.Var(i+1)] = operand
		}
		s.equals[t] = l.equals.Replace(values)
	}
	h, opaque := s.instance(l, n.subjects), []*term.Term{t}
	for _, atom := range arith.Atoms(s.spelt(t)) {
		if isIrregular(atom) || s.spelt(t) != t {
			opaque = append(opaque, atom)
		}
	}
	s.instances, s.summarised[h.Term] = append(s.instances, h), lists.Filter(opaque, func(atom *term.Term) bool {
		return !slices.ContainsFunc(operands, func(operand *term.Term) bool { return slices.Contains(arith.Atoms(operand), atom) })
	})
	return true
}

// points counts the values that some terms can have together, up to just past the limit.
func (s *summaries) points(operands ...*term.Term) int64 {
	count := int64(1)
	for _, t := range operands {
		r := s.known.Of(t)
		width := new(big.Int).Sub(r.High, r.Low)
		if !r.Low.IsInt64() || width.Cmp(big.NewInt(maxPoints)) > 0 {
			return maxPoints + 1
		}
		count = min(maxPoints+1, count*(width.Int64()+1))
	}
	return count
}

// operandsOf cuts t at terms that have few values together, and that are independent if it can. It may be nil.
func (s *summaries) operandsOf(t *term.Term) (best []*term.Term) {
	cut := []*term.Term{t}
	open := func(i int) {
		opened := cut[i]
		cut = lists.AppendNew(slices.Delete(slices.Clone(cut), i, i+1), lists.Filter(opened.Args[:opened.Op.Arity()], func(operand *term.Term) bool { return !operand.IsConst() })...)
	}
	canOpen := func(sub *term.Term) bool {
		return sub.Kind == term.KindApply && !sub.Is(term.OpInitial) && !sub.Is(term.OpFloat)
	}
	for {
		i := slices.IndexFunc(cut, func(sub *term.Term) bool {
			return canOpen(sub) && isIrregular(sub) && (!sub.Is(term.OpIf) || s.points(sub) > maxPoints)
		})
		if i < 0 {
			break
		}
		open(i)
	}
	if s.points(cut...) <= maxPoints {
		best = cut
	}
	for {
		i := -1
		for j, sub := range cut {
			if canOpen(sub) && (i < 0 || sub.Size() > cut[i].Size()) && slices.ContainsFunc(cut, func(other *term.Term) bool { return other != sub && overlap(sub, other) }) {
				i = j
			}
		}
		if i < 0 {
			break
		}
		open(i)
	}
	if s.points(cut...) <= maxPoints {
		return cut
	}
	return best
}

func overlap(a, b *term.Term) bool {
	return slices.ContainsFunc(arith.Atoms(a), func(atom *term.Term) bool { return slices.Contains(arith.Atoms(b), atom) })
}

// summary describes the last subject by the first few. It is nil if the values are too large.
func (s *solver) summary(n *enumeration, operands int) *lemma {
	key := term.Var(1)
	for _, stage := range n.stages {
		key = term.If(key, stage.Low, orZero(stage.Limit))
	}
	if l, asked := s.summaries[key]; asked {
		return l
	}
	s.summaries[key] = nil
	var graph [][]int64
	// The irregular parts may be digits too low to matter.
	regular, same := (*term.Term)(nil), len(n.subjects) == operands+1
	if same {
		regular = normal(n.stages[operands].Low.Rewrite(func(sub *term.Term) *term.Term {
			if isBitwise(sub) {
				return term.Zero
			}
			return sub
		}))
	}
	atRegular := arith.Compile(orZero(regular))
	if !n.each(func(values []int64) bool {
		value := values[len(values)-1]
		other, _ := atRegular(values)
		graph, same = append(graph, append(slices.Clone(values[:operands]), value)), same && other == value
		return value > math.MinInt64/4 && value < math.MaxInt64/4
	}) {
		return nil
	}
	if !same {
		regular = nil
	}
	var description *term.Term
	if regular = cmp.Or(affine(graph), regular); regular != nil {
		description = term.Equal(term.Var(operands+1), regular)
	} else {
		description = described(graph)
	}
	description = description.Replace(map[*term.Term]*term.Term{term.Var(operands + 1): term.Var(len(n.subjects))})
	n.stages = append(n.stages, outline.LoopStage{Condition: term.Not(description)})
	s.summaries[key] = s.state(n)
	s.summaries[key].equals = regular
	return s.summaries[key]
}

// described holds of each row of a function's graph. The last column has its values.
func described(graph [][]int64) *term.Term {
	last := len(graph[0]) - 1
	if every(graph, func(row []int64) bool { return row[last] == 0 || row[last] == 1 }) {
		some := term.Zero
		for _, rows := range groupBy(graph, func(row []int64) int64 { return row[last] }) {
			some = either(some, both(term.Equal(term.Var(last+1), term.Int(rows[0][last])), octagon(rows, last)))
		}
		return some
	}
	all := both(octagon(graph, last+1), inverseOf(graph))
	if last == 1 && len(graph) <= kernel.WarpSize {
		// Equal operands give equal masks.
		all = both(all, term.Equal(term.Var(2), lookup(len(graph), term.Sub(term.Var(1), term.Int(graph[0][0])), func(i int) (int64, bool) { return graph[i][1], true })))
	}
	return all
}

// affine is a function as a sum of multiples of its operands, or nil. The graph has all points of a box, in order.
func affine(graph [][]int64) *term.Term {
	first, last := graph[0], len(graph[0])-1
	slopes, sum := make([]int64, last), term.Int(first[last])
	for i := range last {
		if next := slices.IndexFunc(graph, func(row []int64) bool { return row[i] != first[i] }); next >= 0 {
			slopes[i] = graph[next][last] - first[last]
		}
		sum = term.Add(sum, term.Mul(term.Int(slopes[i]), term.Sub(term.Var(i+1), term.Int(first[i]))))
	}
	for _, row := range graph {
		value := first[last]
		for i, slope := range slopes {
			value += slope * (row[i] - first[i])
		}
		if value != row[last] {
			return nil
		}
	}
	return normal(sum)
}

// octagon bounds the first columns, and those sums and differences of two of them that say more.
func octagon(rows [][]int64, columns int) *term.Term {
	extremes := func(i, j int, sign int64) (low, high int64) {
		low, high = math.MaxInt64, math.MinInt64
		for _, row := range rows {
			low, high = min(low, row[i]+sign*row[j]), max(high, row[i]+sign*row[j])
		}
		return low, high
	}
	all := term.One
	for i := range columns {
		low, high := extremes(i, i, 0)
		all = both(all, term.Within(term.Int(low), term.Var(i+1), term.Int(high+1)))
		for j := range i {
			for _, sign := range []int64{1, -1} {
				sum := term.Add(term.Var(i+1), term.Mul(term.Int(sign), term.Var(j+1)))
				otherLow, otherHigh := extremes(j, j, 0)
				if sign < 0 {
					otherLow, otherHigh = -otherHigh, -otherLow
				}
				least, most := extremes(i, j, sign)
				if least > low+otherLow {
					all = both(all, term.AtMost(term.Int(least), sum))
				}
				if most < high+otherHigh {
					all = both(all, term.AtMost(sum, term.Int(most)))
				}
			}
		}
	}
	return all
}

// inverseOf gives each operand that the value decides, by a table.
func inverseOf(graph [][]int64) *term.Term {
	last, count, all := len(graph[0])-1, 0, term.One
	for _, row := range graph {
		if row[last] < 0 || row[last] >= maxPoints {
			return all
		}
		count = max(count, int(row[last])+1)
	}
	for i := 0; i < last && len(graph) > 1; i++ {
		entries := map[int]int64{}
		if every(graph, func(row []int64) bool {
			known, taken := entries[int(row[last])]
			entries[int(row[last])] = row[i]
			return !taken || known == row[i]
		}) {
			table := lookup(count, term.Var(last+1), func(value int) (int64, bool) { entry, known := entries[value]; return entry, known })
			all = both(all, term.Equal(term.Var(i+1), table))
		}
	}
	return all
}
