package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// value is a Rust value, split into scalars. Arrays and transparent wrappers add nothing to a
// column's path: [(u8, f32); 4] has the columns "/0" and "/1", each of four terms.
type value struct {
	typ     *mir.Type
	columns []column
}

// column holds one scalar of each element, within its type's range. A nil term has no value.
type column struct {
	path  string
	kind  kernel.Local
	terms []*term.Term
}

// The paths of scalars that are no field.
const (
	tagPath        = "/@variant"
	initPath       = "/@initialised"
	allocationPath = "/@allocation"
	offsetPath     = "/@offset"
	accessPath     = "/@access"
	tagsPath       = "/@protectors"
	lengthPath     = "/@length"
)

var (
	tagKind    = kernel.Local{Type: term.I64, Tag: true}
	initKind   = kernel.Local{Type: term.Bool}
	offsetKind = kernel.Local{Type: term.Integer}

	boolType  = mir.Primitive("bool")
	u8Type    = mir.Primitive("u8")
	u32Type   = mir.Primitive("u32")
	usizeType = mir.Primitive("usize")
	isizeType = mir.Primitive("isize")

	unit = value{typ: mir.TupleOf()}
)

func single(path string, kind kernel.Local, t *term.Term) column {
	return column{path, kind, []*term.Term{t}}
}

// scalar makes a number of a type, wrapping it if need be.
func (l *lowering) scalar(t *mir.Type, number *term.Term) value {
	kind := kernel.Local{Type: l.scalarType(t)}
	return value{t, []column{single("", kind, l.Hold(kind, number))}}
}

func (v value) column(path string) (column, bool) {
	for _, c := range v.columns {
		if c.path == path {
			return c, true
		}
	}
	return column{}, false
}

func (v value) without(path string) value {
	return value{v.typ, slices.DeleteFunc(slices.Clone(v.columns), func(c column) bool { return c.path == path })}
}

// part returns the one term at a path.
func (l *lowering) part(v value, path string) *term.Term {
	c, _ := v.column(path)
	if len(c.terms) != 1 || c.terms[0] == nil {
		l.Unsupported("this use of a `%s` that has no known value", v.typ)
	}
	return c.terms[0]
}

// bits returns a scalar's number, or a float's bit pattern.
func (l *lowering) bits(v value) *term.Term { return l.part(v, "") }

// under returns the rest of a path after a prefix of whole steps.
func under(path, prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(path, prefix)
	return rest, ok && (rest == "" || rest[0] == '/')
}

// field returns the part of a struct, tuple or enum at a path.
func (v value) field(path string, t *mir.Type) value {
	result := value{typ: t}
	for _, c := range v.columns {
		if rest, ok := under(c.path, path); ok {
			result.columns = append(result.columns, column{rest, c.kind, c.terms})
		}
	}
	return result
}

// element returns one of an array's count elements.
func (v value) element(index, count int, t *mir.Type) value {
	result := value{typ: t}
	for _, c := range v.columns {
		each := len(c.terms) / count
		result.columns = append(result.columns, column{c.path, c.kind, c.terms[index*each : (index+1)*each]})
	}
	return result
}

// record makes a struct or a tuple, or the payload of the named variant.
func record(t *mir.Type, variant string, fields ...value) value {
	result := value{typ: t}
	for i, field := range fields {
		for _, c := range field.columns {
			result.columns = append(result.columns, column{fieldPath(variant, i) + c.path, c.kind, c.terms})
		}
	}
	return result
}

func tuple(fields ...value) value {
	types := make([]*mir.Type, len(fields))
	for i, field := range fields {
		types[i] = field.typ
	}
	return record(mir.TupleOf(types...), "", fields...)
}

func (v value) tagged(discriminant *term.Term) value {
	return value{v.typ, append(slices.Clip(v.columns), single(tagPath, tagKind, discriminant))}
}

// array makes an array. Its elements may have different columns, as variants do.
func array(t *mir.Type, elements []value) value {
	result := value{typ: t}
	for i, element := range elements {
		for _, c := range element.columns {
			whole, ok := result.column(c.path)
			if !ok {
				whole = column{c.path, c.kind, make([]*term.Term, len(c.terms)*len(elements))}
				result.columns = append(result.columns, whole)
			}
			copy(whole.terms[i*len(c.terms):], c.terms)
		}
	}
	return result
}

// snapshot returns a value that later assignments do not affect.
func (l *lowering) snapshot(v value) value {
	result := value{typ: v.typ}
	for _, c := range v.columns {
		c.terms = slices.Clone(c.terms)
		for i, t := range c.terms {
			if t != nil {
				c.terms[i] = l.Hold(c.kind, t)
			}
		}
		result.columns = append(result.columns, c)
	}
	return result
}
