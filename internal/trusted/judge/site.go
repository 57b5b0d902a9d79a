package judge

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/host/site"
)

// Launch is the property of a kernel's launch sites.
const Launch = "launch"

// SiteProof is the case that all the visits of a launch site meet their demands.
type SiteProof struct {
	Module string
	Visits []*site.Case
	Steps  coq.Term
}

func (c SiteProof) state() statement {
	goals := make([]site.Goal, len(c.Visits))
	for i, visit := range c.Visits {
		goals[i] = visit.Covering()
	}
	claim := emit.Site{}
	return statement{module: c.Module, text: claim.Text(goals, c.Steps), theorems: []string{claim.Theorem()}, holds: map[string]string{Launch: claim.Theorem()}}
}

// SiteBreach is the case that a run of the host breaks one of the demands of a visit.
type SiteBreach struct {
	Module string
	Visit  *site.Case
	Demand int
	Values coq.Term
}

func (c SiteBreach) state() statement {
	claim := emit.Site{Refuted: true}
	text := claim.Text([]site.Goal{c.Visit.Exact(c.Demand)}, c.Values)
	return statement{module: c.Module, text: text, theorems: []string{claim.Theorem()}, fails: map[string]string{Launch: claim.Theorem()}}
}
