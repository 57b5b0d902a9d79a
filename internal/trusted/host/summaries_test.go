package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

func TestMain(m *testing.M) {
	rustc.RunAsWrapper()
	os.Exit(m.Run())
}

// expressions are over the numbers a and b. Some panic on some operands.
var expressions = []string{
	`a + b`, `a - b`, `a * b`, `a / b`, `a % b`, `a << (b & 63)`, `a >> (b & 63)`, `a & b`, `a | b`, `a ^ b`, `!a`, `a & 15`, `a & !15`,
	`a as u8`, `a as i8 as i64 / 3`, `a as i32 % 7`, `-(a as i32)`, `(a as i32).min(b as i32)`, `std::cmp::max(a, b)`, `a.clamp(3, b)`, `&a + b`, `&a < &b`,
	`a.div_ceil(b)`, `a.next_multiple_of(b)`, `a.next_power_of_two()`, `a.pow(3)`, `a.is_power_of_two()`, `a.is_multiple_of(b)`,
	`a.wrapping_mul(b)`, `a.saturating_sub(b)`, `a.saturating_add(b)`, `(a as i32).saturating_mul(b as i32)`, `a.checked_sub(b).unwrap()`,
	`a.checked_div(b).unwrap_or(9)`, `a.checked_mul(b).map(|n| n / 2).is_some()`, `a.checked_next_multiple_of(b).is_none()`, `u64::from(a)`,
	`u8::try_from(a).is_ok()`, `i32::try_from(a).ok().filter(|&n| n > 4).ok_or(()).and_then(|n| n.try_into().map_err(|_| ())).unwrap_or(7u8)`,
	`(|| Some(a.checked_add(b)? / 2))().expect("a sum")`, `(4..=b).contains(&a)`, `(4..b).contains(&a)`, `size_of::<([u16; 3], [u16; 3])>()`,
	`vec![0u8; a as usize % 9][1..b as usize % 9].len()`, `[a, b].to_vec().is_empty()`, `[a, b, 3][b as usize % 4]`, `vec![a, b][..=1].len()`,
	`(a % 9..b % 9).map(|n| n + 1).collect::<Vec<_>>().len()`, `(a as u8 % 9..=b as u8 % 9).step_by(2).rev().next().unwrap_or(99)`,
	`[0; 7].chunks(b as usize).enumerate().next().map(|(i, c)| i + c.len()).unwrap()`, `[a, b].iter().copied().rev().next().unwrap()`,
	`{ let (mut x, mut y) = (a, b); std::mem::swap(&mut x, &mut y); x }`, `match Some(a) { Some(5) => 1, Some(n) if n > b => 2, _ => 3 }`,
}

var operands = [][2]uint32{{0, 0}, {5, 3}, {256, 256}, {3, 1<<32 - 1}, {1<<32 - 2, 16}}

// Native code and the summaries give each expression the same value, or both panic.
func TestSummariesOfStdAgreeWithNativeCode(t *testing.T) {
	var source, table strings.Builder
	source.WriteString(`#![allow(warnings, unconditional_panic, arithmetic_overflow)]
struct LoadedModule;
impl LoadedModule { fn note(&self, _: (), _: (), case: &str, value: i128) { println!("{case}: {value}") } }
`)
	for n, expression := range expressions {
		fmt.Fprintf(&source, "fn compute%d(a: u32, b: u32) -> i128 { (%s) as i128 }\n", n, expression)
		for i, pair := range operands {
			name := fmt.Sprint("case", n, "_", i)
			fmt.Fprintf(&source, "fn %s() { LoadedModule.note((), (), %[1]q, compute%d(%d, %d)) }\n", name, n, pair[0], pair[1])
			table.WriteString(name + ", ")
		}
	}
	fmt.Fprintf(&source, "fn main() { std::panic::set_hook(Box::new(|_| ())); for case in [%s] { std::panic::catch_unwind(case as fn()); } }\n", &table)

	dir := hostCrate(t, source.String())
	run(t, dir, nil, "rustc", "--edition=2021", "-Coverflow-checks=no", "main.rs")

	var summarised []string
	for _, v := range visitsIn(t, dir, "note") {
		require.Len(t, v.Arguments, 2, v.Obstacle)
		summarised = append(summarised, fmt.Sprint(v.Entry, ": ", v.Arguments[1].(store.Number).Term))
	}
	native := run(t, dir, nil, filepath.Join(dir, "main"))
	assert.Greater(t, len(native), 4*len(expressions))
	assert.ElementsMatch(t, native, summarised)
}

// With a budget each, they would leave none for the loop that launches.
func TestLoopsWithoutALaunchShareOneBudget(t *testing.T) {
	const fill = "let mut n = 0; while n < 100_000 { n += 1 }\n"
	dir := hostCrate(t, `struct LoadedModule;
impl LoadedModule { fn note(&self, _: (), _: (), _: u32) {} }
fn main() { `+strings.Repeat(fill, 60)+`for i in 0..3 { LoadedModule.note((), (), i) } }`)
	var passed []string
	for _, v := range visitsIn(t, dir, "note") {
		require.Len(t, v.Arguments, 1, v.Obstacle)
		passed = append(passed, fmt.Sprint(v.Arguments[0].(store.Number).Term))
	}
	assert.Equal(t, []string{"0", "1", "2"}, passed)
}

func hostCrate(t *testing.T, main string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	standIns, err := filepath.Abs("../../../testdata/hosts/stand_ins")
	require.NoError(t, err)
	manifest := fmt.Sprintf("[package]\nname = 'cases'\nedition = '2021'\n[[bin]]\nname = 'cases'\npath = 'main.rs'\n"+
		"[dependencies]\ncuda-core.path = '%[1]s/cuda-core'\ncuda-device.path = '%[1]s/cuda-device'\n", standIns)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Cargo.toml"), []byte(manifest), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.rs"), []byte(main), 0o644))
	return dir
}

// run returns the lines that a program prints.
func run(t *testing.T, dir string, environment []string, program string, arguments ...string) []string {
	t.Helper()
	var errors strings.Builder
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), environment...), &errors
	output, err := command.Output()
	require.NoError(t, err, "%s", &errors)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func visitsIn(t *testing.T, dir string, kernels ...string) []Visit {
	t.Helper()
	crates, err := rustc.Build(t.Context(), dir, rustc.Options{})
	require.NoError(t, err)
	hosts := rustc.Hosts(t.Context(), crates)
	require.Len(t, hosts, 1)
	require.NoError(t, hosts[0].Err)
	program, err := Read(t.Context(), hosts[0].Crates[0], kernels)
	require.NoError(t, err)
	visits, err := program.Follow(t.Context(), true)
	require.NoError(t, err)
	return visits
}
