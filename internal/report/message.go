package report

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// mostFindings is how many open obligations of one property a report shows, unless it is verbose.
const mostFindings = 3

// The kinds of message that are no verdict.
const (
	errorKind   = "error"
	warningKind = "warning"
	noteKind    = "note"
)

var absences = map[string]string{
	"race": "data race", "barrier": "barrier divergence", "memory": "memory fault", "panic": "panic",
	"ensures": "broken postcondition", "termination": "hang", "resources": "excess of resources", "ptx": "weakened synchronisation in its PTX",
	"launch": "launch site that breaks its contract",
}

// message is one paragraph of a report, in the manner of rustc's diagnostics.
type message struct {
	// kind is a verdict, errorKind or warningKind.
	kind       string
	properties []string
	headline   string
	locations  []verify.Location
	notes      []note
	witness    *verify.Witness
	// excused says that cuq.toml expects this verdict.
	excused bool
}

type note struct{ kind, text string }

func (m *message) note(kind string, texts ...string) {
	for _, text := range texts {
		if text != "" {
			m.notes = append(m.notes, note{kind, text})
		}
	}
}

func (m message) is(verdict judge.Verdict) bool { return m.kind == verdict.String() }

func (m message) title() string {
	if len(m.properties) == 0 {
		return m.kind
	}
	return fmt.Sprintf("%s[%s]", m.kind, strings.Join(m.properties, ", "))
}

// prose is the message without excerpts, for a viewer that shows the source itself.
func (m message) prose() string {
	lines := []string{m.headline}
	for _, at := range m.locations {
		if at.Label != "" {
			lines = append(lines, fmt.Sprintf("%s:%d: %s", OneLine(pathOf(at)), at.Line, at.Label))
		}
	}
	for _, n := range m.notes {
		lines = append(lines, n.kind+": "+n.text)
	}
	return Printable(strings.Join(lines, "\n"))
}

// pathOf is a location's file from the root of its repository.
func pathOf(at verify.Location) string { return cmp.Or(at.Path, at.File) }

func messages(k *verify.Kernel, detail Detail) []message {
	if k.Error != nil {
		return []message{finding(errorKind, *k.Error)}
	}
	var all []message
	for _, verdict := range []judge.Verdict{judge.Refuted, judge.Unsupported, judge.Unknown, judge.Proved} {
		for _, group := range alike(k, verdict) {
			all = append(all, describe(k, group, detail)...)
		}
	}
	// A fault that no contract excuses comes first.
	slices.SortStableFunc(all, func(a, b message) int { return a.rank(k) - b.rank(k) })
	if len(all) > 0 && k.Verdict != judge.Unsupported {
		all[0].notes = slices.Insert(all[0].notes, premisesAt(all[0]), premises(k)...)
	}
	return append(all, warnings(k)...)
}

func lacksContract(k *verify.Kernel, property string) bool {
	return k.Suggested != nil && slices.Contains(k.Suggested.Excuses, property)
}

func (m message) rank(k *verify.Kernel) int {
	if m.is(judge.Refuted) && !lacksContract(k, m.properties[0]) {
		return 0
	}
	return 1
}

// suggestion goes before the verdicts of a kernel that has one.
func suggestion(k *verify.Kernel) message {
	s := k.Suggested
	var clauses, gone, stay []string
	for _, text := range s.Requires {
		clauses = append(clauses, "//@ requires "+text)
	}
	if s.SharedRefWrites {
		clauses = append(clauses, "//@ allow shared_ref_writes")
	}
	for _, p := range k.Properties {
		if lacksContract(k, p.Name) {
			gone = append(gone, absences[p.Name])
		} else if p.Verdict == judge.Refuted {
			stay = append(stay, absences[p.Name])
		}
	}
	m := message{kind: noteKind, headline: fmt.Sprintf("`%s` has no contract, and has no %s under this one", k.Name, either(gone))}
	m.locations = []verify.Location{{File: k.Location.File, Path: k.Location.Path, Line: k.Location.Line, Column: k.Location.Column}}
	if len(stay) > 0 {
		m.headline = fmt.Sprintf("`%s` has no contract; this one rules out a %s, but not its %s", k.Name, either(gone), either(stay))
	} else if s.Verdict == judge.Proved {
		m.headline = fmt.Sprintf("`%s` fails only for lack of a contract, and is proved under this one", k.Name)
	}
	m.note("contract", strings.Join(clauses, "\n"))
	m.note("caution", s.Cautions...)
	if len(stay) == 0 {
		m.note("help", "if the host's launches meet it, put it above the kernel, or run `cuq suggest --write`")
	}
	return m
}

