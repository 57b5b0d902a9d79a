package compiled

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/emitted"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// maxSteps limits a kernel's PTX once its calls are inlined.
const maxSteps = 1 << 20

// independentThreads is the first architecture whose threads can meet from different instructions.
const independentThreads = 70

// Target is a kernel's PTX, with its calls inlined.
type Target struct {
	*program
	entry *ptx.Function
	// arguments gives the variable for each offset of each of the kernel's parameters that is read.
	arguments map[[2]int]int
}

// translator turns a PTX function, with the functions that it calls, into a program.
type translator struct {
	*Target
	// module is that of the current function.
	module    *emitted.Module
	variables map[string]int
	calls     []*ptx.Function
	code      map[*ptx.Function][]ptx.Step
	// scope tells the registers of one inlined call from those of another.
	scope, scopes int
	// bound gives the caller's names for the current function's parameters and results.
	bound map[string]string
	err   error
}

// Read readies a function for [Check]. Its error is a [*ptx.SyntaxError] or a [*kernel.Unsupported].
func Read(entry emitted.Code) (*Target, error) {
	t := &translator{
		Target: &Target{&program{}, entry.Function, map[[2]int]int{}}, module: entry.Module,
		variables: map[string]int{}, code: map[*ptx.Function][]ptx.Step{},
	}
	for _, exit := range t.function(entry.Function) {
		t.steps[exit].returns = true
	}
	if t.err != nil {
		return nil, t.err
	}
	t.finish()
	return t.Target, nil
}

func (t *translator) refuse(s ptx.Statement, format string, arguments ...any) {
	if t.err == nil {
		t.err = &kernel.Unsupported{What: fmt.Sprintf(format, arguments...), Span: kernel.Span{File: t.module.File, Line: s.Line}}
	}
}

// function adds a body, which starts at the next step, and lists the steps at which it returns.
func (t *translator) function(f *ptx.Function) (exits []int) {
	t.calls = append(t.calls, f)
	defer func() { t.calls = t.calls[:len(t.calls)-1] }()
	starts := make([]int, len(f.Body)+1)
	// These steps' next ones are positions in the body until all its steps exist.
	type jump struct{ step, index int }
	var jumps []jump
	goTo := func(from, position int) {
		jumps = append(jumps, jump{from, len(t.steps[from].next)})
		t.steps[from].next = append(t.steps[from].next, position)
	}
	for i, s := range f.Body {
		if starts[i] = len(t.steps); s.Guard != "" {
			guard := t.operand(s.Guard, ptx.Type{Class: 'p', Bits: 1})
			goTo(t.add(step{condition: guard, uses: guard.Vars(), next: []int{len(t.steps) + 1}, line: s.Line}), i+1)
		}
		switch s.Opcode {
		case "ret":
			exits = append(exits, t.add(step{}))
		case "exit":
			t.add(step{returns: endsThread(f, i)})
		case "trap":
			t.add(step{})
		case "bra":
			goTo(t.add(step{}), t.label(f, s, lastName(s)))
		case "brx":
			cases := f.Targets[lastName(s)]
			if len(cases) == 0 || len(s.Arguments[0].Parts) != 1 {
				t.refuse(s, "the jump `%s`", s.Text)
				return nil
			}
			for n, label := range cases[:len(cases)-1] {
				other := term.Not(term.Equal(t.operand(s.Arguments[0].Parts[0], word), term.Int(n)))
				goTo(t.add(step{condition: other, uses: other.Vars(), next: []int{len(t.steps) + 1}, line: s.Line}), t.label(f, s, label))
			}
			goTo(t.add(step{}), t.label(f, s, cases[len(cases)-1]))
		case "call":
			for _, exit := range t.call(s) {
				goTo(exit, i+1)
			}
		default:
			goTo(t.add(t.instruction(s, t.decoded(f)[i])), i+1)
		}
	}
	starts[len(f.Body)] = t.add(step{})
	for _, j := range jumps {
		t.steps[j.step].next[j.index] = starts[t.steps[j.step].next[j.index]]
	}
	return append(exits, starts[len(f.Body)])
}

