package ir

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// addressCheck is a check that the language makes of an address, such as that it is in bounds. It is no
// test of the kernel's. Tidying turns a test that guards undefined behaviour into a check too, so
// the two are told apart before.
type addressCheck struct {
	span   kernel.Span
	reason string
}

// AddressChecks are those of a kernel.
type AddressChecks struct {
	at      map[addressCheck]bool
	statics []int
}

// AssertAddress is a check of an address that a compiler inserts, and whose failure is a panic.
func (b *Builder) AssertAddress(condition *term.Term, reason string) {
	b.asserted[addressCheck{b.Span, reason}] = true
	b.Require(kernel.Panic, condition, reason)
}

// FindAddressChecks takes the kernel before it is tidied, and the allocations of its statics in global memory.
func (b *Builder) FindAddressChecks(statics []int) AddressChecks {
	f, found := b.newAddressFlow(statics), AddressChecks{maps.Clone(b.asserted), statics}
	f.settle(func(kernel.Statement) bool { return true })
	for _, block := range b.Kernel.Blocks {
		for _, s := range block.Statements {
			in, ok := s.Instruction.(kernel.Require)
			isAddress := func(t *term.Term) bool {
				return f.sources[t] != nil || t.Kind == term.KindVar && len(f.locals[t.Index]) > 0
			}
			if ok && in.Otherwise == kernel.Memory && term.HasPart(in.Condition, isAddress) {
				found.at[addressCheck{s.Span, in.Reason}] = true
			}
		}
	}
	return found
}

// others picks the statements of a tidied kernel that serve more than these checks.
func (checks AddressChecks) others(k *kernel.Kernel) func(kernel.Statement) bool {
	used := map[int]bool{}
	counts := func(s kernel.Statement) bool {
		switch in := s.Instruction.(type) {
		case kernel.Require:
			return !checks.at[addressCheck{s.Span, in.Reason}]
		case kernel.Assign:
			return used[in.Target]
		case kernel.Choose, kernel.Pick, kernel.Put, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
		}
		return true
	}
	use := func(terms ...*term.Term) {
		for _, t := range terms {
			for _, local := range t.Vars() {
				used[local] = true
			}
		}
	}
	for known := -1; known != len(used); {
		known = len(used)
		for _, block := range slices.Backward(k.Blocks) {
			if branch, ok := block.Terminator.(kernel.Branch); ok {
				use(branch.Condition)
			}
			for _, s := range slices.Backward(block.Statements) {
				if counts(s) {
					use(kernel.Operands(s.Instruction)...)
				}
				if in, ok := s.Instruction.(kernel.Pick); ok {
					for i := range in.Count {
						used[in.First+i] = true
					}
				}
			}
		}
	}
	return counts
}
