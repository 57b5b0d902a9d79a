package emit

import (
	"slices"

	"github.com/cuq-verifier/cuq/coq"
)

const (
	// MovementTheorem says which allocations are never read, and which are never written.
	MovementTheorem = "data_movement"
	movementChecked = "movement_checked"
)

// Movement lists allocations by number, as [leaves_alone] in theories/Trusted/Movement.v does.
type Movement struct {
	Unread    []int `json:"never_read,omitempty"`
	Unwritten []int `json:"never_written,omitempty"`
}

// IsEmpty reports whether nothing is claimed.
func (m Movement) IsEmpty() bool { return len(m.Unread)+len(m.Unwritten) == 0 }

// state adds the theorem about an outline's subject, and returns a proof that the outline checks.
func (m Movement) state(file *coq.File, subject []coq.Term) (outlineChecks string) {
	if m.IsEmpty() {
		return ByComputation
	}
	lists := []coq.Term{coq.ListOf(m.Unread, coq.Int), coq.ListOf(m.Unwritten, coq.Int)}
	arguments := slices.Concat(subject, lists)
	file.Theorem(movementChecked, coq.App("eq", coq.App("check_movement", arguments...), coq.Bool(true)), ByComputation)
	arguments = append(arguments, coq.Ident(movementChecked))
	file.Theorem(MovementTheorem, coq.App("leaves_alone", KernelName, ContractName, lists[0], lists[1]), apply("check_movement_sound", arguments...))
	return apply("movement_includes_check", arguments...)
}
