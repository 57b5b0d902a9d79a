package mir

import (
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	intLiteral   = regexp.MustCompile(`^(-?\d+)_([iu](?:\d+|size))$`)
	floatLiteral = regexp.MustCompile(`^(-?\d+(?:\.\d+)?(?:[Ee][+-]?\d+)?|[+-]Inf|NaN)_?f(16|32|64)$`)
)

// scalarConst reads a number, bool or char.
func scalarConst(text string) Constant {
	switch {
	case text == "true":
		return &IntConst{Type: Primitive("bool"), Value: big.NewInt(1)}
	case text == "false":
		return &IntConst{Type: Primitive("bool"), Value: big.NewInt(0)}
	case text[0] == '\'':
		if char, ok := unescape(text[1 : len(text)-1]); ok {
			r, _ := utf8.DecodeRuneInString(char)
			return &IntConst{Type: Primitive("char"), Value: big.NewInt(int64(r))}
		}
	}
	if m := intLiteral.FindStringSubmatch(text); m != nil && Primitive(m[2]) != nil {
		value, _ := new(big.Int).SetString(m[1], 10)
		if low, high := limits(Primitive(m[2])); low.Cmp(value) <= 0 && value.Cmp(high) <= 0 {
			return &IntConst{Type: Primitive(m[2]), Value: value}
		}
	}
	if m := floatLiteral.FindStringSubmatch(text); m != nil {
		t := Primitive("f" + m[2])
		if value, err := strconv.ParseFloat(m[1], t.Bits); err == nil {
			return floatConst(t, value)
		}
	}
	return &Unsupported{Text: text}
}

func floatConst(t *Type, value float64) *FloatConst {
	bits := math.Float64bits(value)
	if t.Bits == 32 {
		bits = uint64(math.Float32bits(float32(value)))
	}
	if t.Bits == 16 {
		bits = halfBits(value)
	}
	return &FloatConst{Type: t, Bits: bits, NaN: math.IsNaN(value)}
}

// halfBits is the pattern of the nearest f16.
func halfBits(value float64) uint64 {
	if math.IsNaN(value) {
		return 0x7e00
	}
	size := min(math.Abs(value), 0x1p16) // infinity follows the greatest number
	exponent := max(math.Ilogb(size), -14)
	return math.Float64bits(value)>>63<<15 + uint64(exponent+14)<<10 + uint64(math.RoundToEven(math.Ldexp(size, 10-exponent)))
}

func limits(t *Type) (low, high *big.Int) {
	one := big.NewInt(1)
	if !t.Signed {
		high = new(big.Int).Lsh(one, uint(t.Bits))
		return new(big.Int), high.Sub(high, one)
	}
	high = new(big.Int).Lsh(one, uint(t.Bits-1))
	return new(big.Int).Neg(high), high.Sub(high, one)
}

// integerLimit reads i32::MIN and the like, which is how rustc prints those values.
func integerLimit(path *Path) *IntConst {
	if path.Self != nil || len(path.Segments) != 2 {
		return nil
	}
	t := Primitive(path.Segments[0].Name)
	if t == nil || t.Kind != TypeInt {
		return nil
	}
	low, high := limits(t)
	switch path.Last().Name {
	case "MIN":
		return &IntConst{Type: t, Value: low}
	case "MAX":
		return &IntConst{Type: t, Value: high}
	}
	return nil
}

var simpleEscapes = map[byte]byte{'n': '\n', 'r': '\r', 't': '\t', '0': 0, '\\': '\\', '\'': '\'', '"': '"'}

