package host

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// The limits of a run, in blocks and in nested calls.
const (
	mostSteps = 400_000
	// mostSideSteps is for a call that leads to no launch, for the unrolling of one loop, and for that of all loops without a launch.
	mostSideSteps = 40_000
	deepestCall   = 24
)

// The limits of unrolling a loop: iterations that branch on a symbol, and what piles up.
const (
	mostForks   = 3
	mostPiledUp = 64
)

// walker is one run, from an entry.
type walker struct {
	*Program
	ctx     context.Context
	world   *store.World
	entry   *function
	unrolls bool
	// texts are numbered by [store.Text].
	texts []string
	// sizes has a symbol for each type whose size is not known.
	sizes  map[string]*term.Term
	visits []Visit
	// entered marks the functions that some run has called, and missed lists those with a call that this one has not followed.
	entered map[*function]bool
	missed  []*function
	// building holds the structs whose constructors are running.
	building                   []string
	steps, limit, depth, forks int
	// idleSteps were spent on unrolling loops without a launch.
	idleSteps int
}

// frame is one call.
type frame struct {
	*walker
	body *mir.Body
	// function is nil in another crate.
	function *function
	// parameters are the generic ones, where the call has not filled them in.
	parameters []string
	graph      *graph
	cells      []*store.Cell
}

// obstacle is the panic that ends a call which cannot be followed.
type obstacle string

func stop(format string, args ...any) { panic(obstacle(fmt.Sprintf(format, args...))) }

func attempt(work func()) (why string) {
	defer func() {
		switch stopped := recover().(type) {
		case nil:
		case obstacle:
			why = string(stopped)
		default:
			panic(stopped)
		}
	}()
	work()
	return ""
}

func (w *walker) start() {
	s := w.world.NewState()
	s.Escape(w.callFromOutside(s, w.entry, ""))
}

// callFromOutside runs a function on any arguments. The suffix goes after their names.
func (w *walker) callFromOutside(s *store.State, f *function, suffix string) store.Value {
	if !f.IsExported {
		s.Doubt(fmt.Sprintf("how `%s` is called", f.Name))
	}
	for _, name := range f.Generics { // a dump spells the two alike
		if w.declared.declaration(w.ctx, mir.Named(&mir.Path{Segments: []mir.Segment{{Name: name}}})) != nil ||
			slices.ContainsFunc(w.byName[name], func(other *function) bool { return other.Item.Name == name }) {
			stop("the generic parameter `%s` has the name of an item", name)
		}
	}
	args := make([]store.Value, f.body.ArgCount)
	for i := range args {
		o := w.world.Opaque(fmt.Sprintf("what `%s` is given", f.Name))
		o.Origin = store.Exclusive
		for _, v := range f.body.Vars {
			if f.IsExported && !o.IsChosen && v.Place != nil && v.Place.Local == i+1 && len(v.Place.Projections) == 0 {
				o.Name, o.IsChosen = v.Name+suffix, true
			}
		}
		if lastName(f.Item.Name) != "drop" { // a constructor that panics drops what it has not returned
			args[i] = w.constructed(s, f.body.Locals[i+1].Type, false)
		}
		if args[i] == nil {
			args[i] = w.expand(o, f.body.Locals[i+1].Type)
		}
	}
	result := w.enter(s, f.body, f.Generics, args)
	for _, arg := range args { // the caller gets what is left behind a `&mut`
		if refersOut(arg) {
			s.Escape(store.Shared{Value: arg})
		}
	}
	return result
}

// abandon leaves the entry's own sites open, and the functions that it calls to runs of their own.
func (w *walker) abandon(why string) {
	w.visits = nil
	for _, block := range slices.Sorted(maps.Keys(w.entry.sites)) {
		site := w.entry.sites[block]
		w.visits = append(w.visits, Visit{Site: site, Entry: w.entry.Name, Kernel: site.Kernel, IsTyped: site.Kernel != "", Obstacle: why})
	}
	w.miss(w.entry.mentions...)
}

func (w *walker) miss(names ...string) {
	for _, name := range names {
		w.missed = append(w.missed, w.launching(name)...)
	}
}

// enter runs a body. The state becomes that after its return.
func (w *walker) enter(s *store.State, body *mir.Body, parameters []string, args []store.Value) store.Value {
	if w.depth++; w.depth > deepestCall || len(args) != body.ArgCount {
		stop("calls nest too deeply")
	}
	defer func() { w.depth-- }()
	if w.graphs[body] == nil {
		w.graphs[body] = newGraph(body)
	}
	f := &frame{w, body, w.byItem[keyOf(body.Item)], parameters, w.graphs[body], make([]*store.Cell, len(body.Locals))}
	w.entered[f.function] = true
	for i := range f.cells {
		if f.cells[i] = w.world.NewCell(nil); 0 < i && i <= len(args) {
			s.Write(&store.Borrow{Cell: f.cells[i]}, args[i-1])
		}
	}
	waiting := arrivals{0: {s.Clone()}}
	f.run(f.graph.order, mir.NoBlock, waiting)
	after := store.Merge(waiting[returned])
	if after == nil {
		s.IsDead = true
		return w.world.Opaque("nothing")
	}
	result := after.Read(&store.Borrow{Cell: f.cells[0]})
	for _, cell := range f.cells {
		after.Release(cell)
	}
	if *s = *after; result == nil {
		return store.Tuple("")
	}
	return result
}

// arrivals holds the states that wait at each block.
type arrivals map[int][]*store.State

// returned stands for the end of a call among the blocks.
const returned = -2

func (a arrivals) take(block int) *store.State {
	defer delete(a, block)
	return store.Merge(a[block])
}

