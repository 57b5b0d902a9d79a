// Command cuq proves Rust GPU kernels free of data races, barrier divergence, memory faults and
// panics, or shows a launch in which they have one. Coq checks either answer.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/rustc"
)

// status is an exit status. As an error, it says that the command has already explained itself.
type status int

const (
	statusRefuted     status = 1 // also a rejected bundle
	statusBadInput    status = 2
	statusOpen        status = 3
	statusInterrupted status = 130
)

func (s status) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	rustc.RunAsWrapper()
	os.Exit(int(run()))
}

func run() status {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := rootCommand().ExecuteContext(ctx)
	if ctx.Err() != nil {
		return statusInterrupted
	}
	if explained, ok := errors.AsType[status](err); ok || err == nil {
		return explained
	}
	fmt.Fprintln(os.Stderr, "error:", err)
	return statusBadInput
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "cuq",
		Short: "Verify Rust GPU kernels, with verdicts that Coq checks",
		Long: `cuq proves that a Rust GPU kernel has no data race, barrier divergence, memory fault
or panic, for every input and launch that its contract allows, or shows a launch
in which it has one. Either answer is a theorem that coqc has checked.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.AddCommand(verifyCommand(), translateCommand(), checkCommand(), traceCommand(), litmusCommand(), doctorCommand())
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// progress tells the user of a step, on standard error.
func progress(text string) { fmt.Fprintln(os.Stderr, "cuq:", text) }
