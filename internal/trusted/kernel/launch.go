package kernel

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Size is the value of one of the inputs [BlockDimX] to [GridDimZ].
func (l *Launch) Size(input int) int64 { return l.Inputs[input-1].Int64() }

// BlockDim is the number of threads in a block, along x, y and z.
func (l *Launch) BlockDim() [3]int64 {
	return [3]int64{l.Size(BlockDimX), l.Size(BlockDimY), l.Size(BlockDimZ)}
}

// GridDim is the number of blocks, along x, y and z.
func (l *Launch) GridDim() [3]int64 {
	return [3]int64{l.Size(GridDimX), l.Size(GridDimY), l.Size(GridDimZ)}
}

// Has reports whether the launch has this thread.
func (l *Launch) Has(t Thread) bool {
	block, grid := l.BlockDim(), l.GridDim()
	for axis := range 3 {
		if t.Index[axis] < 0 || t.Index[axis] >= block[axis] || t.Block[axis] < 0 || t.Block[axis] >= grid[axis] {
			return false
		}
	}
	return true
}

// Volume is the number of points in a box of these sizes.
func Volume(sizes [3]int64) int64 { return sizes[0] * sizes[1] * sizes[2] }

// Point is the point of a box with this rank, where x varies fastest.
func Point(sizes [3]int64, rank int64) [3]int64 {
	return [3]int64{rank % sizes[0], rank / sizes[0] % sizes[1], rank / sizes[0] / sizes[1]}
}

// RankOf is the inverse of [Point].
func RankOf(sizes, point [3]int64) int64 { return point[0] + sizes[0]*(point[1]+sizes[1]*point[2]) }

// ThreadsOf lists the threads of a block, by rank.
func (l *Launch) ThreadsOf(block [3]int64) []Thread {
	sizes := l.BlockDim()
	threads := make([]Thread, Volume(sizes))
	for rank := range threads {
		threads[rank] = Thread{Index: Point(sizes, int64(rank)), Block: block}
	}
	return threads
}

// Read fills bytes, which are zero, with what the launch leaves from an offset of an allocation on.
func (l *Launch) Read(allocation int, offset int64, bytes []byte) {
	if allocation < 1 || allocation > len(l.Contents) {
		return
	}
	contents, size := &l.Contents[allocation-1], int64(len(bytes))
	if period := int64(len(contents.Pattern)); period > 0 {
		for i := range size {
			bytes[i] = contents.Pattern[((offset+i)%period+period)%period]
		}
	}
	for i := len(contents.Patches) - 1; i >= 0; i-- { // of two that overlap, the first counts
		patch := &contents.Patches[i]
		if skipped := offset - patch.Offset; offset >= patch.Offset && 0 <= skipped && skipped < int64(len(patch.Bytes)) {
			copy(bytes, patch.Bytes[skipped:])
		} else if offset < patch.Offset && 0 < -skipped && -skipped < size {
			copy(bytes[-skipped:], patch.Bytes)
		}
	}
}

// Byte is what the launch leaves at an offset of an allocation.
func (l *Launch) Byte(allocation int, offset int64) byte {
	var one [1]byte
	l.Read(allocation, offset, one[:])
	return one[0]
}

// Initial is the value of type ty that the launch leaves at an offset of an allocation.
func (l *Launch) Initial(allocation int, offset int64, ty term.Type) *big.Int {
	bytes := make([]byte, ty.Size())
	l.Read(allocation, offset, bytes)
	slices.Reverse(bytes)
	return ty.Wrap(new(big.Int).SetBytes(bytes))
}

// Bytes is value as it lies in memory with type ty.
func Bytes(ty term.Type, value *big.Int) []byte {
	unsigned := new(big.Int).Mod(value, new(big.Int).Lsh(big.NewInt(1), uint(8*ty.Size())))
	bytes := unsigned.FillBytes(make([]byte, ty.Size()))
	slices.Reverse(bytes)
	return bytes
}

// Set makes the launch leave these bytes at an offset of an allocation.
func (l *Launch) Set(allocation int, offset int64, bytes []byte) {
	for len(l.Contents) < allocation {
		l.Contents = append(l.Contents, Contents{})
	}
	contents := &l.Contents[allocation-1]
	for i, b := range bytes {
		contents.set(offset+int64(i), b)
	}
}

func (c *Contents) set(offset int64, b byte) {
	extended := -1
	for i, patch := range c.Patches {
		switch at := offset - patch.Offset; {
		case at >= 0 && at < int64(len(patch.Bytes)):
			patch.Bytes[at] = b
			return
		case at == int64(len(patch.Bytes)):
			extended = i
		}
	}
	if extended < 0 {
		c.Patches = append(c.Patches, Patch{Offset: offset, Bytes: []byte{b}})
		return
	}
	c.Patches[extended].Bytes = append(c.Patches[extended].Bytes, b)
}

// Clone returns a launch whose inputs and contents can be replaced without changing l.
func (l *Launch) Clone() Launch {
	clone := Launch{Inputs: slices.Clone(l.Inputs), Contents: slices.Clone(l.Contents)}
	for i, contents := range l.Contents {
		patches := slices.Clone(contents.Patches)
		for j := range patches {
			patches[j].Bytes = slices.Clone(patches[j].Bytes)
		}
		clone.Contents[i] = Contents{Pattern: slices.Clone(contents.Pattern), Patches: patches}
	}
	return clone
}
