package prove

import (
	"maps"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// A ring is guessed from terms, at sample values: each symbol and input is a large number, and a block that the
// contract leaves open is as large as it can be.
const (
	sampleInput = 1 << 20
	// sampleTrip is an iteration past any prologue, and a multiple of the usual lengths of rings.
	sampleTrip = 5040
	maxBlock   = 1024
	maxRings   = 16
)

func (e *explorer) sampleSize(axis int) int {
	if n, fixed := e.dimension(axis).Small(); fixed {
		return n
	}
	return []int{maxBlock, 1, 1}[axis]
}

// rank is a thread's rank, in as few coordinates as the block has.
func (e *explorer) rank() *term.Term { return normal(e.flattened(e.Pin(kernel.Rank))) }

// sampled is t for the thread with a rank in the first block, in an iteration of all loops.
func (e *explorer) sampled(t *term.Term, rank, trip int) *term.Term {
	width, height := e.sampleSize(0), e.sampleSize(1)
	position := []int{rank % width, rank / width % height, rank / width / height, 0, 0, 0}
	return t.Substitute(func(leaf *term.Term) *term.Term {
		switch {
		case leaf.Kind == term.KindInput && leaf.Index <= kernel.BlockDimZ:
			return term.Int(e.sampleSize(leaf.Index - 1))
		case e.isBackends(leaf):
			return term.Zero
		case leaf.Kind == term.KindInput:
			return term.Int(sampleInput)
		case leaf.Index < kernel.FirstLocal:
			return term.Int(position[leaf.Index-1])
		default:
			return term.Int(trip)
		}
	})
}

// isBackends holds of an input that the GPU picks, such as the lane that it elects.
func (e *explorer) isBackends(t *term.Term) bool {
	return t.Kind == term.KindInput && t.Index >= kernel.FirstInput && e.Kernel.Inputs[t.Index-kernel.FirstInput].Role == kernel.Backend
}

// electedLane is the lane that makes an operation, if that is one of those inputs, and else zero.
func (e *explorer) electedLane(op *ringOperation) *term.Term {
	lane := term.Zero
	term.All(lists.Filter(conditionsOf([]access{op.access}), isOfThread)...).Walk(func(sub *term.Term) {
		lane = pick(e.isBackends(sub), sub, lane)
	})
	return lane
}

func isOfThread(t *term.Term) bool {
	return len(t.Vars()) > 0 && !mentions(t, func(symbol int) bool { return symbol > kernel.ThreadZ })
}

// threadsAt lists the ranks that the tests of a thread's index let get to a summary.
func (e *explorer) threadsAt(s *outline.Summary) (ranks []int) {
	tests := term.All(lists.Filter(conditionsOf([]access{{Summary: s}}), isOfThread)...)
	if ranks, known := e.phasing.threads[tests]; known {
		return ranks
	}
	for rank := range e.sampleSize(0) * e.sampleSize(1) * e.sampleSize(2) {
		if e.sampled(tests, rank, 0) != term.Zero {
			ranks = append(ranks, rank)
		}
	}
	e.phasing.threads[tests] = ranks
	return ranks
}

// surveyRings runs a script that takes every guess on trust, and returns nil if it stops.
func (s *search) surveyRings(phased *outline.Phased) (*explorer, []*ringOperation) {
	e := s.explorer(strategy{rings: true}, outline.Plan{Frozen: Unwritten(s.kernel), Phased: phased})
	e.probing, e.phasing.surveying, e.phasing.operations = true, true, nil
	root := e.explore()
	e.probing, e.phasing.surveying = false, false
	if e.stopped() {
		return nil, nil
	}
	kept := map[*outline.Summary]bool{}
	for _, summary := range root.allSummaries() {
		kept[summary] = true
	}
	return e, lists.Filter(e.phasing.operations, func(op *ringOperation) bool { return kept[op.Summary] && op.IsKnown() })
}

// inferRings guesses the rings from a first survey, and how their steps relate from a second.
func (s *search) inferRings() *outline.Phased {
	if !slices.ContainsFunc(slices.Collect(maps.Values(s.phasing().successes)), func(t *term.Term) bool { return t != nil }) && !holdsBarriers(s.kernel) {
		return nil
	}
	e, operations := s.surveyRings(nil)
	if e == nil {
		return nil
	}
	phased := &outline.Phased{}
	for _, group := range groupBy(operations, func(op *ringOperation) int { return op.Touch.Allocation }) {
		allocation := group[0].Touch.Allocation
		waits := slices.ContainsFunc(group, func(op *ringOperation) bool { return op.success != nil })
		if e.holdsIn(allocation) == 0 && (!waits || holdsBarriers(s.kernel) && !e.IsShared(allocation)) {
			continue
		}
		if len(phased.Rings) == 0 || phased.Confined == e.IsShared(allocation) {
			phased.Rings, phased.Confined = append(phased.Rings, e.ringsIn(group)...), e.IsShared(allocation)
		}
	}
	if len(phased.Rings) == 0 || len(phased.Rings) > maxRings {
		return nil
	}
	plan, idle := outline.Plan{Phased: phased}, slices.Concat(Unwritten(s.kernel), lists.Filter(Unread(s.kernel), func(a int) bool { return !e.IsShared(a) }))
	for allocation := 1; allocation <= len(s.kernel.Allocations); allocation++ {
		if !slices.Contains(idle, allocation) && !plan.HasRingIn(allocation) {
			phased.Guards = append(phased.Guards, allocation)
		}
	}
	if e, operations = s.surveyRings(phased); e == nil {
		return nil
	}
	e.fitTimetables(operations)
	for _, r := range phased.Rings {
		s.solver.note("ring: %+v\n", *r)
	}
	return phased
}

// freshRings is a copy of the rings that an attempt may add to.
func (s *search) freshRings() *outline.Phased {
	phased := *s.phased()
	phased.Rings = slices.Clone(phased.Rings)
	for i, r := range phased.Rings {
		phased.Rings[i] = new(*r)
	}
	return &phased
}

// cluster is some offsets that an operation goes round, with the ranks that make each operation there.
type cluster struct {
	offsets []int
	ranks   map[*ringOperation][]int
}

func (e *explorer) clusters(operations []*ringOperation) (all []*cluster) {
	for _, op := range operations {
		offset := idealised(op.Touch.Offset)
		first := func(rank int) *term.Term { return e.sampled(offset, rank, sampleTrip) }
		if !mentions(offset, func(symbol int) bool { return symbol <= kernel.ThreadZ }) {
			first = func(int) *term.Term { return nil }
		}
		for _, ranks := range groupBy(e.threadsAt(op.Summary), first) {
			merged := &cluster{ranks: map[*ringOperation][]int{op: ranks}}
			for trip := range maxCycle {
				n, _ := e.sampled(offset, ranks[0], sampleTrip+trip).Small()
				merged.offsets = lists.AppendNew(merged.offsets, n)
			}
			all = append(slices.DeleteFunc(all, merged.absorb), merged)
		}
	}
	return all
}

func (c *cluster) absorb(other *cluster) bool {
	if !slices.ContainsFunc(other.offsets, func(n int) bool { return slices.Contains(c.offsets, n) }) {
		return false
	}
	c.offsets = lists.AppendNew(c.offsets, other.offsets...)
	for op, ranks := range other.ranks {
		c.ranks[op] = slices.Concat(c.ranks[op], ranks)
	}
	return true
}

// progression returns the first of some numbers and their distance, which is zero unless it is even.
func progression(numbers []int, lone int) (first, stride, count int) {
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers)))
	if stride = lone; len(numbers) > 1 {
		stride = numbers[1] - numbers[0]
	}
	for i, n := range numbers {
		if n != numbers[0]+i*stride {
			return 0, 0, 0
		}
	}
	return numbers[0], stride, len(numbers)
}

