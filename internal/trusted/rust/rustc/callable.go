package rustc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// callTraits gives the trait of each way to call a value.
var callTraits = map[string]string{"call": "core::ops::Fn", "call_mut": "core::ops::FnMut", "call_once": "core::ops::FnOnce"}

func isCallTrait(p *mir.Path) bool {
	return p.Trait != nil && len(p.Segments) == 1 && callTraits[p.Last().Name] == p.Trait.Name() && len(p.Trait.Args()) == 1
}

// resolveCallable resolves a call through Fn, FnMut or FnOnce to a closure or a
// function item, or to a reference to one. It returns nil for any other callee.
// The compiler generates these bodies and does not print them.
func (c *Crate) resolveCallable(ctx context.Context, path *mir.Path) (*Instance, error) {
	s := callShim{self: path.Self, callee: path.Self, args: path.Trait.Args()[0], place: "_1"}
	if method := path.Last().Name; method != "call_once" {
		s.self, s.place = mir.RefTo(s.self, method == "call_mut"), "(*_1)"
	}
	for s.callee.Kind == mir.TypeRef {
		s.callee, s.place = s.callee.Elem, "(*"+s.place+")"
	}
	if s.callee.Kind == mir.TypeFnDef {
		return c.shim(s.text(nil, s.callee.Elem))
	}
	if s.callee.Kind != mir.TypeClosure || s.callee.Path == nil {
		return nil, nil
	}
	closure, err := c.Resolve(ctx, s.callee.Path)
	if err != nil {
		return nil, err
	}
	env := closure.Body.Locals[1].Type
	if env.Kind == s.self.Kind && path.Self.Kind != mir.TypeRef {
		return &Instance{Body: closure.Body, Crate: closure.Crate, Spread: true}, nil
	}
	return c.shim(s.text(env, closure.Body.Locals[0].Type))
}

// callShim is a function (self, args) that calls callee with the fields of args.
type callShim struct {
	self, callee, args *mir.Type
	place              string // where the callee is
}

// text returns the shim's MIR. Env is how a closure takes its captures: by reference.
func (s callShim) text(env, result *mir.Type) string {
	var operands []string
	for i, t := range s.args.Elems {
		operands = append(operands, fmt.Sprintf("move (_2.%d: %s)", i, t))
	}
	local, borrow := "", ""
	if env != nil {
		local, borrow = fmt.Sprintf("let _3: %s;", env), "_3 = &"+s.place+";"
		if env.Mutable {
			borrow = "_3 = &mut " + s.place + ";"
		}
		operands = slices.Insert(operands, 0, "move _3")
	}
	release := "goto -> bb2"
	if s.self.Kind == mir.TypeClosure {
		release = "drop(_1) -> [return: bb2, unwind unreachable]"
	}
	return fmt.Sprintf(`fn call(_1: %s, _2: %s) -> %[3]s {
    let mut _0: %[3]s;
    %s
    bb0: {
        %s
        _0 = %s(%s) -> [return: bb1, unwind unreachable];
    }
    bb1: {
        %s;
    }
    bb2: {
        return;
    }
}
`, s.self, s.args, result, local, borrow, s.callee.Path, strings.Join(operands, ", "), release)
}

func (c *Crate) shim(text string) (*Instance, error) {
	dump, err := mir.Parse("call shim", []byte(text))
	if err != nil {
		return nil, err
	}
	body, err := dump.Items[0].Body()
	if err != nil {
		return nil, err
	}
	return &Instance{Body: body, Crate: c}, nil
}
