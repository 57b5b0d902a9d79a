package emit

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/host/site"
)

// The names that the theorems about a launch site expect.
const (
	visitsName       coq.Ident = "the_visits"
	visitName        coq.Ident = "the_visit"
	siteEvidenceName coq.Ident = "the_evidence"
)

// Site is the theorem about a launch site: that each visit meets its demands, or that one does not.
type Site struct {
	Refuted bool `json:"refuted"`
}

// Theorem is its name.
func (s Site) Theorem() string {
	if s.Refuted {
		return "launch_refuted"
	}
	return "launch_allowed"
}

// NewFile starts its module.
func (Site) NewFile() *coq.File {
	file := NewFile("Arith")
	file.Command("From Cuq Require Sites Visits.\n")
	return file
}

// State adds the theorem to a file that defines the visits and the evidence.
func (s Site) State(file *coq.File) {
	if s.Refuted {
		file.Theorem(coq.Ident(s.Theorem()), coq.App("not", coq.App("Sites.meets", visitName)), apply("Visits.check_breach_sound", visitName, siteEvidenceName), ByComputation)
		return
	}
	file.Theorem(coq.Ident(s.Theorem()), coq.App("Forall", coq.Ident("Sites.meets"), visitsName), apply("Visits.check_visits_sound", visitsName, siteEvidenceName), ByComputation)
}

// Text is the whole module. A refutation has one goal.
func (s Site) Text(goals []site.Goal, evidence coq.Term) string {
	file := s.NewFile()
	visits := coq.Map(goals, func(g site.Goal) coq.Term {
		return coq.App("Sites.Visit", coq.Lines(coq.Map(g.Facts, Term)...), coq.Lines(coq.Map(g.Demands, Term)...))
	})
	if s.Refuted {
		file.Define(visitName, coq.Ident("Sites.visit"), visits[0])
		file.Define(siteEvidenceName, coq.App("list", coq.Ident("Z")), evidence)
	} else {
		file.Define(visitsName, coq.App("list", coq.Ident("Sites.visit")), coq.Lines(visits...))
		file.Define(siteEvidenceName, coq.App("list", coq.App("list", coq.Ident("Visits.step"))), evidence)
	}
	s.State(file)
	return file.String()
}
