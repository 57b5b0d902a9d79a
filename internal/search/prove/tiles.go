package prove

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxTile is the most cells whose owners a table lists.
	maxTile = 16384
	// maxTabulatedTrips is how many iterations of a store's loop are tried.
	maxTabulatedTrips = 128
	// maxStripes limits the runs of equal rows by which a part of a tile is described.
	maxStripes = 6
)

// tile is a shared allocation whose owners were found by trying every thread. That works for any layout, and needs
// a block of known shape and offsets that depend on no input.
type tile struct {
	allocation int
	// cell numbers the watched byte's cell, of which there are count. No store divides a cell.
	cell        *term.Term
	size, count int
	owner       outline.Owner
	// covered has, for each meeting, the lemma that says which cells their owners reach before it.
	covered map[*outline.Summary]*lemma
}

// tabulated returns nil if no store is to a known offset. The first store to a cell decides its owner.
func (a *attempt) tabulated(stores []*outline.Summary) *tile {
	type store struct {
		offset, size int
		position     [3]int64
	}
	var all []store
	for _, s := range stores {
		if n := a.placesOf(s); n != nil {
			n.each(func(values []int64) bool {
				if offset := values[len(values)-1]; offset >= 0 {
					all = append(all, store{int(offset), s.Touch.Size, [3]int64(values)})
				}
				return true
			})
		}
	}
	if len(all) == 0 {
		return nil
	}
	t := &tile{allocation: stores[0].Touch.Allocation, size: all[0].size, covered: map[*outline.Summary]*lemma{}}
	for _, s := range all {
		for s.offset%t.size != 0 || s.size%t.size != 0 {
			t.size /= 2
		}
	}
	owners := map[int][3]int64{}
	for _, s := range all {
		for cell := s.offset / t.size; cell < min(maxTile, (s.offset+s.size)/t.size); cell++ {
			if _, taken := owners[cell]; !taken {
				owners[cell], t.count = s.position, max(t.count, cell+1)
			}
		}
	}
	t.cell = term.Div(term.Var(outline.WatchedOffset), term.Int(t.size))
	for axis := range t.owner {
		t.owner[axis] = lookup(t.count, t.cell, func(cell int) (int64, bool) { at, owned := owners[cell]; return at[axis], owned })
	}
	return t
}

// placesOf enumerates the threads and iterations that may make an access, and last its offset. It is nil if that
// depends on more.
func (a *attempt) placesOf(s *outline.Summary) *enumeration {
	n, offset := newEnumeration(s.Path), s.Touch.Offset
	if !n.overThreads(a.Checker) {
		return nil
	}
	var guards []*term.Term
	for _, fact := range s.Path {
		if fact.Origin == outline.Condition {
			guards = lists.AppendNew(guards, conjuncts(fact.Term)...)
		}
	}
	n.overPhases(offset)
	for _, symbol := range append(slices.Sorted(slices.Values(n.freeIn(offset))), 0) {
		guards = slices.DeleteFunc(guards, func(guard *term.Term) bool {
			if n.decides(guard) {
				n.provided(guard)
			}
			return n.decides(guard)
		})
		if meaning, noted := a.meanings[symbol]; noted && meaning == nil {
			n.over(term.Var(symbol), term.Zero, term.Int(maxTabulatedTrips))
		}
	}
	if !n.decides(offset) {
		return nil
	}
	n.over(term.Var(outline.WatchedOffset), offset, nil)
	return n
}

// freeIn lists the symbols for whose sake the subjects do not decide t.
func (n *enumeration) freeIn(t *term.Term) (symbols []int) {
	switch {
	case n.decides(t):
	case n.definitions[t] != nil:
		return n.freeIn(n.definitions[t])
	case t.Kind == term.KindVar:
		return []int{t.Index}
	case t.Kind == term.KindApply:
		for _, operand := range t.Args[:t.Op.Arity()] {
			symbols = lists.AppendNew(symbols, n.freeIn(operand)...)
		}
	}
	return symbols
}

// lookup is a table with the entries that are known, and no longer than their period.
func lookup(count int, index *term.Term, entry func(int) (int64, bool)) *term.Term {
	for period := 1; ; period++ {
		entries, fits := make([]*big.Int, period), true
		for i := 0; i < count && fits; i++ {
			if value, known := entry(i); known && entries[i%period] == nil {
				entries[i%period] = big.NewInt(value)
			} else if known {
				fits = entries[i%period].Int64() == value
			}
		}
		if !fits {
			continue
		}
		for i := range entries {
			if entries[i] == nil {
				entries[i] = new(big.Int)
			}
		}
		switch {
		case period == 1:
			return term.Const(entries[0])
		case period < count:
			index = term.Mod(index, term.Int(period))
		}
		return term.Lookup(entries, index)
	}
}

