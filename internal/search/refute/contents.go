package refute

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxPattern is the most elements in the pattern that fills a buffer.
const maxPattern = 2048

// fill gives an allocation a pattern of count elements.
func (s *subject) fill(launch *kernel.Launch, allocation int, ty term.Type, count int64, element func(i int64) *big.Int) {
	var pattern []byte
	for i := range count {
		pattern = append(pattern, kernel.Bytes(ty, element(i))...)
	}
	s.work += 4 * int(count)
	for len(launch.Contents) < allocation {
		launch.Contents = append(launch.Contents, kernel.Contents{})
	}
	launch.Contents[allocation-1] = kernel.Contents{Pattern: pattern}
}

// patternLength is long enough for the elements that a small launch reads.
func patternLength(launch *kernel.Launch) int64 {
	longest := int64(16)
	for _, input := range launch.Inputs {
		if input.IsInt64() && input.Int64() < maxPattern {
			longest = max(longest, input.Int64()+1)
		}
	}
	return longest
}

func (sa *sampler) drawContents() {
	for i, a := range sa.kernel.Allocations {
		if a.Space == kernel.Global && sa.steersFrom[i+1] && !sa.oneIn(6) {
			sa.drawBuffer(i + 1)
		}
	}
}

func (sa *sampler) drawBuffer(allocation int) {
	ty, isFloat := sa.element(allocation)
	value := func(int64) *big.Int { return sa.number(ty) }
	switch {
	case isFloat:
		value = func(int64) *big.Int { return sa.float(ty) }
	case sa.oneIn(3):
		value = func(int64) *big.Int { return pick(sa, sa.constant(), sa.constant(), sa.extreme(ty), rangeOf(ty).High) }
	}
	count, step := patternLength(&sa.launch), pick[int64](sa, 1, 1, 2, 3)
	switch style := sa.random.IntN(8); {
	case style < 2:
		count = 1
	case style < 4 || isFloat:
		count = pick[int64](sa, 2, 3, 7, 16)
	case style == 4:
		value = func(i int64) *big.Int { return big.NewInt(i * step) }
	case style == 5:
		value = func(i int64) *big.Int { return big.NewInt(i ^ step) }
	case style == 6:
		count, value = 23, func(int64) *big.Int { return big.NewInt(sa.random.Int64N(step + 1)) }
	default:
		count, value = 23, func(int64) *big.Int { return big.NewInt(sa.random.Int64()) }
	}
	sa.fill(&sa.launch, allocation, ty, count, value)
}

func (s *subject) constrainsContents() bool {
	return slices.ContainsFunc(s.rules, func(r *rule) bool { return len(r.Binders) > 0 && len(r.cells) > 0 })
}

// fillConstrained repairs a launch after putting in each quantified buffer what such clauses
// usually allow: zeroes, or else ascending numbers, which are sorted and distinct, or else ones.
func (s *subject) fillConstrained(launch *kernel.Launch) bool {
	for _, style := range []struct{ first, step int64 }{{0, 0}, {0, 1}, {1, 0}} {
		trial := launch.Clone()
		for _, r := range s.rules {
			for _, cell := range r.cells {
				if len(r.Binders) > 0 && !s.isTable(cell) {
					count := 1 + style.step*patternLength(launch)
					s.fill(&trial, cell.Op.Allocation, cell.Op.Type, count, func(i int64) *big.Int { return big.NewInt(style.first + i) })
				}
			}
		}
		if s.repair(&trial, 0) {
			*launch = trial
			return true
		}
	}
	return false
}
