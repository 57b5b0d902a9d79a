package noalias

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// TagKind is that of the local which holds a pointer's tag.
var TagKind = kernel.Local{Type: term.U32, Tag: true}

func (t *Tracker) tagOf(set []int) *term.Term {
	slices.Sort(set)
	set = slices.Compact(set)
	key := fmt.Sprint(set)
	if t.tags[key] == nil {
		// Tags are even, since a choice between one and zero is simplified to a condition, which has no options.
		t.tags[key], t.sets = term.Int(2*len(t.sets)), append(t.sets, set)
	}
	return t.tags[key]
}

func (t *Tracker) setOf(tag *term.Term) []int {
	index, _ := tag.Small()
	return t.sets[index/2]
}

// byTag is the term that gives each option of a tag its own result.
func byTag(tag *term.Term, known ir.Options, result func(option *term.Term) *term.Term) *term.Term {
	first := result(known[0])
	all := first
	for _, option := range known[1:] {
		if other := result(option); other != first {
			all = term.If(term.Equal(tag, option), other, all)
		}
	}
	return all
}

// retag keeps some of a tag's protectors, and adds others.
func (t *Tracker) retag(tag *term.Term, keep func(protector int) bool, added ...int) *term.Term {
	return byTag(tag, t.OptionsOf(tag), func(option *term.Term) *term.Term {
		kept := slices.DeleteFunc(slices.Clone(t.setOf(option)), func(p int) bool { return !keep(p) })
		return t.tagOf(append(kept, added...))
	})
}

// ExposedTag is for a pointer that is made from a number. It may derive from any that became one.
func (t *Tracker) ExposedTag() *term.Term {
	var all []int
	for _, option := range t.State[t.exposed] {
		all = append(all, t.setOf(option)...)
	}
	return t.tagOf(all)
}

// tagsDerivedFrom lists the locals that hold the tag of a pointer which may derive from a protector.
func (t *Tracker) tagsDerivedFrom(protector int) []int {
	derives := func(option *term.Term) bool { return slices.Contains(t.setOf(option), protector) }
	var locals []int
	for local, known := range t.State {
		if kind := t.Kernel.Locals[local-kernel.FirstLocal]; kind.Tag && kind.Type == TagKind.Type && slices.ContainsFunc(known, derives) {
			locals = append(locals, local)
		}
	}
	slices.Sort(locals)
	return locals
}

// forget ends what an earlier run of a call left behind: pointers that derive from its argument.
func (t *Tracker) forget(protector int, except *term.Term) {
	for _, local := range t.tagsDerivedFrom(protector) {
		if term.Var(local) != except && local != t.exposed {
			t.Set(local, t.retag(t.Get(local), func(other int) bool { return other != protector }))
		}
	}
}

// Expose notes the tag of a pointer that becomes a number.
func (t *Tracker) Expose(tag *term.Term) { t.Join(t.State, ir.State{t.exposed: t.OptionsOf(tag)}) }

// Protect notes that a pointer enters a call as a protector, and returns its new tag.
func (t *Tracker) Protect(p Protector, tag *term.Term, to Pointee) *term.Term {
	index, open := slices.Index(t.protectors, p), t.program.OpenCalls()
	isNew := index < 0
	if isNew {
		index, t.protectors = len(t.protectors), append(t.protectors, p)
	}
	tag = t.retag(tag, func(other int) bool { return slices.Contains(open, t.protectors[other].Call) }, index)
	if tag = t.Hold(TagKind, tag); !isNew {
		t.forget(index, tag)
	}
	t.addMark(mark{protector: index, pointee: &to, allocations: t.OptionsOf(to.Allocation)})
	return tag
}
