package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

const (
	bugHint = "this is a bug in cuq; please report it with the kernel"
	// longestQuote is how many lines of a tool's message or a stack a finding shows.
	longestQuote = 12
)

func contractMistake(files *sources, mistake *contract.Error) Finding {
	return Finding{Message: mistake.Message, Locations: files.locate(mistake.Span, "")}
}

func (j *job) contradiction(unsatisfiable *refute.Unsatisfiable) Finding {
	f := Finding{
		Message: fmt.Sprintf("`%s`: %s", j.entry.Name, unsatisfiable),
		Help:    "weaken the contract; a block has at most 1,024 threads, and each size of a launch is at least 1",
	}
	for _, clause := range unsatisfiable.Clauses {
		for _, at := range j.sources.locate(clause.Span, "") {
			if !slices.Contains(f.Locations, at) {
				f.Locations = append(f.Locations, at)
			}
		}
	}
	f.Locations = j.orHeader(f.Locations)
	return f
}

func (j *job) orHeader(locations []Location) []Location {
	if len(locations) == 0 {
		return j.header()
	}
	return locations
}

func (j *job) unsupported(construct *kernel.Unsupported) Finding {
	return Finding{
		Message:   fmt.Sprintf("`%s` cannot be verified: %s is not supported", j.entry.Name, construct.What),
		Locations: j.orHeader(j.sources.locate(construct.Span, "")),
	}
}

func (j *job) unbuilt(clause contract.NotBuilt) Finding {
	f := Finding{
		Message:   fmt.Sprintf("cannot check `%s %s` for `%s`: %s", clause.Keyword, clause.Text, j.entry.Name, clause.Reason),
		Locations: j.orHeader(j.sources.locate(clause.Span, "")),
	}
	if clause.Keyword == "requires" {
		f.Help = "reword or remove the clause; while a precondition is left out, only proofs that do without it stand"
	}
	return f
}

func (j *job) allUnbuilt(clauses []contract.NotBuilt) []Finding {
	findings := make([]Finding, len(clauses))
	for i, clause := range clauses {
		findings[i] = j.unbuilt(clause)
	}
	return findings
}

func (j *job) noLaunch(err error) Finding {
	if !errors.Is(err, refute.ErrNoLaunch) {
		return j.failure("searching for a launch of", err)
	}
	return Finding{
		Message:   fmt.Sprintf("found no launch that satisfies the contract of `%s`", j.entry.Name),
		Locations: j.header(),
		Notes:     []string{"a contract that no launch satisfies makes every property true, so a proof needs one such launch"},
		Help:      "check that the `requires` clauses can all hold, or simplify them; `cuq doctor` says whether z3 is there to help",
	}
}

func (j *job) obligation(open prove.Obligation, late bool) Finding {
	f := Finding{Message: fmt.Sprintf("in `%s`, could not rule out that %s", j.entry.Name, open.What), Goal: open.Goal, Help: open.Help}
	for _, span := range slices.Compact(slices.Clone(open.Spans)) {
		f.Locations = lists.AppendNew(f.Locations, j.sources.locate(span, "")...)
	}
	f.Locations = j.orHeader(lists.AppendNew(f.Locations, j.callsTo(open.Spans...)...))
	if late {
		f.Notes = []string{"the search for a proof ran out of time; " + j.timeoutHint()}
	} else if open.Limit != "" {
		f.Notes = []string{open.Limit}
	}
	return f
}

// callsTo lists the calls through which the kernel reaches some places in its helpers.
func (j *job) callsTo(spans ...kernel.Span) (calls []Location) {
	for _, span := range spans {
		for call := span.Call; call != nil; call = call.Call {
			calls = lists.AppendNew(calls, j.sources.locate(*call, "in this call")...)
		}
	}
	return calls
}

func (j *job) whyOpen(p kernel.Property) []Finding {
	if len(j.open[p]) > 0 {
		return j.open[p]
	}
	return []Finding{{Message: fmt.Sprintf("found neither a proof nor a fault for `%s`", j.entry.Name), Locations: j.header()}}
}

