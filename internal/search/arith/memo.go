package arith

import "sync"

// memo remembers a pure function's results until [Forget], and is safe for concurrent use.
type memo[K comparable, V any] struct {
	results sync.Map
	listed  sync.Once
}

// memos lists those that have a result. Their users are counted, since atoms and monomials compare by address.
var memos struct {
	mutex sync.Mutex
	all   []*sync.Map
	users int
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	result, ok := m.results.Load(key)
	if !ok {
		m.listed.Do(func() {
			memos.mutex.Lock()
			defer memos.mutex.Unlock()
			memos.all = append(memos.all, &m.results)
		})
		result, _ = m.results.LoadOrStore(key, compute())
	}
	return result.(V)
}

// Use keeps [Forget] from doing anything until release is called.
func Use() (release func()) {
	count := func(change int) {
		memos.mutex.Lock()
		defer memos.mutex.Unlock()
		memos.users += change
	}
	count(1)
	return func() { count(-1) }
}

// Forget lets go of every term that the package has seen, unless it is in use. A process that calls it
// has to keep each search, and each [Poly], within a [Use].
func Forget() {
	memos.mutex.Lock()
	defer memos.mutex.Unlock()
	if memos.users == 0 {
		for _, results := range memos.all {
			results.Clear()
		}
	}
}
