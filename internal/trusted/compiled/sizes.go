package compiled

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// PTX has no update of a byte, so compilers update the word around a byte or a half-word, and leave
// its loads and stores narrow. In PTX's model, accesses of different sizes neither synchronise nor are
// atomic towards each other.

const wordSize = 4

func (op *Operation) isNarrowUpdate() bool { return op.Kind == Updating && op.size < wordSize }

func mayShareAllocation(a, b *Operation) bool {
	x, y := a.address.Allocation, b.address.Allocation
	return a.Kind <= Updating && b.Kind <= Updating && (x == y || !x.IsConst() || !y.IsConst())
}

// narrowAccesses lists the loads and stores that may touch a part of an update's word.
func narrowAccesses(k *kernel.Kernel, update *Operation) []*Operation {
	return lists.Filter(operationsOf(k), func(op *Operation) bool {
		return op.Kind <= Storing && op.size < wordSize && mayShareAllocation(op, update)
	})
}

// Widened has the problems of a kernel whose PTX is not known, if each narrow update takes its whole word.
func Widened(k *kernel.Kernel) *Result {
	r := &Result{}
	for _, update := range lists.Filter(operationsOf(k), (*Operation).isNarrowUpdate) {
		r.noteWidened(k, update)
	}
	return r
}

// noteWidened adds a fault if nothing but atomics can order a widened update and a narrow atomic of the
// same cell. Otherwise it adds a doubt, since no proof covers the other bytes of the word.
func (r *Result) noteWidened(k *kernel.Kernel, update *Operation, emitted ...*Operation) {
	problem, list := Problem{
		Message: fmt.Sprintf("this %d-bit atomic update is compiled to one of the 32-bit word around it", 8*update.size),
		Asked:   update, Emitted: emitted, Note: "PTX does not synchronise accesses of different sizes, and the word has other bytes too",
		Help: "use a 32-bit atomic, such as `AtomicU32`",
	}, &r.Doubts
	narrow := narrowAccesses(k, update)
	sameCell := slices.IndexFunc(narrow, func(op *Operation) bool { return op.Mode.Atomic && op.address == update.address })
	if sameCell >= 0 && !slices.ContainsFunc(operationsOf(k), func(op *Operation) bool { return op.Kind > Fencing }) {
		problem.Note = fmt.Sprintf("the %s on line %d stays narrow, and PTX does not synchronise accesses of different sizes", narrow[sameCell].Kind, narrow[sameCell].Span.Line)
		list = &r.Faults
	}
	addOnce(list, problem)
}
