package byhand

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// longestInvariant, in bytes, also bounds how deep the parser goes.
	longestInvariant = 1 << 14
	highestPower     = 16
	highestExponent  = 256
)

var invariantSentence = regexp.MustCompile(`\bDefinition\s+invariant_(\d+)\b(?:[^.]|\.\S)*`)

// Mistake is what is wrong with an invariant's definition.
type Mistake struct {
	Span    kernel.Span
	Message string
	// Harmless says that it serves as an invariant all the same.
	Harmless bool
}

// Invariants gives k's loops the definitions invariant_1, invariant_2, ... of the kernel's own
// file as hints, one for each side of a conjunction. Spans are in path.
func (s Sources) Invariants(k *kernel.Kernel, path string) (mistakes []Mistake) {
	code := codeOf(s.own())
	found := invariantSentence.FindAllStringSubmatchIndex(code, -1)
	if len(found) == 0 {
		return nil
	}
	all := loops(k)
	for _, at := range found {
		line, text := 1+strings.Count(code[:at[0]], "\n"), code[at[0]:at[1]]
		span := kernel.Span{File: path, Line: line, EndLine: line}
		number, _ := strconv.Atoi(code[at[2]:at[3]]) // one that is too large is no loop's
		if number < 1 || number > len(all) {
			mistakes = append(mistakes, Mistake{Span: span, Message: fmt.Sprintf("the kernel has no loop %s; it has %d", code[at[2]:at[3]], len(all))})
			continue
		}
		condition, err := all[number-1].read(text)
		if err != nil {
			mistakes = append(mistakes, Mistake{span, err.Error(), condition != nil})
		}
		if condition == nil {
			continue
		}
		block := &k.Blocks[all[number-1].header]
		for _, part := range conjuncts(condition) {
			block.Invariants = append(block.Invariants, kernel.Invariant{Condition: part, Text: "invariant_" + strconv.Itoa(number), Span: span})
		}
	}
	return mistakes
}

func conjuncts(t *term.Term) []*term.Term {
	switch {
	case t.IsTrue():
		return nil
	case t.Is(term.OpAnd):
		return append(conjuncts(t.Args[0]), conjuncts(t.Args[1])...)
	default:
		return []*term.Term{t}
	}
}

// read returns a condition beside its error if only a parameter that it does not use is unknown. A
// stub lists every variable of the loop, and a later cuq may have fewer.
func (l loop) read(text string) (*term.Term, error) {
	if len(text) > longestInvariant {
		return nil, fmt.Errorf("it is longer than %d bytes", longestInvariant)
	}
	d, err := definitionParser.ParseString("", text)
	if syntax, ok := errors.AsType[participle.Error](err); ok {
		rest, _, _ := strings.Cut(text[syntax.Position().Offset:], "\n")
		return nil, fmt.Errorf("cuq cannot read it from `%s` on", strings.TrimSpace(rest+"."))
	} else if err != nil {
		return nil, err
	}
	r, known := &reader{parameters: map[string]variable{}}, slices.Concat(l.own, l.shared)
	var unknown error
	for _, name := range d.Parameters {
		if i := slices.IndexFunc(known, func(v variable) bool { return v.name == name }); i >= 0 {
			r.parameters[name] = known[i]
		} else if unknown == nil {
			unknown = fmt.Errorf("the loop at %s has no `%s`; it has %s", place(l.span), name, strings.Join(namesOf(known), ", "))
		}
	}
	if condition := r.implication(d.Body); r.err == nil {
		return condition, unknown
	}
	return nil, cmp.Or(unknown, r.err)
}

// reader turns syntax into a term. It keeps the first error, and goes on with zero.
type reader struct {
	parameters map[string]variable
	powers     int
	err        error
}

func (r *reader) fail(format string, arguments ...any) *term.Term {
	if r.err == nil {
		r.err = fmt.Errorf(format, arguments...)
	}
	return term.Zero
}

// binary has the operators, and the functions of two integers.
var binary = map[string]func(a, b *term.Term) *term.Term{
	"+": term.Add, "-": term.Sub, "*": term.Mul, "/": term.Div, "mod": term.Mod, "=": term.Equal, "<": term.Less, "<=": term.AtMost,
	"Z.quot": term.Quot, "Z.rem": term.Rem, "Z.land": term.BitAnd, "Z.lor": term.BitOr, "Z.lxor": term.BitXor,
	"<>":    func(a, b *term.Term) *term.Term { return term.Not(term.Equal(a, b)) },
	">":     func(a, b *term.Term) *term.Term { return term.Less(b, a) },
	">=":    func(a, b *term.Term) *term.Term { return term.AtMost(b, a) },
	"Z.min": func(a, b *term.Term) *term.Term { return term.If(term.AtMost(a, b), a, b) },
	"Z.max": func(a, b *term.Term) *term.Term { return term.If(term.AtMost(a, b), b, a) },
}

