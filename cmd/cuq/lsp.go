package main

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/lsp"
)

// statusNoShutdown is what the protocol asks for.
const statusNoShutdown status = 1

func lspCommand() *cobra.Command {
	var options verify.Options
	command := &cobra.Command{
		Use:   "lsp",
		Short: "Verify kernels in an editor, as a language server",
		Long: `Serve the Language Server Protocol on standard input and output. A file is verified when
it is opened or saved: with its crate, or else alone.

Opening a crate's file runs its build scripts and procedural macros, and Coq runs the files
in its proofs/ folder. Start the server only in folders whose code you would build.`,
		Example: `  cuq lsp
  cuq lsp --features fast --timeout 20s`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := options.Validate(); err != nil {
				return err
			}
			editor := struct {
				io.ReadCloser
				io.Writer
			}{io.NopCloser(os.Stdin), os.Stdout}
			os.Stdout = os.Stderr // anything else that is printed would break the protocol
			options.Coq = verify.KeepCoq(command.Context())
			defer options.Coq.Close()
			err := lsp.Serve(command.Context(), editor, options, version())
			if errors.Is(err, lsp.ErrNoShutdown) {
				return statusNoShutdown
			}
			return err
		},
	}
	buildFlags(command, &options)
	command.Flags().Bool("stdio", true, "use standard input and output, as some editors ask; there is no other way")
	return command
}
