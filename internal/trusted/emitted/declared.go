package emitted

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// Parameter is a number or a pointer among a kernel's parameters and their fields.
type Parameter struct {
	// Name is as a contract writes it: "n", "view.rows", "shape[2]".
	Name string
	// Argument counts the kernel's parameters from zero, and Offset the bytes within that one.
	Argument, Offset int
	// Layout is that of the number, or of what the pointer points to, which is aligned to Align.
	Layout    contract.Layout
	IsPointer bool
	Align     int
}

// Declared returns the [Entry.Bind] of a function with these parameters. Its contract can name some constants.
func Declared(f *ptx.Function, parameters []Parameter, constants map[string]*big.Int) Binder {
	return func(_ context.Context, b *ir.Builder, clauses *contract.Contract) ir.Signature {
		s := scope{b, map[string]contract.Value{}}
		for name, value := range constants {
			s.values[name] = contract.Int{Term: term.Const(value)}
		}
		for _, p := range parameters {
			if p.IsPointer && b.BufferNamed(p.Name) != nil {
				b.Unsupported("a kernel with two pointers that are both named `%s`", p.Name)
			}
			if p.IsPointer {
				buffer := &ir.Buffer{Name: p.Name, Stride: p.Layout.Size, Align: p.Align, Length: b.NewLength(p.Name, p.Layout.Size), IsRaw: true, AdmitsNull: true}
				b.Buffers = append(b.Buffers, buffer)
			}
		}
		b.PlaceBuffers(clauses.MayAlias)
		arguments := make([]ir.Argument, len(f.Parameters))
		for i, p := range f.Parameters {
			arguments[i].Size = p.Size
		}
		for _, p := range parameters {
			field, value := bind(b, p)
			if p.Argument >= len(arguments) || field.Offset+field.Size > arguments[p.Argument].Size {
				b.Unsupported("a kernel whose PTX has other parameters than its declaration")
			}
			arguments[p.Argument].Fields = append(arguments[p.Argument].Fields, field)
			path := strings.FieldsFunc(strings.ReplaceAll(p.Name, "[", ".["), func(r rune) bool { return r == '.' })
			s.values[path[0]] = with(s.values[path[0]], path[1:], value)
		}
		return ir.Signature{Arguments: arguments, Scope: s}
	}
}

func bind(b *ir.Builder, p Parameter) (ir.Field, contract.Value) {
	shown := kernel.Parameter{Name: p.Name, IsFloat: p.Layout.Shape == contract.FloatShape, Type: p.Layout.Type}
	if shown.IsFloat {
		shown.Type = p.Layout.Format.Type()
	}
	if p.IsPointer {
		buffer := b.BufferNamed(p.Name)
		b.ListTests(buffer)
		shown.Allocation, shown.Offset, shown.Length, shown.Stride = buffer.Allocation, buffer.Offset, buffer.Length, buffer.Stride
		b.Kernel.Parameters = append(b.Kernel.Parameters, shown)
		allocation := term.Int(buffer.Allocation)
		null := b.IsNullBuffer(allocation, buffer.Offset, func(*ir.Buffer) bool { return true })
		return ir.Field{Offset: p.Offset, Size: pointerSize, Buffer: buffer},
			contract.Pointer{Allocation: buffer.Allocation, Base: b.Base(allocation), Offset: buffer.Offset, Length: buffer.Length, Null: null, Element: p.Layout}
	}
	if shown.Primitive = strings.ToLower(shown.Type.String()); shown.IsFloat {
		shown.Primitive = strings.ToLower(p.Layout.Format.String())
	}
	field := ir.Field{Offset: p.Offset, Size: p.Layout.Size, Number: b.NewScalar(shown)}
	switch {
	case shown.IsFloat:
		return field, contract.Float{Bits: field.Number, Format: p.Layout.Format}
	case shown.Type == term.Bool:
		b.Assume("%s is a valid bool", p.Name)
		return field, contract.Bool{Term: field.Number}
	default:
		return field, contract.Int{Term: field.Number, Type: shown.Type}
	}
}

// with puts a value at a path of fields and indices. An array's elements come in their order.
func with(whole contract.Value, path []string, value contract.Value) contract.Value {
	if len(path) == 0 {
		return value
	}
	if index, err := strconv.Atoi(strings.Trim(path[0], "[]")); err == nil && path[0][0] == '[' {
		array, _ := whole.(contract.Array)
		for len(array.Elements) <= index {
			array.Elements = append(array.Elements, contract.Opaque{What: "an element that has no name"})
		}
		array.Elements[index] = with(array.Elements[index], path[1:], value)
		return array
	}
	record, isStruct := whole.(contract.Struct)
	if !isStruct {
		record.Fields = map[string]contract.Value{}
	}
	record.Fields[path[0]] = with(record.Fields[path[0]], path[1:], value)
	return record
}

