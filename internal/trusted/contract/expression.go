package contract

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// translator checks the types of one condition while it builds its terms.
type translator struct {
	keyword string
	source  Condition
	scope   Scope
	bound   map[string]*term.Term
	// variables counts the binders so far, and universals those around the current expression.
	variables, universals int
	// floors holds a lower bound for some terms, and sizes the printed size of others.
	floors map[*term.Term]*big.Int
	sizes  map[*term.Term]int
	// missing is set once a placeholder stands for something that no term expresses. The terms are
	// then worthless, and the translation goes on only to check types.
	missing  *NotBuilt
	overlaps []Overlap
	// resident is the input for `resident_blocks`, once a clause has mentioned that.
	resident *term.Term
	afterwards
	sums
}

func newTranslator(keyword string, source Condition, scope Scope) *translator {
	return &translator{
		keyword: keyword, source: source, scope: scope,
		bound: map[string]*term.Term{}, floors: map[*term.Term]*big.Int{}, sizes: map[*term.Term]int{},
		sums: sums{widths: map[*term.Term]int{}},
	}
}

func (t *translator) fail(format string, args ...any) error {
	return errorAt(t.source.Span, format, args...)
}

func (t *translator) notBuilt(reason string) *NotBuilt {
	return &NotBuilt{Keyword: t.keyword, Text: t.source.Text, Span: t.source.Span, Reason: reason}
}

// finish is the outcome of a translation that returned err.
func (t *translator) finish(err error) error {
	if err == nil && t.missing != nil {
		return t.missing
	}
	return err
}

func (t *translator) freshVariable() *term.Term {
	t.variables++
	return term.Var(t.variables)
}

// bind gives a name a value until the returned function is called.
func (t *translator) bind(name string, value *term.Term) (unbind func()) {
	outer := t.bound[name]
	t.bound[name] = value
	return func() { t.bound[name] = outer }
}

func (t *translator) value(n *node) (Value, error) {
	v, err := t.evaluate(n)
	if err != nil {
		return nil, err
	}
	var built *term.Term
	switch v := v.(type) {
	case Opaque:
		return nil, t.notBuilt("`" + n.text + "` is " + v.What + ", which a contract cannot use")
	case Int:
		t.noteType(v)
		if built = v.Term; v.Type != term.Integer {
			t.widths[built] = min(t.width(built), v.Type.Bits())
		}
	case Bool:
		built, t.widths[v.Term] = v.Term, 1
	case Float:
		built = v.Bits
	case untypedFloat:
		built = v[term.F64]
	default:
		return v, nil
	}
	if t.size(built) > maxTermSize || built.IsConst() && built.Value.BitLen() > maxBits {
		return nil, t.fail("`%s` is too large; simplify it", n.text)
	}
	return v, nil
}

func (t *translator) size(of *term.Term) int {
	if of.Kind != term.KindApply {
		return 1
	}
	if t.sizes[of] == 0 {
		t.sizes[of] = min(maxTermSize+1, 1+t.size(of.Args[0])+t.size(of.Args[1])+t.size(of.Args[2]))
	}
	return t.sizes[of]
}

