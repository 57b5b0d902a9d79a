// Package rustc turns a crate, a lone Rust file or a saved dump into MIR, and
// answers the questions that MIR text leaves open: which functions are kernels,
// how a type is laid out, and which body a call runs. Start with [Build].
//
// No proof covers this package. Where it cannot tell, it returns an
// [*UnknownError] and never a guess.
package rustc

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/cuq-verifier/cuq/mir"
)

// Target is the target that kernels are compiled for.
const Target = "nvptx64-nvidia-cuda"

// Options say how to build. The zero value gives cargo's defaults and sm_70.
type Options struct {
	Packages          []string
	Features          []string
	AllFeatures       bool
	NoDefaultFeatures bool
	Toolchain         string       // a rustup toolchain
	Arch              string       // such as sm_70
	CacheDir          string       // default: cache.Dir
	Progress          func(string) // told of each slow step; may be nil
}

// InputKind says what a [Crate] was read from.
type InputKind uint8

// The kinds of input.
const (
	LoneFile InputKind = iota
	CargoPackage
	SavedDump // a .mir file or a mir_dump folder: most facts are unknown
)

// Crate is a compiled crate. It is safe for concurrent use. Its methods run
// rustc again when they first need to.
type Crate struct {
	Name string
	Kind InputKind
	Dump *mir.Dump
	Deps []*Crate // every crate that it depends on, but core

	Dir        string // where its cuq.toml would be: the package's folder, or the input's
	SourceRoot string // the folder that relative spans start from

	OverflowChecks      bool
	OverflowChecksKnown bool // false for a saved dump
}

// UnknownError says that a fact is not to be had. The kernel that needs it is
// unsupported.
type UnknownError struct{ Reason string }

func (e *UnknownError) Error() string { return e.Reason }

func unknown(format string, args ...any) error {
	return &UnknownError{Reason: fmt.Sprintf(format, args...)}
}

var errNotBuilt = errors.New("rustc: the driver is not built yet")

// Build compiles or reads input: a folder with a Cargo.toml, a Cargo.toml, a
// .rs file, a .mir file or a mir_dump folder. It returns one crate for each
// selected package. A program that calls it on a cargo package must call
// [RunAsWrapper] first.
func Build(ctx context.Context, input string, opts Options) ([]*Crate, error) {
	return nil, errNotBuilt
}

// RunAsWrapper returns at once unless cargo started this process as its rustc
// wrapper, in which case it compiles and exits. Call it first in main and TestMain.
func RunAsWrapper() {}

// SourcePath returns the absolute path of a span's file.
func (c *Crate) SourcePath(span mir.Span) string { return "" }

// InSysroot reports whether a span lies in the source of the standard library.
func (c *Crate) InSysroot(span mir.Span) bool { return false }

// Function is a function that the crate defines: no closure or constructor.
type Function struct {
	Item     *mir.Item
	Name     string   // its path within the crate
	ABI      string   // "Rust", "C", "ptx-kernel", "gpu-kernel"; "" in a saved dump
	Public   bool     // declared pub; true in a saved dump
	Generics []string // its type and const parameters, those of its impl first
	Span     mir.Span // starts at its first keyword, below attributes and comments
}

// Functions lists the crate's functions in the order of the dump.
func (c *Crate) Functions(ctx context.Context) ([]Function, error) { return nil, errNotBuilt }

// GlobalAsm returns the text of each global_asm! of the crate and its
// dependencies, with constant operands filled in.
func (c *Crate) GlobalAsm(ctx context.Context) ([]string, error) { return nil, errNotBuilt }

// LinkName returns the symbol of a function or static that an extern block of
// the crate or of a dependency declares, given its path as the dump prints it.
// It returns "" if there is no such declaration.
func (c *Crate) LinkName(ctx context.Context, path string) (string, error) { return "", errNotBuilt }

// IsCore reports whether paths that start with core:: mean the real core
// library. If not, a module or a dependency has taken that name.
func (c *Crate) IsCore(ctx context.Context) (bool, error) { return false, errNotBuilt }

// Instance is a body without generic parameters, whose paths and types are
// spelt as in the dump of the crate that was asked. Look up its allocations in
// Body.Item.Dump.
type Instance struct {
	Body  *mir.Body
	Crate *Crate // where it is defined, for SourcePath and OverflowChecks
	// Spread is set for a closure called through Fn, FnMut or FnOnce. The call's
	// second argument is a tuple, whose fields are the parameters from _2 on. If
	// _1 is a reference and the first argument is not, pass its address.
	Spread bool
}

// Resolve returns the body that a path names: the callee of a *mir.FnConst, the
// value of a *mir.NamedConst, or a static. It handles generic functions, trait
// methods and constants, closures and dependencies.
func (c *Crate) Resolve(ctx context.Context, path *mir.Path) (*Instance, error) {
	return nil, errNotBuilt
}

// DropGlue returns the function that drops a value of type t, given a *mut t,
// or nil if dropping one does nothing.
func (c *Crate) DropGlue(ctx context.Context, t *mir.Type) (*Instance, error) {
	return nil, errNotBuilt
}

// LayoutKind tells structs, unions and enums apart.
type LayoutKind uint8

// The kinds of layout.
const (
	Struct LayoutKind = iota // also tuples and closures
	Union
	Enum
)

// Layout is the representation of a type in memory.
type Layout struct {
	Kind        LayoutKind
	Size, Align uint64
	Fields      []Field   // of a struct or union, in source order
	Variants    []Variant // of an enum, in source order
	Tag         *Tag      // nil if an enum stores none
}

// Field is a field of a struct, union or variant.
type Field struct {
	Name   string // "0", "1", ... in a tuple
	Offset uint64
	Type   *mir.Type // nil if it has no known spelling
}

// Variant is a variant of an enum.
type Variant struct {
	Name         string
	Discriminant *big.Int // what mir.Discriminant yields; may be negative
	TagBits      *big.Int // what the tag holds, unsigned; nil for the variant that any other value means
	Fields       []Field
}

// Tag is the place in an enum that tells its variants apart. If one variant has
// no TagBits, the tag is a niche in that variant's fields.
type Tag struct{ Offset, Size uint64 }

// Layout returns the layout of a struct, union, enum, tuple or closure.
func (c *Crate) Layout(ctx context.Context, t *mir.Type) (*Layout, error) { return nil, errNotBuilt }

// Tool is the state of something that Build needs.
type Tool struct {
	Name    string // "rustc", "cargo" or "core for nvptx64-nvidia-cuda"
	Found   bool
	Detail  string // its version or place, or why it is missing
	Install string // the command that installs it
}

// Doctor reports on the tools that Build needs. It builds nothing.
func Doctor(ctx context.Context, opts Options) []Tool { return nil }
