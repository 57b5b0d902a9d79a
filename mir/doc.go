// Package mir reads the MIR that rustc prints and resolves it into typed
// control-flow graphs. Start with [Parse], which indexes a [Dump]; an [Item]
// is parsed when its [Body] is first asked for, and every statement keeps its
// Rust [Span].
//
// No proof covers this package, so a misread statement yields a theorem about
// the wrong kernel. It never skips or guesses: an unknown construct becomes an
// [Unsupported] node, and malformed text is a [*SyntaxError].
//
// Values are shared between bodies and goroutines. Never modify one.
package mir
