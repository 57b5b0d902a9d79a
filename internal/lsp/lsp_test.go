package lsp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const header = "#![no_std]\n#![feature(abi_ptx, stdarch_nvptx)]\n"

const shift = header + `//@ requires grid_dim.x == 1 && data.len() > block_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn shift(data: *mut u32) {
    let i: usize = unsafe { core::arch::nvptx::_thread_idx_x() } as usize;
    /* 😀😀 */ let next: u32 = unsafe { *data.add(i + 1) };
    unsafe { *data.add(i) = next };
}
`

func marked(text string, at protocol.Range) string {
	line := utf16.Encode([]rune(strings.Split(text, "\n")[at.Start.Line]))
	return string(utf16.Decode(line[at.Start.Character:at.End.Character]))
}

func TestARaceIsMarkedOnBothSidesUntilItIsMended(t *testing.T) {
	t.Parallel()
	coqtest.Library(t)
	e := newEditor(t, verify.Run)
	e.open("shift.rs", shift)
	var sides []string
	for _, d := range e.await("shift.rs") {
		sides = append(sides, marked(shift, d.Range))
		assert.Equal(t, protocol.DiagnosticSeverityError, d.Severity)
		assert.Contains(t, textOf(d), "refuted[race]")
		require.Len(t, d.RelatedInformation, 2)
		assert.Equal(t, e.uri("shift.rs"), d.RelatedInformation[0].Location.URI)
	}
	assert.ElementsMatch(t, []string{"*data.add(i + 1)", "*data.add(i) = next"}, sides)
	for _, part := range []string{"`shift` is refuted", "assumed: ", "witness: grid (1, 1, 1), block (2, 1, 1)"} {
		assert.Contains(t, e.hover("shift.rs", 4), part)
	}
	assert.Empty(t, e.hover("shift.rs", 0))

	mended := strings.Replace(shift, "i + 1", "i", 1)
	e.save("shift.rs", mended)
	assert.Empty(t, e.await("shift.rs"))
	assert.Contains(t, e.hover("shift.rs", 4), "`shift` is proved")
	e.edit("shift.rs", strings.Repeat("\n", 20)+mended)
	assert.Contains(t, e.hover("shift.rs", 24), "before the last edit, `shift` was proved")

	for broken, line := range map[string]uint32{"data.len()": 2, "next };": 7} {
		e.save("shift.rs", strings.Replace(mended, broken, "nowhere"+broken, 1))
		mistakes := e.await("shift.rs")
		require.Len(t, mistakes, 1)
		assert.Equal(t, line, mistakes[0].Range.Start.Line)
		assert.Contains(t, textOf(mistakes[0]), "nowhere")
	}
}

func TestTheSuggestedContractProvesTheKernel(t *testing.T) {
	t.Parallel()
	coqtest.Library(t)
	const fill = header + `#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn fill(out: *mut u32) {
    unsafe { *out.add(core::arch::nvptx::_thread_idx_x() as usize) = 7 }
}
`
	e := newEditor(t, verify.Run)
	e.open("fill.rs", fill)
	require.NotEmpty(t, e.await("fill.rs"))
	assert.Empty(t, e.actions("fill.rs", 0))
	actions := e.actions("fill.rs", 4)
	require.Len(t, actions, 1)
	e.edit("fill.rs", fill+"// more\n")
	assert.Empty(t, e.actions("fill.rs", 4), "it is confirmed for another text")

	amended := insert(fill, actions[0].(*protocol.CodeAction).Edit.Changes[e.uri("fill.rs")][0])
	assert.Regexp(t, `(?s)// Caution: its blocks would race.*\n//@ requires out.len\(\) >= block_dim.x\n#\[unsafe`, amended)
	e.save("fill.rs", amended)
	assert.Empty(t, e.await("fill.rs"))
}

func TestACrateIsVerifiedAsAWhole(t *testing.T) {
	t.Parallel()
	coqtest.Library(t)
	e := newEditor(t, verify.Run)
	e.write("Cargo.toml", "[package]\nname = \"edited\"\nversion = \"0.1.0\"\nedition = \"2024\"\n")
	e.write("src/kernels.rs", strings.TrimPrefix(shift, header))
	e.open("src/lib.rs", header+"mod kernels;\n")
	assert.Empty(t, e.await("src/lib.rs"))
	assert.Len(t, e.shown[e.uri("src/kernels.rs")], 2)

	for text, line := range map[string]uint32{"[kernels.shift]\n\nrequire = []\n": 2, "\n[kernels.shift\n": 1} {
		e.save("cuq.toml", text)
		e.await("src/lib.rs")
		require.Len(t, e.shown[e.uri("cuq.toml")], 1)
		assert.Equal(t, line, e.shown[e.uri("cuq.toml")][0].Range.Start.Line)
		assert.Empty(t, e.shown[e.uri("src/kernels.rs")])
	}

	require.NoError(t, e.server.DidClose(t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: e.id("src/lib.rs")}))
	assert.Empty(t, e.await("cuq.toml"))
}

func TestTheHostsCodeIsLeftAlone(t *testing.T) {
	t.Parallel()
	e := connect(t, nil)
	e.write("Cargo.toml", "[package]\nname = \"host\"\nversion = \"0.1.0\"\nedition = \"2024\"\n")
	e.write("src/main.rs", "fn main() {}\n")
	e.write("kernels/shift.rs", shift)
	for file, input := range map[string]string{"src/main.rs": "", "Cargo.toml": "", "kernels/shift.rs": realPath(e.dir + "/kernels/shift.rs")} {
		assert.Equal(t, input, inputOf(t.Context(), realPath(e.dir+"/"+file), verify.Options{}.Build))
	}
}

