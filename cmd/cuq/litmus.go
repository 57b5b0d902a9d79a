package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/cuq-verifier/cuq/internal/litmus"
	"github.com/cuq-verifier/cuq/theories"
)

func litmusCommand() *cobra.Command {
	var format string
	command := &cobra.Command{
		Use:   "litmus FILE...",
		Short: "Decide PTX litmus tests against the bundled model",
		Long: `Say whether the exists, ~exists or forall claim of each PTX litmus test is true.
Coq evaluates cuq's model of PTX on the test's candidate executions. If the model
allows one that decides the test, it is shown.

Exit status: 0 every test has an answer or is reported as unsupported;
2 a wrong call, a malformed test, or no Coq.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, files []string) error {
			if format != "text" && format != "json" {
				return fmt.Errorf("--format is text or json, not %q", format)
			}
			results, err := decideLitmus(command.Context(), files)
			if err != nil {
				return err
			}
			if format == "json" {
				encoder := json.NewEncoder(os.Stdout)
				encoder.SetIndent("", "  ")
				encoder.SetEscapeHTML(false)
				return encoder.Encode(map[string]any{"schema": 1, "tests": results})
			}
			for _, result := range results {
				fmt.Print(result)
			}
			return nil
		},
	}
	command.Flags().StringVar(&format, "format", "text", "write the answers as `FORMAT`: text or json")
	return command
}

// decideLitmus reads every file before it starts Coq, so that a malformed one fails at once.
func decideLitmus(ctx context.Context, files []string) ([]*litmus.Result, error) {
	tests, results := make([]*litmus.Test, len(files)), make([]*litmus.Result, len(files))
	for i, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		tests[i], err = litmus.Parse(file, string(text))
		if unsupported, ok := errors.AsType[*litmus.Unsupported](err); ok {
			results[i] = unsupported.Result(file)
		} else if err != nil {
			return nil, err
		}
	}
	library, err := theories.Build(ctx, progress)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for i, test := range tests {
		if test != nil {
			group.Go(func() (err error) {
				results[i], err = litmus.Decide(ctx, library, test)
				return err
			})
		}
	}
	return results, group.Wait()
}
