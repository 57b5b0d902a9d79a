package interp

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Access is what a load, a store or an update does to memory.
type Access struct {
	Allocation    int
	Offset        int64
	Size          int
	Mode          kernel.Mode
	Reads, Writes bool
}

func (a *Access) end() int64 { return a.Offset + int64(a.Size) }

// wordSize is the number of bytes that share one entry of the sparse memory.
const wordSize = 4

type wordKey struct {
	// copy tells allocations apart, and the copies of a shared one.
	copy  int64
	index int64
}

type word struct {
	bytes [wordSize]byte
	unset [wordSize]bool
	// sources has the atomic write, if any, through which a reader of each byte can synchronise.
	sources       *[wordSize]*publication
	reads, writes history
}

// record is a past access.
type record struct {
	Access
	by    *Runner
	site  *kernel.Site
	count int
}

// history holds past accesses to a word, less some that a later one stands for.
type history struct {
	records []record
	pruneAt int
	// mixed is set unless all records are alike, which spares many threads that use one atomic a search.
	mixed bool
}

// poll is an atomic read. A thread that repeats one is spinning.
type poll struct {
	op     *operation
	offset int64
	value  image
}

// span is the words that an access touches: at most five, for sixteen bytes out of alignment.
type span struct {
	words [5]*word
	count int
	first int64
}

func (s *span) at(offset int64) (*word, int) {
	return s.words[offset/wordSize-s.first], int(offset % wordSize)
}

func (m *Machine) span(t *blockState, a *Access) span {
	s := span{first: a.Offset / wordSize}
	key := wordKey{copy: int64(a.Allocation)}
	shared := m.program.Kernel.Allocations[a.Allocation-1].Space == kernel.Shared
	if shared {
		key.copy |= int64(t.id+1) << 32
	}
	for key.index = s.first; key.index <= (a.end()-1)/wordSize; key.index++ {
		w := m.memory[key]
		if w == nil {
			w = m.words.take()
			*w = word{reads: history{records: w.reads.records[:0]}, writes: history{records: w.writes.records[:0]}}
			for i := range w.bytes {
				w.bytes[i], w.unset[i] = m.launch.Byte(a.Allocation, key.index*wordSize+int64(i)), shared
			}
			m.memory[key] = w
		}
		s.words[s.count] = w
		s.count++
	}
	return s
}

func (s *span) load(a *Access) (bytes image, unset bool) {
	for i := range a.Size {
		w, at := s.at(a.Offset + int64(i))
		bytes[i], unset = w.bytes[at], unset || w.unset[at]
	}
	return bytes, unset
}

func (s *span) store(a *Access, bytes *image, source *publication) {
	for i := range a.Size {
		w, at := s.at(a.Offset + int64(i))
		w.bytes[at], w.unset[at] = bytes[i], false
		if w.sources == nil && source != nil {
			w.sources = &[wordSize]*publication{}
		}
		if w.sources != nil {
			w.sources[at] = source
		}
	}
}

// Read is the value of type ty that an offset of a global allocation holds now.
func (m *Machine) Read(allocation int, offset int64, ty term.Type) *big.Int {
	a := Access{Allocation: allocation, Offset: offset, Size: ty.Size()}
	s := m.span(m.blockAt([3]int64{}), &a)
	bytes, _ := s.load(&a)
	return bytes.number(ty).big()
}

// access runs a load, a store or an update whose requirements hold.
func (m *Machine) access(r *Runner, op *operation) *Fault {
	a := Access{Allocation: int(op.operands[0](&r.frame).small), Offset: int64(op.operands[1](&r.frame).low() << 1 >> 1)}
	target, ty := m.describe(op, &a)
	a.Size = ty.Size()
	s := m.span(r.block, &a)
	loaded, unset := s.load(&a)
	stored := loaded
	switch code := op.code.(type) {
	case kernel.Store:
		stored = op.operands[2](&r.frame).wrap(ty).image(a.Size)
	case kernel.Update:
		before := r.vars[target]
		m.set(r, target, loaded.number(ty))
		if a.Writes = op.operands[2](&r.frame).holds(); a.Writes {
			a.Mode.Ordering, stored = code.Success, op.operands[3](&r.frame).image(a.Size)
		}
		r.vars[target] = before
	}
	observed := s.observed(r, &a)
	seen := r.seenAfter(observed, a.Mode)
	if fault := s.fault(r, seen, &a, unset); fault != nil {
		return fault
	}
	r.seen = seen
	r.observe(observed)
	if a.Reads {
		m.set(r, target, loaded.number(ty))
	}
	if a.Writes {
		s.store(&a, &stored, r.publish(&a, observed))
	}
	s.remember(record{Access: a, by: r, site: &op.site, count: r.steps})
	if m.observer != nil {
		m.noteAccess(a, loaded, stored)
	}
	m.notice(r, &a, poll{op, a.Offset, loaded}, stored != loaded)
	return nil
}

