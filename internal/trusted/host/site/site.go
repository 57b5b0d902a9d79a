// Package site says what a launch site owes a kernel: every clause of its contract, with the host's
// numbers in place of the inputs. Start with [Meet].
package site

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/host"
	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// mostResident is several times the number of blocks that any GPU runs at once.
var mostResident = term.Int(1 << 16)

// Case is one visit of a site.
type Case struct {
	host.Visit
	Demands []Demand
	// Values has what the launch gives each scalar parameter, and the length of each buffer.
	Values []Named

	// given holds whatever values the host has, unlike the visit's facts.
	given []*term.Term
}

// Named is a term with the name that the kernel has for it.
type Named struct {
	Name string
	Term *term.Term
}

// Demand is a condition that the launch has to meet.
type Demand struct {
	Condition *term.Term
	// Clause is the contract's, or has only a text.
	Clause kernel.Clause
	// IsMismatch says that the arguments do not fit the parameters, and the text how.
	IsMismatch bool
	// Apart names two buffers that must not overlap.
	Apart []string
	// AreWhole says that each of the two is all of its allocation.
	AreWhole bool
}

// meeting is a [Case] in the making.
type meeting struct {
	Case
	kernel *kernel.Kernel
	// inputs has the value of each input that the host decides.
	inputs  map[*term.Term]*term.Term
	buffers []passed
}

// Meet holds a visit to a kernel. If splitsSlices is set, a slice is two arguments. The error says what cannot be followed.
func Meet(v host.Visit, k *kernel.Kernel, splitsSlices bool) (*Case, error) {
	if v.Obstacle != "" {
		return nil, errors.New(v.Obstacle)
	}
	m := &meeting{Case: Case{Visit: v}, kernel: k, inputs: map[*term.Term]*term.Term{}}
	m.World, m.Facts = v.World.Fork(), slices.Concat(v.Facts, v.Limits())
	for i, size := range v.Shape {
		m.inputs[term.Input(i+1)] = size
	}
	err := m.bind(splitsSlices)
	if wrong, ok := errors.AsType[mismatch](err); ok && !v.IsTyped {
		m.Demands, m.Values = []Demand{{Condition: term.Zero, Clause: kernel.Clause{Text: string(wrong)}, IsMismatch: true}}, nil
		return &m.Case, nil
	} else if err != nil {
		return nil, err
	}
	others := m.otherInputs()
	for _, clause := range k.Contract.Requires {
		m.add(clause, others)
	}
	if slices.ContainsFunc(k.Allocations, func(a kernel.Allocation) bool { return a.Pitch != 0 }) {
		m.require(m.unrefutable(term.Zero, "what device memory holds"), "each stored pointer starts its own allocation")
	}
	m.separate()
	return &m.Case, nil
}

// otherInputs gives a symbol to each input that the host does not decide, such as where a static lies.
func (m *meeting) otherInputs() map[*term.Term]*term.Term {
	others := map[*term.Term]*term.Term{}
	for i, input := range m.kernel.Inputs {
		if t := term.Input(kernel.FirstInput + i); m.inputs[t] == nil {
			others[t] = m.World.Symbol("`"+input.Name+"`", interval.Interval{}, store.Unknown)
			if input.Role == kernel.Residency && m.IsCooperative { // or else the driver refuses it
				grid := m.Shape[kernel.GridDimX-1:]
				m.given = append(m.given, term.AtMost(term.Mul(grid[0], term.Mul(grid[1], grid[2])), others[t]))
			}
		}
	}
	return others
}

