package emit

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// The theorems about a kernel's resources.
const (
	ResourcesProof      Resources = "resources_fit"
	ResourcesRefutation Resources = "resources_refuted"
)

const footprintName coq.Ident = "the_footprint"

// ExcessName is the name under which a refutation expects its evidence.
const ExcessName coq.Ident = "the_excess"

// Resources names the theorem about a kernel's resources. It is empty if there is none.
type Resources string

func (r Resources) require(file *coq.File) {
	if r == ResourcesRefutation {
		file.Command("From Cuq Require Import Arith.\n")
	}
	if r != "" {
		file.Command("From Cuq Require Resources Fitting.\n")
	}
}

// state expects of a proof that [LaunchName] fits.
func (r Resources) state(file *coq.File) {
	fits := coq.App("Resources.fits", footprintName, ContractName)
	switch r {
	case ResourcesProof:
		file.Theorem(coq.Ident(r), fits, apply("Fitting.check_fit_sound", footprintName, ContractName, LaunchName), ByComputation)
	case ResourcesRefutation:
		file.Theorem(coq.Ident(r), coq.App("not", fits), apply("Fitting.check_excess_sound", footprintName, ContractName, ExcessName), ByComputation)
	}
}

// DefineFootprint defines what both theorems are about.
func DefineFootprint(file *coq.File, f kernel.Footprint) {
	pieces := func(all []kernel.Piece) coq.Term {
		return coq.Lines(coq.Map(all, func(p kernel.Piece) coq.Term {
			return coq.Beside(coq.App("Resources.Piece", coq.Int(p.Size), coq.Int(p.Align)), p.Name)
		})...)
	}
	file.Define(footprintName, coq.Ident("Resources.footprint"),
		coq.App("Resources.Footprint", coq.Int(f.Capability()), coq.Bool(f.LargeParameters), pieces(f.StaticShared), pieces(f.Parameters)))
}
