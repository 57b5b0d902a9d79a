package lsp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
)

// Hover shows the verdicts on the kernels at a line.
func (s *server) Hover(_ context.Context, params *protocol.HoverParams) (*protocol.Hover, error) {
	d := s.documents[params.TextDocument.URI]
	if d == nil {
		return nil, nil
	}
	var parts []string
	for _, input := range slices.Sorted(maps.Keys(s.units)) {
		u := s.units[input]
		for _, k := range u.kernels {
			if !k.isAt(d, int(params.Position.Line)+1) {
				continue
			}
			if text := describe(k.Kernel, k.run != u.run || k.source(d) != d.text); !slices.Contains(parts, text) {
				parts = append(parts, text)
			}
		}
	}
	if len(parts) == 0 {
		return nil, nil
	}
	contents := &protocol.MarkupContent{Kind: protocol.MarkupKindPlainText, Value: strings.Join(parts, "\n\n")}
	if s.markdown {
		contents.Kind, contents.Value = protocol.MarkupKindMarkdown, fenced(contents.Value)
	}
	return &protocol.Hover{Contents: contents}, nil
}

// source is the text of a document that the verdict is about.
func (k *shown) source(d *document) string {
	if text, wasOpen := k.run.saved[d.file]; wasOpen {
		return text
	}
	return d.saved
}

// isAt reports whether a line of the editor's text is in the kernel, or has one of its findings.
func (k *shown) isAt(d *document, line int) bool {
	line, found := savedLine(k.source(d), d.text, line)
	if l := k.Listing; found && l != nil && l.FirstLine <= line && line < l.FirstLine+len(l.Lines) && realPath(k.Location.File) == d.file {
		return true
	}
	places := []verify.Location{k.Location}
	for _, p := range k.Properties {
		places = append(places, p.Locations...)
	}
	return found && slices.ContainsFunc(places, func(at verify.Location) bool { return at.Line == line && realPath(at.File) == d.file })
}

func describe(k *verify.Kernel, isStale bool) string {
	parts := []string{report.OneLine(fmt.Sprintf("%s: `%s` is %s", name, k.Name, k.Outcome()))}
	if isStale {
		parts[0] = report.OneLine(fmt.Sprintf("%s: before the last edit, `%s` was %s", name, k.Name, k.Outcome()))
	}
	for _, m := range report.Messages(k, report.Verbose) {
		parts = append(parts, m.Text)
	}
	return strings.Join(parts, "\n\n")
}

// fenced is a block of Markdown in which nothing of the text is markup.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + text + "\n" + fence
}
