package rustc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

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