func (m *meeting) add(clause kernel.Clause, others map[*term.Term]*term.Term) {
	body, values := clause.Body, map[*term.Term]*term.Term{}
	for _, b := range slices.Backward(clause.Binders) {
		body = term.Implies(term.Within(b.Low, term.Var(b.Var), b.Limit), body)
		values[term.Var(b.Var)] = m.World.Symbol("", interval.Interval{}, store.Chosen)
	}
	var isHosts, isOthers, needsLayout, isOfContents, isOfAllMemory bool
	body.Walk(func(part *term.Term) {
		switch {
		case part.Kind == term.KindInput:
			values[part], isOthers = cmp.Or(m.inputs[part], others[part]), isOthers || others[part] != nil
			isOfAllMemory = isOfAllMemory || values[part] == allMemory
			needsLayout = needsLayout || part.Index < kernel.FirstInput || m.kernel.Inputs[part.Index-kernel.FirstInput].Role != kernel.Scalar
		case part.Is(term.OpInitial):
			sharing := lists.Filter(m.buffers, func(b passed) bool { return b.Allocation == part.Op.Allocation })
			isOfContents, isHosts = true, isHosts || slices.ContainsFunc(sharing, func(b passed) bool { return !b.isSameType })
			values[part] = term.Zero
			if len(sharing) == 0 || slices.ContainsFunc(sharing, func(b passed) bool { return !m.Zeroed[b.buffer] }) {
				values[part] = m.World.Symbol("what device memory holds", interval.Of(part.Op.Type), store.Unknown)
			}
		}
	})
	switch condition, isWritten := body.Replace(values), clause.Span != (kernel.Span{}); {
	case isWritten:
		if resident := m.kernel.ResidentBlocks(); body.Is(term.OpAtMost) && body.Args[1] == resident && !m.IsCooperative {
			condition = store.And(condition, term.AtMost(body.Args[0].Replace(values), mostResident))
		}
		m.demand(Demand{Condition: condition, Clause: clause})
	case isOfContents && !isHosts, !isOfContents && !needsLayout && m.IsTyped && !isOthers: // the types say that the values are valid
	case isOthers && len(clause.Binders) == 0:
		m.given = append(m.given, condition)
	case isOthers:
	case body.Is(term.OpAtMost) && body.Args[0] == kernel.BlockSize: // the driver holds a launch to `#[launch_bounds]`
		m.Facts = append(m.Facts, condition)
	case isOfAllMemory:
		m.demand(Demand{Condition: m.unrefutable(condition, "where buffers that may overlap lie"), Clause: clause})
	default:
		m.demand(Demand{Condition: condition, Clause: clause})
	}
}

func (m *meeting) demand(d Demand) {
	if d.Condition = m.World.Simplify(d.Condition); !d.Condition.IsTrue() {
		m.Demands = append(m.Demands, d)
	}
}

func (m *meeting) require(condition *term.Term, format string, args ...any) {
	m.demand(Demand{Condition: condition, Clause: kernel.Clause{Text: fmt.Sprintf(format, args...)}})
}

// separate demands what the semantics has built in: buffers in different allocations share no byte.
func (m *meeting) separate() {
	for i, b := range m.buffers {
		for _, a := range m.buffers[:i] {
			mayMeet, areHeld := false, false
			for _, x := range a.buffer.Allocations {
				for _, y := range b.buffer.Allocations {
					mayMeet = !m.relate(x, y, a.buffer.Element.String() == b.buffer.Element.String()) || mayMeet
					areHeld = areHeld || x != y && (x.Holder != nil || y.Holder != nil || max(x.Origin, y.Origin) == store.Exclusive)
				}
			}
			if mayMeet && a.Allocation != b.Allocation {
				apart := store.Or(precedes(a.buffer.Address, a.bytes, b.buffer.Address), precedes(b.buffer.Address, b.bytes, a.buffer.Address))
				isEmpty := store.Or(store.Equal(a.bytes, term.Zero), store.Equal(b.bytes, term.Zero))
				if areHeld {
					apart = m.unrefutable(apart, "whether one argument reaches the buffer of another")
				}
				m.demand(Demand{
					Condition: store.Or(isEmpty, apart), Clause: kernel.Clause{Text: "disjoint(" + a.Name + ", " + b.Name + ")"},
					Apart: []string{a.Name, b.Name}, AreWhole: a.isWhole() && b.isWhole(),
				})
			}
		}
	}
}

// unrefutable is as hard to prove as a condition that asks too much, and no run is sure to break it.
func (m *meeting) unrefutable(condition *term.Term, why string) *term.Term {
	return store.Or(condition, m.World.Flag(why, store.Unknown))
}

func precedes(address, bytes, next *term.Term) *term.Term {
	return term.AtMost(term.Add(address, bytes), next)
}

// relate adds what is known of where two allocations lie, and reports whether that is apart.
func (m *meeting) relate(x, y *store.Allocation, isSameType bool) (areApart bool) {
	areApart = max(x.Origin, y.Origin) == store.Exclusive || x.Holder != nil && x.Holder == y.Holder
	if least := min(x.Origin, y.Origin); x == y || least == store.Anywhere || x.IsUnbound && !y.IsNew || y.IsUnbound && !x.IsNew || !areApart && least < store.Whole {
		return false
	}
	// One that is too large has not been allocated on this path.
	fact := store.Or(store.Or(m.World.Less(store.MostBytes, x.Bytes), m.World.Less(store.MostBytes, y.Bytes)),
		store.Or(precedes(x.Base, x.Bytes, y.Base), precedes(y.Base, y.Bytes, x.Base)))
	if areApart = areApart || !isSameType; !areApart {
		fact = store.Or(fact, store.And(store.Equal(x.Base, y.Base), store.Equal(x.Bytes, y.Bytes)))
	}
	m.given = append(m.given, fact)
	return areApart
}
