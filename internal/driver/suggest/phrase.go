package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var launchNames = [...]string{"block_dim.x", "block_dim.y", "block_dim.z", "grid_dim.x", "grid_dim.y", "grid_dim.z", "dynamic_shared"}

// unspeakable stands for what the contract language has no word for. No clause with it parses.
const unspeakable = "?"

func inputOf(k *kernel.Kernel, index int) kernel.Input {
	switch {
	case index >= kernel.FirstInput:
		return k.Inputs[index-kernel.FirstInput]
	case index == kernel.DynamicShared:
		return kernel.Input{Name: launchNames[index-1], Type: term.U32, Role: kernel.Length}
	}
	return kernel.Input{Name: launchNames[index-1], Type: term.U32}
}

// bufferOf is the parameter that starts an allocation, or nil.
func bufferOf(k *kernel.Kernel, allocation int) *kernel.Parameter {
	index := slices.IndexFunc(k.Parameters, func(p kernel.Parameter) bool {
		return p.Value == nil && p.Allocation == allocation && p.Offset == term.Zero
	})
	if index < 0 {
		return nil
	}
	return &k.Parameters[index]
}

// phraser writes one clause. Each buffer whose elements it names gets a quantifier.
type phraser struct {
	kernel     *kernel.Kernel
	quantified []*elements
}

// elements are those of one buffer in a clause: the one at first, and some up to reach places after it.
type elements struct {
	buffer string
	first  arith.Poly
	reach  int64
}

// newPhraser finds the first of each buffer's elements that a term names.
func newPhraser(k *kernel.Kernel, t *term.Term) *phraser {
	w := &phraser{kernel: k}
	var visit func(*term.Term)
	visit = func(t *term.Term) {
		if !t.Is(term.OpInitial) {
			for _, arg := range t.Args[:operands(t)] {
				visit(arg)
			}
			return
		}
		buffer, offset := bufferOf(k, t.Op.Allocation), arith.Expand(t.Args[0])
		if buffer == nil || t.Args[0].IsConst() {
			return
		}
		if known, _ := w.elementsOf(buffer.Name); known == nil {
			w.quantified = append(w.quantified, &elements{buffer: buffer.Name, first: offset})
		} else if isEvident(known.first.Sub(offset)) {
			known.first = offset
		}
	}
	visit(t)
	return w
}

func operands(t *term.Term) int {
	if t.Kind != term.KindApply {
		return 0
	}
	return t.Op.Arity()
}

func (w *phraser) elementsOf(buffer string) (*elements, int) {
	index := slices.IndexFunc(w.quantified, func(e *elements) bool { return e.buffer == buffer })
	if index < 0 {
		return nil, 0
	}
	return w.quantified[index], index
}

func (w *phraser) clause(body string) string {
	for i, e := range slices.Backward(w.quantified) {
		limit := e.buffer + ".len()"
		if e.reach > 0 {
			limit += fmt.Sprint(" - ", e.reach)
		}
		body = fmt.Sprintf("forall %s in 0..%s: %s", w.binder(i), limit, body)
	}
	return body
}

func (w *phraser) binder(number int) string {
	name := string(rune('i' + number))
	for slices.ContainsFunc(w.kernel.Parameters, func(p kernel.Parameter) bool { return p.Name == name }) {
		name += name[:1]
	}
	return name
}

// inequality writes p >= 0.
func inequality(k *kernel.Kernel, p arith.Poly) string {
	w := newPhraser(k, written(p))
	above := only(p, raises)
	if length := lengthIn(k, p); length != nil {
		above = only(p, func(m arith.Monomial) bool { return product(m) == length })
	}
	below := above.Sub(p)
	switch {
	case above.IsConstant():
		return w.clause(w.sum(below) + " <= " + w.sum(above))
	case below.Len() > 1 && below.Constant().Cmp(one) == 0:
		return w.clause(w.sum(above) + " > " + w.sum(below.Plus(-1)))
	}
	return w.clause(w.sum(above) + " >= " + w.sum(below))
}

