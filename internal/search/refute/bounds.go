package refute

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/search/ranges"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var (
	zero, one = big.NewInt(0), big.NewInt(1)
)

func power(exponent int) *big.Int       { return new(big.Int).Lsh(one, uint(exponent)) }
func plus(a *big.Int, n int64) *big.Int { return sum(a, big.NewInt(n)) }
func sum(a, b *big.Int) *big.Int        { return new(big.Int).Add(a, b) }
func difference(a, b *big.Int) *big.Int { return new(big.Int).Sub(a, b) }
func product(a, b *big.Int) *big.Int    { return new(big.Int).Mul(a, b) }
func negate(a *big.Int) *big.Int        { return new(big.Int).Neg(a) }

func midpoint(a, b *big.Int) *big.Int {
	total := sum(a, b)
	return total.Rsh(total, 1)
}

func rangeOf(ty term.Type) interval.Interval { return ranges.OfType(ty) }
