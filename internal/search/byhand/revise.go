package byhand

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

var (
	goalLemma = regexp.MustCompile(`(?s)\b(?:Lemma|Theorem|Fact|Remark|Corollary|Proposition)\s+goal_([1-9]\d?)\s*:\s*goal_\d+_obligation\s*\.` +
		`.*?\b(Qed|Defined|Admitted|Abort)\s*\.`)
	// binding matches what [naming] writes.
	binding      = regexp.MustCompile(`set \(([\w']+) := (?:input L \d+|env \d+%positive)\)`)
	kernelModule = regexp.MustCompile(`(\bFrom\s+Kernels\s+Require\s+(?:Import\s+|Export\s+)?)\w+`)
)

// lemma is a stored proof of a goal. Its text is empty while it is left out.
type lemma struct {
	position     int
	stored, text string
	finished     bool
}

// Revise fits files that do not compile to the names that cuq generates today: a stronger search
// leaves fewer goals, so that later ones move up, and another lowering numbers inputs and symbols
// otherwise. It keeps each lemma for which it finds a goal, and lists what it changed. Lines keep
// their numbers. The result is nil if no revision compiles.
func (s Sources) Revise(k *kernel.Kernel, module string, conditional *prove.ConditionalProof, compiles func(Sources) bool) (revised Sources, changes []string) {
	base := slices.Clone(s)
	for i, file := range base {
		base[i].Text = kernelModule.ReplaceAllString(file.Text, "${1}"+module)
	}
	lemmas := lemmasOf(base.own())
	if !slices.Equal(base, s) {
		changes = append(changes, "the kernel's module is "+module)
	}
	if len(lemmas)+len(changes) == 0 || !compiles(base.with(lemmas)) {
		return nil, nil
	}
	// The file may leave out the last goals, so one more may be gone than it shows.
	gone, taken := 1, map[int]bool{}
	for _, l := range lemmas {
		gone = max(gone, l.position+1-len(conditional.OpenGoals))
	}
	for i := range lemmas {
		l := &lemmas[i]
		fits := func(text string) bool { l.text = text; return compiles(base.with(lemmas)) }
		goal := min(l.position, len(conditional.OpenGoals)-1)
		for ; l.finished && goal >= max(0, l.position-gone); goal-- {
			if !taken[goal] && slices.ContainsFunc(l.versions(goal, naming(k, conditional.OpenGoals[goal], conditional.Names)), fits) {
				taken[goal] = true
				break
			}
			l.text = ""
		}
		switch name := emit.GoalName(l.position); {
		case l.text == "":
			changes = append(changes, name+" is left out")
		case goal != l.position:
			changes = append(changes, fmt.Sprintf("%s proves what is now %s", name, emit.GoalName(goal)))
		case l.text != l.stored:
			changes = append(changes, "the names that "+name+" sets have other numbers")
		}
	}
	return base.with(lemmas), changes
}

func lemmasOf(f judge.File) (all []lemma) {
	for _, match := range goalLemma.FindAllStringSubmatch(f.Text, -1) {
		number, _ := strconv.Atoi(match[1]) // the pattern allows only digits
		all = append(all, lemma{position: number - 1, stored: match[0], finished: match[2] == "Qed" || match[2] == "Defined"})
	}
	return all
}

// with puts the lemmas' texts in place of those in the kernel's own file.
func (s Sources) with(lemmas []lemma) Sources {
	revised := slices.Clone(s)
	revised[len(s)-1].Text = goalLemma.ReplaceAllStringFunc(s.own().Text, func(stored string) string {
		text := lemmas[0].text
		if lemmas = lemmas[1:]; text == "" {
			return strings.Repeat("\n", strings.Count(stored, "\n"))
		}
		return text
	})
	return revised
}

// versions words the lemma for a goal: as it is, and with the bindings of today's stub.
func (l lemma) versions(goal int, stub string) []string {
	text := regexp.MustCompile(`\b`+emit.GoalName(l.position)+`(_obligation)?\b`).ReplaceAllString(l.stored, emit.GoalName(goal)+"$1")
	today := map[string]string{}
	for _, match := range binding.FindAllStringSubmatch(stub, -1) {
		today[match[1]] = match[0]
	}
	rebound := binding.ReplaceAllStringFunc(text, func(stored string) string {
		return cmp.Or(today[binding.FindStringSubmatch(stored)[1]], stored)
	})
	return slices.Compact([]string{text, rebound})
}
