package smt

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// wordBits is the width to which bit operations and exponents are cut.
const wordBits = 64

const prelude = `(define-fun floor_div ((a Int) (b Int)) Int (ite (> b 0) (div a b) (ite (< b 0) (div (- a) (- b)) 0)))
(define-fun floor_mod ((a Int) (b Int)) Int (ite (> b 0) (mod a b) (ite (< b 0) (- (mod (- a) (- b))) a)))
(define-fun quot ((a Int) (b Int)) Int (ite (= (< a 0) (< b 0)) (floor_div (abs a) (abs b)) (- (floor_div (abs a) (abs b)))))
`

var spellings = map[term.Code]string{
	term.OpAdd: "(+ %s %s)", term.OpSub: "(- %s %s)", term.OpMul: "(* %s %s)",
	term.OpDiv: "(floor_div %s %s)", term.OpMod: "(floor_mod %s %s)",
	term.OpQuot: "(quot %s %s)", term.OpRem: "(- %[1]s (* %[2]s (quot %[1]s %[2]s)))",
	term.OpBitAnd: bitwise("bvand"), term.OpBitOr: bitwise("bvor"), term.OpBitXor: bitwise("bvxor"),
	term.OpLess: "(ite (< %s %s) 1 0)", term.OpAtMost: "(ite (<= %s %s) 1 0)", term.OpEqual: "(ite (= %s %s) 1 0)",
	term.OpNot: "(ite (= %s 0) 1 0)", term.OpAnd: "(ite (or (= %s 0) (= %s 0)) 0 1)", term.OpOr: "(ite (and (= %s 0) (= %s 0)) 0 1)",
	term.OpIf: "(ite (distinct %s 0) %s %s)",
}

func bitwise(operator string) string {
	return fmt.Sprintf("(bv2nat (%s ((_ int2bv %[2]d) %%s) ((_ int2bv %[2]d) %%s)))", operator, wordBits)
}

// query is SMT-LIB text in which each subterm is bound once, by a `let`: z3 reads definitions in quadratic time.
type query struct {
	text strings.Builder
	// bindings enclose the conjuncts of the one assertion.
	bindings, conjuncts []string

	names     map[*term.Term]string
	functions map[term.Op]string
	asked     []*term.Term
}

func newQuery(facts, wanted []*term.Term) *query {
	q := &query{names: map[*term.Term]string{}, functions: map[term.Op]string{}}
	q.text.WriteString(prelude)
	for _, fact := range facts {
		holds := fmt.Sprintf("(distinct %s 0)", q.name(fact))
		q.conjuncts = append(q.conjuncts, holds)
	}
	for _, t := range append([]*term.Term{term.Zero}, wanted...) {
		q.name(t)
		q.asked = append(q.asked, t)
	}
	names := make([]string, len(q.asked))
	for i, t := range q.asked {
		if names[i] = q.name(t); t.Kind == term.KindConst || t.Kind == term.KindApply {
			q.line("(declare-const a%d Int)", i)
			names[i], q.conjuncts = fmt.Sprint("a", i), append(q.conjuncts, fmt.Sprintf("(= a%d %s)", i, names[i]))
		}
	}
	q.line("(assert %s (and %s)%s)", strings.Join(q.bindings, "\n"), strings.Join(q.conjuncts, " "), strings.Repeat(")", len(q.bindings)))
	q.line("(check-sat)\n(get-value (%s))", strings.Join(names, " "))
	return q
}

func (q *query) line(format string, arguments ...any) {
	fmt.Fprintf(&q.text, format+"\n", arguments...)
}

func (q *query) name(t *term.Term) string {
	if name, known := q.names[t]; known {
		return name
	}
	meaning := q.meaning(t)
	name := fmt.Sprint("t", len(q.names))
	if q.names[t] = name; meaning == "" {
		q.line("(declare-const %s Int)", name)
		q.asked = append(q.asked, t)
		return name
	}
	q.bindings = append(q.bindings, fmt.Sprintf("(let ((%s %s))", name, meaning))
	if t.Is(term.OpInitial) {
		q.conjuncts = append(q.conjuncts, fmt.Sprintf("(<= %s %s) (< %[2]s %s)", numeral(t.Op.Type.Min()), name, numeral(t.Op.Type.Limit())))
		q.asked = append(q.asked, t, t.Args[0])
	}
	return name
}

// meaning is empty for a variable or an input.
func (q *query) meaning(t *term.Term) string {
	switch t.Kind {
	case term.KindConst:
		return numeral(t.Value)
	case term.KindVar, term.KindInput:
		return ""
	case term.KindApply:
	}
	operands := make([]any, t.Op.Arity())
	for i := range operands {
		operands[i] = q.name(t.Args[i])
	}
	switch spelling, known := spellings[t.Op.Code]; {
	case known:
		return fmt.Sprintf(spelling, operands...)
	case t.Is(term.OpTable):
		return table(operands[0], t.Op.Table.Entries)
	case t.Is(term.OpPow2):
		powers := make([]*big.Int, wordBits+1)
		for i := range powers {
			powers[i] = new(big.Int).Lsh(big.NewInt(1), uint(i))
		}
		return table(operands[0], powers)
	default:
		return "(" + q.function(t.Op) + fmt.Sprintf(strings.Repeat(" %s", len(operands)), operands...) + ")"
	}
}

// function declares an uninterpreted function for an operator.
func (q *query) function(op term.Op) string {
	if q.functions[op] == "" {
		q.functions[op] = fmt.Sprint("f", len(q.functions))
		q.line("(declare-fun %s (%s) Int)", q.functions[op], strings.Repeat("Int ", op.Arity()))
	}
	return q.functions[op]
}

func table(index any, entries []*big.Int) string {
	var text strings.Builder
	for i, entry := range entries {
		fmt.Fprintf(&text, "(ite (= %s %d) %s ", index, i, numeral(entry))
	}
	return text.String() + "0" + strings.Repeat(")", len(entries))
}

func numeral(n *big.Int) string {
	if n.Sign() < 0 {
		return fmt.Sprintf("(- %s)", new(big.Int).Neg(n))
	}
	return n.String()
}
