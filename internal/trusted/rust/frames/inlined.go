package frames

import (
	"regexp"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/noalias"
	"github.com/cuq-verifier/cuq/mir"
)

// Call is a frame, or a scope of it that rustc has inlined.
type Call struct {
	Frame *Frame
	Scope int
}

func (st *Stack) OpenCalls() []noalias.Call {
	var calls []noalias.Call
	for f, scope := st.Frame, st.Site.Scope; ; {
		for ; scope > 0; scope = f.Body.Scopes[scope].Parent {
			if f.Body.Scopes[scope].Inlined != "" {
				calls = append(calls, Call{f, scope})
			}
		}
		if calls = append(calls, Call{f, 0}); f.Call == nil {
			return calls
		}
		f, scope = f.Call.Frame, f.Call.Frame.Body.Blocks[f.Call.Index].Terminator.Scope
	}
}

// inlinedArguments maps each local that is an argument of an inlined call to that call's scope. It
// leaves out the calls within core, which is optimised, and trusted to be sound.
func (st *Stack) inlinedArguments(body *mir.Body) map[int]int {
	arguments := map[int]int{}
	note := func(local int, site mir.Site) {
		scope := body.Scopes[site.Scope]
		if scope.Inlined == "" || st.Crate.InSysroot(scope.CallSite) && st.Crate.InSysroot(site.Span) || IsWithin(body, body.Locals[local].Scope, site.Scope) {
			return
		}
		if earlier, found := arguments[local]; !found || site.Scope < earlier {
			arguments[local] = site.Scope
		}
	}
	for _, v := range body.Vars {
		if v.Place != nil {
			note(v.Place.Local, v.Site)
		}
	}
	// An argument that a pattern takes apart has no name.
	for _, block := range body.Blocks {
		for _, statement := range block.Statements {
			if assign, ok := statement.Kind.(*mir.Assign); ok {
				if source, ok := sourceOf(assign.Value); ok {
					note(source.Local, statement.Site)
				}
			}
		}
	}
	return arguments
}

func IsWithin(body *mir.Body, scope, outer int) bool {
	for scope > outer {
		scope = body.Scopes[scope].Parent
	}
	return scope == outer
}

// sourceOf returns the place that an rvalue copies, moves or borrows.
func sourceOf(rvalue mir.Rvalue) (mir.Place, bool) {
	if ref, ok := rvalue.(*mir.Ref); ok {
		return ref.Place, true
	}
	if use, ok := rvalue.(*mir.Use); ok {
		switch operand := use.Operand.(type) {
		case *mir.Copy:
			return operand.Place, true
		case *mir.Move:
			return operand.Place, true
		}
	}
	return mir.Place{}, false
}

// CoreCalls lists the inlined functions of core that lead from the user's code to the statement,
// innermost first, if the name of the outermost matches.
func (st *Stack) CoreCalls(outermost *regexp.Regexp) []*mir.Path {
	if !st.CoreIsReal || !st.Crate.InSysroot(st.Site.Span) {
		return nil
	}
	var calls []*mir.Path
	scopes := st.Frame.Body.Scopes
	for s := st.Site.Scope; s > 0 && !strings.HasPrefix(scopes[s].Inlined, "probe::"); s = scopes[s].Parent {
		if scopes[s].Inlined == "" {
			continue
		}
		calls = append(calls, scopes[s].Callee())
		if !st.Crate.InSysroot(scopes[s].CallSite) {
			break
		}
	}
	if len(calls) == 0 || !outermost.MatchString(calls[len(calls)-1].Last().Name) {
		return nil
	}
	return calls
}

// InsideIsNull reports whether the statement is part of core's is_null, which only compares an
// address with zero. So it works on a pointer to a local too, which has no address here.
func (st *Stack) InsideIsNull() bool {
	scopes := st.Frame.Body.Scopes
	for s := st.Site.Scope; s > 0 && st.CoreIsReal; s = scopes[s].Parent {
		if name := scopes[s].Inlined; strings.HasPrefix(name, "core::ptr::") && strings.Contains(name, "::is_null") {
			return true
		}
	}
	return false
}

// InKernelItself reports whether the current statement is in the entry, or in the function that
// holds a generic kernel's body.
func (st *Stack) InKernelItself() bool {
	own, _, _ := strings.Cut(st.Kernel.Name, "::<")
	for scope := st.Site.Scope; scope > 0; scope = st.Frame.Body.Scopes[scope].Parent {
		if inlined, _, _ := strings.Cut(st.Frame.Body.Scopes[scope].Inlined, "::<"); inlined != "" && inlined != own {
			return false
		}
	}
	return st.Frame.Call == nil
}
