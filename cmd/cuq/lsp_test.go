package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheServersExitStatusSaysWhetherItWasShutDown(t *testing.T) {
	t.Parallel()
	const initialize, shutdown, exit = `"id":1,"method":"initialize","params":{"capabilities":{}}`, `"id":2,"method":"shutdown"`, `"method":"exit"`
	for status, fields := range [][]string{{initialize, shutdown, exit}, {initialize, exit}} {
		var input strings.Builder
		for _, field := range fields {
			message := `{"jsonrpc":"2.0",` + field + "}"
			fmt.Fprintf(&input, "Content-Length: %d\r\n\r\n%s", len(message), message)
		}
		command := exec.CommandContext(t.Context(), "cuq", "lsp", "--stdio")
		command.Stdin = strings.NewReader(input.String())
		output, err := command.Output()
		assert.Equal(t, status, exitStatus(err))
		assert.Regexp(t, fmt.Sprintf(`^(Content-Length: \d+\r\n\r\n\{.*\}){%d}$`, len(fields)-1), string(output))
	}
}
