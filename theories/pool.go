package theories

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Pool keeps runs of coqc that have loaded the library, which costs more than checking most modules.
type Pool struct {
	library *Library
	life    context.Context
	mutex   sync.Mutex
	idle    []*session
	// busy counts the processes in use, and waited is the time spent on waiting for them since one was started.
	busy   int
	waited time.Duration
}

// A check waits for a process that is in use until all such waits have cost as much as loading another.
const loadingTime, pollTime = 500 * time.Millisecond, 2 * time.Millisecond

// NewPool starts the first process. All end with ctx, and the pool has to be closed.
func (l *Library) NewPool(ctx context.Context) *Pool {
	p := &Pool{library: l, life: ctx}
	p.Rest()
	return p
}

// Rest leaves one idle process, which it starts if there is none.
func (p *Pool) Rest() {
	if p.library.modified {
		return
	}
	if kept, err := p.take(); err == nil { // otherwise the next check tries again, and reports the failure
		p.Close()
		p.giveBack(kept)
	}
}

func (p *Pool) take() (*session, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for ; len(p.idle) == 0 && p.busy > 0 && p.waited < loadingTime; p.waited += pollTime {
		p.mutex.Unlock()
		time.Sleep(pollTime)
		p.mutex.Lock()
	}
	if len(p.idle) == 0 {
		s, err := p.library.startSession(p.life)
		if err != nil {
			return nil, err
		}
		p.idle, p.waited = append(p.idle, s), 0
	}
	s := p.idle[0]
	p.idle, p.busy = p.idle[1:], p.busy+1
	return s, nil
}

func (p *Pool) giveBack(s *session) {
	if s.spent() {
		defer s.end()
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.busy--; !s.spent() {
		p.idle = append(p.idle, s)
	}
}

// Close ends the processes that are not in use.
func (p *Pool) Close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, s := range p.idle {
		s.end()
	}
	p.idle = nil
}

// Queue checks one kernel's modules in turn, since waiting for a loaded process is faster than starting one.
type Queue struct {
	pool *Pool
	turn *semaphore.Weighted
}

// NewQueue gives a queue that waits for no other.
func (p *Pool) NewQueue() Queue { return Queue{p, semaphore.NewWeighted(1)} }

// Prove is [Library.Prove] in a process of the pool. One that fails or runs out of time is not used again.
func (q Queue) Prove(ctx context.Context, module, text string, theorems []string) error {
	if library := q.pool.library; library.modified { // the audit needs what coqc prints
		return library.Prove(ctx, module, text, theorems)
	}
	if err := q.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer q.turn.Release(1)
	s, err := q.pool.take()
	if err != nil {
		return err
	}
	defer q.pool.giveBack(s)
	return s.check(ctx, text)
}
