package prove

import (
	"errors"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// inference collects the protocols that a script can follow.
type inference struct {
	*survey
	search *search
	found  []*outline.Protocol
	failed []FailedProtocol
	// violation is where the first guess that was dropped failed.
	violation *violation
	// isIdle is set by a guess that holds and protects no access.
	isIdle bool
}

// inferProtocols follows the stated protocols, and guesses how threads use each other atomic cell.
func (s *search) inferProtocols() []*outline.Protocol {
	i := &inference{search: s, survey: newSurvey(s.follower())}
	if i.survey == nil {
		return nil
	}
	for _, stated := range s.kernel.Contract.Protocols {
		i.followStated(stated)
	}
	s.failedProtocols = i.failed
	sites := i.sites()
	for _, at := range sites {
		if slices.ContainsFunc(i.found, func(p *outline.Protocol) bool { return p.Cells.Coincide(at.cells) }) {
			continue
		}
		for _, rule := range []kernel.Discipline{kernel.SpinLock, kernel.TicketLock, kernel.Flag, kernel.Turns, kernel.LastOne, kernel.Counter} {
			if i.adopt(i.guesses(rule, at, sites)) {
				break
			}
		}
	}
	// A ticket lock does all that a protocol of its counter would.
	return lists.Filter(i.found, func(p *outline.Protocol) bool {
		return !slices.ContainsFunc(i.found, func(lock *outline.Protocol) bool {
			return lock.Rule == kernel.TicketLock && lock.Tickets.Coincide(p.Cells)
		})
	})
}

// follower is an explorer that must keep to these protocols.
func (s *search) follower(protocols ...*outline.Protocol) *explorer {
	return s.explorer(strategy{protocols: true}, outline.Plan{Frozen: Unwritten(s.kernel), Protocols: protocols})
}

// guesses lists the ways in which some cells may follow a rule. Spin locks and claims come together.
func (s *survey) guesses(rule kernel.Discipline, at site, sites []site) []outline.Protocol {
	p := outline.Protocol{Rule: rule, Cells: at.cells, Guards: s.contested, Confined: at.confined}
	if at.startsAnyhow && rule != kernel.SpinLock && rule != kernel.Claim {
		return nil
	}
	switch rule {
	case kernel.SpinLock, kernel.Claim:
		return s.spinLocks(p, at)
	case kernel.TicketLock:
		return s.ticketLocks(p, at, sites)
	case kernel.Flag:
		return s.flags(p, at)
	case kernel.Turns:
		return s.turns(p, at)
	case kernel.LastOne:
		return s.lastOnes(p, at)
	default:
		return s.counters(p, at)
	}
}

// adopt keeps the first guess that a script can follow, and that helps it.
func (i *inference) adopt(guesses []outline.Protocol) (settled bool) {
	for _, guess := range guesses {
		i.solver.note("guess: %+v\n", guess)
		e := i.search.follower(&guess)
		summaries := e.explore().allSummaries()
		if e.stopped() {
			if i.violation == nil {
				i.violation, _ = errors.AsType[*violation](e.err)
			}
			continue
		}
		if guess.LeaderAcquire = e.leaderAcquire(summaries); guess.LeaderAcquire != nil {
			// A lock must now be held for longer.
			again := i.search.follower(&guess)
			if again.explore(); again.stopped() {
				guess.LeaderAcquire = nil
			}
		}
		if maybe, surely := e.profits(summaries); maybe {
			i.found = append(i.found, &guess)
			return surely || guess.Rule == kernel.LastOne
		}
		i.isIdle = true
	}
	return false
}

// profits reports whether a script reaches some guarded access with what its one protocol gives.
func (e *explorer) profits(summaries []*outline.Summary) (maybe, surely bool) {
	p := e.Protocols[0]
	if p.Rule == kernel.Counter || p.LeaderAcquire != nil {
		return true, true
	}
	for _, s := range summaries {
		gain := hasAcquired(s)
		if p.Relay != nil {
			gain = s.Ghosts[outline.Noted(0, outline.Told)]
		} else if p.Rule == kernel.Claim {
			gain = s.Ghosts[outline.Noted(0, outline.Stage)]
		}
		if s.Touch != nil && slices.Contains(p.Guards, s.Touch.Allocation) && !e.holds(s, term.Not(gain)) {
			if maybe = true; e.holds(s, gain) {
				return true, true
			}
		}
	}
	return maybe, false
}

// storedConstants lists the numbers other than the start value that some operations may store.
func storedConstants(at site, operations []access) (numbers []*term.Term) {
	for _, a := range operations {
		idealised(a.Gave).Walk(func(sub *term.Term) {
			if sub.IsConst() && sub != at.cells.Start && sub != term.Zero {
				numbers = lists.AppendNew(numbers, sub)
			}
		})
	}
	return numbers
}

func (s *survey) spinLocks(p outline.Protocol, at site) (all []outline.Protocol) {
	takes := lists.Filter(at.operations, func(a access) bool { return a.updates() && (a.amount() == nil || s.stated.Test != nil) })
	if len(takes) == 0 {
		return nil
	}
	tests := []*term.Term{term.Equal(outline.Value, at.cells.Start)}
	if at.startsAnyhow {
		tests = nil
	}
	for _, a := range takes { // what a compare-and-swap expects
		a.Stores.Walk(func(sub *term.Term) {
			if sub.Is(term.OpEqual) && isUniform(sub.Args[1]) && slices.Equal(sub.Args[0].Vars(), a.Got.Vars()) {
				tests = lists.AppendNew(tests, term.Equal(outline.Value, outline.Unsigned(a.Type, sub.Args[1])))
			}
		})
	}
	for _, held := range storedConstants(at, takes) {
		tests = append(tests, term.Not(term.Equal(outline.Value, held)), term.Equal(term.BitAnd(outline.Value, held), term.Zero))
	}
	for _, p.Test = range s.statedOr(s.stated.Test, at.cells, tests) {
		for _, p.Rule = range []kernel.Discipline{kernel.Claim, kernel.SpinLock} {
			all = append(all, p)
		}
	}
	return all
}

func (s *survey) ticketLocks(p outline.Protocol, at site, sites []site) (all []outline.Protocol) {
	if !slices.ContainsFunc(at.operations, access.onlyLoads) {
		return nil
	}
	for _, counter := range sites {
		if p.Tickets = counter.cells; p.Tickets != at.cells && !counter.startsAnyhow {
			for _, p.Quota = range s.quotas(counter) {
				all = append(all, p)
			}
		}
	}
	return all
}

// barriersBefore lists how many barriers may precede the release of each of these writes, the most first.
func barriersBefore(writes []access) []int {
	fewest, _ := writes[0].round()
	for _, a := range writes {
		round, _ := a.round()
		fewest = min(fewest, round)
	}
	return lists.AppendNew(nil, fewest, max(fewest-1, 0), 0)
}

func (s *survey) flags(p outline.Protocol, at site) (all []outline.Protocol) {
	start := at.cells.Start
	writes := lists.Filter(at.operations, access.stores)
	if len(writes) == len(at.operations) && !slices.ContainsFunc(writes, access.updates) {
		return nil
	}
	tests := []*term.Term{term.Not(term.Equal(outline.Value, start))}
	for _, raised := range storedConstants(at, writes) {
		tests = append(tests, term.Equal(outline.Value, raised))
	}
	for _, p.Test = range s.statedOr(s.stated.Test, at.cells, tests) {
		passes := func(value *term.Term) *term.Term {
			return p.Test.Replace(map[*term.Term]*term.Term{outline.Value: value})
		}
		raises := lists.Filter(writes, func(a access) bool {
			return !s.holds(a.Summary, term.Implies(term.And(a.Stores, passes(a.Gave)), term.And(a.Loads, passes(a.Got))))
		})
		if len(raises) == 0 {
			continue
		}
		if senders := s.keyed(at.cells, raises); senders.Keys == term.One {
			p.Thread = senders.Drawer
			for _, p.Barriers = range barriersBefore(raises) {
				all = append(all, p)
			}
		}
	}
	return all
}

func (s *survey) turns(p outline.Protocol, at site) []outline.Protocol {
	polls := lists.Filter(at.operations, access.onlyLoads)
	if len(polls) == 0 {
		return nil
	}
	p.Thread = s.keyed(at.cells, polls).Drawer
	return []outline.Protocol{p}
}

func (s *survey) lastOnes(p outline.Protocol, at site) (all []outline.Protocol) {
	draws := lists.Filter(at.operations, access.updates)
	for _, p.Quota = range s.quotas(at) {
		// The word that tells a block is a truth value, or the ticket itself.
		q := p.Quota
		isLast := term.AtMost(term.Add(q.Allowance, term.Mul(term.Int(q.GreatestStep), term.Sub(q.Supply, term.One))), q.Rising(outline.Value))
		for _, p.Relay = range append(s.relays(draws[0], outline.Value, isLast), nil) {
			for _, p.Barriers = range barriersBefore(draws) {
				all = append(all, p)
			}
		}
	}
	return all
}

// relays lists the shared words into which a thread stores something that depends on its draw.
func (s *survey) relays(draw access, announcements ...*term.Term) (all []*outline.Relay) {
	cell := overBlock(draw.Touch.Offset)
	if cell == nil {
		return nil
	}
	for _, a := range s.accesses {
		offset, fixed := a.Touch.Offset.Small()
		if fixed && s.IsShared(a.Touch.Allocation) && a.stores() && !a.Touch.Mode.Atomic && a.Gave != term.Zero &&
			mentions(term.All(append(conditionsOf([]access{a}), a.Gave)...), func(symbol int) bool { return slices.Contains(draw.Got.Vars(), symbol) }) {
			for _, announces := range announcements {
				all = append(all, &outline.Relay{Allocation: a.Touch.Allocation, Offset: offset, Size: a.Touch.Size, Announces: announces, Cell: cell})
			}
		}
	}
	return all
}

func (s *survey) counters(p outline.Protocol, at site) (all []outline.Protocol) {
	p.Guards = nil
	for _, p.Quota = range s.quotas(at) {
		for _, p.Relay = range append(s.relays(lists.Filter(at.operations, access.updates)[0], term.One), nil) {
			all = append(all, p)
		}
	}
	return all
}
