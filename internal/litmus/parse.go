package litmus

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2"

	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// mostParentheses bounds the parser's recursion.
const mostParentheses = 1000

var (
	registerName = regexp.MustCompile(`^r[0-9]+$`)
	plainName    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// Parse reads a test in the syntax of Dat3M. Its error is a [*SyntaxError], or an [*Unsupported] if
// the test is well formed but uses what the model lacks.
func Parse(file, text string) (*Test, error) {
	text = strings.ReplaceAll(textfile.Decode(text), "\r\n", "\n")
	if parts := strings.SplitN(text, "(", mostParentheses+2); len(parts) > mostParentheses+1 {
		line := 1 + strings.Count(text, "\n") - strings.Count(parts[len(parts)-1], "\n")
		return nil, &SyntaxError{file, line, fmt.Sprintf("a test may have at most %d pairs of parentheses", mostParentheses)}
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "PTX") {
		return nil, &SyntaxError{file, 1, "a PTX litmus test starts with `PTX` and its name"}
	}
	syntax, err := testParser.ParseString(file, text)
	if placed, ok := errors.AsType[participle.Error](err); ok {
		message, _, _ := strings.Cut(placed.Message(), " (expected")
		return nil, &SyntaxError{file, placed.Position().Line, message}
	} else if err != nil {
		return nil, &SyntaxError{file, 1, err.Error()}
	}
	r := reader{test: &Test{
		File: file, Name: strings.TrimSpace(strings.TrimPrefix(syntax.Title, "PTX")), Quantifier: Quantifier(syntax.Quantifier),
	}}
	r.threads(syntax.Threads)
	r.declarations(syntax.Declarations)
	r.rows(syntax.Cells)
	r.test.condition = r.disjunction(syntax.Condition)
	first, last := syntax.Condition.Tokens[0], syntax.Condition.Tokens[len(syntax.Condition.Tokens)-1]
	r.test.Condition = strings.Join(strings.Fields(text[first.Pos.Offset:last.Pos.Offset+len(last.Value)]), " ")
	switch {
	case r.malformed != nil:
		return nil, r.malformed
	case r.unsupported != nil:
		return nil, r.unsupported
	default:
		return r.test, nil
	}
}

// reader turns syntax into a test. It keeps the first complaint of each kind, and reads on.
type reader struct {
	test        *Test
	line        int
	malformed   *SyntaxError
	unsupported *Unsupported
}

func (r *reader) reject(format string, arguments ...any) {
	if r.malformed == nil {
		r.malformed = &SyntaxError{r.test.File, r.line, fmt.Sprintf(format, arguments...)}
	}
}

func (r *reader) lack(format string, arguments ...any) {
	if r.unsupported == nil {
		r.unsupported = &Unsupported{r.line, fmt.Sprintf(format, arguments...)}
	}
}

func (r *reader) threads(all []*threadSyntax) {
	for number, t := range all {
		if r.line = t.Pos.Line; t.Name != fmt.Sprint("P", number) {
			r.reject("this column must be named P%d, not `%s`", number, t.Name)
		}
		r.test.threads = append(r.test.threads, &thread{
			number: number, cta: int(t.CTA), gpu: int(t.GPU), registers: map[string]int32{}, labels: map[string]int{},
		})
	}
}

func (r *reader) declarations(all []*declarationSyntax) {
	declared := map[string]bool{}
	for _, d := range all {
		target := r.term(d.Name)
		name := strings.TrimPrefix(d.Name.Head, "P") + ":" + d.Name.Register
		if target.location != nil {
			name = d.Name.Head
		}
		switch {
		case d.Proxy != "":
			r.lack("`%s` is an alias through the %s proxy, and the model has no proxies", d.Name.Head, d.Proxy)
			continue
		case declared[name]:
			r.reject("`%s` has two initial values", name)
		case target.thread != nil:
			target.thread.registers[target.register] = r.number(d.Value)
		case target.location != nil:
			r.test.initial[*target.location] = r.number(d.Value)
		default:
			r.reject("only a location or a register has an initial value")
		}
		declared[name] = true
	}
}

func (r *reader) rows(cells []*cellSyntax) {
	threads := r.test.threads
	for i, cell := range cells {
		r.line = cell.Pos.Line
		t := threads[i%len(threads)]
		if isLast := t.number == len(threads)-1; isLast != (cell.End == ";") || !isLast && i == len(cells)-1 {
			r.reject("each row needs %d columns, with `|` between them and `;` after the last", len(threads))
		}
		if cell.Label != "" {
			if _, taken := t.labels[cell.Label]; taken {
				r.reject("P%d has the label `%s` twice", t.number, cell.Label)
			}
			t.labels[cell.Label] = len(t.code)
		}
		if cell.Opcode != "" {
			t.code = append(t.code, r.instruction(cell.Opcode, cell.Operands))
		}
	}
	for _, t := range threads {
		for _, in := range t.code {
			if _, known := t.labels[in.label]; in.opcode == opJump && !known {
				r.line = in.line
				r.reject("P%d has no label `%s`", t.number, in.label)
			}
		}
	}
}

func (r *reader) disjunction(syntax *disjunctionSyntax) *condition {
	either := &condition{connective: disjunction}
	for _, part := range syntax.Parts {
		both := &condition{connective: conjunction}
		for _, comparison := range part.Parts {
			both.parts = append(both.parts, r.comparison(comparison))
		}
		either.parts = append(either.parts, both)
	}
	return either
}

func (r *reader) comparison(syntax *comparisonSyntax) *condition {
	var c *condition
	if syntax.Nested != nil {
		c = r.disjunction(syntax.Nested)
	} else {
		c = &condition{left: r.compared(syntax.Left), right: r.compared(syntax.Right)}
	}
	if odd := len(syntax.Negations)%2 == 1; odd != (syntax.Operator == "!=") {
		return &condition{connective: negation, parts: []*condition{c}}
	}
	return c
}

// compared refuses a location that the test has not mentioned, since a misspelt one would read as 0.
func (r *reader) compared(syntax *termSyntax) finalTerm {
	known := len(r.test.locations)
	term := r.term(syntax)
	if len(r.test.locations) > known {
		r.reject("the test has no location `%s`", syntax.Head)
	}
	return term
}

func (r *reader) term(syntax *termSyntax) finalTerm {
	r.line = syntax.Pos.Line
	switch {
	case syntax.Register != "":
		number, err := strconv.ParseUint(strings.TrimPrefix(syntax.Head, "P"), 10, 16)
		if err != nil || int(number) >= len(r.test.threads) {
			r.reject("the test has no thread `%s`", syntax.Head)
			number = 0
		}
		return finalTerm{thread: r.test.threads[number], operand: operand{register: r.register(syntax.Register)}}
	case plainName.MatchString(syntax.Head):
		return finalTerm{location: new(r.location(syntax.Head))}
	default:
		return finalTerm{operand: operand{number: r.number(syntax.Head)}}
	}
}

func (r *reader) location(name string) int {
	if registerName.MatchString(name) || !plainName.MatchString(name) {
		r.reject("`%s` is not the name of a location", name)
	}
	if index := slices.Index(r.test.locations, name); index >= 0 {
		return index
	}
	r.test.locations, r.test.initial = append(r.test.locations, name), append(r.test.initial, 0)
	return len(r.test.locations) - 1
}

func (r *reader) register(name string) string {
	if !registerName.MatchString(name) {
		r.reject("`%s` is not a register; registers are r0, r1 and so on", name)
	}
	return name
}

func (r *reader) operand(text string) operand {
	if plainName.MatchString(text) {
		return operand{register: r.register(text)}
	}
	return operand{number: r.number(text)}
}

func (r *reader) number(text string) int32 {
	base := 10
	if strings.Contains(text, "0x") {
		base = 0
	}
	n, err := strconv.ParseInt(text, base, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		r.reject("`%s` is not a number", text)
	} else if n < math.MinInt32 || n > math.MaxUint32 {
		r.lack("%s does not fit in 32 bits", text)
	}
	return int32(n)
}
