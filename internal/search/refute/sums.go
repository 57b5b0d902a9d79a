package refute

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxEntries bounds the partial sums that one repair computes.
const maxEntries = 2048

// exploreWithSums makes up for the work that tables of partial sums take from [Quick]: they cost as much as a run.
func (s *subject) exploreWithSums(found *findings) {
	if *found == (findings{}) && slices.ContainsFunc(s.rules, func(r *rule) bool { return r.Defines != nil }) {
		s.explore(effort{seed: 4, work: 2 * quickEffort.work, threads: 256, steps: quickEffort.steps, scales: []scale{tiny}}, kernel.Properties, found)
	}
}

// turn puts the rules without binders first, and the laws of partial sums ahead of the others, which may read them.
func (r *rule) turn() int {
	if r.Defines != nil {
		return 1
	}
	return 2 * len(r.Binders)
}

// isTable reports whether a cell is a partial sum, which follows from the rest of a launch.
func (s *subject) isTable(cell *term.Term) bool {
	return slices.ContainsFunc(s.rules, func(r *rule) bool { return r.Defines != nil && r.Defines.Op == cell.Op })
}

// tabulate gives an entry the value that the current instance of its law asks for.
func (m *repairer) tabulate(law *rule) bool {
	entry, offset := law.Defines.Op, m.eval.Eval(law.Defines.Args[0])
	if m.entries++; m.entries > maxEntries || !offset.IsInt64() {
		return false
	}
	// A table in one patch is quick to read, though its rows are filled in turns.
	if m.launch.Set(entry.Allocation, 0, nil); offset.Int64() < maxEntries*int64(entry.Type.Size()) {
		table := &m.launch.Contents[entry.Allocation-1]
		if len(table.Patches) == 0 {
			table.Patches = []kernel.Patch{{}}
		}
		if first := &table.Patches[0]; len(table.Patches) == 1 && first.Offset == 0 {
			first.Bytes = append(first.Bytes, make([]byte, max(0, int(offset.Int64())-len(first.Bytes)))...)
		}
	}
	m.set(unknown{allocation: entry.Allocation, offset: offset.Int64(), ty: entry.Type}, m.eval.Eval(law.Body.Args[1]))
	return true
}
