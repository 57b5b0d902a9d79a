package network

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// machine runs a network. With a scout, it lets threads run to their ends, and tells the scout what they come upon.
type machine struct {
	*Network
	ctx    context.Context
	kernel *kernel.Kernel
	scout  *scout
	// notes and over, which says that no show lies ahead, are by block and statement.
	notes [][]Note
	over  [][]bool
	// leapt has the locals that each leap forgets.
	leapt map[kernel.Site][]int

	class  domain
	inputs []token
	cells  map[cell]entry
	slots  []slot
	fuel   int
}

// slot is a thread that has not begun, waits, or is gone. met counts its meetings by their masks.
type slot struct {
	outcome
	met map[number]int
}

// newMachine returns nil if the listing would have a [Jam].
func newMachine(ctx context.Context, k *kernel.Kernel, n *Network, s *scout) *machine {
	m := &machine{Network: n, ctx: ctx, kernel: k, scout: s, notes: n.NotesOf(k), leapt: map[kernel.Site][]int{}}
	var unfed [][]bool
	m.over, n.PastShows = m.past(func(note Note) bool { return s != nil || len(note.Shows) > 0 })
	unfed, n.PastFeeds = m.past(func(note Note) bool { return note.Feed != nil })
	for b, notes := range m.notes {
		for i, note := range notes {
			if note.Feed != nil && n.Before == nil && !unfed[b][i+1] || note.Way == Leaps && !m.prepareLeap(kernel.Site{Block: b, Index: i}, note) {
				return nil
			}
		}
	}
	return m
}

// past says for each statement, each terminator, and what follows that, whether no marked note lies ahead.
func (m *machine) past(marked func(Note) bool) (clear [][]bool, blocks []int) {
	var all, sources []int
	for b, notes := range m.notes {
		if all = append(all, b); slices.ContainsFunc(notes, marked) {
			sources = append(sources, b)
		}
	}
	leading := flow.SetOf(flow.Of(m.kernel).Reversed(all).Reach(sources...)...)
	for b, notes := range m.notes {
		ahead := make([]bool, len(notes)+1)
		ahead[len(notes)] = !leading.HasAny(m.kernel.Blocks[b].Terminator.Successors())
		for i, note := range slices.Backward(notes) {
			ahead[i] = ahead[i+1] && !marked(note)
		}
		clear = append(clear, ahead)
	}
	return clear, slices.DeleteFunc(all, func(b int) bool { return leading[b] })
}

func (m *machine) prepareLeap(site kernel.Site, note Note) bool {
	for _, b := range note.Region {
		for _, s := range m.kernel.Blocks[b].Statements {
			m.leapt[site] = append(m.leapt[site], kernel.Written(s.Instruction)...)
		}
		if slices.ContainsFunc(m.notes[b], func(inner Note) bool { return len(inner.Shows) > 0 }) {
			return false
		}
	}
	return site == kernel.Site{Block: note.Region[0]}
}

func (m *machine) isAbandoned() bool { return m.scout != nil && m.scout.changed }

func (m *machine) resume(site kernel.Site, st *strand) bool {
	m.fuel, st.pending = mostSteps, nil
	o := m.run(nowhere, site, st)
	if m.slots[st.rank].outcome = o; o.ending != parked {
		return o.ending == finished || o.ending == impossible
	}
	for at, e := range o.pending {
		if st.rank >= m.class.Low {
			e = m.class.merge(token{kind: atLeast, n: whole(st.rank + 1)}, e, m.cells[at])
		}
		m.cells[at] = e
	}
	return true
}

func (m *machine) begin(rank int64) bool {
	st := &strand{domain: m.class, rank: rank, locals: make([]token, kernel.FirstLocal+len(m.kernel.Locals))}
	st.Low, m.slots[rank].met = max(st.Low, rank+1), map[number]int{}
	x, y, z := m.inputs[kernel.BlockDimX], m.inputs[kernel.BlockDimY], m.inputs[kernel.BlockDimZ]
	shape := [3]int64{x.n.small, y.n.small}
	if one := numbered(whole(1)); y.equals(one) && z.equals(one) {
		shape[0] = m.class.High
	} else if x.kind != exactly || y.kind != exactly {
		return false
	}
	for axis, along := range kernel.Point(shape, rank) {
		st.locals[kernel.ThreadX+axis] = numbered(whole(along))
	}
	return m.resume(kernel.Site{}, st)
}

func (m *machine) lanesOf(warp int64) []slot {
	return m.slots[warp*kernel.WarpSize : min((warp+1)*kernel.WarpSize, m.class.High)]
}