func (op *ringOperation) gives() bool {
	return op.success == nil && op.stores() && op.Touch.Mode.Atomic
}

// ringsIn takes the accesses to one allocation.
func (e *explorer) ringsIn(all []*ringOperation) (rings []*outline.Ring) {
	atomics := lists.Filter(all, func(op *ringOperation) bool { return op.Touch.Mode.Atomic })
	if len(atomics) == 0 {
		return nil
	}
	cells, ok := e.cellsOf(all, atomics)
	for _, c := range e.clusters(atomics) {
		r := &outline.Ring{Cells: cells, Ripe: term.One, Shares: outline.Shares{FirstOdd: term.Zero, OddOnes: term.Zero}}
		r.Start, r.Stride, r.Size = progression(c.offsets, cells.Type.Size())
		gifts := lists.Filter(atomics, func(op *ringOperation) bool { return op.gives() && c.ranks[op] != nil })
		if ok && r.Size > 0 && len(gifts) > 0 && e.nameGivers(r, c, gifts) && e.describeValues(r, c, gifts) {
			rings = append(rings, r)
		}
	}
	return rings
}

// cellsOf finds what the cells start as, and between which barriers they are in use.
func (e *explorer) cellsOf(all, atomics []*ringOperation) (cells outline.Cells, ok bool) {
	size := big.NewInt(int64(atomics[0].Touch.Size))
	cells = outline.Cells{Allocation: atomics[0].Touch.Allocation, First: new(big.Int), Spacing: size, Type: atomics[0].Type}
	for i := range cells.Home {
		cells.Home[i] = term.Zero
	}
	if e.holdsIn(cells.Allocation) == 0 {
		found := site{cells: cells}
		for _, op := range atomics {
			found.operations = append(found.operations, op.access)
		}
		found.cells.Spacing = spacingOf(found.operations)
		if e.IsShared(cells.Allocation) || !every(atomics, func(op *ringOperation) bool { return op.Touch.Offset == atomics[0].Touch.Offset }) {
			found.cells.Spacing = size
		}
		if first := atomics[0].Touch.Offset; first.IsConst() {
			found.cells.First = new(big.Int).Mod(first.Value, found.cells.Spacing)
		}
		if cells = found.cells; !e.IsShared(cells.Allocation) {
			(&survey{explorer: e}).findStart(&found)
			return found.cells, !found.startsAnyhow
		}
	}
	for _, op := range lists.Filter(all, func(op *ringOperation) bool {
		return !op.Touch.Mode.Atomic && op.stores() && op.Touch.Size == cells.Type.Size()
	}) {
		round, known := op.round()
		switch {
		case cells.Start == nil && known && isUniform(op.Gave):
			cells.Start, cells.Opening = op.Gave, round+1
		case known && round < cells.Opening && isUniform(op.Gave):
			if op.Gave != cells.Start {
				cells.Start = term.If(e.offsetsOf(op), op.Gave, cells.Start)
			}
		case op.Gave == term.Zero && cells.Start != nil:
			cells.Closing = op.Ghosts[outline.Count(outline.OfBlock)]
		}
	}
	return cells, cells.Start != nil && (cells.Closing == nil || isUniform(cells.Closing))
}

