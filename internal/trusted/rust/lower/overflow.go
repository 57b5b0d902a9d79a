package lower

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// overflowChecksRun reports whether the optional check at the current site is compiled. That is up to
// the crate that generates its code, and a profile can set the checks for each package.
func (l *lowering) overflowChecksRun() bool {
	own := l.crate.OverflowChecks
	if l.assumeGap(l.crate.Gaps().OverflowChecks) {
		return true
	}
	if l.evaluation != nil || !slices.ContainsFunc(l.crate.Deps, func(dep *rustc.Crate) bool { return dep.OverflowChecks != own }) {
		return own
	}
	generator, err := l.generatingCrate()
	l.check(err)
	if l.crate.Dialect == rustc.CUDAOxide && generator.OverflowChecks != own { // whose backend generates all code at once
		l.Unsupported("an overflow check of a dependency whose profile differs from the crate's")
	}
	return generator.OverflowChecks
}

// generatingCrate returns the crate of the innermost function, on the way to the current site, that is
// compiled where it is defined. Any other function is compiled with its caller.
func (l *lowering) generatingCrate() (*rustc.Crate, error) {
	for f, site := l.frame, l.site; ; {
		owner, span := cmp.Or(l.crate.Owner(f.body.Item.Dump), l.crate), site.Span
		for scope := site.Scope; scope > 0; scope = f.body.Scopes[scope].Parent {
			inlined := f.body.Scopes[scope]
			if inlined.Inlined == "" {
				continue
			}
			switch crate, err := l.compilerOf(owner, inlined.Inlined); {
			case crate != nil:
				return crate, nil
			case err != nil && !l.crate.InSysroot(span): // core's functions have no body to resolve
				return nil, err
			}
			span = inlined.CallSite
		}
		if f.call == nil {
			return l.crate, nil
		}
		if alone, err := owner.IsCompiledAlone(l.ctx, f.body.Item); alone || err != nil {
			return owner, err
		}
		f, site = f.call.frame, f.call.frame.body.Blocks[f.call.index].Terminator.Site
	}
}

// compilerOf returns the crate of a function that a dump names, or nil if its callers compile it.
func (l *lowering) compilerOf(dumped *rustc.Crate, function string) (*rustc.Crate, error) {
	path, err := mir.ParsePath(function)
	if err != nil {
		return nil, &rustc.UnknownError{Reason: "cannot tell whether overflow is checked in " + function}
	}
	instance, err := dumped.Resolve(l.ctx, path)
	if err != nil {
		return nil, err
	}
	if alone, err := instance.Crate.IsCompiledAlone(l.ctx, instance.Body.Item); !alone {
		return nil, err
	}
	return instance.Crate, nil
}
