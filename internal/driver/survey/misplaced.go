package survey

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/discover"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// A cuq.toml that nothing reads would leave its `ensures` unchecked.

// inputExtensions are those of the files that a cuq.toml can lie beside.
var inputExtensions = []string{".rs", ".mir", ".ptx", ".cu"}

func isConfigName(path string) bool {
	return strings.EqualFold(strings.TrimPrefix(filepath.Base(path), "."), contract.ConfigName)
}

// findMisplacedConfig looks in the input's tree, beside its files, and in the folders above it.
func (s *survey) findMisplacedConfig(tree []string) error {
	var read []string
	candidates := slices.Clone(tree)
	for _, l := range s.listings {
		read = append(read, discover.ConfigDirs(l.Crate)...)
		for dir, last := l.Crate.Dir, ""; dir != last; dir, last = filepath.Dir(dir), dir {
			candidates = append(candidates, filesIn(dir)...)
		}
	}
	for _, file := range slices.DeleteFunc(candidates, func(file string) bool { return !isConfigName(file) }) {
		dir := filepath.Dir(file)
		isRead, isRoot := slices.Contains(read, dir), s.project != nil && dir == s.project.Root()
		switch {
		case filepath.Base(file) != contract.ConfigName && (isRead || isRoot || slices.Contains(tree, file)):
			return fmt.Errorf("%s:1: this file is not read; name it %s", file, contract.ConfigName)
		case isRead:
		case s.project != nil && !isPackage(s.project, dir) && (isRoot || slices.Contains(tree, file) && slices.ContainsFunc(filesIn(dir), s.compiles)):
			return fmt.Errorf("%s:1: this file belongs to no package; move each entry to a %s beside its package's Cargo.toml", file, contract.ConfigName)
		default:
			if err := s.findStrayEntry(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *survey) compiles(path string) bool {
	file := s.files[realPath(path)]
	return file != nil && len(file.crates) > 0
}

// findStrayEntry finds, in the cuq.toml of other inputs, an entry for a kernel that only this run has.
func (s *survey) findStrayEntry(dir string) error {
	config, _ := discover.ReadConfig(dir) // its mistakes are for the run that reads it
	if config == nil {
		return nil
	}
	for _, entry := range config.Entries {
		function := entry
		function.Name, _, _ = strings.Cut(entry.Name, "::<")
		for _, l := range s.listings {
			candidates := l.Kernels
			if s.project != nil && !isPackage(s.project, dir) {
				candidates = l.Functions // which the entry may be meant to make kernels
			}
			if len(function.Matches(discover.NamesOf(candidates))) > 0 && !s.othersDeclare(dir, entry.Name) {
				return &contract.Error{Span: entry.Span, Message: fmt.Sprintf(
					"this entry is not read for `%s`; move it to %s", entry.Name, filepath.Join(l.Crate.Dir, contract.ConfigName))}
			}
		}
	}
	return nil
}

// othersDeclare reports whether the inputs that the cuq.toml in dir serves may have a kernel of this name.
func (s *survey) othersDeclare(dir, path string) bool {
	_, name := paths.Split(path)
	files := filesIn(dir)
	isPackage := slices.Contains(files, filepath.Join(dir, "Cargo.toml"))
	if isPackage {
		files = slices.DeleteFunc(rustc.SourceTree(dir), func(file string) bool { return rustc.PackageOf(file) != dir })
	}
	return slices.ContainsFunc(files, func(file string) bool {
		if extension := filepath.Ext(file); extension != ".rs" || s.compiles(file) {
			return extension != ".rs" && slices.Contains(inputExtensions, extension) && mentions(file, name)
		}
		source := skim(file)
		// A host's package may have a plain function of the kernel's name, to compare results with.
		return slices.ContainsFunc(source.Functions, func(f *contract.Function) bool { return f.Name == name && (f.IsKernel() || !isPackage) }) ||
			slices.ContainsFunc(source.Macros, func(m *contract.Macro) bool { return m.MarksKernel })
	})
}
