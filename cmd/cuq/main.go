// Command cuq proves Rust GPU kernels free of data races, barrier divergence, memory faults and
// panics, or shows a launch in which they have one. Coq checks either answer.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/timing"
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
	tuneCollector()
	os.Exit(int(run()))
}

func run() status {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	err := cmp.Or(rootCommand().ExecuteContext(ctx), timing.Save())
	if ctx.Err() != nil {
		return statusInterrupted
	}
	if explained, ok := errors.AsType[status](err); ok || err == nil {
		return explained
	}
	tell("error", err.Error())
	return statusBadInput
}

// examples are for the commands that bring none of their own.
var examples = map[string]string{
	"completion": "  source <(cuq completion bash)\n  cuq completion fish > ~/.config/fish/completions/cuq.fish",
	"litmus":     "  cuq litmus mp.litmus\n  cuq litmus --format json tests/*.litmus",
}

func rootCommand() *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   "cuq",
		Short: "Verify Rust GPU kernels, with verdicts that Coq checks",
		Long: `cuq proves that a Rust GPU kernel has no data race, barrier divergence, memory fault
or panic, for every input and launch that its contract allows, or shows a launch
in which it has one. Either answer is a theorem that coqc has checked.`,
		Example: `  cuq verify path/to/crate
  cuq verify --format github --report cuq.html
  cuq doctor`,
		RunE: func(command *cobra.Command, _ []string) error {
			if !showVersion {
				return command.Help()
			}
			_, err := fmt.Print(versions(command.Context()))
			return err
		},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.Flags().BoolVarP(&showVersion, "version", "v", false, "print the versions of cuq and of the tools that it finds")
	for _, command := range []*cobra.Command{suggestCommand(), guardCommand(), translateCommand(), checkCommand(), traceCommand(), litmusCommand()} {
		root.AddCommand(usingCache(command))
	}
	root.AddCommand(verifyCommand(), lspCommand(), mergeCommand(), cleanCommand(), doctorCommand())
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Example == "" {
			command.Example = examples[command.Name()]
		}
	}
	return root
}
