package main

import (
	"context"
	"fmt"
	"os/exec"
	"runtime/debug"
	"strings"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/theories"
)

// release is set by `make dist`.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// versions names all that a verdict depends on besides the kernel. CI can key its cache with it.
func versions(ctx context.Context) string {
	rust, prover, solver := "rustc not found", "Coq not found", "z3 not found"
	if tool := rustTools(ctx, rustc.Options{})[0]; tool.Found {
		rust = tool.Detail
	}
	if toolchain, err := coq.Find(ctx); err == nil {
		prover = toolchain.Release()
	}
	if output, err := exec.CommandContext(ctx, verify.Solver, "--version").Output(); err == nil {
		solver, _, _ = strings.Cut(strings.Replace(strings.TrimSpace(string(output)), "Z3 version", "z3", 1), " - ")
	}
	return fmt.Sprintf("cuq version %s\ntheories %s\n%s\n%s\n%s\n", version(), theories.Digest(), rust, prover, solver)
}
