package trace_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/driver/trace"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

const source = `#![feature(abi_ptx, stdarch_nvptx)]
use core::arch::nvptx::*;
//@ requires a.len() >= 2
pub unsafe extern "ptx-kernel" fn swap(a: *mut u32, wait: bool) {
    let t = _thread_idx_x() as usize;
    let other = *a.add(1 - t);
    if wait { _syncthreads(); }
    *a.add(t) = other;
}`

func TestTraces(t *testing.T) {
	k := lowertest.File(t, lowertest.Write(t, source))[0]
	launch := func(arguments ...string) (*kernel.Launch, error) {
		return trace.Call{Block: []int64{2}, Arguments: arguments}.Launch(k)
	}
	run := func(t *testing.T, wait string) *trace.Trace {
		l, err := launch("a=[7, 9]", "wait="+wait)
		require.NoError(t, err)
		result, err := trace.Run(t.Context(), k, l, 1000)
		require.NoError(t, err)
		return result
	}

	t.Run("a barrier puts both loads first", func(t *testing.T) {
		result := run(t, "true")
		assert.Equal(t, "finished", result.Outcome)
		assert.Equal(t, []trace.Buffer{{Name: "a", Length: "2", Values: []string{"9", "7"}}}, result.Buffers)
		var accesses []string
		for _, e := range result.Events {
			if e.Kind == "load" {
				assert.Equal(t, []int{0}, e.ReadsFrom)
			}
			if e.Kind == "load" || e.Kind == "store" {
				accesses = append(accesses, e.Kind)
			}
		}
		assert.Equal(t, []string{"load", "load", "store", "store"}, accesses)
	})

	t.Run("a race names its earlier event", func(t *testing.T) {
		result := run(t, "false")
		require.Equal(t, "fault", result.Outcome)
		earlier := result.Events[result.Fault.With-1]
		assert.Equal(t, []any{"race", 6, "store", 8}, []any{result.Fault.Property, result.Fault.Line, earlier.Kind, earlier.Line})
		for format, want := range map[string]string{"text": "fault[race] at kernels.rs:6: ", "json": `"with": 2`, "dot": "e2 -> fault"} {
			var out strings.Builder
			require.NoError(t, trace.Formats[format](&out, result))
			assert.Contains(t, out.String(), want)
		}
	})

	t.Run("bad arguments are named", func(t *testing.T) {
		for want, arguments := range map[string][]string{
			"wait":    {"a=[1, 2]"},
			"--arg a": {"a=[1, 4294967296]", "wait=true"},
			"extra":   {"a=[1, 2]", "wait=true", "extra=1"},
		} {
			_, err := launch(arguments...)
			assert.ErrorContains(t, err, want)
		}
	})

	t.Run("a witness of another kernel does not fit", func(t *testing.T) {
		_, err := trace.Replay(t.Context(), k, &kernel.Witness{})
		assert.ErrorContains(t, err, "its parameters differ")
	})
}
