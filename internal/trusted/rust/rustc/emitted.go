package rustc

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/ptx"
)

// Emitted returns a kernel's function in the PTX of a release build, and then those of that file which it names.
// The kernel's name has the arguments of a generic function.
func (c *Crate) Emitted(ctx context.Context, function Function, kernel string) ([]*ptx.Function, error) {
	known, _ := c.emitted.LoadOrStore([2]string{function.path, kernel}, &lazy[[]*ptx.Function]{})
	return known.(*lazy[[]*ptx.Function]).get(ctx, func(ctx context.Context) ([]*ptx.Function, error) {
		text, symbol, err := c.ptxOf(ctx, function, kernel)
		if err != nil {
			return nil, err
		}
		module, err := ptx.ParseModule(c.Name+".ptx", text)
		if err != nil {
			return nil, err
		}
		var reached []*ptx.Function
		reach := func(names ...string) {
			for _, f := range module.Functions {
				if slices.Contains(names, f.Name) && !slices.Contains(reached, f) {
					reached = append(reached, f)
				}
			}
		}
		if reach(symbol); len(reached) == 0 {
			return nil, unknown("rustc does not emit %s", kernel)
		}
		for i := 0; i < len(reached); i++ {
			for _, statement := range reached[i].Body {
				for _, argument := range statement.Arguments {
					reach(argument.Parts...)
				}
			}
		}
		return reached, nil
	})
}

// ptxOf returns PTX that holds a function, and its symbol there.
func (c *Crate) ptxOf(ctx context.Context, f Function, instance string) (text []byte, symbol string, err error) {
	if symbol, err = c.Symbol(ctx, f); err != nil {
		return nil, "", err
	} else if symbol == "" {
		return c.PTXWith(ctx, instance)
	}
	text, err = c.PTX(ctx)
	return text, symbol, err
}
