package cuda

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/emitted"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/process"
	"github.com/cuq-verifier/cuq/ptx"
)

const (
	// Setting names the compiler, if it is not the one on PATH.
	Setting = "CUQ_NVCC"
	// InstallHint says how to get the compiler without the toolkit.
	InstallHint = "pip install --no-deps --target DIR nvidia-cuda-nvcc nvidia-nvvm nvidia-cuda-crt nvidia-cuda-runtime nvidia-cuda-cccl, " +
		"then set " + Setting + "=DIR/nvidia/cu13/bin/nvcc; it needs g++"

	// quotedLines is how much of a failed compilation's output is shown.
	quotedLines = 30
)

// Find returns the path of the compiler.
func Find() (string, error) {
	if named := os.Getenv(Setting); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("%s names %s, which cannot be run", Setting, named)
		}
		return filepath.Abs(path)
	}
	path, err := exec.LookPath("nvcc")
	if err != nil {
		return "", errors.New("nvcc is not on PATH; install the CUDA toolkit, or: " + InstallHint)
	}
	return path, nil
}

// options say how a file is compiled.
type options struct {
	// Dir is where the compiler runs, so that Flags can name folders from there.
	Dir   string
	Flags []string
	// Arch is such as sm_80. Without it, the flags or the compiler choose.
	Arch string
}

func (o options) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(o.Dir, path)
}

// unit is a compiled file.
type unit struct {
	Module  *emitted.Module
	Kernels []declaration
	// Unbuilt lists the kernels that the source defines, and the compiler left out.
	Unbuilt []Unbuilt
	// Files are those of the user's that the code comes from.
	Files []string
	// Sources have the comments of those that hold a kernel or a clause.
	Sources map[string]*contract.Source
}

// declaration is an entry of the PTX, as its source declares it.
type declaration struct {
	// Name is the symbol if another kernel has the Written name too.
	Name, Written string
	Span          kernel.Span
	Function      *ptx.Function
	Parameters    []emitted.Parameter
	// Constants are the numbers that its template is given.
	Constants  map[string]*big.Int
	Variables  map[string]emitted.Variable
	IsConstant func(symbol string) bool
	// Contract holds the clauses of its comments.
	Contract *contract.Contract
}

// compile compiles a file twice: once as it ships, and once with the debug information that names its parameters.
func compile(ctx context.Context, file string, how options) (*unit, error) {
	compiler, err := Find()
	if err != nil {
		return nil, err
	}
	var u unit
	var described *ptx.Module
	group, ctx := errgroup.WithContext(ctx)
	name := strings.TrimSuffix(filepath.Base(file), ".cu") + ".cu.ptx"
	group.Go(func() error {
		text, included, err := run(ctx, compiler, file, how, "-lineinfo")
		if u.Files = included; err == nil {
			u.Module, err = emitted.ReadModule(name, text)
		}
		return err
	})
	group.Go(func() error {
		text, _, err := run(ctx, compiler, file, how, "-G")
		if err == nil {
			described, err = ptx.ParseModule(name, withoutCode(text))
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, module := range []*ptx.Module{u.Module.Module, described} {
		for number, path := range module.Files {
			module.Files[number] = how.resolve(path)
		}
	}
	if u.Kernels, err = describe(u.Module.Module, described); err != nil {
		return nil, fmt.Errorf("reading the debug information of %s: %w", file, err)
	}
	own := lists.Filter(slices.AppendSeq(slices.AppendSeq(u.Files, maps.Values(u.Module.Files)), maps.Values(described.Files)), isReadable)
	u.Files = slices.Compact(slices.Sorted(slices.Values(append(own, file))))
	return &u, u.readContracts(file)
}

// withoutCode keeps a module's first line and its last directives, since code for a debugger is long.
func withoutCode(text []byte) []byte {
	start := bytes.Index(text, []byte("\n\t.file\t"))
	if start < 0 {
		return text
	}
	return append([]byte(".version 0"), text[start:]...)
}

// pathInRule matches a path in a rule for make.
var pathInRule = regexp.MustCompile(`(?:\\ |[^\s\\])+`)

// run returns the PTX, and the files that the compiler has read.
func run(ctx context.Context, compiler, file string, how options, debug string) (code []byte, read []string, err error) {
	scratch, err := os.MkdirTemp("", "cuq-nvcc-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	out, rule := filepath.Join(scratch, "out.ptx"), filepath.Join(scratch, "out.d")
	arguments := slices.Concat(how.Flags, []string{"-ptx", debug, "-MMD", "-MT", "code", "-MF", rule, "-o", out, file})
	if how.Arch != "" {
		arguments = append(arguments, "-arch="+how.Arch)
	}
	command := process.Command(ctx, compiler, arguments...)
	command.Dir, command.Env = how.Dir, append(os.Environ(), "TMPDIR="+scratch)
	if output, err := command.CombinedOutput(); err != nil {
		lines := strings.Split(strings.TrimSpace(cmp.Or(string(output), err.Error())), "\n")
		return nil, nil, fmt.Errorf("nvcc cannot compile %s:\n%s", file, strings.Join(lines[:min(len(lines), quotedLines)], "\n"))
	}
	dependencies, _ := os.ReadFile(rule) // no verdict rests on them
	_, paths, _ := strings.Cut(string(dependencies), ":")
	for _, path := range pathInRule.FindAllString(paths, -1) {
		read = append(read, how.resolve(strings.ReplaceAll(path, `\ `, " ")))
	}
	code, err = os.ReadFile(out)
	return code, read, err
}

var systemHeader = regexp.MustCompile(`^/usr/(include|lib)/`)

// isLibraryHeader reports whether a file is the system's, or lies in CUDA's folder of headers.
func isLibraryHeader(file string) bool {
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cuda_runtime.h")); err == nil {
			return true
		}
	}
	return systemHeader.MatchString(file)
}
