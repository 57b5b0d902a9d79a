package verify

import (
	"context"
	"maps"
	"sync"

	"github.com/cuq-verifier/cuq/internal/driver/upkeep"
	"github.com/cuq-verifier/cuq/theories"
)

// Coq is the library and the processes that have loaded it, kept for one run after another. A run
// that is cancelled leaves the library compiling. It is safe for concurrent use.
type Coq struct {
	life  context.Context
	end   context.CancelFunc
	work  sync.WaitGroup
	mutex sync.Mutex
	// building is nil unless a library is being compiled, or looked up.
	building *building
	// pool is for the library in dir.
	pool *theories.Pool
	dir  string
}

type building struct {
	sources theories.Copy
	cancel  context.CancelFunc
	// The rest is set once ended is closed.
	ended   chan struct{}
	library *theories.Library
	pool    *theories.Pool
	err     error
}

// KeepCoq starts nothing yet. The result has to be closed.
func KeepCoq(ctx context.Context) *Coq {
	c := &Coq{}
	c.life, c.end = context.WithCancel(ctx)
	return c
}

// Close ends all processes. No run may be using them.
func (c *Coq) Close() {
	c.end()
	if c.work.Wait(); c.pool != nil {
		c.pool.Close()
	}
}

// rest leaves one process loaded for the next run.
func (c *Coq) rest() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.pool != nil {
		c.pool.Rest()
	}
}

// open looks the library up for each run, since Coq or the cache may have changed.
func (c *Coq) open(ctx context.Context, options Options) (*theories.Library, *theories.Pool, error) {
	c.mutex.Lock()
	if c.building != nil && !maps.Equal(c.building.sources, options.library) {
		c.building.cancel()
		c.building = nil
	}
	if c.building == nil {
		c.building = c.build(options)
	}
	b := c.building
	c.mutex.Unlock()
	select {
	case <-b.ended:
		return b.library, b.pool, b.err
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

func (c *Coq) build(options Options) *building {
	ctx, cancel := context.WithCancel(c.life)
	b := &building{sources: options.library, cancel: cancel, ended: make(chan struct{})}
	c.work.Go(func() {
		defer cancel()
		release, err := upkeep.Use(ctx)
		if b.err = err; err == nil {
			defer release()
			b.library, b.err = b.sources.BuildCommon(ctx, options.Progress)
		}
		c.mutex.Lock()
		defer c.mutex.Unlock()
		defer close(b.ended)
		if c.building == b {
			c.building = nil
		}
		if b.err == nil {
			b.pool = c.poolFor(b.library)
		}
	})
	return b
}

func (c *Coq) poolFor(library *theories.Library) *theories.Pool {
	if c.dir != library.Dir {
		if c.pool != nil {
			c.pool.Close()
		}
		c.pool, c.dir = library.NewPool(c.life), library.Dir
	}
	return c.pool
}
