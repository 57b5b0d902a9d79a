package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// output holds the flags that say how to report, which verify and merge share.
type output struct {
	format, colour string
	reports        []string
	quiet, verbose bool
	// destinations gets the files from claim, and then standard output in front from validate.
	destinations []destination
}

var colourChoices = []string{"auto", "always", "never"}

func formatNames() []string {
	var names []string
	for _, format := range report.Formats {
		names = append(names, format.Name)
	}
	return names
}

func (o *output) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.format, "format", "text", "the `FORMAT` of standard output: "+strings.Join(formatNames(), ", "))
	flags.StringArrayVar(&o.reports, "report", nil, "also write a report to `[FORMAT=]FILE`, in the format of its extension unless one is given (repeatable)")
	flags.StringVar(&o.colour, "color", "auto", "`WHEN` to colour text: auto, always or never")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "show no progress, proofs or expected verdicts")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "show every open obligation, and the steps of each witness")
	command.SetFlagErrorFunc(claimDespite)
	complete(command, "format", formatNames()...)
	complete(command, "color", colourChoices...)
}

func complete(command *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// validate finds a mistake in the flags before any slow work.
func (o *output) validate() error {
	format := slices.Index(formatNames(), o.format)
	switch {
	case format < 0:
		return fmt.Errorf("--format %q is none of %s", o.format, strings.Join(formatNames(), ", "))
	case !slices.Contains(colourChoices, o.colour):
		return fmt.Errorf("--color %q is none of %s", o.colour, strings.Join(colourChoices, ", "))
	case o.quiet && o.verbose:
		return fmt.Errorf("give either --quiet or --verbose")
	}
	o.destinations = slices.Insert(o.destinations, 0, destination{Format: report.Formats[format]})
	return nil
}

// claim removes the earlier reports in the files that the flags name, unless they are inputs. It
// comes before all else that can fail.
func (o *output) claim(inputs []string) (failure error) {
	for _, text := range o.reports {
		to, err := parseDestination(text)
		if err == nil {
			err = to.spare(inputs)
		}
		if err == nil && !to.isStream() && slices.ContainsFunc(o.destinations, func(other destination) bool { return other.target == to.target }) {
			err = fmt.Errorf("--report names %s twice", to.file)
		}
		if err == nil {
			o.destinations, err = append(o.destinations, to), to.withdraw()
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

// claimDespite is [output.claim] for a call whose flags cannot all be parsed. It returns the mistake in them.
func claimDespite(command *cobra.Command, mistake error) error {
	var o output
	flags := pflag.NewFlagSet(command.Name(), pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringArrayVar(&o.reports, "report", nil, "")
	_ = flags.Parse(os.Args[1:]) // the call fails either way
	// Any argument may be meant as an input, so one that names a report keeps it.
	inputs := slices.Clone(os.Args[1:])
	for i := 1; i < len(inputs); i++ {
		if inputs[i-1] == "--report" {
			inputs[i] = ""
		}
	}
	_ = o.claim(inputs)
	return command.Root().FlagErrorFunc()(command, mistake)
}

func (o *output) detail() report.Detail {
	switch {
	case o.quiet:
		return report.Quiet
	case o.verbose:
		return report.Verbose
	default:
		return report.Normal
	}
}

// write delivers the report to every destination, even if one of them fails.
func (o *output) write(result *verify.Result) (failure error) {
	for _, to := range o.destinations {
		options := report.Options{Detail: o.detail(), Version: version(), Coloured: to.file == "" && isColoured(o.colour)}
		if err := to.write(result, options); err != nil && failure == nil {
			failure = fmt.Errorf("cannot write the %s report: %w", to.Name, err)
		}
	}
	if o.format != "text" {
		for _, k := range result.Kernels {
			if k.Error != nil {
				tell("error", k.Error.String())
			}
		}
	}
	complain(result)
	if o.format != "text" && o.format != "github" && !o.quiet {
		progress(report.Summary(result))
	}
	return failure
}

// complain prints what concerns the run and not one kernel.
func complain(result *verify.Result) {
	for _, warning := range result.Warnings {
		tell("warning", warning)
	}
	for _, message := range result.Errors {
		tell("error", message)
	}
}

// gate is the exit status for a result, as an error.
func gate(result *verify.Result) error {
	switch {
	case result.HasErrors():
		return statusBadInput
	case result.Gate() == judge.Refuted:
		return statusRefuted
	case result.Gate() != judge.Proved:
		return statusOpen
	default:
		return nil
	}
}
