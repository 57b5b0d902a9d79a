package prove

import (
	"errors"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxBlocks limits how many blocks one exploration runs, discarded ones included.
const maxBlocks = 200_000

// maxNesting is the depth of loops that maxBlocks allows, since each loop runs its body twice.
const maxNesting = 16

var (
	errTooManyPaths = errors.New("the kernel's paths pass the limit of 200,000 blocks (docs/limits.md)")
	errTooDeep      = errors.New("the kernel's loops are nested beyond the limit of 16 (docs/limits.md)")
	errOutOfTime    = errors.New("its time was up")
)

// explorer builds a script by running one arbitrary thread symbolically.
type explorer struct {
	*outline.Checker
	loopNest
	needs
	solver   *solver
	strategy strategy
	// openGoalLimit is how many goals without a proof may stay open.
	openGoalLimit int
	// names has the source variable that a symbol stands for, for a person who reads an open goal.
	names map[int]string
	// aliases has the source variable that holds a longer term.
	aliases map[*term.Term]string

	nextSymbol     int
	costlyFailures int
	blocksRun      int
	// probing runs guess and prove nothing, and their nodes are discarded.
	probing bool
	// unrolling lists the loops that end only once their guard is shown to fail.
	unrolling []*flow.Loop
	// tooLong has the limit at which the unrolling of a loop was given up, by its header.
	tooLong map[int]int
	mayWrap map[[2]*term.Term]bool
	// firstWrites numbers, in program order, the stores that may initialise shared memory.
	firstWrites map[*outline.Summary]int
	failedHints map[kernel.Invariant]bool
	// meanings has nil for a symbol that counts iterations and, for one that names a loaded value, what
	// the load reads unless some thread has written there. It only guides the search for a witness.
	meanings map[int]*term.Term
	// transfers has the values of each access, in a survey.
	transfers map[*outline.Summary]outline.Transfer
	assertions
	passing
	extrema
	// visits has what is known before each meeting and update, in a survey for prophecies.
	visits map[int]*visit
	// phasing is nil unless the strategy has rings.
	phasing *phasing
	// trips has the counter of each loop that is being closed, under its [Trips].
	trips map[*term.Term]*term.Term
	err   error
}

// explore returns the root of a whole script, unless it sets e.err.
func (e *explorer) explore() *node {
	e.nextSymbol, e.names = outline.FirstFreeSymbol, map[int]string{}
	e.aliases, e.tooLong, e.mayWrap = map[*term.Term]string{}, map[int]int{}, map[[2]*term.Term]bool{}
	e.firstWrites, e.failedHints = map[*outline.Summary]int{}, map[kernel.Invariant]bool{}
	e.meanings, e.trips = map[int]*term.Term{}, map[*term.Term]*term.Term{}
	e.described, e.received = map[outline.Medium][]*term.Term{}, map[*term.Term]outline.Medium{}
	start := &path{e.Start(), &node{}}
	if e.depth() > maxNesting {
		e.err = errTooDeep
		return start.node
	}
	for _, p := range e.cases(start) {
		e.region(e.whole, p)
	}
	return start.node
}

func (e *explorer) symbols(count int) (first int) {
	for symbol := e.nextSymbol; symbol < e.nextSymbol+count; symbol++ {
		delete(e.meanings, symbol)
		delete(e.names, symbol)
	}
	e.nextSymbol += count
	return e.nextSymbol - count
}

func (e *explorer) stopped() bool {
	if e.err == nil && e.blocksRun > maxBlocks {
		e.err = errTooManyPaths
	}
	if e.err == nil && e.solver.ctx.Err() != nil {
		e.err = errOutOfTime
	}
	return e.err != nil
}

// region runs a loop's body once. It returns the paths that are back at the header, and those that left.
func (e *explorer) region(l *flow.Loop, start *path) (backs, exits []*path) {
	waiting := map[int][]*path{l.Header: {start}}
	for _, block := range l.Blocks {
		for _, p := range e.join(waiting[block]) {
			var ends []*path
			if inner := e.loops[block]; inner != nil && inner != l {
				ends = e.loop(inner, p, 0)
			} else {
				ends = e.block(p)
			}
			for _, end := range ends {
				switch {
				case e.isDeadEnd(end.Block):
					e.block(end)
				case end.Block == l.Header:
					backs = append(backs, end)
				case l.Contains[end.Block]:
					waiting[end.Block] = append(waiting[end.Block], end)
				default:
					exits = append(exits, end)
				}
			}
		}
	}
	return backs, exits
}

func aborts(k *kernel.Kernel, block int) bool {
	_, ends := k.Blocks[block].Terminator.(kernel.Abort)
	return ends && len(k.Blocks[block].Statements) == 0
}

// isDeadEnd reports whether a block is too short for paths to gain by merging before it.
func (e *explorer) isDeadEnd(block int) bool {
	b := e.Kernel.Blocks[block]
	return len(b.Terminator.Successors()) == 0 && (len(b.Statements) == 0 || e.strategy.values)
}

// block runs the rest of p's block, and returns paths at the start of the next ones.
func (e *explorer) block(p *path) []*path {
	if e.blocksRun++; e.stopped() {
		return nil
	}
	block := e.Kernel.Blocks[p.Block]
	for p.Done < len(block.Statements) {
		if cases := e.statement(p, block.Statements[p.Done]); cases != nil {
			var ends []*path
			for _, c := range cases {
				ends = append(ends, e.block(c)...)
			}
			return ends
		}
	}
	if len(block.Statements) == 0 {
		e.takeSteps(p)
	}
	switch end := block.Terminator.(type) {
	case kernel.Goto:
		return e.jump(p, end.Target)
	case kernel.Branch:
		return e.branch(p, end)
	case kernel.Abort:
		n := p.node
		n.pending = append(n.pending, pendingGoal{end.Fault, end.Reason, block.Span, p.Goal(term.Zero), func(why *outline.Evidence) {
			if n.script.Ending = (outline.Absurd{Why: why}); why == nil {
				n.script.Ending = outline.Stop{}
			}
		}})
	case kernel.Return:
		p.node.summaries = append(p.node.summaries, p.Summary(block.Span))
	}
	p.close(outline.Stop{})
	return nil
}

func (e *explorer) jump(p *path, target int) []*path {
	p.move(outline.Jump{})
	p.GoTo(target)
	return []*path{p}
}

func (e *explorer) branch(p *path, b kernel.Branch) []*path {
	condition := e.operand(p, b.Condition)
	switch {
	case condition.IsTrue():
		return e.jump(p, b.Yes)
	case condition == term.Zero:
		return e.jump(p, b.No)
	}
	e.unwrap(p, condition)
	e.describeTest(condition)
	decisive := slices.ContainsFunc(e.unrolling, func(l *flow.Loop) bool {
		return l.Contains[p.Block] && (!l.Contains[b.Yes] || !l.Contains[b.No])
	})
	asserts := aborts(e.Kernel, b.Yes) || aborts(e.Kernel, b.No)
	yes, no := e.fork(p, condition, false)
	yes.GoTo(b.Yes)
	no.GoTo(b.No)
	open := []*path{yes, no}
	switch {
	case asserts:
		yes.Facts[len(yes.Facts)-1].Origin, no.Facts[len(no.Facts)-1].Origin = outline.Asserted, outline.Asserted
	case decisive:
		open = e.feasible(arith.Normal, yes, no)
	case !e.probing:
		open = e.feasible(arith.Quick, yes, no)
	}
	for _, side := range open {
		e.restate(side)
		e.settleNotes(side)
		e.settleWaits(side)
	}
	return open
}

// fork ends p in two cases, which follow its block's Branch unless they split where it stands.
func (e *explorer) fork(p *path, condition *term.Term, split bool) (yes, no *path) {
	yes, no = p.node.adopt(p.Clone()), p.node.adopt(p.Clone())
	yes.Assume(condition, outline.Condition)
	no.Assume(term.Not(condition), outline.Condition)
	ending := outline.Fork{Yes: &yes.node.script, No: &no.node.script}
	if split {
		ending.Condition = condition
	}
	p.close(ending)
	return yes, no
}

// feasible closes one of two cases if no thread can be in it, and returns what is open.
func (e *explorer) feasible(effort arith.Effort, yes, no *path) []*path {
	for _, cases := range [][2]*path{{yes, no}, {no, yes}} {
		if why := e.solver.prove(cases[0].Goal(term.Zero), effort); why != nil {
			cases[0].close(outline.Absurd{Why: why})
			cases[1].Facts[len(cases[1].Facts)-1].Origin = outline.Lemma
			return []*path{cases[1]}
		}
	}
	return []*path{yes, no}
}

// operand is t over symbols. It names the locals that the script has lost track of.
func (e *explorer) operand(p *path, t *term.Term) *term.Term {
	for _, local := range t.Vars() {
		e.know(p, local)
	}
	return e.Operand(p.Context, t)
}

func (e *explorer) know(p *path, local int) {
	if p.Store.Local(local) == nil {
		symbol := e.symbols(1)
		e.name(outline.Local(local), term.Var(symbol))
		p.move(outline.Learn{Local: local, Symbol: symbol})
		e.Learn(p.Context, local, symbol)
	}
}

// name notes that a slot's term, if that is a new symbol, stands for its variable.
func (e *explorer) name(slot outline.Slot, value *term.Term) {
	if slot.Kind == outline.LocalSlot && value.Kind == term.KindVar && e.names[value.Index] == "" {
		e.names[value.Index] = e.Kernel.Locals[slot.Local-kernel.FirstLocal].Name
	}
}

// bound adds the fact that a slot, if it is a local, is in the range of its type.
func (e *explorer) bound(p *path, slot outline.Slot) {
	if ty := e.typeOf(slot); ty != term.Integer && !p.Store[slot].IsConst() {
		p.move(outline.Bounded{Local: slot.Local})
		p.Assume(term.Fits(ty, p.Store[slot]), outline.Given)
	}
}

func (e *explorer) typeOf(slot outline.Slot) term.Type {
	if slot.Kind != outline.LocalSlot {
		return term.Integer
	}
	return e.Kernel.Type(slot.Local)
}

func (e *explorer) isTag(slot outline.Slot) bool {
	return slot.Kind == outline.LocalSlot && (e.Kernel.Locals[slot.Local-kernel.FirstLocal].Tag || e.isOutcome(slot))
}

// shows finds evidence for a claim on p. A probing run takes every claim on trust.
func (e *explorer) shows(p *path, claim *term.Term, effort arith.Effort) *outline.Evidence {
	if e.probing {
		return &outline.Evidence{}
	}
	return e.solver.prove(p.Goal(claim), effort)
}

// rewrite gives a slot another term, if that is provably equal.
func (e *explorer) rewrite(p *path, slot outline.Slot, value *term.Term) bool {
	if p.Store[slot] == value {
		return true
	}
	why := e.shows(p, term.Equal(p.Store[slot], value), arith.Normal)
	if why != nil {
		p.move(outline.Rewrite{Slot: slot, Value: value, Why: why})
		p.Store[slot] = value
	}
	return why != nil
}

// entry finds the evidence with which p enters a cut point, or the positions of the claims that fail.
func (e *explorer) entry(p *path, j *outline.CutPoint, values []*term.Term) (enter outline.Enter, failed []int) {
	enter = outline.Enter{CutPoint: j, Values: values}
	for i, claim := range j.EntryClaims(p.Context, values) {
		if outline.Trivial(claim) {
			continue
		}
		why := e.shows(p, claim, arith.Normal)
		if why == nil && i < len(j.Binds) && e.strategy.patient {
			why = e.inRange(p, claim) // a closed form fails if its variable may wrap
		}
		if n := i - len(j.Binds); why == nil && n >= 0 && j.Invariants[n].Origin == outline.Wrote && p.knows(j.Invariants[n].Term) {
			why = e.solver.prove(byCasesOf(j.Invariants[n].Term, p.Goal(claim)), arith.Normal)
		}
		if n := i - len(j.Binds); why == nil && n >= 0 && e.Phased != nil && e.phasing.lateClaims[j.Invariants[n].Term] {
			why = e.shows(p, claim, arith.Full)
		}
		if why == nil {
			failed = append(failed, i)
		}
		enter.Whys = append(enter.Whys, why)
	}
	return enter, failed
}

// zeroed lists the slots that a script must know from the start.
func zeroed(k *kernel.Kernel, n needs, plan outline.Plan) []outline.Slot {
	slots := []outline.Slot{outline.Count(outline.OfBlock)}
	for _, meet := range instructions[kernel.Meet](k) {
		level := outline.LevelOf(meet.Mask)
		if level == outline.OfWarp {
			slots = lists.AppendNew(slots, outline.Count(level), outline.WarpSyncs)
		}
		for field := range plan.Width {
			slots = lists.AppendNew(slots, outline.Last(level, field))
		}
	}
	for number, p := range plan.Prophecies {
		if p.Tabled {
			slots = append(slots, outline.Mark(number))
		}
	}
	for _, local := range plan.Steady {
		for field := range outline.LoadedFields {
			slots = append(slots, outline.Loaded(local, field))
		}
	}
	for _, local := range slices.Sorted(maps.Keys(n.atEntry[0])) {
		if local >= kernel.FirstLocal {
			slots = append(slots, outline.Local(local))
		}
	}
	return slots
}
