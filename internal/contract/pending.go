package contract

import (
	"errors"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/term"
)

type node struct{}

// Source is what one Rust file says about kernels.
type Source struct {
	// Functions lists every function that has a body, in the order of the file.
	Functions  []*Function
	Invariants []Invariant
}

// Function is a function as the source declares it.
type Function struct {
	// Name is the bare name. In a macro's definition it can be a metavariable: "$name".
	Name string
	// Header runs from the first word of the declaration, after its attributes, to the body's brace.
	Header kernel.Span
	// ABI is the text after `extern`, such as "ptx-kernel". It is empty without `extern`.
	ABI string
	// Public is set by a plain `pub`, and KernelAttribute by `#[kernel]`.
	Public, KernelAttribute bool
	// Contract is nil if no clause stands above the function.
	Contract *Contract
}

// IsKernel reports whether the ABI, an attribute or a contract makes the function a kernel.
func (f *Function) IsKernel() bool {
	return f.ABI == "ptx-kernel" || f.ABI == "gpu-kernel" || f.KernelAttribute || f.Contract != nil
}

// Scan finds the functions, contracts and invariants of a Rust file.
func Scan(file, text string) (*Source, error) { return nil, errors.ErrUnsupported }

// FunctionAt returns the innermost function whose attributes, header or body hold a position, or
// nil. Column 0 stands for any column.
func (s *Source) FunctionAt(line, column int) *Function { return nil }

// Config is a cuq.toml.
type Config struct {
	// Entries are in the order of the file.
	Entries []Entry
}

// Entry is one `[kernels.NAME]` table.
type Entry struct {
	Name     string
	Span     kernel.Span
	Contract *Contract
}

// ParseConfig reads a cuq.toml.
func ParseConfig(file, text string) (*Config, error) { return nil, errors.ErrUnsupported }

// Match gives each entry's contract to the one of names that the entry's name is, or is a unique
// suffix of. An entry that names none of them, or several, is an error.
func (c *Config) Match(names []string) (map[string]*Contract, error) {
	return nil, errors.ErrUnsupported
}

// Translation is a contract in the kernel language, without the implicit assumptions.
type Translation struct {
	Requires []kernel.Clause
	// Mentions says whether any clause speaks of the launch's x, y and z sizes.
	Mentions [3]bool
	// UnbuiltRequires lists the preconditions that are missing from Requires.
	UnbuiltRequires []NotBuilt
	// UnbuiltEnsures lists every postcondition.
	UnbuiltEnsures []NotBuilt
}

// Translate checks the types of all clauses, and expresses the preconditions. The scope must give
// the two pointers of each [Alias] one allocation. A nil contract has no clauses.
func (c *Contract) Translate(scope Scope) (*Translation, error) { return nil, errors.ErrUnsupported }

// Translate expresses the invariant as a condition. The error is a [*NotBuilt] or an [*Error].
func (i Invariant) Translate(scope Scope) (*term.Term, error) { return nil, errors.ErrUnsupported }
