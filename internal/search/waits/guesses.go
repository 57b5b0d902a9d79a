package waits

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// The variables of a hint, after the six of the waiter's position.
var (
	cellVar, levelVar, keyVar = term.Var(7), term.Var(8), term.Var(9)
	argument                  = term.Var(10)
	argumentThread            = threadOf(func(axis int) *term.Term { return term.Var(10 + axis) })
	// A spinner's position follows its phase.
	spinnerThread = threadOf(func(axis int) *term.Term { return term.Var(11 + axis) })
	unknownVar    = term.Var(17)
)

var nobody = threadOf(func(int) *term.Term { return term.Int(-1) })

func unsignedType(size int) term.Type {
	types := []term.Type{term.U32, term.U8, term.U16, term.U64, term.U128}
	return types[max(0, slices.IndexFunc(types, func(ty term.Type) bool { return ty.Size() == size }))]
}

// site is a loop, with the cell that it is taken to wait on.
type site struct {
	*loop
	settling
	wait Wait
	// guesses are at who has to write the cell, the likeliest first.
	guesses []Wait
	// level is set if it is the same in every order. It is over the position.
	level *term.Term
	// target is what the loop compares the cell with, as a hint.
	target *term.Term
	// The rest is over the position and a survey's symbols. offset and key may be nil.
	offset, key   *term.Term
	facts, phases []*term.Term
}

// newSite takes a loop that does not wait to have the cell of no buffer.
func newSite(c *loop, waits bool) *site {
	at := place{offset: term.Zero}
	if cells := c.awaited(); waits && len(cells) > 0 {
		at = cells[0]
	}
	measure := c.measure(at)
	s := &site{loop: c, wait: Wait{
		Head: c.Header, Latches: c.latches(), Progress: c.progress(at, measure), Offset: at.offset, Key: term.Zero,
		Buffer: at.buffer, Type: unsignedType(at.size), StartValue: term.Zero, View: argument, Owner: nobody,
		Relay: Word{Type: term.U32}, Leader: nobody,
	}}
	if s.settling = c.settle(at, s.wait.Type, measure); at.buffer == 0 {
		s.stuck = term.Zero
	}
	s.wait.Major, s.wait.Minor = s.major, s.minor
	// The key is what the loop compares the cell with.
	s.stuck.Walk(func(sub *term.Term) {
		if side := slices.Index(sub.Args[:2], s.final); side >= 0 && s.wait.Key == term.Zero {
			if other := sub.Args[1-side]; len(other.Vars()) == 0 {
				s.target = other
			} else if !c.hasSymbols(other) {
				s.wait.Key, s.target = other, keyVar
			}
		}
	})
	return s
}

func (s *site) blocks() bool { return s.wait.Stuck != term.Zero }

func (s *site) probes() []prove.Probe {
	all := []prove.Probe{{Block: s.Header, Term: s.wait.Offset}, {Block: s.Header, Term: s.wait.Key}}
	for _, x := range s.stuck.Vars() {
		if x != s.final.Index {
			all = append(all, prove.Probe{Block: s.Header, Term: term.Var(x)})
		}
	}
	return all
}

func unknowns(t *term.Term) []int {
	return lists.Filter(t.Vars(), func(x int) bool { return x > kernel.BlockZ })
}

func isPositional(t *term.Term) bool { return t != nil && len(unknowns(t)) == 0 }

// locate states what blocks the waiter, and what is known of it, as hints.
func (s *site) locate(survey *prove.Survey) {
	answer := func(t *term.Term) *term.Term { return survey.Answer(prove.Probe{Block: s.Header, Term: t}).Value }
	where := survey.Answer(prove.Probe{Block: s.Header, Term: s.wait.Offset})
	s.offset, s.facts, s.phases = where.Value, where.Facts, where.Phases
	names := map[*term.Term]*term.Term{s.final: argument}
	for _, x := range unknowns(s.stuck) {
		switch local := term.Var(x); {
		case local == s.final:
		case isPositional(answer(local)):
			names[local] = answer(local)
		case s.wait.Key == term.Zero:
			s.wait.Key = local
		case !slices.Contains(s.wait.Key.Vars(), x):
			names[local] = term.Zero // a second unknown has no parameter, so the guess fails
		}
	}
	if s.key = answer(s.wait.Key); s.wait.Key != term.Zero {
		names[s.wait.Key] = keyVar
	}
	s.wait.Stuck = s.stuck.Replace(names)
	known := s.knownOfCell()
	if isPositional(s.key) {
		known = append(known, term.Equal(keyVar, s.key))
	}
	s.wait.Given = term.All(known...)
	if s.guesses = s.obligations(survey); !s.blocks() {
		s.level = term.Zero
	}
}

