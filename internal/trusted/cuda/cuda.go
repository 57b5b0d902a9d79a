// Package cuda lists the kernels of CUDA C++ and of PTX files, with their parameters and contracts. Start with [List].
//
// A C++ file is compiled by nvcc, whose debug information names the kernels and their parameters.
// A PTX file takes those names from a cuq.toml.
package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/emitted"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/ptx"
)

// Listing is what one file holds.
type Listing struct {
	// Dir is the folder of the cuq.toml and of the proofs.
	Dir     string
	Kernels []emitted.Entry
	// Config is empty without a cuq.toml.
	Config  *contract.Config
	Unbuilt []Unbuilt
	// Files are the user's files that the kernels come from.
	Files []string
	// Sources have the comments of those that hold a kernel or a clause.
	Sources map[string]*contract.Source
	// written gives a kernel of C++ the name in its source, which it shares with its overloads.
	written map[string]string
}

// Unbuilt is a kernel, or a file of them, that has no code in this run.
type Unbuilt struct {
	Name, Why string
	Span      kernel.Span
}

// IsInput reports whether [List] reads a path.
func IsInput(path string) bool { return filepath.Ext(path) == ".cu" || filepath.Ext(path) == ".ptx" }

// List reads a file of C++ or of PTX. Arch may be empty. A mistake in a contract is a [*contract.Error].
func List(ctx context.Context, path, arch string) (*Listing, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	l := &Listing{Files: []string{file}, written: map[string]string{}}
	if l.Dir, l.Config, err = configFor(file); err != nil {
		return nil, err
	}
	if filepath.Ext(file) == ".ptx" {
		module, err := emitted.ReadModule(path, saved)
		if err != nil {
			return nil, err
		}
		module.Path = file
		return l, l.addPTX(module)
	}
	compiled, err := compile(ctx, file, options{Dir: l.Dir, Flags: l.Config.CUDA.Flags, Arch: arch})
	if err != nil {
		return nil, err
	}
	l.Files, l.Unbuilt, l.Sources = compiled.Files, compiled.Unbuilt, compiled.Sources
	isOwn := func(file string) bool { return slices.Contains(l.Files, file) }
	for _, k := range compiled.Kernels {
		entry := emitted.Entry{Name: k.Name, Span: k.Span, Contract: k.Contract, Code: emitted.Code{Module: compiled.Module, Function: k.Function}, IsOwn: isOwn}
		entry.IsCPP, entry.Variables, entry.IsConstant = true, k.Variables, k.IsConstant
		entry.Bind = emitted.Declared(k.Function, k.Parameters, k.Constants)
		l.Kernels, l.written[k.Name] = append(l.Kernels, entry), k.Written
	}
	if err := l.refuseNearerEntries(file); err != nil {
		return nil, err
	}
	return l, l.configure()
}

