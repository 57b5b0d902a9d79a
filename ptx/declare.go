package ptx

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

const maxVariableBytes = 1 << 31

// declared is what a name in scope stands for.
type declared struct {
	operand   Operand
	predicate bool
}

// resolver gives the names in a template or a function their meaning, item by item.
type resolver struct {
	template     Template
	variables    []Variable
	maxRegisters int
	scopes       []map[string]declared
	// uses counts the declarations of each name, and foreign lists the names used without one.
	uses    map[string]int
	foreign []string
}

func newResolver(maxRegisters int) *resolver {
	return &resolver{maxRegisters: maxRegisters, scopes: []map[string]declared{{}}, uses: map[string]int{}}
}

func (r *resolver) lookup(name string) (declared, bool) {
	for _, scope := range slices.Backward(r.scopes) {
		if found, ok := scope[name]; ok {
			return found, true
		}
	}
	return declared{}, false
}

// declare brings a name into scope, and returns a name that no other declaration has.
func (r *resolver) declare(name string, kind OperandKind, ty Type) (string, error) {
	scope := r.scopes[len(r.scopes)-1]
	if _, taken := scope[name]; taken || name == "_" || strings.Contains(name, ".") {
		return "", fmt.Errorf("`%s` cannot be declared here", name)
	}
	unique := name
	if r.uses[name]++; r.uses[name] > 1 {
		unique = fmt.Sprintf("%s#%d", name, r.uses[name])
	}
	scope[name] = declared{Operand{Kind: kind, Name: unique}, ty == predicate}
	return unique, nil
}

// attributes are the words in front of a declaration's names.
type attributes struct {
	space              Space
	ty                 Type
	align              int
	isRegister, extern bool
}

func (d *declarationSyntax) has(attribute string) bool {
	return slices.Contains(d.Attributes, attribute)
}

func readAttributes(words []string) (a attributes, err error) {
	for i := 0; i < len(words) && err == nil; i++ {
		switch word := words[i]; word {
		case ".visible", ".weak", ".common":
		case ".extern":
			a.extern = true
		case ".reg":
			a.isRegister = true
		case ".shared", ".global", ".local", ".const", ".param":
			a.space = Space(word[1:])
		case ".align":
			if i++; i == len(words) {
				return a, errors.New("the alignment is missing")
			}
			a.align, err = parseSize(words[i], maxVariableBytes)
		default:
			ty, known := templateType(word[1:])
			if !known || a.ty != (Type{}) {
				return a, fmt.Errorf("the type `%s` is not supported", word)
			}
			a.ty = ty
		}
	}
	if err == nil && (a.ty == Type{} || a.isRegister == (a.space != GenericSpace)) {
		err = errors.New("one space and a type are needed")
	}
	return a, err
}

func (r *resolver) declaration(d *declarationSyntax) error {
	a, err := readAttributes(d.Attributes)
	if err != nil {
		return err
	}
	if len(d.Variables) == 0 || len(d.Rest) > 0 && (a.isRegister || len(d.Variables) > 1 || d.Rest[0] != "=") {
		return errors.New("this form of declaration is not supported")
	}
	for _, v := range d.Variables {
		if a.isRegister {
			err = r.registers(a, v)
		} else {
			err = r.variable(a, v, d.Rest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) registers(a attributes, v *variableSyntax) error {
	if a.extern || a.align != 0 || len(v.Dimensions) > 0 {
		return errors.New("a register has only a type and a name")
	}
	names := []string{v.Name}
	if v.Count != "" {
		count, err := parseSize(v.Count, r.maxRegisters-len(r.template.Registers))
		if err != nil {
			return err
		}
		names = make([]string, count)
		for i := range names {
			names[i] = v.Name + strconv.Itoa(i)
		}
	}
	for _, name := range names {
		unique, err := r.declare(name, Declared, a.ty)
		if err != nil {
			return err
		}
		r.template.Registers = append(r.template.Registers, Register{unique, a.ty})
	}
	return nil
}

func (r *resolver) variable(a attributes, v *variableSyntax, initialiser []string) (err error) {
	variable := Variable{Space: a.space, Align: cmp.Or(a.align, a.ty.Bits/8), Extern: a.extern}
	switch {
	case a.ty == predicate || v.Count != "":
		return errors.New("this form is for registers only")
	case variable.Align&(variable.Align-1) != 0:
		return errors.New("the alignment is no power of two")
	case a.extern && a.space == SharedSpace:
		if len(v.Dimensions) != 1 || v.Dimensions[0].Length != "" {
			return errors.New("an `.extern .shared` variable must be an array without a length")
		}
	default:
		if variable.Size, err = arraySize(a.ty.Bits/8, v.Dimensions); err != nil {
			return err
		}
	}
	if len(initialiser) > 0 && len(v.Dimensions) < 2 {
		variable.Contents = contents(a.ty, initialiser[1:], variable.Size)
	}
	variable.Name, err = r.declare(v.Name, Symbol, a.ty)
	r.variables = append(r.variables, variable)
	return err
}

// contents is nil unless an initialiser has only numbers.
func contents(ty Type, tokens []string, size int) []byte {
	bytes := []byte{}
	for text := range strings.SplitSeq(strings.Trim(strings.Join(tokens, ""), "{}"), ",") {
		value, err := parseImmediate(text, ty)
		if err != nil || len(bytes) >= size {
			return nil
		}
		bits := new(big.Int).And(value, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
		bytes = append(bytes, binary.LittleEndian.AppendUint64(nil, bits)[:ty.Bits/8]...)
	}
	return bytes
}

func arraySize(size int, dimensions []*dimensionSyntax) (int, error) {
	for _, dimension := range dimensions {
		length, err := parseSize(dimension.Length, maxVariableBytes/size)
		if err != nil {
			return 0, err
		}
		size *= length
	}
	return size, nil
}

func parseSize(text string, most int) (int, error) {
	size, err := parseInteger(text)
	if err != nil || !size.IsInt64() || size.Sign() <= 0 || size.Int64() > int64(most) {
		return 0, fmt.Errorf("a size from 1 to %d is needed, not `%s`", most, text)
	}
	return int(size.Int64()), nil
}
