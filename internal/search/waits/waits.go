// Package waits searches for proofs that loops which wait on other threads end. Start with [Prove].
//
// It guesses the cell that a loop waits on, the values that block it, and who is obliged to write the cell. From a
// guess it builds two ghost programs, and package prove rules out their panics.
//
// Nothing here is trusted: a wrong guess only fails its check in theories/Waits/WaitCheck.v.
package waits

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Thread is a thread's six coordinates.
type Thread [6]*term.Term

// Obligation says who has to write a cell. It mirrors the constructors of [obligation].
type Obligation uint8

// Whoever last wrote a value that blocks; each member, with its additions; each member, in its turn, or for each
// ticket that it draws; nobody, as in a work queue; or the block that draws the cell's tile from a counter.
const (
	LastWrite Obligation = iota
	Arrivals
	Turns
	Tickets
	Draining
	Tiles
)

// Word mirrors [word].
type Word struct {
	Buffer, Offset int
	Type           term.Type
}

// Team mirrors [team].
type Team struct {
	Number, Count *term.Term
	At            Thread
	Fewest, Most  *term.Term
}

// Wait mirrors [wait] and [wait_proof].
type Wait struct {
	Head                                       int
	Latches                                    []int
	Progress, Level, Offset, Key, Major, Minor *term.Term
	Buffer, Opening                            int
	Type                                       term.Type
	Given, Stuck, Spinner, StartValue          *term.Term

	Obligation Obligation
	// View is for [LastWrite], and Owner for that and [Tiles].
	View    *term.Term
	Owner   Thread
	Members Team
	// Step is for [Arrivals] and [Draining], and the dispenser for [Tickets].
	Step, DispenserAt *term.Term
	Dispenser         int
	// Counter and Tile are for [Tiles].
	Counter, Relay Word
	Tile           *term.Term
	Leader         Thread

	AsWaiter, AsSignaller *outline.Outline
}

// Proof shows that no thread stays in one of some disjoint loops for ever.
type Proof struct {
	// Loops has the blocks of each, in reverse postorder.
	Loops [][]int
	Waits []*Wait
}

// Guarantee is something that a scheduler may promise.
type Guarantee uint8

// That blocks start in order; that all run at once; that a thread runs while others of its warp spin.
const (
	Nothing Guarantee = iota
	OrderedBlocks
	ResidentBlocks
	IndependentThreads
)

// Result has a proof, or else a loop for which none was found.
type Result struct {
	Proof *Proof
	Loop  *flow.Loop
	// Lacks is a guarantee with which there is a proof.
	Lacks Guarantee
	// Culprit is what stayed open under the likeliest guess, if that is about another place.
	Culprit *prove.Obligation
}

// Polls reports whether a loop reads atomically, as it must if other threads are to end it.
func Polls(k *kernel.Kernel, l *flow.Loop) bool {
	return slices.ContainsFunc(instructionsIn(k, l.Blocks), func(in kernel.Instruction) bool {
		_, loads := kernel.Target(in)
		return loads && kernel.IsAtomic(in)
	})
}

func instructionsIn(k *kernel.Kernel, blocks []int) (all []kernel.Instruction) {
	for _, b := range blocks {
		for _, s := range k.Blocks[b].Statements {
			all = append(all, s.Instruction)
		}
	}
	return all
}

// Prove accounts for some loops, and for all that lie inside them.
func Prove(ctx context.Context, k *kernel.Kernel, unranked []*flow.Loop) Result {
	s := newSearch(ctx, k, unranked)
	if s == nil {
		return Result{Loop: unranked[0]}
	}
	result := s.run(ctx, Nothing)
	if blocking := lists.Filter(s.sites, (*site).blocks); result.Proof != nil && len(blocking) > 0 && !k.Footprint.SchedulesThreads() {
		return Result{Loop: blocking[0].Loop, Lacks: IndependentThreads}
	}
	if result.Proof == nil && s.wantsBlocks {
		for _, guarantee := range []Guarantee{OrderedBlocks, ResidentBlocks} {
			if s.run(ctx, guarantee).Proof != nil {
				return Result{Loop: result.Loop, Lacks: guarantee}
			}
		}
	}
	return result
}

// GridSize is the number of blocks, as a contract would state it.
func GridSize(k *kernel.Kernel) string {
	size, pins := "grid_dim.x", outline.NewChecker(k, outline.Plan{})
	for i, axis := range []string{"y", "z"} {
		if pins.Pin(term.Input(kernel.GridDimY+i)) != term.One {
			size += " * grid_dim." + axis
		}
	}
	return size
}

type search struct {
	kernel *kernel.Kernel
	loops  [][]int
	sites  []*site
	survey *prove.Survey
	// wantsBlocks says that a guess has failed before the kernel's first statement, where it must show who starts.
	wantsBlocks bool
}

