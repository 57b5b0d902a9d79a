package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/driver/trace"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

type tracing struct {
	options                  verify.Options
	call                     trace.Call
	turn                     int
	format, report, property string
}

func traceCommand() *cobra.Command {
	var t tracing
	command := &cobra.Command{
		Use:   "trace PATH",
		Short: "Run one launch of a kernel, and list its MIR events and their PTX images",
		Long: `Run a kernel on given arguments, or replay a witness from a JSON report. Print each
access, fence and meeting with its PTX image, what each read reads from, the order
of the writes, and the final buffers. A run stops at its first fault.`,
		Example: `  cuq trace saxpy.rs --block 2 --arg a=2 --arg 'x=[1, 2]' --arg 'y=[0; 2]' --arg n=2
  cuq verify --format json > report.json; cuq trace . --witness report.json
  cuq trace . --witness report.json --format dot | dot -Tsvg > race.svg`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			write := trace.Formats[t.format]
			if write == nil {
				return fmt.Errorf("--format %q is none of text, json and dot", t.format)
			}
			obtain := t.run
			if t.report != "" {
				obtain = t.replay
			}
			result, err := obtain(command.Context(), paths[0])
			if err != nil {
				return err
			}
			return write(os.Stdout, result)
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&t.call.Arguments, "arg", nil, "a parameter, as `NAME=VALUE`, NAME=[A, B] or NAME=[VALUE; COUNT] (repeatable)")
	flags.Int64SliceVar(&t.call.Grid, "grid", []int64{1}, "the number of blocks, as `X[,Y[,Z]]`")
	flags.Int64SliceVar(&t.call.Block, "block", []int64{1}, "the number of threads in a block, as `X[,Y[,Z]]`")
	flags.Int64Var(&t.call.DynamicShared, "dynamic-shared", 0, "the `BYTES` of dynamic shared memory")
	flags.IntVar(&t.turn, "turn", 0, "switch threads after `N` steps, and not only when one waits")
	flags.StringVar(&t.report, "witness", "", "replay a witness from this JSON `REPORT` of cuq verify")
	flags.StringVar(&t.property, "property", "", "replay the witness against this `NAME`, and not the first")
	flags.StringVar(&t.options.PTX, "ptx", "", "take emitted code from `FILE`, in place of the release build's")
	flags.StringVar(&t.format, "format", "text", "the `FORMAT`: text, json or dot")
	inputFlags(command, &t.options)
	for _, name := range []string{"arg", "grid", "block", "dynamic-shared", "turn"} {
		command.MarkFlagsMutuallyExclusive("witness", name)
	}
	return command
}

func (t *tracing) run(ctx context.Context, path string) (*trace.Trace, error) {
	lowered, err := verify.Lower(ctx, path, t.options)
	if err != nil {
		return nil, err
	}
	k := lowered.Kernel
	launch, err := t.call.Launch(k)
	if err != nil {
		return nil, err
	}
	for _, clause := range refute.Broken(ctx, k, launch) {
		fmt.Fprintf(os.Stderr, "warning: this launch is outside the contract, which says `%s`\n", clause)
	}
	return trace.Run(ctx, k, launch, t.turn)
}

// savedReport is the part of a JSON report that holds witnesses.
type savedReport struct {
	Kernels []struct {
		Name       string
		Properties []struct {
			Name    string
			Witness *verify.Witness
		}
	}
}

func (t *tracing) replay(ctx context.Context, path string) (*trace.Trace, error) {
	text, err := os.ReadFile(t.report)
	if err != nil {
		return nil, err
	}
	var report savedReport
	if err := json.Unmarshal([]byte(textfile.Decode(text)), &report); err != nil {
		return nil, fmt.Errorf("%s is not a report from `cuq verify --format json`: %w", t.report, err)
	}
	var lowered *lower.Result
	if len(t.options.Kernels) > 0 {
		if lowered, err = verify.Lower(ctx, path, t.options); err != nil {
			return nil, err
		}
	}
	for _, saved := range report.Kernels {
		for _, p := range saved.Properties {
			if p.Witness == nil || cmp.Or(t.property, p.Name) != p.Name || lowered != nil && lowered.Kernel.Name != saved.Name {
				continue
			}
			if lowered == nil || p.Witness.Emitted != "" {
				t.options.Kernels, t.options.Emitted = []string{saved.Name}, t.options.Emitted || p.Witness.Emitted != ""
				if lowered, err = verify.Lower(ctx, path, t.options); err != nil {
					return nil, err
				}
			}
			return replayWitness(ctx, lowered, cmp.Or(p.Witness.Emitted, p.Name), p.Witness)
		}
	}
	return nil, fmt.Errorf("%s has no witness for that kernel and property", t.report)
}

func replayWitness(ctx context.Context, lowered *lower.Result, property string, saved *verify.Witness) (*trace.Trace, error) {
	k, err := saved.KernelIn(lowered)
	if err != nil {
		return nil, err
	}
	if saved.Call > 0 {
		property = kernel.Race.String()
		fmt.Fprintf(os.Stderr, "note: in this run, no barrier of the call orders what goes through %s, and all other accesses count as atomic\n",
			lowered.SynchronisingCalls[saved.Call-1].References)
	}
	fault := slices.IndexFunc(kernel.Properties, func(p kernel.Property) bool { return p.String() == property })
	witness, err := saved.Runnable(kernel.Properties[max(fault, 0)])
	switch {
	case err != nil:
		return nil, err
	case saved.Hang != nil:
		lap, stuck := saved.Hang.Runnable()
		return trace.ReplayHang(ctx, k, witness, lap, stuck)
	case fault < 0:
		return trace.ReplayEnding(ctx, k, witness)
	default:
		return trace.Replay(ctx, k, witness)
	}
}
