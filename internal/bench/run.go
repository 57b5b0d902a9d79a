package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// repeats is how many runs a short measurement takes the median of.
const repeats = 3

type bench struct {
	ctx      context.Context
	cuq, dir string
	floor    time.Duration
	// environment is added to that of each command.
	environment []string
	mayStayOpen bool
	// peaks are the most resident bytes so far: of cuq, and of any program that it ran.
	peaks [2]int64
	err   error
}

type outcome struct {
	wall, cpu time.Duration
	output    string
}

// run accepts the exit statuses of proved and refuted.
func (b *bench) run(program string, arguments ...string) outcome {
	var output strings.Builder
	command := exec.CommandContext(b.ctx, program, arguments...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), b.environment...), &output, &output
	start := time.Now()
	err := command.Start()
	if err == nil {
		done := make(chan struct{})
		peak := watchMemory(command.Process.Pid, done)
		err = command.Wait()
		close(done)
		if own := <-peak; program == b.cuq {
			b.peaks[0] = max(b.peaks[0], own)
		}
	}
	result := outcome{wall: time.Since(start), output: output.String()}
	if state := command.ProcessState; state != nil && (state.ExitCode() <= 1 || b.mayStayOpen && state.ExitCode() == 3) {
		result.cpu = state.UserTime() + state.SystemTime()
		if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
			b.peaks[1] = max(b.peaks[1], usage.Maxrss<<10)
		}
	} else {
		b.err = errors.Join(b.err, fmt.Errorf("%s %v: %w\n%s", program, arguments, err, result.output))
	}
	return result
}

// watchMemory polls Linux for a process's own peak, which the kernel's total mixes with its children's.
func watchMemory(pid int, done <-chan struct{}) <-chan int64 {
	result := make(chan int64)
	go func() {
		var peak int64
		for {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // it is gone once the process ends
			if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
				kilobytes, _ := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
				peak = max(peak, kilobytes<<10)
			}
			select {
			case <-done:
				result <- peak
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	return result
}

func (b *bench) verify(path string, flags ...string) outcome {
	return b.run(b.cuq, slices.Concat([]string{"verify", path, "--no-cache", "--timeout", "10m"}, flags)...)
}

func median(measure func() outcome) time.Duration {
	times := make([]time.Duration, repeats)
	for i := range times {
		times[i] = measure().wall
	}
	return percentile(times, 50)
}

func (b *bench) typical(path string) time.Duration {
	return median(func() outcome { return b.verify(path) })
}

func percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)*percent/100]
}

func (b *bench) write(name, text string) string {
	path := filepath.Join(b.dir, name)
	b.err = errors.Join(b.err, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (b *bench) read(path string) string {
	text, err := os.ReadFile(path)
	b.err = errors.Join(b.err, err)
	return string(text)
}

func (b *bench) measureFloor() {
	file := b.write("Floor.v", "From Coq Require Import ZArith Lia.\n")
	var times []time.Duration
	for range 3 * repeats {
		times = append(times, b.run("coqc", file).wall)
	}
	b.floor = percentile(times, 50)
}

func (b *bench) floors(d time.Duration) string { return fmt.Sprintf("%.1f", ratio(d, b.floor)) }

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }
