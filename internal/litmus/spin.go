package litmus

import "slices"

// spun reports whether the path is back at a position after a turn that changed nothing. Without
// that turn's events an execution stays consistent, so a shorter path has its outcomes.
func (w *walker) spun(p path, position int) bool {
	if !slices.Contains(p.visited, position) {
		return false
	}
	events := p.events
	for _, earlier := range slices.Backward(p.visited) {
		in := w.code[earlier]
		if in.isBarrier() || in.result != "" && w.live(in.result, position, map[int]bool{}) {
			return false
		}
		if in.opcode != opCompute && in.opcode != opJump {
			last := events[len(events)-1]
			if in.writes() && (!p.leavesUnchanged(last) || !w.test.isStrongThroughout(in.location)) {
				return false
			}
			events = events[:len(events)-1]
		}
		if earlier == position {
			break
		}
	}
	return true
}

// leavesUnchanged reports whether the path's tests show that a cas or an exch wrote back what it read.
func (p path) leavesUnchanged(e *event) bool {
	if e.opcode != opAtom || len(e.arguments[0].loads) > 0 {
		return false
	}
	return slices.ContainsFunc(p.guards, func(g guard) bool {
		if g.test.function != "beq" && g.test.function != "bne" {
			return false
		}
		loaded, other := g.test.arguments[0], g.test.arguments[1]
		if other.loadedBy == e {
			loaded, other = other, loaded
		}
		if loaded.loadedBy != e || len(other.loads) > 0 {
			return false
		}
		readOther, otherIsOperand := g.taken == (g.test.function == "beq"), other.number == e.arguments[0].number
		return e.function == "cas" && readOther != otherIsOperand || e.function == "exch" && readOther && otherIsOperand
	})
}

// isStrongThroughout reports whether all accesses to a location are morally strong with each other.
// Then a read of a value that was written back can as well take it from the write before.
func (t *Test) isStrongThroughout(location int) bool {
	accesses := func(in *instruction) bool { return (in.reads() || in.writes()) && in.location == location }
	for _, one := range t.threads {
		for _, other := range t.threads {
			leavesOut := func(in *instruction) bool {
				includes := in.scope == "sys" || one.gpu == other.gpu && (in.scope == "gpu" || in.scope == "cta" && one.cta == other.cta)
				return accesses(in) && !includes
			}
			if one != other && slices.ContainsFunc(other.code, accesses) && slices.ContainsFunc(one.code, leavesOut) {
				return false
			}
		}
	}
	return true
}

// live reports whether the value that a register has at a position can still be used.
func (w *walker) live(register string, position int, seen map[int]bool) bool {
	if position == len(w.code) {
		return slices.Contains(w.observed, register)
	}
	if seen[position] {
		return false
	}
	seen[position] = true
	in := w.code[position]
	switch {
	case slices.Contains(in.operands, operand{register: register}):
		return true
	case in.result == register:
		return false
	case in.opcode == opJump && w.live(register, w.labels[in.label], seen):
		return true
	default:
		return in.function != "goto" && w.live(register, position+1, seen)
	}
}
