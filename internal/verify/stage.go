package verify

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"
)

// The share of a kernel's time by which each stage has to end. Time that a stage leaves goes to
// the next, and Coq always has some for what was found.
const (
	quickShare  = 0.25
	proveShare  = 0.6
	searchShare = 0.85
	wholeShare  = 1.0
)

// grace is how long a stage may take, once its time is up, to hand over what it has.
const grace = 2 * time.Second

// clock divides one kernel's time among its stages.
type clock struct {
	start time.Time
	limit time.Duration
}

func (c clock) until(ctx context.Context, share float64) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, c.start.Add(time.Duration(share*float64(c.limit))))
}

// crash is a panic in cuq itself.
type crash struct {
	value any
	stack string
}

func (c *crash) Error() string { return fmt.Sprint(c.value) }

// guard runs work so that neither a panic nor a refusal to stop reaches the other kernels.
func guard[T any](ctx context.Context, work func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if value := recover(); value != nil {
				done <- outcome{err: &crash{value, string(debug.Stack())}}
			}
		}()
		value, err := work(ctx)
		done <- outcome{value, err}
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