func (t *translator) values(nodes []*node) ([]Value, error) {
	values := make([]Value, len(nodes))
	for i, n := range nodes {
		var err error
		if values[i], err = t.value(n); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// expect evaluates n to a value of one kind.
func expect[V Value](t *translator, n *node) (V, error) {
	var wanted V
	v, err := t.value(n)
	if err != nil {
		return wanted, err
	}
	wanted, ok := v.(V)
	if !ok {
		return wanted, t.fail("`%s` is %s, but %s is needed here", n.text, v.kind(), wanted.kind())
	}
	return wanted, nil
}

func (t *translator) integer(n *node) (*term.Term, error) {
	v, err := expect[Int](t, n)
	return v.Term, err
}

func (t *translator) condition(n *node) (*term.Term, error) {
	v, err := expect[Bool](t, n)
	return v.Term, err
}

func (t *translator) pointer(n *node) (Pointer, error) { return expect[Pointer](t, n) }

func (t *translator) evaluate(n *node) (Value, error) {
	switch {
	case n.form == intForm:
		return t.intLiteral(n.word)
	case n.form == floatForm:
		return t.floatLiteral(n.word)
	case n.form == nameForm:
		return t.name(n.word)
	case n.form == rangeForm:
		return t.ranged(n)
	case n.is(callForm, "old") && len(n.args) == 1 && t.keyword == ensuresWord:
		return t.old(n)
	case n.form == ifForm:
		return t.conditional(n)
	case n.isLaunchSize():
		return t.launchSize(n)
	}
	args, err := t.values(n.args)
	if err != nil {
		return nil, err
	}
	switch n.form {
	case unaryForm:
		return t.unary(n, args[0])
	case binaryForm:
		return t.binary(n, args[0], args[1])
	case castForm:
		return t.cast(n, args[0])
	case fieldForm:
		return t.field(n, args[0])
	case indexForm:
		return t.index(n, args[0], args[1])
	case methodForm:
		return t.method(n, args)
	default:
		return t.call(n, args)
	}
}

var (
	axes        = []string{"x", "y", "z"}
	launchSizes = map[string]int{"block_dim": kernel.BlockDimX, "grid_dim": kernel.GridDimX}
)

func (n *node) isLaunchSize() bool {
	return n.form == fieldForm && n.args[0].form == nameForm && launchSizes[n.args[0].word] != 0 && slices.Contains(axes, n.word)
}

func (t *translator) launchSize(n *node) (Value, error) {
	name := n.args[0].word
	if own, ok := t.scope.Lookup(name); ok {
		if _, err := t.field(n, own); err == nil {
			return nil, t.ambiguous(n.text)
		}
	}
	size := term.Input(launchSizes[name] + slices.Index(axes, n.word))
	t.floors[size] = big.NewInt(1)
	return Int{size, term.U32}, nil
}

func (t *translator) ambiguous(text string) error {
	return t.fail("`%s` names both the launch and something in the kernel; rename the kernel's", text)
}

func (t *translator) name(path string) (Value, error) {
	if variable := t.bound[path]; variable != nil {
		return Int{Term: variable}, nil
	}
	if constant, ok := builtinConstant(path); ok {
		return constant, nil
	}
	v, found := t.scope.Lookup(path)
	if inCrate, prefixed := strings.CutPrefix(path, "crate::"); !found && prefixed {
		v, found = t.scope.Lookup(inCrate)
	}
	switch _, isInt := v.(Int); {
	case path == "dynamic_shared" && found && isInt:
		return nil, t.ambiguous(path)
	case path == "dynamic_shared":
		bytes := term.Input(kernel.DynamicShared)
		t.floors[bytes] = new(big.Int)
		return Int{Term: bytes}, nil
	case found:
		return v, nil
	case path == "resident_blocks" && t.keyword == requiresWord:
		if t.resident == nil {
			t.resident = t.scope.FreshInput(path)
		}
		t.floors[t.resident] = big.NewInt(1)
		return Int{Term: t.resident}, nil
	case path == "resident_blocks":
		return nil, t.fail("only a `requires` can speak of `resident_blocks`")
	case path == "cluster_dim":
		return nil, t.fail("clusters are not supported, so a contract cannot speak of `cluster_dim`")
	case launchSizes[path] != 0:
		return nil, t.fail("`%s` needs a dimension; write `%[1]s.x`, `%[1]s.y` or `%[1]s.z`", path)
	case t.keyword == invariantWord || t.keyword == decreasesWord:
		return nil, t.fail("`%s` is no variable or constant in scope at this loop; check its spelling", path)
	default:
		return nil, t.fail("`%s` is no parameter or constant of this kernel; check its spelling", path)
	}
}

// ranged expresses a sum, or a quantifier that no clause's binders can hold. Failing that, it checks the types.
func (t *translator) ranged(n *node) (Value, error) {
	binder, err := t.binder(n)
	if err != nil {
		return nil, err
	}
	defer t.enter(n.variable, binder)()
	if t.keyword == ensuresWord {
		return t.fold(n, binder)
	}
	giveUp := func(reason string) {
		if t.missing == nil {
			t.missing = t.notBuilt(reason)
		}
	}
	if n.isQuantifier() || t.keyword != requiresWord {
		giveUp("`" + n.word + "` is not supported in this position")
	}
	if n.isQuantifier() {
		_, err := t.condition(n.args[2])
		return Bool{t.freshVariable()}, err
	}
	body, err := t.value(n.args[2])
	if err != nil {
		return nil, err
	}
	switch body := body.(type) {
	case Int:
		if t.missing == nil {
			sum, obstacle := t.tabulated(body.Term)
			if sum != nil {
				return Int{Term: sum}, nil
			}
			giveUp(obstacle)
		}
		return Int{Term: t.freshVariable()}, nil
	case Float, untypedFloat:
		giveUp("a `sum` of floats is not supported in this position")
		return body, nil
	default:
		return nil, t.fail("`%s` is %s, but `sum` adds numbers", n.args[2].text, body.kind())
	}
}

func (t *translator) conditional(n *node) (Value, error) {
	condition, err := t.condition(n.args[0])
	if err != nil {
		return nil, err
	}
	branches, err := t.values(n.args[1:])
	if err != nil {
		return nil, err
	}
	if chosen := choose(condition, branches[0], branches[1]); chosen != nil {
		return chosen, nil
	}
	return nil, t.fail("the branches of `%s` are %s and %s; make both numbers of one kind, or bools", n.text, branches[0].kind(), branches[1].kind())
}

// choose is yes where a condition holds and no elsewhere, or nil unless they are scalars of one kind.
func choose(condition *term.Term, yes, no Value) Value {
	if a, b, ok := both[Int](yes, no); ok {
		return Int{Term: term.If(condition, a.Term, b.Term)}
	}
	if a, b, ok := both[Bool](yes, no); ok {
		return Bool{term.If(condition, a.Term, b.Term)}
	}
	return onFloats(yes, no, func(_ term.Format, a, b *term.Term) *term.Term { return term.If(condition, a, b) })
}

func both[V Value](left, right Value) (a, b V, ok bool) {
	a, leftOK := left.(V)
	b, rightOK := right.(V)
	return a, b, leftOK && rightOK
}

func (t *translator) field(n *node, of Value) (Value, error) {
	if p, ok := of.(Pointer); ok && p.Beside[n.word] != nil {
		return p.Beside[n.word], nil
	}
	if p, ok := of.(Pointer); ok && p.Element.Shape != IntShape && p.Element.Shape != FloatShape {
		of = t.read(p, term.Zero)
	}
	switch of := of.(type) {
	case Opaque:
		return of, nil
	case Struct:
		if field, ok := of.Fields[n.word]; ok {
			return field, nil
		}
		return nil, t.fail("`%s` has no field `%s`; its fields are %s", n.args[0].text, n.word, strings.Join(slices.Sorted(maps.Keys(of.Fields)), ", "))
	}
	hint := ""
	if methods[n.word] != nil {
		hint = "; write `" + n.text + "()`"
	}
	return nil, t.fail("`%s` is %s, which has no field `%s`%s", n.args[0].text, of.kind(), n.word, hint)
}

func (t *translator) index(n *node, of, position Value) (Value, error) {
	i, ok := position.(Int)
	if !ok {
		return nil, t.fail("the index `%s` is %s, not an integer", n.args[1].text, position.kind())
	}
	switch of := of.(type) {
	case Pointer:
		return t.read(of, i.Term), nil
	case storedArray:
		return of.elements.element(i.Term), nil
	case Array:
		return t.arrayElement(n, of.Elements, i.Term)
	default:
		return nil, t.fail("`%s` is %s, which cannot be indexed", n.args[0].text, of.kind())
	}
}

func (t *translator) arrayElement(n *node, elements []Value, index *term.Term) (Value, error) {
	if index.IsConst() || len(elements) == 0 {
		i, ok := index.Small()
		if !ok || i < 0 || i >= len(elements) {
			return nil, t.fail("`%s` is outside an array of %d elements", n.text, len(elements))
		}
		return elements[i], nil
	}
	chosen := elements[len(elements)-1]
	for i, element := range slices.Backward(elements[:len(elements)-1]) {
		if chosen = choose(term.Equal(index, term.Int(i)), element, chosen); chosen == nil {
			return nil, t.notBuilt("`" + n.text + "` needs a constant index, since the elements are not numbers")
		}
	}
	return chosen, nil
}