// offsetsOf holds of variable 1 if some thread's store is there.
func (e *explorer) offsetsOf(store *ringOperation) *term.Term {
	var tests []*term.Term
	for _, rank := range e.threadsAt(store.Summary) {
		tests = lists.AppendNew(tests, term.Equal(outline.Value, e.sampled(store.Touch.Offset, rank, 0)))
	}
	return term.Any(tests...)
}

// nameGivers numbers the threads that add to a ring.
func (e *explorer) nameGivers(r *outline.Ring, c *cluster, gifts []*ringOperation) bool {
	if !e.IsShared(r.Cells.Allocation) {
		var accesses []access
		for _, op := range gifts {
			accesses = append(accesses, op.access)
		}
		lone := r.Cells
		lone.Spacing = loneCell
		q := (&survey{explorer: e}).keyed(lone, accesses)
		r.Key, r.Givers, r.GiverAt = q.OwnKey, q.Keys, q.Drawer
		return true
	}
	var ranks []int
	for _, op := range gifts {
		ranks = append(ranks, c.ranks[op]...)
	}
	first, stride, count := progression(ranks, kernel.WarpSize)
	if count == 0 {
		return false
	}
	low := term.Int(first - first%min(stride, kernel.WarpSize))
	r.Key, r.Givers = normal(term.Div(term.Sub(e.rank(), low), term.Int(stride))), term.Int(count)
	if size := e.Pin(kernel.BlockSize); !size.IsConst() && first+count*stride >= maxBlock {
		r.Givers = normal(term.Div(term.Add(size, term.Int(stride-1-first)), term.Int(stride)))
	}
	rank := normal(term.Add(term.Add(term.Int(first), e.electedLane(gifts[0])), term.Mul(term.Int(stride), outline.Key)))
	r.GiverAt = outline.NamedThread{rank, term.Zero, term.Zero, term.Zero, term.Zero, term.Zero}
	if width, height := e.dimension(0), e.dimension(1); height != term.One || e.dimension(2) != term.One {
		r.GiverAt[0], r.GiverAt[1], r.GiverAt[2] = term.Mod(rank, width), term.Mod(term.Div(rank, width), height), term.Div(term.Div(rank, width), height)
	}
	return true
}

