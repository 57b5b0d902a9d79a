package soundness_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func TestAnAtomicFloatSumMayFlushSubnormals(t *testing.T) {
	t.Parallel()
	k := lowertest.File(t, lowertest.Write(t, `#![feature(asm_experimental_arch)]
//@ requires total.len() == 1
pub unsafe fn add(total: *mut f32) { core::arch::asm!("red.add.f32 [{}], {};", in(reg64) total, in(reg32) 5u32) }`))[0]
	launch, err := refute.Launch(t.Context(), k, refute.Options{})
	assert.NoError(t, err)
	for flushes, sum := range []int64{5, 0} {
		m := interp.Compile(k).Start(&launch)
		r := m.Runner(kernel.Thread{})
		for r.Choices = []*big.Int{big.NewInt(int64(flushes))}; !r.Returned(); {
			if !assert.Nil(t, m.Step(r)) {
				return
			}
		}
		assert.Equal(t, sum, m.Read(1, 0, term.U32).Int64())
	}
}
