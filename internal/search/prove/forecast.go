package prove

import (
	"maps"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// A warp that votes usually has 32 elements in hand, and the index of the first names the occasion: it is the key
// of the vote, of the draw that makes room for the voters, and of the shuffle that passes the ticket on.

// maxStride is the most that one thread is guessed to draw for one element.
const maxStride = 64

// forecast is a guess at prophecies, with the keys that meetings publish where their counts follow no formula.
type forecast struct {
	outline.Foresight
	publishes map[int][]*term.Term
}

func (f forecast) addTo(plan *outline.Plan) {
	plan.Foresight = f.Foresight
	for name, keys := range f.publishes {
		plan.Publishes[name] = lists.AppendNew(plan.Publishes[name], keys...)
		plan.Width = max(plan.Width, outline.FirstPublished+len(plan.Publishes[name]))
	}
}

func polls(meet kernel.Meet) bool {
	return meet.Mask != nil && (meet.Kind == kernel.Ballot || meet.Kind == kernel.Match)
}

// amountOf is what an update adds to a global counter that a prophecy can follow, or else nil.
func amountOf(k *kernel.Kernel, u kernel.Update) *term.Term {
	allocation, fixed := u.Address.Allocation.Small()
	_, placed := u.Address.Offset.Small()
	if !fixed || !placed || allocation < 1 || allocation > len(k.Allocations) || k.Allocations[allocation-1].Space == kernel.Shared ||
		u.Scope == kernel.Cta || u.Condition != term.One || !u.Value.Is(term.OpAdd) || u.Value.Args[0] != term.Var(u.Target) ||
		slices.Contains(u.Value.Args[1].Vars(), u.Target) {
		return nil
	}
	return u.Value.Args[1]
}

// eachNeeded visits the instructions whose results matter, in program order.
func (s *search) eachNeeded(visit func(kernel.Instruction)) {
	for _, block := range s.whole.Blocks {
		for i, statement := range s.kernel.Blocks[block].Statements {
			if s.needs.result[kernel.Site{Block: block, Index: i}] {
				visit(statement.Instruction)
			}
		}
	}
}

// aggregates reports whether lanes group themselves by a match or in a loop, or vote and draw a number that varies.
func (s *search) aggregates() bool {
	matches, votes := false, false
	s.eachNeeded(func(instruction kernel.Instruction) {
		if meet, meets := instruction.(kernel.Meet); meets && polls(meet) {
			matches, votes = matches || meet.Kind == kernel.Match, true
		}
	})
	return matches || len(carriedMasks(s.kernel, s.loopNest)) > 0 || votes && slices.ContainsFunc(instructions[kernel.Update](s.kernel), func(u kernel.Update) bool {
		amount := amountOf(s.kernel, u)
		return amount != nil && !amount.IsConst()
	})
}

// visit is what a survey knows before an instruction, and of its result.
type visit struct {
	*outline.Context
	result *term.Term
}

// visit notes an instruction in a survey, and returns what to do once it has run.
func (e *explorer) visit(p *path, instruction kernel.Instruction) (after func()) {
	target, sets := kernel.Target(instruction)
	if _, assigns := instruction.(kernel.Assign); e.visits == nil || e.probing || !sets || assigns {
		return func() {}
	}
	v := &visit{Context: p.Clone()}
	e.visits[target] = v
	return func() { v.result = p.Store.Local(target) }
}

// guardedIndices lists the locals that follow from a thread's position and its loops alone, and that it compares.
func guardedIndices(k *kernel.Kernel) (all []*term.Term) {
	opaque, compared := flow.Set{}, flow.Set{}
	for known := -1; known != len(opaque); {
		known = len(opaque)
		for _, in := range instructions[kernel.Instruction](k) {
			if assign, ok := in.(kernel.Assign); !ok || opaque.HasAny(assign.Value.Vars()) {
				opaque.Add(kernel.Written(in)...)
			}
		}
	}
	for _, block := range k.Blocks {
		terms := []*term.Term{block.Condition()}
		for _, s := range block.Statements {
			terms = append(terms, kernel.Operands(s.Instruction)...)
			if at, accesses := kernel.AddressOf(s.Instruction); accesses {
				compared.AddVars(at.Offset)
			}
		}
		for _, t := range lists.Filter(terms, func(t *term.Term) bool { return t != nil }) {
			for _, comparison := range comparisonsIn(t) {
				compared.AddVars(comparison)
			}
		}
	}
	for _, local := range slices.Sorted(maps.Keys(compared)) {
		if !opaque[local] && (local < kernel.FirstLocal || k.Type(local).Bits() >= term.U32.Bits()) {
			all = append(all, term.Var(local))
		}
	}
	return all
}

func comparisonsIn(t *term.Term) (all []*term.Term) {
	t.Walk(func(sub *term.Term) {
		if sub.Is(term.OpLess) || sub.Is(term.OpAtMost) {
			all = append(all, sub)
		}
	})
	return all
}

// forecaster makes a forecast from a survey.
type forecaster struct {
	*explorer
	forecast
	indices []*term.Term
	// poll is the latest vote or match, and draws are those since.
	poll  *occasion
	draws []draw
}

// occasion is a key over locals and over symbols, with what a promise can say in place of symbols.
type occasion struct {
	key, value *term.Term
	// supply is a limit on the elements of the lanes that voted, or nil.
	supply  *term.Term
	answers map[*term.Term]*term.Term
	known   int
}

// draw is what a thread that has drawn can promise.
type draw struct {
	ticket  int
	promise *term.Term
}

func (s *search) guessProphecies() forecast {
	if s.kernel.Contract.EarlyExit {
		return forecast{}
	}
	if masks := carriedMasks(s.kernel, s.loopNest); len(masks) > 0 {
		return s.narrowing(masks)
	}
	var sites []kernel.Instruction
	s.eachNeeded(func(instruction kernel.Instruction) {
		if meet, ok := instruction.(kernel.Meet); ok && meet.Mask != nil {
			sites = append(sites, meet)
		}
	})
	sites = s.withDraws(sites)
	if !slices.ContainsFunc(sites, func(in kernel.Instruction) bool {
		meet, meets := in.(kernel.Meet)
		return !meets || polls(meet)
	}) {
		return forecast{}
	}
	f := &forecaster{explorer: s.explorer(strategy{}, outline.Plan{Frozen: Unwritten(s.kernel)}), indices: guardedIndices(s.kernel)}
	f.visits, f.publishes = map[int]*visit{}, map[int][]*term.Term{}
	f.needs = needsWith(s.kernel, false, nil, func(in kernel.Instruction) []*term.Term {
		if !slices.Contains(sites, in) {
			return nil
		}
		return slices.Concat(f.indices, sentOperands(in))
	})
	if f.explore(); f.stopped() {
		return forecast{}
	}
	for _, in := range sites {
		target, _ := kernel.Target(in)
		at := f.visits[target]
		if meet, meets := in.(kernel.Meet); at == nil || at.result == nil || !f.setsAlone(in) {
			continue
		} else if meets && polls(meet) {
			f.foretellPoll(meet, at)
		} else if meets {
			f.foretellShuffle(meet)
		} else {
			f.foretellDraw(in.(kernel.Update), at)
		}
	}
	s.solver.note("forecast: %+v\n", f.forecast)
	return f.forecast
}

// narrowing foretells only that a ballot names no lane outside its mask. Who meets under such a mask publishes it.
func (s *search) narrowing(masks []int) forecast {
	f := forecast{publishes: map[int][]*term.Term{}}
	f.Prophecies = []outline.Prophecy{{Promise: term.One}}
	for _, meet := range instructions[kernel.Meet](s.kernel) {
		if site := (outline.ProphecySite{Target: meet.Target, Key: term.Zero, Detail: term.Zero}); meet.Kind == kernel.Ballot && s.kernel.Type(meet.Target) == term.U32 {
			f.Sites = lists.AppendNew(f.Sites, site)
		}
		if meet.Mask != nil && meet.Mask.Kind == term.KindVar && slices.Contains(masks, meet.Mask.Index) {
			f.publishes[meet.Name] = []*term.Term{meet.Mask}
		}
	}
	return f
}

// withDraws puts the additions to counters among some meetings, in program order, if their tickets may matter.
func (s *search) withDraws(meets []kernel.Instruction) (all []kernel.Instruction) {
	for _, block := range s.whole.Blocks {
		for _, statement := range s.kernel.Blocks[block].Statements {
			u, updates := statement.Instruction.(kernel.Update)
			if updates && amountOf(s.kernel, u) != nil && s.indices.locals[u.Target] || slices.Contains(meets, statement.Instruction) {
				all = append(all, statement.Instruction)
			}
		}
	}
	return all
}

// setsAlone reports whether no other meeting or update has an instruction's target, by which a site is known.
func (f *forecaster) setsAlone(in kernel.Instruction) bool {
	target, _ := kernel.Target(in)
	meets := lists.Filter(instructions[kernel.Meet](f.Kernel), func(m kernel.Meet) bool { return m.Target == target })
	updates := lists.Filter(instructions[kernel.Update](f.Kernel), func(u kernel.Update) bool { return u.Target == target })
	return len(meets)+len(updates) == 1 && (len(meets) == 0 || f.Kernel.Type(target) == term.U32)
}

func (f *forecaster) foretell(target int, key, detail *term.Term, p outline.Prophecy) (number int) {
	number = len(f.Prophecies)
	f.Prophecies = append(f.Prophecies, p)
	f.Sites = append(f.Sites, outline.ProphecySite{Target: target, In: number, Key: key, Detail: detail})
	return number
}

// stepOf is by how much t grows as a symbol goes from 0 to a number, in a launch of typical sizes. It may be nil.
func (f *forecaster) stepOf(t *term.Term, symbol, to int) *big.Int {
	at := func(n int) *term.Term {
		return t.Substitute(func(leaf *term.Term) *term.Term {
			switch {
			case leaf.Kind == term.KindInput:
				return term.Int(4 * kernel.WarpSize)
			case leaf.Index == symbol:
				return term.Int(n)
			case leaf.Index <= kernel.BlockZ || f.isCounter(leaf.Index):
				return term.Zero
			}
			return nil
		})
	}
	return term.Sub(at(to), at(0)).Value
}

// elementAt is the index, over locals, that best tells apart the threads and the iterations which come to a place.
func (f *forecaster) elementAt(at *visit) (best *term.Term) {
	least := -1
	consider := func(index, value *term.Term) {
		perLane, perWarp := f.stepOf(value, kernel.ThreadX, 1), f.stepOf(value, kernel.ThreadX, kernel.WarpSize)
		if perLane == nil || perWarp == nil {
			return
		}
		// The block and each iteration count for more than the way in which lanes differ.
		score := 4 * len(lists.Filter(value.Vars(), func(symbol int) bool {
			step := f.stepOf(value, symbol, 1)
			return (symbol == kernel.BlockX || f.isCounter(symbol)) && step != nil && step.Sign() > 0
		}))
		switch one := big.NewInt(1); {
		case perLane.Cmp(one) == 0:
			score += 2
		case perLane.Sign() != 0:
			return
		case perWarp.Sign() == 0:
			index = term.Add(index, kernel.Rank)
		case perWarp.Cmp(big.NewInt(kernel.WarpSize)) == 0:
			index, score = term.Add(index, kernel.Lane), score+1
		default:
			index = term.Add(term.Mul(term.Int(kernel.WarpSize), index), kernel.Lane)
		}
		if score > least {
			best, least = index, score
		}
	}
	for _, index := range append(slices.Clip(f.indices), term.Add(term.Mul(term.Var(kernel.BlockX), term.Input(kernel.ThreadX)), term.Var(kernel.ThreadX))) {
		if value := f.Operand(at.Context, index); value != nil {
			consider(index, f.flattened(value))
		}
	}
	return best
}

// lane is the simplest term for a thread's lane.
func (f *forecaster) lane() *term.Term { return normal(f.flattened(f.Pin(kernel.Lane))) }

// limitOn looks for a uniform limit that an element is below, given a condition.
func (f *forecaster) limitOn(element, given *term.Term, at *visit) *term.Term {
	tests := comparisonsIn(given)
	for _, fact := range slices.Backward(at.Facts) {
		if fact.Origin == outline.Condition || fact.Origin == outline.Given && mentions(given, f.isReceived) {
			tests = append(tests, comparisonsIn(fact.Term)...)
		}
	}
	for _, test := range tests {
		for _, limit := range test.Args[:2] {
			if isUniform(limit) && !mentions(test, f.isReceived) && limit != term.Zero &&
				f.solver.prove(at.Goal(term.Implies(given, term.Less(element, limit))), arith.Normal) != nil {
				return limit
			}
		}
	}
	return nil
}

func (f *forecaster) foretellPoll(meet kernel.Meet, at *visit) {
	element := f.elementAt(at)
	key := term.Sub(element, f.lane())
	o := &occasion{key: key, value: f.Operand(at.Context, key), answers: map[*term.Term]*term.Term{}, known: len(at.Facts)}
	if f.poll != nil && f.poll.value == o.value {
		o.answers, o.supply = f.poll.answers, f.poll.supply
	} else {
		f.draws = nil
	}
	f.poll = o
	p, index := outline.Prophecy{Tabled: true, Promise: term.One}, key
	if meet.Kind == kernel.Match {
		index = term.Add(term.Mul(term.Const(term.U64.Count()), key), meet.Source)
	} else if o.supply = f.limitOn(f.Operand(at.Context, element), f.Operand(at.Context, meet.Value), at); o.supply != nil {
		p.Promise = term.Implies(outline.PromisedValue, term.Less(term.Add(outline.PromisedKey, outline.PromisedLane), o.supply))
		within := term.Less(f.Operand(at.Context, element), o.supply)
		if picksShufflers(f.Kernel, meet) && f.solver.prove(at.Goal(term.Implies(within, f.Operand(at.Context, meet.Value))), arith.Normal) != nil {
			p = outline.Prophecy{Promise: outline.FirstLanesVote(term.Sub(o.supply, outline.PromisedKey))}
		}
	}
	if number := f.foretell(meet.Target, key, index, p); meet.Kind == kernel.Ballot && p.Tabled {
		o.answers[at.result] = f.ResultAt(number, outline.PromisedKey)
	}
	if count := at.Store[outline.Count(outline.OfWarp)]; count == nil || mentions(count, f.isReceived) {
		f.publishAround(at.Block, key)
	}
}

// picksShufflers reports whether a whole warp's ballot is the mask of a shuffle, and its bits are not counted.
func picksShufflers(k *kernel.Kernel, ballot kernel.Meet) bool {
	counted := flow.Set{}
	for _, assign := range instructions[kernel.Assign](k) {
		assign.Value.Walk(func(sub *term.Term) {
			if sub.Is(term.OpCountOnes) {
				counted.AddVars(sub)
			}
		})
	}
	addSources(k, counted)
	return ballot.Kind == kernel.Ballot && ballot.Mask == kernel.EveryLane && !counted[ballot.Target] &&
		slices.ContainsFunc(instructions[kernel.Meet](k), func(meet kernel.Meet) bool {
			return meet.Kind == kernel.Shuffle && meet.Mask == term.Var(ballot.Target)
		})
}

// publishAround has the warp's meetings in the innermost loop around a block publish a key.
func (f *forecaster) publishAround(block int, key *term.Term) {
	var around *flow.Loop
	for _, l := range f.loops {
		if l.Contains[block] && (around == nil || len(l.Blocks) < len(around.Blocks)) {
			around = l
		}
	}
	for i := 0; around != nil && i < len(around.Blocks); i++ {
		for _, s := range f.Kernel.Blocks[around.Blocks[i]].Statements {
			if meet, ok := s.Instruction.(kernel.Meet); ok && meet.Mask != nil && f.publishes[meet.Name] == nil {
				f.publishes[meet.Name] = []*term.Term{key}
			}
		}
	}
}

// inPromise is t over the variables of a promise, or nil if it depends on more than the lane and the polls' answers.
func (f *forecaster) inPromise(t *term.Term) *term.Term {
	lane := term.Var(outline.Peer)
	t = f.flattened(t).Rewrite(func(sub *term.Term) *term.Term {
		if sub.Kind == term.KindApply && normal(sub) == f.lane() {
			return lane
		}
		return sub
	})
	if f.dimension(0) == term.Int(kernel.WarpSize) {
		t = t.Replace(map[*term.Term]*term.Term{term.Var(kernel.ThreadX): lane})
	}
	if mentions(t, func(symbol int) bool { return symbol != outline.Peer && f.poll.answers[term.Var(symbol)] == nil }) {
		return nil
	}
	names := maps.Clone(f.poll.answers)
	names[lane] = outline.PromisedLane
	return t.Replace(names)
}

func (f *forecaster) foretellDraw(u kernel.Update, at *visit) {
	allocation, _ := u.Address.Allocation.Small()
	offset, _ := u.Address.Offset.Small()
	t := &outline.Tickets{Allocation: allocation, Offset: offset, Type: f.Kernel.Type(u.Target), Stride: kernel.WarpSize}
	detail, everyThread := amountOf(f.Kernel, u), f.Pin(term.Mul(term.Input(kernel.BlockX), term.Input(kernel.ThreadX)))
	amount := f.Operand(at.Context, detail)
	if f.poll == nil || amount.IsConst() || f.inPromise(amount) == nil {
		// The thread draws for its own element.
		fits := func() bool {
			return f.solver.prove(at.Goal(term.AtMost(amount, term.Int(t.Stride))), arith.Normal) != nil
		}
		for t.Stride = 1; t.Stride <= maxStride && !fits(); {
			t.Stride++
		}
		element := f.elementAt(at)
		if t.Supply = f.limitOn(f.Operand(at.Context, element), term.One, at); t.Supply == nil {
			t.Supply = everyThread
		}
		if t.Supply = term.Mul(term.Int(t.Stride), t.Supply); t.Stride <= maxStride && !amount.IsConst() {
			f.foretell(u.Target, term.Mul(term.Int(t.Stride), element), detail, outline.Prophecy{Tabled: true, Tickets: t})
		}
		return
	}
	if t.Supply = f.poll.supply; t.Supply == nil {
		t.Supply = everyThread
	}
	number, drew := f.foretell(u.Target, f.poll.key, detail, outline.Prophecy{Tabled: true, Tickets: t}), term.One
	for _, fact := range at.Facts[min(f.poll.known, len(at.Facts)):] {
		if condition := f.inPromise(fact.Term); fact.Origin == outline.Condition && condition != nil {
			drew = both(drew, condition)
		}
	}
	f.draws = append(f.draws, draw{u.Target, term.Implies(drew, term.And(
		term.Equal(outline.PromisedValue, f.ResultAt(number, outline.PromisedKey)),
		term.Equal(f.inPromise(amount), f.AmountAt(number, outline.PromisedKey))))})
}

func (f *forecaster) foretellShuffle(meet kernel.Meet) {
	sources := flow.Set{}
	sources.AddVars(meet.Value)
	addSources(f.Kernel, sources)
	if i := slices.IndexFunc(f.draws, func(d draw) bool { return sources[d.ticket] }); i >= 0 {
		f.foretell(meet.Target, f.poll.key, term.Zero, outline.Prophecy{Promise: f.draws[i].promise})
	}
}
