package rustc

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/ptx"
)

// Emitted returns a kernel's function in the PTX of a release build, and then those of that file which it names.
func (c *Crate) Emitted(ctx context.Context, kernel string) ([]*ptx.Function, error) {
	known, _ := c.emitted.LoadOrStore(kernel, &lazy[[]*ptx.Function]{})
	return known.(*lazy[[]*ptx.Function]).get(ctx, func(ctx context.Context) ([]*ptx.Function, error) {
		module, symbol, err := c.ptxOf(ctx, kernel)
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

// ptxOf returns PTX that holds a function, and its symbol there. Unless that is its name, and no other
// function has that name, rustc says which it is.
func (c *Crate) ptxOf(ctx context.Context, function string) (module *ptx.Module, symbol string, err error) {
	text, err := c.PTX(ctx)
	if err != nil {
		return nil, "", err
	}
	o, err := c.declarations(ctx)
	if err != nil {
		return nil, "", err
	}
	symbol = plainName(function[strings.LastIndex(function, ":")+1:])
	namesakes := lists.Filter(o.named(symbol), func(d *decl) bool { return d.kind == "Fn" })
	if len(namesakes) != 1 || !bytes.Contains(text, []byte(" "+symbol+"(")) {
		if text, symbol, err = c.PTXWith(ctx, function); err != nil {
			return nil, "", err
		}
	}
	module, err = ptx.ParseModule(c.Name+".ptx", text)
	return module, symbol, err
}
