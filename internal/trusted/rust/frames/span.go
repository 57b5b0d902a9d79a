package frames

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// MoveTo makes a statement the current one.
func (st *Stack) MoveTo(site mir.Site) {
	st.Site = site
	if st.Evaluation == nil {
		st.Span = st.userSpan()
	}
}

// userSpan is the innermost place, on the way to the current statement, that lies in the kernel's
// file. Failing that it is the innermost one outside core.
func (st *Stack) userSpan() kernel.Span {
	stack := st.Frame.Body.CallStack(st.Site)
	for call := st.Frame.Call; call != nil; call = call.Frame.Call {
		stack = append(stack, call.Frame.Body.CallStack(call.Frame.Body.Blocks[call.Index].Terminator.Site)...)
	}
	stack = slices.DeleteFunc(stack, func(span mir.Span) bool { return span.File == "" })
	index := slices.IndexFunc(stack, func(span mir.Span) bool { return span.File == st.Kernel.Span.File })
	if index < 0 {
		index = slices.IndexFunc(stack, func(span mir.Span) bool { return !st.Crate.InSysroot(span) })
	}
	switch {
	case index >= 0:
		return st.calledFrom(SpanOf(stack[index]), stack[index+1:])
	case len(stack) == 0 && st.Crate.Gaps().Source:
		return DumpSpan(st.Crate, st.Site.DumpLine)
	default:
		return st.Span // a macro of core, whose own spans all lie in core
	}
}

// calledFrom gives a span the calls that lead to it, but for those on its own line or in another file.
func (st *Stack) calledFrom(span kernel.Span, outer []mir.Span) kernel.Span {
	if i := slices.IndexFunc(outer, func(call mir.Span) bool { return call.File == span.File && call.Line != span.Line }); i >= 0 {
		call := st.calledFrom(SpanOf(outer[i]), outer[i+1:])
		st.calls[call] = cmp.Or(st.calls[call], &call)
		span.Call = st.calls[call]
	}
	return span
}

// Namer words what a report shows of the MIR. It is not trusted, since no name has a meaning in a kernel.
type Namer interface {
	// Panic gives the place and the reason of a call of one of core's panic functions.
	Panic(at Source, function string) (kernel.Span, string)
	// SharedArray gives the place and the name, or "", of the array whose address an asm! block yields.
	SharedArray(at Source, block *mir.InlineAsm) (kernel.Span, string)
	// Reference describes the reference that an argument of a function is, or that it holds.
	Reference(function string, argument *mir.Var, t *mir.Type, isHeld bool) string
}

// Source is a statement, and the place in the user's source that leads to it.
type Source struct {
	Crate *rustc.Crate
	Body  *mir.Body
	Site  mir.Site
	Span  kernel.Span
	// File is the kernel's.
	File string
}

// Source is that of the current statement.
func (st *Stack) Source() Source {
	return Source{st.Crate, st.Frame.Body, st.Site, st.Span, st.Kernel.Span.File}
}

// SourceLines returns the lines of a span's file, and none if that cannot be read.
func SourceLines(crate *rustc.Crate, span mir.Span) []string {
	text, err := os.ReadFile(crate.SourcePath(span))
	if err != nil {
		return nil
	}
	return strings.Split(string(text), "\n")
}

func SpanOf(span mir.Span) kernel.Span {
	return kernel.Span{File: span.File, Line: span.Line, Column: span.Col, EndLine: span.EndLine, EndColumn: span.EndCol}
}

// DumpSpan is a line of the dump, for code whose source it does not name.
func DumpSpan(crate *rustc.Crate, line int) kernel.Span {
	return kernel.Span{File: crate.Dump.File, Line: line, Column: 1, EndLine: line, EndColumn: 1}
}
