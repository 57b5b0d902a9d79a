package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/simplify"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var dynamicShared = term.Input(kernel.DynamicShared)

// resources is the evidence on that property. At most one field is set.
type resources struct {
	// fits says that the evidence's launch does.
	fits bool
	// excess shows that no launch does.
	excess *arith.Proof
}

func (r resources) claim() emit.Resources {
	switch {
	case r.excess != nil:
		return emit.ResourcesRefutation
	case r.fits:
		return emit.ResourcesProof
	default:
		return ""
	}
}

// usesResources reports whether a kernel has shared memory, is launched with some, or has too many parameters.
func (j *job) usesResources() bool {
	k := j.lowered.Kernel
	return !k.Footprint.Assembles() || slices.ContainsFunc(k.Allocations, func(a kernel.Allocation) bool { return a.Space == kernel.Shared }) ||
		slices.ContainsFunc(k.Contract.Requires, func(c kernel.Clause) bool {
			without := c.Body.Replace(map[*term.Term]*term.Term{dynamicShared: term.Zero})
			return without != c.Body && !simplify.Term(k, without).IsTrue()
		})
}

// gatherResources may replace the launch by one that fits.
func (j *job) gatherResources(ctx context.Context, found *material, options refute.Options) {
	k := j.lowered.Kernel
	switch {
	case !slices.Contains(j.properties, judge.Resources):
		return
	case !k.Footprint.Assembles():
		found.resources.excess = arith.Prove(ctx, nil, term.One, arith.Quick) // the checker needs no reason
		return
	}
	limit, known := k.Footprint.SharedLimit()
	room, most := limit-kernel.Packed(k.Footprint.StaticShared), mostPacked(k.Footprint.StaticShared)
	launch, err := stage(ctx, j.clock, proveShare, func(ctx context.Context) (kernel.Launch, error) {
		return launchWithin(ctx, k, *found.launch, limit-most, options)
	})
	if err == nil && most <= kernel.StaticSharedLimit {
		found.launch, found.resources.fits = &launch, true
		return
	}
	if err != nil && known {
		found.resources.excess, _ = stage(ctx, j.clock, proveShare, func(ctx context.Context) (*arith.Proof, error) { // a failure leaves it open
			return arith.Prove(ctx, plainClauses(k), term.Less(term.Int(room), dynamicShared), arith.Full), nil
		})
	}
	reason := Finding{
		Message:   fmt.Sprintf("found no launch of `%s` whose shared memory is within the %d bytes that %s is known to allow", j.entry.Name, limit, k.Footprint.Arch),
		Locations: j.header(), Help: "let the contract allow a smaller `dynamic_shared`, or name another architecture with --arch",
	}
	if most > kernel.StaticSharedLimit {
		reason.Message = fmt.Sprintf("whether the static shared memory of `%s` exceeds %d bytes depends on the order of its arrays", j.entry.Name, kernel.StaticSharedLimit)
		reason.Help = "make each array's size a multiple of the greatest alignment"
	}
	j.openResources = []Finding{reason}
}

// mostPacked bounds the bytes that pieces take in any order, which is the compiler's to choose.
func mostPacked(pieces []kernel.Piece) (bytes int) {
	for i, p := range pieces {
		grain := p.Align // it divides every offset at which the others can end
		for _, other := range slices.Concat(pieces[:i], pieces[i+1:]) {
			grain = min(grain, cmp.Or(other.Size&-other.Size, grain))
		}
		bytes += p.Align - grain + p.Size
	}
	return bytes
}

// launchWithin finds an allowed launch with at most this much dynamic shared memory.
func launchWithin(ctx context.Context, k *kernel.Kernel, first kernel.Launch, room int, options refute.Options) (kernel.Launch, error) {
	if first.Size(kernel.DynamicShared) <= int64(room) {
		return first, nil
	}
	bounded := *k
	bounded.Contract.Requires = append(slices.Clip(k.Contract.Requires), kernel.Clause{Body: term.AtMost(dynamicShared, term.Int(room))})
	return refute.Launch(ctx, &bounded, options)
}

// plainClauses mirrors [condition_at] in theories/Replay/Fitting.v.
func plainClauses(k *kernel.Kernel) []*term.Term {
	conditions := slices.Clone(kernel.Limits)
	for _, clause := range k.Contract.Requires {
		if len(clause.Binders) > 0 {
			clause.Body = term.One
		}
		conditions = append(conditions, clause.Body)
	}
	return conditions
}

// refuteOversized gives a kernel that could not be lowered the one verdict that needs only its parameters.
// The theorem is about the empty contract, which allows every launch.
func (j *job) refuteOversized(ctx context.Context, t *tools) {
	if j.oversized == nil || j.report.Error != nil || !j.judges(judge.Resources) {
		return
	}
	others := slices.DeleteFunc(j.report.Properties, func(p Property) bool { return p.Name == judge.Resources })
	j.lowered = &translation{Kernel: &kernel.Kernel{Name: j.entry.Name, Span: j.entry.Span, Footprint: *j.oversized}}
	j.properties = []string{judge.Resources}
	j.verify(ctx, t.search)
	j.report.conclude(append(others, j.report.Properties...))
}

func (j *job) excess(proof *arith.Proof) (f Finding) {
	k := j.lowered.Kernel
	static, passed := kernel.Packed(k.Footprint.StaticShared), kernel.Packed(k.Footprint.Parameters)
	switch limit, _ := k.Footprint.SharedLimit(); {
	case static > kernel.StaticSharedLimit:
		f.Message = fmt.Sprintf("`%s` has %d bytes of static shared memory, and the limit is %d", j.entry.Name, static, kernel.StaticSharedLimit)
		f.Help = "make the arrays smaller, or use dynamic shared memory, which can be larger if the host opts in"
		for _, p := range k.Footprint.StaticShared {
			f.Locations = append(f.Locations, j.sources.locate(p.Span, fmt.Sprintf("`%s` takes %d of them", p.Name, p.Size))...)
		}
	case passed > k.Footprint.ParameterLimit():
		largest := slices.MaxFunc(k.Footprint.Parameters, func(a, b kernel.Piece) int { return a.Size - b.Size })
		f.Message = fmt.Sprintf("the parameters of `%s` have %d bytes, and the limit for %s is %d", j.entry.Name, passed, k.Footprint.Arch, k.Footprint.ParameterLimit())
		f.Help = fmt.Sprintf("pass `%s` in a buffer", largest.Name)
	default:
		f.Message = fmt.Sprintf("every allowed launch of `%s` has more than the %d bytes of shared memory that %s gives a block", j.entry.Name, limit, k.Footprint.Arch)
		f.Help = "use less shared memory, or name a larger architecture with --arch"
		if static > 0 {
			f.Notes = []string{fmt.Sprintf("%d bytes are static", static)}
		}
		for _, position := range proof.Uses {
			if position -= len(kernel.Limits); position >= 0 {
				f.Locations = append(f.Locations, j.sources.locate(k.Contract.Requires[position].Span, "")...)
			}
		}
		f.Locations = slices.Compact(f.Locations)
	}
	f.Locations = j.orHeader(f.Locations)
	return f
}
