// Package types answers the lowering's questions about Rust's types: what they wrap, how they are laid out, and
// which of their bit patterns are valid. A question without an answer stops the statement as unsupported.
package types

import (
	"context"
	"errors"

	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// Context is a kernel that is being built, and the crate whose types it has.
type Context struct {
	*isa.Machine
	Ctx   context.Context
	Crate *rustc.Crate
	// CoreIsReal is set unless a module or a dependency has taken the name `core`.
	CoreIsReal bool

	// captures holds the types of what each closure captures.
	captures map[string][]*mir.Type
	// parts is what has been used of maxParts.
	parts int
}

// NewContext leaves CoreIsReal unset.
func NewContext(ctx context.Context, machine *isa.Machine, crate *rustc.Crate) *Context {
	return &Context{Machine: machine, Ctx: ctx, Crate: crate, captures: map[string][]*mir.Type{}}
}

// CheckFact stops the current statement if there is an error.
func (tc *Context) CheckFact(err error) {
	if unknown, ok := errors.AsType[*rustc.UnknownError](err); ok {
		tc.Unsupported("code that needs a missing fact (%s)", unknown.Reason)
	}
	tc.Check(err)
}

// AssumeGap lists one of the input's [rustc.Gaps], and reports whether it has that one.
func (tc *Context) AssumeGap(line string) bool {
	if line != "" {
		tc.Assume("%s", line)
	}
	return line != ""
}

// maxParts bounds the fields and elements that one statement, or the parameters, are taken apart into.
const maxParts = 1 << 17

// TakeApart counts the parts of a type, of which a few nested ones can have billions.
func (tc *Context) TakeApart(parts int) {
	if tc.parts += parts; tc.parts > maxParts {
		tc.Unsupported("a value with more than %d fields and elements", maxParts)
	}
}

// ResetParts starts the count of [Context.TakeApart] again.
func (tc *Context) ResetParts() { tc.parts = 0 }
