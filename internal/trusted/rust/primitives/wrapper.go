package primitives

import (
	"regexp"

	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
)

// wrappers gives the PTX that functions stand for, by patterns of their names. `$1` is a pattern's first group.
type wrappers []struct {
	name *regexp.Regexp
	code string
}

// code is empty for a name that matches no pattern.
func (all wrappers) code(name string) string {
	for _, w := range all {
		if w.name.MatchString(name) {
			return w.name.ReplaceAllString(name, w.code)
		}
	}
	return ""
}

// unmodelled stands for a function of numbers whose result cuq does not compute.
func (lib *Library) unmodelled(name string, c Invocation) values.Value {
	return lib.Scalar(c.Result, lib.AnyResult(lib.ScalarType(c.Result), name, lib.AllBits(lists.Filter(c.Args, func(v values.Value) bool { return types.IsScalar(v.Type) }))...))
}
