package litmus

import (
	"iter"
	"slices"
)

// product yields each way to take one item from every sequence. It reuses the slice that it yields.
func product[T any](choices []iter.Seq[T]) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		chosen := make([]T, len(choices))
		var from func(int) bool
		from = func(i int) bool {
			if i == len(choices) {
				return yield(chosen)
			}
			for chosen[i] = range choices[i] {
				if !from(i + 1) {
					return false
				}
			}
			return true
		}
		from(0)
	}
}

// subsets yields each choice of size events.
func subsets(events []*event, size int) iter.Seq[[]*event] {
	return func(yield func([]*event) bool) {
		if size == 0 {
			yield(nil)
			return
		}
		for i := 0; i+size <= len(events); i++ {
			for rest := range subsets(events[i+1:], size-1) {
				if !yield(append([]*event{events[i]}, rest...)) {
					return
				}
			}
		}
	}
}

// interleavings yields each order of the events that keeps every thread's own. The events of a thread must be adjacent.
func interleavings(events []*event) iter.Seq[[]*event] {
	return func(yield func([]*event) bool) {
		if len(events) == 0 {
			yield(nil)
		}
		for i, first := range events {
			if i > 0 && events[i-1].thread == first.thread {
				continue
			}
			for rest := range interleavings(slices.Concat(events[:i], events[i+1:])) {
				if !yield(append([]*event{first}, rest...)) {
					return
				}
			}
		}
	}
}
