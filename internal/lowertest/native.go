package lowertest

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Panicked is the result of a function that panics.
const Panicked = "panic"

// RunNatively returns, for each function and then each input, the result on the host. A function
// is a Rust expression of type fn(u64, u64, u64) -> u64.
func RunNatively(tb testing.TB, source string, functions []string, inputs [][3]uint64) []string {
	tb.Helper()
	path := Write(tb, source+fmt.Sprintf(`fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let functions: &[fn(u64, u64, u64) -> u64] = &[%s];
    let inputs: &[[u64; 3]] = &%s;
    for f in functions {
        for &[a, b, c] in inputs {
            println!("{}", std::panic::catch_unwind(|| f(a, b, c)).map_or(%q.into(), |x| x.to_string()));
        }
    }
}`, strings.Join(functions, ", "), strings.ReplaceAll(fmt.Sprint(inputs), " ", ", "), Panicked))
	program := strings.TrimSuffix(path, ".rs")
	build := exec.CommandContext(tb.Context(), "rustc", "--edition=2024", "-Coverflow-checks=no", "-Cdebug-assertions=no", "-o", program, path)
	build.Env = append(os.Environ(), "RUSTC_BOOTSTRAP=1")
	output, err := build.CombinedOutput()
	require.NoError(tb, err, "%s", output)
	output, err = exec.CommandContext(tb.Context(), program).Output()
	require.NoError(tb, err)
	return strings.Fields(string(output))
}
