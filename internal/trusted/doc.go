// Package trusted holds, in its folders, all of cuq's Go code in which a mistake can make a verdict
// wrong. With it go mir, ptx, coq and theories. docs/trust.md says what each part is trusted for.
package trusted
