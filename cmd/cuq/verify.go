package main

import (
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/bundle"
	"github.com/cuq-verifier/cuq/internal/report"
	"github.com/cuq-verifier/cuq/internal/verify"
)

const defaultTimeout = 2 * time.Minute

var formats = map[string]func(*verify.Result) error{
	"text": func(result *verify.Result) error { return report.Text(os.Stdout, result, !color.NoColor) },
	"json": func(result *verify.Result) error { return report.JSON(os.Stdout, result) },
}

func verifyCommand() *cobra.Command {
	var options verify.Options
	var format, out string
	command := &cobra.Command{
		Use:   "verify [PATH...]",
		Short: "Prove or refute every kernel under PATH",
		Long: `Prove or refute every kernel under PATH: a crate or workspace folder (default .),
a Cargo.toml, a .rs file, a .mir file or a mir_dump folder.

Exit status: 0 all proved; 1 something refuted; 2 a wrong call or bad input;
3 nothing refuted, but something unknown or unsupported.`,
		Example: `  cuq verify
  cuq verify shift.rs --property race
  cuq verify --kernel 'reduce_*' --format json --out bundle`,
		RunE: func(command *cobra.Command, paths []string) error {
			if formats[format] == nil {
				return fmt.Errorf("--format %q is neither text nor json", format)
			}
			if out != "" {
				if err := bundle.Writable(out); err != nil {
					return err
				}
			}
			if len(paths) == 0 {
				paths = []string{"."}
			}
			result, err := verify.Run(command.Context(), paths, options)
			if err != nil {
				return err
			}
			return deliver(result, format, out)
		},
	}
	inputFlags(command, &options)
	flags := command.Flags()
	flags.StringSliceVar(&options.Properties, "property", nil, "check only this `NAME`: race, barrier, memory, panic, ensures, ptx or all (repeatable)")
	flags.StringVar(&format, "format", "text", "the report's `FORMAT`: text or json")
	flags.StringVar(&out, "out", "", "write the theorems to `DIR`, as a bundle for cuq check")
	flags.Bool("no-cache", false, "ignore stored verdicts (this version stores none)")
	return command
}

// inputFlags adds the flags that say which kernels to read, and how.
func inputFlags(command *cobra.Command, options *verify.Options) {
	options.Progress = progress
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&options.Kernels, "kernel", nil, "take only the kernel with this `NAME`, suffix or glob (repeatable)")
	flags.BoolVar(&options.Strict, "strict", false, "assume nothing about the launch's sizes beyond the hardware's limits")
	flags.StringArrayVarP(&options.Build.Packages, "package", "p", nil, "the workspace's package with this `NAME` (repeatable)")
	flags.StringSliceVarP(&options.Build.Features, "features", "F", nil, "turn these cargo `FEATURES` on")
	flags.BoolVar(&options.Build.AllFeatures, "all-features", false, "turn all cargo features on")
	flags.BoolVar(&options.Build.NoDefaultFeatures, "no-default-features", false, "leave the default cargo features off")
	flags.StringVar(&options.Build.Toolchain, "toolchain", "", "build with this rustup `TOOLCHAIN`")
	flags.StringVar(&options.Build.Arch, "arch", "sm_70", "the GPU `ARCHITECTURE` to compile for")
	flags.IntVarP(&options.Jobs, "jobs", "j", runtime.NumCPU(), "work on `N` kernels at a time")
	flags.DurationVar(&options.Timeout, "timeout", defaultTimeout, "give each kernel this `DURATION`, such as 30s or 5m")
}

func deliver(result *verify.Result, format, out string) error {
	if err := formats[format](result); err != nil {
		return err
	}
	if format != "text" {
		for _, k := range result.Kernels {
			if k.Error != nil {
				fmt.Fprintln(os.Stderr, "error:", k.Error)
			}
		}
	}
	complain(result)
	if out != "" {
		if err := bundle.Write(out, bundle.Verified, result.Modules()); err != nil {
			return err
		}
		progress(fmt.Sprintf("wrote the bundle; `cuq check %s` checks it again", out))
	}
	switch {
	case result.HasErrors():
		return statusBadInput
	case result.Verdict() == verify.Refuted:
		return statusRefuted
	case result.Verdict() != verify.Proved:
		return statusOpen
	default:
		return nil
	}
}

// complain prints what concerns the run and not one kernel.
func complain(result *verify.Result) {
	for _, warning := range result.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	for _, message := range result.Errors {
		fmt.Fprintln(os.Stderr, "error:", message)
	}
}
