package verify

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// The share of a kernel's time by which each stage has to end. Time that a stage leaves goes to
// the next, and Coq always has some for what was found.
const (
	quickShare  = 0.25
	proveShare  = 0.6
	searchShare = 0.85
	wholeShare  = 1.0
)

// firstCheckPart is how much of the time left Coq gets for all the evidence at once, so that a slow
// proof leaves time for a refutation.
const firstCheckPart = 0.7

// grace is how long a stage may take, once its time is up, to hand over what it has.
const grace = 2 * time.Second

// clock divides one kernel's time among its stages.
type clock struct {
	start time.Time
	limit time.Duration
	// late is set once a stage has used up its share.
	late *atomic.Bool
	// paused is the time since the start that does not count.
	paused *atomic.Int64
}

func startClock(limit time.Duration) clock {
	return clock{time.Now(), limit, new(atomic.Bool), new(atomic.Int64)}
}

// pause stops the clock until resume is called.
func (c clock) pause() (resume func()) {
	start := time.Now()
	return func() { c.paused.Add(int64(time.Since(start))) }
}

func (c clock) wasLate() bool { return c.late.Load() }

func (c clock) used() float64 {
	return float64(time.Since(c.start)-time.Duration(c.paused.Load())) / float64(c.limit)
}

func (c clock) isPast(share float64) bool { return c.used() >= share }

// partWay is the share at which that part of the time now left is gone.
func (c clock) partWay(part float64) float64 { return c.used() + part*(wholeShare-c.used()) }

// stage runs work under [guard], until a share of the kernel's time is gone.
func stage[T any](ctx context.Context, c clock, share float64, work func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration((share-c.used())*float64(c.limit)))
	defer cancel()
	value, err := guard(ctx, work)
	if ctx.Err() != nil {
		c.late.Store(true)
	}
	if _, crashed := errors.AsType[*crash](err); err != nil && !crashed && ctx.Err() != nil {
		err = ctx.Err() // whatever a stage says once it is cut off, the cause is the clock
	}
	return value, err
}

// crash is a panic in cuq itself.
type crash struct {
	value any
	// stack starts at the frame that panicked.
	stack string
}

func (c *crash) Error() string { return fmt.Sprint(c.value) }

// catch turns a panic into a [*crash].
func catch(work func()) (err error) {
	defer func() {
		if value := recover(); value != nil {
			stack := string(debug.Stack())
			frames := strings.SplitN(stack[strings.LastIndex(stack, "\npanic(")+1:], "\n", 3)
			err = &crash{value, frames[len(frames)-1]}
		}
	}()
	work()
	return nil
}

// guard runs work so that neither a panic nor a refusal to stop reaches the other kernels.
func guard[T any](ctx context.Context, work func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	release := arith.Use() // the work may outlive its run
	go func() {
		var result outcome
		if err := catch(func() { result.value, result.err = work(ctx) }); err != nil {
			result.err = err
		}
		release()
		done <- result
	}()
	var result outcome
	select {
	case result = <-done:
	case <-ctx.Done():
		select {
		case result = <-done:
		case <-time.After(grace):
			result.err = ctx.Err()
		}
	}
	return result.value, result.err
}

// each starts a job's clock when its turn comes, and lets no job's panic reach the others.
func each(ctx context.Context, jobs []*job, options Options, work func(*job)) error {
	var group errgroup.Group
	group.SetLimit(options.Jobs)
	for _, j := range jobs {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			j.clock = startClock(options.Timeout)
			if err := catch(func() { work(j) }); err != nil {
				j.abandon(judge.Unknown, j.failure("working on", err))
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
