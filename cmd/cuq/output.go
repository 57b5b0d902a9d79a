package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/report"
	"github.com/cuq-verifier/cuq/internal/verify"
)

// output holds the flags that say how to report, which verify and merge share.
type output struct {
	format, colour string
	reports        []string
	quiet, verbose bool
	// destinations starts with standard output. It is set by validate.
	destinations []destination
}

type destination struct {
	report.Format
	file string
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
	o.destinations = []destination{{Format: report.Formats[format]}}
	for _, text := range o.reports {
		to, err := parseDestination(text)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(o.destinations, func(other destination) bool { return other.file == to.file }) {
			return fmt.Errorf("--report names %s twice", to.file)
		}
		o.destinations = append(o.destinations, to)
	}
	return nil
}

func parseDestination(text string) (destination, error) {
	name, file, named := strings.Cut(text, "=")
	format := slices.Index(formatNames(), name)
	if !named || format < 0 {
		file = text
		format = slices.IndexFunc(report.Formats, func(f report.Format) bool { return f.Extension != "" && f.Extension == filepath.Ext(text) })
	}
	if format < 0 || file == "" {
		return destination{}, fmt.Errorf("--report %q is not FORMAT=FILE, with a format among %s", text, strings.Join(formatNames(), ", "))
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return destination{}, fmt.Errorf("--report %q names a folder; give it a file", text)
	}
	return destination{report.Formats[format], filepath.Clean(file)}, nil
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

func (d destination) write(result *verify.Result, options report.Options) error {
	if d.file == "" {
		return d.Write(os.Stdout, result, options)
	}
	var text bytes.Buffer
	if err := d.Write(&text, result, options); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(d.file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(d.file, text.Bytes(), 0o644)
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
	case result.Gate() == verify.Refuted:
		return statusRefuted
	case result.Gate() != verify.Proved:
		return statusOpen
	default:
		return nil
	}
}
