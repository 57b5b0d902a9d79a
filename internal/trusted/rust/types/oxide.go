package types

import (
	"regexp"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// reexported matches the modules whose items cuda_device also has at its root.
var reexported = regexp.MustCompile(`^(thread|fence|shared|disjoint|constant|uniform)::`)

var atomicType = regexp.MustCompile(`^atomic::(?:Block|Device|System)Atomic([UIF]\d\d)$`)

// OxideName is the path of an item of cuda_device within that crate, and "" for any other path.
func (tc *Context) OxideName(path string) string {
	name, ok := strings.CutPrefix(path, rustc.CUDAOxideLibrary+"::")
	if !ok || tc.Crate.Dialect != rustc.CUDAOxide {
		return ""
	}
	if shadowed, err := tc.Crate.Declares(tc.Ctx, rustc.CUDAOxideLibrary); err != nil || shadowed {
		tc.CheckFact(err)
		tc.Unsupported("`%s`, in a crate that has its own `%s`,", path, rustc.CUDAOxideLibrary)
	}
	return reexported.ReplaceAllString(name, "")
}

// oxideWrapped returns what one of cuda_device's transparent wrappers holds, and nil for any other type.
func (tc *Context) oxideWrapped(t *mir.Type) *mir.Type {
	name := tc.OxideName(t.Name())
	cell := func(inner *mir.Type) *mir.Type {
		return mir.Named(&mir.Path{Segments: []mir.Segment{{Name: "core"}, {Name: "cell"}, {Name: "UnsafeCell", Args: []*mir.Type{inner}}}})
	}
	switch match := atomicType.FindStringSubmatch(name); {
	case match != nil:
		return cell(mir.Primitive(strings.ToLower(match[1])))
	case name == "ConstantMemory":
		return cell(t.Args()[0])
	case name == "Uniform":
		return t.Args()[0]
	}
	return nil
}

func (tc *Context) IsSharedArray(t *mir.Type) bool { return tc.OxideName(t.Name()) == "SharedArray" }

// DisjointElement returns the element type of a DisjointSlice, and nil for any other type.
func (tc *Context) DisjointElement(t *mir.Type) *mir.Type {
	if tc.OxideName(t.Name()) != "DisjointSlice" {
		return nil
	}
	return t.Args()[0]
}

// ConstArgument is a const generic argument, or its default if MIR leaves it out.
func (tc *Context) ConstArgument(args []*mir.Type, index, otherwise int) int {
	if index >= len(args) {
		return otherwise
	}
	switch arg := args[index]; {
	case arg.String() == "true":
		return 1
	case arg.String() == "false":
		return 0
	case arg.Value != nil && arg.Value.IsInt64():
		return int(arg.Value.Int64())
	}
	tc.Unsupported("the generic argument `%s`", args[index])
	return 0
}
