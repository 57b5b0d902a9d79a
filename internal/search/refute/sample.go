package refute

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// scale says how large a sampled launch is.
type scale uint8

const (
	tiny   scale = iota // a few threads, and numbers around their count
	medium              // any block, and numbers around the kernel's constants
	huge                // grids and numbers around powers of two, of which only a few blocks run
)

// sampler draws launches from a fixed sequence.
type sampler struct {
	*subject
	random *rand.Rand
	sizes  [3][]int64
	// roomy makes buffers long, so that accesses out of bounds hide no other fault.
	roomy bool
	// edgy puts scalars at the edges of their types, in a launch of any scale.
	edgy bool

	scale  scale
	launch kernel.Launch
	// drawn holds the numbers that the current launch has so far.
	drawn []*big.Int
}

func (s *subject) newSampler(seed uint64) *sampler {
	sa := &sampler{subject: s, random: rand.New(rand.NewPCG(seed, 0))}
	for axis := range sa.sizes {
		sa.sizes[axis] = s.blockSizes(kernel.BlockDimX + axis)
	}
	return sa
}

func pick[T any](sa *sampler, options ...T) T { return options[sa.random.IntN(len(options))] }

func (sa *sampler) oneIn(n int) bool { return sa.random.IntN(n) == 0 }

// draw returns a launch that the contract allows, unless this draw could not be repaired.
func (sa *sampler) draw(scale scale) (kernel.Launch, bool) {
	sa.scale, sa.launch, sa.drawn = scale, sa.smallest(), nil
	sa.work += 20 * sa.inputCount()
	sa.drawShape()
	for _, role := range []kernel.Role{kernel.Scalar, kernel.FloatBits, kernel.Length, kernel.Placement, kernel.Backend} {
		for index := kernel.DynamicShared; index <= sa.inputCount(); index++ {
			if input := sa.input(index); input.Role == role {
				sa.setInput(index, sa.drawInput(index, input))
			}
		}
	}
	sa.drawContents()
	drawn := sa.launch.Clone()
	if sa.repair(&sa.launch, 0) {
		return sa.launch, true
	}
	if !sa.constrainsContents() {
		return drawn, false
	}
	ok := sa.fillConstrained(&drawn)
	return drawn, ok
}

func (sa *sampler) setInput(index int, value *big.Int) {
	sa.launch.Inputs[index-1] = sa.rangeOfInput(index).Clamp(value)
}

func (sa *sampler) drawShape() {
	room := int64(1024)
	for _, axis := range sa.random.Perm(3) {
		size := sa.drawBlockSize(axis, room)
		room = max(1, room/size)
		sa.setInput(kernel.BlockDimX+axis, big.NewInt(size))
	}
	for axis := range 3 {
		size := big.NewInt(pick[int64](sa, 1, 1, 2, 2, 3))
		switch {
		case sa.scale == huge && sa.oneIn(4):
			size = plus(sa.constant(), 1)
		case sa.scale == huge && !sa.oneIn(3):
			size = plus(power(pick(sa, 8, 16, 16, 31, 31, sa.random.IntN(32), sa.random.IntN(32))), pick[int64](sa, 0, 1))
		case sa.scale == medium && sa.oneIn(4):
			size = big.NewInt(sa.random.Int64N(40))
		}
		// Repair would get there too, under the implicit bound on the threads along an axis.
		most := big.NewInt(1 << 31 / sa.launch.Size(kernel.BlockDimX+axis))
		if !sa.oneIn(8) {
			size = interval.Spanning(size, most).Low
		}
		sa.setInput(kernel.GridDimX+axis, size)
	}
}

func (sa *sampler) drawBlockSize(axis int, room int64) int64 {
	sizes := sa.sizes[axis]
	if len(sizes) == 0 {
		return 1
	}
	fitting, _ := slices.BinarySearch(sizes, room+1)
	sizes = sizes[:max(fitting, 1)]
	if sa.scale == tiny || sa.scale == huge && !sa.oneIn(4) {
		if sizes[0] >= kernel.WarpSize {
			return sizes[min(pick(sa, 0, 0, 1), len(sizes)-1)]
		}
		return sizes[min(pick(sa, 0, 1, 1, 2, 3, 3, 4), len(sizes)-1)]
	}
	constant := interval.New(one, big.NewInt(room)).Clamp(sa.constant()).Int64()
	wanted := pick(sa, 1<<sa.random.IntN(11), 1<<sa.random.IntN(8), 1+sa.random.Int64N(16), 1+sa.random.Int64N(100),
		pick[int64](sa, 32, 33, 64, 96), constant, room)
	at, _ := slices.BinarySearch(sizes, wanted)
	return sizes[min(at, len(sizes)-1)]
}

// constant is at or next to one of the kernel's constants.
func (sa *sampler) constant() *big.Int {
	if len(sa.integers) == 0 {
		return one
	}
	return plus(pick(sa, sa.integers...), pick[int64](sa, 0, 0, 1, -1))
}

