package rustc

import (
	"context"
	"os"
	"slices"
)

// PTX compiles the crate as its release build does, without the flags that shape its MIR for cuq.
func (c *Crate) PTX(ctx context.Context) ([]byte, error) {
	if c.invocation == nil {
		return nil, unknown("a saved dump cannot be compiled; name its PTX with --ptx FILE")
	}
	if c.Dialect != Stock {
		return nil, unknown("its own backend compiles this crate, and not rustc's; name the PTX that it emits with --ptx FILE")
	}
	dir, err := os.MkdirTemp("", "cuq-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	release, recipe := *c.invocation, c.toolchain.recipe()
	release.Args = slices.Clone(release.Args)
	for i := range release.Args {
		if rest := release.Args[i:]; len(rest) >= len(recipe) && slices.Equal(rest[:len(recipe)], recipe) {
			release.Args = slices.Delete(release.Args, i, i+len(recipe))
			break
		}
	}
	text, err := release.run(ctx, "--cap-lints=allow", "--emit=asm=-", "--out-dir", dir, "-Ccodegen-units=1")
	if err != nil && ctx.Err() == nil {
		return nil, unknown("rustc could not compile %s to PTX:\n%v", c.Name, err)
	}
	return text, err
}
