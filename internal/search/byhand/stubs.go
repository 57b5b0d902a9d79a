package byhand

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// untouchedStub matches what [Sources.WithStubs] writes for a goal or a theorem.
var untouchedStub = regexp.MustCompile(`(?m)(?:^\(\* Rules? out .* \*\)\n)?^(?:Lemma|Theorem) \w+ : \w+_obligation\.\nProof\.\n` +
	`(?:  show_goal L env\.\n)?(?:  set \([\w']+ := (?:input L \d+|env \d+%positive)\)\.\n)*Admitted\.\n+`)

// WithStubs is the kernel's own file, or a new one, with an unfinished proof of each open goal and
// each of the theorems that it lacks. Stubs that nobody has touched are written afresh.
func (s Sources) WithStubs(k *kernel.Kernel, module string, conditional *prove.ConditionalProof, theorems []string) string {
	needed := conditional.GoalsOf(conditional.Provable()...)
	kept := judge.File{Text: untouchedStub.ReplaceAllString(s.own().Text, "")}
	if len(s) == 0 {
		kept.Text = opening(k, module, len(needed)+len(theorems) > 0)
	}
	file := &coq.File{}
	file.Command(strings.TrimRight(kept.Text, "\n") + "\n")
	for _, i := range needed {
		if d := conditional.OpenGoals[i]; !has(kept, emit.GoalName(i)) {
			file.Comment(purpose(d))
			file.Command(fmt.Sprintf("Lemma %s : %[1]s_obligation.\nProof.\n  show_goal L env.\n%sAdmitted.\n", emit.GoalName(i), naming(k, d, conditional.Names)))
		}
	}
	for _, theorem := range theorems {
		if !has(kept, theorem) {
			file.Command(fmt.Sprintf("Theorem %s : %[1]s_obligation.\nProof.\nAdmitted.\n", theorem))
		}
	}
	return file.String()
}

func opening(k *kernel.Kernel, module string, isOpen bool) string {
	file := &coq.File{}
	file.Comment(fmt.Sprintf("Proofs about `%s`. Copy this file to proofs/ in the crate, and `cuq verify` checks what is finished.", k.Name))
	file.Command("From Coq Require Import ZArith List Lia.\nFrom Cuq Require Import Properties Postcondition Goals.")
	file.Command(fmt.Sprintf("From %s Require Import %s.\nLocal Open Scope Z_scope.\n", emit.KernelsName, module))
	if !isOpen {
		return file.String()
	}
	for i, l := range loops(k) {
		if i == 0 {
			file.Comment("If a goal lacks a fact about a loop, state it below, copy this file to the crate, and translate again.")
			file.Comment("An invariant may also take: " + strings.Join(namesOf(l.shared), " ") + ".")
			file.Command("")
		}
		file.Comment(fmt.Sprintf("The loop at %s.", place(l.span)))
		binders := ""
		if len(l.own) > 0 {
			binders = fmt.Sprintf(" (%s : Z)", strings.Join(namesOf(l.own), " "))
		}
		file.Command(fmt.Sprintf("Definition invariant_%d%s : Prop := True.\n", i+1, binders))
	}
	return file.String()
}

func place(span kernel.Span) string { return fmt.Sprintf("%s:%d", filepath.Base(span.File), span.Line) }

func purpose(d prove.OpenGoal) string {
	what := "that " + d.What
	switch {
	case d.What != "":
	case len(d.Serves) > 1:
		what = "that threads disagree on a value"
	default:
		what = map[kernel.Property]string{
			kernel.Race: "a race", kernel.Barrier: "that threads go to different barriers", kernel.Memory: "a read of unwritten shared memory",
		}[d.Serves[0]]
	}
	places := make([]string, len(d.Spans))
	for i, span := range d.Spans {
		places[i] = place(span)
	}
	return fmt.Sprintf("Rules out %s, at %s.", what, strings.Join(places, " and "))
}

// naming gives the numbers in a goal the names that they have in the source.
func naming(k *kernel.Kernel, d prove.OpenGoal, known map[int]string) string {
	var tactics strings.Builder
	names := namer{}
	term.All(append(slices.Clip(d.Givens), term.Equal(d.Wanted, term.One))...).Walk(func(leaf *term.Term) {
		switch leaf.Kind {
		case term.KindVar:
			fmt.Fprintf(&tactics, "  set (%s := env %d%%positive).\n", names.fresh(symbolName(leaf.Index, d.OfPair, known)), leaf.Index)
		case term.KindInput:
			fmt.Fprintf(&tactics, "  set (%s := input L %d).\n", names.fresh(inputName(k, leaf.Index)), leaf.Index)
		default:
		}
	})
	return tactics.String()
}