// knownOfCell lists facts about the waiter and its cell. An offset may have one unknown, for which the cell then stands.
func (s *site) knownOfCell() []*term.Term {
	positional := lists.Filter(s.facts, isPositional)
	if isPositional(s.offset) {
		return append(positional, term.Equal(cellVar, s.offset))
	}
	if s.wait.Buffer != 0 {
		end := term.Add(cellVar, term.Int(s.wait.Type.Size()))
		positional = append(positional, term.AtMost(term.Zero, cellVar), term.AtMost(end, s.kernel.Extent(term.Int(s.wait.Buffer))),
			term.Equal(term.Mod(cellVar, term.Int(s.wait.Type.Size())), term.Zero))
	}
	if s.offset == nil {
		return positional
	}
	polynomial := arith.Normalize(prove.Idealised(s.offset))
	varying := lists.Filter(polynomial.Monomials(), func(m arith.Monomial) bool { return !isPositional(m.Term()) })
	if len(varying) != 1 || len(varying[0].Atoms) != 1 {
		return positional
	}
	index, weight := varying[0].Atoms[0], term.Const(varying[0].Coefficient)
	part := arith.Normalize(term.Sub(cellVar, term.Sub(polynomial.Term(), varying[0].Term()))).Term()
	positional = append(positional, term.Equal(term.Mod(part, weight), term.Zero))
	for _, fact := range s.facts {
		if !isPositional(fact) && isPositional(fact.Replace(map[*term.Term]*term.Term{index: term.Zero})) && index.Kind == term.KindVar {
			positional = append(positional, fact.Replace(map[*term.Term]*term.Term{index: term.Div(part, weight)}))
		}
	}
	return positional
}

// spinner holds of the phase and the position of a thread that may idle in the loop, at the waiter's level or above.
func (s *site) spinner(levelOf func(offset, key *term.Term) *term.Term) *term.Term {
	theirs := func(t *term.Term) *term.Term {
		if !isPositional(t) {
			return unknownVar
		}
		return applied(t, spinnerThread[:]...)
	}
	known, when := []*term.Term{theirs(term.All(lists.Filter(s.facts, isPositional)...))}, term.Zero
	level := levelOf(theirs(s.offset), theirs(s.key))
	if s.level != nil {
		level = theirs(s.level)
	}
	if !slices.Contains(level.Vars(), unknownVar.Index) {
		known = append(known, term.AtMost(levelVar, level))
	}
	for _, count := range s.phases {
		if isPositional(count) {
			when = term.Or(when, term.Equal(argument, theirs(count)))
		} else {
			when = term.Or(when, term.AtMost(term.Const(arith.Normalize(count).Constant()), argument))
		}
	}
	return term.All(append(known, when)...)
}

func (s *site) operationsOn(survey *prove.Survey, buffer int, offset *term.Term) []prove.Operation {
	return lists.Filter(survey.Operations, func(o prove.Operation) bool {
		apart := offset != nil && offset.IsConst() && o.Touch.Offset.IsConst() && offset != o.Touch.Offset
		return o.Touch.Allocation == buffer && !apart
	})
}

func changing(operations []prove.Operation) []prove.Operation {
	return lists.Filter(operations, func(o prove.Operation) bool { return o.Touch.Writes && o.Amount() != term.Zero })
}

func (s *site) teamOf(q outline.Quota, most *term.Term) Team {
	at := threadOf(func(axis int) *term.Term { return applied(q.Drawer[axis], argument, cellVar) })
	if isShared(&s.kernel, s.wait.Buffer) {
		copy(at[kernel.BlockX-1:], me[kernel.BlockX-1:])
	}
	return Team{Number: applied(q.OwnKey, argumentThread[:]...), Count: q.Keys, At: at, Fewest: most, Most: most}
}

func (s *site) obligations(survey *prove.Survey) []Wait {
	operations := s.afterSetUp(s.operationsOn(survey, s.wait.Buffer, s.offset))
	writes := changing(operations)
	if step := commonStep(writes); step != nil && s.adds() {
		s.wait.Obligation, s.wait.Step, s.wait.Stuck = Draining, step, term.Zero
		s.followLeader(survey, writes)
		return []Wait{s.wait}
	}
	if !s.blocks() || len(writes) == 0 {
		return []Wait{s.wait}
	}
	return slices.Concat(s.tiles(survey, writes), s.tickets(survey), s.arrivals(survey, writes), s.turns(survey, operations), s.lastWrites(survey, writes))
}

// afterSetUp takes the first store of a uniform value to a shared cell to set it up, if a barrier follows it.
func (s *site) afterSetUp(operations []prove.Operation) []prove.Operation {
	if !isShared(&s.kernel, s.wait.Buffer) || s.kernel.Contract.EarlyExit {
		return operations
	}
	for _, o := range operations {
		phase, known := o.Phase()
		if known && !o.Touch.Reads && len(o.Gave.Vars()) == 0 && (s.wait.Opening == 0 || phase < s.wait.Opening) {
			s.wait.StartValue, s.wait.Opening = o.Gave, phase+1
		}
	}
	return lists.Filter(operations, func(o prove.Operation) bool {
		phase, known := o.Phase()
		return !known || phase >= s.wait.Opening
	})
}

