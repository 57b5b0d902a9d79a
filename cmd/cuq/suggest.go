package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/driver/suggest"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
)

func suggestCommand() *cobra.Command {
	var options verify.Options
	command := &cobra.Command{
		Use:   "suggest [PATH...]",
		Short: "Infer contracts that prove the kernels, and print them as a cuq.toml",
		Long: `Infer the buffer lengths and launch conditions that each kernel needs, have Coq prove the
kernel under them, and print them as a cuq.toml. Clauses that Coq has not confirmed are
comments. Read the rest before you adopt it: cuq cannot know which launches you intend.

Exit status: 0 every kernel is proved; 1 a kernel looks faulty; 2 a wrong call or bad input;
3 none looks faulty, but one is not confirmed or is unsupported.`,
		Example: `  cuq suggest
  cuq suggest path/to/crate > suggested.toml`,
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			return runSuggest(command.Context(), paths, options)
		},
	}
	inputFlags(command, &options)
	return command
}

func runSuggest(ctx context.Context, paths []string, options verify.Options) error {
	meter, stop := startMeter(false)
	options.Progress, options.Watch = meter.step, meter.watch
	result, outcomes, err := suggest.Confirm(ctx, paths, options)
	stop()
	if err != nil {
		return err
	}
	entries := make([]string, len(result.Kernels))
	for i, k := range result.Kernels {
		entries[i] = outcomes[i].TOML()
		for _, warning := range k.Warnings {
			result.Warnings = append(result.Warnings, warning.String())
		}
	}
	fmt.Print(strings.Join(entries, "\n"))
	complain(result)
	return gate(result)
}
