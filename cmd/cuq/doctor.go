package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/driver/upkeep"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/internal/trusted/cuda"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

func doctorCommand() *cobra.Command {
	var options rustc.Options
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say which tools are found, which are missing, and how to install each",
		Example: `  cuq doctor
  cuq doctor --toolchain nightly`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			tools := append(slices.Concat(rustTools(ctx, options), coqTools(ctx)),
				onPath(verify.Solver, "optional: without it, some faults stay unknown", verify.SolverInstallHint),
				cudaCompiler(), cacheFolder())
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

func onPath(name, purpose, install string) tool {
	path, err := exec.LookPath(name)
	if err != nil {
		return tool{Name: name, Detail: purpose, Install: install}
	}
	return tool{Name: name, Found: true, Detail: path}
}

func cudaCompiler() tool {
	path, err := cuda.Find()
	if err != nil {
		return tool{Name: "nvcc", Detail: "optional: it compiles .cu files", Install: cuda.InstallHint}
	}
	return tool{Name: "nvcc", Found: true, Detail: path}
}

func coqTools(ctx context.Context) []tool {
	toolchain, err := coq.Find(ctx)
	if err != nil {
		if missing, ok := errors.AsType[*coq.Missing](err); ok {
			err = missing.Reason
		}
		return []tool{{Name: coq.Compiler, Detail: strings.Join(strings.Fields(err.Error()), " "), Install: coq.InstallHint}}
	}
	version := strings.Fields(toolchain.Release())
	tools := []tool{{Name: coq.Compiler, Found: true, Detail: fmt.Sprintf("%s (%s)", version[len(version)-1], toolchain.Path)}}
	for _, other := range []struct{ name, purpose string }{
		{coq.Scanner, "needed to compile cuq's Coq library"}, {coq.Checker, "needed by `cuq check`"},
	} {
		tool := onPath(toolchain.Command(other.name)[0], other.purpose, coq.InstallHint)
		tool.Name = other.name
		tools = append(tools, tool)
	}
	return tools
}

func cacheFolder() tool {
	dir, err := cache.Dir()
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return tool{Name: "cache", Detail: err.Error(), Install: "set CUQ_CACHE to a writable folder"}
	}
	return tool{Name: "cache", Found: true, Detail: fmt.Sprintf("%s (%s)", dir, sizeText(upkeep.Size(dir)))}
}

// tool is the state of something that cuq needs.
type tool struct {
	Name    string
	Found   bool
	Detail  string // its version or place, or why it is missing
	Install string // the command that installs it
}

// rustTools reports on the tools that compile Rust. It builds nothing.
func rustTools(ctx context.Context, opts rustc.Options) []tool {
	compiler := tool{Name: "rustc", Install: rustc.InstallRust}
	cargo := tool{Name: "cargo", Detail: "needs rustc", Install: rustc.InstallRust}
	core := tool{Name: "core for " + rustc.Target, Detail: "needs rustc", Install: rustc.InstallSource}
	t, err := rustc.FindToolchain(ctx, "", opts)
	if err != nil {
		compiler.Detail = err.Error()
		return []tool{compiler, cargo, core}
	}
	compiler.Found, compiler.Detail = true, t.Release()
	cargo.Detail, err = t.Cargo()
	if cargo.Found = err == nil; err != nil {
		cargo.Detail = err.Error()
	}
	switch {
	case t.HasTarget():
		core.Found, core.Detail = true, "installed in "+t.Home
	case t.HasSource():
		core.Found, core.Detail = true, "built on first use from "+t.Library
	default:
		core.Detail = "neither the target nor rust-src is installed"
	}
	return []tool{compiler, cargo, core}
}
