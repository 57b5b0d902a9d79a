package arith

import (
	"cmp"
	"slices"
)

// entry is a coefficient times a variable of the tableau.
type entry struct {
	variable    int
	coefficient number
}

// row says that denominator * basic is the sum of the entries, whose variables are not basic.
// Those have integer values, so value, the sum, is an integer too.
type row struct {
	basic       int
	denominator number  // positive
	entries     []entry // ordered by variable, and never changed in place
	value       number
}

// The places of a variable that has no row.
const (
	nonBasic = -1
	// unloaded is for a sum that has not yet left its bounds.
	unloaded = -2
)

// variable stands for a monomial or a sum of monomials.
type variable struct {
	*unknown
	bounds [2]*fact // lower and upper
	value  number   // of a variable that is not basic
	row    int32
	marks  mark
}

const lower, upper = 0, 1

func sideOf(f *formula) int {
	if f.upper {
		return upper
	}
	return lower
}

// tableau decides linear inequalities over the rationals, by the simplex method of Dutertre and de Moura.
type tableau struct {
	variables []variable
	rows      []row
	// scale multiplies every bound. It is not negative.
	scale number
	// pins, if there are any, fixes some variables in place of their bounds.
	pins []*number
	// horizon, unless it is zero, hides the bounds with more bits than it.
	horizon int
	budget  *budget
}

func (t *tableau) clone() tableau {
	const room = 8
	copied := *t
	copied.variables = append(make([]variable, 0, len(t.variables)+room), t.variables...)
	copied.rows = append(make([]row, 0, len(t.rows)+room), t.rows...)
	return copied
}

// limit returns a variable's bound on one side, and the fact behind it, which a pin lacks.
func (t *tableau) limit(v, side int) (number, *fact) {
	if t.pins != nil && t.pins[v] != nil {
		return *t.pins[v], nil
	}
	f := t.variables[v].bounds[side]
	return f.limit.mul(t.scale), f
}

// beyond is positive if value/denominator is past a bound of v, and zero if it is at the bound.
func (t *tableau) beyond(v, side int, value, denominator number) int {
	var order int
	switch f := t.variables[v].bounds[side]; {
	case t.pins != nil && t.pins[v] != nil:
		order = value.cmpProduct(*t.pins[v], denominator)
	case f == nil || t.horizon > 0 && f.limit.bitLength() > t.horizon:
		return -1
	default:
		order = value.cmpProduct(f.limit, t.scale.mul(denominator))
	}
	if side == lower {
		return -order
	}
	return order
}

// brokenSide finds a bound of v that value/denominator breaks.
func (t *tableau) brokenSide(v int, value, denominator number) (side int, broken bool) {
	if t.beyond(v, lower, value, denominator) > 0 {
		return lower, true
	}
	return upper, t.beyond(v, upper, value, denominator) > 0
}

// settle moves a variable that is not basic back within its bounds.
func (t *tableau) settle(v int) {
	x := &t.variables[v]
	if x.row != nonBasic {
		return
	}
	side, broken := t.brokenSide(v, x.value, one)
	if !broken {
		return
	}
	target, _ := t.limit(v, side)
	change := target.sub(x.value)
	x.value = target
	for i := range t.rows {
		if k, ok := t.rows[i].coefficientOf(v); ok {
			t.rows[i].value = t.rows[i].value.add(k.mul(change))
		}
	}
}

func (r *row) coefficientOf(v int) (number, bool) {
	for i := range r.entries {
		if e := &r.entries[i]; e.variable >= v {
			return e.coefficient, e.variable == v
		}
	}
	return zero, false
}

// eliminate replaces the basic variable of definition, whose coefficient in r is k.
func (r *row) eliminate(k number, definition *row) {
	common := k.gcd(definition.denominator)
	own, other := definition.denominator.div(common), k.div(common)
	merged := make([]entry, 0, len(r.entries)+len(definition.entries)-1)
	rest := definition.entries
	for _, e := range r.entries {
		for ; len(rest) > 0 && rest[0].variable < e.variable; rest = rest[1:] {
			merged = append(merged, entry{rest[0].variable, rest[0].coefficient.mul(other)})
		}
		e.coefficient = e.coefficient.mul(own)
		if len(rest) > 0 && rest[0].variable == e.variable {
			e.coefficient, rest = e.coefficient.add(rest[0].coefficient.mul(other)), rest[1:]
		}
		if e.variable != definition.basic && !e.coefficient.isZero() {
			merged = append(merged, e)
		}
	}
	for _, e := range rest {
		merged = append(merged, entry{e.variable, e.coefficient.mul(other)})
	}
	r.entries, r.denominator = merged, r.denominator.mul(own)

	divisor := r.denominator
	for i := 0; i < len(merged) && divisor != one; i++ {
		divisor = divisor.gcd(merged[i].coefficient)
	}
	if divisor != one {
		r.denominator = r.denominator.div(divisor)
		for i := range merged {
			merged[i].coefficient = merged[i].coefficient.div(divisor)
		}
	}
}

func (t *tableau) recompute(r *row) {
	r.value = zero
	for _, e := range r.entries {
		if value := t.variables[e.variable].value; !value.isZero() {
			r.value = r.value.add(e.coefficient.mul(value))
		}
	}
}

func byVariable(e, f entry) int { return cmp.Compare(e.variable, f.variable) }

