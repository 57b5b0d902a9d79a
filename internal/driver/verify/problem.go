package verify

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

const kernelHint = "a kernel is an `extern \"ptx-kernel\"` function, a `#[kernel]` function, or a function below a `//@ requires` line"

// NoKernelError says that every input could be read, and that none has a kernel.
type NoKernelError struct {
	Paths    []string
	NotBuilt []NotBuilt
}

func (e *NoKernelError) Error() string {
	text := fmt.Sprintf("found no kernel in %s; %s", strings.Join(e.Paths, ", "), kernelHint)
	for _, n := range e.NotBuilt {
		text += "\n" + n.String()
	}
	return text
}

// placed is a mistake in an input, at a known line.
type placed struct{ Finding }

func (p placed) Error() string { return p.String() }

// toolError matches the head of an error as rustc and cargo print it.
var toolError = regexp.MustCompile(`(?m)^error(?:\[\w+\])?: (.*)\n *--> (.*):(\d+):(\d+)$`)

// reject tells [Options.Reject] why the input at path cannot be read.
func (o Options) reject(path string, problem error) {
	if o.Reject == nil {
		return
	}
	if mistake, ok := errors.AsType[placed](problem); ok {
		o.Reject(mistake.Finding)
		return
	}
	locate := func(name string, line, column int) []Location {
		span := kernel.Span{File: findNamed(name, path), Line: line, Column: column}
		if span.File == "" {
			return nil
		}
		return newSources(&rustc.Crate{}).locate(span, "")
	}
	heads := toolError.FindAllStringSubmatch(problem.Error(), -1)
	for _, head := range heads {
		line, _ := strconv.Atoi(head[3]) // they are digits
		column, _ := strconv.Atoi(head[4])
		notes := []string{"no kernel is verified until this compiles for " + rustc.Target}
		o.Reject(Finding{Message: head[1], Locations: locate(head[2], line, column), Notes: notes})
	}
	if len(heads) > 0 {
		return
	}
	var f Finding
	if mistake, ok := errors.AsType[*contract.Error](problem); ok {
		f = Finding{Message: mistake.Message, Locations: locate(mistake.Span.File, mistake.Span.Line, 0)}
	} else if syntax, ok := errors.AsType[*mir.SyntaxError](problem); ok {
		f = Finding{Message: syntax.Message, Locations: locate(syntax.File, syntax.Line, 0)}
	}
	if f.Locations == nil {
		f.Message = problem.Error()
	}
	o.Reject(f)
}

// findNamed returns the file that a tool has named, or "". The tool ran in a folder above its input, or here.
func findNamed(name, input string) string {
	candidates := []string{name}
	if input, err := filepath.Abs(input); err == nil && !filepath.IsAbs(name) {
		candidates = nil
		for dir := input; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			candidates = append(candidates, filepath.Join(dir, name))
		}
		candidates = append(candidates, name)
	}
	for _, file := range candidates {
		if _, err := os.Stat(file); err == nil {
			file, _ = filepath.Abs(file) // it has worked for the input
			return file
		}
	}
	return ""
}
