package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/bundle"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/report"
	"github.com/cuq-verifier/cuq/theories"
)

func checkCommand() *cobra.Command {
	var deep bool
	command := &cobra.Command{
		Use:   "check DIR",
		Short: "Check a bundle again, without rustc or a solver",
		Long: `Check a bundle that cuq verify --out wrote. cuq states each theorem itself, against
its own theories, and has coqc and then coqchk check it. No axiom is allowed, and
no stored verdict or library from another machine is used.

Exit status: 0 the bundle is valid, whatever its verdicts; 1 it is rejected;
2 the check could not be made.`,
		Example: `  cuq verify --out bundle; cuq check bundle
  cuq check bundle --deep`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			dir := arguments[0]
			if _, err := os.ReadDir(dir); err != nil {
				return fmt.Errorf("%w; give the folder that `cuq verify --out` wrote", err)
			}
			library, err := theories.BuildOwn(command.Context(), progress)
			if err != nil {
				return err
			}
			kernels, err := bundle.Check(command.Context(), library, dir, deep)
			if _, rejected := errors.AsType[*bundle.Rejected](err); rejected {
				tell("rejected", fmt.Sprintf("%s: %s", dir, err))
				return statusRefuted
			}
			if err != nil {
				return err
			}
			for _, k := range kernels {
				fmt.Printf("%s: %s\n", report.OneLine(k.Name), verdicts(k))
			}
			fmt.Printf("%s is valid: coqc and coqchk accept its theorems, and they rest on no axiom\n", dir)
			return nil
		},
	}
	command.Flags().BoolVar(&deep, "deep", false, "have coqchk also check cuq's theories and Coq's standard library")
	return command
}

func verdicts(k bundle.Kernel) string {
	var parts []string
	for _, p := range kernel.Properties {
		verdict, ok := k.Verdicts[p.String()]
		if !ok {
			verdict = "has no theorem"
		}
		parts = append(parts, p.String()+" "+verdict)
	}
	if verdict, ok := k.Verdicts["ensures"]; ok {
		parts = append(parts, "ensures "+verdict)
	}
	return strings.Join(parts, ", ")
}
