package evidence

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Launch is l as a Coq [sparse_launch].
func Launch(l kernel.Launch) coq.Term {
	return coq.App("SparseLaunch", coq.ListOf(l.Inputs, coq.Z), coq.Lines(coq.Map(l.Contents, buffer)...))
}

// Witness is w as a Coq [witness]. Its kind of fault is a separate argument of [check_witness].
func Witness(w kernel.Witness) coq.Term {
	return coq.App("Witness", Launch(w.Launch), coq.Lines(schedule(w.Schedule)...))
}

func buffer(contents kernel.Contents) coq.Term {
	patch := func(p kernel.Patch) coq.Term { return coq.Pair(coq.Int(p.Offset), byteList(p.Bytes)) }
	return coq.App("Buffer", byteList(contents.Pattern), coq.ListOf(contents.Patches, patch))
}

func byteList(bytes []byte) coq.Term {
	return coq.ListOf(bytes, func(b byte) coq.Term { return coq.Int(int(b)) })
}

// schedule writes like turns of evenly spaced threads as one, since Coq reads more slowly than it replays.
func schedule(turns []kernel.Turn) []coq.Term {
	var lines []coq.Term
	for len(turns) > 0 {
		first, count, spacing := turns[0], 1, kernel.Thread{}
		for count < len(turns) && isLike(first, turns[count]) && (count == 1 || between(turns[count-1], turns[count]) == spacing) {
			spacing = between(first, turns[1])
			count++
		}
		lines = append(lines, coq.App("Witness.Turns",
			thread(first.Thread), thread(spacing), coq.Int(count), coq.Int(first.Steps), coq.ListOf(first.Choices, coq.Z)))
		turns = turns[count:]
	}
	return lines
}

func thread(t kernel.Thread) coq.Term {
	return coq.App("Thread", coq.Map(slices.Concat(t.Index[:], t.Block[:]), coq.Int)...)
}

func between(turn, next kernel.Turn) (spacing kernel.Thread) {
	for axis := range 3 {
		spacing.Index[axis] = next.Thread.Index[axis] - turn.Thread.Index[axis]
		spacing.Block[axis] = next.Thread.Block[axis] - turn.Thread.Block[axis]
	}
	return spacing
}

func isLike(turn, next kernel.Turn) bool {
	return turn.Steps == next.Steps &&
		slices.EqualFunc(turn.Choices, next.Choices, func(a, b *big.Int) bool { return a.Cmp(b) == 0 })
}
