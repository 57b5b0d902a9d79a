package lsp

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// document is a file that the editor has open.
type document struct {
	uri uri.URI
	// file has no symbolic links, like every path that the server keeps.
	file string
	// text is the editor's, and saved the file's when it was last opened or saved.
	text, saved string
	// unit is what is verified for its sake, if anything. The newest of the lookups decides.
	unit    *unit
	lookups atomic.Int64
}

func realPath(path string) string {
	path, _ = filepath.Abs(path) // the paths of URIs are absolute already
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	} else if dir := filepath.Dir(path); dir != path {
		return filepath.Join(realPath(dir), filepath.Base(path)) // it may just have been deleted
	}
	return path
}

// normalise drops what an editor may show otherwise than the file has it: a byte-order mark, and how lines end.
func normalise(text string) string { return strings.TrimSuffix(textfile.Normalise([]byte(text)), "\n") }

// readText is "" for anything but a file.
func readText(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	saved, _ := os.ReadFile(file) // whoever needs the file reports that it cannot be read
	return normalise(string(saved))
}

func (s *server) DidOpen(_ context.Context, params *protocol.DidOpenTextDocumentParams) error {
	item := params.TextDocument
	if !item.URI.IsFile() {
		return nil
	}
	d := &document{uri: item.URI, file: realPath(item.URI.FsPath()), text: normalise(item.Text)}
	d.saved = readText(d.file)
	s.documents[d.uri] = d
	s.assign(d, true)
	return nil
}

func (s *server) DidChange(_ context.Context, params *protocol.DidChangeTextDocumentParams) error {
	for _, change := range params.ContentChanges {
		whole, ok := change.(*protocol.TextDocumentContentChangeWholeDocument)
		if d := s.documents[params.TextDocument.URI]; d != nil && ok {
			d.text = normalise(whole.Text)
		}
	}
	return nil
}

func (s *server) DidSave(_ context.Context, params *protocol.DidSaveTextDocumentParams) error {
	if params.TextDocument.URI.IsFile() {
		s.changed(realPath(params.TextDocument.URI.FsPath()))
	}
	return nil
}

func (s *server) DidChangeWatchedFiles(_ context.Context, params *protocol.DidChangeWatchedFilesParams) error {
	var files []string
	for _, change := range params.Changes {
		if !change.URI.IsFile() {
			continue
		}
		// A save is announced twice.
		file := realPath(change.URI.FsPath())
		if d := s.documents[change.URI]; d == nil || d.saved != readText(file) {
			files = append(files, file)
		}
	}
	s.changed(files...)
	return nil
}

func (s *server) DidClose(_ context.Context, params *protocol.DidCloseTextDocumentParams) error {
	delete(s.documents, params.TextDocument.URI)
	s.prune()
	return nil
}

// urisOf names a file as the editor does, which may be through a symbolic link.
func (s *server) urisOf(file string) (uris []uri.URI) {
	spelling := file
	for _, d := range s.openDocuments() {
		if d.file == file {
			uris = append(uris, d.uri)
		}
		for dir := filepath.Dir(d.uri.FsPath()); spelling == file && d.uri.FsPath() != d.file && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if real := realPath(dir); rustc.Within(real, file) {
				spelling = dir + strings.TrimPrefix(file, real)
			}
		}
	}
	if len(uris) == 0 {
		return []uri.URI{uri.File(spelling)}
	}
	return uris
}

// savedLine finds a line of the edited text in an earlier one, if it lies outside all that was edited. Lines count from 1.
func savedLine(saved, edited string, line int) (int, bool) {
	before, after := strings.Split(saved, "\n"), strings.Split(edited, "\n")
	head, tail, shortest := 0, 0, min(len(before), len(after))
	for head < shortest && before[head] == after[head] {
		head++
	}
	for head+tail < shortest && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	if line <= head {
		return line, true
	}
	return line + len(before) - len(after), line > len(after)-tail
}
