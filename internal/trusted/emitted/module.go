package emitted

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/ptx"
)

// Module is a PTX file.
type Module struct {
	File string
	// Path is where it lies, if it is on disk.
	Path string
	Text []byte
	*ptx.Module
	// Link finds a function that another file defines. It may be nil.
	Link func(symbol string) (Code, bool)
}

// ReadModule parses a file. Its error is a [*ptx.SyntaxError].
func ReadModule(file string, text []byte) (*Module, error) {
	module, err := ptx.ParseModule(file, text)
	return &Module{File: file, Text: text, Module: module}, err
}

// SpanAt is a line of the module.
func (m *Module) SpanAt(line int) kernel.Span {
	return kernel.Span{File: cmp.Or(m.Path, m.File), Line: line, Column: 1, EndLine: line, EndColumn: 1}
}

// Code is a function in its module.
type Code struct {
	*Module
	Function *ptx.Function
}

// Lookup finds the function with a symbol, in this module alone.
func (m *Module) Lookup(symbol string) (Code, bool) {
	if i := slices.IndexFunc(m.Functions, func(f *ptx.Function) bool { return f.Name == symbol }); i >= 0 {
		return Code{m, m.Functions[i]}, true
	}
	return Code{}, false
}

// NotFound says that a module lacks a kernel.
type NotFound struct {
	File, Kernel string
	Found        []string
}

func (e *NotFound) Error() string {
	found := "no function"
	if len(e.Found) > 0 {
		found = strings.Join(e.Found, ", ")
	}
	return fmt.Sprintf("%s does not define the kernel `%s` exactly once; it has %s", e.File, e.Kernel, found)
}

// Find takes the function with a kernel's own name, or else the one whose mangled name ends in it.
// Its error is a [*NotFound].
func (m *Module) Find(name string) (Code, error) {
	segments := strings.Split(name, "::")
	last := segments[len(segments)-1]
	if code, ok := m.Lookup(last); ok {
		return code, nil
	}
	mangled := lists.Filter(m.Functions, func(f *ptx.Function) bool {
		return strings.Contains(f.Name, fmt.Sprint(len(last), last, "17h")) || strings.HasSuffix(f.Name, fmt.Sprint(len(last), last))
	})
	if len(mangled) == 1 {
		return Code{m, mangled[0]}, nil
	}
	missing := &NotFound{File: m.File, Kernel: name}
	for _, f := range m.Functions {
		missing.Found = append(missing.Found, f.Name)
	}
	return Code{}, missing
}
