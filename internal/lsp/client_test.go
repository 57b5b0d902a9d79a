package lsp

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

func TestMain(m *testing.M) {
	rustc.RunAsWrapper()
	os.Exit(m.Run())
}

// editor is a client of a server in this process, with files in a folder that it reaches through a link.
type editor struct {
	protocol.UnimplementedClient
	t      *testing.T
	dir    string
	conn   jsonrpc2.Conn
	server protocol.Server
	news   chan *protocol.PublishDiagnosticsParams
	shown  map[uri.URI][]protocol.Diagnostic
	served chan error
}

// connect has the server use run, and does not initialize it.
func connect(t *testing.T, run verifier) *editor {
	e := &editor{
		t: t, dir: filepath.Join(t.TempDir(), "my 100%41 é"), served: make(chan error, 1),
		news: make(chan *protocol.PublishDiagnosticsParams, 100), shown: map[uri.URI][]protocol.Diagnostic{},
	}
	require.NoError(t, os.Symlink(t.TempDir(), e.dir))
	near, far := net.Pipe()
	options := verify.Options{Jobs: 1, Timeout: 5 * time.Minute, Coq: verify.KeepCoq(t.Context())}
	go func() {
		e.served <- serve(t.Context(), far, &server{options: options, verify: run})
		close(e.served)
	}()
	e.conn = jsonrpc2.NewConn(jsonrpc2.NewHeaderStream(near), jsonrpc2.WithCodec(codec{}))
	e.conn.Go(t.Context(), protocol.ClientHandler(e, jsonrpc2.MethodNotFoundHandler))
	e.server = protocol.ServerDispatcher(e.conn)
	t.Cleanup(func() {
		_ = near.Close()
		<-e.served
		options.Coq.Close()
	})
	return e
}

func newEditor(t *testing.T, run verifier) *editor {
	e := connect(t, run)
	hover := &protocol.HoverClientCapabilities{ContentFormat: []protocol.MarkupKind{protocol.MarkupKindMarkdown}}
	_, err := e.server.Initialize(t.Context(), &protocol.InitializeParams{
		Capabilities: protocol.ClientCapabilities{TextDocument: &protocol.TextDocumentClientCapabilities{Hover: hover}},
	})
	require.NoError(t, err)
	return e
}

func (e *editor) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	e.news <- params
	return nil
}

func (e *editor) uri(file string) uri.URI { return uri.File(filepath.Join(e.dir, file)) }

func (e *editor) id(file string) protocol.TextDocumentIdentifier {
	return protocol.TextDocumentIdentifier{URI: e.uri(file)}
}

func (e *editor) write(file, text string) {
	require.NoError(e.t, os.MkdirAll(filepath.Dir(filepath.Join(e.dir, file)), 0o755))
	require.NoError(e.t, os.WriteFile(filepath.Join(e.dir, file), []byte(text), 0o644))
}

func (e *editor) open(file, text string) {
	e.write(file, text)
	require.NoError(e.t, e.server.DidOpen(e.t.Context(), &protocol.DidOpenTextDocumentParams{TextDocument: protocol.TextDocumentItem{URI: e.uri(file), Text: text}}))
}

func (e *editor) edit(file, text string) {
	require.NoError(e.t, e.server.DidChange(e.t.Context(), &protocol.DidChangeTextDocumentParams{
		TextDocument:   protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: e.id(file)},
		ContentChanges: []protocol.TextDocumentContentChangeEvent{&protocol.TextDocumentContentChangeWholeDocument{Text: text}},
	}))
}

func (e *editor) save(file, text string) {
	e.edit(file, text)
	e.write(file, text)
	require.NoError(e.t, e.server.DidSave(e.t.Context(), &protocol.DidSaveTextDocumentParams{TextDocument: e.id(file)}))
}

// await returns a file's next diagnostics, once all that were sent with them are shown.
func (e *editor) await(file string) []protocol.Diagnostic {
	e.t.Helper()
	for {
		select {
		case news := <-e.news:
			if e.shown[news.URI] = news.Diagnostics; news.URI != e.uri(file) {
				continue
			}
			for e.hover(file, 0); len(e.news) > 0; {
				more := <-e.news
				e.shown[more.URI] = more.Diagnostics
			}
			return news.Diagnostics
		case <-time.After(5 * time.Minute):
			require.FailNow(e.t, "no diagnostics for "+file)
		}
	}
}

func (e *editor) hover(file string, line uint32) string {
	hover, err := e.server.Hover(e.t.Context(), &protocol.HoverParams{
		TextDocumentPositionParams: protocol.TextDocumentPositionParams{TextDocument: e.id(file), Position: protocol.Position{Line: line}},
	})
	require.NoError(e.t, err)
	if hover == nil || hover.Contents == nil {
		return ""
	}
	return hover.Contents.(*protocol.MarkupContent).Value
}

func (e *editor) actions(file string, line uint32) []protocol.CommandOrCodeAction {
	at := protocol.Position{Line: line}
	actions, err := e.server.CodeAction(e.t.Context(), &protocol.CodeActionParams{TextDocument: e.id(file), Range: protocol.Range{Start: at, End: at}})
	require.NoError(e.t, err)
	return actions
}

func textOf(d protocol.Diagnostic) string { return string(d.Message.(protocol.String)) }

func insert(text string, edit protocol.TextEdit) string {
	lines := strings.SplitAfter(text, "\n")
	lines[edit.Range.Start.Line] = edit.NewText + lines[edit.Range.Start.Line]
	return strings.Join(lines, "")
}
