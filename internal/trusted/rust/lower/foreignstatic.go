package lower

import (
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

// foreignStatic makes a pointer of type t to a static of an extern block. What is linked in defines
// it, so the contract has to say where it lies.
func (l *lowering) foreignStatic(path string, offset int, t *mir.Type) value {
	_, name := paths.Split(path)
	stated := lists.Filter(l.entry.Contract.Foreign, func(f contract.Foreign) bool { return f.Name == name })
	if len(stated) != 1 {
		l.Unsupported("the foreign static `%s`, without one clause `foreign %[1]s: shared` or `foreign %[1]s: global`,", name)
	}
	symbol, err := l.crate.LinkName(l.ctx, path)
	l.check(err)
	size, align := l.sizeOf(t.Elem)
	if symbol == "" || size == 0 || offset != 0 {
		l.Unsupported("the foreign static `%s`, whose size is not known,", name)
	}
	allocation, space := 0, kernel.Global
	if stated[0].Space == "shared" {
		allocation, space = l.allocateShared(symbolKey(symbol), ptx.Shared{Size: size, Align: align}, name), kernel.Shared
	} else {
		allocation = l.globalStatic(symbolKey(symbol), path, t.Elem)
	}
	defined := &l.Kernel.Allocations[allocation-1]
	if defined.Space != space || defined.Extent != term.Int(size) {
		l.Unsupported("the symbol `%s`, whose declarations differ,", symbol)
	}
	defined.Stride, _ = l.sizeOf(l.strip(t.Elem).element)
	l.Assume("what is linked in defines %s as a `%s` of its own in %s memory", name, t.Elem, stated[0].Space)
	p := pointer{allocation: term.Int(allocation), offset: term.Zero, access: writable}
	if !t.Mutable {
		p.access = l.shared(p, t.Elem)
	}
	return p.value(t)
}
