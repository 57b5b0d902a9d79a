package interval_test

import (
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
)

// sample is an interval with its members from -6 to 6.
type sample struct {
	interval.Interval
	members []int64
}

func samples() (all []sample) {
	ends := []*big.Int{nil, big.NewInt(-2), big.NewInt(0), big.NewInt(1), big.NewInt(3)}
	for _, low := range ends {
		for _, high := range ends {
			s := sample{Interval: interval.New(low, high)}
			for n := int64(-6); n <= 6; n++ {
				if (low == nil || low.Int64() <= n) && (high == nil || n <= high.Int64()) {
					s.members = append(s.members, n)
				}
			}
			all = append(all, s)
		}
	}
	return all
}

func TestIntervalsAgreeWithTheirMembers(t *testing.T) {
	for _, a := range samples() {
		assert.Equal(t, len(a.members) == 0, a.Empty(), a)
		assert.Equal(t, len(a.members) == 1, a.Single(), a)
		for _, b := range samples() {
			below, atMost, within := true, true, true
			for _, x := range a.members {
				inBoth := slices.Contains(b.members, x)
				within = within && inBoth
				assert.Equal(t, inBoth, a.Meet(b.Interval).Has(big.NewInt(x)))
				for _, y := range b.members {
					below, atMost = below && x < y, atMost && x <= y
					assert.True(t, a.Add(b.Interval).Has(big.NewInt(x+y)), "%v + %v", a, b)
					assert.True(t, a.Sub(b.Interval).Has(big.NewInt(x-y)), "%v - %v", a, b)
					assert.True(t, a.Mul(b.Interval).Has(big.NewInt(x*y)), "%v * %v", a, b)
					assert.True(t, a.Hull(b.Interval).Has(big.NewInt(x)) && a.Hull(b.Interval).Has(big.NewInt(y)), "%v, %v", a, b)
				}
			}
			if !a.Empty() && !b.Empty() {
				assert.Equal(t, []bool{below, atMost, within}, []bool{a.Below(b.Interval), a.AtMost(b.Interval), a.Within(b.Interval)}, "%v, %v", a, b)
			}
		}
	}
}
