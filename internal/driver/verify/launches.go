package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cuq-verifier/cuq/internal/trusted/host"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

const guardHelp = "check it in the host before the launch, or at run time with `cuq guard`"

// LaunchSite is the verdict on one place at which the host launches a kernel. File and Path are as in a [Location].
type LaunchSite struct {
	File    string        `json:"file"`
	Line    int           `json:"line"`
	Verdict judge.Verdict `json:"verdict"`
	Path    string        `json:"path"`
	// Theorem is what coqc accepted, and Why says what is missing if there is none.
	Theorem string `json:"theorem,omitempty"`
	Why     string `json:"why,omitempty"`
}

func (j *job) launchFrom(ctx context.Context, h *hosts) {
	source := newSubject(j.entry.source, false)
	j.hosts, j.sourceFootprint = h, sync.OnceValue(func() kernel.Footprint {
		lowered, err := stage(ctx, startClock(j.clock.limit), wholeShare, source.lower)
		if err != nil {
			return kernel.Footprint{}
		}
		return lowered.Kernel.Footprint
	})
}

// judgeLaunch holds each site that may launch the kernel to its contract.
func (j *job) judgeLaunch(ctx context.Context, t *tools) (verdict Property, applies bool) {
	var outcomes []Property
	if j.hosts != nil && !j.lacksClause() {
		outcomes = j.judgeSites(ctx, t)
	}
	if len(outcomes) == 0 {
		verdict = Property{Name: judge.Launch}
		if slices.Contains(j.properties, judge.Launch) {
			verdict.Findings = []Finding{{
				Message: fmt.Sprintf("found no launch of `%s`", j.entry.Name), Locations: j.header(),
				Help: "cuq reads the libraries and binaries of the workspace that use cudarc, cust or cuda-oxide",
			}}
		}
		return verdict, false
	}
	verdict = Property{Name: judge.Launch, Verdict: slices.MaxFunc(outcomes, func(a, b Property) int { return cmp.Compare(a.Verdict, b.Verdict) }).Verdict}
	var theorems []string
	for _, outcome := range outcomes {
		if outcome.Verdict == verdict.Verdict {
			theorems = append(theorems, outcome.Theorem)
			verdict.Findings, verdict.Notes = append(verdict.Findings, outcome.Findings...), lists.AppendNew(verdict.Notes, outcome.Notes...)
		}
	}
	if verdict.Verdict != judge.Unknown {
		verdict.Theorem = strings.Join(theorems, ", ")
	}
	return verdict, verdict.Verdict != judge.Unknown || j.insistsOnLaunch
}

// judgeSites also lists the sites in the report, and what is assumed of those that stay open.
func (j *job) judgeSites(ctx context.Context, t *tools) (outcomes []Property) {
	lifting := &lifting{job: j, tools: t, variants: map[string]*job{}}
	for _, p := range j.hosts.programs {
		for _, at := range p.Sites {
			s := &siteJob{lifting: lifting, program: p, at: p.sources.locate(p.spanOf(at), ""), module: fmt.Sprint(j.module, "_site", len(outcomes)+1)}
			if s.passes = j.passes(ctx, p, at); len(s.passes) == 0 {
				continue
			}
			if s.isOfAnotherKernel() {
				j.assume("the launch at %s:%d is of another kernel, since its arguments do not fit", s.at[0].File, s.at[0].Line)
				continue
			}
			outcome, why := s.decide(ctx)
			j.troubled = j.troubled || why != "" && s.clock.wasLate()
			outcomes = append(outcomes, j.listSite(s.at, outcome, why))
		}
	}
	for _, l := range j.hosts.unbuilt {
		if isAmong(j.entry.source, l.kernels) {
			outcomes = append(outcomes, j.listSite(j.sources.locate(l.at, ""), Property{}, "it is not in the build that cuq reads"))
		}
	}
	for _, h := range j.hosts.unread {
		j.troubled = j.troubled || !h.isFinal
		j.assume("the launches in the package `%s` meet the contract, though %s", h.name, h.why)
		outcomes = append(outcomes, Property{Findings: []Finding{{
			Message: fmt.Sprintf("could not read the launches of `%s` in the package `%s`: %s", j.entry.Name, h.name, h.why), Locations: j.header(),
		}}})
	}
	return outcomes
}

func (j *job) listSite(at []Location, outcome Property, why string) Property {
	switch where := fmt.Sprintf("%s:%d", at[0].File, at[0].Line); outcome.Verdict {
	case judge.Proved:
		outcome.Notes = slices.Insert(outcome.Notes, 0, "launched at "+where)
	case judge.Refuted:
	default:
		j.assume("the launch at %s meets the contract, though %s", where, why)
		outcome.Findings = []Finding{{Message: fmt.Sprintf("could not check this launch of `%s`: %s", j.entry.Name, why), Locations: at, Help: guardHelp}}
	}
	j.report.LaunchSites = append(j.report.LaunchSites, LaunchSite{at[0].File, at[0].Line, outcome.Verdict, at[0].Path, outcome.Theorem, why})
	return outcome
}

func (j *job) assume(format string, args ...any) {
	j.report.Assumptions = lists.AppendNew(j.report.Assumptions, fmt.Sprintf(format, args...))
}

// passes gives the ways to list the visits of a site that may launch the kernel. Each covers them all.
func (j *job) passes(ctx context.Context, p *program, at *host.Site) []func() []host.Visit {
	unrolled := func() []host.Visit { return j.hosts.visitsOf(ctx, j.entry.source, p, at, p.unrolled()) }
	switch rolled := j.hosts.visitsOf(ctx, j.entry.source, p, at, p.rolled); {
	case len(rolled) == 0:
		return nil
	case !p.HasLoops:
		return []func() []host.Visit{func() []host.Visit { return rolled }}
	case !slices.ContainsFunc(rolled, func(v host.Visit) bool { return v.Kernel == "" }):
		return []func() []host.Visit{func() []host.Visit { return rolled }, unrolled}
	case len(unrolled()) == 0: // a loop goes through the names of other kernels
		return nil
	}
	return []func() []host.Visit{unrolled}
}
