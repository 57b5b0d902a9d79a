// Package suggest infers a contract under which a kernel is free of faults. Start with [Infer].
//
// It reads bounds off the kernel's indices, tries them under ever narrower launches, and then drops
// each clause that the proof does without. Nothing here is trusted: the result is a contract like
// any other, which Coq has yet to confirm.
package suggest

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/vacuity"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

const (
	// maxAttempts bounds the contracts that go to the prover before one works, and maxRepairs the
	// lengths that are tried under one shape.
	maxAttempts = 5
	maxRepairs  = 24
	// proofShare is the part of the time left that one proof may take.
	proofShare = 0.4
)

// Suggestion is what to add to a kernel's contract.
type Suggestion struct {
	Requires                       []string
	SharedRefWrites, OrderedBlocks bool
	// Cautions say what the user should check before adopting it.
	Cautions []string
	// NeedsOneThread is set if the kernel faults under every contract tried, except with a single thread.
	NeedsOneThread bool
	// Excludes names a launch of the crate that breaks it. It is set only if every contract with a proof excludes one.
	Excludes string
	// RanOutOfTime is set if some contracts were never tried.
	RanOutOfTime bool

	// kernel has these clauses in its contract.
	kernel *kernel.Kernel
}

// Contract is the suggestion as clauses.
func (s Suggestion) Contract() (*contract.Contract, error) {
	c, err := contract.Requiring(s.Requires...)
	if err == nil {
		c.SharedRefWrites, c.OrderedBlocks = s.SharedRefWrites, s.OrderedBlocks
	}
	return c, err
}

// allowed lists what it adds after `allow`.
func (s Suggestion) allowed() (words []string) {
	if s.SharedRefWrites {
		words = append(words, "shared_ref_writes")
	}
	if s.OrderedBlocks {
		words = append(words, "ordered_blocks")
	}
	return words
}

func (s Suggestion) isEmpty() bool { return len(s.Requires)+len(s.allowed()) == 0 }

// Infer returns the mildest contract that it finds a proof for before its context ends, or else
// the one that came closest. It fails if the kernel cannot be lowered.
func Infer(ctx context.Context, k verify.Amendable) (Suggestion, error) {
	draft, err := k.Draft(ctx, k.Stated)
	if err != nil {
		return Suggestion{}, err
	}
	var result Suggestion
	if draft.UpdatesSharedRefs {
		result.SharedRefWrites = true
		result.Cautions = append(result.Cautions, "it writes atomically through a `&T`, which Rust leaves undefined; a slice of atomics would need no `allow`")
		if draft, err = k.Draft(ctx, contract.Merge(k.Stated, &contract.Contract{SharedRefWrites: true})); err != nil {
			return Suggestion{}, err
		}
	}
	s := &search{ctx: ctx, draft: draft, own: k}
	clauses, proved := s.run()
	if result.Excludes = s.excludes; slices.Contains(clauses, oneThread) && slices.Contains(k.Shape, oneThread) {
		result.Cautions = append(result.Cautions, "the crate launches it with one thread in a block; if it is meant for more, it is faulty")
	}
	result.RanOutOfTime = !proved && ctx.Err() != nil
	if result.Requires = clauses; proved && !contract.Merge(k.Stated).NonTermination {
		s.makeEnd(&result)
	}
	if result.kernel = s.under(result.Requires); slices.Contains(clauses, oneBlock) {
		result.Cautions = append(result.Cautions, "its blocks would race with each other; if it is meant for more than one, it is faulty")
	}
	if slices.ContainsFunc(clauses, func(c string) bool { return strings.HasSuffix(c, ofWarps) && !strings.HasPrefix(c, "block_dim") }) {
		result.Cautions = append(result.Cautions, "with other sizes, some lanes skip a warp operation that the rest wait at")
	}
	if slices.ContainsFunc(clauses, isDistinctness) {
		result.Cautions = append(result.Cautions, "its threads race where a table repeats an index; if one can, it is faulty")
	}
	if !proved && s.closestFaults > 0 && s.closestRaces {
		alone := []string{oneBlock, oneThread}
		result.NeedsOneThread = s.try(alone).isClean()
	}
	return result, nil
}

type search struct {
	ctx   context.Context
	draft *ir.Draft
	// own has the crate's launches, and excludes names one that the result breaks.
	own      verify.Amendable
	excludes string
	// closest is the contract with the mildest faults so far, and closestFaults weighs them.
	closest       []string
	closestFaults int
	closestRaces  bool
	// proofTime is what the last proof took.
	proofTime time.Duration
}

