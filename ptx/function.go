package ptx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxFunctionRegisters = 1 << 20

// Code is a decoded function. Its scopes are resolved as in a [Template], and any other symbol is the module's.
type Code struct {
	Registers []Register
	// Variables starts with the function's results and parameters.
	Variables []Variable
	// Steps are in the order of the function's Body.
	Steps []Step
}

// Step is an instruction in a function.
type Step struct {
	Instruction
	Line int
	// Origins are its place in the source, and then those of the calls that were inlined to get there.
	Origins []Origin
	// Targets are the positions that a [Bra] can go to, and Callee is the function of a [Call].
	Targets []int
	Callee  string
	// Err is set, as an [*Error], if it could not be decoded. That matters only if it can run.
	Err error
}

// Origin is what a `.loc` names. File is a key of the module's Files.
type Origin struct{ File, Line, Column int }

// Decode reads the declarations and the instructions of a function that [ParseModule] has returned.
func (f *Function) Decode() (*Code, error) {
	r, steps := newResolver(maxFunctionRegisters), []Step{}
	for _, p := range slices.Concat(f.header.Results, f.header.Parameters) {
		if err := r.parameter(p); err != nil {
			return nil, &Error{p.Name, err.Error()}
		}
	}
	var origins []Origin
	chains := map[Origin][]Origin{}
	for _, item := range f.items {
		switch d := item.Declaration; {
		case item.Instruction != nil:
			s := Step{Line: item.Pos.Line, Origins: origins}
			if err := r.step(f, item.Instruction, &s); err != nil {
				s.Err = &Error{f.Body[len(steps)].Text, err.Error()}
			}
			s.Text = f.Body[len(steps)].Text
			steps = append(steps, s)
		case d != nil && !d.has(".pragma") && !d.has(".callprototype") && !d.has(".calltargets"):
			if err := r.declaration(d); err != nil {
				return nil, &Error{strings.Join(d.Attributes, " "), err.Error()}
			}
		case item.Mark == "{":
			r.scopes = append(r.scopes, map[string]declared{})
		case item.Mark == "}":
			r.scopes = r.scopes[:len(r.scopes)-1]
		case strings.HasPrefix(item.Mark, ".loc"):
			if at := originAfter(item.Mark, ".loc"); at.Line > 0 {
				chains[at] = []Origin{at}
				if call := originAfter(item.Mark, "inlined_at"); call.Line > 0 && chains[call] == nil {
					chains[at] = append(chains[at], call)
				} else if call != at {
					chains[at] = append(chains[at], chains[call]...)
				}
				origins = chains[at]
			}
		}
	}
	for _, name := range r.foreign {
		if r.uses[name] > 0 {
			return nil, &Error{name, "it is used outside the scope that declares it"}
		}
	}
	return &Code{r.template.Registers, r.variables, steps}, nil
}

// originAfter is zero unless three numbers follow a word.
func originAfter(text, word string) (at Origin) {
	_, rest, _ := strings.Cut(text, word)
	if _, err := fmt.Sscanf(strings.ReplaceAll(rest, ",", " "), "%d %d %d", &at.File, &at.Line, &at.Column); err != nil {
		return Origin{}
	}
	return at
}

func (r *resolver) parameter(p *parameterSyntax) error {
	words := p.Attributes
	if hint := slices.Index(words, ".ptr"); hint >= 0 { // what follows is about the pointee
		words = words[:hint]
	}
	a, err := readAttributes(words)
	if err != nil || a.space != ParamSpace {
		return cmp.Or(err, errors.New("only a parameter in the `.param` space is supported"))
	}
	v := &variableSyntax{Name: p.Name}
	if p.Length != "" {
		v.Dimensions = []*dimensionSyntax{{p.Length}}
	}
	return r.variable(a, v, nil)
}

func (r *resolver) step(f *Function, in *instructionSyntax, s *Step) (err error) {
	var labels []string
	switch opcode := strings.TrimSuffix(in.Opcode, ".uni"); {
	case opcode == "ret" && len(in.Operands) == 0:
		s.Op = Ret
	case opcode == "bra" && len(in.Operands) == 1:
		s.Op, labels = Bra, []string{in.Operands[0].Scalar.String()}
	case opcode == "brx.idx" && len(in.Operands) == 2 && in.Operands[0].Scalar != nil:
		s.Op, s.Sources, labels = Bra, make([]Operand, 1), f.Targets[in.Operands[1].Scalar.String()]
		s.Sources[0], err = r.source(in.Operands[0].Scalar, word, false)
	case opcode == "call":
		err = r.call(in.Operands, s)
	default:
		s.Instruction, err = r.instruction(in)
		return err
	}
	for _, label := range labels {
		target, found := f.Labels[label]
		if !found || target == Ambiguous {
			return fmt.Errorf("the function has no label `%s`, or several", label)
		}
		s.Targets = append(s.Targets, target)
	}
	if err == nil && in.Guard != nil {
		s.Guard = new(Operand)
		*s.Guard, err = r.source(in.Guard, predicate, false)
	}
	return err
}

func (r *resolver) call(operands []*operandSyntax, s *Step) error {
	s.Op = Call
	list := &s.Results
	for _, operand := range operands {
		if !operand.IsList {
			if s.Callee != "" || operand.Scalar == nil {
				return errors.New("an indirect call is not supported")
			}
			s.Callee, list = operand.Scalar.Name, &s.Sources
		}
		for _, part := range operand.List {
			found, _ := r.lookup(part.Name)
			if found.operand.Kind != Symbol {
				return errors.New("only variables in the `.param` space can be passed")
			}
			*list = append(*list, found.operand)
		}
	}
	return nil
}
