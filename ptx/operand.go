package ptx

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

const warpSize = 32

var (
	specialRegister = regexp.MustCompile(`^%(n?(tid|ctaid)\.[xyz]|laneid|n?warpid|n?smid|gridid|lanemask_(eq|lt|le|gt|ge)|clock|clock64|globaltimer|dynamic_smem_size)$`)
	integerLiteral  = regexp.MustCompile(`^-?(0[xX][0-9a-fA-F]+|0[bB][01]+|[0-9]+)U?$`)
	exactFloat      = regexp.MustCompile(`^0([fF][0-9a-fA-F]{8}|[dD][0-9a-fA-F]{16})$`)
	decimalFloat    = regexp.MustCompile(`^-?[0-9]+[.eE]`)
)

func (r *resolver) result(syntax *scalarSyntax, ty Type) (Operand, error) {
	if syntax.Name == "_" && !syntax.Negated {
		return Operand{Kind: Sink}, nil
	}
	operand, err := r.source(syntax, ty, false)
	if err == nil && (operand.Negated || operand.Kind != Placeholder && operand.Kind != Declared) {
		err = errors.New("a register is needed for the result")
	}
	return operand, err
}

// source resolves an operand that is read as a type. Only some instructions take a variable's name.
func (r *resolver) source(syntax *scalarSyntax, ty Type, variables bool) (Operand, error) {
	found, err := r.scalar(syntax, ty)
	switch {
	case err != nil:
		return Operand{}, err
	case found.operand.Kind == Symbol && !variables:
		return Operand{}, fmt.Errorf("`%s` is no declared register", syntax.Name)
	case ty == predicate && !found.predicate:
		return Operand{}, errors.New("a predicate is needed")
	case ty != predicate && (found.predicate || syntax.Negated):
		return Operand{}, errors.New("a predicate cannot stand here")
	}
	found.operand.Negated = syntax.Negated
	return found.operand, nil
}

func (r *resolver) scalar(syntax *scalarSyntax, ty Type) (declared, error) {
	if found, ok := r.lookup(syntax.Name); ok {
		return found, nil
	}
	switch name := syntax.Name; {
	case syntax.Selector != "":
		return declared{}, fmt.Errorf("`%s` cannot stand here", syntax.Selector)
	case syntax.Placeholder != "":
		index, err := placeholderIndex(syntax.Placeholder)
		return declared{operand: Operand{Kind: Placeholder, Index: index}}, err
	case syntax.Number != "" || name == "WARP_SZ":
		literal := syntax.Number
		if literal == "" {
			literal = strconv.Itoa(warpSize)
		}
		value, err := parseImmediate(literal, ty)
		return declared{Operand{Kind: Immediate, Value: value}, ty == predicate && (literal == "0" || literal == "1" || literal == "-1")}, err
	case specialRegister.MatchString(name):
		return declared{operand: Operand{Kind: Special, Name: name}}, nil
	case name == "_" || strings.ContainsAny(name, "%."):
		return declared{}, fmt.Errorf("`%s` is neither declared nor a supported special register", name)
	default:
		r.foreign = append(r.foreign, name)
		return declared{operand: Operand{Kind: Symbol, Name: name}}, nil
	}
}

func parseImmediate(text string, ty Type) (*big.Int, error) {
	switch {
	case exactFloat.MatchString(text) && (ty.Class == 'f' || ty.Class == 'b') && 4*(len(text)-2) == ty.Bits:
		return parseInteger("0x" + text[2:])
	case decimalFloat.MatchString(text) && ty.Class == 'f':
		// PTX reads a decimal constant as a double, and then rounds it to the instruction's type.
		value, err := strconv.ParseFloat(text, 64)
		if ty.Bits == 32 {
			return big.NewInt(int64(math.Float32bits(float32(value)))), err
		}
		return new(big.Int).SetUint64(math.Float64bits(value)), err
	case integerLiteral.MatchString(text) && !ty.IsFloat():
		return parseInteger(text)
	default:
		return nil, fmt.Errorf("`%s` is no constant of type .%s", text, ty)
	}
}

func parseInteger(text string) (*big.Int, error) {
	value, ok := new(big.Int).SetString(strings.TrimSuffix(text, "U"), 0)
	if !ok || !integerLiteral.MatchString(text) || value.BitLen() > 64 {
		return nil, fmt.Errorf("`%s` is no 64-bit integer", text)
	}
	return value, nil
}
