package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
)

func mergeCommand() *cobra.Command {
	var to output
	command := &cobra.Command{
		Use:   "merge REPORT...",
		Short: "Join the JSON reports of a run's shards",
		Long: `Join the JSON reports of cuq verify --shard into the report of the whole run. It is an
error if a shard is missing, repeated, or of another run. Reports that are no shards are
joined as they come, so this also turns one JSON report into any other format.

Exit status: that of cuq verify for the joined report, or 2 if it cannot be made.`,
		Example: `  cuq merge shard-*.json
  cuq merge shard-*.json --format github --report cuq.html`,
		Args: func(command *cobra.Command, files []string) error {
			return cmp.Or(to.claim(files), cobra.MinimumNArgs(1)(command, files))
		},
		RunE: func(_ *cobra.Command, files []string) error {
			if err := to.validate(); err != nil {
				return err
			}
			result, err := merge(files)
			if err != nil {
				return err
			}
			if err := to.write(result); err != nil {
				return err
			}
			return gate(result)
		},
	}
	to.addFlags(command)
	return command
}

func merge(files []string) (*verify.Result, error) {
	var parts []verify.Part
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		result, err := report.ReadJSON(text)
		if err != nil {
			return nil, fmt.Errorf("%s is no report of `cuq verify --format json`: %w", file, err)
		}
		parts = append(parts, verify.Part{File: file, Result: result})
	}
	return verify.Merge(parts)
}
