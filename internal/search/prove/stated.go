package prove

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// FailedProtocol is a `protocol` clause that the search could not use.
type FailedProtocol struct {
	kernel.Protocol
	// Why is a sentence, which may be about the access at Culprit.
	Why     string
	Culprit kernel.Span
}

// violation stops a script that cannot show an access to be legal.
type violation struct{ at kernel.Span }

func (b *violation) Error() string {
	return fmt.Sprintf("the access at %s does not keep to the protocol of its atomics", b.at)
}

// followStated adopts a stated protocol for all cells of its buffer that keep to it.
func (i *inference) followStated(stated kernel.Protocol) {
	before := len(i.found)
	i.stated, i.violation, i.isIdle = stated, nil, false
	defer func() { i.stated = kernel.Protocol{} }()
	sites := i.sites()
	own := lists.Filter(sites, func(at site) bool { return at.cells.Allocation == stated.Allocation })
	for _, at := range own {
		i.adopt(lists.Filter(i.guesses(stated.Rule, at, sites), func(p outline.Protocol) bool { return p.Rule == stated.Rule }))
	}
	if len(i.found) > before {
		return
	}
	failed := FailedProtocol{Protocol: stated, Why: missingPart[stated.Rule]}
	switch {
	case !slices.ContainsFunc(i.accesses, func(a access) bool { return a.Touch.Mode.Atomic && a.Touch.Allocation == stated.Allocation }):
		failed.Why = fmt.Sprintf("the kernel has no atomic operation on `%s`", stated.Cells)
	case every(own, func(at site) bool {
		return at.startsAnyhow && stated.Rule != kernel.SpinLock && stated.Rule != kernel.Claim
	}):
		failed.Why = fmt.Sprintf("it is unclear what `%s` starts as; state that in a `requires`, and as `start`", stated.Cells)
	case i.isIdle:
		failed.Why = "the kernel keeps to it, but no access that may race follows an acquire of its cells"
	case i.violation != nil:
		failed.Why, failed.Culprit = "could not show that this access keeps to it", i.violation.at
	}
	i.failed = append(i.failed, failed)
}

// missingPart says why a kind of protocol has no guess at all.
var missingPart = map[kernel.Discipline]string{
	kernel.Flag:       "it is unclear which one thread raises each flag; state `thread.x` and `block.x`",
	kernel.SpinLock:   "no update takes the lock",
	kernel.Claim:      "no update takes a cell",
	kernel.Turns:      "no thread waits for its turn with a load",
	kernel.TicketLock: "it needs a load that waits, and a counter of tickets whose start is known",
	kernel.Counter:    unboundedStep,
	kernel.LastOne:    unboundedStep,
}

const unboundedStep = "it is unclear that every update adds a bounded amount; state `step`"

// statedTerm restates a term of the stated protocol over a cell's unsigned value and its offset.
func (s *survey) statedTerm(t *term.Term, c outline.Cells) *term.Term {
	if t == nil {
		return nil
	}
	value := outline.Value
	if c.Type.Signed() {
		value = term.Wrap(c.Type, value)
	}
	index := term.Div(normal(term.Sub(outline.CellOffset, s.stated.Offset)), term.Int(cmp.Or(s.stated.Stride, c.Type.Size())))
	return s.Pin(t.Replace(map[*term.Term]*term.Term{kernel.CellValue: value, kernel.CellIndex: index}))
}

// statedOr is the stated term alone if there is one, and otherwise the guesses.
func (s *survey) statedOr(t *term.Term, c outline.Cells, guesses []*term.Term) []*term.Term {
	if t == nil {
		return guesses
	}
	return []*term.Term{s.statedTerm(t, c)}
}

// statedQuota bounds the draws of q as the contract does, if it does.
func (s *survey) statedQuota(q outline.Quota, c outline.Cells) (bounded outline.Quota, isStated bool) {
	q.Supply = cmp.Or(s.statedTerm(s.stated.Draws, c), q.Keys)
	if each := s.statedTerm(s.stated.DrawsEach, c); each != nil {
		q.Supply = term.Mul(each, q.Keys)
	}
	if until := s.statedTerm(s.stated.Until, c); until != nil {
		q.Allowance = term.Add(q.Rising(until), term.Int(q.GreatestStep-1))
	}
	return q, cmp.Or(s.stated.Draws, s.stated.DrawsEach, s.stated.Until) != nil
}
