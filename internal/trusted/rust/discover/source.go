package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// sources ties one crate's functions to what its files say about them.
type sources struct {
	*Listing
	files  map[string]*contract.Source // by the name in spans
	hints  []contract.Invariant
	claims map[*contract.Function][]claim
	// met lists the keys of claims for each function, in the order of its spans.
	met [][]*contract.Function
}

// claim says that a compiled function has code from a declaration. The best claims get its contract.
type claim struct {
	function int
	grounds  grounds
}

type grounds uint8

const (
	isEntryPoint grounds = iota // a macro may make helpers from the same text
	isRenamed                   // by cuda-oxide, which gives the name to a wrapper
	hasItsName
	isMadeFromIt
	noGrounds
)

// readSources makes an entry of each function, with what its source says about it.
func (l *Listing) readSources(ctx context.Context, functions []rustc.Function) ([]Function, error) {
	r := sources{Listing: l, files: map[string]*contract.Source{}, claims: map[*contract.Function][]claim{}}
	files, err := l.Crate.Files(ctx)
	for _, file := range files {
		_, mistake := r.scan(mir.Span{File: file})
		err = cmp.Or(err, mistake)
	}
	for i, function := range functions {
		err = cmp.Or(err, r.trace(i, function))
	}
	if err != nil {
		return nil, err
	}
	entries := make([]Function, len(functions))
	for i, function := range functions {
		entries[i] = newFunction(l.Crate, function, r.declarations(i, functions))
		entries[i].Hints = r.hints
	}
	return entries, r.lostContract(entries)
}

// scan reads the file of a span, once.
func (r *sources) scan(span mir.Span) (*contract.Source, error) {
	if known := r.files[span.File]; known != nil {
		return known, nil
	}
	if span.File == "" || r.Crate.InSysroot(span) {
		return &contract.Source{}, nil
	}
	path := r.Crate.SourcePath(span)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && r.Crate.Gaps().Source {
		return &contract.Source{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading contracts: %w", err)
	}
	source, err := contract.Scan(span.File, string(text))
	r.Files = append(r.Files, File{source, path, span.File})
	r.files[span.File], r.hints = source, append(r.hints, source.Invariants...)
	return source, err
}

// trace follows a function's spans to the declarations that it comes from. One that a macro takes
// apart and builds again stands in the source twice: in the macro, and where its body is written.
func (r *sources) trace(index int, function rustc.Function) error {
	r.met = append(r.met, nil)
	for spans, i := []mir.Span{function.Span}, 0; i < len(spans); i++ {
		source, err := r.scan(spans[i])
		if i > 0 && errors.Is(err, fs.ErrNotExist) {
			continue // code of a procedural macro, whose own source may have a remapped path
		} else if err != nil {
			return err
		}
		declared := source.FunctionAt(spans[i].Line, spans[i].Col)
		if why := groundsOf(function, declared, spans[i], i == 0); why != noGrounds {
			if !slices.Contains(r.met[index], declared) {
				r.met[index] = append(r.met[index], declared)
			}
			if !slices.Contains(r.claims[declared], claim{index, why}) {
				r.claims[declared] = append(r.claims[declared], claim{index, why})
			}
		}
		if i == 0 && (declared == nil || declared.InMacro || !isNamed(function, declared) || function.Kernel) {
			spans = append(spans, ownSpans(function.Item)...)
		}
	}
	return nil
}

func isNamed(function rustc.Function, declared *contract.Function) bool {
	return paths.IsSuffix(paths.Plain(rustc.SourceName(declared.Name)), paths.Plain(rustc.SourceName(function.Name)))
}

// groundsOf weighs a span of a function that lies in a declaration. What is only in the body of one
// outside macros is nested in it, and what is only in its attributes is a helper that they add.
func groundsOf(function rustc.Function, declared *contract.Function, span mir.Span, isStart bool) grounds {
	if declared == nil {
		return noGrounds
	}
	switch side := contract.Side(declared.Header, span.Line, span.Col); {
	// The span of a procedural macro's own header can turn up in what it makes.
	case function.Kernel && (declared.InMacro || side <= 0 && (isStart || declared.IsKernel() || isNamed(function, declared))):
		return isEntryPoint
	case isNamed(function, declared) && !paths.IsSuffix(paths.Plain(declared.Name), paths.Plain(function.Name)):
		return isRenamed
	case isNamed(function, declared):
		return hasItsName
	case isStart && side == 0, declared.InMacro && side >= 0:
		return isMadeFromIt
	}
	return noGrounds
}

// declarations lists those on which no function has a better claim, or one from further out.
func (r *sources) declarations(index int, functions []rustc.Function) []*contract.Function {
	return slices.DeleteFunc(r.met[index], func(declared *contract.Function) bool {
		claims := r.claims[declared]
		best := slices.MinFunc(claims, func(a, b claim) int { return cmp.Compare(a.grounds, b.grounds) }).grounds
		return !slices.Contains(claims, claim{index, best}) || slices.ContainsFunc(claims, func(c claim) bool {
			return c.grounds == best && strings.HasPrefix(functions[index].Name, functions[c.function].Name+"::")
		})
	})
}

// lostContract finds a contract whose function seems to be compiled, although no span leads to it.
func (r *sources) lostContract(entries []Function) error {
	for _, file := range slices.Sorted(maps.Keys(r.files)) {
		for _, declared := range r.files[file].Functions {
			if declared.Contract == nil || len(r.claims[declared]) > 0 || len(declared.Cfgs) > 0 || declared.Definition != nil {
				continue
			}
			if slices.ContainsFunc(entries, func(e Function) bool {
				return isNamed(e.Function, declared) && !slices.ContainsFunc(e.Declarations, func(d *contract.Function) bool { return d.Definition == nil })
			}) {
				return &contract.Error{Span: declared.Header, Message: fmt.Sprintf(
					"cannot tell whether the compiled `%s` comes from here; move its contract to %s", declared.Name, contract.ConfigName)}
			}
		}
	}
	return nil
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

func newFunction(crate *rustc.Crate, function rustc.Function, declarations []*contract.Function) Function {
	entry := Function{Entry: lower.Entry{Name: function.Name, Span: lower.SpanOf(crate, function), Crate: crate, Function: function}}
	entry.Marked, entry.Declarations = function.Kernel, declarations
	for i, declared := range declarations {
		if declared.Contract != nil {
			entry.Contract = contract.Merge(entry.Contract, declared.Contract)
		}
		entry.Marked = entry.Marked || marks(crate, declared)
		if i == 0 || declared.Definition == nil { // where it is written says more than the macro
			entry.Span = declared.Header
		}
	}
	return entry
}

// marks reports whether the text makes a kernel of a function that the compiler does not take for one.
func marks(crate *rustc.Crate, declared *contract.Function) bool {
	if crate.Dialect == rustc.Stock { // where `#[kernel]` is anybody's macro, and a dump has no ABI
		return declared.IsKernel()
	}
	return declared.Contract != nil || crate.Dialect == rustc.RustCUDA && declared.KernelAttribute && !declared.Optional
}