type scope struct {
	builder *ir.Builder
	values  map[string]contract.Value
}

func (s scope) Lookup(path string) (contract.Value, bool) {
	return s.values[path], s.values[path] != nil
}

func (s scope) FreshInput(name string) *term.Term {
	return s.builder.NewInput(kernel.Input{Name: name})
}

func (s scope) FreshTable(name string) int { return s.builder.FreshTable(name) }

const pointerSize = 8

var declaration = regexp.MustCompile(`^\s*([A-Za-z_]\w*(?:\.\w+|\[[0-9]{1,3}\])*)\s*:\s*(\*\s*(?:const|mut)\s+)?(?:(\w+)|\[\s*(\w+)\s*;\s*([1-9][0-9]{0,3})\s*\])\s*$`)

// ParseParameters reads declarations such as "n: usize" and "x: *const f32". They fill the function's
// parameters in their order, each at the next offset that has its alignment.
func ParseParameters(f *ptx.Function, texts []string) ([]Parameter, error) {
	var all []Parameter
	argument, offset := 0, 0
	for _, text := range texts {
		parsed, err := parseParameter(text)
		if err != nil {
			return nil, err
		}
		for _, p := range parsed {
			size := p.Layout.Size
			if p.IsPointer {
				size = pointerSize
			}
			// What is left of a struct is padding if the next field does not fit, or belongs to another.
			if offset += -offset & (size - 1); offset > 0 && (offset+size > f.Parameters[argument].Size || startsAnother(all[len(all)-1].Name, p.Name)) {
				argument, offset = argument+1, 0
			}
			if argument >= len(f.Parameters) || size > f.Parameters[argument].Size || slices.ContainsFunc(all, func(q Parameter) bool { return q.Name == p.Name }) {
				return nil, fmt.Errorf("`%s` is named twice, or does not fit the parameters of `%s`, %s", text, f.Name, describe(f))
			}
			p.Argument, p.Offset, offset = argument, offset, offset+size
			all = append(all, p)
		}
	}
	for i, p := range f.Parameters {
		named := lists.Filter(all, func(q Parameter) bool { return q.Argument == i })
		if len(named) == 0 || len(named) == 1 && !named[0].IsPointer && named[0].Layout.Size != p.Size {
			return nil, fmt.Errorf("`params` does not cover the parameters of `%s`, %s", f.Name, describe(f))
		}
	}
	return all, nil
}

// startsAnother reports whether two names belong to different structs or arrays.
func startsAnother(previous, next string) bool {
	root := func(name string) string { return name[:strings.IndexAny(name+".", ".[")] }
	return root(previous) != root(next) && (root(previous) != previous || root(next) != next)
}

func describe(f *ptx.Function) string {
	sizes := []string{}
	for _, p := range f.Parameters {
		sizes = append(sizes, strconv.Itoa(p.Size))
	}
	if len(sizes) == 0 {
		return "which has none"
	}
	return "which have " + ir.Listed(sizes) + " bytes"
}

func parseParameter(text string) ([]Parameter, error) {
	match := declaration.FindStringSubmatch(text)
	if match == nil {
		return nil, fmt.Errorf("`%s` is no declaration such as `n: usize`, `x: *const f32` or `shape: [u32; 4]`", text)
	}
	element, known := primitive(match[3] + match[4])
	if !known {
		return nil, fmt.Errorf("`%s` is no type of number", match[3]+match[4])
	}
	p := Parameter{Name: match[1], Layout: element, IsPointer: match[2] != "", Align: element.Size}
	if match[5] == "" {
		return []Parameter{p}, nil
	}
	count, err := strconv.Atoi(match[5])
	if err != nil {
		return nil, err
	}
	if p.IsPointer {
		p.Layout = contract.Layout{Shape: contract.ArrayShape, Size: count * element.Size, Element: &element, Count: count}
		return []Parameter{p}, nil
	}
	all := slices.Repeat([]Parameter{p}, count)
	for i := range all {
		all[i].Name = fmt.Sprintf("%s[%d]", p.Name, i)
	}
	return all, nil
}

// primitive takes a type's name in Rust. A float of 16 bits counts as its bit pattern.
func primitive(name string) (contract.Layout, bool) {
	name = cmp.Or(map[string]string{"usize": "u64", "isize": "i64", "f16": "u16", "bf16": "u16"}[name], name)
	for _, f := range []term.Format{term.F32, term.F64} {
		if name == strings.ToLower(f.String()) {
			return contract.Layout{Shape: contract.FloatShape, Size: f.Type().Size(), Format: f}, true
		}
	}
	for ty := term.Bool; ty <= term.I128; ty++ {
		if name == strings.ToLower(ty.String()) {
			return contract.Layout{Shape: contract.IntShape, Size: ty.Size(), Type: ty}, true
		}
	}
	return contract.Layout{}, false
}
