package lower

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
)

// NewDraft fails as [Lower] does.
func NewDraft(ctx context.Context, entry Entry, options Options) (*ir.Draft, error) {
	l, _, err := lowerFully(ctx, entry, options)
	if err != nil {
		return nil, err
	}
	d := l.Draft(l.parameters)
	d.UpdatesSharedRefs = l.UpdatesSharedRefs
	return d, nil
}
