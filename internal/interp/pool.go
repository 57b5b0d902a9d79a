package interp

// pool hands out values that an earlier run has used, since a search makes thousands of short runs.
// The taker resets each.
type pool[T any] struct {
	all  []*T
	used int
}

func (p *pool[T]) take() *T {
	if p.used == len(p.all) {
		fresh := make([]T, min(p.used+1, 256))
		for i := range fresh {
			p.all = append(p.all, &fresh[i])
		}
	}
	p.used++
	return p.all[p.used-1]
}

func (p *pool[T]) taken() []*T { return p.all[:p.used] }
