package kernel

import (
	"cmp"
	"strconv"
	"strings"
)

// StaticSharedLimit is the most bytes of shared memory that a kernel can declare.
const StaticSharedLimit = 48 << 10

// Footprint mirrors theories/Trusted/Resources.v: what a kernel asks of the architecture.
type Footprint struct {
	// Arch is such as sm_80.
	Arch string
	// LargeParameters is set if the compiler writes a version of PTX that has them.
	LargeParameters          bool
	StaticShared, Parameters []Piece
}

// Piece is an array in shared memory, or a parameter.
type Piece struct {
	Size, Align int
	// Name and Span are for reports.
	Name string
	Span Span
}

// Packed is the bytes that pieces take in their order.
func Packed(pieces []Piece) (bytes int) {
	for _, p := range pieces {
		bytes += -bytes&(p.Align-1) + p.Size
	}
	return bytes
}

// Capability is 80 for sm_80 and for sm_80a.
func (f Footprint) Capability() int {
	capability, _ := strconv.Atoi(strings.Trim(f.Arch, "sm_af")) // zero has the least limits
	return capability
}

// SchedulesThreads reports whether each thread of a warp keeps running while others of it spin.
func (f Footprint) SchedulesThreads() bool { return f.Capability() >= 70 }

// ParameterLimit is in bytes.
func (f Footprint) ParameterLimit() int {
	if f.LargeParameters {
		return 32764
	}
	return 4096
}

var sharedKiB = map[int]int{
	70: 96, 72: 96, 75: 64, 80: 163, 86: 99, 87: 163, 89: 99, 90: 227, 100: 227, 101: 227, 103: 227, 110: 227, 120: 99, 121: 99,
}

// SharedLimit is the most bytes that a block can opt in to. For an architecture that is not known, it
// is what all of them allow.
func (f Footprint) SharedLimit() (bytes int, known bool) {
	listed := sharedKiB[f.Capability()] << 10
	return cmp.Or(listed, StaticSharedLimit), listed > 0 || f.Capability() < 70
}

// Assembles reports whether static shared memory and the parameters are within their limits.
func (f Footprint) Assembles() bool {
	return Packed(f.StaticShared) <= StaticSharedLimit && Packed(f.Parameters) <= f.ParameterLimit()
}
