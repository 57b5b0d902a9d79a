package lower

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
)

// Draft is a lowered kernel for a search among contracts.
type Draft = ir.Draft

// NewDraft fails as [Lower] does.
func NewDraft(ctx context.Context, entry Entry, options Options) (*Draft, error) {
	l, _, err := lowerFully(ctx, entry, options)
	if err != nil {
		return nil, err
	}
	d := l.Draft(l.parameters)
	d.UpdatesSharedRefs = l.updatesSharedRefs
	return d, nil
}
