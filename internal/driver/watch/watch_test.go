package watch

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	patience = 30 * time.Second
	silence  = 6 * pause
)

// project is a folder under a watch, whose runs end when the test lets them.
type project struct {
	*testing.T
	dir  string
	runs chan run
}

type run struct {
	context.Context
	reads func([]string)
	end   chan bool
}

func newProject(t *testing.T, files ...string) *project {
	t.Parallel()
	p := &project{t, t.TempDir(), make(chan run, 100)}
	for _, file := range files {
		p.write(file, "first")
	}
	return p
}

func (p *project) at(file string) string { return filepath.Join(p.dir, file) }

func (p *project) write(file, text string) {
	require.NoError(p, os.MkdirAll(filepath.Dir(p.at(file)), 0o755))
	require.NoError(p, os.WriteFile(p.at(file), []byte(text), 0o644))
}

func (p *project) watch(path string) {
	ended := make(chan error)
	go func() {
		ended <- Loop(p.Context(), []string{p.at(path)}, []string{p.at("crate/bundle")}, func(ctx context.Context, reads func([]string)) bool {
			r := run{ctx, reads, make(chan bool, 1)}
			p.runs <- r
			select {
			case incomplete := <-r.end:
				return incomplete
			case <-ctx.Done():
				return true
			}
		})
	}()
	p.Cleanup(func() { assert.NoError(p, <-ended) })
}

// next returns the run that is not cancelled. On a busy machine, one edit may look like several.
func (p *project) next() (r run) {
	p.Helper()
	select {
	case r = <-p.runs:
	case <-time.After(patience):
		require.FailNow(p, "no run has started")
	}
	for {
		select {
		case r = <-p.runs:
		case <-time.After(silence):
			return r
		}
	}
}

// completes lets the next run read some files and succeed.
func (p *project) completes(files ...string) {
	p.Helper()
	r := p.next()
	for _, file := range files {
		r.reads([]string{p.at(file)})
	}
	r.end <- false
	p.rests()
}

func (p *project) rests() {
	p.Helper()
	time.Sleep(silence)
	require.Empty(p, p.runs)
}

func TestEachKindOfEditStartsARun(t *testing.T) {
	p := newProject(t, "crate/Cargo.toml", "crate/src/lib.rs", "crate/src/old/mod.rs", "crate/table.bin", "dep/src/lib.rs")
	p.watch("crate")
	p.completes("crate/src/lib.rs", "crate/src/old/mod.rs", "crate/table.bin", "dep/src/lib.rs")
	for _, file := range []string{"crate/src/lib.rs", "crate/cuq.toml", "crate/proofs/Sum.v", "crate/src/new/deep/mod.rs", "crate/table.bin", "dep/src/lib.rs"} {
		p.write(file, "second")
		p.completes()
	}
	for _, text := range []string{"third", "fourth"} {
		p.write("crate/src/lib.rs~", text)
		require.NoError(t, os.Rename(p.at("crate/src/lib.rs~"), p.at("crate/src/lib.rs")))
		p.completes()
	}
	require.NoError(t, os.Remove(p.at("crate/cuq.toml")))
	p.completes()
	require.NoError(t, os.Rename(p.at("crate/src/old"), p.at("away")))
	p.completes()
}

func TestOtherFilesStartNoRun(t *testing.T) {
	p := newProject(t, "crate/Cargo.toml", "crate/src/lib.rs", "crate/target/CACHEDIR.TAG")
	p.watch("crate")
	p.completes("crate/src/lib.rs")
	for _, file := range []string{"bundle/kernels/A.v", "bundle/proofs/A.v", "report.json", "target/out.rs", ".git/a.rs", "src/.#lib.rs", "src/lib.rs~"} {
		p.write("crate/"+file, "text")
	}
	p.rests()
}

func TestABurstCancelsTheRunAndStartsFewOthers(t *testing.T) {
	p := newProject(t, "a.rs")
	p.watch("a.rs")
	first := p.next()
	for i := range 200 {
		p.write("a.rs", strconv.Itoa(i))
	}
	<-first.Done()
	time.Sleep(silence)
	assert.Less(t, len(p.runs), 20)
	assert.NoError(t, p.next().Err())
}

func TestANeighbourMattersOnlyAfterAFailure(t *testing.T) {
	p := newProject(t, "a.rs")
	p.watch("a.rs")
	p.completes("a.rs")
	p.write("b.rs", "text")
	p.rests()
	p.write("a.rs", "mod helper;")
	p.next().end <- true
	p.rests()
	p.write("helper/mod.rs", "text")
	p.completes()
}

func TestARunThatRewritesASourceComesToAnEnd(t *testing.T) {
	p := newProject(t, "crate/Cargo.toml", "crate/src/generated.rs")
	p.watch("crate")
	for range 3 {
		p.next()
		p.write("crate/src/generated.rs", "first")
	}
	p.rests()
	p.write("crate/src/generated.rs", "second")
	p.completes()
}

func TestALinkIsFollowed(t *testing.T) {
	p := newProject(t, "real/a.rs")
	require.NoError(t, os.Symlink(p.at("real/a.rs"), p.at("link.rs")))
	p.watch("link.rs")
	p.completes()
	p.write("real/a.rs", "second")
	p.completes()
}

func TestAnEditBeforeAFileIsKnownCounts(t *testing.T) {
	p := newProject(t, "crate/Cargo.toml", "dep/lib.rs")
	p.watch("crate")
	first := p.next()
	p.write("dep/lib.rs", "second")
	first.reads([]string{p.at("dep/lib.rs")})
	p.completes()
}
