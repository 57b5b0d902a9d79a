package verify

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// sources reads each file of a crate once. It is safe for concurrent use.
type sources struct {
	crate *rustc.Crate
	files sync.Map
}

func (s *sources) path(span kernel.Span) string { return s.crate.SourcePath(mir.Span{File: span.File}) }

// line returns the line on which a span starts, or "" if there is none.
func (s *sources) line(span kernel.Span) string {
	lines, known := s.files.Load(span.File)
	if !known {
		text, _ := os.ReadFile(s.path(span)) // a saved dump may name files that are not here
		lines, _ = s.files.LoadOrStore(span.File, strings.Split(strings.TrimPrefix(string(text), "\uFEFF"), "\n"))
	}
	if all := lines.([]string); 0 < span.Line && span.Line <= len(all) {
		return strings.TrimRight(all[span.Line-1], " \t\r")
	}
	return ""
}

// locate returns the first line of a span, or nothing if the span is zero.
func (s *sources) locate(span kernel.Span, label string) []Location {
	if span.Line == 0 {
		return nil
	}
	source := s.line(span)
	at := Location{File: shorten(s.path(span)), Line: span.Line, Column: span.Column, EndColumn: span.EndColumn, Label: label, Source: source}
	if span.EndLine != span.Line || span.EndColumn <= span.Column {
		indent := len(source) - len(strings.TrimLeft(source, " \t"))
		at.Column = max(at.Column, indent+1)
		at.EndColumn = max(at.Column, utf8.RuneCountInString(source)) + 1
	}
	return []Location{at}
}

// shorten makes a path relative if it lies below the working folder.
func shorten(path string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}
