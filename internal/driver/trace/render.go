package trace

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Formats has a writer for each value of --format.
var Formats = map[string]func(io.Writer, *Trace) error{"text": writeText, "json": writeJSON, "dot": writeDOT}

func writeJSON(w io.Writer, t *Trace) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(t)
}

func names(ids []int, separator string) string {
	all := make([]string, len(ids))
	for i, id := range ids {
		if all[i] = fmt.Sprint("e", id); id == 0 {
			all[i] = "launch"
		}
	}
	return strings.Join(all, separator)
}

func writeText(w io.Writer, t *Trace) error {
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	rows := []string{"event\tblock\tthread\tline\tMIR\tPTX\treads from"}
	for _, e := range t.Events {
		rows = append(rows, fmt.Sprintf("e%d\t%s\t%s\t%s:%d\t%s\t%s\t%s", e.ID, position(e.Block, t.Grid), position(e.Thread, t.Block),
			filepath.Base(e.File), e.Line, e.MIR, strings.Join(e.PTX, "; "), names(e.ReadsFrom, ", ")))
	}
	if _, err := fmt.Fprintln(columns, strings.Join(rows, "\n")); err != nil {
		return err
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	var text strings.Builder
	for line := range strings.Lines(table.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	if len(t.Coherence) > 0 {
		text.WriteString("\ncoherence order:\n")
	}
	for _, order := range t.Coherence {
		fmt.Fprintf(&text, "  %s: %s\n", order.Place, names(order.Writes, " -> "))
	}
	if len(t.Buffers) > 0 {
		text.WriteString("\nfinal buffers:\n")
	}
	for _, b := range t.Buffers {
		rest := ""
		if strconv.Itoa(len(b.Values)) != b.Length {
			rest = ", ... " + b.Length + " in all"
		}
		fmt.Fprintf(&text, "  %s = [%s%s]\n", b.Name, strings.Join(b.Values, ", "), rest)
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n", &text, t.ending())
	return err
}

func (t *Trace) ending() string {
	switch t.Outcome {
	case "fault":
		return fmt.Sprintf("fault[%s] at %s:%d: %s", t.Fault.Property, filepath.Base(t.Fault.File), t.Fault.Line, t.Fault.Message)
	case "hang":
		return t.Hang.String()
	case "finished":
		if w := t.WrongResult; w != nil {
			return fmt.Sprintf("every thread returned, and the postcondition at %s:%d is false: %s", filepath.Base(w.File), w.Line, w.Message)
		}
		return "every thread returned"
	default:
		return "some threads never return: they spin, wait, or need more steps than a trace has"
	}
}

// writeDOT draws a column for each thread, with edges for program order, reads-from and coherence.
func writeDOT(w io.Writer, t *Trace) error {
	var text strings.Builder
	fmt.Fprintf(&text, "digraph %q {\n  label=%q;\n  node [shape=box, fontname=monospace];\n", t.Kernel, t.ending())
	var actors []string
	events := map[string][]Event{}
	for _, e := range t.Events {
		actor := t.actor(e.Thread, e.Block)
		if events[actor] == nil {
			actors = append(actors, actor)
		}
		events[actor] = append(events[actor], e)
	}
	for i, actor := range actors {
		fmt.Fprintf(&text, "  subgraph cluster_%d {\n    label=%q;\n", i, actor)
		for j, e := range events[actor] {
			fmt.Fprintf(&text, "    e%d [label=%q];\n", e.ID, fmt.Sprintf("e%d: %s\n%s", e.ID, e.MIR, strings.Join(e.PTX, "; ")))
			if j > 0 {
				fmt.Fprintf(&text, "    e%d -> e%d;\n", events[actor][j-1].ID, e.ID)
			}
		}
		text.WriteString("  }\n")
	}
	for _, e := range t.Events {
		for _, write := range e.ReadsFrom {
			if write != 0 {
				fmt.Fprintf(&text, "  e%d -> e%d [label=rf, color=darkgreen, constraint=false];\n", write, e.ID)
			}
		}
	}
	for _, order := range t.Coherence {
		fmt.Fprintf(&text, "  %s [label=co, color=darkorange, constraint=false];\n", names(order.Writes, " -> "))
	}
	if t.Fault != nil && t.Fault.With != 0 {
		fmt.Fprintf(&text, "  fault [label=%q, color=red];\n  e%d -> fault [color=red, style=dashed, dir=none];\n", t.Fault.Message, t.Fault.With)
	}
	_, err := io.WriteString(w, text.String()+"}\n")
	return err
}
