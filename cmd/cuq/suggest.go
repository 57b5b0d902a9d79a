package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/driver/suggest"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
)

func suggestCommand() *cobra.Command {
	var options verify.Options
	var write, attributes bool
	command := &cobra.Command{
		Use:   "suggest [PATH...]",
		Short: "Infer contracts that prove the kernels, and print them as a cuq.toml",
		Long: `Infer the buffer lengths and launch conditions that each kernel needs, have Coq prove the
kernel under them, and print them as a cuq.toml. Clauses that Coq has not confirmed are
comments. Read the rest before you adopt it: cuq cannot know which launches you intend.

Exit status: 0 every kernel is proved; 1 a kernel looks faulty; 2 a wrong call or bad input;
3 none looks faulty, but one is not confirmed or is unsupported.`,
		Example: `  cuq suggest
  cuq suggest --write path/to/crate`,
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			return runSuggest(command.Context(), paths, options, write, attributes)
		},
	}
	command.Flags().BoolVar(&write, "write", false, "also add the confirmed clauses to each package's cuq.toml, and keep what is there")
	command.Flags().BoolVar(&attributes, "launch-contract", false, "print cuda-oxide's #[launch_contract] in place of a cuq.toml")
	inputFlags(command, &options)
	return command
}

func runSuggest(ctx context.Context, paths []string, options verify.Options, write, attributes bool) error {
	meter, stop := startMeter(false)
	options.Progress, options.Watch = meter.step, meter.watch
	result, outcomes, err := suggest.Confirm(ctx, paths, options)
	stop()
	if err != nil {
		return err
	}
	for _, k := range result.Kernels {
		for _, warning := range k.Warnings {
			result.Warnings = append(result.Warnings, warning.String())
		}
	}
	if attributes {
		for _, outcome := range outcomes {
			fmt.Println(outcome.LaunchContract())
		}
	} else {
		fmt.Print(suggest.TOML(outcomes))
	}
	if write {
		files, err := suggest.Write(outcomes)
		for _, file := range files {
			progress("added the confirmed clauses to " + file)
		}
		if err != nil {
			result.Errors = append(result.Errors, err.Error())
		}
	}
	complain(result)
	return gate(result)
}
