package lower_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

func TestAGenericKernelHasTheInstancesThatItsCrateUses(t *testing.T) {
	dir := lowertest.WriteFiles(t, map[string]string{
		"cuq.toml": "[kernels.\"size::<u16,2>\"]\n[kernels.\"size::<u64, 1>\"]\n",
		"k.rs": `#![feature(abi_ptx)]
pub struct Pair(u32, u32);
pub unsafe extern "ptx-kernel" fn size<T, const N: usize>(out: *mut u64, _: T) { *out = (N * size_of::<T>()) as u64 }
pub unsafe extern "ptx-kernel" fn apply<F: Fn() -> u64>(out: *mut u64, f: F) { *out = f() }
pub unsafe extern "ptx-kernel" fn unused<T>(_: T) {}
fn applying<F: Fn() -> u64>(_: F) -> usize { apply::<F> as usize }
pub fn launch() -> [usize; 3] { [size::<u16, 2> as usize, size::<Pair, 3> as usize, applying(|| 5)] }`,
	})
	outcomes := map[string]string{}
	for _, entry := range lowertest.Entries(t, filepath.Join(dir, "k.rs")) {
		outcomes[entry.Name] = "unsupported"
		if result, err := lower.Lower(t.Context(), entry, lower.Options{}); err == nil {
			outcomes[entry.Name] = runLowered(result.Kernel, [3]uint64{})
		}
	}
	assert.Equal(t, map[string]string{
		"size::<u16,2>": "4", "size::<u64, 1>": "8", "size::<Pair, 3>": "24",
		"apply::<{closure@launch::{closure#0}}>": "5", "unused": "unsupported",
	}, outcomes)
}
