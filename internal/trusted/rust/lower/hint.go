package lower

import (
	"errors"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// attachHints gives a block that heads a loop the invariants written above that loop. They are
// checked, so a wrong match costs a proof at worst.
func (l *lowering) attachHints(p *frames.Point) {
	if l.Evaluation != nil {
		return
	}
	for _, hint := range l.entry.Hints {
		site, ok := loopSite(p, hint)
		if !ok {
			continue
		}
		names, running := l.variablesAt(site, hint)
		condition, err := hint.Translate(names)
		if unbuilt, ok := errors.AsType[*contract.NotBuilt](err); ok {
			l.unusedHints[hint.Span] = *unbuilt
			continue
		}
		l.CheckFact(err)
		delete(l.unusedHints, hint.Span)
		if !running.IsTrue() && !hint.IsRank {
			condition = term.Implies(running, condition)
		}
		block := &l.Kernel.Blocks[p.Block]
		block.Invariants = append(block.Invariants, kernel.Invariant{Condition: condition, IsRank: hint.IsRank, Text: hint.Text, Span: hint.Span})
	}
}

// attachProtocols gives the kernel its stated protocols. One that names no parameter or static is
// about the shared memory of that name.
func (l *lowering) attachProtocols(protocols []kernel.Protocol) {
	for _, stated := range protocols {
		if stated.Allocation == 0 {
			stated.Allocation = 1 + slices.IndexFunc(l.Kernel.Allocations, func(a kernel.Allocation) bool {
				return a.Space == kernel.Shared && paths.IsSuffix(stated.Cells, a.Name)
			})
		}
		if stated.Allocation == 0 {
			l.CheckFact(&contract.Error{Span: stated.Span,
				Message: "`" + stated.Cells + "` is no buffer, static or shared memory of this kernel; check its spelling"})
		}
		l.Kernel.Contract.Protocols = append(l.Kernel.Contract.Protocols, stated)
	}
}

// loopSite returns a site at the start of a block, if the block heads the loop that a hint is for.
func loopSite(p *frames.Point, hint contract.Invariant) (mir.Site, bool) {
	f, isHead := p.Frame, false
	head := f.Body.Blocks[p.Index]
	sites := []mir.Site{head.Terminator.Site}
	if len(head.Statements) > 0 {
		sites[0] = head.Statements[0].Site
	}
	for i, block := range f.Body.Blocks {
		if f.Ranks[i] >= f.Ranks[p.Index] && slices.Contains(block.Terminator.Successors(), p.Index) {
			isHead, sites = true, append(sites, block.Terminator.Site)
		}
	}
	onLine := func(site mir.Site) bool { return site.Span.File == hint.Span.File && site.Span.Line == hint.LoopLine }
	return sites[0], isHead && slices.ContainsFunc(sites, onLine)
}

// variablesAt returns the source variables that a site sees. In a `for` loop over a range, the loop's
// variable is the next number, and running says that there is one.
func (l *lowering) variablesAt(site mir.Site, hint contract.Invariant) (names scope, running *term.Term) {
	body, visible := l.Frame.Body, map[int]bool{}
	for s := site.Scope; s >= 0; s = body.Scopes[s].Parent {
		if visible[s] = true; body.Scopes[s].Inlined != "" {
			break
		}
	}
	names, running = l.scopeOf(nil), term.One
	vars := slices.Clone(body.Vars)
	slices.SortStableFunc(vars, func(a, b mir.Var) int { return a.Scope - b.Scope })
	var counter *mir.Place
	for _, v := range vars {
		onLine := v.Span.Line == hint.LoopLine
		switch {
		case v.Place == nil:
		case visible[v.Scope]:
			names.variables[v.Name] = func() values.Value { return l.peek(*v.Place) }
			if onLine && v.Name == "iter" && l.CoreName(l.TypeOf(*v.Place)) == "ops::Range" {
				counter = v.Place
			}
		case onLine && counter != nil && body.Scopes[v.Scope].Parent == site.Scope:
			bounds := l.peek(*counter)
			next := bounds.Field(values.FieldPath("", 0), bounds.Type.Args()[0])
			names.variables[v.Name] = func() values.Value { return next }
			running = term.Less(l.Bits(next), l.Part(bounds, values.FieldPath("", 1)))
		}
	}
	return names, running
}

// peek reads a place, provided that this needs no code.
func (l *lowering) peek(p mir.Place) values.Value {
	outer, emitting := l.Position, l.Cursor
	defer func() { l.Position, l.Cursor = outer, emitting }()
	l.State, l.Temporaries, l.Block = l.State.Clone(), nil, l.NewBlock()
	scratch := l.Block
	v := l.Read(p)
	if l.Block != scratch || len(l.Kernel.Blocks[scratch].Statements) > 0 {
		l.Unsupported("a variable that is in memory")
	}
	return v
}

func (l *lowering) listUnusedHints() []contract.NotBuilt {
	hints := slices.Collect(maps.Values(l.unusedHints))
	slices.SortFunc(hints, func(a, b contract.NotBuilt) int { return a.Span.Line - b.Span.Line })
	return hints
}
