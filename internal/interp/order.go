package interp

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// clock says, for each thread by its id, how many of its steps happen before some step. Clocks are
// never changed, so that the threads which leave a barrier can share one.
type clock []int32

func (c clock) of(id int) int {
	if id < len(c) {
		return int(c[id])
	}
	return 0
}

func (c clock) same(d clock) bool { return len(c) == len(d) && (len(c) == 0 || &c[0] == &d[0]) }

func (c clock) join(d clock) clock {
	if len(c) < len(d) {
		c, d = d, c
	}
	for i, steps := range d {
		if steps > c[i] {
			return slices.Clone(c).absorb(d)
		}
	}
	return c
}

// absorb joins d into a clock that nobody shares yet.
func (c clock) absorb(d clock) clock {
	c = c.widen(len(d))
	for i, steps := range d {
		c[i] = max(c[i], steps)
	}
	return c
}

func (c clock) widen(length int) clock { return append(c, make(clock, max(0, length-len(c)))...) }

// scoped is what can pass between a thread and others: any scope reaches its own block, and only
// a scope beyond [Cta] reaches further.
type scoped struct{ near, far clock }

// view is what a thread knows of happens-before.
type view struct {
	// seen leaves out the thread's own steps.
	seen clock
	// fenced is what its release fences have released, and pending what an acquire fence would acquire.
	fenced, pending scoped
}

// publication is an atomic write, with all that its release sequence has released.
type publication struct {
	Access
	block *blockState
	near  map[*blockState]clock
	far   clock
}

// observed lists the writes that a read takes a byte from and is morally strong with.
func (s *span) observed(r *Runner, a *Access) []*publication {
	if !a.Reads || !a.Mode.Atomic {
		return nil
	}
	var sources []*publication
	for offset := a.Offset; offset < a.end(); offset++ {
		w, at := s.at(offset)
		if w.sources == nil || w.sources[at] == nil {
			continue
		}
		if p := w.sources[at]; !slices.Contains(sources, p) && morallyStrong(&p.Access, p.block, a, r.block) {
			sources = append(sources, p)
		}
	}
	return sources
}

// seenAfter is the thread's clock once it has read from these writes in this mode.
func (r *Runner) seenAfter(observed []*publication, mode kernel.Mode) clock {
	seen := r.seen
	if mode.Ordering.Acquires() {
		for _, p := range observed {
			seen = scoped{p.near[r.block], p.far}.into(seen, mode.Scope)
		}
	}
	return seen
}

func (s scoped) into(seen clock, scope kernel.Scope) clock {
	if scope != kernel.Cta {
		seen = seen.join(s.far)
	}
	return seen.join(s.near)
}

func (r *Runner) observe(observed []*publication) {
	for _, p := range observed {
		r.pending = scoped{r.pending.near.join(p.near[r.block]), r.pending.far.join(p.far)}
	}
}

// release adds all that happens before the end of the thread's current step to s.
func (r *Runner) release(s scoped, scope kernel.Scope) scoped {
	s.near = slices.Clone(r.seen).widen(r.id + 1)
	s.near[r.id] = int32(r.steps + 1)
	if scope != kernel.Cta {
		s.far = s.near
	}
	return s
}

func (r *Runner) fence(fence kernel.Fence) {
	if fence.Ordering.Acquires() {
		r.seen = r.pending.into(r.seen, fence.Scope)
	}
	if fence.Ordering.Releases() {
		r.fenced = r.release(r.fenced, fence.Scope)
	}
}

// publish is what a write passes on, or nil for nothing. An update passes on what it observed too.
func (r *Runner) publish(a *Access, observed []*publication) *publication {
	if !a.Mode.Atomic {
		return nil
	}
	own := r.fenced
	if a.Mode.Ordering.Releases() {
		own = r.release(own, a.Mode.Scope)
	}
	if own.near == nil && len(observed) == 0 {
		return nil
	}
	p := &publication{Access: *a, block: r.block, near: map[*blockState]clock{r.block: own.near}, far: own.far}
	for _, earlier := range observed {
		p.far = p.far.join(earlier.far)
		for t, released := range earlier.near {
			p.near[t] = p.near[t].join(released)
		}
	}
	return p
}
