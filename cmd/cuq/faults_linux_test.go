package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
)

const (
	safeKernel   = "#![no_std]\n//@ requires n > 0\npub fn share(n: u32) -> u32 { 100 / n }\n"
	needleKernel = "#![no_std]\n//@ requires a <= 100000 && b <= 100000\npub fn share(a: u32, b: u32) -> u32 { 100 / (a * 1021 + b * 7).wrapping_sub(77777777) }\n"
)

// sabotage writes a kernel, and puts a tool on PATH that runs a script in place of any real work.
func sabotage(t *testing.T, source, tool, script string) (dir string, environment []string) {
	t.Helper()
	coqtest.Library(t)
	dir = t.TempDir()
	genuine, err := exec.LookPath(tool)
	require.NoError(t, err)
	text := fmt.Sprintf("#!/bin/sh\ncase \"$1\" in *version*|-vV|--print*) exec %s \"$@\";; esac\ncd %q\n%s\n", genuine, dir, script)
	require.NoError(t, os.WriteFile(filepath.Join(dir, tool), []byte(text), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "k.rs"), []byte(source), 0o644))
	return dir, []string{"PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")}
}

// hang leaves the number of a process that the tool has started.
const hang = "sleep 600 & echo $! > starting; mv starting pid; wait"

func awaitProcess(t *testing.T, dir string) (pid string) {
	t.Helper()
	require.Eventually(t, func() bool {
		text, err := os.ReadFile(filepath.Join(dir, "pid"))
		pid = strings.TrimSpace(string(text))
		return err == nil
	}, 5*time.Minute, 20*time.Millisecond)
	return pid
}

func assertEnds(t *testing.T, pid string) {
	t.Helper()
	assert.Eventually(t, func() bool {
		status, err := os.ReadFile("/proc/" + pid + "/stat")
		return err != nil || strings.Contains(string(status), ") Z ")
	}, time.Minute, 20*time.Millisecond, "an orphan is left")
}

func TestAKilledCoqGivesNoVerdict(t *testing.T) {
	t.Parallel()
	dir, environment := sabotage(t, safeKernel, "coqc", "kill -9 $$")
	status, stdout, _ := execute(t.Context(), dir, environment, "cuq", "verify", "k.rs")
	assert.Equal(t, 3, status)
	assert.NotContains(t, stdout, "proved")

	status, _, stderr := execute(t.Context(), dir, nil, "cuq", "verify", "k.rs")
	assert.Equal(t, 0, status, stderr)
}

func TestAHangingCoqIsEndedAtTheTimeOut(t *testing.T) {
	t.Parallel()
	dir, environment := sabotage(t, safeKernel, "coqc", hang)
	status, stdout, _ := execute(t.Context(), dir, environment, "cuq", "verify", "k.rs", "--no-cache", "--timeout", "10s")
	assert.Equal(t, 3, status)
	assert.Contains(t, stdout, "ran out of time")
	assertEnds(t, awaitProcess(t, dir))
}

func TestAHangingSolverCostsOnlyItsFindings(t *testing.T) {
	t.Parallel()
	dir, environment := sabotage(t, needleKernel, "z3", hang)
	status, stdout, _ := execute(t.Context(), dir, environment, "cuq", "verify", "k.rs", "--no-cache", "--timeout", "20s")
	assert.Equal(t, 3, status)
	assert.Contains(t, stdout, "unknown[panic]")
	assertEnds(t, awaitProcess(t, dir))
}

func TestASignalLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	scripts := map[syscall.Signal]string{
		syscall.SIGINT: hang, syscall.SIGTERM: hang, syscall.SIGKILL: "echo $$ > starting; mv starting pid; exec sleep 600",
	}
	if !signal.Ignored(syscall.SIGHUP) { // cuq would inherit that
		scripts[syscall.SIGHUP] = hang
	}
	for signal, script := range scripts {
		dir, environment := sabotage(t, safeKernel, "coqc", script)
		command := exec.CommandContext(t.Context(), "cuq", "verify", "k.rs", "--no-cache")
		command.Dir, command.Env = dir, append(os.Environ(), environment...)
		require.NoError(t, command.Start())
		pid := awaitProcess(t, dir)
		require.NoError(t, command.Process.Signal(signal))
		if status := exitStatus(command.Wait()); signal != syscall.SIGKILL {
			assert.Equal(t, int(statusInterrupted), status)
		}
		assertEnds(t, pid)
	}
}

