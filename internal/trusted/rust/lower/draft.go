package lower

import (
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Draft is a lowered kernel that takes further preconditions cheaply, for a search among contracts.
// It keeps most implicit assumptions of the first contract, so no verdict may rest on it.
type Draft struct {
	Kernel *kernel.Kernel
	// UpdatesSharedRefs is set if `allow shared_ref_writes` would change the kernel.
	UpdatesSharedRefs bool
	// Nullable names the pointers that may be null.
	Nullable []string
	// PointerDefaults has, for each test of a pointer, the clause that restores what the test lifts.
	PointerDefaults []string

	scope scope
}

// NewDraft fails as [Lower] does.
func NewDraft(ctx context.Context, entry Entry, options Options) (*Draft, error) {
	l, _, err := lowerFully(ctx, entry, options)
	if err != nil {
		return nil, err
	}
	d := &Draft{Kernel: l.kernel, UpdatesSharedRefs: l.updatesSharedRefs, scope: l.parameters}
	for i, a := range l.buffers {
		restore := func(kind testKind, b *buffer, clause string) {
			if l.known.tests.has(kind, a, b) {
				d.PointerDefaults = append(d.PointerDefaults, clause)
			}
		}
		if l.mayBeNull(a) {
			d.Nullable = append(d.Nullable, a.name)
		}
		restore(nullTest, a, "!"+a.name+".is_null()")
		restore(alignmentTest, a, fmt.Sprintf("%s.is_aligned_to(%d)", a.name, a.align))
		for _, b := range l.buffers[i+1:] {
			restore(equalityTest, b, a.name+" != "+b.name)
			restore(orderTest, b, fmt.Sprintf("disjoint(%s, %s)", a.name, b.name))
		}
	}
	return d, nil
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
	for axis := range axes {
		if overridesThreadBound(translation.Requires, axis) {
			k.Contract.Requires = slices.DeleteFunc(k.Contract.Requires, func(c kernel.Clause) bool {
				return c.Span == kernel.Span{} && c.Body == threadBound(axis)
			})
		}
	}
	return &k, nil
}
