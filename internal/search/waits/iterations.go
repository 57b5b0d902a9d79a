package waits

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/simplify"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxIterations bounds the paths through a loop that are looked at.
const maxIterations = 64

// place is a cell, with its offset over the locals at a loop's head.
type place struct {
	buffer int
	offset *term.Term
	size   int
}

// iteration is a path from a loop's head back to it. Its terms are over the locals at the head, and symbols.
type iteration struct {
	values     map[*term.Term]*term.Term
	conditions []*term.Term
	// reads lists the symbols that hold what it has loaded atomically.
	reads []read
}

type read struct {
	place
	symbol *term.Term
}

func (l iteration) next(t *term.Term) *term.Term { return t.Replace(l.values) }

// loop is a loop with its iterations.
type loop struct {
	*flow.Loop
	// kernel has a further local for each symbol.
	kernel      kernel.Kernel
	firstSymbol int
	inner       map[int]*flow.Loop
	iterations  []iteration
	// guard is what every iteration tests at the head.
	guard *term.Term
	// writes has the offsets at which some path writes each buffer.
	writes map[int][]*term.Term
}

func newLoop(k *kernel.Kernel, l *flow.Loop) *loop {
	c := &loop{Loop: l, kernel: *k, firstSymbol: kernel.FirstLocal + len(k.Locals), inner: flow.ByHeader(flow.Loops(k))}
	c.kernel.Locals, c.writes = slices.Clone(k.Locals), map[int][]*term.Term{}
	c.walk(l.Header, iteration{values: map[*term.Term]*term.Term{}}, nil)
	var tests []*term.Term
	for i, l := range c.iterations {
		if i == 0 {
			tests = lists.Filter(l.conditions, func(t *term.Term) bool { return !c.hasSymbols(t) && c.Assigns.HasAny(t.Vars()) })
		}
		tests = lists.Filter(tests, func(t *term.Term) bool { return slices.Contains(l.conditions, t) })
	}
	// An iteration after which the guard fails is the last, and of no interest.
	c.guard = term.All(tests...)
	for i, l := range c.iterations {
		c.iterations[i].conditions = append(slices.Clip(l.conditions), prove.Conjuncts(c.simplify(l.next(c.guard)))...)
	}
	c.iterations = lists.Filter(c.iterations, func(l iteration) bool { return !slices.Contains(l.conditions, term.Zero) })
	return c
}

func (c *loop) symbol(ty term.Type) *term.Term {
	c.kernel.Locals = append(c.kernel.Locals, kernel.Local{Type: ty})
	return term.Var(kernel.FirstLocal + len(c.kernel.Locals) - 1)
}

func (c *loop) simplify(t *term.Term) *term.Term { return simplify.Term(&c.kernel, t) }

func (c *loop) walk(block int, l iteration, visited []int) {
	if block == c.Header && len(visited) > 0 {
		c.iterations = append(c.iterations, l)
	}
	if slices.Contains(visited, block) || !c.Contains[block] || len(c.iterations) >= maxIterations {
		return
	}
	l, visited = iteration{maps.Clone(l.values), slices.Clip(l.conditions), slices.Clip(l.reads)}, append(slices.Clip(visited), block)
	if inner := c.inner[block]; inner != nil && block != c.Header {
		for _, x := range slices.Sorted(maps.Keys(inner.Assigns)) {
			l.values[term.Var(x)] = c.symbol(c.kernel.Type(x))
		}
	}
	for _, s := range c.kernel.Blocks[block].Statements {
		c.run(&l, s.Instruction)
	}
	last := c.kernel.Blocks[block].Terminator
	for i, next := range last.Successors() {
		onward := l
		if branch, forks := last.(kernel.Branch); forks {
			taken := c.simplify(l.next([]*term.Term{branch.Condition, term.Not(branch.Condition)}[i]))
			if taken == term.Zero {
				continue
			}
			onward.conditions = append(slices.Clip(l.conditions), prove.Conjuncts(taken)...)
		}
		c.walk(next, onward, visited)
	}
}

func (c *loop) run(l *iteration, instruction kernel.Instruction) {
	if in, assigns := instruction.(kernel.Assign); assigns {
		l.values[term.Var(in.Target)] = c.simplify(term.Wrap(c.kernel.Type(in.Target), l.next(in.Value)))
		return
	}
	at, accesses := kernel.AddressOf(instruction)
	buffer, offset := 0, term.Zero
	if accesses && at.Allocation.IsConst() {
		buffer, _ = at.Allocation.Small()
		offset = c.simplify(l.next(at.Offset))
	}
	if _, loads := instruction.(kernel.Load); buffer != 0 && !loads {
		c.writes[buffer] = lists.AppendNew(c.writes[buffer], offset)
	}
	for _, x := range kernel.Written(instruction) {
		ty := c.kernel.Type(x)
		value := c.symbol(ty)
		if buffer != 0 && kernel.IsAtomic(instruction) {
			l.reads = append(l.reads, read{place{buffer, offset, ty.Size()}, value})
		} else if buffer != 0 && isConstant(&c.kernel, buffer) {
			value = term.Initial(buffer, ty, offset)
		}
		l.values[term.Var(x)] = value
	}
}

func (c *loop) hasSymbols(t *term.Term) bool {
	return slices.ContainsFunc(t.Vars(), func(x int) bool { return x >= c.firstSymbol })
}

// awaited lists the cells that the loop reads, first those on whose values it depends whether there is another iteration.
func (c *loop) awaited() (cells []place) {
	var others []place
	for _, l := range c.iterations {
		tested := term.All(l.conditions...).Vars()
		for _, r := range l.reads {
			switch {
			case c.hasSymbols(r.offset):
			case slices.Contains(tested, r.symbol.Index):
				cells = append(cells, r.place)
			default:
				others = append(others, r.place)
			}
		}
	}
	return append(cells, others...)
}

