package frames

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// OverflowChecksRun reports whether the optional check at the current site is compiled. That is up to
// the crate that generates its code, and a profile can set the checks for each package.
func (st *Stack) OverflowChecksRun() bool {
	own := st.Crate.OverflowChecks
	if st.AssumeGap(st.Crate.Gaps().OverflowChecks) {
		return true
	}
	if st.Evaluation != nil || !slices.ContainsFunc(st.Crate.Deps, func(dep *rustc.Crate) bool { return dep.OverflowChecks != own }) {
		return own
	}
	generator, err := st.generatingCrate()
	st.CheckFact(err)
	if st.Crate.Dialect == rustc.CUDAOxide && generator.OverflowChecks != own { // whose backend generates all code at once
		st.Unsupported("an overflow check of a dependency whose profile differs from the crate's")
	}
	return generator.OverflowChecks
}

// generatingCrate returns the crate of the innermost function, on the way to the current site, that is
// compiled where it is defined. Any other function is compiled with its caller.
func (st *Stack) generatingCrate() (*rustc.Crate, error) {
	for f, site := st.Frame, st.Site; ; {
		owner, span := cmp.Or(st.Crate.Owner(f.Body.Item.Dump), st.Crate), site.Span
		for scope := site.Scope; scope > 0; scope = f.Body.Scopes[scope].Parent {
			inlined := f.Body.Scopes[scope]
			if inlined.Inlined == "" {
				continue
			}
			switch crate, err := st.compilerOf(owner, inlined.Inlined); {
			case crate != nil:
				return crate, nil
			case err != nil && !st.Crate.InSysroot(span): // core's functions have no body to resolve
				return nil, err
			}
			span = inlined.CallSite
		}
		if f.Call == nil {
			return st.Crate, nil
		}
		if alone, err := owner.IsCompiledAlone(st.Ctx, f.Body.Item); alone || err != nil {
			return owner, err
		}
		f, site = f.Call.Frame, f.Call.Frame.Body.Blocks[f.Call.Index].Terminator.Site
	}
}

// compilerOf returns the crate of a function that a dump names, or nil if its callers compile it.
func (st *Stack) compilerOf(dumped *rustc.Crate, function string) (*rustc.Crate, error) {
	path, err := mir.ParsePath(function)
	if err != nil {
		return nil, &rustc.UnknownError{Reason: "cannot tell whether overflow is checked in " + function}
	}
	instance, err := dumped.Resolve(st.Ctx, path)
	if err != nil {
		return nil, err
	}
	if alone, err := instance.Crate.IsCompiledAlone(st.Ctx, instance.Body.Item); !alone {
		return nil, err
	}
	return instance.Crate, nil
}
