package assembly

import (
	"regexp"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// ReadRegister reads one of PTX's, named without its %. It returns nil for one that it does not know.
func (as *Assembler) ReadRegister(name string) *term.Term {
	read := as.SpecialRegister(name)
	if read != nil && read.Kind == term.KindInput && read.Index < kernel.DynamicShared {
		return as.launchSize(read.Index)
	}
	return read
}

// flatnessTest matches the functions by which cuda-oxide's index_1d and index_2d check that the
// launch has no further dimension. They ask for what the default assumes.
var flatnessTest = regexp.MustCompile(`^cuda_device::(?:\w+::)*(?:one|at_most_two)_dimensional_launch(?:::<|$)`)

// launchSize reads a size of the block or the grid.
func (as *Assembler) launchSize(input int) *term.Term {
	inTest := flatnessTest.MatchString(as.Frame.Name)
	for s := as.Site.Scope; s > 0; s = as.Frame.Body.Scopes[s].Parent {
		inTest = inTest || flatnessTest.MatchString(as.Frame.Body.Scopes[s].Inlined)
	}
	onlyTested, seen := as.OnlyTested[input]
	as.OnlyTested[input] = inTest && as.Crate.Dialect == rustc.CUDAOxide && (onlyTested || !seen)
	return term.Input(input)
}
