package report

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/cuq-verifier/cuq/internal/verify"
)

// mostFindings is how many open obligations of one property the text shows. JSON has them all.
const mostFindings = 3

var verdictColours = map[verify.Verdict]color.Attribute{
	verify.Proved: color.FgGreen, verify.Unknown: color.FgYellow, verify.Unsupported: color.FgMagenta, verify.Refuted: color.FgRed,
}

var absences = map[string]string{
	"race": "data race", "barrier": "barrier divergence", "memory": "memory fault", "panic": "panic",
}

// message is one paragraph of the report, in the manner of rustc's diagnostics.
type message struct {
	title     string
	colour    color.Attribute
	headline  string
	locations []verify.Location
	notes     []note
}

type note struct{ kind, text string }

func (m *message) note(kind string, texts ...string) {
	for _, text := range texts {
		if text != "" {
			m.notes = append(m.notes, note{kind, text})
		}
	}
}

// Text writes the report for people. It leaves out the result's own errors and warnings, which
// belong on standard error.
func Text(w io.Writer, result *verify.Result, coloured bool) error {
	page := page{coloured: coloured}
	for _, k := range result.Kernels {
		for _, m := range messages(k) {
			page.write(m)
		}
	}
	if len(result.Kernels) > 0 {
		page.WriteString(page.paint(summary(result), color.Bold) + "\n")
	}
	_, err := io.WriteString(w, page.String())
	return err
}

func messages(k *verify.Kernel) []message {
	if k.Error != nil {
		return []message{finding("error", color.FgRed, *k.Error)}
	}
	var all []message
	for _, verdict := range []verify.Verdict{verify.Refuted, verify.Unsupported, verify.Unknown, verify.Proved} {
		for _, group := range alike(k.Properties, verdict) {
			all = append(all, describe(k, group)...)
		}
	}
	if len(all) > 0 && k.Verdict != verify.Unsupported {
		all[0].notes = slices.Insert(all[0].notes, premisesAt(all[0]), premises(k)...)
	}
	for _, warning := range k.Warnings {
		all = append(all, finding("warning", color.FgYellow, warning))
	}
	return all
}

// premises are what all of a kernel's verdicts rest on, so only its first message lists them.
func premises(k *verify.Kernel) []note {
	var m message
	m.note("requires", k.Requires...)
	m.note("assumed", k.Assumptions...)
	return m.notes
}

func premisesAt(m message) int {
	if i := slices.IndexFunc(m.notes, func(n note) bool { return n.kind == "checked" || n.kind == "help" }); i >= 0 {
		return i
	}
	return len(m.notes)
}

// alike groups the properties that have this verdict for the same reason.
func alike(properties []verify.Property, verdict verify.Verdict) [][]verify.Property {
	var groups [][]verify.Property
	for _, p := range properties {
		if p.Verdict != verdict {
			continue
		}
		i := slices.IndexFunc(groups, func(g []verify.Property) bool { return reflect.DeepEqual(g[0].Findings, p.Findings) })
		if i < 0 || verdict == verify.Refuted {
			groups = append(groups, []verify.Property{p})
		} else {
			groups[i] = append(groups[i], p)
		}
	}
	return groups
}

func describe(k *verify.Kernel, group []verify.Property) []message {
	var names, theorems, faults []string
	for _, p := range group {
		names, theorems, faults = append(names, p.Name), append(theorems, p.Theorem), append(faults, absences[p.Name])
	}
	first := group[0]
	title, colour := fmt.Sprintf("%s[%s]", first.Verdict, strings.Join(names, ", ")), verdictColours[first.Verdict]
	checked := "coqc accepted " + strings.Join(theorems, ", ")
	if first.Verdict == verify.Proved {
		m := message{title: title, colour: colour, headline: fmt.Sprintf("`%s` has no %s", k.Name, either(faults))}
		m.locations = []verify.Location{{File: k.Location.File, Line: k.Location.Line, Column: k.Location.Column}}
		m.note("up to", upTo(first.UpTo))
		m.note("checked", checked)
		if k.PTXModel != nil {
			m.note("PTX model", k.PTXModel.Theorem+" carries this over, if compiled as the ABI says and without load buffering (docs/ptx-model.md has all hypotheses)")
		}
		return []message{m}
	}
	var all []message
	for i, f := range first.Findings[:min(len(first.Findings), mostFindings)] {
		help := f.Help
		f.Help = ""
		m := finding(title, colour, f)
		if first.Witness != nil {
			m.note("witness", launch(first.Witness))
			m.note("checked", checked)
		}
		if hidden := len(first.Findings) - mostFindings; hidden > 0 && i == mostFindings-1 {
			m.note("note", fmt.Sprintf("%d more stayed open; `--format json` lists them all", hidden))
		}
		m.note("help", help)
		all = append(all, m)
	}
	return all
}

func finding(title string, colour color.Attribute, f verify.Finding) message {
	m := message{title: title, colour: colour, headline: f.Message, locations: f.Locations}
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

func summary(result *verify.Result) string {
	counts := map[string]int{}
	for _, k := range result.Kernels {
		counts[k.Outcome()]++
	}
	var parts []string
	for _, outcome := range []string{"proved", "refuted", "unknown", "unsupported", "in error"} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	noun := "kernels"
	if len(result.Kernels) == 1 {
		noun = "kernel"
	}
	return fmt.Sprintf("%d %s: %s", len(result.Kernels), noun, strings.Join(parts, ", "))
}