func (j *job) failedHint(hint kernel.Invariant) Finding {
	if hint.IsRank {
		return Finding{
			Message:   fmt.Sprintf("found no proof of this `decreases` in `%s`, so it is not used", j.entry.Name),
			Locations: j.orHeader(j.sources.locate(hint.Span, "")),
			Help:      "before each round that leads to another, it has to be at least 0, and that round has to lower it; if so, `cuq translate` has goals to prove by hand",
		}
	}
	return Finding{
		Message:   fmt.Sprintf("found no proof of this invariant in `%s`, so it is not used", j.entry.Name),
		Locations: j.orHeader(j.sources.locate(hint.Span, "")),
		Help:      "it has to hold on entry to the loop, and again after each round; if it does, `cuq translate` has goals to prove by hand",
	}
}

func (j *job) failedProtocol(failed prove.FailedProtocol) Finding {
	return Finding{
		Message:   fmt.Sprintf("this protocol of `%s` is not used: %s", j.entry.Name, failed.Why),
		Locations: j.orHeader(slices.Concat(j.sources.locate(failed.Span, ""), j.sources.locate(failed.Culprit, "this access"))),
		Help:      "docs/atomics.md says what each protocol asks of the threads",
	}
}

func (j *job) timeoutHint() string {
	return fmt.Sprintf("raise --timeout, which is %s", j.clock.limit)
}

// failure explains why a stage gave nothing. The activity reads on with the kernel's name.
func (j *job) failure(activity string, err error) Finding {
	j.troubled = true
	f := Finding{Message: fmt.Sprintf("cuq failed while %s `%s`: %s", activity, j.entry.Name, err), Locations: j.header()}
	if bug, ok := errors.AsType[*crash](err); ok {
		f.Notes, f.Help = []string{abridge(bug.stack)}, bugHint
	}
	if rejection, ok := errors.AsType[*coq.Rejection](err); ok {
		f.Message = fmt.Sprintf("%s rejected the evidence on `%s`", rejection.Tool, j.entry.Name)
		f.Notes, f.Help = []string{abridge(rejection.Output)}, "if `cuq doctor` finds a working Coq, "+bugHint
	}
	if errors.Is(err, context.DeadlineExceeded) {
		f.Message, f.Help = fmt.Sprintf("ran out of time while %s `%s`", activity, j.entry.Name), j.timeoutHint()
	}
	return f
}

func abridge(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) > longestQuote {
		lines = append(lines[:longestQuote], "...")
	}
	return strings.Join(lines, "\n")
}

// fault puts the faulty step first.
func (j *job) fault(explanation refute.Explanation) Finding {
	advice := j.inDialect(explanation.Help)
	f := Finding{Message: explanation.Headline, Help: advice.String(), advice: advice}
	for _, label := range explanation.Labels {
		at := j.sources.locate(label.Span, label.Text)
		switch {
		case len(at) == 0:
			f.Notes = append(f.Notes, label.Text)
		case label.Primary:
			f.Locations = append(at, f.Locations...)
		default:
			f.Locations = append(f.Locations, at...)
		}
	}
	for _, label := range explanation.Labels {
		f.Locations = lists.AppendNew(f.Locations, j.callsTo(label.Span)...)
	}
	f.Locations = j.orHeader(f.Locations)
	return f
}

func (j *job) witness(refutation refute.Refutation) *Witness {
	launch := refutation.Explanation.Launch
	w := &Witness{Grid: launch.Grid, Block: launch.Block, DynamicShared: launch.DynamicShared, Arguments: []Argument{}}
	w.Exact = exact(refutation.Witness.Launch)
	for _, argument := range launch.Arguments {
		w.Arguments = append(w.Arguments, Argument(argument))
	}
	w.Schedule = reported(refutation.Witness.Schedule)
	timeline := refutation.Explanation.Timeline
	w.Threads, w.Lanes = timeline.Threads, timeline.Lanes
	for _, m := range timeline.Moments {
		event := Event{Lane: m.Lane, Kind: m.Kind, Text: m.Text, Faulty: m.Faulty, Skipped: m.Skipped, WaitsFor: m.WaitsFor}
		if at := j.sources.locate(m.Span, ""); len(at) > 0 {
			event.Location = &at[0]
		}
		w.Events = append(w.Events, event)
	}
	return w
}
