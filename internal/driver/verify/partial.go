package verify

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// lacksClause reports whether the kernel is translated, but for some precondition.
func (j *job) lacksClause() bool {
	return j.lowered != nil && len(j.lowered.UnbuiltRequires) > 0 && j.report.Error == nil
}

// settlePartly proves what it can from the other preconditions. That holds for more launches than the contract
// allows. Nothing else stands: a witness could break the missing clause, and so could a host's launch.
func (j *job) settlePartly(ctx context.Context, t *tools) {
	defer j.startPTX(ctx, t)()
	missing := j.allUnbuilt(j.lowered.UnbuiltRequires)
	j.report.Properties = nil
	if j.listApplicable(); len(j.ofMIR()) > 0 {
		j.verify(ctx, t.search)
		j.judgeCalls(ctx, t)
		j.notePartialCorrectness()
	}
	j.judgeOptional(ctx, t)
	j.limitPTXModel()
	if j.report.Error != nil {
		return
	}
	properties := slices.Clone(j.report.Properties)
	for i, p := range properties {
		if p.Verdict != judge.Proved && p.Name != judge.PTX {
			properties[i] = Property{Name: p.Name, Findings: missing}
		}
	}
	if j.report.conclude(properties); j.report.Verdict == judge.Proved {
		j.report.Warnings = append(j.report.Warnings, missing...)
	}
}
