package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

const (
	maxNesting = 64
	maxTokens  = 4096
)

type form uint8

const (
	intForm     form = iota // word is the literal
	floatForm               // word is the literal
	nameForm                // word is the path
	unaryForm               // word is the operator
	binaryForm              // word is the operator
	castForm                // word is the type
	fieldForm               // word is the field
	indexForm               // the indexed value, then the index
	callForm                // word is the function
	genericForm             // word is the function, and variable its type argument
	methodForm              // word is the method; the receiver comes first
	ifForm                  // the condition, then both branches
	rangeForm               // word is forall, exists or sum; the low bound, the limit, then the body
)

// node is an expression with its precedences resolved.
type node struct {
	form     form
	word     string
	variable string
	args     []*node
	// text is the source, for messages.
	text string
}

func (n *node) is(f form, word string) bool { return n.form == f && n.word == word }

// contains reports whether n or any part of it passes a test.
func (n *node) contains(test func(*node) bool) bool {
	return test(n) || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.contains(test) })
}

const comparisonLevel = 4

var precedence = map[string]int{
	"==>": 1, "||": 2, "&&": 3,
	"==": comparisonLevel, "!=": comparisonLevel, "<": comparisonLevel, "<=": comparisonLevel, ">": comparisonLevel, ">=": comparisonLevel,
	"|": 5, "^": 6, "&": 7, "<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "%": 10,
}

func parseCondition(text string, span kernel.Span) (Condition, error) {
	parsed, b, err := parseWith(expressionParser, text, span)
	if err != nil {
		return Condition{}, err
	}
	root := b.chain(parsed)
	return Condition{Text: b.text, Span: span, root: root}, b.check(span)
}

// parseWith reads a clause's text, and returns the builder for its expressions.
func parseWith[G any](parser *participle.Parser[G], text string, span kernel.Span) (*G, *builder, error) {
	text = strings.TrimSpace(strings.NewReplacer("\r", "", "\n", " ").Replace(text))
	if text == "" {
		return nil, nil, errorAt(span, "the clause is empty; write a condition after its first word")
	}
	tokens, err := parser.Lex("", strings.NewReader(text))
	if err != nil {
		return nil, nil, syntaxError(text, span, err)
	}
	if len(tokens) > maxTokens || nesting(tokens) > maxNesting {
		return nil, nil, errorAt(span, "the clause has more than %d tokens or %d levels of nesting; split it into several", maxTokens, maxNesting)
	}
	parsed, err := parser.ParseString("", text)
	if err != nil {
		return nil, nil, syntaxError(text, span, err)
	}
	return parsed, &builder{text: text}, nil
}

