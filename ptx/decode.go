package ptx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var (
	predicate = Type{'p', 1}
	word      = Type{'u', 32}

	halfTypes = map[string]Type{"f16": {'h', 16}, "f16x2": {'h', 32}, "bf16": {'B', 16}, "bf16x2": {'B', 32}}

	unsignedComparisons = map[string]string{"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
)

// String is the type's name in PTX, without its dot.
func (t Type) String() string {
	if t == predicate {
		return "pred"
	}
	for name, half := range halfTypes {
		if t == half {
			return name
		}
	}
	return string(t.Class) + strconv.Itoa(t.Bits)
}

// IsFloat reports whether the type holds floats, of any format.
func (t Type) IsFloat() bool { return t.Class == 'f' || t.Class == 'h' || t.Class == 'B' }

func templateType(name string) (Type, bool) {
	if half, ok := halfTypes[name]; ok {
		return half, true
	}
	return parseType(name)
}

func parseType(name string) (Type, bool) {
	if name == "pred" {
		return predicate, true
	}
	if !slices.Contains(strings.Split("b8|u8|s8|"+scalars, "|"), name) {
		return Type{}, false
	}
	width, err := strconv.Atoi(name[1:])
	return Type{name[0], width}, err == nil
}

// decoder fills in one instruction according to one form.
type decoder struct {
	*resolver
	Instruction
	// elements is the length of a vector access.
	elements int
}

func (r *resolver) instruction(syntax *instructionSyntax) (Instruction, error) {
	d, err := r.decode(syntax)
	if err != nil {
		return Instruction{}, err
	}
	if syntax.Guard != nil {
		guard, err := d.source(syntax.Guard, predicate, false)
		if err != nil {
			return Instruction{}, err
		}
		d.Guard = &guard
	}
	return d.Instruction, nil
}

func (r *resolver) decode(syntax *instructionSyntax) (d *decoder, failure error) {
	words := strings.Split(syntax.Opcode, ".")
	opcode, modifiers := words[0], words[1:]
	opaque := &decoder{resolver: r, Instruction: Instruction{Op: Opaque, Mode: syntax.Opcode}}
	if isMma(opcode, modifiers) {
		opaque.Op = Mma
		return opaque, opaque.opaqueOperands(syntax)
	}
	if opcode == "tex" || opcode == "tld4" {
		opaque.Op = Tex
		return opaque, opaque.opaqueOperands(syntax)
	}
	if strings.HasPrefix(syntax.Opcode, "cp.async.bulk.global") { // its modifiers are a load's, in another order
		return nil, errors.New("a bulk copy to global memory is not supported")
	}
	for _, f := range forms[opcode] {
		d = &decoder{resolver: r, Instruction: Instruction{Op: f.op}, elements: 1}
		if !d.modifiers(f, modifiers) || failure != nil && len(f.operands) != len(syntax.Operands) {
			continue
		}
		if f.op == Opaque && len(f.operands) == len(syntax.Operands) {
			return opaque, opaque.opaqueOperands(syntax)
		}
		if d.fillDefaults(opcode); f.op == WmmaLoad || f.op == WmmaStore {
			d.measureMatrix(modifiers, f.operands)
		}
		if failure = d.operands(f.operands, syntax); failure == nil {
			return d, nil
		}
	}
	switch {
	case failure != nil:
		return nil, failure
	case isOpaque(opcode, modifiers):
		return opaque, opaque.opaqueOperands(syntax)
	case forms[opcode] == nil && !OnlyComputes(opcode):
		return nil, fmt.Errorf("the instruction `%s` is not supported", opcode)
	default:
		return nil, unknownModifiers(opcode, modifiers)
	}
}

func accepts(group, modifier string) bool {
	return slices.Contains(strings.Split(strings.Trim(group, "=?"), "|"), modifier)
}

func unknownModifiers(opcode string, modifiers []string) error {
	for _, modifier := range modifiers {
		known := slices.ContainsFunc(forms[opcode], func(f form) bool {
			return slices.ContainsFunc(strings.Fields(f.modifiers), func(group string) bool { return accepts(group, modifier) })
		})
		if !known && (!OnlyComputes(opcode) || isForeignModifier(modifier)) {
			return fmt.Errorf("the modifier `.%s` of `%s` is not supported", modifier, opcode)
		}
	}
	return errors.New("this combination of modifiers is not supported")
}

// modifiers records the modifiers, and reports whether they fit a form.
func (d *decoder) modifiers(f form, modifiers []string) bool {
	groups, lastType := strings.Fields(f.modifiers), -1
	for _, modifier := range modifiers {
		i := slices.IndexFunc(groups, func(group string) bool { return accepts(group, modifier) })
		_, isType := templateType(modifier)
		// Types are the only modifiers whose order matters.
		if i < 0 || isType && i < lastType {
			return false
		}
		if isType {
			lastType = i
		}
		if strings.HasPrefix(groups[i], "=") {
			d.Mode = modifier
		} else {
			d.record(modifier)
		}
		groups[i] = "?"
	}
	return !slices.ContainsFunc(groups, func(group string) bool { return !strings.HasSuffix(group, "?") })
}

// record notes what a modifier means. The others that the table lists are cache hints, or part of the Op.
func (d *decoder) record(modifier string) {
	switch modifier {
	case "weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc":
		d.Semantics = Semantics(modifier)
	case "cta", "gpu", "sys":
		d.Scope = Scope(modifier)
	case "gl":
		d.Scope = GPU
	case "global", "local", "const", "param":
		d.Space = Space(modifier)
	case "shared", "shared::cta":
		d.Space = SharedSpace
	case "v2", "x2":
		d.elements = 2
	case "v4", "x4":
		d.elements = 4
	case "aligned":
		d.Aligned = true
	case "ftz":
		d.FlushToZero = true
	case "sat", "clamp":
		d.Saturate = true
	case "cc":
		d.CarryOut = true
	case "and", "or", "xor":
		d.Combine = modifier
	}
	if ty, isType := templateType(modifier); isType && d.Type == (Type{}) {
		d.Type = ty
	} else if isType && d.From == (Type{}) {
		d.From = ty
	}
}

func (d *decoder) fillDefaults(opcode string) {
	switch {
	case d.Op == Ld || d.Op == St:
		d.Semantics = cmp.Or(d.Semantics, Weak)
	case d.Op == Atom || d.Op == Red:
		d.Semantics, d.Scope = cmp.Or(d.Semantics, Relaxed), cmp.Or(d.Scope, GPU)
	case opcode == "membar":
		d.Semantics = SC
	case d.Op == Fence:
		d.Semantics = cmp.Or(d.Semantics, AcqRel)
	case d.Op == Barrier || d.Op == CountedBarrier:
		d.Scope, d.Aligned = "", d.Aligned || opcode == "bar"
	case d.Op == Setp:
		d.Mode = cmp.Or(unsignedComparisons[d.Mode], d.Mode)
	case d.Op == Elect:
		d.Type = word
	case d.Op == Approximate:
		d.Mode = opcode
	case opcode == "addc" || opcode == "subc" || opcode == "madc":
		d.CarryIn = true
	}
}

func (d *decoder) operands(roles string, syntax *instructionSyntax) error {
	if len(syntax.Operands) != len(roles) {
		return fmt.Errorf("only the form with %d operands is supported", len(roles))
	}
	for i, role := range roles {
		if err := d.operand(role, syntax.Operands[i]); err != nil {
			return fmt.Errorf("operand %d: %w", i+1, err)
		}
	}
	return nil
}

func (d *decoder) operand(role rune, syntax *operandSyntax) error {
	if role == 'm' {
		return d.address(syntax.Address)
	}
	if role == 'V' || role == 'W' {
		return d.fragment(syntax, role == 'V')
	}
	parts, err := d.parts(role, syntax)
	if err != nil {
		return err
	}
	list, resolve := &d.Sources, func(part *scalarSyntax, ty Type) (Operand, error) { return d.source(part, ty, role == 'n') }
	if strings.ContainsRune("dpDPRU", role) {
		list, resolve = &d.Results, d.result
	}
	for _, part := range parts {
		ty := d.typeOf(role, len(parts))
		if part == syntax.Paired {
			ty = predicate
		}
		operand, err := resolve(part, ty)
		if err != nil {
			return err
		}
		if syntax.Offset != "" {
			if operand.Index, err = parseOffset(syntax.Offset); err != nil || operand.Kind != Symbol {
				return errors.New("only a variable can have an offset, of 32 bits")
			}
		}
		*list = append(*list, operand)
	}
	return nil
}

// parts lists the scalars of an operand, if its shape suits its role.
func (d *decoder) parts(role rune, syntax *operandSyntax) ([]*scalarSyntax, error) {
	count := len(syntax.Vector)
	switch {
	case count > 0 && syntax.Paired != nil:
		return nil, errors.New("a vector cannot be paired")
	case role == 'U' || role == 'K':
		if count != 2 && count != 4 {
			return nil, errors.New("a vector of 2 or 4 elements is needed")
		}
		return syntax.Vector, nil
	case (role == 'R' || role == 'S') && (d.elements > 1 || count > 0):
		if count != d.elements {
			return nil, fmt.Errorf("a vector of %d elements is needed", d.elements)
		}
		return syntax.Vector, nil
	case syntax.Scalar != nil && syntax.Paired == nil:
		return []*scalarSyntax{syntax.Scalar}, nil
	case syntax.Paired != nil && (role == 'D' || role == 'P'):
		return []*scalarSyntax{syntax.Scalar, syntax.Paired}, nil
	default:
		return nil, errors.New("a single value is needed")
	}
}

func (d *decoder) typeOf(role rune, parts int) Type {
	switch role {
	case 'p', 'P', 'q':
		return predicate
	case 'u':
		return word
	case 'f':
		return d.From
	case 'U', 'K':
		return Type{'b', d.Type.Bits / parts}
	default:
		return d.Type
	}
}

func (d *decoder) address(syntax *addressSyntax) error {
	if syntax == nil || syntax.Rest != nil {
		return errors.New("an address in brackets is needed")
	}
	base, err := d.source(syntax.Base, Type{'u', 64}, true)
	if err != nil {
		return err
	}
	offset, err := parseOffset(cmp.Or(syntax.Offset, "0"))
	if at := (Address{Base: base, Offset: int64(offset)}); d.Address == nil {
		d.Address = &at
	} else {
		d.Further = append(d.Further, at)
	}
	return err
}

func parseOffset(text string) (int, error) {
	offset, err := parseInteger(text)
	if err != nil || !offset.IsInt64() || offset.Int64() != int64(int32(offset.Int64())) {
		return 0, fmt.Errorf("the offset `%s` is no 32-bit integer", text)
	}
	return int(offset.Int64()), nil
}