func lastName(s ptx.Statement) string {
	if len(s.Arguments) == 0 {
		return ""
	}
	return strings.Join(s.Arguments[len(s.Arguments)-1].Parts, ", ")
}

func (t *translator) label(f *ptx.Function, s ptx.Statement, name string) int {
	position, known := f.Labels[name]
	if !known && t.err == nil {
		t.err = &ptx.SyntaxError{File: t.module.File, Line: s.Line, Reason: "there is no label " + name}
	}
	if position == ptx.Ambiguous {
		t.refuse(s, "the jump `%s`", s.Text)
		return 0
	}
	return position
}

// endsThread tells a real `exit` from the one that LLVM puts after a trap or a call that does not return.
func endsThread(f *ptx.Function, exit int) bool {
	if exit == 0 || f.Body[exit].Guard != "" || f.Body[exit-1].Guard != "" || f.Body[exit-1].Opcode != "call" && f.Body[exit-1].Opcode != "trap" {
		return true
	}
	return slices.ContainsFunc(f.Body, func(s ptx.Statement) bool {
		return slices.ContainsFunc(append([]string{lastName(s)}, f.Targets[lastName(s)]...), func(label string) bool { return f.Labels[label] == exit })
	})
}

// neverReturns holds of a panic, whatever its handler goes on to do.
func neverReturns(f *ptx.Function) bool {
	for i, s := range f.Body {
		if s.Opcode == "ret" || s.Opcode == "exit" && endsThread(f, i) || operationOf(s) != nil {
			return false
		}
	}
	return len(f.Body) > 0 && f.Body[len(f.Body)-1].Opcode == "exit"
}

// call inlines a function whose body can be had. Any other, and a recursive call, is taken not to
// synchronise: if it does, some operation of the kernel finds no match.
func (t *translator) call(s ptx.Statement) (exits []int) {
	named := slices.IndexFunc(s.Arguments, func(a ptx.Argument) bool { return !a.IsList && len(a.Parts) == 1 })
	if named < 0 {
		t.refuse(s, "the call `%s`", s.Text)
		return nil
	}
	code, found := t.module.Lookup(s.Arguments[named].Parts[0])
	if !found && t.module.Link != nil {
		code, found = t.module.Link(s.Arguments[named].Parts[0])
	}
	callee := code.Function
	switch {
	case !found || slices.Contains(t.calls, callee):
		return t.foreignCall(s)
	case neverReturns(callee):
		t.add(step{})
		return nil
	case len(t.steps) > maxSteps:
		t.refuse(s, "the very large function `%s`", callee.Name)
		return nil
	}
	bound := map[string]string{}
	for i, formal := range map[int][]ptx.Parameter{named - 1: callee.Results, named + 1: callee.Parameters} {
		for j, p := range formal {
			if i >= 0 && i < len(s.Arguments) && j < len(s.Arguments[i].Parts) {
				bound[p.Name] = t.qualified(s.Arguments[i].Parts[j])
			}
		}
	}
	outerScope, outerBound, outerModule := t.scope, t.bound, t.module
	t.scopes++
	t.scope, t.bound, t.module = t.scopes, bound, code.Module
	defer func() { t.scope, t.bound, t.module = outerScope, outerBound, outerModule }()
	return t.function(callee)
}

func (t *translator) foreignCall(s ptx.Statement) (exits []int) {
	unknown := step{personal: true, loads: true, stores: true, line: s.Line}
	for name, variable := range t.variables {
		if len(s.Arguments) > 1 && len(s.Arguments[0].Parts) > 0 && strings.HasPrefix(name, t.qualified(s.Arguments[0].Parts[0])+"+") {
			unknown.sets = append(unknown.sets, variable)
		}
	}
	if len(s.Arguments) > 1 && len(s.Arguments[0].Parts) > 0 {
		unknown.sets = append(unknown.sets, t.variable(t.qualified(s.Arguments[0].Parts[0])))
	}
	return []int{t.add(unknown)}
}

func (t *translator) qualified(name string) string {
	if outer, ok := t.bound[name]; ok {
		return outer
	}
	return fmt.Sprint(t.scope, name)
}

