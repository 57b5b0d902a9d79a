package suggest

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// Outcome is a kernel's suggestion, and what Coq said under it.
type Outcome struct {
	Suggestion
	// Stated is the contract that the kernel had before.
	Stated *contract.Contract
	Report *verify.Kernel
	// File is the cuq.toml of its package, and Table its name there. That is empty if no name is only its own.
	File, Table string

	crate string
}

const nameless = "no name in cuq.toml means only this kernel; rename it, or write its clauses above it after `//@`"

func (o Outcome) isConfirmed() bool { return o.Report.Verdict == judge.Proved }

// TOML writes a cuq.toml. It repeats what the present one says of these kernels, so that it can
// replace that. Clauses that Coq has not confirmed are comments.
func TOML(outcomes []Outcome) string {
	entries := make([]string, len(outcomes))
	for i, o := range outcomes {
		entry := o.entry()
		if o.Table == "" || slices.ContainsFunc(outcomes[:i], func(other Outcome) bool { return other.Table == o.Table }) {
			entry = comments([]string{nameless, strings.TrimSuffix(entry, "\n")})
		}
		if entries[i] = comments(o.remarks()) + entry; slices.ContainsFunc(outcomes, func(other Outcome) bool { return other.File != o.File }) {
			entries[i] = comments([]string{"for " + o.File}) + entries[i]
		}
	}
	return strings.Join(entries, "\n")
}

func (o Outcome) entry() string {
	var text strings.Builder
	kept, added := contract.Merge(o.Stated), o.Suggestion
	if !o.isConfirmed() {
		added = Suggestion{}
	}
	var aliases, allowed []string
	for _, alias := range kept.MayAlias {
		if inConfig(alias.Span.File) {
			aliases = append(aliases, alias.First+", "+alias.Second)
		}
	}
	if kept.EarlyExit {
		allowed = append(allowed, "early_exit")
	}
	if kept.SharedRefWrites || added.SharedRefWrites {
		allowed = append(allowed, "shared_ref_writes")
	}
	if kept.OrderedBlocks || added.OrderedBlocks {
		allowed = append(allowed, "ordered_blocks")
	}
	if kept.NonTermination {
		allowed = append(allowed, "non_termination")
	}
	text.WriteString(header(cmp.Or(o.Table, o.Report.Name)) + "\n")
	text.WriteString(list("requires", slices.Concat(configured(kept.Requires), added.Requires)))
	text.WriteString(list("ensures", configured(kept.Ensures)))
	text.WriteString(list("may_alias", aliases))
	text.WriteString(list("allow", allowed))
	var protocols []contract.Condition
	for _, stated := range kept.Protocols {
		protocols = append(protocols, stated.Condition)
	}
	text.WriteString(list("protocol", configured(protocols)))
	var statics []contract.Condition
	for _, stated := range kept.Foreign {
		statics = append(statics, contract.Condition{Text: stated.Name + ": " + stated.Space, Span: stated.Span})
	}
	text.WriteString(list("foreign", configured(statics)))
	if o.Report.Expected != nil {
		text.WriteString("# cuq.toml also has an `expect` for this kernel, which is not repeated here\n")
	}
	return text.String()
}

func (o Outcome) remarks() []string {
	var reasons []string
	for _, p := range o.Report.Properties {
		if p.Verdict == o.Report.Verdict && len(p.Findings) > 0 {
			finding := p.Findings[0]
			finding.Help = ""
			reasons = lists.AppendNew(reasons, "  "+finding.String())
		}
	}
	for _, clause := range o.Requires {
		reasons = append(reasons, "  tried: requires "+clause)
	}
	for _, word := range o.allowed() {
		reasons = append(reasons, "  tried: allow "+word)
	}
	switch verdict := o.Report.Verdict; {
	case verdict == judge.Proved && o.isEmpty():
		return []string{"confirmed: Coq proved the kernel as it stands"}
	case verdict == judge.Proved:
		return append([]string{"confirmed: Coq proved the kernel under these clauses"}, o.cautions()...)
	case o.failsOnlyAtLaunch():
		return append([]string{"looks faulty: the kernel is proved, but one of the crate's own launches is not one that it can take"}, reasons...)
	case verdict == judge.Refuted && o.RanOutOfTime:
		return append([]string{"not confirmed: the search ran out of time; raise --timeout"}, reasons...)
	case verdict == judge.Refuted && o.NeedsOneThread:
		return append([]string{"looks faulty: only a launch of one thread avoids its race, which Coq confirmed"}, reasons...)
	case verdict == judge.Refuted && !o.failsAlone():
		return append([]string{"looks faulty: no launch condition was found that avoids this fault, which Coq confirmed"}, reasons...)
	case verdict == judge.Refuted:
		return append([]string{"not confirmed: the kernel is faulty, or needs a clause that was not found; Coq confirmed this fault"}, reasons...)
	case verdict == judge.Unsupported:
		return append([]string{"unsupported: cuq cannot read the kernel"}, reasons...)
	}
	return append([]string{"not confirmed: neither a proof nor a fault was found"}, reasons...)
}

func (o Outcome) cautions() (remarks []string) {
	for _, caution := range o.Cautions {
		remarks = append(remarks, "caution: "+caution)
	}
	return remarks
}

func (o Outcome) failsOnlyAtLaunch() bool {
	failed := lists.Filter(o.Report.Properties, func(p verify.Property) bool { return p.Verdict != judge.Proved })
	return len(failed) == 1 && failed[0].Name == judge.Launch && failed[0].Verdict == judge.Refuted
}

// failsAlone reports whether a thread can fault by itself, which a bound that was missed can explain.
func (o Outcome) failsAlone() bool {
	return slices.ContainsFunc(o.Report.Properties, func(p verify.Property) bool {
		return p.Verdict == judge.Refuted && (p.Name == "memory" || p.Name == "panic")
	})
}

func inConfig(file string) bool { return filepath.Base(file) == contract.ConfigName }

func configured(conditions []contract.Condition) []string {
	var texts []string
	for _, c := range conditions {
		if inConfig(c.Span.File) {
			texts = append(texts, c.Text)
		}
	}
	return texts
}

// comments keeps out the control characters, which TOML allows in none.
func comments(remarks []string) string {
	var text strings.Builder
	for _, remark := range remarks {
		for line := range strings.SplitSeq(remark, "\n") {
			text.WriteString("# " + strings.Join(strings.FieldsFunc(strings.ToValidUTF8(line, "?"), unicode.IsControl), " ") + "\n")
		}
	}
	return text.String()
}

// header names the parent itself: entries are printed one by one, and TOML lets no `[kernels]` come twice.
func header(table string) string {
	return "[kernels." + strings.TrimPrefix(strings.TrimSpace(encode(table, struct{}{}, false)), "[")
}

func list(key string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return encode(key, items, len(items) > 1)
}

func encode(key string, value any, multiline bool) string {
	var text strings.Builder
	_ = toml.NewEncoder(&text).SetArraysMultiline(multiline).SetIndentSymbol("    ").Encode(map[string]any{key: value}) // strings always encode
	return text.String()
}