// written reports whether the loop writes a buffer, and lists the offsets that move with the locals at its head.
func (c *loop) written(buffer int) (offsets []*term.Term, writes bool) {
	moves := func(t *term.Term) bool { return !c.hasSymbols(t) && c.Assigns.HasAny(t.Vars()) }
	return lists.Filter(c.writes[buffer], moves), len(c.writes[buffer]) > 0
}

func (c *loop) latches() []int {
	return lists.Filter(c.Blocks, func(b int) bool { return slices.Contains(c.kernel.Blocks[b].Terminator.Successors(), c.Header) })
}

// lowers reports whether an iteration seems to make t less.
func (c *loop) lowers(l iteration, t *term.Term) bool {
	change := arith.Normalize(prove.Idealised(term.Sub(l.next(t), t)))
	return change.Term() != term.Zero && change.Constant().Sign() <= 0 && !slices.ContainsFunc(change.Monomials(), func(m arith.Monomial) bool {
		return m.Coefficient.Sign() > 0 && !slices.ContainsFunc(m.Atoms, func(atom *term.Term) bool { return atom.Is(term.OpDiv) })
	})
}

// measure guesses what the iterations that do not just wait for a cell lower.
func (c *loop) measure(at place) *term.Term {
	var guesses []*term.Term
	for _, l := range c.iterations {
		for _, condition := range lists.Filter(l.conditions, func(t *term.Term) bool { return !c.hasSymbols(t) }) {
			switch a, b := condition.Args[0], condition.Args[1]; {
			case condition.Is(term.OpLess) || condition.Is(term.OpAtMost):
				guesses = append(guesses, term.Sub(b, a))
			case condition.Is(term.OpNot) && a.Is(term.OpEqual):
				guesses = append(guesses, term.Sub(a.Args[0], a.Args[1]), term.Sub(a.Args[1], a.Args[0]))
			}
		}
	}
	// A loop that waits may count its idle iterations, to back off.
	guesses = lists.Filter(guesses, func(t *term.Term) bool {
		return at.buffer == 0 || slices.ContainsFunc(t.Vars(), func(x int) bool { return c.Assigns[x] && slices.Contains(c.guard.Vars(), x) })
	})
	for _, x := range slices.Sorted(maps.Keys(c.Assigns)) {
		if at.buffer == 0 || slices.Contains(at.offset.Vars(), x) {
			guesses = append(guesses, term.Var(x), term.Sub(term.Pow2(term.Int(64)), term.Var(x)))
		}
	}
	for _, guess := range guesses {
		if slices.ContainsFunc(c.iterations, func(l iteration) bool { return c.lowers(l, guess) }) {
			return guess
		}
	}
	return term.Zero
}

// progress falls with the measure, when the guard comes to fail, and when an index that counts down wraps out of its buffer.
func (c *loop) progress(at place, measure *term.Term) *term.Term {
	goesOn := c.guard
	if measure.Kind == term.KindVar && slices.Contains(at.offset.Vars(), measure.Index) {
		goesOn = term.And(goesOn, term.Less(at.offset, c.kernel.Extent(term.Int(at.buffer))))
	}
	return term.If(goesOn, term.Add(measure, term.One), term.Zero)
}

// settling is how a loop behaves once it reads only the final value of a cell.
type settling struct {
	final *term.Term
	// stuck holds if it goes on for ever. It is over final, and locals that idle iterations keep.
	stuck        *term.Term
	major, minor *term.Term
}

// settle lets a first iteration copy the final value into locals, and any weak compare-exchange fail spuriously for a while.
func (c *loop) settle(at place, ty term.Type, measure *term.Term) settling {
	s := settling{final: c.symbol(ty), major: term.Zero, minor: term.Zero}
	idle := lists.Filter(c.iterations, func(l iteration) bool { return !c.lowers(l, measure) })
	settled := func(l iteration, t *term.Term) *term.Term {
		for _, r := range lists.Filter(l.reads, func(r read) bool { return r.place == at }) {
			t = t.Replace(map[*term.Term]*term.Term{r.symbol: term.Wrap(c.kernel.Type(r.symbol.Index), s.final)})
		}
		return c.simplify(t)
	}
	varies := func(x int) bool {
		return x != s.final.Index && (x >= c.firstSymbol || slices.ContainsFunc(idle, func(l iteration) bool { return l.next(term.Var(x)) != term.Var(x) }))
	}
	primed := map[*term.Term]*term.Term{}
	for _, l := range idle {
		for _, x := range term.All(l.conditions...).Vars() {
			local := term.Var(x)
			switch copied := settled(l, l.next(local)); {
			case x >= c.firstSymbol || !varies(x) || primed[local] != nil:
			case c.kernel.Type(x) == term.Integer:
				primed[local], s.major, s.minor = term.One, term.Add(s.major, term.AtMost(local, term.Zero)), local
			case !slices.ContainsFunc(copied.Vars(), varies):
				primed[local], s.major = copied, term.Add(s.major, term.Mul(term.Int(2), term.Not(term.Equal(local, copied))))
			}
		}
	}
	var ways []*term.Term
	for _, l := range idle {
		var known []*term.Term
		for _, condition := range l.conditions {
			known = append(known, prove.Conjuncts(settled(l, condition.Replace(primed)))...)
		}
		known = lists.Filter(known, func(t *term.Term) bool { return !slices.ContainsFunc(t.Vars(), varies) })
		ways = lists.AppendNew(ways, c.simplify(term.All(known...)))
	}
	s.stuck = c.simplify(term.Any(ways...))
	return s
}