func warnings(k *verify.Kernel) []message {
	var all []message
	for _, warning := range k.Warnings {
		all = append(all, finding(warningKind, warning))
	}
	if e := k.Expected; e != nil && e.Standing != verify.Met && k.Error == nil {
		m := message{kind: warningKind, locations: []verify.Location{e.Location}}
		m.headline = fmt.Sprintf("the entry for `%s` is stale: it expects %s, but the kernel is %s", k.Name, e, found(k))
		m.note("reason", e.Reason)
		if k.Verdict == judge.Proved {
			m.note("help", "remove `expect` and `reason`, so that the gate keeps what is now proved")
		} else {
			m.note("help", "mend the kernel, or update the entry")
		}
		all = append(all, m)
	}
	return all
}

// found is the kernel's verdict, in as much detail as its entry has.
func found(k *verify.Kernel) string {
	actual := verify.Expectation{Verdict: k.Verdict, Properties: map[string]judge.Verdict{}}
	for _, p := range k.Properties {
		if p.Verdict != judge.Proved && len(k.Expected.Properties) > 0 {
			actual.Properties[p.Name] = p.Verdict
		}
	}
	return actual.String()
}

// premises are what all of a kernel's verdicts rest on, so only its first message lists them.
func premises(k *verify.Kernel) []note {
	var m message
	m.note("requires", k.Requires...)
	m.note("assumed", k.Assumptions...)
	for _, buffer := range k.Buffers {
		m.note("data", useOf(buffer))
	}
	return m.notes
}

// movementTheorem continues a list of theorems.
func movementTheorem(k *verify.Kernel) string {
	for _, buffer := range k.Buffers {
		if buffer.Theorem != "" {
			return ", " + buffer.Theorem
		}
	}
	return ""
}

// useOf says what is known of a buffer, if anything, and what its caller gains by that.
func useOf(buffer verify.Buffer) string {
	switch {
	case buffer.NeverRead && buffer.NeverWritten:
		return buffer.Name + " is untouched, so it needs no copy either way"
	case buffer.NeverWritten:
		return buffer.Name + " is never written, so it needs no copy back"
	case buffer.NeverRead:
		return buffer.Name + " is never read, so the kernel does not need its contents"
	default:
		return ""
	}
}

func premisesAt(m message) int {
	if i := slices.IndexFunc(m.notes, func(n note) bool { return n.kind == "checked" || n.kind == "help" }); i >= 0 {
		return i
	}
	return len(m.notes)
}

// alike groups the properties that have this verdict for the same reason.
func alike(k *verify.Kernel, verdict judge.Verdict) [][]verify.Property {
	var groups [][]verify.Property
	for _, p := range k.Properties {
		if p.Verdict != verdict {
			continue
		}
		i := slices.IndexFunc(groups, func(g []verify.Property) bool {
			return reflect.DeepEqual(g[0].Findings, p.Findings) && slices.Equal(g[0].UpTo, p.UpTo) &&
				slices.Equal(g[0].Notes, p.Notes) && k.Excuses(g[0]) == k.Excuses(p)
		})
		if i < 0 || verdict == judge.Refuted {
			groups = append(groups, []verify.Property{p})
		} else {
			groups[i] = append(groups[i], p)
		}
	}
	return groups
}

