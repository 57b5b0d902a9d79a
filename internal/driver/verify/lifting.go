package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/byhand"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/host/site"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// lifting verifies a kernel without the default assumptions that its launch sites break.
type lifting struct {
	job   *job
	tools *tools
	// defaults are the clauses on the launch's shape that --strict drops. They are found on first use.
	defaults *[]kernel.Clause
	variants map[string]*job
}

func (l *lifting) shapeDefaults(ctx context.Context) []kernel.Clause {
	if l.defaults == nil {
		var found []kernel.Clause
		if strict, err := l.job.entry.under(l.job.entry.Contract, true).lower(ctx); err == nil {
			found = lists.Filter(l.job.lowered.Kernel.Contract.Requires, func(c kernel.Clause) bool {
				return isOnShape(c) && !slices.ContainsFunc(strict.Kernel.Contract.Requires, func(kept kernel.Clause) bool { return kept.Body == c.Body })
			})
		}
		l.defaults = &found
	}
	return *l.defaults
}

func isOnShape(c kernel.Clause) bool {
	only := c.Span == kernel.Span{} && c.Body != nil
	if only {
		c.Body.Walk(func(part *term.Term) { only = only && (part.Kind != term.KindInput || part.Index < kernel.FirstInput) })
	}
	return only
}

func (l *lifting) canLift(ctx context.Context, d site.Demand) bool {
	return len(d.Apart) > 0 || isOnShape(d.Clause) && slices.ContainsFunc(l.shapeDefaults(ctx), func(c kernel.Clause) bool { return c.Body == d.Clause.Body })
}

// isProved reports whether the kernel itself is, so that a fault without an assumption is that assumption's.
func (l *lifting) isProved(ctx context.Context) bool {
	if j := l.job; !slices.ContainsFunc(kernel.Properties, func(p kernel.Property) bool { return !slices.Contains(j.properties, p.String()) }) {
		return !slices.ContainsFunc(j.report.Properties, func(p Property) bool { return p.Verdict != judge.Proved && p.Name != judge.PTX })
	}
	return l.without(ctx, nil).report.Verdict == judge.Proved
}

// without has every property of a plain run that depends on the contract.
func (l *lifting) without(ctx context.Context, lifted []site.Demand) *job {
	j, key := l.job, quoted(lifted)
	clauses, liftsShape := j.entry.Contract, false
	for _, d := range lifted {
		if liftsShape = liftsShape || len(d.Apart) == 0; len(d.Apart) > 0 {
			clauses, key = contract.Merge(clauses, overlapping(d, lifted)), fmt.Sprint(key, d.AreWhole)
		}
	}
	if l.variants[key] != nil {
		return l.variants[key]
	}
	side := j.variant(j.entry.under(clauses, liftsShape || j.isStrict), fmt.Sprint(j.module, "_lifted", len(l.variants)+1))
	if l.variants[key] = side; !side.lower(ctx) {
		return side
	}
	for _, c := range l.shapeDefaults(ctx) {
		if liftsShape && !slices.ContainsFunc(lifted, func(d site.Demand) bool { return d.Clause.Body == c.Body }) {
			side.lowered.Kernel.Contract.Requires = append(side.lowered.Kernel.Contract.Requires, c)
		}
	}
	side.proofs = byhand.Sources{} // they are about the kernel's own contract
	if side.settle(ctx, l.tools); side.report.Verdict == judge.Proved && len(lifted) > 0 {
		j.report.Module.Lifted = append(j.report.Module.Lifted, side.report.Module)
	}
	return side
}

// overlapping lets two buffers overlap. Whole allocations can do so only by being the same.
func overlapping(d site.Demand, all []site.Demand) *contract.Contract {
	alias := &contract.Contract{MayAlias: []contract.Alias{{First: d.Apart[0], Second: d.Apart[1]}}}
	if slices.ContainsFunc(all, func(other site.Demand) bool { return slices.Equal(other.Apart, d.Apart) && !other.AreWhole }) {
		return alias
	}
	same, _ := contract.Requiring(fmt.Sprintf("%[1]s == %[2]s || disjoint(%[1]s, %[2]s)", d.Apart[0], d.Apart[1])) // without it, more is allowed
	return contract.Merge(alias, same)
}
