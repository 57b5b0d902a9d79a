package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/driver/upkeep"
)

func cleanCommand() *cobra.Command {
	var onlyVerdicts bool
	command := &cobra.Command{
		Use:   "clean",
		Short: "Empty the cache",
		Long: `Remove the stored verdicts, the compiled Coq library, the GPU target's core and cargo's
output from the cache. It waits for other runs to end, and removes only what cuq wrote.`,
		Example: `  cuq clean
  cuq clean --verdicts`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			size, err := upkeep.Clean(command.Context(), onlyVerdicts, func() { progress("waiting for other runs to end") })
			if err == nil {
				fmt.Println("removed", sizeText(size))
			}
			return err
		},
	}
	command.Flags().BoolVar(&onlyVerdicts, "verdicts", false, "remove only the stored verdicts")
	return command
}

// usingCache keeps other runs from removing the cache's entries while a command works.
func usingCache(command *cobra.Command) *cobra.Command {
	work := command.RunE
	command.RunE = func(command *cobra.Command, arguments []string) error {
		release, err := upkeep.Use(command.Context())
		if err != nil {
			return err
		}
		defer release()
		return work(command, arguments)
	}
	return command
}

func sizeText(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