// describe fills in what kind of access op makes. An update is described as one that fails.
func (m *Machine) describe(op *operation, a *Access) (target int, ty term.Type) {
	switch code := op.code.(type) {
	case kernel.Load:
		a.Reads, a.Mode, target = true, code.Mode, code.Target
	case kernel.Update:
		a.Reads, a.Mode, target = true, kernel.Mode{Atomic: true, Ordering: code.Failure, Scope: code.Scope}, code.Target
	case kernel.Store:
		a.Writes, a.Mode = true, code.Mode
		return 0, code.Type
	}
	return target, m.program.Kernel.Type(target)
}

// notice tells the scheduler whether an access got anywhere.
func (m *Machine) notice(r *Runner, a *Access, read poll, changed bool) {
	switch {
	case changed:
		m.progress++
	case a.Reads && a.Mode.Atomic:
		r.spinning, r.lastPoll = r.lastPoll == read, read
	}
}

// fault finds what is wrong with an access by a thread that has seen the given clock.
func (s *span) fault(r *Runner, seen clock, a *Access, unset bool) *Fault {
	var earlier *record
	for _, w := range s.words[:s.count] {
		if earlier == nil {
			earlier = w.writes.racing(r, seen, a)
		}
		if earlier == nil && a.Writes {
			earlier = w.reads.racing(r, seen, a)
		}
	}
	if earlier == nil && (!unset || !a.Reads) {
		return nil
	}
	access := *a
	fault := &Fault{Property: kernel.Memory, Cause: Uninitialised, Step: r.step()}
	fault.Access = &access
	if earlier != nil {
		other := earlier.Access
		fault.Property, fault.Cause = kernel.Race, Unordered
		fault.Other = &Step{Thread: earlier.by.Thread, Site: *earlier.site, Count: earlier.count, Access: &other}
	}
	return fault
}

func (h *history) racing(r *Runner, seen clock, a *Access) *record {
	if h.isAllLike(a, r.block) {
		return nil
	}
	for i := len(h.records) - 1; i >= 0; i-- {
		past := &h.records[i]
		overlaps := past.Offset < a.end() && a.Offset < past.end()
		if overlaps && !past.before(r, seen) && !morallyStrong(&past.Access, past.by.block, a, r.block) {
			return past
		}
	}
	return nil
}

// isAllLike reports whether an access has the place and the scope of all records, and is morally strong with them.
func (h *history) isAllLike(a *Access, t *blockState) bool {
	if len(h.records) == 0 {
		return true
	}
	first := &h.records[0]
	return !h.mixed && first.Mode.Scope == a.Mode.Scope && morallyStrong(&first.Access, first.by.block, a, t)
}

// before reports whether the access happens before the next step of a thread that has seen this clock.
func (past *record) before(r *Runner, seen clock) bool {
	return past.by == r || seen.of(past.by.id) > past.count
}

func morallyStrong(a *Access, t *blockState, b *Access, u *blockState) bool {
	return a.Mode.Atomic && b.Mode.Atomic && a.Offset == b.Offset && a.Size == b.Size &&
		(t == u || a.Mode.Scope != kernel.Cta && b.Mode.Scope != kernel.Cta)
}

func (s *span) remember(latest record) {
	for _, w := range s.words[:s.count] {
		if !latest.Writes {
			w.reads.add(&latest)
			continue
		}
		if !w.reads.isAllLike(&latest.Access, latest.by.block) {
			w.reads.prune(&latest)
		}
		w.writes.add(&latest)
	}
}

// add prunes only when the history has doubled, so that many threads can read one word cheaply.
func (h *history) add(latest *record) {
	last := len(h.records) - 1
	if last >= 0 && latest.standsFor(&h.records[last]) {
		h.records = h.records[:last]
	}
	if len(h.records) > h.pruneAt {
		h.prune(latest)
	}
	h.mixed = !h.isAllLike(&latest.Access, latest.by.block)
	h.records = append(h.records, *latest)
}

func (h *history) prune(latest *record) {
	h.records = slices.DeleteFunc(h.records, func(past record) bool { return latest.standsFor(&past) })
	h.pruneAt = 2*len(h.records) + 4
}

// standsFor reports whether whatever races with past from now on also races with latest.
func (latest *record) standsFor(past *record) bool {
	if !past.before(latest.by, latest.by.seen) || past.Writes && !latest.Writes {
		return false
	}
	if latest.Mode.Atomic {
		return past.Mode.Atomic && past.Mode.Scope == latest.Mode.Scope && past.by.block == latest.by.block &&
			past.Offset == latest.Offset && past.Size == latest.Size
	}
	return latest.Offset <= past.Offset && past.end() <= latest.end()
}
