package main

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

var update = flag.Bool("update", false, "rewrite the reports that the scripts pin")

// TestMain puts this binary on PATH as cuq.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"cuq": main}) }

// nvcc is the path of the tests' own, which is installed if it is missing.
var nvcc = sync.OnceValues(func() (string, error) {
	command := exec.Command("../../scripts/install-nvcc.sh")
	command.Stderr = os.Stderr
	path, err := command.Output()
	return strings.TrimSpace(string(path)), err
})

func TestScripts(t *testing.T) {
	t.Parallel()
	coqtest.Library(t)
	scripts, err := filepath.Abs("../../scripts")
	require.NoError(t, err)
	cacheDir, err := cache.Dir()
	require.NoError(t, err)
	examples, err := filepath.Abs("../../examples")
	require.NoError(t, err)
	released, err := filepath.Abs("../../testdata/released")
	require.NoError(t, err)
	compiler, err := nvcc()
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "edit": edit, "copytree": copyTree, "without": without,
			"freshcache": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Setenv("CUQ_CACHE", freshCache(t)) },
		},
		Setup: func(env *testscript.Env) error {
			for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "CARGO_HOME", "RUST_SRC_PATH"} {
				if value, set := os.LookupEnv(name); set {
					env.Setenv(name, value)
				}
			}
			env.Setenv("CUQ_CACHE", cacheDir)
			env.Setenv("SCRIPTS", scripts)
			env.Setenv("CUQ_NVCC", compiler)
			env.Setenv("EXAMPLES", examples)
			env.Setenv("RELEASED", released)
			env.Setenv("HOSTS", filepath.Join(released, "..", "hosts"))
			return nil
		},
	})
}

// exitStatus is the status behind the error of a command that ran, and else -1.
func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

// exits STATUS COMMAND... runs a command, and wants exactly that status.
func exits(ts *testscript.TestScript, _ bool, arguments []string) {
	if err := ts.Exec(arguments[1], arguments[2:]...); strconv.Itoa(exitStatus(err)) != arguments[0] {
		ts.Fatalf("wanted exit status %s, got %d (%v)", arguments[0], exitStatus(err), err)
	}
}

// edit FILE PATTERN NEW replaces each match, of which there has to be one. In NEW, \n breaks the line.
func edit(ts *testscript.TestScript, _ bool, arguments []string) {
	before := ts.ReadFile(arguments[0])
	after := regexp.MustCompile(arguments[1]).ReplaceAllString(before, strings.ReplaceAll(arguments[2], `\n`, "\n"))
	if after == before {
		ts.Fatalf("the edit changes nothing in %s", arguments[0])
	}
	ts.Check(os.WriteFile(ts.MkAbs(arguments[0]), []byte(after), 0o644))
}

// copytree FROM TO makes TO a fresh copy of a folder.
func copyTree(ts *testscript.TestScript, _ bool, arguments []string) {
	ts.Check(os.RemoveAll(ts.MkAbs(arguments[1])))
	ts.Check(os.CopyFS(ts.MkAbs(arguments[1]), os.DirFS(ts.MkAbs(arguments[0]))))
}

// without TOOL... leaves on PATH only the other tools that cuq runs.
func without(ts *testscript.TestScript, _ bool, hidden []string) {
	dir, err := os.MkdirTemp(ts.Getenv("TMPDIR"), "bin")
	ts.Check(err)
	for _, tool := range []string{"cuq", "rustc", "cargo", "coqc", "coqdep", "coqchk", "z3"} {
		if !slices.Contains(hidden, tool) {
			path, err := exec.LookPath(tool)
			ts.Check(err)
			ts.Check(os.Symlink(path, filepath.Join(dir, tool)))
		}
	}
	ts.Setenv("PATH", dir)
}

// execute runs a command in dir, and returns its exit status with what it printed.
func execute(ctx context.Context, dir string, environment []string, name string, arguments ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	command := exec.CommandContext(ctx, name, arguments...)
	command.Dir, command.Env, command.Stdout, command.Stderr = dir, append(os.Environ(), environment...), &out, &errs
	return exitStatus(command.Run()), out.String(), errs.String()
}