// commonStep is what all of some writes add, if that is the same in all threads.
func commonStep(writes []prove.Operation) *term.Term {
	if len(writes) == 0 {
		return nil
	}
	step := writes[0].Amount()
	if step == nil || len(step.Vars()) > 0 || slices.ContainsFunc(writes, func(o prove.Operation) bool { return o.Amount() != step }) {
		return nil
	}
	return step
}

// adds reports whether the loop itself updates its cell's buffer with a value that is not what it read.
func (s *site) adds() bool {
	return slices.ContainsFunc(instructionsIn(&s.kernel, s.Blocks), func(in kernel.Instruction) bool {
		update, is := in.(kernel.Update)
		return is && update.Address.Allocation == term.Int(s.wait.Buffer) && s.Assigns[update.Target] && !s.onlyPolls(update)
	})
}

func (s *site) onlyPolls(update kernel.Update) bool {
	return arith.Normalize(prove.Idealised(update.Value)).Term() == term.Var(update.Target) || s.offset != nil && s.offset.IsConst() && update.Address.Offset != s.offset
}

func (s *site) tickets(survey *prove.Survey) (all []Wait) {
	drawn := slices.IndexFunc(survey.Operations, func(o prove.Operation) bool {
		return s.key != nil && o.Amount() == term.One && slices.Equal(o.Got.Vars(), s.key.Vars())
	})
	if drawn < 0 || !isPositional(survey.Operations[drawn].Touch.Offset) {
		return nil
	}
	w, at := s.wait, survey.Operations[drawn].Touch
	w.Obligation, w.Dispenser, w.DispenserAt = Tickets, at.Allocation, at.Offset
	draws := changing(s.operationsOn(survey, at.Allocation, at.Offset))
	q, limits := survey.Numbering(draws)
	for _, most := range lists.AppendNew([]*term.Term{term.Int(len(draws))}, limits...) {
		w.Members = s.teamOf(q, most)
		all = append(all, w)
	}
	return all
}

func (s *site) arrivals(survey *prove.Survey, writes []prove.Operation) (all []Wait) {
	w := s.wait
	if w.Obligation, w.Step = Arrivals, commonStep(writes); w.Step == nil {
		return nil
	}
	q, limits := survey.Numbering(writes)
	w.Members = s.teamOf(q, term.One)
	all = append(all, w)
	for _, limit := range limits {
		w.Members.Count = term.If(term.Less(limit, q.Keys), limit, q.Keys)
		all = append(all, w)
	}
	// A counter that serves several rounds has a target for each.
	if s.target == nil || len(writes) == 1 && isPositional(s.key) {
		return all
	}
	round, times := term.Mul(q.Keys, w.Step), term.Int(len(writes))
	bounds := []*term.Term{times}
	for _, limit := range limits {
		bounds = append(bounds, term.Mul(times, limit), term.Mul(times, term.Sub(limit, term.One)))
	}
	for _, most := range bounds {
		w.Given, w.Members = term.And(s.wait.Given, term.Within(term.Zero, s.target, term.Add(term.Mul(most, round), term.One))), s.teamOf(q, most)
		w.Members.Fewest = term.Div(term.Add(s.target, term.Sub(round, term.One)), round)
		all = append(all, w)
	}
	return all
}

func (s *site) turns(survey *prove.Survey, operations []prove.Operation) []Wait {
	polls := lists.Filter(operations, func(o prove.Operation) bool { return !o.Touch.Writes })
	if !isPositional(s.key) || s.key.IsConst() || len(polls) == 0 {
		return nil
	}
	w := s.wait
	q, _ := survey.Numbering(polls)
	w.Obligation, w.Members = Turns, s.teamOf(q, term.One)
	return []Wait{w}
}

func (s *site) lastWrites(survey *prove.Survey, writes []prove.Operation) []Wait {
	lock := s.wait
	// A swap rewrites a cell on each iteration, so that only whether the value blocks can settle.
	if slices.ContainsFunc(writes, func(o prove.Operation) bool { return o.Touch.Reads && o.Stores == term.One }) {
		lock.View, lock.Stuck = term.Not(term.Not(lock.Stuck)), argument
	}
	flag := lock
	q, _ := survey.Numbering(writes)
	for axis, along := range s.teamOf(q, term.One).At {
		flag.Owner[axis] = along.Replace(map[*term.Term]*term.Term{argument: term.Zero})
	}
	if s.updates() {
		return []Wait{lock, flag}
	}
	return []Wait{flag, lock}
}

// updates reports whether the loop has an atomic update, as one that takes a lock does.
func (s *site) updates() bool {
	return slices.ContainsFunc(instructionsIn(&s.kernel, s.Blocks), func(in kernel.Instruction) bool {
		update, is := in.(kernel.Update)
		return is && !s.onlyPolls(update)
	})
}