func describe(k *verify.Kernel, group []verify.Property, detail Detail) []message {
	var names, theorems, faults []string
	for _, p := range group {
		names, theorems, faults = append(names, p.Name), append(theorems, p.Theorem), append(faults, absences[p.Name])
	}
	first, checked := group[0], "coqc accepted "+strings.Join(theorems, ", ")
	if k.Theories != nil {
		checked = "with modified theories, " + checked
	}
	if first.Verdict == judge.Proved {
		m := message{kind: first.Verdict.String(), properties: names, headline: fmt.Sprintf("`%s` has no %s", k.Name, either(faults))}
		m.locations = []verify.Location{{File: k.Location.File, Path: k.Location.Path, Line: k.Location.Line, Column: k.Location.Column}}
		m.note("up to", upTo(first.UpTo))
		m.note("note", first.Notes...)
		m.note("checked", checked+movementTheorem(k))
		if k.PTXModel != nil && slices.Contains(names, "race") {
			m.note("PTX model", k.PTXModel.Theorem+" carries this over, if compiled as the ABI says and without load buffering (docs/ptx-model.md has all hypotheses)")
		}
		return []message{m}
	}
	shown := first.Findings
	if detail != Verbose {
		shown = shown[:min(len(shown), mostFindings)]
	}
	var all []message
	for i, f := range shown {
		help := f.Help
		f.Help = ""
		m := finding(first.Verdict.String(), f)
		m.properties, m.witness, m.excused = names, first.Witness, k.Excuses(first)
		if m.excused {
			m.note("expected", k.Expected.Reason)
		}
		if first.Witness != nil {
			m.note("witness", launch(first.Witness))
			if detail == Verbose {
				m.note("steps", steps(first.Witness))
			}
		}
		if first.Theorem != "" {
			m.note("checked", checked)
		}
		if hidden := len(first.Findings) - len(shown); hidden > 0 && i == len(shown)-1 {
			m.note("note", fmt.Sprintf("%d more stayed open; `--verbose` lists them all", hidden))
		}
		if lacksContract(k, first.Name) {
			m.note("note", "this is for lack of a contract: Coq has ruled it out under the suggested one")
		}
		m.note("help", help)
		all = append(all, m)
	}
	return all
}

func finding(kind string, f verify.Finding) message {
	m := message{kind: kind, headline: f.Message, locations: f.Locations}
	m.note("goal", f.Goal)
	m.note("note", f.Notes...)
	m.note("help", f.Help)
	return m
}

func upTo(names []string) string {
	if len(names) == 0 {
		return ""
	}
	faults := make([]string, len(names))
	for i, name := range names {
		faults[i] = absences[name]
	}
	return "the first " + either(faults) + ", after which nothing is claimed"
}

func either(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

func launch(w *verify.Witness) string {
	parts := []string{
		fmt.Sprintf("grid (%d, %d, %d)", w.Grid[0], w.Grid[1], w.Grid[2]),
		fmt.Sprintf("block (%d, %d, %d)", w.Block[0], w.Block[1], w.Block[2]),
	}
	if w.DynamicShared != 0 {
		parts = append(parts, fmt.Sprint("dynamic_shared = ", w.DynamicShared))
	}
	for _, argument := range w.Arguments {
		parts = append(parts, argument.Name+" = "+argument.Value)
	}
	return strings.Join(parts, ", ")
}

func steps(w *verify.Witness) string {
	var lines []string
	for _, event := range w.Events {
		if event.Skipped > 0 {
			lines = append(lines, fmt.Sprintf("%s: ... %d more", w.Lanes[event.Lane], event.Skipped))
		}
		line := w.Lanes[event.Lane] + ": " + event.Text
		if event.Location != nil {
			line += fmt.Sprintf(" (line %d)", event.Location.Line)
		}
		if event.WaitsFor != nil {
			line += ", waiting for " + w.Lanes[*event.WaitsFor]
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// modifiedTheories has a sentence for each copy of the library that a verdict is about.
func modifiedTheories(kernels ...*verify.Kernel) (notices []string) {
	for _, k := range kernels {
		if k.Theories != nil && !slices.Contains(notices, OneLine(k.Theories.String())) {
			notices = append(notices, OneLine(k.Theories.String()))
		}
	}
	return notices
}

// runWarnings are those about no one kernel.
func runWarnings(result *verify.Result) []string {
	return slices.Concat(modifiedTheories(result.Kernels...), result.Warnings)
}

// Summary is the result in one line: "3 kernels: 2 proved, 1 refuted (1 as expected); 1 not built".
func Summary(result *verify.Result) string {
	counts, expected := map[string]int{}, map[string]int{}
	for _, k := range result.Kernels {
		if counts[k.Outcome()]++; k.Gate() != k.Verdict && k.Gate() == judge.Proved {
			expected[k.Outcome()]++
		}
	}
	var parts []string
	for _, outcome := range []string{"proved", "refuted", "unknown", "unsupported", "in error"} {
		if expected[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s (%d as expected)", counts[outcome], outcome, expected[outcome]))
		} else if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	text := fmt.Sprint(len(result.Kernels), " kernels")
	if len(result.Kernels) == 1 {
		text = "1 kernel"
	}
	if result.Shard != nil {
		text += " in shard " + result.Shard.String()
	}
	if len(parts) > 0 {
		text += ": " + strings.Join(parts, ", ")
	}
	if len(result.NotBuilt) > 0 {
		text += fmt.Sprintf("; %d not built", len(result.NotBuilt))
	}
	return text
}
