// Package theories embeds the Coq library Cuq, and compiles it into the cache. Start with [Build].
package theories

import (
	"embed"
	"io/fs"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Name is the library's logical name in Coq.
const Name = "Cuq"

// Sources holds the library's .v files.
//
//go:embed */*.v Proofs/*/*.v
var Sources embed.FS

// mainTheorems are those that verdicts rest on, by module. [Build] fails if one needs an axiom.
var mainTheorems = []struct{ module, theorem string }{
	{"Properties", "no_fault"},
	{"Properties", "no_stall"},
	{"Compiled", "all_implement"},
	{"Compiled", "none_implements"},
	{"CheckerProof", "check_sound"},
	{"MovementProof", "check_movement_sound"},
	{"MovementProof", "movement_includes_check"},
	{"Witness", "check_launch_sound"},
	{"Witness", "check_witness_sound"},
	{"Hang", "check_hang_sound"},
	{"PlanProof", "check_plans_sound"},
	{"Ending", "check_counterexample_sound"},
	{"Fitting", "check_fit_sound"},
	{"Fitting", "check_excess_sound"},
	{"Visits", "check_visits_sound"},
	{"Visits", "check_breach_sound"},
	{"Goals", "goals_suffice"},
	{"Progress", "progress"},
	{"Progress", "never_stuck"},
	{"Ends", "check_termination_sound"},
	{"Ends", "check_termination_from_goals"},
	{"WaitProof", "check_waits_sound"},
	{"Total", "total_correctness"},
	{"Deadlock", "no_deadlock"},
	{"Litmus", "allowed_spec"},
	{"Soundness", "mapping_sound"},
}

// Files lists the paths in [Sources], sorted.
func Files() []string { return filesIn(Sources) }

func filesIn(dir fs.FS) []string {
	// The patterns are well formed. They leave out an editor's hidden files, and PTX/examples.
	files, _ := fs.Glob(dir, "*/[^.]*.v")
	proofs, _ := fs.Glob(dir, "Proofs/*/[^.]*.v")
	return slices.Sorted(slices.Values(append(files, proofs...)))
}

// Source is the text of one of [Files].
func Source(file string) string {
	text, _ := textfile.Read(Sources, file) // empty for any other path
	return text
}

// Digest identifies the library's contents.
func Digest() string { return Embedded().Digest() }
