package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/driver/export"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
)

func translateCommand() *cobra.Command {
	var options verify.Options
	var out string
	command := &cobra.Command{
		Use:   "translate PATH... --out DIR",
		Short: "Write the kernels and the statements to prove as a Coq project",
		Long: `Write each kernel, its contract and the statements to prove as a Coq project, with
cuq's library, a Makefile, and the crate's proofs with a stub for each open goal.
Nothing is proved or checked, and Coq is not needed.

Exit status: 0 all translated; 2 a wrong call or bad input; 3 a kernel is left out.`,
		Example: `  cuq translate . --out project
  cuq translate saxpy.rs --kernel saxpy --out project`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			if out == "" {
				return errors.New("say where to write the project, with --out DIR")
			}
			if err := export.Writable(out, bundle.Translated); err != nil {
				return err
			}
			options.Inspect = sparingInputs(out)
			result, err := verify.Translate(command.Context(), paths, options)
			if err != nil {
				return err
			}
			return deliverTranslation(command.Context(), result, out)
		},
	}
	inputFlags(command, &options)
	theoriesFlag(command, &options)
	command.Flags().StringVar(&out, "out", "", "write the project to `DIR`")
	return command
}

func deliverTranslation(ctx context.Context, result *verify.Result, out string) error {
	if err := export.Write(out, bundle.Translated, result.Library, result.Modules()); err != nil {
		return err
	}
	if err := export.AddCompiled(ctx, out, result.Library); err != nil {
		return err
	}
	leftOut := slices.DeleteFunc(slices.Clone(result.Kernels), func(k *verify.Kernel) bool { return k.Module.Module != "" })
	if err := report.Text(os.Stdout, &verify.Result{Kernels: leftOut}, report.Options{Coloured: isColoured("auto")}); err != nil {
		return err
	}
	for _, k := range result.Kernels {
		if k.Module.Module != "" {
			fmt.Printf("`%s` is in %s, and its proofs go in %s\n", report.OneLine(k.Name), k.Module.Path(out), export.DraftPath(k.Module, out))
			for _, warning := range k.Warnings {
				result.Warnings = append(result.Warnings, warning.String())
			}
		}
	}
	for _, n := range result.NotBuilt {
		fmt.Println(report.OneLine(n.String()))
	}
	complain(result)
	switch {
	case result.HasErrors():
		return statusBadInput
	case len(leftOut) > 0:
		return statusOpen
	default:
		return nil
	}
}
