package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// node is a piece of the script under construction.
type node struct {
	script outline.Script
	parent *node
	depth  int
	// end is what is known after the moves, where labels are declared. An open node has none.
	end *outline.Context
	// children are the two sides of a fork, and then the labels' bodies, innermost first.
	children  []*node
	summaries []*outline.Summary
	pending   []pendingGoal
	// hints are the goals on which a hint was kept without a proof. Every property rests on them.
	hints []pendingGoal
	// cycle is set where the body of a loop starts.
	cycle *cycle
}

// pendingGoal is a goal of one thread. They wait until the script is final, since most nodes are discarded.
type pendingGoal struct {
	property kernel.Property
	reason   string
	span     kernel.Span
	goal     outline.Goal
	settle   func(*outline.Evidence)
}

// walk visits the nodes in the order in which Coq does.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

func (n *node) allSummaries() (all []*outline.Summary) {
	n.walk(func(m *node) { all = append(all, m.summaries...) })
	return all
}

func (n *node) adopt(x *outline.Context) *path {
	child := &node{parent: n, depth: n.depth + 1}
	n.children = append(n.children, child)
	return &path{x, child}
}

// label declares a cut point around all that n has so far, and returns the start of its body.
func (n *node) label(j *outline.CutPoint) *path {
	body := n.adopt(n.end.Inside(j))
	n.script.Labels = slices.Insert(slices.Clone(n.script.Labels), 0, outline.Label{CutPoint: j, Body: &body.node.script})
	return body
}

func commonAncestor(paths []*path) *node {
	top := paths[0].node
	for _, p := range paths[1:] {
		for other := p.node; other != top; {
			if other.depth > top.depth {
				other = other.parent
			} else {
				top = top.parent
			}
		}
	}
	return top
}

// path is an open end of the script.
type path struct {
	*outline.Context
	node *node
}

func (p *path) move(m outline.Move) { p.node.script.Moves = append(p.node.script.Moves, m) }

func (p *path) close(ending outline.Ending) {
	p.node.script.Ending, p.node.end = ending, p.Context
}

// checkpoint returns a function that undoes all that grows from p in the meantime.
func (p *path) checkpoint() (restore func()) {
	saved, x := *p.node, p.Clone()
	return func() {
		*p.node, p.Context = saved, x.Clone()
	}
}

// hasTouched reports whether every thread on p has accessed these bytes before.
func (p *path) hasTouched(touch *outline.Touch) bool {
	for n := p.node; n != nil; n = n.parent {
		if slices.ContainsFunc(n.summaries, func(s *outline.Summary) bool {
			return s.Touch != nil && s.Touch.Allocation == touch.Allocation && s.Touch.Size >= touch.Size &&
				normal(s.Touch.Offset) == normal(touch.Offset)
		}) {
			return true
		}
	}
	return false
}
