package network

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// mostSteps mirrors [most_steps].
const mostSteps = 20_000

type cell struct {
	allocation int
	offset     number
}

// strand is one thread between two meetings.
type strand struct {
	domain
	rank    int64
	locals  []token
	pending map[cell]entry
}

func (st *strand) clone() *strand {
	return &strand{st.domain, st.rank, slices.Clone(st.locals), maps.Clone(st.pending)}
}

func (st *strand) hold(x int, a token) {
	if x >= kernel.FirstLocal {
		st.locals[x] = a
	}
}

type ending uint8

const (
	stuck ending = iota
	impossible
	finished
	joined
	parked
)

// outcome mirrors [outcome]. The rest of a [parking] is in the meeting at the site.
type outcome struct {
	ending
	*strand
	site kernel.Site
	// mask is zero for the whole block.
	mask         number
	sent, source token
}

const nowhere = -1

func (m *machine) tokenIn(st *strand, t *term.Term) token { return st.tokenOf(m.inputs, st.locals, t) }

func (m *machine) view(st *strand, at cell) entry {
	if e, own := st.pending[at]; own {
		return e
	}
	return m.cells[at]
}

func (m *machine) mark(st *strand, t *term.Term) (_ int64, ok bool) {
	a := m.tokenIn(st, t)
	if a.kind == size {
		return st.High, a.n.isZero() && a.m == whole(1) && st.varies
	}
	return a.n.small, a.kind == exactly && a.n.wide == nil && (!st.varies || a.n.small <= st.Low)
}

func (m *machine) formOf(st *strand, spans ...Span) (f form, ok bool) {
	for _, span := range spans {
		from, hasFrom := m.mark(st, span.From)
		to, hasTo := m.mark(st, span.To)
		if f = f.plus(1, form{{to, 1}}).plus(-1, form{{from, 1}}); !hasFrom || !hasTo {
			return nil, false
		}
	}
	return f, true
}

func (m *machine) asWide(other term.Type) bool {
	return keeps(m.Type, other) && keeps(other, m.Type) && other != term.Integer
}

func (m *machine) fedToken(st *strand, f *Feed) token {
	if m.Before == nil {
		return token{kind: best, held: m.Type, n: ranksBelow(st.rank).with(term.OpAdd, whole(1))}
	}
	if marks, ok := m.formOf(st, f.Spans...); ok && m.asWide(f.Type) {
		return token{kind: sum, held: f.Type, form: marks}
	}
	return token{}
}

func (m *machine) isShown(st *strand, s Show) bool {
	if guard := m.tokenIn(st, s.If); guard.kind == exactly && guard.n.isZero() {
		return true
	}
	a := m.tokenIn(st, s.Value)
	if m.Before != nil {
		wanted, ok := m.formOf(st, s.Span)
		return ok && a.isSum() && a.n.isZero() && m.asWide(s.Type) && fits(s.Type, a) && st.vanishes(st.High, a.form.plus(-1, wanted))
	}
	all := ranksBelow(st.High)
	team := all
	if first := st.rank / kernel.WarpSize * kernel.WarpSize; m.ByWarp {
		team = ranksBelow(first+kernel.WarpSize).with(term.OpSub, ranksBelow(first)).with(term.OpBitAnd, all)
	}
	ranks, ok := st.asBest(a)
	return ok && ranks.with(term.OpBitAnd, all) == team
}

func (m *machine) passed(st *strand, site kernel.Site, t *term.Term) token {
	if f := m.notes[site.Block][site.Index].Feed; f != nil && f.Value == t {
		return m.fedToken(st, f)
	}
	a := m.tokenIn(st, t)
	if a.kind == unknown && m.scout != nil {
		m.scout.passesUnknown(st, site, t)
	}
	return a
}

func (m *machine) cellOf(st *strand, at kernel.Address, width term.Type) (_ cell, ok bool) {
	allocation, fixed := at.Allocation.Small()
	if !fixed || !slices.Contains(m.Tracked, allocation) || width.Size() != m.Type.Size() {
		return cell{}, false
	}
	offset := m.tokenIn(st, at.Offset)
	return cell{allocation, offset.n}, offset.kind == exactly && offset.n.with(term.OpMod, whole(int64(width.Size()))).isZero()
}

