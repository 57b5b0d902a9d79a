package verify

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Standing says how a verdict compares with the one that cuq.toml expects.
type Standing string

// The standings. Only Changed fails the gate.
const (
	Met Standing = "met"
	// Stale says that a verdict improves on the entry, and nothing else differs.
	Stale   Standing = "stale"
	Changed Standing = "changed"
)

// Expectation is a kernel's entry in cuq.toml. It changes the exit status, and never a verdict.
type Expectation struct {
	// Verdict is the kernel's. It is the worst of Properties, if the entry lists them.
	Verdict judge.Verdict `json:"verdict"`
	// Properties, if there are any, expects every other property to be proved.
	Properties map[string]judge.Verdict `json:"properties,omitempty"`
	Reason     string                   `json:"reason"`
	Location   Location                 `json:"location"`
	Standing   Standing                 `json:"standing"`
}

// String is what is expected: "refuted", or "memory unknown, race refuted".
func (e *Expectation) String() string {
	if len(e.Properties) == 0 {
		return e.Verdict.String()
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(e.Properties)) {
		parts = append(parts, fmt.Sprint(name, " ", e.Properties[name]))
	}
	return strings.Join(parts, ", ")
}

// improves reports whether a better cuq could make v of an expected verdict, with no sign of a
// fault. A refutation is news that the gate must pass on.
func improves(v, expected judge.Verdict) bool {
	return v == judge.Proved && expected != judge.Proved || v == judge.Unknown && expected == judge.Unsupported
}

// of is the verdict that an entry with a table expects of a property. Termination follows `barrier`, on which its proof rests.
func (e *Expectation) of(property string) judge.Verdict {
	if verdict, listed := e.Properties[property]; listed {
		return verdict
	}
	if property == judge.Termination {
		return e.of(kernel.Barrier.String())
	}
	return judge.Proved
}

// accepts reports whether an entry with a table allows for a verdict. Where it expects a barrier fault and
// is silent on termination, that may have been shown to hang or not.
func (e *Expectation) accepts(p Property) bool {
	_, listed := e.Properties[p.Name]
	expected := e.of(p.Name)
	return p.Verdict == expected || improves(p.Verdict, expected) || !listed && expected == judge.Refuted && p.Verdict == judge.Unknown
}

// Excuses reports whether cuq.toml accepts this property's verdict, which is not proved.
func (k *Kernel) Excuses(p Property) bool {
	switch e := k.Expected; {
	case e == nil || k.Error != nil || p.Verdict == judge.Proved:
		return false
	case len(e.Properties) > 0:
		return e.accepts(p)
	default:
		return e.Standing == Met || e.Standing == Stale
	}
}

// Gate is the worst verdict among the kernel's properties that cuq.toml does not expect.
func (k *Kernel) Gate() judge.Verdict {
	if k.Expected == nil || k.Error != nil {
		return k.Verdict
	}
	worst := judge.Proved
	for _, p := range k.Properties {
		if !k.Excuses(p) {
			worst = max(worst, p.Verdict)
		}
	}
	return worst
}

// Gate is the worst of the kernels' gates. It decides the exit status.
func (r *Result) Gate() judge.Verdict {
	worst := judge.Proved
	for _, k := range r.Kernels {
		worst = max(worst, k.Gate())
	}
	return worst
}

// compare sets the standing of a kernel's entry. If the run was partial, a property that it left
// out may be the one that an entry for the whole kernel is about.
func (k *Kernel) compare(partial bool) {
	e := k.Expected
	if e == nil {
		return
	}
	improved := slices.ContainsFunc(k.Properties, func(p Property) bool { return improves(p.Verdict, e.of(p.Name)) }) ||
		slices.ContainsFunc(k.unlisted, func(name string) bool { return e.of(name) != judge.Proved })
	switch whole := len(e.Properties) == 0; {
	case k.Error != nil, !whole && k.Gate() != judge.Proved:
		e.Standing = Changed
	case improved:
		e.Standing = Stale
	case !whole, k.Verdict == e.Verdict, partial && k.Verdict < e.Verdict:
		e.Standing = Met
	case improves(k.Verdict, e.Verdict):
		e.Standing = Stale
	default:
		e.Standing = Changed
	}
}

// attachExpectations gives the jobs of one crate their entries. The lowering has already reported
// any mistake in the file, and any entry that names no kernel.
func attachExpectations(files *sources, config *contract.Config, jobs []*job) (err error) {
	names := namesOf(jobs)
	for _, entry := range config.Entries {
		matches := entry.Matches(names)
		if entry.Expect == nil || len(matches) > 1 && !entry.IsGlob() {
			continue
		}
		at := files.locate(entry.Expect.Span, "")
		for _, name := range matches {
			k := jobs[slices.Index(names, name)].report
			if k.Expected != nil {
				return placed{Finding{Message: fmt.Sprintf("`%s` already has an `expect`", k.Name), Locations: at}}
			}
			if k.Expected, err = expectation(entry.Expect, at[0]); err != nil {
				return placed{Finding{Message: err.Error(), Locations: at}}
			}
		}
	}
	return nil
}

func expectation(written *contract.Expect, at Location) (*Expectation, error) {
	e := &Expectation{Verdict: judge.Proved, Reason: written.Reason, Location: at, Properties: map[string]judge.Verdict{}}
	if written.Properties == nil {
		return e, e.Verdict.UnmarshalText([]byte(written.Verdict))
	}
	for _, name := range slices.Sorted(maps.Keys(written.Properties)) {
		if !slices.Contains(propertyNames, name) {
			return nil, fmt.Errorf("%q is none of the properties %s", name, strings.Join(propertyNames, ", "))
		}
		var verdict judge.Verdict
		if err := verdict.UnmarshalText([]byte(written.Properties[name])); err != nil {
			return nil, err
		}
		e.Properties[name], e.Verdict = verdict, max(e.Verdict, verdict)
	}
	return e, nil
}