// unescape decodes the inside of a Rust string, byte string or char literal.
func unescape(text string) (string, bool) {
	var out []byte
	for {
		plain, escape, found := strings.Cut(text, `\`)
		out = append(out, plain...)
		if !found || escape == "" {
			return string(out), !found
		}
		if b, ok := simpleEscapes[escape[0]]; ok {
			out, text = append(out, b), escape[1:]
			continue
		}
		if escape[0] == 'x' && len(escape) >= 3 {
			b, err := strconv.ParseUint(escape[1:3], 16, 8)
			if err != nil {
				return "", false
			}
			out, text = append(out, byte(b)), escape[3:]
			continue
		}
		digits, after, _ := strings.Cut(strings.TrimPrefix(escape, "u{"), "}")
		r, err := strconv.ParseUint(digits, 16, 21)
		if err != nil || escape[0] != 'u' {
			return "", false
		}
		out, text = utf8.AppendRune(out, rune(r)), after
	}
}

// Unquote decodes a Rust string literal as rustc prints it.
func Unquote(literal string) (string, bool) {
	if len(literal) < 2 || literal[0] != '"' || literal[len(literal)-1] != '"' {
		return "", false
	}
	return unescape(literal[1 : len(literal)-1])
}

func stringConst(text string) Constant {
	literal := strings.TrimLeft(text, "*b")
	value, ok := Unquote(literal)
	if !ok {
		return &Unsupported{Text: text}
	}
	if text[0] != '*' {
		return &StrConst{Value: value, Bytes: text[0] == 'b'}
	}
	array := &AggregateConst{Aggregate{Kind: AggregateArray}}
	for _, b := range []byte(value) {
		array.Operands = append(array.Operands, &IntConst{Type: Primitive("u8"), Value: big.NewInt(int64(b))})
	}
	return array
}

func (r *lineReader) constant(n *constNode) Constant {
	switch {
	case n.Scalar != "":
		return scalarConst(n.Scalar)
	case n.String != "":
		return stringConst(n.String)
	case n.Uninit:
		return &UninitConst{}
	case n.ZeroSized != nil:
		return zeroSized(n.ZeroSized.resolve())
	case n.Static != "":
		return r.staticRef(n.Static)
	case n.Indirect != nil:
		if at, ok := n.Indirect.resolve().(*AllocConst); ok {
			return &IndirectConst{Alloc: at.Alloc, Offset: at.Offset, Type: at.Type}
		}
		return &Unsupported{Text: n.Indirect.Alloc}
	case n.Slice != nil:
		if id, ok := numbered(n.Slice.Alloc, "alloc"); ok {
			return &SliceConst{Alloc: id, Length: n.Slice.Length, Type: n.Slice.Type.resolve()}
		}
		return &Unsupported{Text: n.Slice.Alloc}
	case n.Pointer != nil:
		return n.Pointer.resolve()
	case n.Bracket == "[":
		return &AggregateConst{Aggregate{Kind: AggregateArray, Operands: r.constants(n.Elems)}}
	case n.Bracket == "(" && len(n.Elems) == 0:
		return &ZeroSizedConst{Type: TupleOf()}
	case n.Bracket == "(":
		return &AggregateConst{Aggregate{Kind: AggregateTuple, Operands: r.constants(n.Elems)}}
	case len(n.Args) == 0 && !n.Braced:
		return r.namedConst(n.Path.resolve())
	}
	adt := Aggregate{Kind: AggregateAdt, Path: n.Path.resolve(), Operands: r.constants(n.Args)}
	for _, field := range n.Fields {
		adt.Names = append(adt.Names, field.Name)
		adt.Operands = append(adt.Operands, r.constant(field.Value))
	}
	return &AggregateConst{adt}
}

// staticRef reads <static(DefId(..))>, which is how rustc prints a reference to
// a static that is an array of bytes.
func (r *lineReader) staticRef(id string) Constant {
	text := "<static(" + id + ")>"
	m := defID.FindStringSubmatch(id)
	if m == nil {
		return &Unsupported{Text: text}
	}
	name := m[1] + m[2]
	if strings.HasPrefix(id, "DefId(0:") {
		name = strings.TrimPrefix(m[2], "::")
	}
	var found []*Alloc
	for _, alloc := range r.dump.allocs {
		if alloc.Static == externBlock.ReplaceAllString(name, "") {
			found = append(found, alloc)
		}
	}
	for _, note := range r.notes {
		if m := constNote.FindStringSubmatch(note); m != nil && m[2] == text {
			if t, err := r.dump.typeOf(m[1]); err == nil && len(found) == 1 {
				return &AllocConst{Alloc: found[0].ID, Type: t}
			} else if err == nil {
				return &StaticConst{DefID: id, Type: t}
			}
		}
	}
	return &Unsupported{Text: text}
}

var externBlock = regexp.MustCompile(`\{extern#\d+\}::`)

func zeroSized(t *Type) Constant {
	if t.Kind == TypeFnDef {
		return &FnConst{Path: t.Path, Type: t}
	}
	return &ZeroSizedConst{Type: t}
}

func (r *lineReader) constants(nodes []*constNode) []Operand {
	var values []Operand
	for _, node := range nodes {
		values = append(values, r.constant(node))
	}
	return values
}

func (r *lineReader) namedConst(path *Path) Constant {
	name := path.String()
	var value Constant
	if limit := integerLimit(path); limit != nil {
		value = limit
	} else if name == "NaN_f32" || name == "NaN_f64" {
		value = scalarConst(name)
	}
	switch {
	case value == nil:
		return &NamedConst{Path: path, Type: r.notedType(path)}
	case len(r.dump.Lookup(name)) > 0: // an item of the crate prints like the value
		return &Unsupported{Text: name}
	}
	return value
}

func (n *pointerNode) resolve() Constant {
	if id, ok := numbered(n.Alloc, "alloc"); ok {
		return &AllocConst{Alloc: id, Offset: n.Offset, Type: n.Type.resolve()}
	}
	if bits, ok := new(big.Int).SetString(n.Bits, 0); ok {
		return &TransmuteConst{Bits: bits, Type: n.Type.resolve()}
	}
	return &Unsupported{Text: n.Alloc + n.Bits}
}

// constNote matches the comment that gives the type of a constant operand.
var constNote = regexp.MustCompile(`^// \+ const_: Const \{ ty: (.*), val: (?:Value\((.*)\)|Unevaluated\((.*?), \[.*\], (?:None|Some\((promoted\[\d+\])\))\)) \}$`)

// notedType returns the type that the comments below the line give for path.
func (r *lineReader) notedType(path *Path) *Type {
	var found *Type
	for _, note := range r.notes {
		m := constNote.FindStringSubmatch(note)
		if m == nil || !notes(m, path) {
			continue
		}
		t, err := r.dump.typeOf(m[1])
		if err != nil || (found != nil && found.text != t.text) {
			return nil
		}
		found = t
	}
	return found
}

// notes reports whether a match of constNote speaks of path. An unevaluated
// constant has its generic arguments in another syntax, so they are left out.
func notes(m []string, path *Path) bool {
	value, name, promoted := m[2], m[3], m[4]
	if promoted != "" {
		name += "::" + promoted
	}
	noted, err := ParsePath(value + name)
	if value != "" {
		return err == nil && noted.String() == path.String()
	}
	if err == nil && promoted != "" && len(noted.Segments) > 1 && len(path.Segments) > 1 { // also those of its impl
		return slices.EqualFunc(noted.Segments[len(noted.Segments)-2:], path.Segments[len(path.Segments)-2:], func(a, b Segment) bool { return a.Name == b.Name })
	}
	return err == nil && noted.Name() == path.Name()
}
