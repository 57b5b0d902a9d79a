// Package lists has the few helpers that package slices lacks.
package lists

import "slices"

// AppendNew appends the items that all does not hold yet.
func AppendNew[T comparable](all []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// Filter returns the items to keep, and leaves all as it is.
func Filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
