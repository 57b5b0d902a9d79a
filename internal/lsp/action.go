package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/cuq-verifier/cuq/internal/driver/suggest"
	"github.com/cuq-verifier/cuq/internal/report"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// suggestion is the search for a kernel's contract. It is made once for a run, when an editor first asks.
type suggestion struct {
	ended chan struct{}
	// confirmed is empty unless Coq has proved the kernel under it.
	confirmed suggest.Suggestion
}

// CodeAction offers contracts for the kernels in a range that are not proved.
func (s *server) CodeAction(ctx context.Context, params *protocol.CodeActionParams) ([]protocol.CommandOrCodeAction, error) {
	actions := []protocol.CommandOrCodeAction{}
	d, only := s.documents[params.TextDocument.URI], params.Context.Only
	if d == nil || d.unit == nil || len(only) > 0 && !slices.Contains(only, protocol.CodeActionKindQuickFix) {
		return actions, nil
	}
	jsonrpc2.Async(ctx)
	u, r := d.unit, d.unit.run
	if err := s.await(ctx, r, r.ended); err != nil {
		return nil, err
	}
	for _, k := range u.kernels {
		if !u.takesContract(k, d) || !k.overlaps(d, params.Range) {
			continue
		}
		if err := s.await(ctx, r, s.suggest(u, k).ended); err != nil {
			return nil, err
		}
		// A contract is confirmed for the saved text alone.
		if found := k.suggestion.confirmed; k.source(d) == d.text && len(clausesOf(found)) > 0 {
			actions = append(actions, addContract(d, k, found))
		}
	}
	return actions, nil
}

// await lets other messages in until some work of a run has ended.
func (s *server) await(ctx context.Context, r *run, ended <-chan struct{}) error {
	s.mutex.Unlock()
	select {
	case <-ended:
	case <-ctx.Done():
	case <-r.ctx.Done():
	}
	s.mutex.Lock()
	switch {
	case ctx.Err() != nil:
		return protocol.ErrRequestCancelled
	case r.ctx.Err() != nil:
		return protocol.ErrContentModified
	default:
		return nil
	}
}

// takesContract reports whether a kernel needs clauses, and has a place in d where they would be its alone.
func (u *unit) takesContract(k *shown, d *document) bool {
	sharesLine := func(other *shown) bool {
		return other != k && other.Location.File == k.Location.File && other.Location.Line == k.Location.Line
	}
	ownName := k.Name[strings.LastIndex(k.Name, ":")+1:]
	return (k.Verdict == judge.Refuted || k.Verdict == judge.Unknown) && k.Error == nil && k.source(d) == d.text &&
		realPath(k.Location.File) == d.file && !slices.ContainsFunc(u.kernels, sharesLine) &&
		strings.Count(k.Location.Source, "fn ") == 1 && strings.Contains(k.Location.Source, "fn "+ownName)
}

func (k *shown) overlaps(d *document, lines protocol.Range) bool {
	first, last := int(lines.Start.Line)+1, int(lines.End.Line)+1
	return first <= k.Location.Line && k.Location.Line <= last || k.isAt(d, first) || k.isAt(d, last)
}

func (s *server) suggest(u *unit, k *shown) *suggestion {
	if k.suggestion != nil {
		return k.suggestion
	}
	search := &suggestion{ended: make(chan struct{})}
	k.suggestion = search
	s.work.Go(func() {
		defer close(search.ended)
		options := s.options
		options.Kernels = []string{k.Name}
		var outcomes []suggest.Outcome
		var failure error
		if err := s.inTurn(k.run.ctx, func() { _, outcomes, failure = suggest.Confirm(k.run.ctx, []string{u.input}, options) }); err != nil {
			failure = err
		}
		if failure != nil {
			s.log(fmt.Sprintf("no contract for `%s`: %s", k.Name, failure))
		}
		for _, o := range outcomes {
			if o.Report.Verdict == judge.Proved && o.Report.Error == nil && o.Report.Location == k.Location {
				search.confirmed = o.Suggestion
			}
		}
	})
	return search
}

func clausesOf(found suggest.Suggestion) (clauses []string) {
	for _, condition := range found.Requires {
		clauses = append(clauses, "requires "+condition)
	}
	if found.SharedRefWrites {
		clauses = append(clauses, "allow shared_ref_writes")
	}
	return clauses
}

// addContract writes clauses above a kernel's attributes, and what to check before keeping them.
func addContract(d *document, k *shown, found suggest.Suggestion) *protocol.CodeAction {
	lines := strings.Split(d.text, "\n")
	at := min(k.Location.Line, len(lines)) - 1
	indent := lines[at][:len(lines[at])-len(strings.TrimLeft(lines[at], " \t"))]
	for at > 0 && strings.HasPrefix(lines[at-1], indent+"#[") && strings.HasSuffix(lines[at-1], "]") {
		at--
	}
	var text strings.Builder
	for _, caution := range found.Cautions {
		fmt.Fprintf(&text, "%s// Caution: %s.\n", indent, caution)
	}
	for _, clause := range clausesOf(found) {
		fmt.Fprintf(&text, "%s//@ %s\n", indent, clause)
	}
	start := protocol.Position{Line: uint32(at)}
	return &protocol.CodeAction{
		Title: report.OneLine(fmt.Sprintf("Add the contract that proves `%s`: %s", k.Name, strings.Join(clausesOf(found), "; "))),
		Kind:  new(protocol.CodeActionKindQuickFix),
		Edit: &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{
			d.uri: {{Range: protocol.Range{Start: start, End: start}, NewText: text.String()}},
		}},
	}
}
