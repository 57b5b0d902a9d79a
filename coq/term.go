// Package coq writes Coq source and runs Coq's tools on it. Build a [Term] from the functions
// here, put it in a [File], and give the file's text to a [Toolchain].
//
// No proof covers the printer, so a misprinted term yields a theorem about something else. It
// prints only applications, lists and pairs, and never relies on an operator's precedence.
package coq

import "math/big"

// Term is a Coq expression.
type Term interface{ isTerm() }

// Ident is a name, which may be qualified.
type Ident string

// NumberKind is the type of a numeral.
type NumberKind uint8

// The kinds of numeral.
const (
	KindZ NumberKind = iota
	KindPositive
	KindNat
)

// Number is a numeral. A [File] refers to each one by name, because Coq reads names much faster.
type Number struct {
	Kind  NumberKind
	Value *big.Int
}

// Shared is a term that a [File] defines once and refers to by name, if it is repeated often
// enough to pay or nested too deeply for Coq's stack.
type Shared struct {
	// Key is comparable, and equal only for equal terms.
	Key any
	// Type is the term's type, a name in lower case. It also starts the name of the definition.
	Type Ident
	// Build makes the term. A file calls it once for each key.
	Build func() Term
}

type application struct {
	function  Ident
	arguments []Term
}

type list struct {
	elements []Term
	// tall puts each element on its own line.
	tall bool
}

type tuple []Term

type commented struct {
	text  string
	term  Term
	above bool
}

func (Ident) isTerm()       {}
func (Number) isTerm()      {}
func (Shared) isTerm()      {}
func (application) isTerm() {}
func (list) isTerm()        {}
func (tuple) isTerm()       {}
func (commented) isTerm()   {}

// None is the empty option.
const None = Ident("None")

// App applies a function or a constructor.
func App(function Ident, arguments ...Term) Term {
	if len(arguments) == 0 {
		return function
	}
	return application{function, arguments}
}

// Z is an integer.
func Z(n *big.Int) Term { return Number{KindZ, n} }

// Int is an integer of type Z.
func Int[N int | int64](n N) Term { return Z(big.NewInt(int64(n))) }

// Positive is a number of type positive. Coq rejects one below 1.
func Positive(n int) Term { return Number{KindPositive, big.NewInt(int64(n))} }

// Nat is a number of type nat, which Coq computes with in unary. Coq rejects one below 0.
func Nat(n int) Term { return Number{KindNat, big.NewInt(int64(n))} }

// Bool is true or false.
func Bool(value bool) Term {
	if value {
		return Ident("true")
	}
	return Ident("false")
}

// Some is an option that holds a value.
func Some(value Term) Term { return App("Some", value) }

// Pair is a pair or, with more parts, a tuple nested to the left.
func Pair(first, second Term, more ...Term) Term { return append(tuple{first, second}, more...) }

// List is a list on one line.
func List(elements ...Term) Term { return chunked(elements, false) }

// Lines is a list with a line for each element.
func Lines(elements ...Term) Term { return chunked(elements, true) }

// ListOf is the [List] of each item's term.
func ListOf[T any](items []T, convert func(T) Term) Term { return List(Map(items, convert)...) }

// Map converts each item.
func Map[T any](items []T, convert func(T) Term) []Term {
	terms := make([]Term, len(items))
	for i, item := range items {
		terms[i] = convert(item)
	}
	return terms
}

// longestList keeps a list, which Coq reads as nested applications, within Coq's stack.
const longestList = 256

func chunked(elements []Term, tall bool) Term {
	if len(elements) <= longestList {
		return list{elements, tall}
	}
	var chunks []Term
	for start := 0; start < len(elements); start += longestList {
		chunks = append(chunks, list{elements[start:min(start+longestList, len(elements))], tall})
	}
	return App("List.concat", chunked(chunks, true))
}

// Above puts a comment on the line above a term. Any text is safe, and an empty one prints nothing.
func Above(comment string, term Term) Term { return commented{comment, term, true} }

// Beside puts a comment after a term. Any text is safe, and an empty one prints nothing.
func Beside(term Term, comment string) Term { return commented{comment, term, false} }
