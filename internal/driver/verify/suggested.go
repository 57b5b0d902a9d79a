package verify

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/byhand"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// suggestShare is the part of a kernel's time in which a plain run seeks the contract that it lacks.
const suggestShare = 0.25

// Suggested is a contract for a kernel that has none, and is refuted. It changes no verdict.
type Suggested struct {
	Requires        []string `json:"requires"`
	SharedRefWrites bool     `json:"shared_ref_writes,omitempty"`
	// Cautions say why it may hide a fault.
	Cautions []string `json:"cautions,omitempty"`
	// Excuses names the refuted properties that Coq has proved under it, and Verdict is the kernel's under it.
	Excuses []string      `json:"excuses"`
	Verdict judge.Verdict `json:"verdict"`
}

// Suggester fills in the clauses and the cautions.
type Suggester func(context.Context, Amendable) Suggested

// suggest tells the faults that only the lack of a contract causes from the others.
func (j *job) suggest(ctx context.Context, t *tools, options Options) {
	stated := contract.Merge(j.entry.Contract)
	isRefuted := func(p Property) bool { return p.Verdict == judge.Refuted && slices.Contains(j.ofMIR(), p.Name) }
	if options.Suggest == nil || len(stated.Requires) > 0 || j.report.Expected != nil || !slices.ContainsFunc(j.report.Properties, isRefuted) {
		return
	}
	s := j.inferred(ctx, t, options)
	more, err := contract.Requiring(s.Requires...)
	if err != nil || len(s.Requires) == 0 && !s.SharedRefWrites {
		return
	}
	more.SharedRefWrites = s.SharedRefWrites
	side := j.variant(j.entry.under(contract.Merge(stated, more), j.isStrict), j.module+"_suggested")
	if !side.lower(ctx) {
		return
	}
	side.proofs = byhand.Sources{}
	side.settle(ctx, t)
	s.Verdict, j.troubled = side.report.Verdict, j.troubled || !side.isFinal()
	for _, p := range j.report.Properties {
		under := verdictOf(side.report, p)
		if s.Verdict = max(s.Verdict, under); under == judge.Proved && isRefuted(p) {
			s.Excuses = append(s.Excuses, p.Name)
		}
	}
	if len(s.Excuses) > 0 {
		j.report.Suggested = &s
	}
}

// verdictOf is that of a property in another report, or its own if that does not list it.
func verdictOf(k *Kernel, p Property) judge.Verdict {
	if i := slices.IndexFunc(k.Properties, func(other Property) bool { return other.Name == p.Name }); i >= 0 {
		return k.Properties[i].Verdict
	}
	return p.Verdict
}

// inferred keeps the clauses between runs, unless the host's launches have a say in them.
func (j *job) inferred(ctx context.Context, t *tools, options Options) (s Suggested) {
	key := ""
	if digest, _, digested := takeFingerprint(j.sources, "suggestion", j.lowered); digested && t.stored != nil && len(j.report.LaunchSites) == 0 {
		key = cache.Key(t.stored.setting, digest)
		if text, found := t.stored.records.Get(key); found && json.Unmarshal(text, &s) == nil {
			return s
		}
	}
	k := j.amendable(ctx, t, options.Strict)
	clock := startClock(j.clock.limit)
	s, err := stage(ctx, clock, suggestShare, func(ctx context.Context) (Suggested, error) { return options.Suggest(ctx, k), nil })
	if text, _ := json.Marshal(s); key != "" && err == nil && !clock.wasLate() { // it is plain data
		_ = t.stored.records.Put(key, text) // a full or read-only cache costs only time
	}
	return s
}

// variant is the work on the same kernel under another contract, with the properties that depend on that.
func (j *job) variant(entry subject, module string) *job {
	side := newJob(entry, j.sources, Options{})
	side.ifApplicable = slices.DeleteFunc(side.ifApplicable, func(name string) bool { return name == judge.Launch || name == judge.PTX })
	side.module, side.coq, side.clock = module, j.coq, startClock(j.clock.limit)
	return side
}
