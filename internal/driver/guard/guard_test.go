package guard

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func TestMain(m *testing.M) {
	rustc.RunAsWrapper()
	os.Exit(m.Run())
}

// program runs compiled guards. A call is a guard's index, the launch's seven inputs, and its arguments.
type program func(t *testing.T, calls []string) []string

// compile denies warnings, and keeps the checks for overflow.
func compile(t *testing.T, guards []*Guard) program {
	dir, arms := t.TempDir(), ""
	for i, name := range functionNames(guards) {
		arms += fmt.Sprintf("%d => guard::%s(&next(w)%s),\n", i, name, strings.Repeat(", next(w)", len(guards[i].arguments)))
	}
	main, err := os.ReadFile("testdata/main.rs")
	require.NoError(t, err)
	for name, text := range map[string]string{"main.rs": string(main), "guard.rs": Module(guards), "call.rs": "match next::<u8>(w) {" + arms + "_ => unreachable!() }"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	output, err := exec.CommandContext(t.Context(), "rustc", "--edition=2024", "-Dwarnings", "--out-dir", dir, filepath.Join(dir, "main.rs")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return func(t *testing.T, calls []string) []string {
		run := exec.CommandContext(t.Context(), filepath.Join(dir, "main"))
		run.Stdin = strings.NewReader(strings.Join(calls, "\n"))
		output, err := run.CombinedOutput()
		require.NoError(t, err, "%s", output[max(0, len(output)-500):])
		return strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	}
}

func TestGuardsOfKernels(t *testing.T) {
	var guards []*Guard
	index := map[string]int{}
	for i, entry := range lowertest.Entries(t, "testdata/kernels.rs") {
		result, err := lower.Lower(t.Context(), entry, lower.Options{})
		require.NoError(t, err, entry.Name)
		guards, index[entry.Name] = append(guards, New("kernels", result.Kernel, result.UnbuiltRequires)), i
	}
	run := compile(t, guards)

	t.Run("signatures", func(t *testing.T) {
		for _, signature := range []string{
			"saxpy(launch: &Launch, a: f32, x: Buffer, y: Buffer, n: usize) -> Result<(), Violation>",
			"optional(launch: &Launch, bias: Buffer, gain: Buffer, one: Buffer, four: Buffer, n: u32)",
			"structured(launch: &Launch, view_data: Buffer, view_rows: u32, view_steps_0: [u8; 2], view_steps_1: [i16; 2], mode_Table_0: Buffer, mode_Stride_0: u32, mode: i64)",
			"r#match(launch: &Launch, launch_2: u8, r#type: u8, größe: u8, Int: u8, i: u8,",
			"left_twin(", "right_twin(",
		} {
			assert.Contains(t, Module(guards), "pub fn "+signature)
		}
	})

	t.Run("unchecked clauses", func(t *testing.T) {
		var unchecked []string
		for _, g := range guards {
			for _, u := range g.Unchecked {
				unchecked = append(unchecked, u.Clause)
			}
		}
		assert.Equal(t, []string{
			"forall i in 0..n: i < picks.len() && picks[i] < 9", "n == 0 || (flags.len() > 0 && flags[0])", "sum(i in 0..n: picks[i]) < 100",
			"exists k in 0..n: k == 7 && sum(j in 0..n: if k < 3 { 1 } else { 0 }) == 0", "grid_dim.x <= resident_blocks",
		}, unchecked)
	})

	t.Run("violations", func(t *testing.T) {
		const plain, most = "32 1 1 1 1 1 128 ", "18446744073709551615"
		var calls, expected []string
		for _, c := range []struct{ kernel, arguments, broken string }{
			{"saxpy", plain + "0  4096 40  4136 40  10", ""},
			{"saxpy", plain + "0  4096 40  8192 40  40", "x.len() >= n"},
			{"saxpy", plain + "0  4096 40  8192 39  10", "y.len() >= n"},
			{"saxpy", plain + "0  4096 40  4132 40  10", "x and y do not overlap"},
			{"saxpy", plain + "0  4098 40  8192 40  10", "x.is_aligned_to(4)"},
			{"saxpy", plain + "0  0 0  8192 40  0", "x is not null"},
			{"saxpy", plain + "0  4096 0  18446744073709551612 8  0", "y lies within the address space"},
			{"saxpy", "0 1 1 1 1 1 0  0  4096 0  8192 0  0", "1 <= block_dim.x"},
			{"saxpy", "8 2 1 1 1 1 0  0  4096 0  8192 0  0", "block_dim.y == 1"},
			{"saxpy", "1024 1 1 2097153 1 1 0  0  4096 0  8192 0  0", "grid_dim.x * block_dim.x <= 2^31"},
			{"volume", plain + "4096 0  2 9223372036854775808 1", "cells.len() >= rows * cols * depth"},
			{"volume", plain + "4096 0  " + most + " " + most + " 0", "grid_dim.x * block_dim.x >= rows"},
			{"volume", "32 1 1 1 1 1 127  4096 0  0 0 0", "dynamic_shared >= 4 * block_dim.x"},
			{"in_place", plain + "4096 8  4096 8  64 1", ""},
			{"in_place", plain + "4092 8  4096 8  64 1", "src == dst || disjoint(src, dst)"},
			{"in_place", plain + "0 0  4096 8  64 1", "src is not null"},
			{"optional", plain + "0 0  0 0  64 8  128 8  5", ""},
			{"optional", plain + "0 4  0 0  64 8  128 8  5", "bias has length 0 if it is null"},
			{"optional", plain + "0 0  256 16  64 8  128 8  5", "gain.is_null() || gain.len() >= n"},
			{"optional", plain + "0 0  0 0  64 8  128 7  5", "four.len() >= 4"},
			{"structured", plain + "64 8 1  0 1  0 0  0 0  0  0", ""},
			{"structured", plain + "64 8 1  0 1  0 0  0 0  0  1", "mode.Table.0 is not null"},
			{"contents", plain + "4096 4000000000  64 1  1000000000", ""},
			{"contents", plain + "4096 4000000000  64 1  1000000001", "forall i in 0..n: i < picks.len() && picks[i] < 9"},
			{"contents", plain + "4096 4  64 0  1", "n == 0 || (flags.len() > 0 && flags[0])"},
			{"summed", plain + "8", ""},
			{"summed", plain + "7", "exists k in 0..n: k == 7 && sum(j in 0..n: if k < 3 { 1 } else { 0 }) == 0"},
			{"resident", "32 1 1 100000 1 1 0  100000", ""},
			{"resident", "32 1 1 100000 1 1 0  99999", "grid_dim.x <= n"},
			{"match", plain + "9 1 1 1 1 0 0 0", "launch <= r#type + größe + Int + i"},
			{"right::twin", plain + "2", "n > 2"},
		} {
			require.Contains(t, index, c.kernel)
			calls, expected = append(calls, fmt.Sprint(index[c.kernel], " ", c.arguments)), append(expected, "ok")
			if c.broken != "" {
				expected[len(expected)-1] = fmt.Sprintf("the launch of `%s` breaks `%s`", c.kernel, c.broken)
			}
		}
		assert.Equal(t, expected, run(t, calls))
	})

	for i, g := range guards {
		if len(g.Unchecked) == 0 {
			t.Run("random launches of "+g.kernel.Name, func(t *testing.T) { checkRandomLaunches(t, run, i, g) })
		}
	}
}

func TestTextStaysTextAndHugeNumbersAreRefused(t *testing.T) {
	const text = "a\"\\{0}*/ ```\r\u202e"
	k := numbersKernel(term.AtMost(term.Zero, term.Pow2(term.Input(kernel.FirstInput))), term.Initial(1, term.U8, term.Zero))
	k.Name, k.Contract.Requires[0].Text, k.Contract.Requires[1].Text = "self", text, text+"\n```\nfn"
	run := compile(t, []*Guard{New("c", k, nil), New("c", k, nil)})
	assert.Equal(t, []string{"ok", "the launch of `self` is too large to check against `" + text + "`"},
		run(t, []string{"0 1 1 1 1 1 1 0  1023 0 0 0 0", "1 1 1 1 1 1 1 0  1024 0 0 0 0"}))
}

func TestFunctionsHaveTheShortestNameThatIsTheirOwn(t *testing.T) {
	var guards []*Guard
	for _, name := range []string{"a blas::axpy", "a m::scale::<f32>", "a m::scale::<[u8; 4]>", "a k", "a m::k", "a fill", "b fill"} {
		crate, path, _ := strings.Cut(name, " ")
		guards = append(guards, New(crate, &kernel.Kernel{Name: path}, nil))
	}
	assert.Equal(t, []string{"axpy", "scale_f32", "scale_u8_4", "a_k", "m_k", "a_fill", "b_fill"}, functionNames(guards))
}
