package litmus

import (
	"fmt"
	"slices"
	"strings"
)

// String shows the answer, with the execution if there is one. It ends in a newline.
func (r *Result) String() string {
	if r.Holds == nil {
		return fmt.Sprintf("%s: unsupported: %s\n", r.File, r.Unsupported)
	}
	headline := fmt.Sprintf("%s: %s: %s\n", r.File, choose(*r.Holds, "holds", "does not hold"), r.Claim)
	verb := choose(r.quantifier == ForAll, "breaks", "meets")
	if r.Execution == nil {
		return fmt.Sprintf("%s  the model allows no execution that ends and %s the condition (candidates rejected: %d)\n", headline, verb, r.Rejected)
	}
	return fmt.Sprintf("%s  the model allows this execution, which %s the condition:\n%s", headline, verb, r.Execution)
}

func (x *Execution) String() string {
	width := 0
	for _, e := range x.Events {
		width = max(width, len(e.Instruction))
	}
	var text strings.Builder
	for i, e := range x.Events {
		text.WriteString(strings.TrimRight(fmt.Sprintf("    e%-2d P%d  %-*s  %s", i, e.Thread, width, e.Instruction, e.effect()), " ") + "\n")
	}
	var finals []string
	for _, f := range x.Final {
		finals = append(finals, fmt.Sprintf("%s = %d", f.Name, f.Value))
	}
	list := func(title string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(&text, "    %s: %s\n", title, strings.Join(items, ", "))
		}
	}
	list("coherence order", immediate(x.Coherence))
	list("Fence-SC order", immediate(x.FenceSC))
	list("at the end", finals)
	return text.String()
}

func (e Event) effect() string {
	var parts []string
	if e.Source != nil {
		parts = append(parts, fmt.Sprintf("reads %d from e%d", *e.Loaded, *e.Source))
	} else if e.Loaded != nil {
		parts = append(parts, fmt.Sprintf("reads the initial %d", *e.Loaded))
	}
	if e.Stored != nil {
		parts = append(parts, fmt.Sprintf("writes %d", *e.Stored))
	}
	return strings.Join(parts, ", ")
}

// immediate shows the pairs of an order that have nothing between them.
func immediate(order [][2]int) []string {
	var shown []string
	for _, pair := range order {
		between := func(first [2]int) bool {
			return first[0] == pair[0] && slices.Contains(order, [2]int{first[1], pair[1]})
		}
		if !slices.ContainsFunc(order, between) {
			shown = append(shown, fmt.Sprintf("e%d < e%d", pair[0], pair[1]))
		}
	}
	return shown
}
