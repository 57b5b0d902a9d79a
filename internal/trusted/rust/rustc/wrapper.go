package rustc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/process"
)

// Cargo runs every rustc through this program. That adds the recipe without
// displacing the user's rustflags, as RUSTFLAGS would.

const (
	wrapperVariable = "CUQ_RUSTC_WRAPPER"
	unitSuffix      = ".cuq.json"
	// unitFormat changes with what the wrapper does and records, which cargo does not track.
	unitFormat = "2"
)

// wrapperConfig is what the wrapper is told, through wrapperVariable.
type wrapperConfig struct {
	Dialect         Dialect
	Target, Sysroot string
	Before, After   []string // flags that the user's override, and flags that override the user's
	Uninlined       []string // the crates whose functions stay calls
	Inherited       []string // the names of the variables that cargo started with
}

// unit records how cargo compiled a crate. It is saved beside the dump.
type unit struct {
	Name           string
	Dir            string
	Invocation     invocation
	Externs        []string // the metadata files of its direct dependencies
	OverflowChecks bool
	UsesProcMacro  bool
}

// RunAsWrapper returns at once unless cargo started this process as its rustc
// wrapper, in which case it compiles and exits. Call it first in main and TestMain.
func RunAsWrapper() {
	config := os.Getenv(wrapperVariable)
	if config == "" || len(os.Args) < 2 || !strings.Contains(os.Args[1], "rustc") && os.Args[1] != os.Getenv("RUSTC") { // a build script may run `cuq guard`
		return
	}
	err := wrap(config, os.Args[1], os.Args[2:])
	var exit *exec.ExitError
	switch {
	case err == nil:
		os.Exit(0)
	case !errors.As(err, &exit):
		fmt.Fprintln(os.Stderr, "cuq:", err)
	}
	os.Exit(1)
}

func wrap(configText, rustc string, args []string) error {
	var config wrapperConfig
	if err := json.Unmarshal([]byte(configText), &config); err != nil {
		return err
	}
	if !slices.Contains(flagValues(args, "--target"), config.Target) {
		return passThrough(rustc, args, os.Stderr)
	}
	if len(flagValues(args, "--sysroot")) == 0 {
		args = append(args, "--sysroot", config.Sysroot)
	}
	// Cargo and build scripts also run rustc to ask it questions.
	outDirs := flagValues(args, "--out-dir")
	if len(outDirs) == 0 || os.Getenv("CARGO_CRATE_NAME") == "" {
		return passThrough(rustc, args, os.Stderr)
	}
	// Contracts and reports need the files that spans name.
	args = slices.Concat(config.Before, withoutFlags(args, "--remap-path-prefix", "-Zremap-cwd-prefix"), config.After)
	if config.Dialect == RustCUDA {
		args = append(args, computeFeatures(archIn(args))...)
		if err := os.Setenv(archVariable, archNumber(archIn(args))); err != nil {
			return err
		}
	}
	if slices.Contains(config.Uninlined, os.Getenv("CARGO_CRATE_NAME")) {
		args = append(args, "-Zinline-mir=no", "-Zcross-crate-inline-threshold=never")
	}
	if config.Target == Target && os.Getenv("CARGO_BIN_NAME") != "" {
		return compileBinary(config, rustc, args, outDirs[0])
	}
	if err := passThrough(rustc, args, os.Stderr); err != nil {
		return err
	}
	return saveUnit(config, rustc, args, outDirs[0])
}

// compileBinary lets a host program share a package with kernels: one that links std succeeds, without metadata.
func compileBinary(config wrapperConfig, rustc string, args []string, outDir string) error {
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "-Zcrate-attr=no_std" }) // cuda_builder builds only the library
	var diagnostics bytes.Buffer
	err := passThrough(rustc, args, &diagnostics)
	if err != nil && strings.Contains(diagnostics.String(), `"message":"can't find crate for `+"`std`") {
		return os.RemoveAll(filepath.Join(outDir, "lib"+stemIn(args)+".rmeta"))
	}
	if _, failure := diagnostics.WriteTo(os.Stderr); err != nil || failure != nil {
		return cmp.Or(err, failure)
	}
	return saveUnit(config, rustc, args, outDir)
}

func passThrough(program string, args []string, stderr io.Writer) error {
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, stderr
	process.Relay(cmd)
	return cmd.Run()
}

func saveUnit(config wrapperConfig, rustc string, args []string, outDir string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	u := unit{Name: os.Getenv("CARGO_CRATE_NAME"), Dir: os.Getenv("CARGO_MANIFEST_DIR"), Invocation: invocation{
		Program: rustc, Args: withoutFlags(args, "--emit", "--out-dir", "--error-format", "--json"), Dir: dir, Env: cargoVariables(config.Inherited),
	}}
	for _, extern := range flagValues(args, "--extern") {
		if _, file, _ := strings.Cut(extern, "="); filepath.Ext(file) == ".rmeta" {
			u.Externs = append(u.Externs, file)
		} else if file != "" {
			u.UsesProcMacro = true
		}
	}
	cfg, err := u.Invocation.run(context.Background(), "--print=cfg")
	if err != nil {
		return err
	}
	u.OverflowChecks = slices.Contains(strings.Fields(string(cfg)), "overflow_checks")
	stem := stemIn(args)
	if err := forgetPrinted(filepath.Join(outDir, stem)); err != nil {
		return err
	}
	text, err := json.Marshal(u)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(outDir, stem+unitSuffix), text, 0o644)
}

// stemIn is how the names of a crate's output files start, but for "lib".
func stemIn(args []string) string {
	stem := os.Getenv("CARGO_CRATE_NAME")
	for _, option := range codegenOptions(args) {
		if extra, ok := strings.CutPrefix(option, "extra-filename="); ok {
			stem += extra
		}
	}
	return stem
}

func readUnit(stem string) (*unit, error) {
	text, err := os.ReadFile(stem + unitSuffix)
	if err != nil {
		return nil, err
	}
	var u unit
	if err := json.Unmarshal(text, &u); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; run `cuq clean`", stem+unitSuffix, err)
	}
	return &u, nil
}

// flagValues returns the values of `flag value` and `flag=value`.
func flagValues(args []string, flag string) []string {
	var values []string
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			values = append(values, value)
		} else if arg == flag && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}

// withoutFlags drops some flags with their values.
func withoutFlags(args []string, flags ...string) []string {
	var kept []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "-Z" && i+1 < len(args) {
			i++
			arg += args[i]
		}
		flag, _, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(flags, flag):
			kept = append(kept, arg)
		case !joined:
			i++
		}
	}
	return kept
}

// cargoVariables returns what cargo and build scripts have set for rustc. The
// user's own variables may hold secrets, so they stay out of the cache.
func cargoVariables(inherited []string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		for _, perCrate := range []string{"CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_CRATE_NAME", "OUT_DIR", "RUSTC_BOOTSTRAP", archVariable} {
			if strings.HasPrefix(name, perCrate) {
				return false
			}
		}
		return name == wrapperVariable || name == "CARGO_MAKEFLAGS" || slices.Contains(inherited, name)
	})
}
