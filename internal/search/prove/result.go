package prove

import (
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Options say what to prove.
type Options struct {
	// Wanted lists the properties to try. It is empty for all four.
	Wanted []kernel.Property
	// IsRefuted, if set, is asked once a first, modest try has left something open. A kernel that faults gets no other.
	// It is asked again, with the suspicions, before a try that unrolls every short loop.
	IsRefuted func([]kernel.Suspicion) bool
	// Termination asks for ranks too, if `barrier` is established.
	Termination bool
}

// KnownToFault is an [Options.IsRefuted].
func KnownToFault([]kernel.Suspicion) bool { return true }

// Result is an outline, with what it shows and what it leaves open.
type Result struct {
	// Established lists the properties that [check] should accept together with Outline.
	Established []kernel.Property
	// Outline is nil if nothing is established.
	Outline *outline.Outline
	// Open has at least one entry for each wanted property that is not established.
	Open []Obligation
	// Suspicions restate some of the open obligations, for the search for a witness.
	Suspicions []kernel.Suspicion
	// FailedHints are the user's invariants for which no proof was found.
	FailedHints []kernel.Invariant
	// FailedProtocols is empty if the proof needs no protocol.
	FailedProtocols []FailedProtocol
	// Ranking is nil unless it is asked for.
	Ranking *Ranking

	conditional *ConditionalProof
	attempt     *attempt
}

// Obligation is a goal that stayed open.
type Obligation struct {
	Property kernel.Property
	// What completes "could not rule out that ...": "a thread reads out of bounds".
	// It is empty for an assertion that gives no reason.
	What string
	// Spans are the places involved: none, one, or two for a goal about two threads.
	Spans []kernel.Span
	// Help says what might close it.
	Help string
	// Goal is what was to show, in the source's names, and Limit a documented limit that may be the cause. Either may be empty.
	Goal, Limit string
}

func byAThread(reason string) string {
	if reason == "" {
		return ""
	}
	return "a thread " + reason
}