// candidate is a contract, with what sampling showed under it.
type candidate struct {
	clauses []string
	// spare holds the ranges and the doubts that are not among the clauses yet.
	spare  [][]string
	sample refute.Sample
}

func (c candidate) isClean() bool { return c.sample.Ran && len(c.sample.Faults) == 0 }

// run ends with the shape of the crate's own launches, if no milder one works.
func (s *search) run() (clauses []string, proved bool) {
	attempts, all := 0, shapes(s.draft.Kernel)
	if len(s.own.Shape) > 0 {
		all = append(all, s.own.Shape)
	}
	s.closestFaults = -1
	for i := 0; i < len(all); i++ {
		shape := all[i]
		isOwn := len(s.own.Shape) > 0 && i == len(all)-1
		if attempts >= maxAttempts && !isOwn {
			continue
		}
		c := s.substantial(s.try(shape))
		if s.note(c); s.ctx.Err() != nil {
			break
		}
		if full := fullBlock(shape, c.clauses); !c.isClean() && !isOwn && full != nil && !slices.ContainsFunc(all, func(other []string) bool { return slices.Equal(other, full) }) {
			all = slices.Insert(all, i+1, full)
		}
		if !c.isClean() || proved && s.excluded(shape) != "" {
			continue
		}
		attempts++
		if found, ok := s.prove(c); ok {
			excludes := s.excluded(found)
			if excludes == "" || !proved {
				clauses, proved, s.excludes = found, true, excludes
			}
			if excludes == "" {
				break
			}
		}
	}
	if !proved {
		return s.withoutIdleGuesses(s.closest), false
	}
	return clauses, true
}

// withoutIdleGuesses drops each unproved clause that one of the crate's launches breaks, unless it
// avoids a sampled fault. The launch would be refuted by a mere guess.
func (s *search) withoutIdleGuesses(clauses []string) []string {
	for _, clause := range clauses {
		fewer := lists.Filter(clauses, func(other string) bool { return other != clause })
		if s.excluded([]string{clause}) != "" && !s.breaks(refute.Probe(s.ctx, s.under(fewer)), []string{clause}) {
			clauses = fewer
		}
	}
	return clauses
}

func (s *search) excluded(clauses []string) string {
	if s.own.Excludes == nil {
		return ""
	}
	return s.own.Excludes(s.ctx, s.under(clauses))
}

// prove returns the clauses that a proof needs, the spare ones included.
func (s *search) prove(c candidate) (clauses []string, ok bool) {
	if s.proves(c.clauses, 0) {
		return s.weaken(c.clauses), true
	}
	if wider := lists.AppendNew(slices.Clone(c.clauses), slices.Concat(c.spare...)...); len(wider) > len(c.clauses) && !vacuity.Check(s.ctx, s.under(wider)).IsError() && s.proves(wider, 0) {
		return s.weaken(wider), true
	}
	return nil, false
}

// substantial drops the clauses that avoid faults by leaving nothing to prove, which verify would reject.
func (s *search) substantial(c candidate) candidate {
	for c.isClean() {
		r := vacuity.Check(s.ctx, s.under(c.clauses))
		blamed := slices.Concat(r.DeadBecause, r.EmptyBecause)
		kept := lists.Filter(c.clauses, func(text string) bool {
			return !slices.ContainsFunc(blamed, func(clause kernel.Clause) bool { return strings.Contains(text, clause.Text) })
		})
		if !r.IsError() || len(kept) == len(c.clauses) {
			break
		}
		c.clauses, c.sample = kept, refute.Probe(s.ctx, s.under(kept))
	}
	return c
}

// note keeps the first contract whose faults are fewest. One thread's own fault weighs most, since a
// wrong guess is the likeliest cause of one.
func (s *search) note(c candidate) {
	weight, races := 0, false
	for _, fault := range c.sample.Faults {
		if weight++; fault.Condition != nil || fault.Property == kernel.Memory || fault.Property == kernel.Panic {
			weight += 2
		}
		races = races || fault.Property == kernel.Race
	}
	if c.sample.Ran && (s.closestFaults < 0 || weight < s.closestFaults) {
		s.closest, s.closestFaults, s.closestRaces = c.clauses, weight, races
	}
}

