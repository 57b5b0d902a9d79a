package suggest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var (
	relation = regexp.MustCompile(`^([^<>=!]+) (?:[<>]=?|[=!]=) ([^<>=!]+)$`)
	operand  = regexp.MustCompile(`[^-+*() ]+(\(\))?`)
	literal  = regexp.MustCompile(`^\d+$`)
)

// LaunchContract writes the suggestion as cuda-oxide's attribute, below comments with the clauses
// that the attribute has no words for.
func (o Outcome) LaunchContract() string {
	var text strings.Builder
	for line := range strings.Lines(comments(append([]string{o.crate + "::" + o.Report.Name}, o.remarks()...))) {
		text.WriteString("//" + strings.TrimPrefix(line, "#"))
	}
	if !o.isConfirmed() || o.kernel == nil {
		return text.String()
	}
	settings, covered := shapeSettings(o.kernel)
	var relations []string
	for _, clause := range o.Requires {
		if isRelation(o.kernel, clause) {
			relations = append(relations, clause)
		} else if !slices.Contains(covered, clause) {
			fmt.Fprintf(&text, "//@ requires %s\n", clause)
		}
	}
	for _, word := range o.allowed() {
		text.WriteString("//@ allow " + word + "\n")
	}
	if len(relations) > 0 {
		settings = append(settings, "requires = ("+strings.Join(relations, ", ")+")")
	}
	if slices.ContainsFunc(o.kernel.Allocations, func(a kernel.Allocation) bool { return a.Extent == term.Input(kernel.DynamicShared) }) {
		limit, _ := o.kernel.Footprint.SharedLimit()
		settings = append(settings, fmt.Sprintf("dynamic_shared_range = (0, %d)", limit-kernel.Packed(o.kernel.Footprint.StaticShared)))
	}
	if !slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, "block") }) {
		text.WriteString("#[launch_bounds(1024)]\n") // the attribute needs this or a block
	}
	return text.String() + "#[launch_contract(" + strings.Join(settings, ", ") + ")]\n"
}

// shapeSettings gives the domain, and the block if it is fixed, with the clauses that these say.
func shapeSettings(k *kernel.Kernel) (settings, covered []string) {
	pins, domain := pinsOf(k), 3
	for domain > 1 && pins[term.Input(kernel.BlockDimX+domain-1)] == term.One && pins[term.Input(kernel.GridDimX+domain-1)] == term.One {
		domain--
		covered = append(covered, launchNames[domain]+" == 1", launchNames[3+domain]+" == 1")
	}
	settings = []string{fmt.Sprint("domain = ", domain)}
	x, y, z := pins[term.Input(kernel.BlockDimX)], pins[term.Input(kernel.BlockDimY)], pins[term.Input(kernel.BlockDimZ)]
	if x == nil || y == nil || z == nil {
		return settings, covered
	}
	for axis, size := range []*term.Term{x, y, z} {
		covered = append(covered, fmt.Sprint(launchNames[axis], " == ", size))
	}
	return append(settings, fmt.Sprintf("block = (%s, %s, %s)", x, y, z)), covered
}

// isRelation reports whether a clause compares sums and products of unsigned parameters and slices' lengths.
func isRelation(k *kernel.Kernel, clause string) bool {
	sides := relation.FindStringSubmatch(clause)
	return sides != nil && !slices.ContainsFunc(operand.FindAllString(sides[1]+" "+sides[2], -1), func(word string) bool {
		return !literal.MatchString(word) && !slices.ContainsFunc(k.Parameters, func(p kernel.Parameter) bool {
			isSize := word == p.Name && strings.HasPrefix(p.Primitive, "u") && p.Type != term.U128
			return !strings.ContainsAny(p.Name, ".[") && (isSize || word == p.Name+".len()" && p.NonNull)
		})
	})
}
