package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// editor is told of each set of diagnostics.
type editor struct {
	protocol.UnimplementedClient
	published chan []protocol.Diagnostic
}

func (e editor) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	e.published <- params.Diagnostics
	return nil
}

func (b *bench) saveToDiagnostics() string {
	times, err := b.timeSaves()
	if b.err = errors.Join(b.err, err); err != nil {
		return ""
	}
	return b.floors(percentile(times, 50)) + " floors"
}

// timeSaves edits each of the three kernels in `cuq lsp`.
func (b *bench) timeSaves() (times []time.Duration, err error) {
	command := exec.CommandContext(b.ctx, b.cuq, "lsp", "--timeout", "10m")
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr, command.Start()); err != nil {
		return nil, err
	}
	e := editor{published: make(chan []protocol.Diagnostic, 1)}
	ctx, conn, server := protocol.NewClient(b.ctx, e, jsonrpc2.NewHeaderStream(struct {
		io.Reader
		io.WriteCloser
	}{output, input}))
	defer func() { err = cmp.Or(err, server.Shutdown(ctx), input.Close(), command.Wait()) }()
	if _, err := server.Initialize(ctx, &protocol.InitializeParams{}); err != nil {
		return nil, err
	}
	b.write("gpu.rs", b.read(sample("gpu")))
	for i, name := range three {
		_, body, _ := strings.Cut(b.read(sample(name)), "mod gpu;")
		for round := range 1 + repeats {
			// No stored verdict is about this contract.
			clause := fmt.Sprintf("//@ requires grid_dim.x * block_dim.x <= %d\n//@", 1e6+time.Now().UnixMilli()%1e9)
			text := header + "mod gpu;\n" + strings.Replace(body, "//@", clause, 1)
			file, start := uri.File(b.write(fmt.Sprint("saved", i, ".rs"), text)), time.Now()
			if round == 0 {
				err = server.DidOpen(ctx, &protocol.DidOpenTextDocumentParams{TextDocument: protocol.TextDocumentItem{URI: file, Text: text}})
			} else {
				err = server.DidSave(ctx, &protocol.DidSaveTextDocumentParams{TextDocument: protocol.TextDocumentIdentifier{URI: file}})
			}
			select {
			case <-conn.Done():
				return nil, errors.Join(errors.New("cuq lsp has ended"), err)
			case diagnostics := <-e.published:
				if len(diagnostics) > 0 {
					return nil, fmt.Errorf("cuq lsp says of %s: %v", name, diagnostics[0].Message)
				}
			}
			if round > 0 {
				times = append(times, time.Since(start))
			}
		}
	}
	return times, nil
}