func newSearch(ctx context.Context, k *kernel.Kernel, unranked []*flow.Loop) *search {
	s, all := &search{kernel: k}, flow.Loops(k)
	var probes []prove.Probe
	for _, l := range all {
		isInside := slices.ContainsFunc(s.loops, func(blocks []int) bool { return slices.Contains(blocks, l.Header) })
		waits := slices.ContainsFunc(unranked, func(other *flow.Loop) bool { return other.Header == l.Header })
		if waits && !isInside {
			s.loops = append(s.loops, l.Blocks)
		}
		if waits || isInside {
			at := newSite(newLoop(k, l), waits)
			s.sites, probes = append(s.sites, at), lists.AppendNew(probes, at.probes()...)
		}
	}
	if s.survey = prove.NewSurvey(ctx, k, probes); s.survey == nil {
		return nil
	}
	for _, at := range s.sites {
		at.locate(s.survey)
	}
	return s
}

// run tries each order of the waits, as if the contract had a guarantee.
func (s *search) run(ctx context.Context, assumed Guarantee) (first Result) {
	for _, levelOf := range orders(s.sites) {
		all, spinner := make([]*Wait, len(s.sites)), term.Zero
		for i, at := range s.sites {
			at.wait.Level, all[i] = levelOf(i, at.wait.Offset, at.wait.Key), &at.wait
			spinner = term.Or(spinner, at.spinner(func(offset, key *term.Term) *term.Term { return levelOf(i, offset, key) }))
		}
		result := Result{Proof: &Proof{s.loops, all}}
		// A site's ghost programs do not depend on the others' obligations.
		for i, at := range s.sites {
			if result.Proof == nil {
				break
			}
			var culprit *prove.Obligation
			if !slices.ContainsFunc(at.guesses, func(guess Wait) bool {
				guess.Level, guess.Spinner, all[i] = at.wait.Level, term.One, &guess
				if at.blocks() {
					guess.Given, guess.Spinner = term.And(guess.Given, term.Equal(levelVar, levelOf(i, cellVar, keyVar))), spinner
				}
				open := s.check(ctx, claims{s.kernel, &guess, assumed}, all)
				if open != nil && open.What != "" && culprit == nil {
					culprit = open
				}
				return open == nil
			}) {
				result = Result{Loop: at.Loop, Culprit: culprit}
			}
		}
		if result.Proof != nil {
			return result
		}
		if first.Loop == nil {
			first = result
		}
	}
	return first
}

// check fills in the outlines of a guess, or says what stays open.
func (s *search) check(ctx context.Context, c claims, all []*Wait) *prove.Obligation {
	var guidance prove.Guidance
	if c.Obligation == Draining && c.Stuck != term.Zero {
		guidance.Cases = []*term.Term{sameThreadIndex(me, c.Leader)}
	}
	for _, side := range []**outline.Outline{&c.AsSignaller, &c.AsWaiter} {
		g := &ghostProgram{claims: c, all: all, asSignaller: side == &c.AsSignaller}
		g.invariants = g.guessInvariants()
		result := prove.Assertions(ctx, g.build(), guidance, false)
		if len(result.Established) == 0 {
			open := append(result.Open, prove.Obligation{})[0]
			s.wantsBlocks = s.wantsBlocks || g.asSignaller && open.What == "" && c.Obligation != Tiles
			return &open
		}
		*side = result.Outline
	}
	return nil
}

// order gives the level of a site, by its number, its cell's offset and its key.
type order func(site int, offset, key *term.Term) *term.Term

// orders lists guesses at which waits end first: by their cells, their keys or their places in the kernel, upwards or
// downwards.
func orders(sites []*site) (all []order) {
	count, span := term.Int(len(sites)), term.Pow2(term.Int(96))
	add := func(level func(site, offset, key *term.Term) *term.Term) {
		all = append(all, func(site int, offset, key *term.Term) *term.Term {
			if level := sites[site].level; level != nil {
				return level
			}
			return term.Add(level(term.Int(site), offset, key), term.One)
		})
	}
	blocking := lists.Filter(sites, (*site).blocks)
	add(func(site, offset, _ *term.Term) *term.Term { return term.Add(term.Mul(offset, count), site) })
	if slices.ContainsFunc(blocking, func(s *site) bool { return s.wait.Key != term.Zero }) {
		add(func(site, _, key *term.Term) *term.Term { return term.Add(term.Mul(term.Add(key, span), count), site) })
	}
	if len(blocking) > 1 {
		add(func(site, offset, _ *term.Term) *term.Term { return term.Add(term.Mul(site, span), offset) })
		add(func(site, offset, _ *term.Term) *term.Term {
			return term.Sub(term.Mul(term.Sub(count, site), span), offset)
		})
	}
	if slices.ContainsFunc(blocking, func(s *site) bool { return !s.wait.Offset.IsConst() }) {
		add(func(site, offset, _ *term.Term) *term.Term {
			return term.Sub(term.Mul(term.Sub(span, offset), count), site)
		})
	}
	return all
}
