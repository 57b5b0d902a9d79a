package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/vacuity"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/timing"
)

// vacuityPart is how much of the time left the check may take from Coq.
const vacuityPart = 0.3

// isVacuous rejects a contract under which a proof would be about nothing, and warns of one that
// leaves a part out. A fault is reported in any case, so it looks only where none was found.
func (j *job) isVacuous(ctx context.Context, found material) bool {
	if found.launch == nil || len(found.refutations) > 0 || found.results.wrong != nil || found.progress.hang != nil {
		return false
	}
	defer timing.Start("search")()
	k := *j.lowered.Kernel
	if !slices.Contains(j.properties, judge.Ensures) {
		k.Contract.Ensures = nil
	}
	r, err := stage(ctx, j.clock, j.clock.partWay(vacuityPart), func(ctx context.Context) (vacuity.Report, error) {
		r := vacuity.Check(ctx, &k)
		if r.IsError() {
			return r, nil // only the blame may be too wide
		}
		return r, ctx.Err()
	})
	switch {
	case err != nil:
		j.report.Warnings = append(j.report.Warnings, j.failure("looking for code that the contract rules out in", err))
	case r.StoresNothing:
		j.reject(j.deadAccesses(r, "the contract of `%s` lets no launch reach a store, so a proof would say nothing"))
	case r.Empty != nil:
		j.reject(j.emptyRange(r))
	case len(r.Dead) > 0:
		j.report.Warnings = append(j.report.Warnings, j.deadAccesses(r, "the contract of `%s` lets no launch reach some accesses, so they are not checked"))
	}
	for _, clause := range r.Cut {
		j.report.Warnings = append(j.report.Warnings, Finding{
			Message:   fmt.Sprintf("the hardware's limits keep every launch of `%s` below the bound in `%s`", j.entry.Name, clause.Text),
			Locations: j.orHeader(j.sources.locate(clause.Span, "")),
			Help:      "the verdict covers only launches that can run: a block has at most 1,024 threads, and a grid 65,535 blocks along y and z",
		})
	}
	return j.report.Error != nil
}

func (j *job) deadAccesses(r vacuity.Report, headline string) Finding {
	f := j.blaming(r.DeadBecause)
	f.Message, f.Help = fmt.Sprintf(headline, j.entry.Name), "check that the contract allows every launch that you make"
	for _, access := range r.Dead {
		f.Locations = lists.AppendNew(f.Locations, j.sources.locate(access.Span, "never reached")...)
	}
	f.Locations = j.orHeader(f.Locations)
	return f
}

func (j *job) emptyRange(r vacuity.Report) Finding {
	f := j.blaming(r.EmptyBecause)
	f.Message = fmt.Sprintf("a range in `ensures %s` is empty in every launch of `%s`, so a proof would say nothing", r.Empty.Text, j.entry.Name)
	f.Locations = j.orHeader(append(f.Locations, j.sources.locate(r.Empty.Span, "always empty")...))
	f.Help = "check its bounds and the preconditions on them; `LO..HI` leaves out `HI`"
	return f
}

// blaming starts a finding at the clauses that cause it.
func (j *job) blaming(clauses []kernel.Clause) Finding {
	var f Finding
	var texts []string
	for _, clause := range clauses {
		f.Locations = lists.AppendNew(f.Locations, j.sources.locate(clause.Span, "")...)
		texts = lists.AppendNew(texts, "`"+clause.Text+"`")
	}
	if len(texts) > 0 {
		f.Notes = []string{"this follows from " + strings.Join(texts, " and ")}
	}
	return f
}
