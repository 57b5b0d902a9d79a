package ptx

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2"
)

const (
	maxRegisters   = 4096
	maxSharedBytes = 1 << 31
)

var templatePiece = regexp.MustCompile(`\{\{|\}\}|\{[0-9]+\}`)

// ParseTemplate reads a template as MIR prints it: `{0}` is an operand, and `{{` and `}}` are
// braces. constants gives the text of each `const` or `sym` operand, by its number.
func ParseTemplate(text string, constants map[int]string) (*Template, error) {
	text = expand(text, constants)
	syntax, err := templateParser.ParseString("", text)
	if err != nil {
		return nil, syntaxError(text, err)
	}
	r := resolver{scopes: []map[string]declared{{}}, uses: map[string]int{}}
	for _, statement := range syntax.Statements {
		if err := r.statement(text, statement); err != nil {
			return nil, err
		}
	}
	if len(r.scopes) > 1 {
		return nil, &Error{oneLine(text), "a scope is never closed"}
	}
	for _, name := range r.foreign {
		if r.uses[name] > 0 {
			return nil, &Error{oneLine(text), fmt.Sprintf("`%s` is used outside the scope that declares it", name)}
		}
	}
	return &r.template, nil
}

// expand pastes the constants in as text, as rustc does.
func expand(text string, constants map[int]string) string {
	return templatePiece.ReplaceAllStringFunc(text, func(piece string) string {
		if index, err := placeholderIndex(piece); err == nil && constants[index] != "" {
			return constants[index]
		}
		return piece
	})
}

func placeholderIndex(text string) (int, error) { return strconv.Atoi(strings.Trim(text, "{}")) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func syntaxError(text string, err error) error {
	var syntax participle.Error
	if !errors.As(err, &syntax) {
		return &Error{oneLine(text), err.Error()}
	}
	offset := min(syntax.Position().Offset, len(text))
	before := text[strings.LastIndex(text[:offset], ";")+1 : offset]
	rest, _, _ := strings.Cut(text[offset:], ";")
	if oneLine(rest) == "" {
		return &Error{oneLine(before), "an operand or the final `;` is missing"}
	}
	return &Error{oneLine(before + rest), fmt.Sprintf("the syntax at `%s` is not supported", oneLine(rest))}
}

// declared is what a name in scope stands for.
type declared struct {
	operand   Operand
	predicate bool
}

// resolver builds a template, statement by statement.
type resolver struct {
	template Template
	scopes   []map[string]declared
	// uses counts the declarations of each name, and foreign lists the names used without one.
	uses    map[string]int
	foreign []string
}

func (r *resolver) statement(text string, s *statementSyntax) error {
	switch {
	case s.Declaration != nil:
		if err := r.declaration(s.Declaration); err != nil {
			return &Error{oneLine(text[s.Pos.Offset:s.Declaration.EndPos.Offset]), err.Error()}
		}
	case s.Instruction != nil:
		written := oneLine(text[s.Pos.Offset:s.Instruction.EndPos.Offset])
		instruction, err := r.instruction(s.Instruction)
		if err != nil {
			return &Error{written, err.Error()}
		}
		instruction.Text = written
		r.template.Instructions = append(r.template.Instructions, instruction)
	case s.Brace == "{{":
		r.scopes = append(r.scopes, map[string]declared{})
	case s.Brace == "}}" && len(r.scopes) == 1:
		return &Error{oneLine(text), "a brace closes no scope"}
	case s.Brace == "}}":
		r.scopes = r.scopes[:len(r.scopes)-1]
	}
	return nil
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

func (r *resolver) declaration(d *declarationSyntax) error {
	ty, known := templateType(d.Type[1:])
	if !known {
		return fmt.Errorf("the type `%s` is not supported", d.Type)
	}
	declareVariable := r.shared
	if d.Space == ".reg" {
		declareVariable = r.registers
	}
	for _, v := range d.Variables {
		if err := declareVariable(d, v, ty); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) registers(d *declarationSyntax, v *variableSyntax, ty Type) error {
	if d.Extern || d.Align != "" || len(v.Dimensions) > 0 {
		return errors.New("a register has only a type and a name")
	}
	names := []string{v.Name}
	if v.Count != "" {
		count, err := parseSize(v.Count, maxRegisters-len(r.template.Registers))
		if err != nil {
			return err
		}
		names = make([]string, count)
		for i := range names {
			names[i] = v.Name + strconv.Itoa(i)
		}
	}
	for _, name := range names {
		unique, err := r.declare(name, Declared, ty)
		if err != nil {
			return err
		}
		r.template.Registers = append(r.template.Registers, Register{unique, ty})
	}
	return nil
}

func (r *resolver) shared(d *declarationSyntax, v *variableSyntax, ty Type) (err error) {
	if ty == predicate || v.Count != "" {
		return errors.New("this form is for registers only")
	}
	variable := Shared{Align: ty.Bits / 8, Extern: d.Extern}
	if d.Align != "" {
		if variable.Align, err = parseSize(d.Align, maxSharedBytes); err != nil {
			return err
		}
	}
	switch {
	case variable.Align&(variable.Align-1) != 0:
		return errors.New("the alignment is no power of two")
	case d.Extern && (len(v.Dimensions) != 1 || v.Dimensions[0].Length != ""):
		return errors.New("an `.extern .shared` variable must be an array without a length")
	case !d.Extern:
		if variable.Size, err = arraySize(ty.Bits/8, v.Dimensions); err != nil {
			return err
		}
	}
	variable.Name, err = r.declare(v.Name, Symbol, ty)
	r.template.Shared = append(r.template.Shared, variable)
	return err
}

func arraySize(size int, dimensions []*dimensionSyntax) (int, error) {
	for _, dimension := range dimensions {
		length, err := parseSize(dimension.Length, maxSharedBytes/size)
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
