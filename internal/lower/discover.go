package lower

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/cuq-verifier/cuq/internal/contract"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// Entry is a kernel that is not lowered yet.
type Entry struct {
	// Name is the Rust path within the crate, with the arguments of a generic kernel.
	Name string
	// Span is the function's header. Like every span of the kernel, it names its file as rustc does.
	Span  kernel.Span
	Crate *rustc.Crate
	// Contract holds the clauses of the comments and of cuq.toml.
	Contract *contract.Contract

	function rustc.Function
	instance *mir.Path
	// genericBody is the function in which cuda-oxide keeps the code of a generic kernel.
	genericBody *mir.Item
	// marked is set if an ABI, an attribute or a contract makes the function a kernel.
	marked bool
	hints  []contract.Invariant
}

// Discover lists a crate's kernels, in the order of its dump.
func Discover(ctx context.Context, crate *rustc.Crate) ([]Entry, error) {
	functions, err := crate.Functions(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := readSources(ctx, crate, functions)
	if err != nil {
		return nil, err
	}
	if crate.Dialect == rustc.CUDAOxide {
		if entries = oxideKernels(entries); len(entries) > 0 {
			crate.Prepare(ctx)
		}
	}
	if entries, err = applyConfig(crate, entries); err != nil {
		return nil, err
	}
	if crate.Kind == rustc.CargoPackage || slices.ContainsFunc(entries, func(e Entry) bool { return e.marked }) {
		return slices.DeleteFunc(entries, func(e Entry) bool { return !e.marked }), nil
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return !e.function.Public }), nil
}

// oxideKernels keeps the entry points that `#[kernel]` has made, under the names of the source.
// The functions that launch them have those names too.
func oxideKernels(entries []Entry) []Entry {
	var kernels []Entry
	for _, entry := range entries {
		if own := entry.Name[strings.LastIndex(entry.Name, ":")+1:]; rustc.SourceName(own) == own {
			continue
		}
		entry.Name = rustc.SourceName(entry.Name)
		if index := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == entry.Name }); index >= 0 && len(entry.function.Generics) > 0 {
			body := entries[index]
			entry.genericBody, entry.Span, entry.Contract = body.function.Item, body.Span, body.Contract
		}
		entry.marked = true
		kernels = append(kernels, entry)
	}
	return kernels
}

// withoutInlining returns the same kernel in [rustc.Crate.WithoutInlining], if that can be had.
func (e Entry) withoutInlining(ctx context.Context) (Entry, bool) {
	crate, err := e.Crate.WithoutInlining(ctx)
	if err != nil {
		return e, false
	}
	functions, _ := crate.Functions(ctx) // none on failure
	functions = slices.DeleteFunc(functions, func(f rustc.Function) bool { return f.Name != e.function.Name || f.Span != e.function.Span })
	if len(functions) != 1 {
		return e, false
	}
	e.Crate, e.function = crate, functions[0]
	return e, true
}

// dumpSpan is a line of the dump, for code whose source it does not name.
func dumpSpan(crate *rustc.Crate, line int) kernel.Span {
	return kernel.Span{File: crate.Dump.File, Line: line, Column: 1, EndLine: line, EndColumn: 1}
}

func plainName(name string) string { return strings.ReplaceAll(name, "r#", "") }

func isSuffix(suffix, path string) bool {
	return path == suffix || strings.HasSuffix(path, "::"+suffix)
}

// applyConfig adds the contracts of cuq.toml, and the instances of generic kernels that it names.
func applyConfig(crate *rustc.Crate, entries []Entry) ([]Entry, error) {
	if err := refuseWorkspaceConfig(crate); err != nil {
		return nil, err
	}
	file := filepath.Join(crate.Dir, contract.ConfigName)
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return entries, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading contracts: %w", err)
	}
	config, err := contract.ParseConfig(file, string(text))
	if err != nil {
		return nil, err
	}
	var all []Entry
	var names []string
	for _, entry := range entries {
		instances, err := instantiate(entry, config)
		if err != nil {
			return nil, err
		}
		for _, instance := range instances {
			all, names = append(all, instance), append(names, instance.Name)
		}
	}
	if crate.Kind != rustc.CargoPackage {
		// The files of one folder share a cuq.toml, so an entry may be meant for another of them.
		config.Entries = slices.DeleteFunc(config.Entries, func(e contract.Entry) bool {
			return len(e.Matches(names)) == 0 && folderDeclares(crate, e.Name)
		})
	}
	contracts, err := config.Match(names)
	if err != nil {
		return nil, err
	}
	for i, entry := range all {
		if extra, ok := contracts[entry.Name]; ok {
			all[i].Contract, all[i].marked = contract.Merge(entry.Contract, extra), true
		}
	}
	return all, nil
}

var packageTable = regexp.MustCompile(`(?m)^\W*package\s*[\].]`)

// refuseWorkspaceConfig stops at a cuq.toml that lies in a workspace's root and belongs to no package.
func refuseWorkspaceConfig(crate *rustc.Crate) error {
	file := filepath.Join(crate.SourceRoot, contract.ConfigName)
	if _, err := os.Stat(file); crate.Kind == rustc.CargoPackage && err == nil {
		if manifest, err := os.ReadFile(filepath.Join(crate.SourceRoot, "Cargo.toml")); err == nil && !packageTable.Match(manifest) {
			return fmt.Errorf("%s:1: this file belongs to no package; move each entry to a %s beside its package's Cargo.toml", file, contract.ConfigName)
		}
	}
	return nil
}

// folderDeclares reports whether the input's folder holds several inputs of its kind, of which one
// has the last word of a kernel's path.
func folderDeclares(crate *rustc.Crate, path string) bool {
	extension := ".rs"
	if crate.Kind == rustc.SavedDump {
		extension = ".mir"
	}
	files, _ := os.ReadDir(crate.Dir) // an unreadable folder has none
	files = slices.DeleteFunc(files, func(file fs.DirEntry) bool { return filepath.Ext(file.Name()) != extension })
	path, _, _ = strings.Cut(path, "::<")
	name := path[strings.LastIndex(path, ":")+1:]
	return len(files) > 1 && slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		text, _ := os.ReadFile(filepath.Join(crate.Dir, file.Name()))
		words := strings.FieldsFunc(string(text), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsNumber(r) })
		return slices.Contains(words, plainName(name))
	})
}

// instantiate returns the instances of a function that cuq.toml names, or else the function itself.
func instantiate(entry Entry, config *contract.Config) ([]Entry, error) {
	var instances []Entry
	for _, named := range config.Entries {
		function, arguments, generic := strings.Cut(named.Name, "::<")
		if !generic || len(entry.function.Generics) == 0 || !isSuffix(function, entry.Name) {
			continue
		}
		instance := entry
		instance.Name += "::<" + arguments
		var err error
		if instance.instance, err = mir.ParsePath(entry.function.Name + "::<" + arguments); err != nil {
			return nil, &contract.Error{Span: named.Span, Message: fmt.Sprintf("`%s` is not a Rust path", named.Name)}
		}
		instances = append(instances, instance)
	}
	if len(instances) == 0 {
		return []Entry{entry}, nil
	}
	return instances, nil
}
