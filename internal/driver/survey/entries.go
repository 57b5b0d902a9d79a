package survey

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// meanings counts the functions that a name in the cuq.toml of a folder stands for.
func meanings(listings []*Listing, dir, name string) (count int) {
	for _, l := range listings {
		if l.Crate.Dir == dir {
			count += len(contract.Entry{Name: l.WithoutCrate(name)}.Matches(l.Names))
		}
	}
	return count
}

// checkEntries fails a crate whose cuq.toml names a kernel that its package does not have.
func (s *survey) checkEntries() {
	for _, l := range s.listings {
		isKnown := !slices.ContainsFunc(s.listings, func(other *Listing) bool { return other.Crate.Dir == l.Crate.Dir && other.Err != nil })
		strays := &contract.Config{}
		for _, config := range l.Configs {
			for _, entry := range config.Entries {
				// Once its C++ is compiled too, an entry is checked against all the kernels.
				if isKnown && config.CUDA.Files == nil && entry.Params == nil && meanings(s.listings, l.Crate.Dir, entry.Written) == 0 && !s.isForAnother(l.Crate, entry) {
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
	_, name := paths.Split(entry.Name)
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

// nameTables gives each kernel its [lower.Entry.Table]. A name that the file has already comes first.
func (s *survey) nameTables(l *Listing) {
	written := map[string][]string{}
	for _, config := range l.Configs {
		for _, entry := range config.Entries {
			for _, name := range entry.Matches(l.Names) {
				written[name] = append(written[name], entry.Written)
			}
		}
	}
	for i, k := range l.Kernels {
		names := append(written[k.Name], k.Name, l.Crate.Name+"::"+k.Name)
		if unique := slices.IndexFunc(names, func(name string) bool { return meanings(s.listings, l.Crate.Dir, name) == 1 }); unique >= 0 {
			l.Kernels[i].Table = names[unique]
		}
	}
}
