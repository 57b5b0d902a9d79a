package lsp

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf16"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
)

const notBuilt = "not built"

// severities has the kinds of message that are diagnostics.
var severities = map[string]protocol.DiagnosticSeverity{
	"refuted": protocol.DiagnosticSeverityError, "error": protocol.DiagnosticSeverityError,
	"unknown": protocol.DiagnosticSeverityWarning, "unsupported": protocol.DiagnosticSeverityWarning,
	"warning": protocol.DiagnosticSeverityWarning, notBuilt: protocol.DiagnosticSeverityInformation,
}

// diagnosticSet gathers the diagnostics of all files.
type diagnosticSet struct {
	server *server
	byURI  map[uri.URI][]protocol.Diagnostic
}

// publish sends the diagnostics that have changed. If a unit has just been verified, its open files
// hear of that in any case.
func (s *server) publish(verified *unit) {
	all := diagnosticSet{s, map[uri.URI][]protocol.Diagnostic{}}
	for _, input := range slices.Sorted(maps.Keys(s.units)) {
		all.addUnit(s.units[input])
	}
	due := map[uri.URI]bool{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(s.published)), slices.Collect(maps.Keys(all.byURI))) {
		due[name] = !reflect.DeepEqual(s.published[name], all.byURI[name])
	}
	for name, d := range s.documents {
		due[name] = due[name] || verified != nil && d.unit == verified
	}
	for _, name := range slices.Sorted(maps.Keys(due)) {
		if due[name] {
			diagnostics := append([]protocol.Diagnostic{}, all.byURI[name]...)
			_ = s.client.PublishDiagnostics(s.life, &protocol.PublishDiagnosticsParams{URI: name, Diagnostics: diagnostics}) // a lost editor ends Serve
		}
	}
	s.published = all.byURI
}

func (s diagnosticSet) addUnit(u *unit) {
	for _, k := range u.kernels {
		for _, m := range report.Messages(k.Kernel, report.Normal) {
			s.add(m, k.Location)
		}
	}
	for _, m := range u.notices {
		for _, d := range s.server.openDocuments() {
			if d.unit == u {
				s.add(m, verify.Location{File: d.file, Line: 1})
			}
		}
	}
}

// add marks a message's main place, or else the given one. Of two threads that clash, neither is the main one.
func (s diagnosticSet) add(m report.Message, otherwise verify.Location) {
	severity, isDiagnostic := severities[m.Kind]
	if !isDiagnostic {
		return
	}
	places := m.Locations
	if len(places) == 0 {
		places = []verify.Location{otherwise}
	}
	marked := places[:1]
	if m.Kind == "refuted" && (slices.Contains(m.Properties, "race") || slices.Contains(m.Properties, "barrier")) {
		marked = places
	}
	var related []protocol.DiagnosticRelatedInformation
	for _, at := range places {
		if len(places) > 1 || at.Label != "" {
			related = append(related, protocol.DiagnosticRelatedInformation{
				Location: protocol.Location{URI: s.server.urisOf(realPath(at.File))[0], Range: rangeOf(at)},
				Message:  report.Printable(cmp.Or(at.Label, "here")),
			})
		}
	}
	for _, at := range marked {
		diagnostic := protocol.Diagnostic{
			Range: rangeOf(at), Severity: severity, Source: protocol.NewOptional(name),
			Message: protocol.String(m.Text), RelatedInformation: related,
		}
		if len(m.Properties) > 0 {
			diagnostic.Code = protocol.String(strings.Join(m.Properties, ", "))
		}
		for _, name := range s.server.urisOf(realPath(at.File)) {
			// Both sides of a race may be one access, and two packages may have one dependency.
			if !slices.ContainsFunc(s.byURI[name], func(other protocol.Diagnostic) bool { return reflect.DeepEqual(other, diagnostic) }) {
				s.byURI[name] = append(s.byURI[name], diagnostic)
			}
		}
	}
}

// rangeOf counts from 0, and in units of UTF-16.
func rangeOf(at verify.Location) protocol.Range {
	source := []rune(at.Source)
	position := func(column int) protocol.Position {
		before := source[:min(max(column-1, 0), len(source))]
		return protocol.Position{Line: uint32(max(at.Line-1, 0)), Character: uint32(len(utf16.Encode(before)))}
	}
	return protocol.Range{Start: position(at.Column), End: position(max(at.Column, at.EndColumn))}
}
