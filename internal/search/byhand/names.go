package byhand

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/tidy"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var (
	positionNames = []string{"thread_x", "thread_y", "thread_z", "block_x", "block_y", "block_z"}
	shapeNames    = []string{"block_dim_x", "block_dim_y", "block_dim_z", "grid_dim_x", "grid_dim_y", "grid_dim_z", "dynamic_shared"}
	// reserved are Coq's keywords, and the names that a goal or its stub uses.
	reserved = strings.Fields(`as at by cofix else end exists exists2 fix for forall fun if in let match mod return then using where with
		Prop Set SProp Type True False Z L env input contents wrap truthy entry`)
)

// namer turns the source's names into Coq identifiers, no two of them the same.
type namer map[string]bool

func (n namer) fresh(source string) string {
	name := strings.TrimLeft(emit.ProofFile(source), "_")
	if name == "" || name[0] <= '9' {
		name = "value_" + name
	}
	for n[name] || slices.Contains(reserved, name) {
		name += "'"
	}
	n[name] = true
	return name
}

func inputName(k *kernel.Kernel, input int) string {
	if input < kernel.FirstInput {
		return shapeNames[input-1]
	}
	return k.Inputs[input-kernel.FirstInput].Name
}

// symbolName follows first_copy and stranger_copy in theories/Checker/Pairs.v, for a goal about two threads.
func symbolName(symbol int, ofPair bool, known map[int]string) string {
	prefix := ""
	if ofPair {
		prefix, symbol = [...]string{"", "other_", "later_", "more_"}[symbol%4], symbol/4
	}
	if symbol >= kernel.ThreadX && symbol <= kernel.BlockZ {
		return prefix + positionNames[symbol-1]
	}
	if name := known[symbol]; name != "" && name[0] != '_' {
		return prefix + name
	}
	return fmt.Sprint(prefix, "value_", symbol)
}

// variable is something that an invariant can name: a number, or else a buffer as the launch leaves it.
type variable struct {
	name   string
	value  *term.Term
	buffer *kernel.Parameter
}

// loop is a loop's header, with what is known there.
type loop struct {
	header int
	span   kernel.Span
	// own are the thread's variables, and shared what every loop has.
	own, shared []variable
}

// loops lists them in the order of their numbers.
func loops(k *kernel.Kernel) []loop {
	var all []loop
	for _, l := range flow.Loops(k) {
		names, found := namer{}, loop{header: l.Header, span: k.Blocks[l.Header].Span}
		for _, local := range tidy.LiveAt(k, l.Header) {
			if local >= kernel.FirstLocal {
				found.own = append(found.own, variable{name: names.fresh(k.Locals[local-kernel.FirstLocal].Name), value: term.Var(local)})
			}
		}
		found.shared = append(launchVariables(k, names), variable{name: names.fresh("iterations"), value: prove.Trips(l.Header)})
		all = append(all, found)
	}
	return all
}

func launchVariables(k *kernel.Kernel, names namer) (all []variable) {
	for i, input := range k.Inputs {
		if input.Role != kernel.Placement {
			all = append(all, variable{name: names.fresh(input.Name), value: term.Input(kernel.FirstInput + i)})
		}
	}
	for _, p := range k.Parameters {
		if p.Value == nil && p.Type != term.Integer {
			all = append(all, variable{name: names.fresh(p.Name), buffer: &p})
		}
	}
	for i, name := range positionNames {
		all = append(all, variable{name: names.fresh(name), value: term.Var(i + 1)})
	}
	for i, name := range shapeNames {
		all = append(all, variable{name: names.fresh(name), value: term.Input(i + 1)})
	}
	return all
}

func namesOf(variables []variable) (names []string) {
	for _, v := range variables {
		names = append(names, v.name)
	}
	return names
}
