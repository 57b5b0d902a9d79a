package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/driver/export"
	"github.com/cuq-verifier/cuq/internal/driver/suggest"
	"github.com/cuq-verifier/cuq/internal/driver/upkeep"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
)

const defaultTimeout = 2 * time.Minute

// verification holds the flags of verify.
type verification struct {
	options verify.Options
	output
	shard, out string
	watching   bool
}

func verifyCommand() *cobra.Command {
	v := verification{options: verify.Options{Suggest: suggest.Suggest}}
	command := &cobra.Command{
		Use:   "verify [PATH...]",
		Short: "Prove or refute every kernel under PATH",
		Long: `Prove or refute every kernel under PATH: a crate or workspace folder (default .),
a Cargo.toml, a .rs file, a .mir file, a mir_dump folder, or a .cu or .ptx file.

Like cargo check, it runs a crate's build scripts and procedural macros. Coq runs the
files in its proofs/ folder. Verify only code that you would build.

Exit status: 0 all proved, or as cuq.toml expects; 1 something refuted; 2 a wrong call
or bad input; 3 nothing refuted, but something unknown or unsupported.`,
		Example: `  cuq verify
  cuq verify --watch
  cuq verify shift.rs --property race
  cuq verify --kernel 'reduce_*' --format json --out bundle
  cuq verify --format github --report cuq.sarif --report cuq.html
  cuq verify --shard 2/3 --report shard-2.json`,
		PreRunE: func(_ *cobra.Command, paths []string) error {
			return v.claim(append([]string{v.options.PTX}, paths...))
		},
		RunE: func(command *cobra.Command, paths []string) (err error) {
			if command.Flags().Changed("shard") {
				if v.options.Shard, err = verify.ParseShare(v.shard); err != nil {
					return err
				}
			}
			if len(paths) == 0 {
				paths = []string{"."}
			}
			if err := cmp.Or(v.validate(), v.checkOut()); err != nil {
				return err
			}
			if v.watching {
				return v.watch(command.Context(), paths)
			}
			v.options.Inspect = sparingInputs(v.out, v.destinations...)
			return v.run(command.Context(), paths)
		},
	}
	inputFlags(command, &v.options)
	flags := command.Flags()
	flags.StringSliceVar(&v.options.Properties, "property", nil, "check only this `NAME`: race, barrier, memory, panic, ensures, termination, resources, ptx, launch or all (repeatable)")
	flags.StringVar(&v.options.PTX, "ptx", "", "check the PTX in `FILE` against the kernels' source, or with --emitted verify it")
	flags.StringVar(&v.shard, "shard", "", "take only share `I/N` of the kernels, counting from 1; cuq merge joins the reports")
	flags.BoolVar(&v.options.NoCache, "no-cache", false, "neither use nor store verdicts in the cache")
	flags.StringVar(&v.out, "out", "", "write the theorems to `DIR`, as a bundle for cuq check")
	flags.BoolVarP(&v.watching, "watch", "w", false, "verify again after each edit, until interrupted")
	theoriesFlag(command, &v.options)
	v.addFlags(command)
	complete(command, "property", append(verify.PropertyNames(), "all")...)
	return command
}

func (v *verification) checkOut() error {
	if v.out == "" {
		return nil
	}
	return export.Writable(v.out, bundle.Verified)
}

func (v *verification) run(ctx context.Context, paths []string) error {
	meter, stop := startMeter(v.quiet)
	v.options.Progress, v.options.Watch = meter.step, func(news verify.Update) {
		if ctx.Err() == nil { // a kernel that is cut off is not unknown
			meter.watch(news)
		}
	}
	result, err := v.result(ctx, paths)
	stop()
	if err != nil {
		return err
	}
	// The bundle comes first, since its folder has to be empty and a report may be meant for it.
	if v.out != "" {
		if err = export.Write(v.out, bundle.Verified, result.Library, result.Modules()); err == nil {
			next := "`cuq check %s` checks it again"
			if len(result.Library.Changes()) > 0 {
				next = "`make -C %s` builds it, and `cuq check` refuses its modified theories"
			}
			meter.step("wrote the bundle; " + fmt.Sprintf(next, v.out))
		}
	}
	return cmp.Or(err, v.write(result), gate(result))
}

func (v *verification) result(ctx context.Context, paths []string) (*verify.Result, error) {
	if v.out == "" && !v.watching {
		v.options.LastRun = verify.OpenLastRun(paths, v.options)
	}
	if result, err := v.options.LastRun.Recall(v.options); result != nil || err != nil {
		return result, err
	}
	// A watch holds the cache only while it works, so that it can be trimmed and cleaned in between.
	release, err := upkeep.Use(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	return verify.Run(ctx, paths, v.options)
}

func theoriesFlag(command *cobra.Command, options *verify.Options) {
	command.Flags().StringVar(&options.Theories, "theories", "", "use the modified copy of cuq's Coq library in `DIR`")
}

// inputFlags adds the flags that say which kernels to read, and how.
func inputFlags(command *cobra.Command, options *verify.Options) {
	options.Progress = progress
	flags := command.Flags()
	flags.StringArrayVar(&options.Kernels, "kernel", nil, "take only the kernel with this `NAME`, suffix or glob (repeatable)")
	flags.BoolVar(&options.Emitted, "emitted", false, "take the PTX that the compiler emits for a Rust kernel, in place of its MIR")
	flags.StringArrayVarP(&options.Build.Packages, "package", "p", nil, "the workspace's package with this `NAME` (repeatable)")
	buildFlags(command, options)
}

// buildFlags adds those of the input flags that select no kernel.
func buildFlags(command *cobra.Command, options *verify.Options) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&options.Strict, "strict", false, "assume nothing about the launch's sizes beyond the hardware's limits")
	flags.StringSliceVarP(&options.Build.Features, "features", "F", nil, "turn these cargo `FEATURES` on")
	flags.BoolVar(&options.Build.AllFeatures, "all-features", false, "turn all cargo features on")
	flags.BoolVar(&options.Build.NoDefaultFeatures, "no-default-features", false, "leave the default cargo features off")
	flags.BoolVar(&options.Build.IgnoreLockfile, "ignore-lockfile", false, "prefer the versions of dependencies that are built already to those of Cargo.lock")
	flags.StringVar(&options.Build.Toolchain, "toolchain", "", "build with this rustup `TOOLCHAIN`")
	flags.StringVar(&options.Build.Arch, "arch", "", "the GPU `ARCHITECTURE` to compile for (default: the crate's own, or sm_70)")
	flags.IntVarP(&options.Jobs, "jobs", "j", runtime.NumCPU(), "work on `N` kernels at a time")
	flags.DurationVar(&options.Timeout, "timeout", defaultTimeout, "give each kernel this `DURATION`, such as 30s or 5m")
}