// describeValues gives a ring its shares and its dial.
func (e *explorer) describeValues(r *outline.Ring, c *cluster, gifts []*ringOperation) bool {
	start := r.Cells.Start.Replace(map[*term.Term]*term.Term{outline.Value: term.Int(r.Start)})
	switch e.holdsIn(r.Cells.Allocation) {
	case kernel.Mbarriers:
		return e.describeMbarriers(r, c, gifts, start)
	case kernel.Counters:
		return e.describeCountedBarriers(r)
	}
	step := term.One
	if r.Alone = !gifts[0].updates() || r.Givers == term.One && gifts[0].amount() == term.One; gifts[0].updates() {
		step = gifts[0].amount()
	}
	if step == nil || !step.IsConst() || step.Value.Sign() <= 0 || !step.Value.IsInt64() {
		return false
	}
	r.Usual, r.Grain, r.ByFences = step.Value.Int64(), 1, len(instructions[kernel.Fence](e.Kernel)) > 0
	gathered := normal(term.Sub(outline.Value, term.Add(start, term.Mul(outline.Phase, r.Total()))))
	r.Dial = outline.Dial{InPhase: term.One, Gathered: gathered, HasPassed: term.AtMost(r.Total(), gathered), IsLive: term.One, IsSigned: term.Zero}
	return true
}

