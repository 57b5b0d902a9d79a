package lower

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/contract"
	"github.com/cuq-verifier/cuq/internal/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// sources holds what a crate's files say about its functions.
type sources struct {
	crate *rustc.Crate
	files map[string]*contract.Source
	hints []contract.Invariant
}

// readSources makes an entry of each function, with what its source says about it.
func readSources(ctx context.Context, crate *rustc.Crate, functions []rustc.Function) ([]Entry, error) {
	s := sources{crate: crate, files: map[string]*contract.Source{}}
	entries := make([]Entry, len(functions))
	for i, function := range functions {
		declared, err := s.declarations(function)
		if err != nil {
			return nil, err
		}
		entries[i] = newEntry(crate, function, declared)
	}
	// A file without functions can hold a misplaced contract too.
	spans, err := crate.ItemSpans(ctx)
	if err != nil {
		return nil, err
	}
	for _, span := range spans {
		if _, err := s.scan(span); err != nil {
			return nil, err
		}
	}
	for i := range entries {
		entries[i].hints = s.hints
	}
	return entries, nil
}

// scan reads the file of a span, once.
func (s *sources) scan(span mir.Span) (*contract.Source, error) {
	if known := s.files[span.File]; known != nil {
		return known, nil
	}
	if span.File == "" || s.crate.InSysroot(span) {
		return &contract.Source{}, nil
	}
	text, err := os.ReadFile(s.crate.SourcePath(span))
	if errors.Is(err, fs.ErrNotExist) && s.crate.Kind == rustc.SavedDump {
		return &contract.Source{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading contracts: %w", err)
	}
	source, err := contract.Scan(span.File, string(text))
	if err != nil {
		return nil, err
	}
	s.files[span.File], s.hints = source, append(s.hints, source.Invariants...)
	return source, nil
}

// declarations finds a function in the source. One that a macro takes apart and builds again stands
// there twice: in the macro, and where its body is written.
func (s *sources) declarations(function rustc.Function) ([]*contract.Function, error) {
	source, err := s.scan(function.Span)
	if err != nil {
		return nil, err
	}
	isNamed := func(declared *contract.Function) bool {
		return declared != nil && isSuffix(plainName(rustc.SourceName(declared.Name)), plainName(rustc.SourceName(function.Name)))
	}
	declared := source.FunctionAt(function.Span.Line, function.Span.Col)
	switch {
	case declared == nil:
		return nil, nil
	case strings.HasPrefix(declared.Name, "$"):
	// rustc normalises names, so an accented one may be spelt otherwise.
	case isNamed(declared), declared.Header.Line == function.Span.Line && declared.Header.Column == function.Span.Col:
		return []*contract.Function{declared}, nil
	default:
		return nil, nil
	}
	for _, span := range ownSpans(function.Item) {
		if source, err = s.scan(span); err != nil {
			return nil, err
		}
		if written := source.FunctionAt(span.Line, span.Col); isNamed(written) {
			return []*contract.Function{declared, written}, nil
		}
	}
	return []*contract.Function{declared}, nil
}

// ownSpans lists the places of a function's variables and statements, without those of its callees.
func ownSpans(item *mir.Item) []mir.Span {
	body, err := item.Body()
	if err != nil {
		return nil // lowering it reports the error
	}
	var sites []mir.Site
	for _, v := range body.Vars {
		sites = append(sites, v.Site)
	}
	for _, block := range body.Blocks {
		for _, statement := range block.Statements {
			sites = append(sites, statement.Site)
		}
	}
	var spans []mir.Span
	for _, site := range slices.DeleteFunc(sites, func(site mir.Site) bool { return isInlined(body, site.Scope) }) {
		spans = append(spans, site.Span)
	}
	return spans
}

func isInlined(body *mir.Body, scope int) bool {
	return scope > 0 && (body.Scopes[scope].Inlined != "" || isInlined(body, body.Scopes[scope].Parent))
}

func newEntry(crate *rustc.Crate, function rustc.Function, declarations []*contract.Function) Entry {
	entry := Entry{Name: function.Name, Span: spanOf(function.Span), Crate: crate, function: function}
	if function.Span.File == "" {
		entry.Span = dumpSpan(crate, function.Item.Line)
	}
	entry.marked = function.ABI == "ptx-kernel" || function.ABI == "gpu-kernel"
	for _, declared := range declarations {
		if declared.Contract != nil {
			entry.Contract = contract.Merge(entry.Contract, declared.Contract)
		}
		entry.Span, entry.marked = declared.Header, entry.marked || declared.IsKernel()
	}
	return entry
}
