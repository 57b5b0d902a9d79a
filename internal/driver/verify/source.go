package verify

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
	"github.com/cuq-verifier/cuq/mir"
)

// longestListing is the most lines that a report holds of one kernel.
const longestListing = 400

// sources reads each file of a crate once. It is safe for concurrent use.
type sources struct {
	crate *rustc.Crate
	// here is the working folder, and repository the checkout that holds it. Either may be empty.
	here, repository string
	// roots are the folders from which a [Location.Path] may start, the best first.
	roots []string
	// inputs are the files that kernels of C++ or PTX come from. Their crate has only a name and folders.
	inputs []string
	files  sync.Map
}

func newSources(crate *rustc.Crate) *sources {
	here, _ := os.Getwd() // without it, paths stay absolute
	s := &sources{crate: crate, here: here, repository: repositoryOf(here)}
	s.roots = []string{s.repository, repositoryOf(crate.Dir), here, crate.SourceRoot}
	return s
}

// repositoryOf returns the root of the git checkout that holds dir, or "".
func repositoryOf(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

func (s *sources) path(span kernel.Span) string { return s.crate.SourcePath(mir.Span{File: span.File}) }

func (s *sources) lines(span kernel.Span) []string {
	lines, known := s.files.Load(span.File)
	if !known {
		text, _ := os.ReadFile(s.path(span)) // a saved dump may name files that are not here
		lines = s.remember(span.File, text)
	}
	return lines.([]string)
}

// remember keeps the lines of a file, which need not be on disk.
func (s *sources) remember(file string, text []byte) any {
	lines, known := s.files.Load(file)
	if !known {
		all := strings.Split(strings.ToValidUTF8(textfile.Decode(text), "\uFFFD"), "\n")
		for i, line := range all {
			all[i] = strings.TrimRight(line, " \t\r")
		}
		lines, _ = s.files.LoadOrStore(file, all)
	}
	return lines
}

// line returns the line on which a span starts, or "" if there is none.
func (s *sources) line(span kernel.Span) string {
	if all := s.lines(span); 0 < span.Line && span.Line <= len(all) {
		return all[span.Line-1]
	}
	return ""
}

// locate returns the first line of a span, or nothing if the span is zero.
func (s *sources) locate(span kernel.Span, label string) []Location {
	if span.Line == 0 {
		return nil
	}
	source, file := s.line(span), s.path(span)
	at := Location{
		File: s.fromHere(file), Path: s.fromRoot(file), Line: span.Line, Column: span.Column, EndColumn: span.EndColumn,
		Label: label, Source: source,
	}
	if span.EndLine != span.Line || span.EndColumn <= span.Column {
		at.Column = max(at.Column, len(indentOf(source))+1)
		at.EndColumn = max(at.Column, utf8.RuneCountInString(source)) + 1
	}
	return []Location{at}
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// listing returns the function with this header, and the comments and attributes above it. It goes
// by indentation, which is enough for a display.
func (s *sources) listing(header kernel.Span) *Listing {
	all := s.lines(header)
	if s.line(header) == "" {
		return nil
	}
	first, last := header.Line-1, header.Line-1
	for first > 0 && (strings.HasPrefix(strings.TrimSpace(all[first-1]), "//") || strings.HasPrefix(strings.TrimSpace(all[first-1]), "#[")) {
		first--
	}
	if closing := indentOf(all[last]) + "}"; !strings.HasSuffix(all[last], "}") {
		for last+1 < len(all) && last+1-first < longestListing && !strings.HasPrefix(all[last], closing) {
			last++
		}
	}
	return &Listing{FirstLine: first + 1, Lines: all[first : last+1]}
}

// fromHere makes a path relative if it lies below the working folder or in its repository.
func (s *sources) fromHere(path string) string {
	relative, err := filepath.Rel(s.here, path)
	if _, inRepository := below(s.repository, path); err == nil && (filepath.IsLocal(relative) || inRepository) {
		return relative
	}
	return path
}

func (s *sources) fromRoot(path string) string {
	for _, root := range s.roots {
		if relative, ok := below(root, path); ok {
			return filepath.ToSlash(relative)
		}
	}
	return filepath.ToSlash(path)
}

// below returns path from root, if it lies there. Cargo resolves symbolic links, and a shell does not.
func below(root, path string) (string, bool) {
	if root == "" {
		return "", false
	}
	relative, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(relative) {
		resolved, _ := filepath.EvalSymlinks(root) // empty on failure, which Rel refuses
		relative, err = filepath.Rel(resolved, path)
	}
	return relative, err == nil && filepath.IsLocal(relative)
}