func (t *translator) variable(qualified string) int {
	if t.variables[qualified] == 0 {
		t.variables[qualified] = kernel.FirstLocal + len(t.variables)
	}
	return t.variables[qualified]
}

// instruction translates anything but a jump or a call.
func (t *translator) instruction(s ptx.Statement, decoded ptx.Step) step {
	result := step{op: operationOf(s), line: s.Line}
	if result.op != nil {
		result.op.Span, result.op.Text = kernel.Span{File: t.module.File, Line: s.Line}, s.Text
		if result.op.Kind > Fencing && t.module.Target != 0 && t.module.Target < independentThreads {
			result.op.aligned = true
		}
	}
	if (s.Opcode == "ld" || s.Opcode == "st") && len(s.Arguments) == 2 &&
		slices.ContainsFunc(s.Modifiers, func(m string) bool { return strings.HasPrefix(m, "param") }) {
		return t.passing(s)
	}
	sources := s.Arguments
	if len(sources) > 0 && !sources[0].IsAddress && hasResult(s) {
		for _, name := range sources[0].Parts {
			result.sets = append(result.sets, t.variable(t.qualified(name)))
		}
		sources = sources[1:]
	}
	for _, source := range sources {
		for _, name := range source.Parts {
			result.uses, result.personal = append(result.uses, t.operand(name, ptx.Type{}).Vars()...), result.personal || isPersonal(name)
		}
		if source.IsAddress {
			result.loads, result.stores, result.reads, result.address = s.Opcode != "st", s.Opcode != "ld", readType(typesOf(s)[0]), term.Zero
			for _, name := range source.Parts {
				result.address = term.Add(result.address, t.operand(name, ptx.Type{}))
			}
		}
	}
	// The carry flag and the active lanes are inputs that no operand names.
	result.personal = result.personal || slices.Contains(s.Modifiers, "local") || result.op != nil && result.op.Kind != BlockVote ||
		slices.Contains([]string{"addc", "subc", "madc", "activemask"}, s.Opcode)
	if len(result.sets) == 1 && !result.personal && !result.loads {
		result.value = t.arithmetic(s, decoded, sources)
	}
	return result
}

// passing treats each offset of a parameter as a variable.
func (t *translator) passing(s ptx.Statement) step {
	register, place := s.Arguments[0], s.Arguments[1]
	if s.Opcode == "st" {
		register, place = place, register
	}
	if len(place.Parts) == 0 || len(register.Parts) == 0 {
		t.refuse(s, "the instruction `%s`", s.Text)
		return step{}
	}
	ty, offset := typesOf(s)[0], 0
	if len(place.Parts) > 1 {
		offset, _ = t.operand(place.Parts[1], ptx.Type{}).Small()
	}
	// The parameter as a whole, or the register with its address, is a variable too: offsets may be read at other sizes.
	whole := t.variable(t.qualified(place.Parts[0]))
	result := step{line: s.Line, uses: []int{whole}}
	if s.Opcode == "st" {
		result.sets = []int{whole}
	}
	for i, name := range register.Parts {
		at := offset + i*ty.Bits/8
		slot := t.variable(fmt.Sprint(t.qualified(place.Parts[0]), "+", at))
		if index := slices.IndexFunc(t.calls[0].Parameters, func(p ptx.Parameter) bool { return p.Name == place.Parts[0] }); index >= 0 && len(t.calls) == 1 {
			t.arguments[[2]int{index, at}] = slot
		}
		if s.Opcode == "st" {
			result.sets, result.value = append(result.sets, slot), t.operand(name, ty)
		} else {
			result.sets, result.value = append(result.sets, t.variable(t.qualified(name))), asType(ty, term.Var(slot))
		}
		result.uses = append(result.uses, result.value.Vars()...)
	}
	if len(register.Parts) > 1 {
		result.value = nil
	}
	return result
}

func hasResult(s ptx.Statement) bool {
	if s.Opcode == "bar" || s.Opcode == "barrier" {
		return slices.Contains(s.Modifiers, "red")
	}
	return s.Opcode != "nanosleep"
}
