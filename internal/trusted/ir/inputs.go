package ir

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// NewInput adds a number that the launch chooses.
func (b *Builder) NewInput(input kernel.Input) *term.Term {
	b.Kernel.Inputs = append(b.Kernel.Inputs, input)
	return term.Input(kernel.FirstInput + len(b.Kernel.Inputs) - 1)
}

// BoundedInput adds an input that lies between two numbers, both included.
func (b *Builder) BoundedInput(input kernel.Input, least, most *term.Term) *term.Term {
	t := b.NewInput(input)
	b.Given(term.AtMost(least, t), fmt.Sprintf("%s >= %s", input.Name, least))
	b.Given(term.AtMost(t, most), fmt.Sprintf("%s <= %s", input.Name, most))
	return t
}

// Given adds an implicit assumption to the contract.
func (b *Builder) Given(condition *term.Term, text string, binders ...kernel.Binder) {
	switch {
	case condition.Is(term.OpAnd):
		b.Given(condition.Args[0], text, binders...)
		b.Given(condition.Args[1], text, binders...)
	case !condition.IsTrue():
		b.Kernel.Contract.Requires = append(b.Kernel.Contract.Requires, kernel.Clause{Binders: binders, Body: condition, Text: text})
	}
}

// Allocate adds an allocation at any address that is aligned and not null, and returns its number.
func (b *Builder) Allocate(allocation kernel.Allocation, align int) int {
	position := b.BoundedInput(kernel.Input{Name: "address of " + allocation.Name, Type: term.U64, Role: kernel.Placement}, term.One, term.Greatest(term.U64))
	return b.AllocateAt(allocation, b.Simplify(term.Mul(term.Int(align), position)))
}

// AllocateAt adds an allocation at an address, and returns its number.
func (b *Builder) AllocateAt(allocation kernel.Allocation, base *term.Term) int {
	allocation.Base = base
	b.Kernel.Allocations = append(b.Kernel.Allocations, allocation)
	return len(b.Kernel.Allocations)
}

// FreshTable adds an allocation without an extent, whose contents only clauses read.
func (b *Builder) FreshTable(name string) int {
	return b.AllocateAt(kernel.Allocation{Extent: term.Zero, Name: name, Stride: 1, Ghost: true}, term.Zero)
}

// SeparateAddresses keeps apart, and below 2^64, the allocations whose addresses become numbers.
// No other code can tell where an allocation lies.
func (b *Builder) SeparateAddresses() {
	var seen []kernel.Allocation
	for _, index := range slices.Sorted(maps.Keys(b.Addressed)) {
		a := b.Kernel.Allocations[index-1]
		end := term.Add(a.Base, a.Extent)
		b.Given(term.AtMost(end, term.Greatest(term.U64)), a.Name+" lies within the address space")
		for _, other := range seen {
			apart := term.Or(term.AtMost(end, other.Base), term.AtMost(term.Add(other.Base, other.Extent), a.Base))
			b.Given(apart, a.Name+" and "+other.Name+" do not overlap")
		}
		seen = append(seen, a)
	}
}

// Assume adds a line to the report's assumptions.
func (b *Builder) Assume(format string, args ...any) {
	lines := &b.Kernel.Contract.Assumptions
	if line := fmt.Sprintf(format, args...); !slices.Contains(*lines, line) {
		*lines = append(*lines, line)
	}
}

// Listed joins names as prose does.
func Listed(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}
