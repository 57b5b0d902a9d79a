// Package soundness has only tests. They try the parts that no proof covers against independent
// references: random programs against rustc, and random or mutated kernels against concrete runs.
//
// `make soak` runs them at length.
package soundness
