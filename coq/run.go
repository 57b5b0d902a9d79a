package coq

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// InstallHint says how to get Coq.
const InstallHint = "sudo apt-get install coq (Debian, Ubuntu), or opam install coq"

// Closed is what `Print Assumptions` says of a theorem that rests on no axiom and no disabled check.
const Closed = "Closed under the global context"

// Toolchain is the Coq found on PATH.
type Toolchain struct {
	// Path is where coqc is.
	Path string
	// Version is Coq's version, then that of the OCaml that built it. Compiled files depend on both.
	Version string
}

// Binding maps a folder to a logical name, as coqc's -Q does.
type Binding struct{ Dir, Name string }

// Rejection is the error of a tool that ran and refused its input.
type Rejection struct{ Tool, Output string }

func (r *Rejection) Error() string { return fmt.Sprintf("%s: %s", r.Tool, r.Output) }

// Find locates coqc.
func Find(ctx context.Context) (*Toolchain, error) {
	path, err := exec.LookPath("coqc")
	if err != nil {
		return nil, fmt.Errorf("coqc is not on PATH; install it with: %s", InstallHint)
	}
	version, err := run(ctx, "", path, "-print-version")
	if err != nil {
		return nil, fmt.Errorf("%s does not work (%w); install Coq with: %s", path, err, InstallHint)
	}
	return &Toolchain{Path: path, Version: strings.TrimSpace(version)}, nil
}

// Compile runs coqc in dir on a file below it, and returns what the file printed. It fails unless
// coqc also wrote the compiled file.
func (t *Toolchain) Compile(ctx context.Context, dir, file string, bindings ...Binding) (string, error) {
	compiled := filepath.Join(dir, file+"o")
	if err := os.RemoveAll(compiled); err != nil {
		return "", err
	}
	output, err := run(ctx, dir, t.Path, append(flags(bindings), "-q", "-noglob", "-w", "-all", file)...)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(compiled); err != nil {
		return "", &Rejection{"coqc", "it reported success but did not compile " + file}
	}
	return output, nil
}

// Recheck runs coqchk, Coq's independent checker, on compiled modules. If deep, it also checks
// everything that they require, Coq's standard library included.
func (t *Toolchain) Recheck(ctx context.Context, modules []string, deep bool, bindings ...Binding) error {
	arguments := append(flags(bindings), "-silent", "-bytecode-compiler", "yes")
	for _, module := range modules {
		if !deep {
			arguments = append(arguments, "-norec")
		}
		arguments = append(arguments, module)
	}
	_, err := run(ctx, "", "coqchk", arguments...)
	return err
}

// Dependencies runs coqdep in dir, and maps each file to those of the files that it requires.
func (t *Toolchain) Dependencies(ctx context.Context, dir, name string, files []string) (map[string][]string, error) {
	output, err := run(ctx, dir, "coqdep", append([]string{"-Q", ".", name}, files...)...)
	if err != nil {
		return nil, err
	}
	source := func(compiled string) string { return filepath.ToSlash(filepath.Clean(strings.TrimSuffix(compiled, "o"))) }
	required := map[string][]string{}
	for line := range strings.Lines(output) {
		targets, needs, _ := strings.Cut(line, ":")
		target, _, _ := strings.Cut(targets, " ")
		for _, need := range strings.Fields(needs) {
			if strings.HasSuffix(target, ".vo") && strings.HasSuffix(need, ".vo") && !filepath.IsAbs(need) {
				required[source(target)] = append(required[source(target)], source(need))
			}
		}
	}
	return required, nil
}

func flags(bindings []Binding) []string {
	var arguments []string
	for _, binding := range bindings {
		arguments = append(arguments, "-Q", binding.Dir, binding.Name)
	}
	return arguments
}

func run(ctx context.Context, dir, tool string, arguments ...string) (string, error) {
	var stdout, stderr strings.Builder
	command := exec.CommandContext(ctx, tool, arguments...)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = dir, &stdout, &stderr, time.Second
	err := command.Run()
	var exit *exec.ExitError
	switch {
	case err == nil:
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%s is not on PATH; install it with: %s", tool, InstallHint)
	case errors.As(err, &exit):
		output := strings.TrimSpace(stderr.String() + "\n" + stdout.String())
		if output == "" {
			output = exit.String()
		}
		return "", &Rejection{filepath.Base(tool), output}
	default:
		return "", err
	}
}
