// Package lsp is a language server that verifies kernels as their files are opened and saved. Start with [Serve].
package lsp

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
	"golang.org/x/sync/semaphore"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
)

const name = "cuq"

// mostRuns is how many inputs are verified at a time: a slow one must not hold up the next save.
const mostRuns = 2

// ErrNoShutdown says that the editor left without a shutdown request.
var ErrNoShutdown = errors.New("the editor left without shutting the server down")

// verifier is [verify.Run].
type verifier func(ctx context.Context, paths []string, options verify.Options) (*verify.Result, error)

type phase int

const (
	starting phase = iota
	serving
	shutDown
)

type server struct {
	protocol.UnimplementedServer
	options verify.Options
	version string
	verify  verifier
	client  protocol.Client
	// life ends with the shutdown, and work waits for all that it has cancelled.
	life   context.Context
	end    context.CancelFunc
	work   sync.WaitGroup
	turns  *semaphore.Weighted
	exited context.CancelFunc
	// asking keeps a flood of saves from starting a cargo each.
	asking sync.Mutex

	// mutex guards what follows, and all that it leads to.
	mutex sync.Mutex
	phase phase
	// markdown and watches say what the editor can do.
	markdown, watches bool
	documents         map[uri.URI]*document
	units             map[string]*unit
	published         map[uri.URI][]protocol.Diagnostic
}

// Serve answers an editor until it exits or ctx ends.
func Serve(ctx context.Context, editor io.ReadWriteCloser, options verify.Options, version string) error {
	return serve(ctx, editor, &server{options: options, version: version, verify: verify.Run})
}

func serve(ctx context.Context, editor io.ReadWriteCloser, s *server) error {
	ctx, s.exited = context.WithCancel(ctx)
	s.life, s.end = context.WithCancel(ctx)
	s.turns = semaphore.NewWeighted(mostRuns)
	s.documents, s.units, s.published = map[uri.URI]*document{}, map[string]*unit{}, map[uri.URI][]protocol.Diagnostic{}
	// protocol.NewServer would handle notifications out of their order.
	conn := jsonrpc2.NewConn(jsonrpc2.NewHeaderStream(editor), jsonrpc2.WithCodec(codec{}))
	s.client = protocol.ClientDispatcher(conn)
	conn.Go(ctx, s.forgiving(protocol.CancelHandler(s.inPhase(protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler)))))
	var failure error
	select {
	case <-ctx.Done():
	case <-conn.Done():
		failure = conn.Err()
	}
	s.exited()
	s.mutex.Lock() // no work starts after this
	last := s.phase
	s.phase = shutDown
	s.mutex.Unlock()
	if s.work.Wait(); failure == nil && last != shutDown {
		return ErrNoShutdown
	}
	return failure
}

type codec struct{}

func (codec) Marshal(value any) ([]byte, error)      { return protocol.Marshal(value) }
func (codec) Unmarshal(text []byte, value any) error { return protocol.Unmarshal(text, value) }

// forgiving keeps a notification that is unknown or malformed from closing the connection.
func (s *server) forgiving(next jsonrpc2.Handler) jsonrpc2.Handler {
	return func(ctx context.Context, request *jsonrpc2.Request) (any, error) {
		isCall := request.IsCall()
		// The library reuses a request's context, which crashes one that is derived from it.
		result, err := next(context.WithoutCancel(ctx), request)
		if err != nil && !isCall {
			s.log("ignored " + request.Method() + ": " + err.Error())
			err = nil
		}
		return result, err
	}
}

// inPhase lets through what the protocol allows at this point, and holds the mutex for its handler.
func (s *server) inPhase(next jsonrpc2.Handler) jsonrpc2.Handler {
	return func(ctx context.Context, request *jsonrpc2.Request) (any, error) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		switch isFirst := request.Method() == protocol.MethodInitialize; {
		case request.Method() == protocol.MethodExit:
		case s.phase == starting && !isFirst:
			return nil, jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "the server is not initialized")
		case s.phase == shutDown, s.phase == serving && isFirst:
			return nil, jsonrpc2.ErrInvalidRequest
		}
		return next(ctx, request)
	}
}

func (s *server) log(text string) {
	_ = s.client.LogMessage(s.life, &protocol.LogMessageParams{Type: protocol.MessageTypeLog, Message: text}) // a lost editor ends Serve
}

func (s *server) Initialize(_ context.Context, params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.phase = serving
	if can := params.Capabilities.TextDocument; can != nil && can.Hover != nil {
		s.markdown = slices.Contains(can.Hover.ContentFormat, protocol.MarkupKindMarkdown)
	}
	if can := params.Capabilities.Workspace; can != nil && can.DidChangeWatchedFiles != nil {
		dynamic := can.DidChangeWatchedFiles.DynamicRegistration
		s.watches = dynamic != nil && *dynamic
	}
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: name, Version: protocol.NewOptional(s.version)},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync: &protocol.TextDocumentSyncOptions{
				OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: protocol.Boolean(true),
			},
			HoverProvider:      protocol.Boolean(true),
			CodeActionProvider: &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{protocol.CodeActionKindQuickFix}},
		},
	}, nil
}

// Initialized asks to hear of files that change outside the editor.
func (s *server) Initialized(context.Context, *protocol.InitializedParams) error {
	if !s.watches {
		return nil
	}
	options, err := protocol.Marshal(protocol.DidChangeWatchedFilesRegistrationOptions{Watchers: []protocol.FileSystemWatcher{
		{GlobPattern: protocol.Pattern("**/*.{rs,toml,v}")}, {GlobPattern: protocol.Pattern("**/Cargo.lock")},
	}})
	if err != nil {
		return err
	}
	s.work.Go(func() {
		_ = s.client.RegisterCapability(s.life, &protocol.RegistrationParams{Registrations: []protocol.Registration{ // saves are heard of anyway
			{ID: name, Method: protocol.MethodWorkspaceDidChangeWatchedFiles, RegisterOptions: options},
		}})
	})
	return nil
}

func (s *server) Shutdown(context.Context) error {
	s.phase = shutDown
	s.end()
	return nil
}

func (s *server) Exit(context.Context) error {
	s.exited()
	return nil
}
