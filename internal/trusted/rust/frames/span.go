package frames

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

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
		return SpanOf(stack[index])
	case len(stack) == 0 && st.Crate.Gaps().Source:
		return DumpSpan(st.Crate, st.Site.DumpLine)
	default:
		return st.Span // a macro of core, whose own spans all lie in core
	}
}

var panicMacro = regexp.MustCompile(`\b(panic|unreachable|todo|unimplemented|assert(_eq|_ne)?)!`)

// PanicSpan places a call of a panic function. MIR does not say where one of core's macros is used,
// so that is taken to be the first use from the last known line on.
func (st *Stack) PanicSpan() kernel.Span {
	if !strings.HasSuffix(st.Site.Span.File, "panic.rs") && !strings.Contains(st.Site.Span.File, "macros") ||
		slices.ContainsFunc(st.Frame.Body.CallStack(st.Site), func(span mir.Span) bool { return !st.Crate.InSysroot(span) }) {
		return st.Span
	}
	lines := SourceLines(st.Crate, mir.Span{File: st.Span.File})
	for i := max(st.Span.Line-1, 0); i < len(lines) && lines[i] != "}"; i++ {
		code, _, _ := strings.Cut(lines[i], "//")
		if at := panicMacro.FindStringIndex(code); at != nil {
			return kernel.Span{File: st.Span.File, Line: i + 1, Column: at[0] + 1, EndLine: i + 1, EndColumn: at[1] + 1}
		}
	}
	return st.Span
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