// reached is a lemma that the owner of each cell in some part of the tile has a store to it before a meeting.
// Whether the store's guards let it through is left to arithmetic.
func (a *attempt) reached(t *tile, meeting *outline.Summary) *lemma {
	if known, asked := t.covered[meeting]; asked || !a.solver.hasLemmas {
		return known
	}
	t.covered[meeting] = nil
	reaches, n := reachesIn(meeting.Path, t.allocation), newEnumeration(meeting.Path)
	for _, parts := range reaches {
		n.overPhases(term.All(lists.Filter(parts, isAboutWatched)...))
	}
	phases := slices.Clone(n.subjects)
	n.over(t.cell, term.Zero, term.Int(t.count))
	missed := func(part *term.Term) *enumeration {
		n := n.clone()
		n.provided(part)
		for axis, index := range t.owner {
			n.over(term.Var(kernel.ThreadX+axis), index, nil)
		}
		first := term.Mul(term.Int(t.size), t.cell)
		n.over(term.Var(outline.WatchedOffset), first, term.Add(first, term.Int(t.size)))
		for _, parts := range reaches {
			if parts = lists.Filter(parts, n.decides); slices.ContainsFunc(parts, isAboutWatched) {
				n.provided(term.Not(term.All(parts...)))
			}
		}
		return n
	}
	holes := map[[maxPhases]int64][]bool{}
	if len(phases) > maxPhases || !missed(term.One).each(func(values []int64) bool {
		var phase [maxPhases]int64
		if copy(phase[:], values[:len(phases)]); holes[phase] == nil {
			holes[phase] = make([]bool, t.count)
		}
		holes[phase][values[len(phases)]] = true
		return true
	}) {
		return nil
	}
	part := term.One
	(&enumeration{subjects: phases, stages: n.stages[:len(phases)]}).each(func(values []int64) bool {
		var phase [maxPhases]int64
		now := term.One
		for i := range copy(phase[:], values) {
			now = both(now, term.Equal(phases[i], term.Int(values[i])))
		}
		if holes[phase] != nil {
			part = both(part, either(term.Not(now), outside(holes[phase], t.cell)))
		}
		return true
	})
	t.covered[meeting] = a.solver.state(missed(part))
	return t.covered[meeting]
}

func isAboutWatched(t *term.Term) bool { return slices.Contains(t.Vars(), outline.WatchedOffset) }

// reachesIn lists the conditions under which a path has written the watched byte of an allocation, each as its parts.
func reachesIn(path []outline.Fact, allocation int) (all [][]*term.Term) {
	var conditions []*term.Term
	for _, fact := range path {
		if fact.Origin == outline.Wrote {
			fact.Term.Walk(func(sub *term.Term) {
				if sub.Is(term.OpOr) && sub.Args[1] == term.Var(outline.Written) && sub.Args[0].Is(term.OpNot) {
					conditions = lists.AppendNew(conditions, sub.Args[0].Args[0])
				}
			})
		}
	}
	for _, condition := range conditions {
		if parts := conjuncts(condition); slices.Contains(parts, term.Equal(term.Var(outline.WatchedAllocation), term.Int(allocation))) {
			all = append(all, parts)
		}
	}
	return all
}

// outside holds of cells that are no holes: all of them, if they make a few runs of rows of one length and pitch.
func outside(holes []bool, cell *term.Term) *term.Term {
	type stripe struct{ first, length, pitch, rows int }
	var stripes []stripe
	for first := 0; first < len(holes); first++ {
		length := slices.Index(holes[first:], true)
		if length == 0 {
			continue
		} else if length < 0 {
			length = len(holes) - first
		}
		if i := len(stripes) - 1; i >= 0 && stripes[i].length == length &&
			(stripes[i].rows == 1 || first == stripes[i].first+stripes[i].rows*stripes[i].pitch) {
			stripes[i].pitch, stripes[i].rows = (first-stripes[i].first)/stripes[i].rows, stripes[i].rows+1
		} else {
			stripes = append(stripes, stripe{first, length, length, 1})
		}
		first += length
	}
	some := term.Zero
	for _, s := range stripes[:min(len(stripes), maxStripes)] {
		inside := term.Within(term.Int(s.first), cell, term.Int(s.first+(s.rows-1)*s.pitch+s.length))
		if s.rows > 1 {
			inside = term.And(inside, term.Less(term.Mod(term.Sub(cell, term.Int(s.first)), term.Int(s.pitch)), term.Int(s.length)))
		}
		some = either(some, inside)
	}
	return some
}

// firstRounds says of a store into a ring of buffers that each of the first iterations has filled one of them.
func (g *probe) firstRounds(store *outline.Summary, ideal func(*term.Term) *term.Term) (all []candidate) {
	rounds := 0
	for _, phase := range phasesIn(ideal(store.Touch.Offset)) {
		if count, _ := phase.Args[1].Small(); slices.Contains(phase.Vars(), g.counter.Index) {
			rounds = max(rounds, count)
		}
	}
	for round := range rounds {
		then := func(t *term.Term) *term.Term {
			return ideal(t).Replace(map[*term.Term]*term.Term{g.counter: term.Int(round)})
		}
		found := invert(store.Touch, store.Path[g.known:], then, func(symbol int) bool { return symbol >= g.counter.Index })
		if g.isInvariant(found.reaches) {
			earlier := term.And(term.Less(term.Int(round), g.counter), found.reaches)
			all = append(all, candidate{claim: term.Implies(earlier, term.Var(outline.Written)), origin: outline.Wrote})
		}
	}
	return all
}
