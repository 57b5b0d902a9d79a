package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/driver/guard"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
)

func guardCommand() *cobra.Command {
	var options verify.Options
	command := &cobra.Command{
		Use:   "guard [PATH...]",
		Short: "Print a Rust module that checks launches against the contracts",
		Long: `Print a Rust module, without dependencies, with a function for each kernel that checks a
launch against its contract and all that cuq assumes. Call it in the host before the launch.
A clause that it cannot check, such as one on a buffer's contents, gets a warning.
Nothing is proved, and Coq is not needed.

Exit status: 0 each kernel has a function; 2 a wrong call or bad input; 3 a kernel is left out.`,
		Example: `  cuq guard kernels > host/src/guard.rs`,
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			return runGuard(command.Context(), paths, options)
		},
	}
	inputFlags(command, &options)
	return command
}

func runGuard(ctx context.Context, paths []string, options verify.Options) error {
	result, lowered, err := verify.LowerAll(ctx, paths, options)
	if err != nil {
		return err
	}
	var guards []*guard.Guard
	var leftOut []*verify.Kernel
	for _, l := range lowered {
		if l.Kernel == nil {
			leftOut = append(leftOut, l.Report)
			continue
		}
		g := guard.New(l.Crate, l.Kernel, l.UnbuiltRequires)
		for _, clause := range g.Unchecked {
			result.Warnings = append(result.Warnings, report.OneLine(fmt.Sprintf("the guard of `%s` cannot check %s", l.Kernel.Name, clause)))
		}
		guards = append(guards, g)
	}
	for _, n := range result.NotBuilt {
		result.Warnings = append(result.Warnings, report.OneLine(n.String()))
	}
	if err := report.Text(os.Stderr, &verify.Result{Kernels: leftOut}, report.Options{}); err != nil {
		return err
	}
	if complain(result); result.HasErrors() {
		return statusBadInput
	}
	if _, err := fmt.Print(guard.Module(guards)); err != nil || len(leftOut) == 0 {
		return err
	}
	return statusOpen
}