// configFor finds the nearest cuq.toml that lists a file, or else takes the one beside it.
func configFor(file string) (string, *contract.Config, error) {
	for dir := filepath.Dir(file); filepath.Ext(file) == ".cu"; dir = filepath.Dir(dir) {
		config, err := readConfig(dir)
		if err == nil && config.CUDA.Lists(dir, file) || err != nil && mayListFiles(dir) {
			return dir, config, err
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	config, err := readConfig(filepath.Dir(file))
	return filepath.Dir(file), config, err
}

var cudaTable = regexp.MustCompile(`(?m)^[\s\["']*cuda\b`)

// mayListFiles reports whether a cuq.toml that does not parse has a `[cuda]`.
func mayListFiles(dir string) bool {
	return cudaTable.MatchString(textOf(filepath.Join(dir, contract.ConfigName)))
}

// refuseNearerEntries finds a contract for a file's kernel in a cuq.toml below the one that lists it.
func (l *Listing) refuseNearerEntries(file string) error {
	for dir := filepath.Dir(file); dir != l.Dir; dir = filepath.Dir(dir) {
		config, err := readConfig(dir)
		if err != nil {
			return err
		}
		for _, e := range config.Entries {
			if len(e.Matches(l.AllNames())) > 0 {
				return &contract.Error{Span: e.Span, Message: fmt.Sprintf("`%s` is listed by the cuq.toml in %s; move this entry there", filepath.Base(file), l.Dir)}
			}
		}
	}
	return nil
}

func readConfig(dir string) (*contract.Config, error) {
	file := filepath.Join(dir, contract.ConfigName)
	text, err := os.ReadFile(file)
	if _, absent := os.Lstat(file); errors.Is(absent, fs.ErrNotExist) {
		return &contract.Config{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading contracts: %w", err)
	}
	return contract.ParseConfig(file, string(text))
}

// Names lists those of the kernels.
func (l *Listing) Names() []string {
	names := make([]string, len(l.Kernels))
	for i, k := range l.Kernels {
		names[i] = k.Name
	}
	return names
}

// AllNames adds those by which an entry reaches all the overloads of a kernel.
func (l *Listing) AllNames() []string {
	return lists.AppendNew(l.Names(), slices.Collect(maps.Values(l.written))...)
}

// configure adds the contracts of cuq.toml. An entry that names nothing here may be meant for another file.
func (l *Listing) configure() error {
	names := l.AllNames()
	for _, e := range lists.Filter(l.Config.Entries, func(e contract.Entry) bool { return len(e.Matches(names)) > 0 }) {
		contracts, err := (&contract.Config{Entries: []contract.Entry{e}}).Match(names)
		if err != nil {
			return err
		}
		for i, k := range l.Kernels {
			l.Kernels[i].Contract = contract.Merge(k.Contract, cmp.Or(contracts[k.Name], contracts[l.written[k.Name]]))
		}
	}
	return nil
}

func (l *Listing) addPTX(module *emitted.Module) error {
	for _, f := range lists.Filter(module.Functions, func(f *ptx.Function) bool { return f.Entry }) {
		l.Kernels = append(l.Kernels, emitted.Entry{Name: f.Name, Span: module.SpanAt(f.Line), Code: emitted.Code{Module: module, Function: f}})
	}
	for i, k := range l.Kernels {
		l.Kernels[i].Bind, l.Kernels[i].IsOwn = l.declared(k), isReadable
	}
	return l.configure()
}

// isReadable reports whether a file that a `.loc` names is here, and is no library's.
func isReadable(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && filepath.IsAbs(file) && !isLibraryHeader(file)
}

// declared takes a kernel's parameters from the `params` that apply to it. A mistake there is that kernel's alone.
func (l *Listing) declared(k emitted.Entry) emitted.Binder {
	f, names := k.Code.Function, l.Names()
	stating := lists.Filter(l.Config.Entries, func(e contract.Entry) bool { return e.Params != nil && slices.Contains(e.Matches(names), k.Name) })
	var parameters []emitted.Parameter
	var err error
	switch other := slices.IndexFunc(stating, func(e contract.Entry) bool { return !slices.Equal(e.Params, stating[0].Params) }); {
	case other >= 0:
		err = &contract.Error{Span: stating[other].Span, Message: fmt.Sprintf("`%s` already has other `params`", k.Name)}
	case len(stating) > 0:
		if parameters, err = emitted.ParseParameters(f, stating[0].Params); err != nil {
			err = &contract.Error{Span: stating[0].Span, Message: err.Error()}
		}
	case len(f.Parameters) > 0:
		err = &contract.Error{Span: k.Span, Message: fmt.Sprintf(
			"PTX does not name or type the parameters; write them in a cuq.toml beside it, as in [kernels.%q] params = [\"n: u32\", \"x: *const f32\"]", k.Name)}
	}
	return func(ctx context.Context, b *ir.Builder, clauses *contract.Contract) ir.Signature {
		b.Check(err)
		return emitted.Declared(f, parameters, nil)(ctx, b, clauses)
	}
}
