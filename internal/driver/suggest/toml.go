package suggest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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
}

// TOML writes the kernel's entry of a cuq.toml. It repeats what the present cuq.toml says, so that it
// can replace that. Clauses that Coq has not confirmed are comments.
func (o Outcome) TOML() string {
	var text strings.Builder
	for _, line := range o.remarks() {
		fmt.Fprintf(&text, "# %s\n", strings.ReplaceAll(line, "\n", "\n# "))
	}
	kept, added := contract.Merge(o.Stated), o.Suggestion
	if o.Report.Verdict != judge.Proved {
		added = Suggestion{}
		for _, clause := range o.Requires {
			fmt.Fprintf(&text, "#   tried: requires %s\n", clause)
		}
		if o.SharedRefWrites {
			text.WriteString("#   tried: allow shared_ref_writes\n")
		}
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
	// Entries are printed one by one, and TOML lets no `[kernels]` come twice.
	text.WriteString("[kernels." + strings.TrimPrefix(encode(o.Report.Name, struct{}{}, false), "["))
	writeList(&text, "requires", slices.Concat(configured(kept.Requires), added.Requires))
	writeList(&text, "ensures", configured(kept.Ensures))
	writeList(&text, "may_alias", aliases)
	writeList(&text, "allow", allowed)
	var protocols []contract.Condition
	for _, stated := range kept.Protocols {
		protocols = append(protocols, stated.Condition)
	}
	writeList(&text, "protocol", configured(protocols))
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
	var cautions []string
	for _, caution := range o.Cautions {
		cautions = append(cautions, "caution: "+caution)
	}
	switch verdict := o.Report.Verdict; {
	case verdict == judge.Proved && len(o.Requires) == 0 && !o.SharedRefWrites:
		return []string{"confirmed: Coq proved the kernel as it stands"}
	case verdict == judge.Proved:
		return append([]string{"confirmed: Coq proved the kernel under these clauses"}, cautions...)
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

func writeList(text *strings.Builder, key string, items []string) {
	if len(items) > 0 {
		text.WriteString(encode(key, items, len(items) > 1))
	}
}

func encode(key string, value any, multiline bool) string {
	var text strings.Builder
	_ = toml.NewEncoder(&text).SetArraysMultiline(multiline).SetIndentSymbol("    ").Encode(map[string]any{key: value}) // strings always encode
	return text.String()
}
