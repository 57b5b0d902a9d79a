package survey

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// The compiler says which kernels there are. Only the text can say which ones a build leaves out.

// NotBuilt is a kernel or a contract that is in the source, and gets no verdict.
type NotBuilt struct {
	Name string
	// File is absolute.
	File string
	Line int
	Why  string

	// modules are the inline ones around it, and words those of which a macro can make its kernels' names.
	modules, words []string
}

// mayBe reports whether a path in cuq.toml can be meant for this kernel.
func (n NotBuilt) mayBe(path string) bool {
	outer, name := paths.Split(path)
	modules := slices.Concat(n.modules, n.words, strings.Split(filepath.ToSlash(strings.TrimSuffix(n.File, ".rs")), "/"))
	return isSubset(outer, modules) && (paths.IsSuffix(name, n.Name) || n.words != nil && isSubset(nameParts(name), nameParts(n.words...)))
}

var namePart = regexp.MustCompile(`[\pL\pN]+`)

func nameParts(names ...string) []string {
	return namePart.FindAllString(strings.ToLower(strings.Join(names, " ")), -1)
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
}

// add keeps one record for each place.
func (s *survey) add(n NotBuilt) {
	if !slices.ContainsFunc(s.notBuilt, func(known NotBuilt) bool {
		return known.File == n.File && known.Line == n.Line && paths.IsSuffix(n.Name, known.Name)
	}) {
		s.notBuilt = append(s.notBuilt, n)
	}
}

// leaveOut names the kernels of a dependency that is not verified.
func (s *survey) leaveOut(dep *rustc.Crate, kernels []rustc.Function, why string) {
	for _, f := range kernels {
		s.add(NotBuilt{Name: rustc.SourceName(f.Name), File: dep.SourcePath(f.Span), Line: f.Span.Line, Why: why})
	}
}

// skim reads a file that is not compiled, whose mistakes are therefore none of this run's.
func skim(path string) *contract.Source {
	text, _ := os.ReadFile(path)
	source, _ := contract.Scan(path, string(text))
	return source
}

// mentionsKernels reports whether a dependency has a cuq.toml, or a contract or a kernel in its text.
func mentionsKernels(ctx context.Context, dep *rustc.Crate) bool {
	files, err := dep.Files(ctx)
	return err != nil || slices.ContainsFunc(filesIn(dep.Dir), isConfigName) || slices.ContainsFunc(files, func(file string) bool {
		return slices.ContainsFunc(skim(sourcePath(dep, file)).Functions, func(f *contract.Function) bool { return f.IsKernel() && f.Definition == nil })
	})
}

// tree lists the files below the input's folder, and below those of the packages built with it.
func (s *survey) tree() []string {
	if s.project == nil {
		return nil
	}
	roots := []string{s.project.Dir}
	for _, l := range s.listings {
		if !slices.ContainsFunc(roots, func(root string) bool { return rustc.Within(root, l.Crate.Dir) }) {
			roots = append(roots, l.Crate.Dir)
		}
	}
	var files []string
	for _, root := range roots {
		files = append(files, rustc.SourceTree(root)...)
	}
	return files
}

// position identifies a declaration, which each crate that compiles it has read for itself.
type position struct {
	file         string
	line, column int
}

func positionOf(path string, span kernel.Span) position {
	return position{realPath(path), span.Line, span.Column}
}

