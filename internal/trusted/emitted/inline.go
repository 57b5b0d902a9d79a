package emitted

import (
	"errors"
	"regexp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/ptx"
)

const maxSteps = 200_000

// enter is the step that starts a function. Its results are the function's registers, which hold anything.
const enter ptx.Op = "enter"

// panicking matches the functions of Rust that are a panic to call, whatever their code.
var panicking = regexp.MustCompile(`^(_ZN|_R\w*?)4core(9panicking|\w*(_fail|_failed|panic))|rust_begin_unwind`)

// program is a kernel with its calls inlined. Only a branch has a guard.
type program struct {
	steps []*step
	// webs are indexed by an operand's Index. Until [program.splitWebs] each is a whole register.
	webs []*web
	// objects are indexed by an operand's Name, and used lists those that can be reached.
	objects          map[string]*object
	used, parameters []*object
	// order lists the first steps of the blocks that can be reached, in reverse postorder.
	order   []int
	isFirst flow.Set
}

// step is an instruction of a [program].
type step struct {
	ptx.Instruction
	span kernel.Span
	// targets are those of a branch. One with a guard has the next step last.
	targets []int
	// refusal says why it cannot be translated.
	refusal string
	// locals are the variables that an [enter] starts.
	locals []*object
}

// frame is one inlined copy of a function.
type frame struct {
	Code
	caller *frame
	start  *step
	// widths and variables are what it declares, and registers numbers those that it uses.
	widths, registers map[string]int
	variables         map[string]*object
	passed            map[string]*passed
}

// passed is a variable that a call passes or returns. Each offset that is accessed is a register.
type passed struct {
	owner *frame
	slots map[int]slot
}

type slot struct{ register, size int }

type inliner struct {
	*ir.Builder
	*program
	entry   Entry
	decoded map[*ptx.Function]*ptx.Code
	// shared has the variables of which there is one, however often a function is inlined.
	shared map[sharedKey]*object
}

type sharedKey struct {
	owner any
	name  string
}

func inline(b *ir.Builder, entry Entry, arguments []ir.Argument) *program {
	in := &inliner{b, &program{objects: map[string]*object{}}, entry, map[*ptx.Function]*ptx.Code{}, map[sharedKey]*object{}}
	f := in.newFrame(entry.Code, nil, entry.Span)
	for _, p := range entry.Code.Function.Parameters {
		delete(f.passed, p.Name)
		in.parameters = append(in.parameters, f.variables[p.Name])
	}
	in.bindParameters(arguments)
	in.body(f)
	in.add(&step{Instruction: ptx.Instruction{Op: ptx.Exit}, span: in.steps[len(in.steps)-1].span})
	in.findBlocks()
	return in.program
}

// bindParameters lets several parameters hold one argument, as a slice's pointer and length do in a device function.
func (in *inliner) bindParameters(arguments []ir.Argument) {
	left := in.parameters
	for _, argument := range arguments {
		for offset := 0; offset < argument.Size; left = left[1:] {
			if len(left) == 0 || offset > 0 && offset+left[0].Size > argument.Size {
				in.Unsupported("a kernel whose PTX has other parameters than its declaration")
			}
			for _, field := range argument.Fields {
				field.Offset -= offset
				left[0].fields = append(left[0].fields, field)
			}
			offset += max(left[0].Size, 1)
		}
	}
	if len(left) > 0 {
		in.Unsupported("a kernel whose PTX has more parameters than its declaration")
	}
}

func (in *inliner) add(s *step) *step {
	if in.steps = append(in.steps, s); len(in.steps) > maxSteps {
		in.Unsupported("a kernel with more than %d instructions, once its calls are inlined,", maxSteps)
	}
	return s
}

