package rustc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cuq-verifier/cuq/internal/trusted/process"
	"github.com/cuq-verifier/cuq/internal/trusted/timing"
)

// invocation is a command line. That of a crate says nothing about its outputs,
// so it can be run again to have rustc print something else.
type invocation struct {
	Program string
	Args    []string
	Dir     string
	Env     []string // added to the inherited environment
	stdin   string
}

// leastTime is what a run of rustc gets under any time-out, since a short one is meant for the search.
const leastTime = 5 * time.Second

// timed runs rustc on the crate within [Options.Timeout].
func (c *Crate) timed(ctx context.Context, in *invocation, stdout io.Writer, extra ...string) error {
	limit := c.toolchain.opts.Timeout
	if limit == 0 {
		return in.stream(ctx, stdout, extra...)
	}
	limited, cancel := context.WithTimeout(ctx, max(limit, leastTime))
	defer cancel()
	err := in.stream(limited, stdout, extra...)
	if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return &TimeoutError{Crate: c.Name, Limit: limit}
	}
	return err
}

// TimeoutError says that rustc was stopped.
type TimeoutError struct {
	Crate string
	Limit time.Duration
}

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("rustc did not finish with %s within --timeout %s; very deep nesting is a common cause", e.Crate, e.Limit)
}

func (e *TimeoutError) Unwrap() error { return context.DeadlineExceeded }

// run returns the standard output, also on failure. The error is the standard error.
func (in *invocation) run(ctx context.Context, extra ...string) ([]byte, error) {
	var stdout bytes.Buffer
	err := in.stream(ctx, &stdout, extra...)
	return stdout.Bytes(), err
}

func (in *invocation) stream(ctx context.Context, stdout io.Writer, extra ...string) error {
	defer timing.Start("rustc")()
	var stderr bytes.Buffer
	cmd := process.Command(ctx, in.Program, slices.Concat(in.Args, extra)...)
	cmd.Dir, cmd.Env = in.Dir, append(os.Environ(), in.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(in.stdin), stdout, &stderr
	err := cmd.Run()
	switch message := strings.TrimSpace(stderr.String()); {
	case err != nil && ctx.Err() != nil:
		err = ctx.Err()
	case err != nil && message != "":
		err = errors.New(message)
	}
	return err
}
