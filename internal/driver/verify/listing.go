package verify

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// optionalProperty is a property that a plain run lists only for some kernels: those to which it applies,
// and those of which it is refuted. If --property asks for it, every kernel lists it.
type optionalProperty struct {
	name string
	// judge runs once the other properties are in the report, and also if those come from the cache.
	// It is not called for a kernel that is in error, or that could not be lowered.
	judge func(j *job, ctx context.Context, t *tools) (verdict Property, applies bool)
	// applies takes the place of judge if the lowered kernel decides it. The property then joins those
	// that the search settles. It must hold wherever it does not apply.
	applies func(*job) bool
}

// optionalProperties are in the order of propertyNames.
func optionalProperties() []optionalProperty {
	return []optionalProperty{
		{name: judge.Resources, applies: (*job).usesResources},
		{name: judge.PTX, judge: (*job).judgePTX},
		{name: judge.Launch, judge: (*job).judgeLaunch},
	}
}

func isOptional(name string) bool {
	return slices.ContainsFunc(optionalProperties(), func(o optionalProperty) bool { return o.name == name })
}

// chooseProperties sorts the properties that a run wants into those that are sure to be listed, and the rest.
func (j *job) chooseProperties(options Options, clauses *contract.Contract) {
	for _, name := range propertyNames {
		switch {
		case name == judge.PTX && j.entry.code != nil: // it compares the PTX with a source
		case !options.wants(name), name == judge.Ensures && len(clauses.Ensures) == 0:
		case name == judge.Termination && clauses.NonTermination && !slices.Contains(options.Properties, name):
		case isOptional(name) && !options.asksFor(name), name == judge.Launch && !slices.Contains(options.Properties, name):
			j.ifApplicable = append(j.ifApplicable, name)
		default:
			j.properties = append(j.properties, name)
		}
	}
}

func (j *job) judges(name string) bool {
	return slices.Contains(j.properties, name) || slices.Contains(j.ifApplicable, name)
}

// ofMIR names the properties to report on that the search settles, and the cache keeps.
func (j *job) ofMIR() []string {
	return slices.DeleteFunc(slices.Clone(j.properties), func(name string) bool {
		return slices.ContainsFunc(optionalProperties(), func(o optionalProperty) bool { return o.name == name && o.judge != nil })
	})
}

// listApplicable comes before the search.
func (j *job) listApplicable() {
	for _, o := range optionalProperties() {
		if o.applies != nil && slices.Contains(j.ifApplicable, o.name) && o.applies(j) {
			j.properties = append(j.properties, o.name)
		}
	}
}

func (j *job) judgeOptional(ctx context.Context, t *tools) {
	for _, o := range optionalProperties() {
		if j.report.Error != nil || !j.judges(o.name) {
			continue
		}
		if o.judge == nil {
			if !slices.Contains(j.properties, o.name) {
				j.report.unlisted = append(j.report.unlisted, o.name)
			}
			continue
		}
		switch verdict, applies := o.judge(j, ctx, t); {
		case applies || verdict.Verdict == judge.Refuted || slices.Contains(j.properties, o.name):
			j.report.conclude(append(j.report.Properties, verdict))
		case len(verdict.Findings) == 0:
			j.report.unlisted = append(j.report.unlisted, o.name)
		}
	}
}
