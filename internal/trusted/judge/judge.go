// Package judge states the theorems about a kernel, and has Coq check them from evidence that it
// treats as opaque data. [Decide] is the only source of the verdicts proved and refuted.
package judge

import (
	"context"
	"fmt"
)

// Verdict is the answer about one property or kernel. A greater verdict is worse.
type Verdict int8

// The verdicts. The zero value is Unknown, so that no omission proves anything.
const (
	Proved Verdict = iota - 1
	Unknown
	Unsupported
	Refuted
)

func (v Verdict) String() string {
	return [...]string{"proved", "unknown", "unsupported", "refuted"}[v-Proved]
}

// MarshalText gives the verdict's name.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads a verdict's name.
func (v *Verdict) UnmarshalText(text []byte) error {
	for *v = Proved; *v <= Refuted; *v++ {
		if v.String() == string(text) {
			return nil
		}
	}
	return fmt.Errorf("%q is none of the verdicts proved, refuted, unknown and unsupported", text)
}

// The properties beside those of [kernel.Properties].
const (
	Ensures     = "ensures"
	Termination = "termination"
	Resources   = "resources"
	PTX         = "ptx"
)

// Prover has Coq check a module, and that the named theorems rest on no axiom.
type Prover interface {
	Prove(ctx context.Context, module, text string, theorems []string) error
}

// Case is a [Searched], a [ByHand] or a [Compiled].
type Case interface{ state() statement }

// statement is a Coq module, and what follows if Coq accepts it.
type statement struct {
	module, text string
	theorems     []string
	// holds and fails give, for a property, the theorem that says so.
	holds, fails map[string]string
}

// Ruling is the verdict on a property, with the theorem that Coq accepted for it.
type Ruling struct {
	Verdict Verdict
	Theorem string
}

// Decision is what Coq made of a case. The zero value decides nothing.
type Decision struct {
	// Text is the module that Coq accepted.
	Text    string
	rulings map[string]Ruling
}

// On gives the ruling on a property, which is Unknown if the case has no theorem about it.
func (d Decision) On(property string) Ruling { return d.rulings[property] }

// Decide has Coq check a case. It fails unless Coq accepts all of it.
func Decide(ctx context.Context, coq Prover, c Case) (Decision, error) {
	s := c.state()
	if len(s.theorems) > 0 {
		if err := coq.Prove(ctx, s.module, s.text, s.theorems); err != nil {
			return Decision{}, err
		}
	}
	d := Decision{Text: s.text, rulings: map[string]Ruling{}}
	rule := func(verdict Verdict, theorems map[string]string) {
		for property, theorem := range theorems {
			if theorem != "" {
				theorem = s.module + "." + theorem
			}
			d.rulings[property] = Ruling{verdict, theorem}
		}
	}
	rule(Proved, s.holds)
	rule(Refuted, s.fails)
	return d, nil
}
