package lower

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// configDirs lists the folders whose cuq.toml applies to a crate: its own, and that of the package
// in which a lone file lies.
func configDirs(crate *rustc.Crate) []string {
	dir := rustc.PackageOf(filepath.Join(crate.Dir, contract.ConfigName))
	if crate.Kind != rustc.LoneFile || dir == "" || dir == crate.Dir {
		return []string{crate.Dir}
	}
	return []string{crate.Dir, dir}
}

// readConfig returns nil if dir has no cuq.toml.
func readConfig(dir string) (*contract.Config, error) {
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
// entry that names nothing here may be meant for another crate, which [survey.checkEntries] decides.
func (l *Listing) configure(ctx context.Context) error {
	all := &contract.Config{}
	l.names = namesOf(l.functions)
	for _, dir := range configDirs(l.Crate) {
		config, err := readConfig(dir)
		if err != nil {
			return err
		}
		if config != nil {
			for i, entry := range config.Entries {
				config.Entries[i].Name = l.withoutCrate(entry.Name)
			}
			l.Configs, all.Entries = append(l.Configs, config), append(all.Entries, config.Entries...)
		}
	}
	var functions []Entry
	for _, entry := range l.functions {
		instances, err := instantiate(ctx, entry, all)
		if err != nil {
			return err
		}
		functions = append(functions, instances...)
	}
	l.functions, l.names = functions, namesOf(functions)
	all.Entries = slices.DeleteFunc(all.Entries, func(e contract.Entry) bool { return len(e.Matches(l.names)) == 0 })
	contracts, err := all.Match(l.names)
	for i, entry := range functions {
		if extra, ok := contracts[entry.Name]; ok {
			functions[i].Contract, functions[i].marked = contract.Merge(entry.Contract, extra), true
		}
	}
	return err
}

// withoutCrate drops the crate's name from the start of a path, unless a module has it there. That
// name tells apart the kernels of two crates that share a cuq.toml.
func (l *Listing) withoutCrate(name string) string {
	function, _, _ := strings.Cut(name, "::<")
	rest, qualified := strings.CutPrefix(name, l.Crate.Name+"::")
	if !qualified || slices.ContainsFunc(l.names, func(path string) bool { return isSuffix(function, path) || isSuffix(name, path) }) {
		return name
	}
	return rest
}

// meanings counts the functions that a name in the cuq.toml of a folder stands for.
func meanings(listings []*Listing, dir, name string) (count int) {
	for _, l := range listings {
		if l.Crate.Dir == dir {
			count += len(contract.Entry{Name: l.withoutCrate(name)}.Matches(l.names))
		}
	}
	return count
}

// Table is a name that means only this kernel in its package's cuq.toml, or "" if none does. One
// that the file has already comes first.
func (e Entry) Table() string {
	var names []string
	own := e.listings[slices.IndexFunc(e.listings, func(l *Listing) bool { return l.Crate == e.Crate })]
	for _, config := range own.Configs {
		for _, entry := range config.Entries {
			if slices.Contains(entry.Matches(own.names), e.Name) {
				names = append(names, entry.Written)
			}
		}
	}
	for _, name := range append(names, e.Name, e.Crate.Name+"::"+e.Name) {
		if meanings(e.listings, e.Crate.Dir, name) == 1 {
			return name
		}
	}
	return ""
}

func namesOf(entries []Entry) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names
}

// checkEntries fails a crate whose cuq.toml names a kernel that its package does not have.
func (s *survey) checkEntries() {
	for _, l := range s.listings {
		isKnown := !slices.ContainsFunc(s.listings, func(other *Listing) bool { return other.Crate.Dir == l.Crate.Dir && other.Err != nil })
		strays := &contract.Config{}
		for _, config := range l.Configs {
			for _, entry := range config.Entries {
				if isKnown && meanings(s.listings, l.Crate.Dir, entry.Written) == 0 && !s.isForAnother(l.Crate, entry) {
					strays.Entries = append(strays.Entries, entry)
				}
			}
		}
		if _, err := strays.Match(nil); err != nil {
			l.Kernels, l.Err = nil, err
		}
	}
}

// isForAnother reports whether an entry names a kernel that is not built, or one of another input
// that shares the cuq.toml.
func (s *survey) isForAnother(crate *rustc.Crate, entry contract.Entry) bool {
	dir := filepath.Dir(entry.Span.File)
	for _, n := range s.notBuilt {
		if !n.mayBe(entry.Name) || crate.Project != nil && rustc.PackageOf(n.File) != dir && rustc.Within(s.project.Dir, n.File) {
			continue
		}
		if n.words != nil {
			s.add(NotBuilt{Name: entry.Name, File: entry.Span.File, Line: entry.Span.Line, Why: "this entry is taken to be for `" + n.Name + "`, which is not built"})
		}
		return true
	}
	if crate.Project != nil {
		return false
	}
	files, extension := filesIn(dir), ".rs"
	if crate.Kind == rustc.SavedDump {
		extension = ".mir"
	} else if rustc.PackageOf(entry.Span.File) == dir {
		files = rustc.SourceTree(dir)
	}
	_, name := splitPath(entry.Name)
	return slices.ContainsFunc(files, func(file string) bool {
		isOwn := s.compiles(file) || crate.Kind == rustc.SavedDump && filepath.Base(file) == filepath.Base(crate.Dump.File)
		return filepath.Ext(file) == extension && !isOwn && mentions(file, name)
	})
}

// filesIn lists a folder. One that cannot be read has nothing.
func filesIn(dir string) []string {
	entries, _ := os.ReadDir(dir)
	files := make([]string, len(entries))
	for i, entry := range entries {
		files[i] = filepath.Join(dir, entry.Name())
	}
	return files
}

func mentions(file, word string) bool {
	text, _ := os.ReadFile(file) // one that cannot be read has no words
	return slices.Contains(strings.FieldsFunc(string(text), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsNumber(r) }), word)
}

// splitPath takes a kernel's path apart, and drops its generic arguments.
func splitPath(path string) (outer []string, name string) {
	path, _, _ = strings.Cut(plainName(path), "::<")
	names := strings.Split(path, "::")
	return names[:len(names)-1], names[len(names)-1]
}

// instantiate returns the instances of a function that cuq.toml names or its crate uses, or else the function itself.
func instantiate(ctx context.Context, entry Entry, config *contract.Config) ([]Entry, error) {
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
	// An entry without arguments, such as one that expects a verdict, keeps its kernel.
	namesAll := func(named contract.Entry) bool { return isSuffix(named.Name, entry.Name) }
	if entry.function.Kernel && len(entry.function.Generics) > 0 && !slices.ContainsFunc(config.Entries, namesAll) {
		uses, err := entry.Crate.Uses(ctx, entry.function)
		if _, unknown := errors.AsType[*rustc.UnknownError](err); unknown {
			return append(instances, entry), nil
		} else if err != nil {
			return nil, err
		}
		for _, use := range uses {
			instance := entry
			instance.Name, instance.instance = entry.Name+"::<"+use.Arguments+">", use.Path
			if !slices.ContainsFunc(instances, instance.isSameInstance) {
				instances = append(instances, instance)
			}
		}
	}
	if len(instances) == 0 {
		return []Entry{entry}, nil
	}
	return instances, nil
}

func (e Entry) isSameInstance(other Entry) bool {
	return e.Name == other.Name || e.instance != nil && other.instance != nil && e.instance.String() == other.instance.String()
}