// nesting is the greatest depth of brackets and quantifiers, whose bodies end with their bracket.
func nesting(tokens []lexer.Token) int {
	var outer []int
	depth, deepest := 0, 0
	for _, token := range tokens {
		switch token.Value {
		case "(", "[", "{":
			outer = append(outer, depth)
			depth++
		case ")", "]", "}":
			if last := len(outer) - 1; last >= 0 {
				depth, outer = outer[last], outer[:last]
			}
		case "in", "if":
			depth++
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

func syntaxError(text string, span kernel.Span, err error) error {
	var syntax participle.Error
	if !errors.As(err, &syntax) {
		return errorAt(span, "cannot read `%s`: %v", text, err)
	}
	rest := text[min(syntax.Position().Offset, len(text)):]
	if rest == "" {
		return errorAt(span, "`%s` ends too early; finish the expression", text)
	}
	hint := "see docs/contracts.md for the syntax"
	if strings.HasPrefix(rest, "=") {
		hint = "write `==` to compare and `==>` to imply"
	}
	return errorAt(span, "cannot read `%s` from `%s` on; %s", text, rest, hint)
}

// builder turns the grammar's structures into nodes.
type builder struct {
	text string
	// chained is a comparison of a comparison without brackets, which Rust rejects.
	chained *node
}

// check reports a mistake in the expressions built so far.
func (b *builder) check(span kernel.Span) error {
	if b.chained != nil {
		return errorAt(span, "comparisons cannot be chained in `%s`; join them with `&&`", b.chained.text)
	}
	return nil
}

func (b *builder) slice(from, to lexer.Position) string {
	return strings.TrimSpace(b.text[from.Offset:to.Offset])
}

func (b *builder) chain(c *chain) *node {
	root, _ := b.climb(c.First, c.Links, 0)
	return root
}

// climb joins first with the links whose operators bind at least at a level, and returns the rest.
func (b *builder) climb(first *operand, links []*link, level int) (*node, []*link) {
	left, previous := b.operand(first), 0
	for len(links) > 0 && precedence[links[0].Operator] >= level {
		operator := links[0].Operator
		tighter := precedence[operator] + 1
		if operator == "==>" {
			tighter-- // it groups to the right
		}
		right, rest := b.climb(links[0].Operand, links[1:], tighter)
		last := links[len(links)-len(rest)-1].Operand
		left = &node{form: binaryForm, word: operator, args: []*node{left, right}, text: b.slice(first.Pos, last.EndPos)}
		if previous == comparisonLevel && precedence[operator] == comparisonLevel {
			b.chained = left
		}
		links, previous = rest, precedence[operator]
	}
	return left, links
}

func (b *builder) operand(o *operand) *node {
	n := b.primary(o.Primary)
	n.text = b.slice(o.Primary.Pos, o.Primary.EndPos)
	for _, suffix := range o.Suffixes {
		n = b.postfix(n, suffix)
		n.text = b.slice(o.Primary.Pos, suffix.EndPos)
	}
	for _, prefix := range slices.Backward(o.Prefixes) {
		n = &node{form: unaryForm, word: prefix, args: []*node{n}, text: prefix + n.text}
	}
	for _, target := range o.Casts {
		n = &node{form: castForm, word: target, args: []*node{n}, text: fmt.Sprintf("%s as %s", n.text, target)}
	}
	return n
}

func (b *builder) primary(p *primary) *node {
	switch {
	case p.Quantified != nil:
		return b.ranged(p.Quantifier, p.Quantified)
	case p.Sum != nil:
		return b.ranged("sum", p.Sum)
	case p.If != nil:
		return b.conditional(p.If)
	case p.Group != nil:
		return b.chain(p.Group)
	case p.Float != "":
		return &node{form: floatForm, word: p.Float}
	case p.Int != "":
		return &node{form: intForm, word: p.Int}
	}
	path := plainName(strings.Join(p.Name.Path, "::"))
	switch {
	case p.Name.Generic != "":
		return &node{form: genericForm, word: path, variable: p.Name.Generic, args: b.arguments(p.Name.Call)}
	case p.Name.Call != nil:
		return &node{form: callForm, word: path, args: b.arguments(p.Name.Call)}
	default:
		return &node{form: nameForm, word: path}
	}
}

func (b *builder) ranged(word string, r *ranged) *node {
	limit := b.chain(r.High)
	if r.Dots == "..=" {
		limit = &node{form: binaryForm, word: "+", args: []*node{limit, {form: intForm, word: "1", text: "1"}}, text: limit.text}
	}
	return &node{form: rangeForm, word: word, variable: plainName(r.Variable), args: []*node{b.chain(r.Low), limit, b.chain(r.Body)}}
}

func (b *builder) conditional(c *conditional) *node {
	n := &node{form: ifForm, args: []*node{b.chain(c.Condition), b.chain(c.Yes)}}
	n.text = "if " + n.args[0].text
	if c.Next != nil {
		n.args = append(n.args, b.conditional(c.Next))
	} else {
		n.args = append(n.args, b.chain(c.No))
	}
	return n
}

func (b *builder) postfix(of *node, p *postfix) *node {
	switch {
	case p.Position != "":
		return &node{form: fieldForm, word: p.Position[1:], args: []*node{of}}
	case p.Index != nil:
		return &node{form: indexForm, args: []*node{of, b.chain(p.Index)}}
	case p.Call != nil:
		return &node{form: methodForm, word: p.Member, args: append([]*node{of}, b.arguments(p.Call)...)}
	default:
		return &node{form: fieldForm, word: plainName(p.Member), args: []*node{of}}
	}
}

func (b *builder) arguments(call *arguments) []*node {
	nodes := make([]*node, len(call.Values))
	for i, value := range call.Values {
		nodes[i] = b.chain(value)
	}
	return nodes
}

// plainName drops the marks of raw identifiers.
func plainName(path string) string { return strings.ReplaceAll(path, "r#", "") }