// failingRustc makes a crate whose rustc runs a script if its arguments hold a word.
func failingRustc(t *testing.T, source, word, script string) (dir string, environment []string) {
	t.Helper()
	genuine, err := exec.LookPath("rustc")
	require.NoError(t, err)
	dir, _ = sabotage(t, source, "rustc", fmt.Sprintf("case \"$*\" in *%s*) %s;; *) exec %s \"$@\";; esac", word, script, genuine))
	manifest := "[package]\nname = \"k\"\nedition = \"2024\"\n[lib]\npath = \"k.rs\""
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Cargo.toml"), []byte(manifest), 0o644))
	return dir, []string{"RUSTC=" + filepath.Join(dir, "rustc")}
}

func TestAKilledRunLeavesNoCompilerBelowCargo(t *testing.T) {
	t.Parallel()
	dir, environment := failingRustc(t, safeKernel, "dep-info", "echo $$ > starting; mv starting pid; exec sleep 600")
	command := exec.CommandContext(t.Context(), "cuq", "verify")
	command.Dir, command.Env = dir, append(os.Environ(), environment...)
	require.NoError(t, command.Start())
	pid := awaitProcess(t, dir)
	require.NoError(t, command.Process.Kill())
	require.Error(t, command.Wait())
	assertEnds(t, pid)
	status, _, stderr := execute(t.Context(), dir, nil, "cuq", "verify")
	assert.Zero(t, status, stderr)
}

func TestARustcThatIsKilledHalfwayGivesNoVerdict(t *testing.T) {
	t.Parallel()
	const source = "#![no_std]\npub struct Flagged(u8, bool);\n//@ requires !x.1\npub fn read(x: &Flagged) { assert!(!x.1) }\n"
	for _, step := range []string{"unpretty=mir", "hir-tree", "llvm-ir"} {
		dir, environment := failingRustc(t, source, step, "echo '// half'; kill -9 $$")
		status, stdout, stderr := execute(t.Context(), dir, environment, "cuq", "verify")
		assert.Contains(t, []int{2, 3}, status, step)
		assert.Contains(t, stdout+stderr, "killed", step)
		status, _, stderr = execute(t.Context(), dir, nil, "cuq", "verify")
		assert.Zero(t, status, stderr)
	}
}

func TestADiskThatFillsUpDamagesNothing(t *testing.T) {
	t.Parallel()
	dir, _ := failingRustc(t, safeKernel, "nothing", ":")
	for _, blocks := range []string{"0", "4"} {
		status, stdout, _ := execute(t.Context(), dir, nil, "sh", "-c", "ulimit -f "+blocks+"; exec cuq verify --no-cache --out bundle")
		assert.NotZero(t, status)
		assert.NotContains(t, stdout, "refuted")
	}
	status, _, stderr := execute(t.Context(), dir, nil, "cuq", "verify", "--out", "bundle")
	assert.Zero(t, status, stderr)
}

func TestAFullDiskIsAnError(t *testing.T) {
	t.Parallel()
	dir, _ := sabotage(t, safeKernel, "z3", "")
	status, _, stderr := execute(t.Context(), dir, nil, "sh", "-c", "cuq verify k.rs > /dev/full")
	assert.Equal(t, 2, status)
	assert.Contains(t, stderr, "no space left on device")
}

func TestEightRunsAtOnceAgree(t *testing.T) {
	t.Parallel()
	dir, _ := sabotage(t, safeKernel+fmt.Sprintf("// %d\n", time.Now().UnixNano()), "z3", "")
	reports := make([]string, 8)
	var runs sync.WaitGroup
	for i := range reports {
		runs.Go(func() { _, reports[i], _ = execute(t.Context(), dir, nil, "cuq", "verify", "k.rs") })
	}
	runs.Wait()
	for _, report := range reports {
		assert.Contains(t, report, "1 kernel: 1 proved")
		assert.Equal(t, reports[0], report)
	}
}
