package emit_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// numberedEnv gives variable i the value i+2, input i the value 3i, and byte i of any allocation i+1.
type numberedEnv struct{}

const numberedEnvInCoq = "(Launch (fun i => 3 * Zpos i) (fun _ i => i + 1))%Z (fun x => Zpos x + 2)%Z"

func (numberedEnv) Var(index int) *big.Int                  { return big.NewInt(int64(index + 2)) }
func (numberedEnv) Input(index int) *big.Int                { return big.NewInt(int64(3 * index)) }
func (numberedEnv) InitialByte(_ int, offset *big.Int) byte { return byte(offset.Int64() + 1) }

func TestTermsMeanTheSameInCoq(t *testing.T) {
	a, b := term.Sub(term.Var(1), term.Int(1000)), term.Var(5)
	terms := []*term.Term{
		term.Lookup([]*big.Int{big.NewInt(7), big.NewInt(-8), big.NewInt(9), big.NewInt(-10)}, term.Var(1)),
		term.Initial(2, term.I16, b), term.Float(term.FFromInteger, term.F32, a), term.Wrap(term.U64, a), term.Var(300),
	}
	for code := term.OpAdd; code <= term.OpIf; code++ {
		op := term.Op{Code: code}
		terms = append(terms, term.Apply(op, []*term.Term{a, b, term.One}[:op.Arity()]...), term.Apply(op, []*term.Term{b, a, a}[:op.Arity()]...))
	}
	for input := 1; input <= kernel.FirstInput; input++ {
		terms = append(terms, term.Input(input))
	}
	file := emit.NewFile()
	file.Command("From Coq Require Import ZArith.")
	file.Define("terms", coq.App("list", coq.Ident("term")), coq.ListOf(terms, emit.Term))
	values := coq.ListOf(terms, func(t *term.Term) coq.Term { return coq.Z(t.Eval(numberedEnv{})) })
	file.Command(fmt.Sprintf("Goal map (eval %s) terms = %s. vm_compute. reflexivity. Qed.", numberedEnvInCoq, coq.Show(values)))
	coqtest.Accepts(t, file.String())
}

func TestShippedNumeralsHaveTheirValues(t *testing.T) {
	file := emit.NewFile()
	for kind, typ := range []coq.Ident{"Z", "positive", "nat"} {
		var numbers []coq.Term
		for n := range int64(300) {
			if number := (coq.Number{Kind: coq.NumberKind(kind), Value: big.NewInt(n)}); n > 0 || number.Kind != coq.KindPositive {
				numbers = append(numbers, number)
			}
		}
		file.Define("all_"+typ, coq.App("list", typ), coq.List(numbers...))
		file.Command(fmt.Sprintf("Goal all_%s = %s. vm_compute. reflexivity. Qed.", typ, coq.Show(coq.List(numbers...))))
	}
	coqtest.Accepts(t, file.String())
}

func TestHugeTermsStaySmallEnoughForCoq(t *testing.T) {
	doubled, deep := term.Var(1), term.Var(2)
	for range 200 {
		doubled = term.Add(doubled, doubled)
	}
	for range 20000 {
		deep = term.Not(deep)
	}
	file := emit.NewFile()
	file.Define("huge", coq.Ident("term"), emit.Term(term.Add(doubled, deep)))
	assert.Less(t, len(file.String()), 200_000)
	coqtest.Accepts(t, file.String())
}

func TestEveryInstructionReadsBackAsWritten(t *testing.T) {
	x, y := term.Var(7), term.Var(8)
	at := kernel.Address{Allocation: term.One, Offset: x, Align: 4}
	span := kernel.Span{File: "src/lib.rs", Line: 3}
	var statements []kernel.Statement
	for _, instruction := range []kernel.Instruction{
		kernel.Assign{Target: 7, Value: y},
		kernel.Choose{Target: 8},
		kernel.Pick{Target: 7, First: 8, Count: 2, Index: x},
		kernel.Put{First: 8, Count: 2, Index: x, Value: y},
		kernel.Require{Otherwise: kernel.Panic, Condition: x},
		kernel.Load{Target: 8, Address: at, Mode: kernel.Mode{Atomic: true, Ordering: kernel.Acquire, Scope: kernel.Gpu}},
		kernel.Store{Type: term.I32, Address: at, Value: y},
		kernel.Update{Target: 8, Address: at, Success: kernel.AcqRel, Failure: kernel.Relaxed, Scope: kernel.Sys, Condition: x, Value: y},
		kernel.Fence{Ordering: kernel.SeqCst, Scope: kernel.Cta},
		kernel.Meet{Target: 7, Name: 2, Kind: kernel.Shuffle, Mask: term.One, Value: x, Source: y},
	} {
		statements = append(statements, kernel.Statement{Instruction: instruction, Span: span})
	}
	k := &kernel.Kernel{
		Locals:      []kernel.Local{{Type: term.U64, Name: "(*p)"}, {Type: term.I32}},
		Allocations: []kernel.Allocation{{Space: kernel.Shared, Base: term.Zero, Extent: term.Int(1024)}},
		Blocks: []kernel.Block{
			{Statements: statements, Terminator: kernel.Branch{Condition: x, Yes: 1, No: 2}},
			{Terminator: kernel.Goto{Target: 3}},
			{Terminator: kernel.Abort{Fault: kernel.Memory}},
			{Terminator: kernel.Return{}},
		},
		Contract: kernel.Contract{EarlyExit: true, Requires: []kernel.Clause{{
			Binders: []kernel.Binder{{Var: 7, Low: term.Zero, Limit: term.One}, {Var: 8, Low: x, Limit: term.One}}, Body: y,
		}}},
	}
	file := emit.NewFile()
	emit.DefineKernel(file, k, func(kernel.Span) string { return `  f(*p, "(*)", q as *const u8); // *)` })
	file.Command(`Goal let x := Var 7 in let y := Var 8 in let a := Address one x 4 in
  the_contract = Contract [ForAll 7 zero one (ForAll 8 x one (Holds y))] true /\
  the_kernel = Kernel [U64; I32] [Allocation Shared zero (Const 1024)] [
    Block [Assign 7 y; Choose 8; Pick 7 8 2 x; Put 8 2 x y; Require Panic x; Load 8 a (Atomic Acquire Gpu);
           Store I32 a Plain y; Update 8 a AcqRel Relaxed Sys x y; Fence SeqCst Cta; Meet 7 2 Shuffle (Some one) x y] (Branch x 1 2);
    Block [] (Goto 3); Block [] (Abort Memory); Block [] Return].
Proof. split; reflexivity. Qed.`)
	coqtest.Accepts(t, file.String())
	assert.Contains(t, file.String(), "(* lib.rs:3  f( *p, '( * )', q as *const u8); // * ) *)\n  Assign p7 (Var p8) (* ( *p) *);")
}
