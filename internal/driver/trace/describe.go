package trace

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// longestBuffer is the most elements that a trace lists of one buffer.
const longestBuffer = 1024

var semantics = map[kernel.Ordering]string{
	kernel.Relaxed: "relaxed", kernel.Acquire: "acquire", kernel.Release: "release", kernel.AcqRel: "acq_rel",
}

func scopeOf(s kernel.Scope) string { return strings.ToLower(s.String()) }

// describe gives an event's kind, its text and its image, unless no other thread could notice it.
func (r *recorder) describe(step interp.Event) (e Event, noticeable bool) {
	block := r.kernel.Blocks[step.Site.Block]
	if step.Site.Index == len(block.Statements) {
		_, returns := block.Terminator.(kernel.Return)
		return Event{Kind: "return", MIR: "return", PTX: []string{"ret"}}, returns
	}
	switch in := block.Statements[step.Site.Index].Instruction.(type) {
	case kernel.Load, kernel.Store, kernel.Update:
		_, updates := in.(kernel.Update)
		return r.access(step, updates), true
	case kernel.Fence:
		strength := "acq_rel"
		if in.Ordering == kernel.SeqCst {
			strength = "sc"
		}
		text := fmt.Sprintf("fence (%v, %s)", in.Ordering, scopeOf(in.Scope))
		return Event{Kind: "fence", MIR: text, PTX: []string{"fence." + strength + "." + scopeOf(in.Scope)}}, true
	case kernel.Meet:
		return meeting(in, step), true
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require:
	}
	return e, false
}

func meeting(meet kernel.Meet, step interp.Event) Event {
	what, instruction := "the block's barrier", [...]string{"bar.sync", "bar.red", "bar.red", "bar.sync"}[meet.Kind]
	if meet.Mask != nil {
		what = fmt.Sprintf("a %s of lanes %#x", strings.ToLower(meet.Kind.String()), step.Mask)
		instruction = [...]string{"bar.warp.sync", "vote.sync", "vote.sync", "shfl.sync"}[meet.Kind]
	}
	switch {
	case !step.Leaves:
		return Event{Kind: "arrive", MIR: "arrive at " + what, PTX: []string{instruction}}
	case meet.Kind != kernel.Sync:
		what += fmt.Sprint(" with ", step.Answer)
	}
	return Event{Kind: "leave", MIR: "leave " + what, PTX: []string{}}
}

func (r *recorder) access(step interp.Event, updates bool) Event {
	a := step.Access
	var e Event
	switch place := r.place(a); {
	case updates && a.Writes:
		e = Event{Kind: "update", MIR: fmt.Sprintf("update %s from %s to %s", place, r.value(a, step.Loaded), r.value(a, step.Stored))}
	case updates:
		e = Event{Kind: "update", MIR: fmt.Sprintf("fail to update %s = %s", place, r.value(a, step.Loaded))}
	case a.Writes:
		e = Event{Kind: "store", MIR: fmt.Sprintf("store %s = %s", place, r.value(a, step.Stored))}
	default:
		e = Event{Kind: "load", MIR: fmt.Sprintf("load %s = %s", place, r.value(a, step.Loaded))}
	}
	if a.Mode.Atomic {
		e.MIR += fmt.Sprintf(" (%v, %s)", a.Mode.Ordering, scopeOf(a.Mode.Scope))
	}
	e.PTX = image(e.Kind, a, r.kernel.Allocations[a.Allocation-1].Space)
	return e
}

// image is one of the sequences that [maps] in theories/Trusted/Mapping.v admits for an access.
func image(kind string, a *interp.Access, space kernel.Space) []string {
	opcode := map[string]string{"load": "ld", "store": "st", "update": "atom"}[kind]
	suffix := fmt.Sprintf("%s.b%d", [...]string{"global", "shared"}[space], 8*a.Size)
	scope := scopeOf(a.Mode.Scope)
	switch {
	case !a.Mode.Atomic:
		return []string{opcode + ".weak." + suffix}
	case a.Mode.Ordering == kernel.SeqCst:
		after := map[string]string{"load": "acquire", "store": "relaxed", "update": "acq_rel"}[kind]
		return []string{"fence.sc." + scope, strings.Join([]string{opcode, after, scope, suffix}, ".")}
	default:
		return []string{strings.Join([]string{opcode, semantics[a.Mode.Ordering], scope, suffix}, ".")}
	}
}

func (r *recorder) place(a *interp.Access) string {
	allocation := r.kernel.Allocations[a.Allocation-1]
	stride := int64(max(allocation.Stride, 1))
	if within := a.Offset % stride; within != 0 || int64(a.Size) != stride {
		return fmt.Sprintf("%s[%d] bytes %d..%d", allocation.Name, a.Offset/stride, within, within+int64(a.Size))
	}
	return fmt.Sprintf("%s[%d]", allocation.Name, a.Offset/stride)
}

// value shows bytes as the element of a parameter, if they are one, and else as an unsigned number.
func (r *recorder) value(a *interp.Access, bytes *big.Int) string {
	for _, p := range r.kernel.Parameters {
		if p.Allocation == a.Allocation && p.Type.Size() == a.Size {
			return p.Show(p.Type.Wrap(bytes))
		}
	}
	return bytes.String()
}

func (r *recorder) buffers(m *interp.Machine) []Buffer {
	eval := interp.NewEvaluator()
	eval.Use(r.launch)
	buffers := []Buffer{}
	for _, p := range r.kernel.Parameters {
		if p.Value != nil || p.Allocation == 0 {
			continue
		}
		length, start := eval.Eval(p.Length), eval.Eval(p.Offset).Int64()
		b := Buffer{Name: p.Name, Length: length.String(), Values: []string{}}
		if p.Type == term.Integer {
			b.Name, length = "bytes of "+p.Name, new(big.Int).Mul(length, big.NewInt(int64(p.Stride)))
			b.Length, p.Type, p.Stride = length.String(), term.U8, 1
		}
		for i := int64(0); i < longestBuffer && big.NewInt(i).Cmp(length) < 0; i++ {
			b.Values = append(b.Values, p.Show(m.Read(p.Allocation, start+i*int64(p.Stride), p.Type)))
		}
		buffers = append(buffers, b)
	}
	return buffers
}

func position(index, sizes [3]int64) string {
	if sizes[1] == 1 && sizes[2] == 1 {
		return fmt.Sprint(index[0])
	}
	return fmt.Sprintf("(%d, %d, %d)", index[0], index[1], index[2])
}

func (t *Trace) actor(thread, block [3]int64) string {
	return fmt.Sprintf("thread %s of block %s", position(thread, t.Block), position(block, t.Grid))
}
