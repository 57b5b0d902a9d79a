package ir

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Draft is a kernel that takes further preconditions cheaply, for a search among contracts.
// It keeps most implicit assumptions of the first contract, so no verdict may rest on it.
type Draft struct {
	Kernel *kernel.Kernel
	// UpdatesSharedRefs is set if `allow shared_ref_writes` would change the kernel.
	UpdatesSharedRefs bool
	// Nullable names the pointers that may be null.
	Nullable []string
	// PointerDefaults has, for each test of a pointer, the clause that restores what the test lifts.
	PointerDefaults []string

	scope contract.Scope
}

// Draft takes the finished kernel, and the scope of its parameters.
func (b *Builder) Draft(scope contract.Scope) *Draft {
	d := &Draft{Kernel: b.Kernel, scope: scope}
	for i, a := range b.Buffers {
		restore := func(kind TestKind, p *Buffer, clause string) {
			if b.Lifted.tests.has(kind, a, p) {
				d.PointerDefaults = append(d.PointerDefaults, clause)
			}
		}
		if b.MayBeNull(a) {
			d.Nullable = append(d.Nullable, a.Name)
		}
		restore(NullTest, a, "!"+a.Name+".is_null()")
		restore(AlignmentTest, a, fmt.Sprintf("%s.is_aligned_to(%d)", a.Name, a.Align))
		for _, p := range b.Buffers[i+1:] {
			restore(EqualityTest, p, a.Name+" != "+p.Name)
			restore(OrderTest, p, fmt.Sprintf("disjoint(%s, %s)", a.Name, p.Name))
		}
	}
	return d
}

// With returns the kernel under more preconditions, which speak of its parameters only.
func (d *Draft) With(more *contract.Contract) (*kernel.Kernel, error) {
	translation, err := more.Translate(d.scope)
	if err != nil {
		return nil, err
	}
	if len(translation.UnbuiltRequires) > 0 {
		return nil, &translation.UnbuiltRequires[0]
	}
	k := *d.Kernel
	k.Contract.Requires = slices.Concat(k.Contract.Requires, translation.Requires)
	for axis := range Axes {
		if overridesThreadBound(translation.Requires, axis) {
			k.Contract.Requires = slices.DeleteFunc(k.Contract.Requires, func(c kernel.Clause) bool {
				return c.Span == kernel.Span{} && c.Body == threadBound(axis)
			})
		}
	}
	return &k, nil
}
