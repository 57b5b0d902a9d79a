package coq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/process"
)

// InstallHint says how to get Coq.
const InstallHint = "sudo apt-get install coq (Debian, Ubuntu), or opam install coq"

// Closed is what `Print Assumptions` says of a theorem that rests on no axiom and no disabled check.
const Closed = "Closed under the global context"

// Audit is the commands that ask what the theorems assume. It asks once, about a tuple, because each
// question costs most of a second.
func Audit(theorems []string) string {
	return fmt.Sprintf("Definition all_theorems := (%s).\nPrint Assumptions all_theorems.\n", strings.Join(append([]string{"tt"}, theorems...), ", "))
}

// IsClosed reports whether a file printed nothing but [Closed].
func IsClosed(output string) bool { return strings.TrimSpace(output) == Closed }

// Setting is the environment variable that chooses a Coq.
const Setting = "CUQ_COQ"

// Coq's tools. Since version 9 they are also commands of one program, rocq.
const (
	Compiler = "coqc"
	Scanner  = "coqdep"
	Checker  = "coqchk"
	rocq     = "rocq"
)

// Toolchain is an installed Coq or Rocq.
type Toolchain struct {
	// Path is where coqc or rocq is.
	Path string
	// Version is Coq's version, then that of the OCaml that built it. Compiled files depend on both.
	Version string
}

// Binding maps a folder to a logical name, as coqc's -Q does.
type Binding struct{ Dir, Name string }

// Rejection is the error of a tool that ran and refused its input.
type Rejection struct{ Tool, Output string }

func (r *Rejection) Error() string { return fmt.Sprintf("%s: %s", r.Tool, r.Output) }

// Find locates Coq: at $CUQ_COQ, which is coqc, rocq or their folder, or else on PATH.
func Find(ctx context.Context) (*Toolchain, error) {
	path, err := locate(os.Getenv(Setting))
	if err != nil {
		return nil, err
	}
	t := &Toolchain{Path: path}
	version, err := t.run(ctx, "", Compiler, "-print-version")
	if err != nil {
		return nil, &Missing{fmt.Errorf("%s does not work (%w)", path, err), "Coq"}
	}
	t.Version = strings.TrimSpace(version)
	if major, minor := t.number(); major == 8 && minor < 16 {
		return nil, fmt.Errorf("%s is %s, and cuq needs 8.16 or later; set %s to a newer one", path, t.Release(), Setting)
	}
	return t, nil
}

// Missing is the error of [Find] that installing Coq would mend.
type Missing struct {
	Reason error
	object string
}

func (m *Missing) Error() string {
	return fmt.Sprintf("%v; install %s with: %s", m.Reason, m.object, InstallHint)
}

func (m *Missing) Unwrap() error { return m.Reason }

func locate(setting string) (string, error) {
	candidates := []string{Compiler, rocq}
	if info, err := os.Stat(setting); err == nil && info.IsDir() {
		candidates = []string{setting + "/" + Compiler, setting + "/" + rocq}
	} else if setting != "" {
		candidates = []string{setting}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	if setting != "" {
		return "", fmt.Errorf("%s is %q, which is neither coqc, rocq nor a folder that holds one", Setting, setting)
	}
	return "", &Missing{errors.New("coqc is not on PATH"), "it"}
}

func (t *Toolchain) number() (major, minor int) {
	_, _ = fmt.Sscanf(t.Version, "%d.%d", &major, &minor) // zero for a version of another form
	return major, minor
}

// Release is the name and the version: "Coq 8.16.1" or "Rocq 9.0.0".
func (t *Toolchain) Release() string {
	version, _, _ := strings.Cut(t.Version, " ")
	if major, _ := t.number(); major >= 9 {
		return "Rocq " + version
	}
	return "Coq " + version
}

// Command is how to run one of the tools. It prefers the one that is installed with the compiler.
func (t *Toolchain) Command(tool string) []string {
	switch {
	case filepath.Base(t.Path) == rocq:
		program, _ := filepath.EvalSymlinks(t.Path) // rocq looks for its checker beside the name that it is called by
		return []string{cmp.Or(program, t.Path), map[string]string{Compiler: "compile", Scanner: "dep", Checker: "check"}[tool]}
	case tool == Compiler:
		return []string{t.Path}
	}
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(t.Path), tool)); err == nil {
		return []string{beside}
	}
	return []string{tool}
}

// Compile runs coqc in dir on a file below it, and returns what the file printed. It fails unless
// coqc also wrote the compiled file.
func (t *Toolchain) Compile(ctx context.Context, dir, file string, bindings ...Binding) (string, error) {
	compiled := filepath.Join(dir, file+"o")
	if err := os.RemoveAll(compiled); err != nil {
		return "", err
	}
	output, err := t.run(ctx, dir, Compiler, append(flags(bindings), "-q", "-noglob", "-w", "-all", file)...)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(compiled); err != nil {
		return "", &Rejection{"coqc", "it reported success but did not compile " + file}
	}
	return output, nil
}

// CompileText writes a module to dir, and compiles it.
func (t *Toolchain) CompileText(ctx context.Context, dir, module, text string, bindings ...Binding) (string, error) {
	if err := os.WriteFile(filepath.Join(dir, module+".v"), []byte(text), 0o644); err != nil {
		return "", err
	}
	return t.Compile(ctx, dir, module+".v", bindings...)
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
	_, err := t.run(ctx, "", Checker, arguments...)
	return err
}

// Dependencies runs coqdep in dir, and maps each file to those of the files that it requires.
func (t *Toolchain) Dependencies(ctx context.Context, dir, name string, files []string) (map[string][]string, error) {
	output, err := t.run(ctx, dir, Scanner, append([]string{"-Q", ".", name}, files...)...)
	if err != nil {
		return nil, err
	}
	source := func(compiled string) string {
		return filepath.ToSlash(filepath.Clean(strings.TrimSuffix(compiled, "o")))
	}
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

// collector sizes OCaml's heaps for short runs. With Coq's own sizes, much of the loading of a library goes into
// touching the minor heap's pages, and into marking a major heap that is still growing.
const collector = "OCAMLRUNPARAM=s=8M,h=64M,o=200"

func (t *Toolchain) run(ctx context.Context, dir, tool string, arguments ...string) (string, error) {
	var stdout, stderr strings.Builder
	line := append(t.Command(tool), arguments...)
	command := process.Command(ctx, line[0], line[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, &stdout, &stderr
	command.Env = append([]string{collector}, command.Environ()...) // the user's own setting comes later, and wins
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
		return "", &Rejection{tool, output}
	default:
		return "", err
	}
}
