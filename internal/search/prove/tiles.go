package prove

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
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
	// places has the conditions on the watched byte that each condition on a cell comes from, and cited those in a lemma.
	places map[*term.Term][]*term.Term
	cited  map[*outline.Derived][]*term.Term
	// elsewhere has the conditions on the byte that no cell decides, which are left to arithmetic.
	elsewhere []*term.Term
}

// tabulated returns nil if no store is to a known offset. The first store to a cell decides its owner.
func (a *attempt) tabulated(stores []*outline.Summary) *tile {
	type store struct {
		offset, size int
		position     [3]int64
	}
	var all []store
	for _, s := range stores {
		if n := a.placesOf(s, itself, a.isCounter); n != nil {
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
	t.places, t.cited = map[*term.Term][]*term.Term{}, map[*outline.Derived][]*term.Term{}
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
func (e *explorer) placesOf(s *outline.Summary, plain func(*term.Term) *term.Term, counts func(symbol int) bool) *enumeration {
	n, offset := newEnumeration(s.Path), plain(s.Touch.Offset)
	if !n.overThreads(e.Checker) {
		return nil
	}
	var guards []*term.Term
	for _, fact := range s.Path {
		if fact.Origin == outline.Condition {
			guards = lists.AppendNew(guards, conjuncts(plain(fact.Term))...)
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
		if counts(symbol) {
			n.over(term.Var(symbol), term.Zero, term.Int(maxTabulatedTrips))
		}
	}
	if !n.decides(offset) {
		return nil
	}
	n.over(term.Var(outline.WatchedOffset), offset, nil)
	return n
}

func itself(t *term.Term) *term.Term { return t }

func (e *explorer) isCounter(symbol int) bool {
	meaning, noted := e.meanings[symbol]
	return noted && meaning == nil
}

// byTables mends a guess at the iteration in which a store reaches the watched byte, if trying every thread shows it wrong.
func (e *explorer) byTables(g *probe, store *outline.Summary, ideal func(*term.Term) *term.Term, guess *inverse) *inverse {
	n := e.placesOf(store, ideal, func(symbol int) bool { return symbol == g.counter.Index || e.isCounter(symbol) })
	if n == nil || !slices.Contains(n.subjects, g.counter) {
		return guess
	}
	counters := lists.Filter(n.subjects, func(t *term.Term) bool {
		return t.Kind == term.KindVar && t.Index >= g.counter.Index && n.definitions[t] == nil
	})
	size, count, first := store.Touch.Size, 0, map[int][]int64{}
	reaches := func([]int64) (int64, bool) { return 0, true }
	if onByte := lists.Filter(conjuncts(guess.reaches), isAboutWatched); len(onByte) > 0 && guess.values[g.counter] != nil && g.isInvariant(guess.reaches) {
		if onByte = lists.Filter(onByte, n.decides); len(onByte) > 0 {
			reaches = arith.Compile(n.rename(term.All(onByte...)))
		}
	}
	isRight := true
	complete := n.each(func(values []int64) bool {
		offset := int(values[slices.Index(n.subjects, term.Var(outline.WatchedOffset))])
		if offset < 0 || offset%size != 0 || offset/size >= maxTile {
			return true
		}
		reached, _ := reaches(values)
		if isRight = isRight && reached != 0; first[offset/size] == nil {
			first[offset/size], count = slices.Clone(values), max(count, offset/size+1)
		}
		return true
	})
	if isRight || !complete {
		return guess
	}
	found := &inverse{values: map[*term.Term]*term.Term{}}
	for _, counter := range counters {
		found.values[counter] = lookup(count, term.Div(term.Var(outline.WatchedOffset), term.Int(size)), func(cell int) (int64, bool) {
			if first[cell] == nil {
				return 0, false
			}
			return first[cell][slices.Index(n.subjects, counter)], true
		})
	}
	at := *store.Touch
	at.Offset = ideal(at.Offset).Replace(found.values)
	found.reaches = at.Watched(term.Var)
	for _, guard := range conditionsOf([]access{{Summary: &outline.Summary{Path: lists.Filter(store.Path[g.known:], isBranch)}}}) {
		if guard = ideal(guard).Replace(found.values); g.isInvariant(guard) {
			found.reaches = both(found.reaches, guard)
		}
	}
	return found
}

func isBranch(fact outline.Fact) bool { return fact.Origin == outline.Condition }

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
	values, known := make([]int64, count), make([]bool, count)
	for i := range count {
		values[i], known[i] = entry(i)
	}
	repeats := func(period int) bool {
		for first := range period {
			last := -1
			for i := first; i < count; i += period {
				if known[i] && last >= 0 && values[i] != values[last] {
					return false
				} else if known[i] {
					last = i
				}
			}
		}
		return true
	}
	period := 1
	for !repeats(period) {
		period++
	}
	entries := slices.Repeat([]*big.Int{new(big.Int)}, period)
	for i := range count {
		if known[i] {
			entries[i%period] = big.NewInt(values[i])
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

// phase has a value for each ring of buffers that a path is in.
type phase [maxPhases]int64

func (p phase) holds(subjects []*term.Term) *term.Term {
	now := term.One
	for i, subject := range subjects {
		now = both(now, term.Equal(subject, term.Int(p[i])))
	}
	return now
}

// reached is a lemma that the owner of each cell in some part of the tile has a store to it before a meeting.
// Whether the store's guards let it through is left to arithmetic, so a cell goes to the store that has the fewest.
func (a *attempt) reached(t *tile, meeting *outline.Summary) *lemma {
	if known, asked := t.covered[meeting]; asked || !a.solver.hasLemmas {
		return known
	}
	t.covered[meeting] = nil
	reaches, n := reachesIn(meeting.Path, t.allocation), newEnumeration(meeting.Path)
	for _, parts := range reaches {
		n.overPhases(term.All(lists.Filter(parts, isAboutWatched)...))
	}
	rings := slices.Clone(n.subjects)
	if len(rings) > maxPhases {
		return nil
	}
	n.over(t.cell, term.Zero, term.Int(t.count))
	trial := t.owned(n, term.One)
	stores := t.storesAmong(reaches, trial)
	tests := make([]func([]int64) (int64, bool), len(stores))
	for i, store := range stores {
		tests[i] = arith.Compile(trial.rename(store))
	}
	var phases []phase
	holes, used := map[phase][]bool{}, make([][]phase, len(stores))
	if !trial.each(func(values []int64) bool {
		var now phase
		if copy(now[:], values[:len(rings)]); holes[now] == nil {
			phases, holes[now] = append(phases, now), make([]bool, t.count)
		}
		if i := slices.IndexFunc(tests, func(test func([]int64) (int64, bool)) bool { value, _ := test(values); return value != 0 }); i >= 0 {
			used[i] = lists.AppendNew(used[i], now)
		} else {
			holes[now][values[len(rings)]] = true
		}
		return true
	}) {
		return nil
	}
	part := term.One
	for _, now := range phases {
		if slices.Contains(holes[now], true) {
			part = both(part, either(term.Not(now.holds(rings)), outside(holes[now], t.cell)))
		}
	}
	n = t.owned(n, part)
	var cited []*term.Term
	for i, store := range stores {
		when := term.Truth(len(used[i]) == len(phases))
		for j := 0; j < len(used[i]) && !when.IsTrue(); j++ {
			when = either(when, used[i][j].holds(rings))
		}
		if when != term.Zero {
			n.provided(term.Not(both(when, store)))
			cited = append(cited, t.places[store]...)
		}
	}
	l := a.solver.state(n)
	t.covered[meeting], t.cited[l.Derived] = l, lists.AppendNew(t.cited[l.Derived], cited...)
	return l
}

// owned goes on from a cell in a part of the tile to its owner.
func (t *tile) owned(n *enumeration, part *term.Term) *enumeration {
	n = n.clone()
	n.provided(part)
	for axis, index := range t.owner {
		n.over(term.Var(kernel.ThreadX+axis), index, nil)
	}
	return n
}

// storesAmong keeps what n decides of each condition for a write, as a condition on the watched byte's whole cell.
func (t *tile) storesAmong(reaches [][]*term.Term, n *enumeration) (stores []*term.Term) {
	watched, first := term.Var(outline.WatchedOffset), term.Mul(term.Int(t.size), t.cell)
	onCell := func(part *term.Term) *term.Term {
		if part.Is(term.OpLess) && part.Args[0] == watched {
			return term.Less(term.Add(first, term.Int(t.size-1)), part.Args[1].Replace(map[*term.Term]*term.Term{t.cell: t.cell, watched: first}))
		}
		return part.Replace(map[*term.Term]*term.Term{t.cell: t.cell, watched: first})
	}
	isGuard := func(part *term.Term) bool { return !n.decides(onCell(part)) }
	slices.SortStableFunc(reaches, func(x, y []*term.Term) int { return len(lists.Filter(x, isGuard)) - len(lists.Filter(y, isGuard)) })
	for _, parts := range reaches {
		store, place := term.One, (*term.Term)(nil)
		for _, part := range parts {
			if !isGuard(part) {
				store = both(store, onCell(part))
			}
			if part.Is(term.OpLess) && part.Args[0] == watched {
				place = part
			}
		}
		if place != nil && isGuard(place) {
			t.elsewhere = lists.AppendNew(t.elsewhere, place)
		} else if place != nil {
			stores, t.places[store] = lists.AppendNew(stores, store), lists.AppendNew(t.places[store], place)
		}
	}
	return stores
}

// byOwner adds a lemma about a goal's second thread, and leaves out all writes but those that it is about.
func (a *attempt) byOwner(goal outline.Goal, t *tile, l *lemma) outline.Goal {
	ofOwner := func(all []*term.Term) (copies []*term.Term) {
		for _, each := range all {
			copies = append(copies, renamed(each, goal.Symbols[1]))
		}
		return copies
	}
	others, places, inTile := goal.Hypotheses, ofOwner(slices.Concat(t.cited[l.Derived], t.elsewhere)), term.Equal(goal.Symbols[1](outline.WatchedAllocation), term.Int(t.allocation))
	instance, names := a.solver.instance(l, ofOwner(l.subjects)), definitionsIn(others())
	a.solver.summarised[instance.Term] = nil
	for _, subject := range ofOwner(l.subjects) {
		if long := names[subject]; long != nil {
			a.solver.summarised[instance.Term] = append(a.solver.summarised[instance.Term], arith.Atoms(long)...)
		}
	}
	goal.Hypotheses = func() []outline.Hypothesis {
		return append(lists.Filter(others(), func(h outline.Hypothesis) bool {
			return h.Origin != outline.Wrote || has(h.Term, func(sub *term.Term) bool { return sub == inTile }) &&
				has(h.Term, func(sub *term.Term) bool { return slices.Contains(places, sub) })
		}), instance)
	}
	return goal
}

func isAboutWatched(t *term.Term) bool { return slices.Contains(t.Vars(), outline.WatchedOffset) }

// reachesIn lists the conditions under which a path has written the watched byte of an allocation, each as its parts.
func reachesIn(path []outline.Fact, allocation int) (all [][]*term.Term) {
	isAboutWrites := func(t *term.Term) bool { return slices.Contains(t.Vars(), outline.Written) }
	var collect func(t *term.Term, guards []*term.Term)
	collect = func(t *term.Term, guards []*term.Term) {
		switch {
		case t.Is(term.OpOr) && t.Args[1] == term.Var(outline.Written) && t.Args[0].Is(term.OpNot):
			if parts := conjuncts(t.Args[0].Args[0]); slices.Contains(parts, term.Equal(term.Var(outline.WatchedAllocation), term.Int(allocation))) {
				all = append(all, append(parts, guards...))
			}
		case t.Is(term.OpOr):
			collect(t.Args[0], guards)
			collect(t.Args[1], guards)
		case t.Is(term.OpAnd):
			guards = slices.Concat(guards, slices.DeleteFunc(conjuncts(t), isAboutWrites))
			for _, part := range lists.Filter(conjuncts(t), isAboutWrites) {
				collect(part, guards)
			}
		}
	}
	for _, fact := range path {
		if fact.Origin == outline.Wrote {
			collect(fact.Term, nil)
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