// load gives a sum its row.
func (t *tableau) load(v int) {
	summands := t.variables[v].entries
	r := row{basic: v, denominator: one, entries: slices.Clone(summands)}
	slices.SortFunc(r.entries, byVariable)
	for _, e := range summands {
		if place := t.variables[e.variable].row; place >= 0 {
			k, _ := r.coefficientOf(e.variable)
			r.eliminate(k, &t.rows[place])
		}
	}
	t.recompute(&r)
	t.variables[v].row = int32(len(t.rows))
	t.rows = append(t.rows, r)
}

// dropRow forgets the row of a basic sum.
func (t *tableau) dropRow(v int) {
	place, last := t.variables[v].row, len(t.rows)-1
	t.rows[place] = t.rows[last]
	t.variables[t.rows[place].basic].row = place
	t.rows, t.variables[v].row = t.rows[:last], unloaded
}

// pivot makes the entering variable basic, and gives the one that leaves the target value.
func (t *tableau) pivot(place int, entering entry, target number) {
	r := &t.rows[place]
	leaving, flip := r.basic, entering.coefficient.sign() > 0
	solved := make([]entry, 0, len(r.entries))
	for _, e := range r.entries {
		if e.variable != entering.variable {
			solved = append(solved, e)
		}
	}
	left := entry{leaving, r.denominator.neg()}
	at, _ := slices.BinarySearchFunc(solved, left, byVariable)
	solved = slices.Insert(solved, at, left)
	for i := 0; flip && i < len(solved); i++ {
		solved[i].coefficient = solved[i].coefficient.neg()
	}
	*r = row{basic: entering.variable, denominator: entering.coefficient.abs(), entries: solved}
	t.variables[leaving].row, t.variables[leaving].value = nonBasic, target
	t.variables[entering.variable].row = int32(place)
	t.recompute(r)
	work := len(solved)
	for i := range t.rows {
		if k, ok := t.rows[i].coefficientOf(entering.variable); ok {
			t.rows[i].eliminate(k, r)
			t.recompute(&t.rows[i])
			work += len(t.rows[i].entries) * (1 + t.rows[i].denominator.bitLength()/16)
		}
	}
	t.budget.spend(len(t.rows) + 2*work)
}

// obstacle is the side on which an entry's variable meets a bound, as its row moves to repair a broken side.
func obstacle(e entry, broken int) int {
	if e.coefficient.sign() > 0 {
		return 1 - broken
	}
	return broken
}

// entering picks a variable that can repair a row. Unless it is to follow Bland's rule, which never
// cycles, it prefers one whose change keeps the values integers and the atoms right.
func (t *tableau) entering(r *row, broken int, bland bool) (best entry, found bool) {
	least := 0
	for _, e := range r.entries {
		x := &t.variables[e.variable]
		if t.beyond(e.variable, obstacle(e, broken), x.value, one) >= 0 {
			continue
		}
		if bland {
			return e, true
		}
		harm := x.harm()
		if !e.coefficient.isUnit() {
			harm += 3
		}
		if !found || harm < least {
			best, least, found = e, harm, true
		}
	}
	return best, found
}

func (t *tableau) conflictIn(r *row, broken int) *combination {
	var conflict combination
	_, f := t.limit(r.basic, broken)
	conflict.add(r.denominator, f)
	for _, e := range r.entries {
		_, f = t.limit(e.variable, obstacle(e, broken))
		conflict.add(e.coefficient.abs(), f)
	}
	return &conflict
}

// solve looks for values within all bounds, and returns bounds that contradict each other if there
// are none. It also returns nil when the budget is spent.
func (t *tableau) solve() *combination {
	const freePivots = 60
	for pivots := 0; !t.budget.spent(); pivots++ {
		place, broken := -1, 0
		for i := range t.rows {
			r := &t.rows[i]
			if place >= 0 && t.rows[place].basic < r.basic {
				continue
			}
			if side, is := t.brokenSide(r.basic, r.value, r.denominator); is {
				place, broken = i, side
			}
		}
		if place < 0 {
			if !t.loadBroken() {
				break
			}
			continue
		}
		entering, found := t.entering(&t.rows[place], broken, pivots > freePivots)
		if !found {
			return t.conflictIn(&t.rows[place], broken)
		}
		target, _ := t.limit(t.rows[place].basic, broken)
		t.pivot(place, entering, target)
	}
	return nil
}

// valueOf is a variable's value as a fraction.
func (t *tableau) valueOf(v int) (value, denominator number) {
	switch x := &t.variables[v]; x.row {
	case nonBasic:
		return x.value, one
	case unloaded:
		denominator = one
		for _, e := range x.entries {
			n, d := t.valueOf(e.variable)
			switch {
			case n.isZero():
			case d == denominator:
				value = value.add(n.mul(e.coefficient))
			default:
				value, denominator = value.mul(d).add(n.mul(e.coefficient).mul(denominator)), denominator.mul(d)
			}
		}
		return value, denominator
	default:
		return t.rows[x.row].value, t.rows[x.row].denominator
	}
}

// loadBroken loads the sums that are out of bounds, and reports whether there was one.
func (t *tableau) loadBroken() (loaded bool) {
	t.budget.spend(len(t.variables))
	for v := range t.variables {
		if x := &t.variables[v]; x.row == unloaded && x.isBounded() {
			value, denominator := t.valueOf(v)
			if _, broken := t.brokenSide(v, value, denominator); broken {
				t.load(v)
				loaded = true
			}
		}
	}
	return loaded
}

func (x *variable) isBounded() bool { return x.bounds != [2]*fact{} }

func (x *variable) isFixed() bool {
	return x.bounds[lower] != nil && x.bounds[upper] != nil && x.bounds[lower].limit.equal(x.bounds[upper].limit)
}
