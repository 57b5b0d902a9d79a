package verify

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/sites"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/host"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Amendable is a kernel whose contract is not settled yet.
type Amendable struct {
	Stated *contract.Contract
	// Crate names its crate or its file. Table is a name that means only it in the cuq.toml of Dir, or "" if none does.
	Crate, Dir, Table string
	// Draft lowers it under a contract.
	Draft func(context.Context, *contract.Contract) (*ir.Draft, error)
	// Shape has clauses, such as `block_dim.x == 256`, for the sizes on which the workspace's launches of it agree.
	Shape []string
	// Excludes says which of those launches breaks which clause of a lowered kernel, or is empty if it finds none. It may be nil.
	Excludes func(context.Context, *kernel.Kernel) string
}

func (j *job) amendable(ctx context.Context, t *tools, strict bool) Amendable {
	s := j.entry
	k := Amendable{Stated: s.Contract, Crate: j.sources.crate.Name, Dir: j.sources.crate.Dir, Table: s.source.Table}
	if s.source.Crate == nil {
		k.Table = s.Name
	}
	k.Shape = j.commonShape(ctx)
	k.Excludes = func(ctx context.Context, lowered *kernel.Kernel) string { return j.excludedLaunch(ctx, t, lowered) }
	k.Draft = func(ctx context.Context, clauses *contract.Contract) (*ir.Draft, error) {
		amended := s.under(clauses, strict)
		if amended.code == nil {
			return lower.NewDraft(ctx, amended.source, lower.Options{Strict: strict})
		}
		result, err := amended.lowerEmitted(ctx, strict)
		if err != nil {
			return nil, err
		}
		return result.Draft, nil
	}
	return k
}

// Amender returns clauses to add to a kernel's contract, or nil. The report is not filled in yet.
type Amender func(ctx context.Context, k Amendable, report *Kernel) *contract.Contract

// amend gives the amender as much time as the kernel has, and then restarts the clock.
func (j *job) amend(ctx context.Context, t *tools, options Options) {
	if options.Amend == nil {
		return
	}
	k := j.amendable(ctx, t, options.Strict)
	j.clock.start = time.Now() // all kernels share the reading of the host
	more, err := stage(ctx, j.clock, wholeShare, func(ctx context.Context) (*contract.Contract, error) {
		return options.Amend(ctx, k, j.report), nil
	})
	if j.clock.start = time.Now(); err != nil {
		j.report.Warnings = append(j.report.Warnings, j.failure("searching for a contract of", err))
	}
	for _, clause := range contract.Merge(more).Requires {
		j.report.Requires = append(j.report.Requires, clause.Text)
	}
	j.entry = j.entry.under(contract.Merge(j.entry.Contract, more), options.Strict)
}

// ownVisits lists those that are sure to launch the kernel. It unrolls a site's loops, which is slow, only if isEnough rejects them as they are.
func (j *job) ownVisits(ctx context.Context, isEnough func([]host.Visit) bool) iter.Seq2[*program, host.Visit] {
	return func(yield func(*program, host.Visit) bool) {
		if j.hosts == nil {
			return
		}
		for _, p := range j.hosts.programs {
			for _, at := range p.Sites {
				var visits []host.Visit
				for i, pass := range j.passes(ctx, p, at) {
					if i == 0 || !isEnough(visits) {
						visits = lists.Filter(pass(), func(v host.Visit) bool { return v.Kernel != "" && v.Obstacle == "" })
					}
				}
				for _, v := range visits {
					if !yield(p, v) {
						return
					}
				}
			}
		}
	}
}

// commonShape leaves out a grid's size unless it is 1, since that of a test says nothing of other inputs.
func (j *job) commonShape(ctx context.Context) (clauses []string) {
	for axis, name := range ir.Axes {
		for first, what := range map[int]string{kernel.BlockDimX: "block_dim", kernel.GridDimX: "grid_dim"} {
			var sizes []*term.Term
			for _, v := range j.ownVisits(ctx, func(rolled []host.Visit) bool { return len(rolled) > 0 }) {
				sizes = lists.AppendNew(sizes, v.Shape[first-1+axis])
			}
			if len(sizes) == 1 && (sizes[0] == term.One || sizes[0].IsConst() && first == kernel.BlockDimX) {
				clauses = append(clauses, fmt.Sprintf("%s.%s == %s", what, name, sizes[0].Value))
			}
		}
	}
	slices.Sort(clauses)
	return clauses
}

func (j *job) excludedLaunch(ctx context.Context, t *tools, k *kernel.Kernel) string {
	tries := 0
	meetClauses := func(rolled []host.Visit) bool {
		return len(rolled) > 0 && !slices.ContainsFunc(rolled, func(v host.Visit) bool {
			c, err := j.meet(v, k)
			return err != nil || slices.ContainsFunc(sites.Start(c.Covering()).Advance(ctx, arith.Normal), func(open int) bool {
				return c.Demands[open].Clause.Span != kernel.Span{}
			})
		})
	}
	for p, v := range j.ownVisits(ctx, meetClauses) {
		c, err := j.meet(v, k)
		if err != nil {
			continue
		}
		for i, d := range c.Demands {
			if d.Clause.Span == (kernel.Span{}) {
				continue
			} else if tries++; tries > mostBreachesTried {
				return ""
			} else if sites.Find(ctx, c, i, t.search.Solver) != nil {
				at := p.sources.locate(p.spanOf(v.Site), "")[0]
				return fmt.Sprintf("the launch at %s:%d breaks `%s`", at.File, at.Line, d.Clause.Text)
			}
		}
	}
	return ""
}