func condition(k *kernel.Kernel, t *term.Term) string {
	w := newPhraser(k, t)
	return w.clause(t.Show(w.name))
}

func (w *phraser) sum(p arith.Poly) string {
	var added, taken []string
	for _, monomial := range monomials(p) {
		var factors []string
		if size := strings.TrimPrefix(monomial.Coefficient.String(), "-"); size != "1" || len(monomial.Atoms) == 0 {
			factors = append(factors, size)
		}
		for _, atom := range monomial.Atoms {
			factors = append(factors, w.operand(atom, len(monomial.Atoms)+len(factors) > 1))
		}
		if raises(monomial) {
			added = append(added, strings.Join(factors, " * "))
		} else {
			taken = append(taken, " - "+strings.Join(factors, " * "))
		}
	}
	if len(added) == 0 {
		added = []string{"0"}
	}
	return strings.Join(added, " + ") + strings.Join(taken, "")
}

func (w *phraser) operand(t *term.Term, amongOthers bool) string {
	text := t.Show(w.name)
	if strings.Contains(text, " ") && !t.Is(term.OpInitial) && (amongOthers || !t.Is(term.OpDiv)) {
		return "(" + text + ")"
	}
	return text
}

// name writes the terms that [term.Term.Show] would write in another language.
func (w *phraser) name(t *term.Term) string {
	switch {
	case t.Kind == term.KindInput && !strings.Contains(inputOf(w.kernel, t.Index).Name, " "):
		return inputOf(w.kernel, t.Index).Name
	case t.Is(term.OpInitial):
		return w.element(t)
	case t.Kind == term.KindInput, t.Kind == term.KindVar:
		return unspeakable
	case t.Is(term.OpAdd), t.Is(term.OpSub), t.Is(term.OpMul):
		if p := arith.Expand(t); p.Len() > 1 || p.Len() == 1 && product(monomials(p)[0]) != t {
			return "(" + w.sum(p) + ")"
		}
	case t.Is(term.OpNot) && t.Args[0].Is(term.OpEqual):
		return w.operand(t.Args[0].Args[0], true) + " != " + w.operand(t.Args[0].Args[1], true)
	case t.Is(term.OpQuot):
		return w.operand(t.Args[0], true) + " / " + w.operand(t.Args[1], true)
	case t.Is(term.OpIf):
		return fmt.Sprintf("(if %s { %s } else { %s })", t.Args[0].Show(w.name), t.Args[1].Show(w.name), t.Args[2].Show(w.name))
	}
	return ""
}

func (w *phraser) element(t *term.Term) string {
	buffer := bufferOf(w.kernel, t.Op.Allocation)
	if buffer == nil || buffer.IsFloat || buffer.Type == term.Integer || buffer.Type.Size() != t.Op.Type.Size() {
		return unspeakable
	} else if buffer.Type != t.Op.Type {
		return fmt.Sprintf("(%s as %s)", w.element(term.Initial(t.Op.Allocation, buffer.Type, t.Args[0])), strings.ToLower(t.Op.Type.String()))
	}
	if offset, ok := t.Args[0].Small(); ok {
		return fmt.Sprintf("%s[%d]", buffer.Name, offset/buffer.Stride)
	}
	e, number := w.elementsOf(buffer.Name)
	if e == nil {
		return unspeakable
	}
	distance, ok := arith.Expand(t.Args[0]).Sub(e.first).Term().Small()
	switch {
	case !ok || distance < 0 || distance%buffer.Stride != 0:
		return unspeakable
	case distance == 0:
		return fmt.Sprintf("%s[%s]", buffer.Name, w.binder(number))
	}
	e.reach = max(e.reach, int64(distance/buffer.Stride))
	return fmt.Sprintf("%s[%s + %d]", buffer.Name, w.binder(number), distance/buffer.Stride)
}