func (in *inliner) newFrame(code Code, caller *frame, span kernel.Span) *frame {
	if code.AddressSize != 64 {
		in.Unsupported("PTX with addresses of %d bits", code.AddressSize)
	}
	if in.decoded[code.Function] == nil {
		decoded, err := code.Function.Decode()
		if problem, ok := errors.AsType[*ptx.Error](err); ok {
			in.Unsupported("the declaration of `%s` in `%s` (%s)", problem.Text, code.Function.Name, problem.Reason)
		}
		in.Check(err)
		in.decoded[code.Function] = decoded
	}
	f := &frame{code, caller, in.add(&step{Instruction: ptx.Instruction{Op: enter}, span: span}), map[string]int{}, map[string]int{}, map[string]*object{}, map[string]*passed{}}
	for _, r := range in.decoded[code.Function].Registers {
		f.widths[r.Name] = r.Type.Bits
	}
	for _, v := range in.decoded[code.Function].Variables {
		switch v.Space {
		case ptx.ParamSpace:
			f.variables[v.Name], f.passed[v.Name] = in.newObject(v), &passed{f, map[int]slot{}}
		case ptx.LocalSpace:
			f.variables[v.Name] = in.newObject(v)
			f.start.locals = append(f.start.locals, f.variables[v.Name])
		case ptx.GenericSpace, ptx.GlobalSpace, ptx.SharedSpace, ptx.ConstSpace:
			f.variables[v.Name] = in.single(code.Function, v)
		}
	}
	return f
}

func (in *inliner) single(owner any, v ptx.Variable) *object {
	key := sharedKey{owner, v.Name}
	if v.Extern && v.Space == ptx.SharedSpace { // all such names start at one address
		key = sharedKey{}
	}
	if in.shared[key] == nil {
		in.shared[key] = in.newObject(v)
	}
	return in.shared[key]
}

// body adds the steps of a function, which then goes on to whatever is added next.
func (in *inliner) body(f *frame) {
	steps := in.decoded[f.Function].Steps
	positions, branches := make([]int, len(steps)+1), []*step(nil)
	for i, source := range steps {
		positions[i], in.Span = len(in.steps), in.spanOf(f, source)
		s := &step{Instruction: in.rename(f, source.Instruction), span: in.Span, targets: slices.Clone(source.Targets)}
		if source.Op == ptx.Ret {
			s.Op, s.targets = ptx.Bra, []int{len(steps)}
		}
		if s.Guard != nil && (s.Op != ptx.Bra || len(s.Sources) > 0) {
			s.Guard.Negated = !s.Guard.Negated
			skip := in.add(&step{Instruction: ptx.Instruction{Op: ptx.Bra, Guard: s.Guard, Text: s.Text}, span: s.span, targets: []int{i + 1}})
			branches, s.Guard = append(branches, skip), nil
		}
		switch problem, failed := errors.AsType[*ptx.Error](source.Err); {
		case failed:
			in.add(&step{Instruction: ptx.Instruction{Text: source.Text}, span: s.span, refusal: problem.Reason})
		case s.Op == ptx.Bra:
			branches = append(branches, in.add(s))
		case s.Op == ptx.Call:
			in.call(f, source)
		case s.Address != nil && f.passed[source.Address.Base.Name] != nil:
			in.pass(f.passed[source.Address.Base.Name], s)
		default:
			in.add(s)
		}
	}
	positions[len(steps)] = len(in.steps)
	for _, branch := range branches {
		for i, target := range branch.targets {
			branch.targets[i] = positions[target]
		}
	}
}

func (in *inliner) spanOf(f *frame, s ptx.Step) kernel.Span {
	for _, at := range s.Origins {
		if file := f.Files[at.File]; in.entry.IsOwn != nil && in.entry.IsOwn(file) {
			return kernel.Span{File: file, Line: at.Line, Column: 1, EndLine: at.Line, EndColumn: 1}
		}
	}
	return f.SpanAt(s.Line)
}

