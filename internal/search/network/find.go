package network

import (
	"context"
	"math/big"
	"math/bits"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Request says what a kernel is meant to fold.
type Request struct {
	Operation
	Type term.Type
	// Result is the allocation that the fold ends in, and Sources are those that its terms are read from.
	Result  int
	Sources []int
	ByWarp  bool
	Scope   *term.Term
	// Spans says which terms a value holds that comes from some loads. Their offsets are over locals, unless a loop
	// has gathered the value. It is not asked if the operation chooses.
	Spans func(loads []kernel.Load, gathered bool) []Span
}

// mostThreads bounds the threads of all classes together.
const mostThreads = 17_000

// Find returns nil unless it finds a network that Coq accepts, and that shows something.
func Find(ctx context.Context, k *kernel.Kernel, r Request) *Network {
	flows := newFlows(k, r)
	if k.Contract.EarlyExit || r.Type == term.Integer || !flows.cooperates {
		return nil
	}
	base := Network{Operation: r.Operation, Type: r.Type, Tracked: flows.tracked, ByWarp: r.ByWarp, Scope: r.Scope}
	for _, base.Classes = range partitions(base.sizes(k)) {
		n := base
		n.Notes = map[kernel.Site]Note{}
		if s := (&scout{flows: flows, Network: &n}); s.explore(ctx) {
			if m := newMachine(ctx, k, &n, nil); m != nil {
				if m.letFinish(); m.check() {
					return &n
				}
			}
		}
	}
	return nil
}

// letFinish drops each note to rejoin past the last show, since one way may be over before it gets there.
func (m *machine) letFinish() {
	for site, note := range m.Notes {
		if note.Way == Rejoins && slices.Contains(m.PastShows, note.Target) {
			note.Way = Onward
			m.Notes[site] = note
		}
	}
	m.notes = m.NotesOf(m.kernel)
}

// partitions lists ways to put sizes in classes, the cheapest first: all in one, by the next power of two, and each alone.
func partitions(sizes []int64) (all [][]Class) {
	for _, key := range []func(int64) int64{
		func(int64) int64 { return 0 },
		func(size int64) int64 { return int64(bits.Len64(uint64(size - 1))) },
		func(size int64) int64 { return size },
	} {
		var classes []Class
		var threads int64
		for _, size := range sizes {
			if len(classes) == 0 || key(classes[len(classes)-1].High) != key(size) {
				classes = append(classes, Class{Low: size})
			}
			last := &classes[len(classes)-1]
			threads += size - last.High
			last.High, last.Pace = size, new(big.Int).GCD(nil, nil, big.NewInt(last.Pace), big.NewInt(size)).Int64()
		}
		if len(classes) > 0 && threads <= mostThreads && (len(all) == 0 || len(all[len(all)-1]) < len(classes)) {
			all = append(all, classes)
		}
	}
	return all
}

// scout writes the notes of a network. Each that it adds starts the run again.
type scout struct {
	*flows
	*Network
	machine *machine
	changed bool
	// results are the locals that leave the fold at a site, and visitors the threads as they came there.
	results  map[kernel.Site][]int
	visitors map[kernel.Site][]visitor
}

// mostRuns bounds how often a scout starts again.
const mostRuns = 64

func (s *scout) explore(ctx context.Context) bool {
	s.results = map[kernel.Site][]int{}
	for _, l := range s.loops {
		if s.gathers(l) {
			s.leapOver(l)
		}
	}
	for range mostRuns {
		s.changed, s.visitors = false, map[kernel.Site][]visitor{}
		if s.machine = newMachine(ctx, s.kernel, s.Network, s); s.machine == nil {
			return false
		}
		if ran := s.machine.check(); !s.changed {
			return ran && s.showResults()
		}
	}
	return false
}

func (s *scout) change(site kernel.Site, edit func(*Note)) {
	note := s.Notes[site]
	edit(&note)
	s.Notes[site], s.changed = note, true
}

// leapOver reports whether a loop is harmless and has one way out.
func (s *scout) leapOver(l *flow.Loop) bool {
	region, target := slices.Clone(l.Blocks), s.rejoins[l.Header]
	for l.Contains[target] {
		target = s.rejoins[target]
	}
	region = lists.AppendNew(region, flow.Of(s.kernel).Without(func(b int) bool { return b == target }).Reach(l.Header)...)
	for _, b := range region {
		block := s.kernel.Blocks[b]
		if _, returns := block.Terminator.(kernel.Return); returns || slices.ContainsFunc(block.Statements, func(each kernel.Statement) bool { return !s.isHarmless(each.Instruction) }) {
			return false
		}
	}
	s.change(kernel.Site{Block: l.Header}, func(note *Note) { note.Way, note.Region, note.Target = Leaps, region, target })
	return true
}

// forks reports whether both ways of a branch are worth running. They are not if a loop could go on for ever.
func (s *scout) forks(site kernel.Site, condition token) bool {
	target := s.rejoins[site.Block]
	for _, l := range s.loops {
		if l.Contains[site.Block] && !l.Contains[target] && condition.kind == unknown {
			s.leapOver(l)
			return false
		}
	}
	if s.Notes[site].Way == Onward && target != len(s.kernel.Blocks) {
		s.change(site, func(note *Note) { note.Way, note.Target = Rejoins, target })
	}
	return true
}

// parts notes that a ghost program has to rule out the way of a branch that passes the others' meeting by.
func (s *scout) parts(site kernel.Site, condition token, yes, no ending) {
	if s.changed || yes == stuck || no == stuck {
		return
	}
	// Where both ways meet, a jump that only other threads take has moved their postdominator on.
	if target, ok := s.firstCommon(site.Block); ok && yes == parked && no == parked && s.Notes[site].Target != target {
		s.change(site, func(note *Note) { note.Way, note.Target = Rejoins, target })
	}
	if condition.kind == unknown && (yes == parked) != (no == parked) {
		s.change(site, func(note *Note) {
			if note.Way = TakesNo; yes == parked {
				note.Way = TakesYes
			}
		})
	}
}

// passesUnknown makes a feed of a value that a thread passes on before the fold has begun.
func (s *scout) passesUnknown(st *strand, site kernel.Site, value *term.Term) {
	begun := len(s.machine.slots[st.rank].met) > 0 && slices.ContainsFunc(s.Sites(), func(at kernel.Site) bool { return s.Notes[at].Feed != nil })
	if s.changed || begun {
		return
	}
	loads, gathered := s.loadsBehind(value)
	feed, at := &Feed{Value: value, Type: s.Type}, site
	if len(loads) == 0 {
		return
	}
	if value.Kind == term.KindVar {
		if at, feed.Value = s.origin(site, value.Index); s.machine.asWide(s.kernel.Type(feed.Value.Index)) {
			feed.Type = s.kernel.Type(feed.Value.Index)
		}
	}
	if s.Before != nil {
		feed.Spans = s.Spans(loads, gathered)
	}
	if s.Notes[at].Feed != nil || s.Before != nil && len(feed.Spans) == 0 {
		return
	}
	s.change(at, func(note *Note) { note.Feed = feed })
	for _, other := range s.paddingOf(site) {
		s.change(other, func(note *Note) {
			note.Feed = &Feed{s.instruction(other).(kernel.Store).Value, s.Type, feed.Spans}
		})
	}
}

// consumes notes the parts of the fold that an instruction turns into something else on the way to the result.
func (s *scout) consumes(st *strand, site kernel.Site) {
	for _, x := range s.uses[site] {
		s.leaves(st, site, x)
	}
}

func (s *scout) leaps(st *strand, from kernel.Site, region []int) {
	for _, b := range region {
		for i := range s.kernel.Blocks[b].Statements {
			for _, x := range s.uses[kernel.Site{Block: b, Index: i}] {
				s.leaves(st, s.since(from, x), x)
			}
		}
	}
}

func (s *scout) leaves(st *strand, site kernel.Site, x int) {
	if st.locals[x].isFolded() && !slices.Contains(s.results[site], x) {
		s.results[site], s.changed = append(s.results[site], x), true
	}
}

func (s *scout) visits(st *strand, site kernel.Site) {
	if len(s.results) > 0 && s.results[site] != nil {
		s.visitors[site] = append(s.visitors[site], visitor{st.clone(), s.machine.inputs})
	}
}
