package lower

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

func (l *lowering) moveTo(site mir.Site) {
	l.site = site
	if l.evaluation == nil {
		l.Span = l.userSpan()
	}
}

// userSpan is the innermost place, on the way to the current statement, that lies in the kernel's
// file. Failing that it is the innermost one outside core.
func (l *lowering) userSpan() kernel.Span {
	stack := l.frame.body.CallStack(l.site)
	for call := l.frame.call; call != nil; call = call.frame.call {
		stack = append(stack, call.frame.body.CallStack(call.frame.body.Blocks[call.index].Terminator.Site)...)
	}
	stack = slices.DeleteFunc(stack, func(span mir.Span) bool { return span.File == "" })
	index := slices.IndexFunc(stack, func(span mir.Span) bool { return span.File == l.entry.Span.File })
	if index < 0 {
		index = slices.IndexFunc(stack, func(span mir.Span) bool { return !l.crate.InSysroot(span) })
	}
	switch {
	case index >= 0:
		return spanOf(stack[index])
	case len(stack) == 0 && l.crate.Gaps().Source:
		return dumpSpan(l.crate, l.site.DumpLine)
	default:
		return l.Span // a macro of core, whose own spans all lie in core
	}
}

var panicMacro = regexp.MustCompile(`\b(panic|unreachable|todo|unimplemented|assert(_eq|_ne)?)!`)

// panicSpan places a call of a panic function. MIR does not say where one of core's macros is used,
// so that is taken to be the first use from the last known line on.
func (l *lowering) panicSpan() kernel.Span {
	if !strings.HasSuffix(l.site.Span.File, "panic.rs") && !strings.Contains(l.site.Span.File, "macros") ||
		slices.ContainsFunc(l.frame.body.CallStack(l.site), func(span mir.Span) bool { return !l.crate.InSysroot(span) }) {
		return l.Span
	}
	lines := sourceLines(l.crate, mir.Span{File: l.Span.File})
	for i := max(l.Span.Line-1, 0); i < len(lines) && lines[i] != "}"; i++ {
		code, _, _ := strings.Cut(lines[i], "//")
		if at := panicMacro.FindStringIndex(code); at != nil {
			return kernel.Span{File: l.Span.File, Line: i + 1, Column: at[0] + 1, EndLine: i + 1, EndColumn: at[1] + 1}
		}
	}
	return l.Span
}

// sourceLines returns the lines of a span's file, and none if that cannot be read.
func sourceLines(crate *rustc.Crate, span mir.Span) []string {
	text, err := os.ReadFile(crate.SourcePath(span))
	if err != nil {
		return nil
	}
	return strings.Split(string(text), "\n")
}
