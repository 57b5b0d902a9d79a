// Package process starts the tools that cuq runs, so that none outlives its use.
package process

import (
	"context"
	"os/exec"
	"time"
)

// pipeGrace bounds the wait for the output of a command that has ended or been cancelled.
const pipeGrace = 2 * time.Second

// Command is like [exec.CommandContext]. Where the system allows, cancelling it also ends the
// programs that it has started, and it ends if cuq is killed.
func Command(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, arguments...)
	command.WaitDelay = pipeGrace
	contain(command)
	return command
}
