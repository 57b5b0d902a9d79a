package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/sites"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/host"
	"github.com/cuq-verifier/cuq/internal/trusted/host/site"
	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// mostBreachesTried bounds the demands of one site against which inputs are sought.
const mostBreachesTried = 24

// siteJob is the work on one launch site of a kernel. It has as much time as a kernel.
type siteJob struct {
	*lifting
	program *program
	at      []Location
	module  string
	passes  []func() []host.Visit
	clock   clock
}

// trial is a site's visits, held to one contract.
type trial struct {
	cases  []*site.Case
	proofs []*sites.Proof
	// obstacle is why some visit has no case.
	obstacle error
	open     []openDemand
	breaches []*sites.Breach
}

type openDemand struct {
	visit *site.Case
	index int
}

func (o openDemand) demand() site.Demand { return o.visit.Demands[o.index] }

func (j *job) meet(v host.Visit, k *kernel.Kernel) (*site.Case, error) {
	if j.entry.code != nil { // PTX has other names for the parameters
		named := *k
		named.Footprint, k = j.sourceFootprint(), &named
	}
	return site.Meet(v, k, j.sources.crate.Dialect == rustc.RustCUDA)
}

func (s *siteJob) isOfAnotherKernel() bool {
	return !slices.ContainsFunc(s.passes[0](), func(v host.Visit) bool {
		c, err := s.job.meet(v, s.job.lowered.Kernel)
		return v.Kernel != "" || err != nil || len(c.Demands) == 0 || !c.Demands[0].IsMismatch
	})
}

func (s *siteJob) newTrial(visits []host.Visit, k *kernel.Kernel) *trial {
	t := &trial{}
	for _, v := range visits {
		switch c, err := s.job.meet(v, k); {
		case err != nil:
			t.obstacle = err
		case v.Kernel == "":
			t.obstacle = errors.New("cuq cannot tell which kernel it launches")
		default:
			t.cases, t.proofs = append(t.cases, c), append(t.proofs, sites.Start(c.Covering()))
		}
	}
	return t
}

// advance reports whether every demand is proved.
func (t *trial) advance(ctx context.Context, effort arith.Effort) bool {
	t.open = nil
	for i, proof := range t.proofs {
		for _, index := range proof.Advance(ctx, effort) {
			t.open = append(t.open, openDemand{t.cases[i], index})
		}
	}
	return len(t.open) == 0 && t.obstacle == nil
}

// search ends with a proof, with a breach of what cannot be lifted, or with neither.
func (s *siteJob) search(ctx context.Context, k *kernel.Kernel) (t *trial) {
	for _, pass := range s.passes {
		if t = s.newTrial(pass(), k); t.advance(ctx, arith.Normal) {
			return t
		}
	}
	for _, o := range t.open[:min(len(t.open), mostBreachesTried)] {
		if breach := sites.Find(ctx, o.visit, o.index, s.tools.search.Solver); breach != nil {
			if t.breaches = append(t.breaches, breach); !s.canLift(ctx, o.demand()) {
				t.breaches = []*sites.Breach{breach}
				return t
			}
		}
	}
	if len(t.breaches) == 0 && t.obstacle == nil {
		t.advance(ctx, arith.Full)
	}
	return t
}

// decide says why, if the verdict is unknown. Where the site may break only default assumptions, it
// is held to the kernel without them.
func (s *siteJob) decide(ctx context.Context) (outcome Property, why string) {
	k, lifted := s.job.lowered.Kernel, []site.Demand(nil)
	for {
		s.clock = startClock(s.job.clock.limit)
		t, err := stage(ctx, s.clock, searchShare, func(ctx context.Context) (*trial, error) { return s.search(ctx, k), nil })
		if err != nil {
			return Property{}, s.failed(err)
		} else if len(t.open) == 0 && t.obstacle == nil {
			outcome, why = s.check(ctx, judge.SiteProof{Module: s.module, Visits: t.cases, Steps: sites.Steps(t.proofs)})
			if len(lifted) > 0 && why == "" {
				outcome.Notes = []string{"a launch can break " + quoted(lifted) + ", and the kernel is proved without that"}
			}
			return outcome, why
		}
		var broken []site.Demand
		for _, breach := range t.breaches {
			broken = append(broken, breach.Visit.Demands[breach.Demand])
		}
		if len(broken) > 0 && !s.canLift(ctx, broken[0]) {
			return s.refute(ctx, t.breaches[0], nil)
		}
		if stuck := slices.IndexFunc(t.open, func(o openDemand) bool { return !s.canLift(ctx, o.demand()) }); len(broken) == 0 && t.obstacle != nil {
			return Property{}, t.obstacle.Error()
		} else if len(broken) == 0 && stuck >= 0 {
			return Property{}, whyOpen(t.open[stuck])
		}
		for _, o := range t.open {
			if len(t.breaches) == 0 {
				broken = append(broken, o.demand())
			}
		}
		before := quoted(lifted)
		if lifted = append(lifted, broken...); quoted(lifted) == before {
			return Property{}, whyOpen(t.open[0])
		}
		switch variant := s.without(ctx, lifted); {
		case variant.report.Verdict == judge.Proved:
			k = variant.lowered.Kernel
		case variant.report.Verdict == judge.Refuted && len(t.breaches) > 0 && s.isProved(ctx):
			return s.refute(ctx, s.likeliest(t.breaches), variant.report)
		default:
			s.job.troubled = s.job.troubled || !variant.isFinal()
			return Property{}, "it may break " + quoted(lifted) + ", without which the kernel is " + variant.report.Outcome()
		}
	}
}