// findUnbuilt names what the text takes for a kernel, and from which no listed kernel comes.
func (s *survey) findUnbuilt(ctx context.Context, tree []string) {
	for _, path := range tree {
		if filepath.Ext(path) == ".rs" && s.files[realPath(path)] == nil {
			s.files[realPath(path)] = &sourceFile{Source: skim(path), path: path}
		}
	}
	files := slices.SortedFunc(maps.Values(s.files), func(a, b *sourceFile) int { return cmp.Compare(a.path, b.path) })
	built := map[position]bool{}
	for _, l := range s.listings {
		if l.Err != nil { // the run fails, and that crate's kernels would all seem to be left out
			files = slices.DeleteFunc(files, func(file *sourceFile) bool {
				return rustc.PackageOf(file.path) == l.Crate.Dir || slices.Contains(file.crates, l.Crate)
			})
		}
		for _, entry := range l.Kernels {
			for _, declared := range entry.Declarations {
				built[positionOf(sourcePath(l.Crate, declared.Header.File), declared.Header)] = true
			}
		}
	}
	named := s.findUnusedMacros(ctx, files)
	for _, file := range slices.DeleteFunc(files, s.isForeign) {
		for _, f := range file.Functions {
			if !f.IsKernel() || built[positionOf(file.path, f.Header)] || f.Definition != nil && named[f.Definition.Name] {
				continue
			}
			n := NotBuilt{Name: strings.Join(append(slices.Clone(f.Modules), f.Name), "::"), File: file.path, Line: f.Header.Line, modules: f.Modules}
			switch n.Why = s.whyLeftOut(ctx, file, f.Setting); {
			case n.Why != "":
			case f.Definition != nil:
				n.Why = fmt.Sprintf("no use of `%s!` in this build makes it", f.Definition.Name)
			case f.Optional:
				n.Why = "the condition of its `cfg_attr` is off"
			default:
				n.Why = "the compiler makes no kernel of it in this build"
			}
			s.add(n)
		}
	}
	slices.SortStableFunc(s.notBuilt, func(a, b NotBuilt) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
}

// isForeign reports whether a file is that of a library, into which only the spans of its macros lead.
func (s *survey) isForeign(file *sourceFile) bool {
	if s.project == nil || rustc.Within(s.project.Dir, file.path) {
		return false
	}
	owner := rustc.PackageOf(file.path)
	return owner != "" && !slices.ContainsFunc(s.listings, func(l *Listing) bool { return l.Crate.Dir == owner })
}

// findUnusedMacros names the uses of macros that would make kernels, and returns the macros that those lead to.
func (s *survey) findUnusedMacros(ctx context.Context, files []*sourceFile) (named map[string]bool) {
	definitions := map[string][]*contract.Macro{}
	for _, file := range files {
		for _, m := range file.Macros {
			if m.Defines {
				definitions[m.Name] = append(definitions[m.Name], m)
			}
		}
	}
	named = map[string]bool{}
	for _, file := range slices.DeleteFunc(slices.Clone(files), s.isForeign) {
		for _, use := range file.Macros {
			if use.Defines || use.Definition != nil || holdsKernel(file.Source, use) {
				continue
			}
			reached := reach(definitions, use)
			if !slices.ContainsFunc(reached, func(m *contract.Macro) bool { return m.MarksKernel }) {
				continue
			}
			n := NotBuilt{File: file.path, Line: use.Span.Line, Why: s.whyLeftOut(ctx, file, use.Setting)}
			if n.Why == "" {
				continue
			}
			for _, m := range reached {
				named[m.Name], n.words = true, append(n.words, m.Words...)
			}
			n.Name, n.modules = use.Name+"!("+use.Arguments+")", use.Modules
			s.add(n)
		}
	}
	return named
}

// holdsKernel reports whether a macro's arguments spell a kernel out, which then stands for itself.
func holdsKernel(source *contract.Source, use *contract.Macro) bool {
	return slices.ContainsFunc(source.Functions, func(f *contract.Function) bool {
		return f.IsKernel() && contract.Side(use.Span, f.Header.Line, f.Header.Column) == 0
	})
}

// reach lists a use and the definitions that it may expand.
func reach(definitions map[string][]*contract.Macro, use *contract.Macro) []*contract.Macro {
	reached := append([]*contract.Macro{use}, definitions[use.Name]...)
	for i := 1; i < len(reached); i++ {
		for _, name := range reached[i].Uses {
			for _, m := range definitions[name] {
				if !slices.Contains(reached, m) {
					reached = append(reached, m)
				}
			}
		}
	}
	return reached
}

// whyLeftOut explains a place that no crate compiles, and is "" if one may.
func (s *survey) whyLeftOut(ctx context.Context, file *sourceFile, setting contract.Setting) string {
	if len(file.crates) == 0 {
		return whyNotBuilt(s.project, file.path)
	}
	why := ""
	for _, crate := range file.crates {
		if len(setting.Cfgs) == 0 {
			return ""
		}
		options, err := crate.Cfg(ctx)
		off := slices.IndexFunc(setting.Cfgs, func(c contract.Cfg) bool { return !c.Holds(options) })
		if err != nil || off < 0 {
			return ""
		}
		why = fmt.Sprintf("`cfg(%s)` is off", setting.Cfgs[off].Text)
	}
	return why
}

// sourceFile is a Rust file that the survey has read.
type sourceFile struct {
	*contract.Source
	path string
	// crates are those that compile it.
	crates []*rustc.Crate
}

func sourcePath(crate *rustc.Crate, file string) string {
	return crate.SourcePath(mir.Span{File: file})
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
