package arith_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math/big"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// problem is a line "EFFORT: HYPOTHESIS; ... |- GOAL" of a file in testdata. Terms are Go expressions.
type problem struct {
	text       string
	effort     arith.Effort
	hypotheses []*term.Term
	goal       *term.Term
}

func readProblems(tb testing.TB, path string) []problem {
	text, err := os.ReadFile(path)
	require.NoError(tb, err)
	var problems []problem
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			problems = append(problems, parseProblem(tb, line))
		}
	}
	require.NotEmpty(tb, problems)
	return problems
}

func parseProblem(tb testing.TB, line string) problem {
	effort, sequent, _ := strings.Cut(line, ":")
	hypotheses, goal, _ := strings.Cut(sequent, "|-")
	efforts := map[string]arith.Effort{"quick": arith.Quick, "normal": arith.Normal, "full": arith.Full}
	require.Contains(tb, efforts, effort)
	r := reader{tb, map[string]*term.Term{}}
	p := problem{text: line, effort: efforts[effort]}
	for hypothesis := range strings.SplitSeq(hypotheses, ";") {
		if strings.TrimSpace(hypothesis) != "" {
			p.hypotheses = append(p.hypotheses, r.parse(hypothesis))
		}
	}
	p.goal = r.parse(goal)
	return p
}

type reader struct {
	tb      testing.TB
	symbols map[string]*term.Term
}

func (r reader) parse(text string) *term.Term {
	expression, err := parser.ParseExpr(text)
	require.NoError(r.tb, err, text)
	return r.term(expression)
}

var operators = map[token.Token]func(a, b *term.Term) *term.Term{
	token.ADD: term.Add, token.SUB: term.Sub, token.MUL: term.Mul, token.QUO: term.Div, token.REM: term.Mod,
	token.AND: term.BitAnd, token.OR: term.BitOr, token.XOR: term.BitXor, token.LAND: term.And, token.LOR: term.Or,
	token.LSS: term.Less, token.LEQ: term.AtMost, token.EQL: term.Equal,
	token.GTR: func(a, b *term.Term) *term.Term { return term.Less(b, a) },
	token.GEQ: func(a, b *term.Term) *term.Term { return term.AtMost(b, a) },
	token.NEQ: func(a, b *term.Term) *term.Term { return term.Not(term.Equal(a, b)) },
	token.SHL: func(a, b *term.Term) *term.Term { return term.Mul(a, term.Pow2(b)) },
	token.SHR: func(a, b *term.Term) *term.Term { return term.Div(a, term.Pow2(b)) },
}

func (r reader) term(expression ast.Expr) *term.Term {
	switch e := expression.(type) {
	case *ast.ParenExpr:
		return r.term(e.X)
	case *ast.BasicLit:
		n, _ := new(big.Int).SetString(e.Value, 0)
		return term.Const(n)
	case *ast.Ident:
		return r.symbol(e.Name)
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return term.Not(r.term(e.X))
		}
		return term.Sub(term.Zero, r.term(e.X))
	case *ast.BinaryExpr:
		return operators[e.Op](r.term(e.X), r.term(e.Y))
	default:
		call := e.(*ast.CallExpr)
		var operands []*term.Term
		for _, operand := range call.Args {
			operands = append(operands, r.term(operand))
		}
		return r.call(call.Fun.(*ast.Ident).Name, operands)
	}
}

// symbol keeps the numbers in names such as v3 and in2, so that printed terms can be read back.
func (r reader) symbol(name string) *term.Term {
	var index int
	if _, err := fmt.Sscanf(name, "in%d", &index); err == nil {
		return term.Input(index)
	}
	if _, err := fmt.Sscanf(name, "v%d", &index); err == nil {
		return term.Var(index)
	}
	if r.symbols[name] == nil {
		r.symbols[name] = term.Var(100 + len(r.symbols))
	}
	return r.symbols[name]
}

func (r reader) call(name string, operands []*term.Term) *term.Term {
	for code := range term.OpTable {
		if code.String() == name {
			return term.Apply(term.Op{Code: code}, operands...)
		}
	}
	for op := range term.FConvert + 1 {
		if op.String() == name {
			return term.Float(op, term.F32, operands...)
		}
	}
	for ty := range term.I128 + 1 {
		var allocation int
		if _, err := fmt.Sscanf(name+"(", "Initial%d_"+ty.String()+"(", &allocation); err == nil {
			return term.Initial(allocation, ty, operands[0])
		}
		if ty.String() == name {
			return term.Wrap(ty, operands[0])
		}
	}
	switch name {
	case "below":
		return term.Within(term.Zero, operands[0], operands[1])
	case "implies":
		return term.Implies(operands[0], operands[1])
	case "min":
		return term.If(term.Less(operands[0], operands[1]), operands[0], operands[1])
	}
	require.Equal(r.tb, "Table", name)
	var entries []*big.Int
	for _, entry := range operands[1:] {
		entries = append(entries, entry.Value)
	}
	return term.Lookup(entries, operands[0])
}
