// Package guard writes the Rust module with which a host checks its launches. It prints the terms
// of a lowered kernel's contract, which are the ones that the theorems assume.
package guard

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

var (
	//go:embed interface.rs
	interfaceText string
	//go:embed runtime.rs
	runtimeText string
)

// Guard is the function that checks one kernel's launches.
type Guard struct {
	// Unchecked lists the clauses that the function leaves to its caller.
	Unchecked []Unchecked

	crate     string
	kernel    *kernel.Kernel
	arguments []*argument
	checks    []check
}

// Unchecked is a clause that a guard cannot check.
type Unchecked struct{ Clause, Why string }

func (u Unchecked) String() string { return fmt.Sprintf("`%s`: %s", u.Clause, u.Why) }

// check is a Rust expression of type bool, with the text that its violation quotes.
type check struct{ text, code string }

// New makes the guard of a kernel of a crate. The unbuilt clauses are those that its contract lacks.
func New(crate string, k *kernel.Kernel, unbuilt []contract.NotBuilt) *Guard {
	h := newHost(k)
	g := &Guard{crate: crate, kernel: k, arguments: h.arguments}
	for _, r := range h.requirements() {
		code, why := h.express(r)
		if c := (check{r.text, code}); code != "" && !slices.Contains(g.checks, c) {
			g.checks = append(g.checks, c)
		}
		if u := (Unchecked{r.text, why}); why != "" && !slices.Contains(g.Unchecked, u) {
			g.Unchecked = append(g.Unchecked, u)
		}
	}
	for _, clause := range unbuilt {
		g.Unchecked = append(g.Unchecked, Unchecked{clause.Text, clause.Reason})
	}
	return g
}

// Module is the text of a Rust module with these guards. It has no inner attribute, so that
// `include!` takes it too.
func Module(guards []*Guard) string {
	parts := []string{interfaceText}
	for i, name := range functionNames(guards) {
		parts = append(parts, guards[i].function(name))
	}
	return strings.Join(append(parts, runtimeText), "\n")
}

func (g *Guard) function(name string) string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	// Each line in the fence starts with a word of ours, so that no text can close it.
	line("/// Checks a launch against the kernel's contract and cuq's assumptions.\n///\n/// ```text")
	line("/// kernel %s", printable(g.crate+"::"+g.kernel.Name))
	signature := []string{"launch: &Launch"}
	for _, a := range g.arguments {
		if signature = append(signature, a.name+": "+a.rustType()); a.name != a.source {
			line("/// argument %s is %s", a.name, printable(a.source))
		}
	}
	for _, clause := range g.Unchecked {
		line("/// NOT CHECKED %s", printable(clause.String()))
	}
	line("/// ```\n#[rustfmt::skip]\n#[allow(unused, non_snake_case, clippy::all)]")
	line("pub fn %s(%s) -> Result<(), Violation> {", name, strings.Join(signature, ", "))
	for _, c := range g.checks {
		line("    Violation::unless(%s, %s, || Some(%s))?;", quoted(g.kernel.Name), quoted(c.text), c.code)
	}
	line("    Ok(())\n}")
	return text.String()
}
