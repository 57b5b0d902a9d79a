package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/cache"
	"github.com/cuq-verifier/cuq/internal/rustc"
	"github.com/cuq-verifier/cuq/internal/verify"
)

func doctorCommand() *cobra.Command {
	var options rustc.Options
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say which tools are found, which are missing, and how to install each",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			tools := append(rustc.Doctor(ctx, options),
				compiler(ctx),
				onPath("coqdep", "needed to compile cuq's Coq library", coq.InstallHint),
				onPath("coqchk", "needed by `cuq check`", coq.InstallHint),
				onPath(verify.Solver, "optional: without it, some faults stay unknown", verify.SolverInstallHint),
				cacheFolder())
			var rows strings.Builder
			for _, tool := range tools {
				if tool.Found {
					fmt.Fprintf(&rows, "found\t%s\t%s\n", tool.Name, tool.Detail)
				} else {
					fmt.Fprintf(&rows, "missing\t%s\t%s\n\t\tto get it: %s\n", tool.Name, tool.Detail, tool.Install)
				}
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			if _, err := table.Write([]byte(rows.String())); err != nil {
				return err
			}
			return table.Flush()
		},
	}
	command.Flags().StringVar(&options.Toolchain, "toolchain", "", "look at this rustup `TOOLCHAIN`")
	return command
}

func onPath(name, purpose, install string) rustc.Tool {
	path, err := exec.LookPath(name)
	if err != nil {
		return rustc.Tool{Name: name, Detail: purpose, Install: install}
	}
	return rustc.Tool{Name: name, Found: true, Detail: path}
}

func compiler(ctx context.Context) rustc.Tool {
	tool := onPath("coqc", "needed for every verdict", coq.InstallHint)
	if !tool.Found {
		return tool
	}
	toolchain, err := coq.Find(ctx)
	if err != nil {
		return rustc.Tool{Name: tool.Name, Detail: tool.Detail + " does not work", Install: coq.InstallHint}
	}
	version, _, _ := strings.Cut(toolchain.Version, " ")
	tool.Detail = fmt.Sprintf("%s (%s)", version, toolchain.Path)
	return tool
}

func cacheFolder() rustc.Tool {
	dir, err := cache.Dir()
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return rustc.Tool{Name: "cache", Detail: err.Error(), Install: "set CUQ_CACHE to a writable folder"}
	}
	return rustc.Tool{Name: "cache", Found: true, Detail: dir}
}