func (a arrivals) add(block int, s *store.State) {
	if block != mir.NoBlock && !s.IsDead {
		a[block] = append(a[block], s)
	}
}

// run takes each of some blocks once, and the loops among them but that of header as wholes.
func (f *frame) run(blocks []int, header int, waiting arrivals) {
	for _, block := range blocks {
		switch s := waiting.take(block); {
		case s == nil:
		case block != header && f.graph.loops[block] != nil:
			f.loop(block, s, waiting)
		default:
			f.block(block, s, waiting)
		}
	}
}

// iterate returns the state in which the next iteration starts, or nil.
func (f *frame) iterate(header int, s *store.State, exits arrivals) *store.State {
	waiting := arrivals{header: {s}}
	f.run(f.graph.loops[header], header, waiting)
	back := waiting.take(header)
	for block, states := range waiting {
		exits[block] = append(exits[block], states...)
	}
	return back
}

func (f *frame) loop(header int, s *store.State, exits arrivals) {
	if !f.unrolls {
		f.HasLoops = true
	}
	piledUp := func() int {
		n := len(f.visits) + len(s.Facts)
		for _, states := range exits {
			n += len(states)
		}
		return n
	}
	room, lastStep := piledUp()+mostPiledUp, min(f.steps+mostSideSteps, f.steps+(f.limit-f.steps)/4)
	isIdle := f.unrolls && !f.mayLaunchIn(f.graph.loops[header])
	for forks := 0; f.unrolls && forks < mostForks && f.steps < lastStep && piledUp() < room && (!isIdle || f.idleSteps < mostSideSteps); {
		before, others := f.forks, f.steps-f.idleSteps
		if s = f.iterate(header, s, exits); isIdle {
			f.idleSteps = f.steps - others
		}
		if s == nil {
			return
		} else if f.forks > before {
			forks++
		}
	}
	widening := store.Widen(s)
	widening.Head.Doubt("the iterations of a loop")
	for visits := len(f.visits); ; f.visits = f.visits[:visits] {
		left := arrivals{}
		if back := f.iterate(header, widening.Head.Clone(), left); back == nil || !widening.Cover(back) {
			for block, states := range left {
				exits[block] = append(exits[block], states...)
			}
			return
		}
	}
}

// mayLaunchIn only steers the unrolling, so it may err.
func (f *frame) mayLaunchIn(blocks []int) bool {
	return slices.ContainsFunc(blocks, func(block int) bool {
		call, ok := f.body.Blocks[block].Terminator.Kind.(*mir.Call)
		if !ok {
			return false
		}
		c := calleeOf(call)
		_, isLaunch := f.launchedBy(c)
		return isLaunch || len(f.launching(lastName(c.name))) > 0 || c.family == own && strings.HasPrefix(c.name, "call") // or a closure
	})
}

func (f *frame) block(index int, s *store.State, next arrivals) {
	if f.steps++; f.steps > f.limit || f.ctx.Err() != nil {
		stop("the code around it is too long")
	}
	block := f.body.Blocks[index]
	for _, statement := range block.Statements {
		f.statement(s, statement)
	}
	switch t := block.Terminator.Kind.(type) {
	case *mir.Goto:
		next.add(t.Target, s)
	case *mir.SwitchInt:
		f.branch(s, t, next)
	case *mir.Return:
		next.add(returned, s)
	case *mir.Unreachable, *mir.Unwind:
	case *mir.Drop:
		s.Escape(f.locate(s, t.Place, false).value)
		next.add(t.Target, s)
	case *mir.Assert:
		condition := f.number(f.operand(s, t.Cond), mir.Primitive("bool")).Term
		next.add(t.Target, s.Assume(store.Equal(condition, term.Truth(t.Expected))))
	case *mir.Call:
		if result := f.call(s, index, t); !s.IsDead && t.Target != mir.NoBlock {
			f.assign(s, t.Dest, result)
			next.add(t.Target, s)
		}
	case *mir.InlineAsm, *mir.Unsupported:
		stop("cuq does not read `%s`", block.Terminator.Text)
	}
}

func (f *frame) branch(s *store.State, t *mir.SwitchInt, next arrivals) {
	n := f.number(f.operand(s, t.Value), f.typeOf(t.Value))
	if f.world.Mentions(n.Term, store.Chosen) || f.world.Mentions(n.Term, store.Unknown) {
		f.forks++
	}
	otherwise := t.Otherwise
	for i, c := range t.Cases {
		taken := store.Equal(n.Term, term.Const(n.Type.Wrap(c.Bits)))
		// The last variant's test is left out, so that those of a `match` are seen to cover all paths.
		if _, isEnd := f.body.Blocks[otherwise].Terminator.Kind.(*mir.Unreachable); taken.IsTrue() || isEnd && i == len(t.Cases)-1 && len(f.body.Blocks[otherwise].Statements) == 0 {
			otherwise = c.Target
			break
		}
		if taken != term.Zero {
			next.add(c.Target, s.Clone().Assume(taken))
			s.Assume(store.Not(taken))
		}
	}
	next.add(otherwise, s)
}

// graph is the shape of a body, without the blocks that unwinding reaches.
type graph struct {
	order []int
	// loops has the blocks of each loop, in that order, by its header.
	loops map[int][]int
}

func newGraph(body *mir.Body) *graph {
	successors := flow.Graph(func(block int) []int { return body.Blocks[block].Terminator.Successors() })
	g := &graph{successors.ReversePostorder(0), map[int][]int{}}
	for header, blocks := range successors.Loops(0) {
		if g.loops[header] = blocks; blocks[0] != header {
			stop("a loop around it has several entries, as in an `async` function")
		}
	}
	return g
}
