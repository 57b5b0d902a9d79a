package term

import (
	"slices"
	"sync"
	"weak"
)

const (
	// shardBits spreads a set over so many locks that the jobs of a run seldom wait.
	shardBits = 6
	// leastSweep is the size below which a shard keeps the entries of what has been collected.
	leastSweep = 64
)

// weakSet holds one of each value that is in use. It keeps none alive, so that memory stays level in
// a process that verifies again and again.
type weakSet[T any] [1 << shardBits]shard[T]

type shard[T any] struct {
	mutex  sync.Mutex
	byHash map[uint64][]weak.Pointer[T]
	// untilSweep counts the additions that are left before the dead entries are dropped.
	untilSweep int
}

// intern returns the member with this hash that is the wanted one, and adds a new one if there is none.
func (set *weakSet[T]) intern(hash uint64, isWanted func(*T) bool, create func() *T) *T {
	s := &set[hash>>(64-shardBits)]
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, entry := range s.byHash[hash] {
		if member := entry.Value(); member != nil && isWanted(member) {
			return member
		}
	}
	if s.untilSweep--; s.untilSweep < 0 {
		s.sweep()
	}
	member := create()
	s.byHash[hash] = append(slices.DeleteFunc(s.byHash[hash], isDead), weak.Make(member))
	return member
}

func isDead[T any](entry weak.Pointer[T]) bool { return entry.Value() == nil }

// sweep makes a new map, since a map never shrinks.
func (s *shard[T]) sweep() {
	living := map[uint64][]weak.Pointer[T]{}
	for hash, entries := range s.byHash {
		if entries = slices.DeleteFunc(entries, isDead); len(entries) > 0 {
			living[hash] = entries
		}
	}
	s.byHash, s.untilSweep = living, max(leastSweep, len(living))
}