// undecided is a result with one kernel, which is unknown for the given reason.
func undecided(file, reason string) *verify.Result {
	at := verify.Location{File: file, Line: 1}
	return &verify.Result{Kernels: []*verify.Kernel{{Name: "k", Location: at, Verdict: judge.Unknown, Properties: []verify.Property{
		{Name: "race", Verdict: judge.Unknown, Findings: []verify.Finding{{Message: reason, Locations: []verify.Location{at}}}},
	}}}}
}

func TestASaveCancelsTheRunBeforeIt(t *testing.T) {
	t.Parallel()
	started := make(chan context.Context, 1)
	e := newEditor(t, func(ctx context.Context, paths []string, _ verify.Options) (*verify.Result, error) {
		text := readText(paths[0])
		if text == "slow" {
			started <- ctx
			<-ctx.Done()
		}
		return undecided(paths[0], text), nil
	})
	e.open("a.rs", "slow")
	stale := <-started
	e.save("a.rs", "``` [link](x) <b>")
	<-stale.Done()
	shown := e.await("a.rs")
	require.Len(t, shown, 1)
	assert.Equal(t, "unknown[race]: ``` [link](x) <b>", textOf(shown[0]))
	assert.Equal(t, protocol.DiagnosticSeverityWarning, shown[0].Severity)
	assert.Equal(t, "````text\ncuq: `k` is unknown\n\n"+textOf(shown[0])+"\n````", e.hover("a.rs", 0))
}

func TestSavingAModuleVerifiesTheFileThatReadsIt(t *testing.T) {
	t.Parallel()
	e := newEditor(t, func(_ context.Context, paths []string, options verify.Options) (*verify.Result, error) {
		helper := filepath.Join(filepath.Dir(paths[0]), "helper.rs")
		if options.Inspect != nil {
			assert.NoError(t, options.Inspect([]string{paths[0], helper}))
		}
		return undecided(paths[0], readText(helper)), nil
	})
	e.open("a.rs", "mod helper;")
	e.await("a.rs")
	for _, text := range []string{"first", "second", "third"} {
		e.save("helper.rs", text)
		assert.Equal(t, "unknown[race]: "+text, textOf(e.await("a.rs")[0]))
	}
}

func TestAMissingToolIsAnError(t *testing.T) {
	t.Parallel()
	e := newEditor(t, func(context.Context, []string, verify.Options) (*verify.Result, error) {
		return nil, errors.New("coqc is not on PATH")
	})
	e.open("a.rs", "pub fn plain() {}")
	shown := e.await("a.rs")
	require.Len(t, shown, 1)
	assert.Equal(t, "coqc is not on PATH", textOf(shown[0]))
}

func TestASlowKernelHoldsBackNoOther(t *testing.T) {
	t.Parallel()
	e := newEditor(t, func(ctx context.Context, paths []string, options verify.Options) (*verify.Result, error) {
		options.Watch(verify.Update{Finished: undecided(paths[0], "quick").Kernels[0]})
		<-ctx.Done()
		return nil, ctx.Err()
	})
	e.open("a.rs", "text")
	assert.Len(t, e.await("a.rs"), 1)
}

func TestTheServerKeepsToTheProtocolsPhases(t *testing.T) {
	t.Parallel()
	e, ctx := connect(t, nil), t.Context()
	codeOf := func(method string) jsonrpc2.Code {
		_, err := e.conn.Call(ctx, method, struct{}{}, nil)
		var failure *jsonrpc2.Error
		require.ErrorAs(t, err, &failure)
		return failure.Code
	}
	assert.Equal(t, jsonrpc2.ServerNotInitialized, codeOf(protocol.MethodTextDocumentHover))
	_, err := e.server.Initialize(ctx, &protocol.InitializeParams{})
	require.NoError(t, err)
	require.NoError(t, e.conn.Notify(ctx, "$/unheardOf", struct{}{}))
	require.NoError(t, e.conn.Notify(ctx, protocol.MethodTextDocumentDidOpen, []int{1}))
	assert.Equal(t, jsonrpc2.MethodNotFound, codeOf(protocol.MethodTextDocumentCompletion))
	require.NoError(t, e.server.Shutdown(ctx))
	assert.Equal(t, jsonrpc2.InvalidRequest, codeOf(protocol.MethodTextDocumentHover))
	require.NoError(t, e.server.Exit(ctx))
	assert.NoError(t, <-e.served)

	abrupt := newEditor(t, nil)
	require.NoError(t, abrupt.server.Exit(ctx))
	assert.ErrorIs(t, <-abrupt.served, ErrNoShutdown)
}

// It is not parallel, since it weighs the whole heap.
func TestMemoryStaysLevelOverAThousandEdits(t *testing.T) {
	t.Setenv("CUQ_CACHE", t.TempDir())
	e := newEditor(t, func(_ context.Context, paths []string, _ verify.Options) (*verify.Result, error) {
		text, sum := readText(paths[0]), term.Zero
		var edit int
		_, err := fmt.Sscan(text, &edit)
		for i := range 200 {
			sum = term.Add(term.Var(200*edit+i), sum)
		}
		return undecided(paths[0], text), err
	})
	e.open("a.rs", "0")
	e.await("a.rs")
	heapAfter := func(first, last int) int {
		for edit := first; edit <= last; edit++ {
			e.save("a.rs", fmt.Sprint(edit, strings.Repeat(" padding", 1000)))
			e.await("a.rs")
		}
		var heap runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&heap)
		return int(heap.HeapAlloc)
	}
	early := heapAfter(1, 100)
	assert.Less(t, heapAfter(101, 1000)-early, 4<<20)
}
