package validate

import (
	"reflect"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/simplify"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Accept takes the draft's blocks, if they do what the checked ones do. Block b of the draft starts where
// the old block origins[b] does. If known is not nil, known[b] holds there, and the old code is simplified by it.
func (s *Session) Accept(origins []int, known []*simplify.Facts) {
	c := &simulation{old: s.checked, origins: origins, known: known, settled: map[shortcut]bool{}}
	s.require(origins[0] == 0 && (known == nil || simplify.NewFacts(s.checked).Implies(known[0])), "the entry changes")
	for _, block := range flow.Order(s.Draft) {
		w := walk{simulation: c}
		if known != nil {
			w.facts = known[block].CloneFor(s.checked)
		}
		s.require(w.follows(s.checked.Blocks[origins[block]], s.Draft.Blocks[block]), "a block does something else")
	}
	s.checked.Blocks = cloned(s.Draft.Blocks)
}

// simulation relates each edge of the new code to finite paths of the old, none of them empty. So a thread
// runs for ever in both or in neither.
type simulation struct {
	old     *kernel.Kernel
	origins []int
	known   []*simplify.Facts
	// settled keeps a row of empty branches from costing a walk for each way through it.
	settled map[shortcut]bool
}

// shortcut says that the old code, from a block on, does no more than a terminator of the new.
type shortcut struct {
	from int
	to   kernel.Terminator
}

// walk is a path through the old code, beside one new block.
type walk struct {
	*simulation
	facts *simplify.Facts
	jumps int
}

// follows reports whether the old code, from a block on, does what the rest of the new block does.
func (w walk) follows(old, rest kernel.Block) bool {
	rest = withoutIdle(rest)
	for _, statement := range old.Statements {
		instruction := statement.Instruction
		if w.facts != nil {
			instruction = w.facts.Step(instruction)
		}
		switch check, checks := instruction.(kernel.Require); {
		case instruction == nil || isIdle(instruction):
		case len(rest.Statements) == 0:
			return checks && check.Condition == term.Zero && aborts(rest, check.Otherwise)
		case same(instruction, rest.Statements[0].Instruction):
			rest.Statements = rest.Statements[1:]
			rest = withoutIdle(rest)
		default:
			return false
		}
	}
	switch t := old.Terminator.(type) {
	case kernel.Goto:
		return w.jump(t.Target, rest)
	case kernel.Branch:
		return w.branch(t, rest)
	case kernel.Abort:
		return aborts(rest, t.Fault)
	case kernel.Return:
	}
	return len(rest.Statements) == 0 && rest.Terminator == old.Terminator
}

func (w walk) jump(target int, rest kernel.Block) bool {
	rest = withoutIdle(rest)
	done := len(rest.Statements) == 0
	if next, ok := rest.Terminator.(kernel.Goto); ok && done && w.origins[next.Target] == target {
		return w.facts == nil || w.facts.Implies(w.known[next.Target])
	}
	if w.jumps++; w.jumps > len(w.old.Blocks) {
		return false
	}
	if !done || w.facts != nil {
		return w.follows(w.old.Blocks[target], rest)
	}
	key := shortcut{target, rest.Terminator}
	w.settled[key] = w.settled[key] || w.follows(w.old.Blocks[target], rest)
	return w.settled[key]
}

func (w walk) branch(old kernel.Branch, rest kernel.Block) bool {
	condition, otherwise := old.Condition, w
	if w.facts != nil {
		if condition = w.facts.Simplify(condition); !condition.IsConst() {
			otherwise.facts = w.facts.CloneFor(w.old)
			otherwise.facts.Assume(simplify.Negate(condition))
			w.facts.Assume(condition)
		}
	}
	yes, no := split(rest, condition)
	return (condition == term.Zero || w.jump(old.Yes, yes)) && (condition.IsTrue() || otherwise.jump(old.No, no))
}

// split gives what the rest of a block does if a condition holds at its start, and what if it fails.
func split(rest kernel.Block, condition *term.Term) (yes, no kernel.Block) {
	if len(rest.Statements) == 0 {
		if branch, ok := rest.Terminator.(kernel.Branch); ok && branch.Condition == condition {
			return kernel.Block{Terminator: kernel.Goto{Target: branch.Yes}}, kernel.Block{Terminator: kernel.Goto{Target: branch.No}}
		}
		return rest, rest
	}
	after := func(first ...kernel.Statement) kernel.Block {
		return kernel.Block{Statements: slices.Concat(first, rest.Statements[1:]), Terminator: rest.Terminator}
	}
	if in, ok := rest.Statements[0].Instruction.(kernel.Assign); ok && in.Value.Is(term.OpIf) && in.Value.Args[0] == condition {
		return after(kernel.Statement{Instruction: kernel.Assign{Target: in.Target, Value: in.Value.Args[1]}}),
			after(kernel.Statement{Instruction: kernel.Assign{Target: in.Target, Value: in.Value.Args[2]}})
	}
	check, _ := rest.Statements[0].Instruction.(kernel.Require)
	switch failure := (kernel.Block{Terminator: kernel.Abort{Fault: check.Otherwise}}); check.Condition {
	case condition:
		return after(), failure
	case simplify.Negate(condition):
		return failure, after()
	}
	return rest, rest
}

func aborts(rest kernel.Block, fault kernel.Property) bool {
	abort, ok := rest.Terminator.(kernel.Abort)
	return ok && len(rest.Statements) == 0 && abort.Fault == fault
}

// isIdle recognises the copy of a local to itself.
func isIdle(instruction kernel.Instruction) bool {
	in, ok := instruction.(kernel.Assign)
	return ok && in.Value.Kind == term.KindVar && in.Value.Index == in.Target
}

func withoutIdle(rest kernel.Block) kernel.Block {
	for len(rest.Statements) > 0 && isIdle(rest.Statements[0].Instruction) {
		rest.Statements = rest.Statements[1:]
	}
	return rest
}

func same(a, b kernel.Instruction) bool {
	if reflect.TypeOf(a).Comparable() {
		return a == b
	}
	return reflect.DeepEqual(a, b)
}
