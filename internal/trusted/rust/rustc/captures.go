package rustc

import (
	"context"

	"github.com/cuq-verifier/cuq/mir"
)

// withCaptures completes the closures in the dump of one of the user's crates. If rustc fails, they
// keep fields without a value, whose use the lowering refuses.
func (c *Crate) withCaptures(ctx context.Context, dump *mir.Dump) (*mir.Dump, error) {
	if c.Dump == nil && !c.Local || !dump.MayLackCaptures() {
		return dump, nil
	}
	stable, err := c.recompile(ctx, "what its closures capture", "-Zunpretty=stable-mir")
	if err != nil {
		return dump, ctx.Err()
	}
	return dump.WithCaptures(stable)
}