func (n *Network) isHarmless(instruction kernel.Instruction) bool {
	relaxed := func(mode kernel.Mode) bool { return !mode.Atomic || !mode.Ordering.Acquires() }
	elsewhere := func(at kernel.Address) bool {
		allocation, fixed := at.Allocation.Small()
		return fixed && !slices.Contains(n.Tracked, allocation)
	}
	switch in := instruction.(type) {
	case kernel.Load:
		return relaxed(in.Mode)
	case kernel.Store:
		return relaxed(in.Mode) && elsewhere(in.Address)
	case kernel.Update:
		return !in.Success.Acquires() && !in.Failure.Acquires() && elsewhere(in.Address)
	case kernel.Fence:
		return !in.Ordering.Acquires()
	case kernel.Meet:
		return false
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require:
	}
	return true
}

// element is the local at an index of an array. Only a thread that faults leaves the array, and it may do anything.
func (m *machine) element(st *strand, first, count int, index *term.Term) (x int, ok bool) {
	a := m.tokenIn(st, index)
	return first + int(a.n.small), a.kind == exactly && a.n.wide == nil && a.n.small >= 0 && a.n.small < int64(count)
}

func (m *machine) computed(st *strand, instruction kernel.Instruction) (x int, a token, ok bool) {
	switch in := instruction.(type) {
	case kernel.Assign:
		return in.Target, m.tokenIn(st, in.Value), true
	case kernel.Pick:
		if from, ok := m.element(st, in.First, in.Count, in.Index); ok {
			return in.Target, st.locals[from], true
		}
	case kernel.Put:
		x, ok = m.element(st, in.First, in.Count, in.Index)
		return x, m.tokenIn(st, in.Value), ok
	case kernel.Load:
		at, ok := m.cellOf(st, in.Address, m.kernel.Type(in.Target))
		return in.Target, st.sure(m.view(st, at)), ok
	case kernel.Choose, kernel.Require, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
	}
	return 0, token{}, false
}

// act reports whether the thread gets past an instruction that is no meeting.
func (m *machine) act(st *strand, site kernel.Site, instruction kernel.Instruction) bool {
	if m.isHarmless(instruction) {
		x, a, ok := m.computed(st, instruction)
		if ok {
			a = st.cast(m.kernel.Type(x), a)
		}
		if m.scout != nil && (!ok || a.kind == unknown) {
			m.scout.consumes(st, site)
		}
		if in, assigns := instruction.(kernel.Assign); assigns && m.scout != nil && a.isFolded() {
			m.Inner = lists.AppendNew(m.Inner, in)
		}
		if ok {
			st.hold(x, a)
			return true
		}
		for _, x := range kernel.Written(instruction) {
			st.hold(x, token{})
		}
		return true
	}
	store, ok := instruction.(kernel.Store)
	if !ok || store.Mode.Atomic {
		return false
	}
	at, ok := m.cellOf(st, store.Address, store.Type)
	if st.pending == nil {
		st.pending = map[cell]entry{}
	}
	st.pending[at] = entry{token: st.cast(store.Type, m.passed(st, site, store.Value))}
	return ok
}

func (m *machine) park(st *strand, site kernel.Site, in kernel.Meet) outcome {
	o := outcome{ending: parked, strand: st, site: site}
	if in.Kind == kernel.Shuffle {
		o.sent, o.source = m.passed(st, site, in.Value), m.tokenIn(st, in.Source)
	}
	if in.Mask != nil {
		mask := m.tokenIn(st, in.Mask)
		if o.mask = mask.n; mask.kind != exactly || mask.n.big().Sign() <= 0 {
			return outcome{}
		}
	}
	return o
}