func (m *machine) meet(mask number, warp int64) bool {
	members := slices.Clone(m.slots)
	var sent [kernel.WarpSize]token
	if !mask.isZero() {
		members = members[:0]
		for lane, s := range m.lanesOf(warp) {
			if sent[lane] = s.sent; mask.big().Bit(lane) == 1 {
				members = append(members, s)
			}
		}
	}
	if len(members) == 0 || slices.ContainsFunc(members, func(s slot) bool {
		return s.ending != parked || s.mask != mask || s.met[mask] != members[0].met[mask]
	}) {
		return false
	}
	for _, s := range members {
		answer, target := token{}, m.kernel.Blocks[s.site.Block].Statements[s.site.Index].Instruction.(kernel.Meet).Target
		if lane := s.source.n.small; s.source.kind == exactly && lane >= 0 && lane < kernel.WarpSize {
			answer = sent[lane]
		}
		s.met[mask]++
		if s.hold(target, s.cast(m.kernel.Type(target), answer)); !m.resume(kernel.Site{Block: s.site.Block, Index: s.site.Index + 1}, s.strand) {
			return false
		}
	}
	return true
}

// runTeam runs the warps from first until before limit.
func (m *machine) runTeam(first, limit int64) bool {
	m.cells, m.slots = map[cell]entry{}, make([]slot, m.class.High)
	team := m.slots[first*kernel.WarpSize : min(limit*kernel.WarpSize, m.class.High)]
	for i := range team {
		if !m.begin(first*kernel.WarpSize + int64(i)) {
			return false
		}
	}
	waitsInWarp := func(s slot) bool { return s.ending == parked && !s.mask.isZero() }
	for turns := mostMeetings; turns > 0 && m.ctx.Err() == nil; turns-- {
		for warp := first; warp < limit; warp++ {
			lanes := m.lanesOf(warp)
			for left := mostMeetings; slices.ContainsFunc(lanes, waitsInWarp); left-- {
				if left == 0 || !m.meet(lanes[slices.IndexFunc(lanes, waitsInWarp)].mask, warp) {
					return false
				}
			}
		}
		if !slices.ContainsFunc(team, func(s slot) bool { return s.ending == parked }) {
			return true
		}
		if !m.meet(number{}, 0) {
			return false
		}
	}
	return false
}

// mostMeetings keeps the check short.
const mostMeetings = 256

// check mirrors [check_class], for each class.
func (m *machine) check() bool {
	for _, class := range m.Classes {
		m.class = m.domainOf(class)
		m.inputs = inputsIn(m.kernel, m.class)
		warps := (class.High + kernel.WarpSize - 1) / kernel.WarpSize
		team := warps
		if m.ByWarp {
			team = 1
		}
		for first := int64(0); first < warps; first += team {
			if !m.runTeam(first, first+team) {
				return false
			}
		}
	}
	return true
}

func (n *Network) domainOf(class Class) domain {
	return domain{ty: n.Type, rises: n.Rises || n.Before != nil, Class: class, varies: class.Low < class.High}
}

// pinned mirrors [pinned].
func pinned(k *kernel.Kernel, input int) *term.Term {
	for _, c := range k.Contract.Requires {
		if len(c.Binders) == 0 && c.Body.Is(term.OpEqual) && c.Body.Args[0] == term.Input(input) && c.Body.Args[1].IsConst() {
			return c.Body.Args[1]
		}
	}
	return term.Input(input)
}

func isFlat(k *kernel.Kernel) bool {
	return pinned(k, kernel.BlockDimY) == term.One && pinned(k, kernel.BlockDimZ) == term.One
}

// inputsIn mirrors [inputs_in].
func inputsIn(k *kernel.Kernel, d domain) []token {
	inputs := make([]token, kernel.FirstInput+len(k.Inputs))
	if isFlat(k) {
		inputs[kernel.BlockDimX] = d.sized(number{}, whole(1))
	}
	for _, c := range k.Contract.Requires {
		for side, subject := range c.Body.Args[:2] {
			if len(c.Binders) == 0 && c.Body.Is(term.OpEqual) && subject.Kind == term.KindInput && inputs[subject.Index].kind == unknown {
				inputs[subject.Index] = d.tokenOf(inputs, nil, c.Body.Args[1-side])
			}
		}
	}
	return inputs
}

// sizes lists those that [all_sizes] does not rule out.
func (n *Network) sizes(k *kernel.Kernel) (all []int64) {
	if fixed, ok := term.Mul(pinned(k, kernel.BlockDimX), term.Mul(pinned(k, kernel.BlockDimY), pinned(k, kernel.BlockDimZ))).Small(); ok {
		return []int64{int64(fixed)}
	}
	for threads := int64(1); threads <= kernel.Largest[kernel.BlockDimX] && isFlat(k); threads++ {
		d := n.domainOf(Class{threads, threads, 1})
		inputs := inputsIn(k, d)
		if !slices.ContainsFunc(k.Contract.Requires, func(c kernel.Clause) bool {
			return len(c.Binders) == 0 && d.tokenOf(inputs, nil, c.Body).equals(numbered(number{}))
		}) {
			all = append(all, threads)
		}
	}
	return all
}
