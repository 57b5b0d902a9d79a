package discover

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// ConfigDirs lists the folders whose cuq.toml applies to a crate: its own, and that of the package
// in which a lone file lies.
func ConfigDirs(crate *rustc.Crate) []string {
	dir := rustc.PackageOf(filepath.Join(crate.Dir, contract.ConfigName))
	if crate.Kind != rustc.LoneFile || dir == "" || dir == crate.Dir {
		return []string{crate.Dir}
	}
	return []string{crate.Dir, dir}
}

// ReadConfig returns nil if dir has no cuq.toml.
func ReadConfig(dir string) (*contract.Config, error) {
	file := filepath.Join(dir, contract.ConfigName)
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) && !isLink(file) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading contracts: %w", err)
	}
	return contract.ParseConfig(file, string(text))
}

func isLink(file string) bool {
	_, err := os.Readlink(file)
	return err == nil
}

// configure adds the contracts of cuq.toml, and the instances of generic kernels that it names. An
// entry that names nothing here may be meant for another crate.
func (l *Listing) configure(ctx context.Context) error {
	all := &contract.Config{}
	l.Names = NamesOf(l.Functions)
	for _, dir := range ConfigDirs(l.Crate) {
		config, err := ReadConfig(dir)
		if err != nil {
			return err
		}
		if config != nil {
			for i, entry := range config.Entries {
				config.Entries[i].Name = l.WithoutCrate(entry.Name)
			}
			l.Configs, all.Entries = append(l.Configs, config), append(all.Entries, config.Entries...)
		}
	}
	var functions []Function
	for _, entry := range l.Functions {
		instances, err := instantiate(ctx, entry, all)
		if err != nil {
			return err
		}
		functions = append(functions, instances...)
	}
	l.Functions, l.Names = functions, NamesOf(functions)
	all.Entries = slices.DeleteFunc(all.Entries, func(e contract.Entry) bool { return len(e.Matches(l.Names)) == 0 })
	contracts, err := all.Match(l.Names)
	for i, entry := range functions {
		if extra, ok := contracts[entry.Name]; ok {
			// A glob is for kernels, and makes none of a helper.
			isNamed := slices.ContainsFunc(all.Entries, func(e contract.Entry) bool { return !e.IsGlob() && slices.Contains(e.Matches(l.Names), entry.Name) })
			functions[i].Contract, functions[i].Marked = contract.Merge(entry.Contract, extra), entry.Marked || isNamed
		}
	}
	return err
}

// WithoutCrate drops the crate's name from the start of a path, unless a module has it there. That
// name tells apart the kernels of two crates that share a cuq.toml.
func (l *Listing) WithoutCrate(name string) string {
	function, _, _ := strings.Cut(name, "::<")
	rest, qualified := strings.CutPrefix(name, l.Crate.Name+"::")
	if !qualified || slices.ContainsFunc(l.Names, func(path string) bool { return paths.IsSuffix(function, path) || paths.IsSuffix(name, path) }) {
		return name
	}
	return rest
}

// NamesOf lists the names of functions.
func NamesOf(entries []Function) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names
}

// instantiate returns the instances of a function that cuq.toml names or its crate uses, or else the function itself.
func instantiate(ctx context.Context, entry Function, config *contract.Config) ([]Function, error) {
	var instances []Function
	for _, named := range config.Entries {
		function, arguments, generic := strings.Cut(named.Name, "::<")
		if !generic || len(entry.Function.Generics) == 0 || !paths.IsSuffix(function, entry.Name) {
			continue
		}
		instance := entry
		instance.Name += "::<" + arguments
		var err error
		if instance.Instance, err = mir.ParsePath(entry.Function.Name + "::<" + arguments); err != nil {
			return nil, &contract.Error{Span: named.Span, Message: fmt.Sprintf("`%s` is not a Rust path", named.Name)}
		}
		instances = append(instances, instance)
	}
	// An entry without arguments, such as one that expects a verdict, keeps its kernel.
	namesAll := func(named contract.Entry) bool { return paths.IsSuffix(named.Name, entry.Name) }
	if entry.Function.Kernel && len(entry.Function.Generics) > 0 && !slices.ContainsFunc(config.Entries, namesAll) {
		uses, err := entry.Crate.Uses(ctx, entry.Function)
		if _, unknown := errors.AsType[*rustc.UnknownError](err); unknown {
			return append(instances, entry), nil
		} else if err != nil {
			return nil, err
		}
		for _, use := range uses {
			instance := entry
			instance.Name, instance.Instance = entry.Name+"::<"+use.Arguments+">", use.Path
			if !slices.ContainsFunc(instances, instance.isSameInstance) {
				instances = append(instances, instance)
			}
		}
	}
	if len(instances) == 0 {
		return []Function{entry}, nil
	}
	return instances, nil
}

func (e Function) isSameInstance(other Function) bool {
	return e.Name == other.Name || e.Instance != nil && other.Instance != nil && e.Instance.String() == other.Instance.String()
}