// run goes on from a site until the thread comes to a meeting, or to the block at which it is to stop.
func (m *machine) run(stop int, site kernel.Site, st *strand) outcome {
	for m.fuel--; m.fuel > 0 && !m.isAbandoned(); m.fuel-- {
		block, note := m.kernel.Blocks[site.Block], m.notes[site.Block][site.Index]
		switch {
		case m.over[site.Block][site.Index]:
			return outcome{ending: finished}
		case note.Way == Leaps:
			for _, x := range m.leapt[site] {
				st.hold(x, token{})
			}
			return m.enter(stop, site, note.Target, st)
		case note.Feed != nil && note.Feed.Value.Kind == term.KindVar:
			st.hold(note.Feed.Value.Index, m.fedToken(st, note.Feed))
		}
		if m.scout != nil {
			m.scout.visits(st, site)
		}
		if slices.ContainsFunc(note.Shows, func(s Show) bool { return !m.isShown(st, s) }) {
			break
		}
		if site.Index == len(block.Statements) {
			return m.terminate(stop, site, st)
		}
		instruction := block.Statements[site.Index].Instruction
		if in, meets := instruction.(kernel.Meet); meets {
			return m.park(st, site, in)
		}
		if !m.act(st, site, instruction) {
			return m.jammed()
		}
		site.Index++
	}
	return outcome{}
}

// jammed lets a scout carry on with the other threads, since this one may be past all that matters.
func (m *machine) jammed() outcome {
	if m.scout != nil {
		return outcome{ending: finished}
	}
	return outcome{}
}

func (m *machine) enter(stop int, from kernel.Site, target int, st *strand) outcome {
	if m.scout != nil && m.notes[target][0].Way == Leaps {
		m.scout.leaps(st, from, m.notes[target][0].Region)
	}
	if target == stop {
		return outcome{ending: joined, strand: st}
	}
	return m.run(stop, kernel.Site{Block: target}, st)
}

func (m *machine) terminate(stop int, site kernel.Site, st *strand) outcome {
	switch last := m.kernel.Blocks[site.Block].Terminator.(type) {
	case kernel.Goto:
		return m.enter(stop, site, last.Target, st)
	case kernel.Branch:
		return m.branch(stop, site, last, st)
	case kernel.Abort:
		return outcome{ending: impossible}
	case kernel.Return:
	}
	return outcome{ending: finished}
}

func (m *machine) branch(stop int, site kernel.Site, last kernel.Branch, st *strand) outcome {
	note, open := m.notes[site.Block][site.Index], m.tokenIn(st, last.Condition)
	switch open.kind {
	case atLeast:
		open = st.atLeast(open.n)
	case below:
		open = negate(st.atLeast(open.n))
	default:
	}
	switch {
	case note.Way == TakesYes || note.Way != TakesNo && open.kind == exactly && !open.n.isZero():
		return m.enter(stop, site, last.Yes, st)
	case note.Way == TakesNo || open.kind == exactly:
		return m.enter(stop, site, last.No, st)
	case m.scout != nil && !m.scout.forks(site, open):
		return m.jammed()
	}
	upTo, other, before := stop, st.clone(), st.domain
	if note.Way == Rejoins {
		upTo = note.Target
	}
	st.domain, other.domain = before.narrowed(open, true), before.narrowed(open, false)
	yes, no := m.enter(upTo, site, last.Yes, st), m.enter(upTo, site, last.No, other)
	switch {
	case yes.ending == impossible:
		yes = no
	case yes.ending == joined && no.ending == joined:
		yes.strand = m.join(before, open, yes.strand, no.strand)
	case no.ending != impossible && (yes.ending != finished || no.ending != finished):
		if m.scout != nil {
			m.scout.parts(site, open, yes.ending, no.ending)
		}
		return outcome{}
	}
	if yes.ending == joined && note.Way == Rejoins {
		return m.enter(stop, site, upTo, yes.strand)
	}
	return yes
}

func (m *machine) join(before domain, condition token, yes, no *strand) *strand {
	pending := map[cell]entry{}
	for _, side := range []*strand{yes, no} {
		for at := range side.pending {
			pending[at] = before.merge(condition, m.view(yes, at), m.view(no, at))
		}
	}
	for x, a := range yes.locals {
		yes.locals[x] = before.choose(condition, a, no.locals[x])
	}
	yes.domain, yes.pending = before, pending
	return yes
}
