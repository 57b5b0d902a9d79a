// Package coqtest lets a test have the real coqc check generated text against the Coq library.
// The library comes from the user's cache, so only the first test after a change compiles it.
package coqtest

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/theories"
)

const module = "Test"

var build = sync.OnceValues(func() (*theories.Library, error) { return theories.Build(context.Background(), nil) })

// Library returns the compiled library.
func Library(tb testing.TB) *theories.Library {
	tb.Helper()
	library, err := build()
	require.NoError(tb, err)
	return library
}

// Accepts fails the test unless coqc accepts text, and returns what it printed.
func Accepts(tb testing.TB, text string) string {
	tb.Helper()
	output, err := Library(tb).Check(tb.Context(), module, text)
	require.NoError(tb, err)
	return output
}

// Rejects fails the test unless coqc rejects text, and returns its message.
func Rejects(tb testing.TB, text string) string {
	tb.Helper()
	_, err := Library(tb).Check(tb.Context(), module, text)
	var rejection *coq.Rejection
	require.ErrorAs(tb, err, &rejection)
	return rejection.Output
}