func (r *reader) implication(i *implication) *term.Term {
	left := r.disjunction(i.Left)
	if i.Same != nil {
		same := r.disjunction(i.Same)
		left = term.And(term.Implies(left, same), term.Implies(same, left))
	}
	if i.Right != nil {
		return term.Implies(left, r.implication(i.Right))
	}
	return left
}

func (r *reader) disjunction(d *disjunction) *term.Term {
	var cases []*term.Term
	for _, c := range d.Cases {
		var parts []*term.Term
		for _, part := range c.Parts {
			parts = append(parts, r.comparison(part))
		}
		cases = append(cases, term.All(parts...))
	}
	return term.Any(cases...)
}

func (r *reader) comparison(c *comparison) *term.Term {
	value := r.sum(c.First)
	var links []*term.Term
	for _, link := range c.Links {
		next := r.sum(link.Operand)
		links, value = append(links, binary[link.Operator](value, next)), next
	}
	if links != nil {
		value = term.All(links...)
	}
	for range c.Negations {
		value = term.Not(value)
	}
	return value
}

func (r *reader) sum(s *sum) *term.Term {
	value := r.product(s.First)
	for _, link := range s.Links {
		value = binary[link.Operator](value, r.product(link.Operand))
	}
	return value
}

func (r *reader) product(p *product) *term.Term {
	value := r.power(p.First)
	for _, link := range p.Links {
		value = binary[link.Operator](value, r.power(link.Operand))
	}
	return value
}

func (r *reader) power(p *power) *term.Term {
	before := r.powers
	value := r.application(p.Head, p.Arguments)
	if p.Exponent != nil {
		exponent := r.power(p.Exponent)
		if r.powers++; r.powers > before+1 {
			return r.fail("a power cannot stand inside another")
		}
		value = r.raise(value, exponent)
	}
	for range p.Minuses {
		value = term.Sub(term.Zero, value)
	}
	return value
}

// raise refuses what would take all memory to compute, once a loop's first values stand for the variables.
func (r *reader) raise(base, exponent *term.Term) *term.Term {
	tooLarge := false
	exponent.Walk(func(t *term.Term) {
		tooLarge = tooLarge || t.IsConst() && t.Value.CmpAbs(big.NewInt(highestExponent)) > 0
	})
	if base == term.Int(2) && !tooLarge {
		return term.Pow2(exponent)
	}
	n, small := exponent.Small()
	if !small || n < 1 || n > highestPower {
		return r.fail("a power needs the base 2 and no constant above %d in its exponent, or else an exponent from 1 to %d", highestExponent, highestPower)
	}
	value := base
	for range n - 1 {
		value = term.Mul(value, base)
	}
	return value
}

func (r *reader) application(head *atom, arguments []*atom) *term.Term {
	switch buffer := r.parameters[head.Name].buffer; {
	case len(arguments) == 0:
		return r.atom(head)
	case len(arguments) == 1 && buffer != nil:
		return term.Initial(buffer.Allocation, buffer.Type, term.Add(buffer.Offset, term.Mul(r.atom(arguments[0]), term.Int(int64(buffer.Stride)))))
	case len(arguments) == 2 && binary[head.Name] != nil:
		return binary[head.Name](r.atom(arguments[0]), r.atom(arguments[1]))
	default:
		return r.fail("it applies `%s`, which is neither a buffer at one index nor Z.quot, Z.rem, Z.land, Z.lor, Z.lxor, Z.min or Z.max of two integers",
			head.Name+head.Int)
	}
}

func (r *reader) atom(a *atom) *term.Term {
	switch {
	case a.Group != nil:
		return r.implication(a.Group)
	case a.Int != "":
		digits, isHex := strings.CutPrefix(strings.ReplaceAll(a.Int, "_", ""), "0x")
		n, _ := new(big.Int).SetString(digits, map[bool]int{false: 10, true: 16}[isHex]) // the lexer allows only digits
		return term.Const(n)
	case a.Name == "True" || a.Name == "False":
		return term.Truth(a.Name == "True")
	case r.parameters[a.Name].value == nil:
		return r.fail("`%s` is no integer among the definition's parameters", a.Name)
	default:
		return r.parameters[a.Name].value
	}
}
