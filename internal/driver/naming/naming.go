// Package naming guesses the places and the names by which a user knows things that MIR does not name.
package naming

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/mir"
)

// Namer is the [frames.Namer] of every kernel.
type Namer struct{}

var panicMacro = regexp.MustCompile(`\b(panic|unreachable|todo|unimplemented|assert(_eq|_ne)?)!`)

// Panic places a call of a panic function, and says what it is for.
func (Namer) Panic(at frames.Source, function string) (kernel.Span, string) {
	return panicSpan(at), panicReason(function)
}

// panicSpan takes a macro of core, whose use MIR does not place, for the first from the last known line on.
func panicSpan(at frames.Source) kernel.Span {
	if !strings.HasSuffix(at.Site.Span.File, "panic.rs") && !strings.Contains(at.Site.Span.File, "macros") ||
		slices.ContainsFunc(at.Body.CallStack(at.Site), func(span mir.Span) bool { return !at.Crate.InSysroot(span) }) {
		return at.Span
	}
	lines := frames.SourceLines(at.Crate, mir.Span{File: at.Span.File})
	for i := max(at.Span.Line-1, 0); i < len(lines) && lines[i] != "}"; i++ {
		code, _, _ := strings.Cut(lines[i], "//")
		if use := panicMacro.FindStringIndex(code); use != nil {
			return kernel.Span{File: at.Span.File, Line: i + 1, Column: use[0] + 1, EndLine: i + 1, EndColumn: use[1] + 1}
		}
	}
	return at.Span
}

func panicReason(function string) string {
	switch {
	case strings.Contains(function, "unwrap_failed"), strings.Contains(function, "expect_failed"):
		return "unwraps a value that is not there"
	case strings.Contains(function, "slice::index"), strings.Contains(function, "bounds_check"):
		return "indexes out of bounds"
	case strings.Contains(function, "assert_failed"):
		return "fails an assertion"
	case strings.Contains(function, "::abort"), strings.HasSuffix(function, "trap"):
		return "traps"
	default:
		return "panics"
	}
}

// SharedArray looks at what follows the block, which may lie in another file's macro.
func (Namer) SharedArray(at frames.Source, block *mir.InlineAsm) (kernel.Span, string) {
	if block.Target == mir.NoBlock {
		return at.Span, ""
	}
	return useSpan(at, block), outputName(at, block)
}

// useSpan is where the kernel's file gets a block's result.
func useSpan(at frames.Source, block *mir.InlineAsm) kernel.Span {
	if at.Span.File == at.File {
		return at.Span
	}
	var spans []mir.Span
	next := at.Body.Blocks[block.Target]
	for _, statement := range next.Statements {
		if assign, ok := statement.Kind.(*mir.Assign); ok {
			spans = append(spans, at.Body.Locals[assign.Place.Local].Span)
		}
		spans = append(spans, statement.Span)
	}
	for _, span := range append(spans, next.Terminator.Span) {
		if span.File == at.File {
			return frames.SpanOf(span)
		}
	}
	return at.Span
}

// longestWay is the most blocks between a shared array and its variable, as in a tuple of several.
const longestWay = 32

// holder is a local that has the address of a shared array, maybe in some field.
type holder struct {
	local int
	// fields leads there from the outside, and path is how the source writes that.
	fields []int
	path   []string
}

// outputName is that of the first source variable that a block's result is moved to.
func outputName(at frames.Source, block *mir.InlineAsm) string {
	index := slices.IndexFunc(block.Operands, func(operand mir.AsmOperand) bool { return operand.Out != nil })
	if index < 0 {
		return ""
	}
	first := block.Operands[index].Out.Local
	h, next := holder{local: first}, []int{block.Target}
	isHolder := func(v mir.Var) bool {
		return v.Place != nil && v.Place.Local == h.local && len(v.Place.Projections) == 0 && !at.Crate.InSysroot(v.Span) && !strings.HasPrefix(v.Name, "_")
	}
	for way := 0; way < longestWay && len(next) == 1 && (way == 0 || h.local != first); way++ {
		for _, statement := range at.Body.Blocks[next[0]].Statements {
			if assign, ok := statement.Kind.(*mir.Assign); ok && h.follow(assign) {
				if i := slices.IndexFunc(at.Body.Vars, isHolder); i >= 0 {
					return strings.Join(append([]string{at.Body.Vars[i].Name}, h.path...), ".")
				}
			}
		}
		next = at.Body.Blocks[next[0]].Terminator.Successors()
	}
	return ""
}

// follow reports whether an assignment passes the address on.
func (h *holder) follow(assign *mir.Assign) bool {
	var follows bool
	switch r := assign.Value.(type) {
	case *mir.Use:
		follows = h.takeFrom(placeOf(r.Operand))
	case *mir.Cast:
		follows = h.takeFrom(placeOf(r.Operand))
	case *mir.Ref:
		follows = h.isReborrowed(r.Place)
	case *mir.RawPtr:
		follows = h.isReborrowed(r.Place)
	case *mir.Aggregate:
		field := slices.IndexFunc(r.Operands, func(operand mir.Operand) bool { return h.takeFrom(placeOf(operand)) })
		if follows = field >= 0; follows && r.Type == nil {
			name := fmt.Sprint(field)
			if field < len(r.Names) {
				name = r.Names[field]
			}
			h.fields, h.path = slices.Insert(h.fields, 0, field), slices.Insert(h.path, 0, name)
		}
	}
	if follows {
		h.local = assign.Place.Local
	}
	return follows
}

// takeFrom reports whether a place has the address, and if so forgets the fields that lead to that place.
func (h *holder) takeFrom(place *mir.Place) bool {
	if place == nil || place.Local != h.local || len(place.Projections) > len(h.fields) {
		return false
	}
	for i, projection := range place.Projections {
		if projection.Kind != mir.Field || projection.Field != h.fields[i] {
			return false
		}
	}
	h.fields, h.path = h.fields[len(place.Projections):], h.path[len(place.Projections):]
	return true
}

func (h *holder) isReborrowed(place mir.Place) bool {
	return place.Local == h.local && len(place.Projections) == 1 && place.Projections[0].Kind == mir.Deref
}

func placeOf(operand mir.Operand) *mir.Place {
	switch o := operand.(type) {
	case *mir.Copy:
		return &o.Place
	case *mir.Move:
		return &o.Place
	default:
		return nil
	}
}

// Reference gives such as "the `&mut` argument `slot` of `broadcast`".
func (Namer) Reference(function string, argument *mir.Var, t *mir.Type, isHeld bool) string {
	kind, name := "`&`", ""
	if t.Mutable {
		kind = "`&mut`"
	}
	if argument != nil {
		name = " `" + argument.Name + "`"
	}
	if isHeld {
		return fmt.Sprintf("a %s in the argument%s of `%s`", kind, name, function)
	}
	return fmt.Sprintf("the %s argument%s of `%s`", kind, name, function)
}