// rename gives the operands the numbers of their registers, and the names of their objects. An object
// that does not exist, or cannot be named here, has no name.
func (in *inliner) rename(f *frame, instruction ptx.Instruction) ptx.Instruction {
	return mapOperands(instruction, func(operand ptx.Operand, _ bool) ptx.Operand {
		switch name := operand.Name; {
		case operand.Kind == ptx.Declared:
			if _, known := f.registers[name]; !known {
				f.registers[name] = in.newRegister(f, f.widths[name])
			}
			operand.Index = f.registers[name]
		case operand.Kind != ptx.Symbol:
		case f.passed[name] != nil:
			operand.Name = ""
		case f.variables[name] != nil:
			operand.Name = f.variables[name].key
		default:
			operand.Name = ""
			if i := slices.IndexFunc(f.Variables, func(v ptx.Variable) bool { return v.Name == name }); i >= 0 {
				operand.Name = in.single(f.Module, f.Variables[i]).key
			}
		}
		return operand
	})
}

func (in *inliner) newRegister(f *frame, bits int) int {
	in.webs = append(in.webs, &web{bits: bits})
	f.start.Results = append(f.start.Results, register(len(in.webs)-1))
	return len(in.webs) - 1
}

// pass turns an access to an argument or a result into moves. A load may take the low bytes of what was stored.
func (in *inliner) pass(variable *passed, s *step) {
	size := s.Type.Bits / 8
	for i, operand := range slices.Concat(s.Results, s.Sources) {
		offset := int(s.Address.Offset) + i*size
		move := &step{Instruction: ptx.Instruction{Op: ptx.Cvt, Type: s.Type, From: s.Type, Text: s.Text}, span: s.span}
		if s.Type.IsFloat() {
			move.Type.Class, move.From.Class = 'b', 'b'
		}
		for at, other := range variable.slots {
			if at < offset+size && offset < at+other.size && (at != offset || size > other.size || s.Op == ptx.St && size < other.size) || s.Space != ptx.ParamSpace {
				move.refusal = "its bytes are passed in other pieces"
			}
		}
		if _, known := variable.slots[offset]; !known {
			variable.slots[offset] = slot{in.newRegister(variable.owner, s.Type.Bits), size}
		}
		move.Results, move.Sources = []ptx.Operand{operand}, []ptx.Operand{register(variable.slots[offset].register)}
		if s.Op == ptx.St {
			move.Results, move.Sources = move.Sources, move.Results
		}
		in.add(move)
	}
}

func (in *inliner) call(f *frame, source ptx.Step) {
	s := &step{Instruction: ptx.Instruction{Text: source.Text}, span: in.Span}
	callee, found := f.Lookup(source.Callee)
	panics := source.Callee == "__assertfail" || !in.entry.IsCPP && panicking.MatchString(source.Callee)
	if !found && f.Link != nil && !panics {
		callee, found = f.Link(source.Callee)
	}
	actual := slices.Concat(source.Results, source.Sources)
	switch {
	case panics:
		s.Op, s.Mode = ptx.Trap, "panics"
	case source.Callee == "vprintf" && !found:
		f.printing(s, source.Sources)
	case !found:
		s.refusal = "the module does not define `" + source.Callee + "`"
	case f.isWithin(callee.Function):
		s.refusal = "it is recursive"
	case len(source.Results) != len(callee.Function.Results) || len(source.Sources) != len(callee.Function.Parameters) ||
		slices.ContainsFunc(actual, func(operand ptx.Operand) bool { return f.passed[operand.Name] == nil }):
		s.refusal = "its arguments are not the function's"
	default:
		inner := in.newFrame(callee, f, in.Span)
		for i, formal := range slices.Concat(callee.Function.Results, callee.Function.Parameters) {
			inner.passed[formal.Name] = f.passed[actual[i].Name]
		}
		in.body(inner)
		return
	}
	in.add(s)
}

func (f *frame) isWithin(function *ptx.Function) bool {
	return f != nil && (f.Function == function || f.caller.isWithin(function))
}
