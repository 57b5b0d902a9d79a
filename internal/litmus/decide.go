package litmus

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/theories"
)

const (
	// batchSize is how many candidates one run of coqc evaluates.
	batchSize = 500
	// mostCandidates bounds what Coq evaluates for one test.
	mostCandidates = 10_000
)

// Result is the answer to a test.
type Result struct {
	File  string `json:"file"`
	Name  string `json:"name,omitempty"`
	Claim string `json:"claim,omitempty"`
	// Holds says whether the claim is true. It is nil if the test is unsupported.
	Holds       *bool  `json:"holds"`
	Unsupported string `json:"unsupported,omitempty"`
	// Rejected is how many candidates with the deciding outcome the model forbade.
	Rejected int `json:"rejected"`
	// Execution meets the condition or, under forall, breaks it. It is nil if the model allows no such execution.
	Execution *Execution `json:"execution,omitempty"`

	quantifier Quantifier
}

// Execution is an execution that the model allows. It names events by their position.
type Execution struct {
	Events    []Event  `json:"events"`
	Coherence [][2]int `json:"coherence"`
	FenceSC   [][2]int `json:"fence_sc"`
	Final     []Final  `json:"final,omitempty"`
}

// Event is an access, a fence or a barrier.
type Event struct {
	Thread      int    `json:"thread"`
	Line        int    `json:"line"`
	Instruction string `json:"instruction"`
	Loaded      *int32 `json:"loaded,omitempty"`
	// Source is the write that it reads, or nil for the initial value.
	Source *int   `json:"source,omitempty"`
	Stored *int32 `json:"stored,omitempty"`
}

// Final is the last value of a register or a location that the condition names.
type Final struct {
	Name  string `json:"name"`
	Value int32  `json:"value"`
}

// Result is the answer to the test in a file that is unsupported for this reason.
func (u *Unsupported) Result(file string) *Result { return &Result{File: file, Unsupported: u.Error()} }

func tooLarge(what string, limit int) *Unsupported {
	return &Unsupported{Reason: fmt.Sprintf("too large to enumerate: it has more than %d %s", limit, what)}
}

// Decide answers a test. One allowed execution settles it, even if others cannot be enumerated.
func Decide(ctx context.Context, library *theories.Library, test *Test) (*Result, error) {
	return decide(ctx, library, test, mostCandidates)
}

func decide(ctx context.Context, library *theories.Library, test *Test, limit int) (*Result, error) {
	result := &Result{File: test.File, Name: test.Name, Claim: string(test.Quantifier) + " " + test.Condition, quantifier: test.Quantifier}
	candidates := enumeration{candidate: candidate{test: test}}
	var batch []encoded
	for c := range candidates.all {
		if len(batch) == batchSize {
			if err := result.judge(ctx, library, batch); err != nil {
				return nil, err
			}
			if batch = nil; result.Execution != nil {
				break
			}
		}
		if result.Rejected+len(batch) == limit {
			candidates.incomplete = tooLarge("candidate executions", limit)
			break
		}
		batch = append(batch, c.encode())
	}
	if err := result.judge(ctx, library, batch); err != nil {
		return nil, err
	}
	if found := result.Execution != nil; found || candidates.incomplete == nil {
		result.Holds = new(found == (test.Quantifier == Exists))
	} else {
		result.Unsupported = candidates.incomplete.Error()
	}
	return result, nil
}

var (
	answerPattern = regexp.MustCompile(`^=(?:None|Some\((\d+)%N,\[([^\]]*)\],\[([^\]]*)\]\)):`)
	pairPattern   = regexp.MustCompile(`\((\d+),(\d+)\)`)
)

// judge has Coq look for a candidate that the model allows.
func (r *Result) judge(ctx context.Context, library *theories.Library, batch []encoded) error {
	if len(batch) == 0 {
		return nil
	}
	var file coq.File
	file.Command("From Coq Require Import ZArith List.\nFrom Cuq Require Import Syntax Ptx Litmus.\nImport ListNotations.")
	file.Command("Definition program := list operation.\nDefinition predecessors := list (list nat).\nDefinition choice := list (option nat).")
	file.Define("candidates", coq.App("list", coq.Ident("candidate")), coq.ListOf(batch, func(c encoded) coq.Term { return c.term }))
	file.Command("Set Printing Depth 1000000.\nEval vm_compute in first_allowed 0 candidates.")
	output, err := library.Check(ctx, "Candidates", file.String())
	if err != nil {
		return fmt.Errorf("%s: %w", r.File, err)
	}
	answer := answerPattern.FindStringSubmatch(strings.Join(strings.Fields(output), ""))
	if answer == nil {
		return fmt.Errorf("%s: cannot read coqc's answer: %s", r.File, output)
	}
	if answer[1] == "" {
		r.Rejected += len(batch)
		return nil
	}
	position, _ := strconv.Atoi(answer[1]) // the pattern admits only digits
	allowed := batch[position]
	r.Rejected += position
	r.Execution = allowed.execution
	r.Execution.Coherence, r.Execution.FenceSC = allowed.pairs(answer[2]), allowed.pairs(answer[3])
	return nil
}

func (c encoded) pairs(text string) [][2]int {
	all := [][2]int{}
	for _, match := range pairPattern.FindAllStringSubmatch(text, -1) {
		first, _ := strconv.Atoi(match[1])
		second, _ := strconv.Atoi(match[2])
		all = append(all, [2]int{c.eventAt[first], c.eventAt[second]})
	}
	return all
}