func (e *explorer) describeMbarriers(r *outline.Ring, c *cluster, gifts []*ringOperation, start *term.Term) bool {
	expected, _ := isa.Mbarrier{Term: e.sampled(start, 0, 0)}.Expected().Small()
	givers, _ := e.sampled(r.Givers, 0, 0).Small()
	if expected < givers {
		return false
	}
	r.Usual, r.Grain = int64(expected/givers)*isa.ArrivalWeight, isa.ArrivalWeight
	var odd []int
	for _, op := range gifts {
		taken := takenFromMbarrier(op)
		if onTime(taken) != taken {
			r.Slack = 1
		}
		if !taken.IsConst() || term.Mod(taken, term.Int(r.Grain)) != term.Zero {
			for _, rank := range c.ranks[op] {
				key, _ := e.sampled(r.Key, rank, 0).Small()
				odd = append(odd, key)
			}
		}
	}
	if len(odd) == 0 && expected%givers != 0 { // those who take the path of fewest threads arrive more often
		for _, rank := range c.ranks[slices.MinFunc(gifts, func(a, b *ringOperation) int { return len(c.ranks[a]) - len(c.ranks[b]) })] {
			key, _ := e.sampled(r.Key, rank, 0).Small()
			odd = append(odd, key)
		}
	} else if len(odd) > 0 {
		r.Play = (isa.MostBytes - 1) / int64(slices.Max(odd)-slices.Min(odd)+1)
	}
	if len(odd) > 0 {
		count := slices.Max(odd) - slices.Min(odd) + 1
		r.FirstOdd, r.OddOnes, r.Extra = term.Int(slices.Min(odd)), term.Int(count), int64(expected%givers/count)*isa.ArrivalWeight
	}
	value, count := isa.Mbarrier{Term: outline.Value}, normal(term.Div(r.Total(), term.Int(int64(isa.ArrivalWeight))))
	fresh := term.Add(isa.FreshMbarrier(count), term.Mul(term.Int(int64(isa.PhaseWeight)), term.Mod(outline.Phase, term.Int(isa.MbarrierPhases))))
	gathered := term.Sub(fresh, outline.Value)
	r.Dial = outline.Dial{
		InPhase: term.Within(term.Int(-isa.NoBytes+1), gathered, r.Total()), Gathered: gathered, HasPassed: value.IsPast(outline.Phase),
		IsLive: term.Equal(value.Expected(), count), IsSigned: term.Zero, Unseen: value.IsComplete(), Renewed: value.Next(),
	}
	return true
}

func (e *explorer) describeCountedBarriers(r *outline.Ring) bool {
	index := slices.IndexFunc(e.Kernel.Inputs, func(input kernel.Input) bool { return input.Name == isa.WatchedWarp })
	first, _ := term.Div(e.sampled(r.GiverAt[0].Replace(map[*term.Term]*term.Term{outline.Key: term.Zero}), 0, 0), term.Int(kernel.WarpSize)).Small()
	if index < 0 {
		return false
	}
	watched, value := term.Sub(term.Input(kernel.FirstInput+index), term.Int(first)), isa.Counter{Term: outline.Value}
	isAmong := term.Within(term.Zero, watched, r.Givers)
	r.Usual, r.Grain, r.FirstOdd = 1, 1, term.If(isAmong, watched, r.Givers)
	isNow, warps := term.Equal(value.Phase(), term.Mod(outline.Phase, term.Int(isa.CounterPhases))), term.Div(value.Arrivals(), term.Int(2))
	r.Dial = outline.Dial{
		InPhase:  term.And(isNow, term.Or(term.Equal(value.Arrivals(), term.Zero), term.Equal(value.Expected(), r.Givers))),
		Gathered: term.If(isNow, warps, r.Givers), HasPassed: term.Not(isNow), IsLive: term.One, IsSigned: value.HasWatched(),
	}
	return true
}

// filledHandovers tries the rings that may initialise the allocation, where the barriers alone do not: each alone, and then all.
func (a *attempt) filledHandovers(reads []*outline.Summary, guess ownership) (map[*outline.Summary]handover, *outline.Summary) {
	allocation := reads[0].Touch.Allocation
	found, stuck := a.handovers(reads, guess)
	if stuck == nil || a.Phased == nil || !slices.Contains(a.Phased.Guards, allocation) {
		return found, stuck
	}
	choices := slices.Collect(slices.Chunk(a.PhaseRings(), 1))
	if len(choices) > 1 {
		choices = append(choices, a.PhaseRings())
	}
	for _, rings := range choices {
		for way := range len(rings[0].Deadlines) + 1 {
			for _, r := range rings {
				r.Fills = append(slices.Clip(r.Fills), outline.Fill{Allocation: allocation, Deadline: way})
			}
			if found, stuck = a.handovers(reads, guess); stuck == nil {
				return found, nil
			}
			for _, r := range rings {
				r.Fills = r.Fills[:len(r.Fills)-1]
			}
		}
	}
	return nil, stuck
}
