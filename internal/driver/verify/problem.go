package verify

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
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
	heads := toolError.FindAllStringSubmatch(problem.Error(), -1)
	if len(heads) == 0 {
		o.Reject(Finding{Message: problem.Error()})
	}
	files := newSources(&rustc.Crate{})
	for _, head := range heads {
		f := Finding{Message: head[1], Notes: []string{"no kernel is verified until this compiles for " + rustc.Target}}
		if file := findNamed(head[2], path); file != "" {
			line, _ := strconv.Atoi(head[3]) // they are digits
			column, _ := strconv.Atoi(head[4])
			f.Locations = files.locate(kernel.Span{File: file, Line: line, Column: column}, "")
		}
		o.Reject(f)
	}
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