// count is a number that has to do with the number of threads.
func (sa *sampler) count() *big.Int {
	block, grid := sa.launch.BlockDim(), sa.launch.GridDim()
	axis := pick(sa, 0, 0, 1, 2)
	if block[axis]*grid[axis] == 1 {
		axis = 0
	}
	along := big.NewInt(block[axis] * grid[axis])
	all := product(big.NewInt(kernel.Volume(block)), big.NewInt(kernel.Volume(grid)))
	base := pick(sa, along, along, all, big.NewInt(block[axis]), big.NewInt(grid[axis]))
	if sa.oneIn(3) {
		base = product(base, big.NewInt(pick[int64](sa, 2, 2, 3, 4, 8)))
	}
	if sa.oneIn(6) && base.IsInt64() {
		return big.NewInt(sa.random.Int64N(base.Int64()) + 1)
	}
	return plus(base, pick[int64](sa, 0, 0, 1, -1, 2))
}

// number draws a value for an integer of the given type.
func (sa *sampler) number(ty term.Type) *big.Int {
	choice := sa.random.IntN([...]int{tiny: 9, medium: 12, huge: 18}[sa.scale])
	switch {
	case ty == term.Bool:
		return pick(sa, zero, one)
	case choice < 3:
		return big.NewInt(pick[int64](sa, 0, 1, 1, 2, 2, 3, 4, 5, 7, 8))
	case choice < 5 && len(sa.drawn) > 0:
		return plus(pick(sa, sa.drawn...), pick[int64](sa, 0, 0, 0, 1, -1))
	case choice < 8:
		return sa.count()
	case choice == 8:
		return pick(sa, sa.smallConstant(), sa.count(), big.NewInt(-1))
	case choice == 9:
		return sa.constant()
	case choice == 10:
		return plus(product(sa.smallConstant(), pick(sa, sa.count(), big.NewInt(2))), pick[int64](sa, 0, 0, 1))
	case choice == 11:
		return big.NewInt(sa.random.Int64N(300))
	default:
		return sa.extreme(ty)
	}
}

func (sa *sampler) smallConstant() *big.Int {
	if c := sa.constant(); c.CmpAbs(big.NewInt(1025)) <= 0 {
		return c
	}
	return one
}

func (sa *sampler) extreme(ty term.Type) *big.Int {
	if ty == term.Integer {
		ty = term.I64
	}
	exponent := pick(sa, 8, 15, 16, 16, 30, 31, 31, 32, 32, sa.random.IntN(ty.Bits()), sa.random.IntN(33))
	near := plus(power(exponent), pick[int64](sa, 0, 0, 0, 1, -1))
	return pick(sa, near, near, near, near, rangeOf(ty).High, rangeOf(ty).Low, sa.constant())
}

func (sa *sampler) float(ty term.Type) *big.Int {
	x := pick(sa, 0, 1, 1, -1, 0.5, 2, 100*sa.random.NormFloat64(), sa.random.Float64(), float64(sa.random.IntN(9)))
	switch {
	case sa.oneIn(3) && len(sa.reals) > 0:
		x = pick(sa, sa.reals...) * pick(sa, 1, 1, 2, 0.5)
	case sa.oneIn(4):
		x = pick(sa, math.Inf(1), math.Inf(-1), math.NaN(), 1e30, -1e30)
	}
	if ty.Bits() == 64 {
		return term.F64.Encode(x)
	}
	return term.F32.Encode(x)
}

func (sa *sampler) drawInput(index int, input kernel.Input) *big.Int {
	steers := sa.steers[term.Input(index)]
	switch {
	case input.Role == kernel.Placement:
		return big.NewInt(pick[int64](sa, 0, 0, 0, 1, 4, 8))
	case input.Role == kernel.Backend && input.Type == term.Bool:
		return pick(sa, zero, one)
	case input.Role == kernel.Backend && input.MadeUp == "" && steers:
		return big.NewInt(pick(sa, 0, 1, 3, sa.random.Int64N(16)))
	case input.Role == kernel.FloatBits && steers:
		return sa.float(input.Type)
	case input.Role == kernel.Length:
		return sa.drawLength(index, steers)
	case input.Role == kernel.Scalar && input.Type != term.Bool && sa.edgy && sa.oneIn(2):
		return pick(sa, sa.extreme(input.Type), rangeOf(input.Type).Low, rangeOf(input.Type).High)
	case input.Role == kernel.Scalar && (steers || len(sa.rulesOf[index]) > 2):
		sa.drawn = append(sa.drawn, sa.number(input.Type))
		return sa.drawn[len(sa.drawn)-1]
	default:
		return zero
	}
}

func (sa *sampler) drawLength(index int, steers bool) *big.Int {
	switch {
	case !steers && sa.roomy && !sa.boundsBinder(index):
		return power(pick(sa, 16, 40))
	case !steers && !sa.boundsBinder(index) || sa.oneIn(6):
		return zero
	case len(sa.drawn) > 1 && sa.oneIn(4):
		return product(pick(sa, sa.drawn...), pick(sa, sa.drawn...))
	case len(sa.drawn) > 0 && sa.oneIn(2):
		return sa.drawn[len(sa.drawn)-1]
	case sa.scale == huge && sa.oneIn(2):
		sa.drawn = append(sa.drawn, sa.count())
	default:
		sa.drawn = append(sa.drawn, sa.number(term.U64))
	}
	return sa.drawn[len(sa.drawn)-1]
}

// boundsBinder reports whether an input sets the range of a quantifier.
func (s *subject) boundsBinder(input int) bool {
	found := false
	for _, r := range s.rules {
		for _, binder := range r.Binders {
			binder.Limit.Walk(func(t *term.Term) { found = found || t == term.Input(input) })
		}
	}
	return found
}