func quoted(demands []site.Demand) string {
	var texts []string
	for _, d := range demands {
		texts = lists.AppendNew(texts, "`"+d.Clause.Text+"`")
	}
	return strings.Join(texts, " and ")
}

// likeliest passes over the overlap of buffers that are only read.
func (s *siteJob) likeliest(breaches []*sites.Breach) *sites.Breach {
	return breaches[max(0, slices.IndexFunc(breaches, func(b *sites.Breach) bool {
		apart := b.Visit.Demands[b.Demand].Apart
		return len(apart) == 0 || slices.ContainsFunc(s.job.report.Buffers, func(use Buffer) bool { return !use.NeverWritten && slices.Contains(apart, use.Name) })
	}))]
}

func whyOpen(o openDemand) string {
	why := "cuq could not show `" + o.demand().Clause.Text + "`"
	if o.demand().IsMismatch {
		why = o.demand().Clause.Text
	}
	for _, index := range term.All(append([]*term.Term{term.Less(o.demand().Condition, term.One)}, o.visit.Facts...)...).Vars() {
		if symbol := o.visit.World.Symbols[index-1]; symbol.Source == store.Unknown {
			return why + ", which depends on " + symbol.Name
		}
	}
	return why
}

func (s *siteJob) failed(err error) string {
	f := s.job.failure("checking a launch of", err)
	if f.Help != s.job.timeoutHint() {
		s.job.report.Warnings = append(s.job.report.Warnings, f)
	}
	return f.Message
}

func (s *siteJob) check(ctx context.Context, c judge.Case) (outcome Property, why string) {
	afresh := &job{coq: s.job.coq, clock: startClock(s.clock.limit)}
	decision, err := afresh.decide(ctx, wholeShare, func(ctx context.Context) (judge.Decision, error) {
		return judge.Decide(ctx, s.tools.stored.caching(s.job.coq), c)
	})
	if err != nil {
		return Property{}, s.failed(err)
	}
	outcome = ruled(judge.Launch, decision)
	module := &s.job.report.Module
	module.Sites = append(module.Sites, &bundle.Site{
		Module: s.module, File: s.at[0].Path, Line: s.at[0].Line, Site: emit.Site{Refuted: outcome.Verdict == judge.Refuted}, Text: decision.Text,
	})
	return outcome, ""
}

// refute takes the report on the kernel without the assumption that is broken, if it is one.
func (s *siteJob) refute(ctx context.Context, b *sites.Breach, without *Kernel) (outcome Property, why string) {
	if outcome, why = s.check(ctx, judge.SiteBreach{Module: s.module, Visit: b.Visit, Demand: b.Demand, Values: b.Evidence()}); why != "" {
		return outcome, why
	}
	d, name := b.Visit.Demands[b.Demand], s.job.entry.Name
	f := Finding{Locations: slices.Concat(s.at, s.job.sources.locate(d.Clause.Span, "required here")), Notes: describeBreach(b)}
	switch {
	case d.IsMismatch:
		f.Message, f.Locations = fmt.Sprintf("a launch of `%s` does not fit its parameters: %s", name, d.Clause.Text), slices.Concat(s.at, s.job.header())
	case d.Clause.Span == kernel.Span{}:
		f.Message = fmt.Sprintf("a launch of `%s` breaks the assumption `%s`", name, d.Clause.Text)
	default:
		f.Message = fmt.Sprintf("a launch of `%s` breaks `%s`", name, d.Clause.Text)
	}
	if without != nil {
		fault := slices.IndexFunc(without.Properties, func(p Property) bool { return p.Verdict == judge.Refuted })
		f.Notes = append(f.Notes, "without that assumption, "+without.Properties[fault].Findings[0].Message)
	}
	outcome.Findings = []Finding{f}
	return outcome, ""
}

func describeBreach(b *sites.Breach) []string {
	var inputs []string
	for _, input := range b.Inputs() {
		inputs = append(inputs, fmt.Sprint(input.Name, " = ", input.Value))
	}
	call := fmt.Sprintf("`%s` makes that launch", b.Visit.Entry)
	if len(inputs) > 0 {
		call += " with " + strings.Join(inputs, ", ")
	}
	show := func(t *term.Term) string {
		if value := b.Value(t); value != nil {
			return value.String()
		}
		return "?"
	}
	sizes := func(first int) string {
		return fmt.Sprintf("(%s, %s, %s)", show(b.Visit.Shape[first-1]), show(b.Visit.Shape[first]), show(b.Visit.Shape[first+1]))
	}
	launch := []string{"grid " + sizes(kernel.GridDimX), "block " + sizes(kernel.BlockDimX)}
	if shared := show(b.Visit.Shape[kernel.DynamicShared-1]); shared != "0" {
		launch = append(launch, "dynamic_shared = "+shared)
	}
	for _, v := range b.Visit.Values {
		if value := b.Value(v.Term); value != nil {
			launch = append(launch, fmt.Sprint(v.Name, " = ", value))
		}
	}
	return []string{call, "the kernel gets " + strings.Join(launch, ", ")}
}