// try completes a shape with the bounds that the kernel needs under it.
func (s *search) try(shape []string) candidate {
	shaped := s.under(shape)
	if shaped == nil {
		return candidate{}
	}
	g := guess(shaped)
	c := candidate{clauses: s.readable(lists.AppendNew(slices.Clone(shape), slices.Concat(g.conditions, s.orNull(g.texts(g.bounds)))...))}
	c.sample = refute.Probe(s.ctx, s.under(c.clauses))
	c.spare = [][]string{s.readable(g.doubts), s.readable(g.texts(g.ranges))}
	c = s.narrow(c)
	for _, length := range g.unbounded {
		c = s.narrow(s.lengthen(c, s.orNull(g.usualLengths(length)), inputOf(shaped, length.Index).Name))
	}
	return s.meetAssertions(c)
}

// narrow adds each group of spare clauses that rules out a sampled fault.
func (s *search) narrow(c candidate) candidate {
	groups := c.spare
	c.spare = nil
	for _, more := range groups {
		if len(more) == 0 || !s.breaks(c.sample, more) {
			c.spare = append(c.spare, more)
			continue
		}
		narrower := lists.AppendNew(slices.Clone(c.clauses), more...)
		if sample := refute.Probe(s.ctx, s.under(narrower)); sample.Ran {
			c.clauses, c.sample = narrower, sample
		}
	}
	return c
}

// lengthen adds the first of the clauses under which no sampled thread overruns a length.
func (s *search) lengthen(c candidate, clauses []string, length string) candidate {
	var overruns []kernel.Launch
	for tries, next := 0, c; tries < maxRepairs && s.ctx.Err() == nil; tries++ {
		launch := s.overrun(next.clauses, length)
		if launch == nil {
			next.sample = refute.Probe(s.ctx, s.under(next.clauses))
			return next
		}
		overruns = append(overruns, *launch)
		index := slices.IndexFunc(clauses, func(clause string) bool {
			k := s.under([]string{clause})
			return k != nil && !slices.ContainsFunc(overruns, func(l kernel.Launch) bool { return len(refute.Broken(s.ctx, k, &l)) == 0 })
		})
		if index < 0 {
			break
		}
		next.clauses = append(slices.Clone(c.clauses), clauses[index])
	}
	return c
}

// overrun finds a launch with a fault that a greater length alone would avoid.
func (s *search) overrun(clauses []string, length string) *kernel.Launch {
	k := s.under(clauses)
	for _, fault := range refute.Probe(s.ctx, k).Faults {
		if fault.Condition == nil {
			continue
		}
		if strings.Contains(asIfApart(k, fault.Condition).Show((&phraser{kernel: k}).name), length) {
			return &fault.Launch
		}
	}
	return nil
}

// breaks reports whether one of the clauses rules out a sampled fault.
func (s *search) breaks(sample refute.Sample, clauses []string) bool {
	k := s.under(clauses)
	return slices.ContainsFunc(sample.Faults, func(f refute.SampledFault) bool { return len(refute.Broken(s.ctx, k, &f.Launch)) > 0 })
}

// vast matches a bound on 64-bit arithmetic, which the limit on a buffer's size mostly implies.
var vast = regexp.MustCompile(`\d{15}`)

// weaken drops each clause that the proof does without.
func (s *search) weaken(clauses []string) []string {
	try := func(fewer []string) {
		if len(fewer) < len(clauses) && len(refute.Probe(s.ctx, s.under(fewer)).Faults) == 0 && s.proves(fewer, 2*s.proofTime+time.Second) {
			clauses = fewer
		}
	}
	try(slices.DeleteFunc(slices.Clone(clauses), vast.MatchString))
	for i := len(clauses) - 1; i >= 0 && s.ctx.Err() == nil; i-- {
		try(slices.Concat(clauses[:i], clauses[i+1:]))
	}
	return clauses
}

// proves gives the prover some of the time left, and no more than a limit that is not zero.
func (s *search) proves(clauses []string, limit time.Duration) bool {
	ctx, start := s.ctx, time.Now()
	if deadline, ok := ctx.Deadline(); ok {
		if share := time.Duration(proofShare * float64(time.Until(deadline))); limit == 0 || share < limit {
			limit = share
		}
	}
	if limit != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	if len(prove.Prove(ctx, s.under(clauses), prove.Options{}).Established) < len(kernel.Properties) {
		return false
	}
	s.proofTime = time.Since(start)
	return true
}

// under is the kernel with more clauses, or nil if one of them means nothing for it.
func (s *search) under(clauses []string) *kernel.Kernel {
	c, err := contract.Requiring(clauses...)
	if err != nil {
		return nil
	}
	k, _ := s.draft.With(c) // nil on failure
	return k
}

func (s *search) readable(clauses []string) []string {
	return slices.DeleteFunc(clauses, func(clause string) bool { return s.under([]string{clause}) == nil })
}
