package litmus

import (
	"iter"
	"slices"
)

// mostChoices bounds the enumeration, which may discard many choices for each candidate that it keeps.
const mostChoices = 2_000_000

// candidate is an execution that may or may not be consistent. The enumeration changes it in place.
type candidate struct {
	test   *Test
	paths  []path
	events []*event
	// sources has the write that each read takes its value from, or nil for the initial value.
	sources map[*event]*event
	// orders has the writes of each location in order, and then the fence.sc operations.
	orders [][]*event
	// arrivals has, for each of the barriers, the events that fill it.
	barriers []*meeting
	arrivals [][]*event
	// known caches [candidate.evaluate] until sources change.
	known map[*value]*int32
}

// evaluate computes a value. It fails if a read has no source yet, or if the value depends on itself.
func (c *candidate) evaluate(v *value) (int32, bool) {
	if len(v.loads) == 0 {
		return v.number, true
	}
	if _, started := c.known[v]; !started {
		c.known[v] = nil
		if number, ok := c.compute(v); ok {
			c.known[v] = &number
		}
	}
	if c.known[v] == nil {
		return 0, false
	}
	return *c.known[v], true
}

func (c *candidate) compute(v *value) (int32, bool) {
	if v.loadedBy != nil {
		return c.loaded(v.loadedBy)
	}
	var numbers [3]int32
	for i, argument := range v.arguments {
		var ok bool
		if numbers[i], ok = c.evaluate(argument); !ok {
			return 0, false
		}
	}
	return functions[v.function](numbers[0], numbers[1], numbers[2]), true
}

func (c *candidate) loaded(read *event) (int32, bool) {
	source, chosen := c.sources[read]
	if source == nil {
		return c.test.initial[read.location], chosen
	}
	return c.evaluate(source.stored)
}

// final is a term's value at the end. That of a location is known once the orders are chosen.
func (c *candidate) final(term finalTerm) (int32, bool) {
	switch {
	case term.thread != nil:
		return c.evaluate(c.paths[term.thread.number].value(term.operand))
	case term.location == nil:
		return term.number, true
	case c.orders == nil:
		return 0, false
	}
	if writes := c.orders[*term.location]; len(writes) > 0 {
		return c.evaluate(writes[len(writes)-1].stored)
	}
	return c.test.initial[*term.location], true
}

// couldDecide reports whether the choices so far agree with the paths, and leave the outcome
// possible that would decide the test: the condition or, under forall, its negation.
func (c *candidate) couldDecide() bool {
	for _, p := range c.paths {
		for _, g := range p.guards {
			if number, known := c.evaluate(g.test); known && (number != 0) != g.taken {
				return false
			}
		}
	}
	truth, settled := c.test.condition.evaluate(c.final)
	return !settled || truth == (c.test.Quantifier != ForAll)
}

func (c *candidate) where(keep func(*event) bool) []*event {
	return slices.DeleteFunc(slices.Clone(c.events), func(e *event) bool { return !keep(e) })
}

func (c *candidate) writesTo(location int) []*event {
	return c.where(func(e *event) bool { return e.writes() && e.location == location })
}

// enumeration lists the candidates whose outcome would decide a test.
type enumeration struct {
	candidate
	yield   func(*candidate) bool
	choices int
	// incomplete is set if candidates are missing.
	incomplete *Unsupported
}

func (n *enumeration) all(yield func(*candidate) bool) {
	n.yield = yield
	var paths []iter.Seq[path]
	for _, t := range n.test.threads {
		w := n.test.walk(t)
		paths = append(paths, slices.Values(w.paths))
		if w.incomplete != nil {
			n.incomplete = w.incomplete
		}
	}
	for n.paths = range product(paths) {
		n.events, n.sources = nil, map[*event]*event{}
		for _, p := range n.paths {
			n.events = append(n.events, p.events...)
		}
		if len(n.events) > mostEvents {
			n.incomplete = tooLarge("accesses, fences and barriers in one execution", mostEvents)
		}
		if !n.spend() || len(n.events) <= mostEvents && !n.chooseSources(n.where((*event).reads)) {
			return
		}
	}
}

// spend counts a choice. Like the functions below, it reports whether to go on.
func (n *enumeration) spend() bool {
	if n.choices++; n.choices > mostChoices {
		n.incomplete = tooLarge("choices of paths, sources and orders", mostChoices)
	}
	return n.choices <= mostChoices
}

func (n *enumeration) chooseSources(reads []*event) bool {
	n.known, n.orders = map[*value]*int32{}, nil
	if !n.couldDecide() {
		return true
	}
	if len(reads) == 0 {
		// A value that depends on itself comes out of thin air.
		isCircular := func(read *event) bool { _, known := n.loaded(read); return !known }
		return slices.ContainsFunc(n.where((*event).reads), isCircular) || n.chooseArrivals()
	}
	read := reads[0]
	defer delete(n.sources, read)
	for _, source := range append([]*event{nil}, n.writesTo(read.location)...) {
		if n.sources[read] = source; source != read && (!n.spend() || !n.chooseSources(reads[1:])) {
			return false
		}
	}
	return true
}

func (n *enumeration) chooseArrivals() bool {
	n.barriers = n.meetings()
	var quorums []iter.Seq[[]*event]
	for _, m := range n.barriers {
		if m.quorum(n.test.threads, n.barriers) > len(m.events) && m.isAwaited() {
			return true
		}
		quorums = append(quorums, m.quorums(n.test.threads, n.barriers))
	}
	for n.arrivals = range product(quorums) {
		if !n.spend() || !n.deadlocks() && !n.chooseOrders() {
			return false
		}
	}
	return true
}

func (n *enumeration) chooseOrders() bool {
	var orders []iter.Seq[[]*event]
	for location := range n.test.locations {
		orders = append(orders, interleavings(n.writesTo(location)))
	}
	orders = append(orders, interleavings(n.where(func(e *event) bool { return e.semantics == "sc" })))
	for n.orders = range product(orders) {
		if !n.spend() || n.couldDecide() && !n.yield(&n.candidate) {
			return false
		}
	}
	return true
}
