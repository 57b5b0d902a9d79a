package rustc

import (
	"context"
	"io"

	"github.com/cuq-verifier/cuq/mir"
)

// Facts are the questions that rustc answers about a crate, and that a saved dump answers otherwise or not at all.
type Facts interface {
	// Gaps says what is assumed for want of an answer.
	Gaps() Gaps
	// Body parses one of the crate's items.
	Body(item *mir.Item) (*mir.Body, error)
	// StaticIdentity is the same for all of a static's paths, of which one in a dependency can have several.
	StaticIdentity(ctx context.Context, name string) (any, error)
	// Arch is the architecture that the crate is built for, such as sm_80: that of [Options], or else
	// that of its cargo configuration, or else sm_70.
	Arch() string
	// Inputs lists the user's files that go into the crate: the sources and included data of it and of
	// its path dependencies and macros, their manifests and settings, and what their build scripts say
	// they read. Some may be folders, or not exist.
	Inputs(ctx context.Context) (files []string, err error)
	// Files lists the files that hold the crate's modules and items, as spans name them.
	Files(ctx context.Context) ([]string, error)
	// Functions lists the crate's functions in the order of the dump.
	Functions(ctx context.Context) ([]Function, error)
	// IsCore reports whether paths that start with core:: mean the real core
	// library. If not, a module or a dependency has taken that name.
	IsCore(ctx context.Context) (bool, error)
	// LinkName returns the symbol of a function or static that an extern block of
	// the crate or of a dependency declares, given its path as the dump prints it.
	// It returns "" if there is no such declaration.
	LinkName(ctx context.Context, path string) (string, error)
	// SameType reports whether two types are known to be one.
	SameType(ctx context.Context, a, b *mir.Type) bool
	// StaticPath returns the path of a static that a dump mentions, as the crate's own dump would print it.
	StaticPath(ctx context.Context, dump *mir.Dump, alloc *mir.Alloc) (*mir.Path, error)
	// EndsUnsized reports whether a struct of the crates ends in a slice, a str or a trait object. Its
	// [Layout] then covers only the fields before that.
	EndsUnsized(ctx context.Context, t *mir.Type) bool
	// PlainVariants lists the variants of an enum of the crates whose discriminants are implicit or literals. It
	// needs no layout, and gives neither tags nor offsets.
	PlainVariants(ctx context.Context, t *mir.Type) ([]Variant, error)
	// DropGlue returns the function that drops a value of type t, given a pointer to it,
	// or nil if dropping one does nothing.
	DropGlue(ctx context.Context, t *mir.Type) (*Instance, error)
	// WhyNoPTX says why [Crate.PTX] cannot work, or is empty if it can.
	WhyNoPTX() string

	resolveItem(ctx context.Context, path *mir.Path) (*Instance, error)
	searchLayout(ctx context.Context, t *mir.Type) (*Layout, error)
	declaresUnion(ctx context.Context, t *mir.Type) (bool, error)
	recompileTo(ctx context.Context, output io.Writer, wanted string, flags ...string) error
	// prober returns the crate that compiles probes of core, and noBody is the error for one that fails.
	prober(ctx context.Context) (*Crate, error)
	noBody(path *mir.Path) error
}

// Gaps are what an input does not say. A compiled crate has none.
type Gaps struct {
	// Accesses, OverflowChecks and Core are each the line for the report of a kernel that relies on them.
	Accesses, OverflowChecks, Core string
	// Unions is set if they cannot be told from structs, and Source if spans or their files may be missing.
	Unions, Source bool
}

// compiled answers by running rustc again.
type compiled struct{ crate *Crate }

func compiledCrate(c *Crate) *Crate {
	c.Facts = compiled{c}
	return c
}

func (compiled) Gaps() Gaps { return Gaps{} }

func (compiled) Body(item *mir.Item) (*mir.Body, error) { return item.Body() }

func (c compiled) prober(context.Context) (*Crate, error) { return c.crate, nil }

func (compiled) noBody(path *mir.Path) error {
	return unknown("rustc does not inline core's `%s` here; write a loop, or a shorter chain of calls", path.Last().Name)
}
