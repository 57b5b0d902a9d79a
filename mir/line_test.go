package mir

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// blockOf parses lines as the first block of a function whose _0 has the given type.
func blockOf(t *testing.T, result, lines string) Block {
	t.Helper()
	dump, err := Parse("test.mir", []byte("fn f(_1: u32, _2: &[u32], _3: usize) -> "+result+" {\n"+
		"    let mut _0: "+result+";\n    bb0: {\n"+lines+";\n    }\n"+
		"    bb1: {\n return;\n    }\n    bb2 (cleanup): {\n resume;\n    }\n}\n"))
	require.NoError(t, err)
	body, err := dump.Items[0].Body()
	require.NoError(t, err)
	return body.Blocks[0]
}

func statementOf(t *testing.T, result, text string) StatementKind {
	t.Helper()
	return blockOf(t, result, text+";\nreturn").Statements[0].Kind
}

func rvalueOf(t *testing.T, result, text string) Rvalue {
	t.Helper()
	assign, ok := statementOf(t, result, "_0 = "+text).(*Assign)
	require.True(t, ok, text)
	return assign.Value
}

func typeOf(t *testing.T, text string) *Type {
	t.Helper()
	parsed, err := ParseType(text)
	require.NoError(t, err)
	return parsed
}

func pathOf(t *testing.T, text string) *Path {
	t.Helper()
	parsed, err := ParsePath(text)
	require.NoError(t, err)
	return parsed
}

func local(n int, steps ...Projection) Place { return Place{Local: n, Projections: steps} }

func integer(kind string, value int64) *IntConst {
	return &IntConst{Type: Primitive(kind), Value: big.NewInt(value)}
}

var (
	u32, deref   = Primitive("u32"), Projection{Kind: Deref}
	copy1, move3 = &Copy{local(1)}, &Move{local(3)}
)

func TestPlaces(t *testing.T) {
	for text, want := range map[string]Place{
		"(*_2)[_3]":             local(2, deref, Projection{Kind: Index, Local: 3}),
		"((_1 as Some).0: u32)": local(1, Projection{Kind: Downcast, Variant: "Some"}, Projection{Kind: Field, Type: u32}),
		"(*(_1.2: *mut u32))":   local(1, Projection{Kind: Field, Field: 2, Type: PtrTo(u32, true)}, deref),
		"(*_2)[1 of 4]":         local(2, deref, Projection{Kind: ConstantIndex, From: 1, MinLength: 4}),
		"(*_2)[-1 of 4]":        local(2, deref, Projection{Kind: ConstantIndex, From: 1, MinLength: 4, FromEnd: true}),
		"_1[1..3]":              local(1, Projection{Kind: Subslice, From: 1, To: 3}),
		"(*_2)[1:-2]":           local(2, deref, Projection{Kind: Subslice, From: 1, To: 2, FromEnd: true}),
		"(*_2)[1:]":             local(2, deref, Projection{Kind: Subslice, From: 1, FromEnd: true}),
		"(*_2)[:-2]":            local(2, deref, Projection{Kind: Subslice, To: 2, FromEnd: true}),
	} {
		assert.Equal(t, &PlaceMention{want}, statementOf(t, "()", "PlaceMention("+text+")"), text)
	}
}

func TestStatements(t *testing.T) {
	for text, want := range map[string]StatementKind{
		"StorageLive(_3)":      &StorageLive{3},
		"StorageDead(_3)":      &StorageDead{3},
		"assume(copy _1)":      &Assume{copy1},
		"discriminant(_1) = 2": &SetDiscriminant{local(1), 2},
		"ConstEvalCounter":     &Nop{},
		"copy_nonoverlapping(dst = copy _1, src = move _3, count = const 2_usize)": &CopyNonOverlapping{
			Dst: copy1, Src: move3, Count: integer("usize", 2),
		},
	} {
		assert.Equal(t, want, statementOf(t, "()", text), text)
	}
}

func TestRvalues(t *testing.T) {
	pair := []Operand{copy1, move3}
	for _, c := range []struct {
		result, text string
		want         Rvalue
	}{
		{"u32", "deref_copy _1", &Use{copy1}},
		{"u32", "Sub(copy _1, move _3)", &BinaryOp{"Sub", copy1, move3}},
		{"Sub", "Sub(copy _1, move _3)", &Aggregate{Kind: AggregateAdt, Path: pathOf(t, "Sub"), Operands: pair}},
		{"(u32, bool)", "MulWithOverflow(copy _1, move _3)", &BinaryOp{"MulWithOverflow", copy1, move3}},
		{"core::cmp::Ordering", "Cmp(copy _1, move _3)", &BinaryOp{"Cmp", copy1, move3}},
		{"usize", "PtrMetadata(copy _1)", &UnaryOp{"PtrMetadata", copy1}},
		{"bool", "UbChecks", &Use{&RuntimeCheck{"UbChecks"}}},
		{"isize", "discriminant(_1)", &Discriminant{local(1)}},
		{"&mut u32", "&mut _1", &Ref{local(1), true}},
		{"*mut u32", "&raw mut _1", &RawPtr{Place: local(1), Mutable: true}},
		{"*const [u32]", "&raw const (fake) (*_2)", &RawPtr{Place: local(2, deref), Fake: true}},
		{"u8", "copy _1 as u8 (IntToInt)", &Cast{copy1, Primitive("u8"), "IntToInt"}},
		{"&[u32]", "copy _1 as &[u32] (PointerCoercion(Unsize, Implicit))", &Cast{copy1, typeOf(t, "&[u32]"), "Unsize"}},
		{"[u32; 4]", "[copy _1; 4]", &Repeat{copy1, ConstArg(big.NewInt(4))}},
		{"[u32; 2]", "[copy _1, move _3]", &Aggregate{Kind: AggregateArray, Operands: pair}},
		{"(u32,)", "(copy _1,)", &Aggregate{Kind: AggregateTuple, Operands: pair[:1]}},
		{"*mut [u32]", "*mut [u32] from (copy _1, move _3)", &Aggregate{
			Kind: AggregateRawPtr, Type: typeOf(t, "*mut [u32]"), Operands: pair,
		}},
		{"P<u32>", "P::<u32> { x: copy _1, fn: move _3 }", &Aggregate{
			Kind: AggregateAdt, Path: pathOf(t, "P::<u32>"), Names: []string{"x", "fn"}, Operands: pair,
		}},
		{"{closure@f::{closure#0}}", "{closure@f::{closure#0}} { n: copy _1 }", &Aggregate{
			Kind: AggregateClosure, Type: typeOf(t, "{closure@f::{closure#0}}"), Names: []string{"n"}, Operands: pair[:1],
		}},
	} {
		assert.Equal(t, c.want, rvalueOf(t, c.result, c.text), c.text)
	}
}

func TestConstants(t *testing.T) {
	f32, f64 := Primitive("f32"), Primitive("f64")
	for text, want := range map[string]Constant{
		"-5_i8":           integer("i8", -5),
		"i32::MIN":        integer("i32", math.MinInt32),
		"u16::MAX":        integer("u16", math.MaxUint16),
		"true":            integer("bool", 1),
		`'"'`:             integer("char", '"'),
		`'\u{1f980}'`:     integer("char", 0x1f980),
		"0.100000001f32":  &FloatConst{Type: f32, Bits: 0x3dcccccd},
		"0.099976f16":     &FloatConst{Type: Primitive("f16"), Bits: 0x2e66},
		"5.9605E-8f16":    &FloatConst{Type: Primitive("f16"), Bits: 1},
		"-0f16":           &FloatConst{Type: Primitive("f16"), Bits: 0x8000},
		"+Inf_f16":        &FloatConst{Type: Primitive("f16"), Bits: 0x7c00},
		"-0f32":           &FloatConst{Type: f32, Bits: 0x80000000},
		"1.0E+10f64":      &FloatConst{Type: f64, Bits: math.Float64bits(1e10)},
		"-Inf_f32":        &FloatConst{Type: f32, Bits: 0xff800000},
		`"a; // \"b\" }"`: &StrConst{Value: `a; // "b" }`},
		`b"\xff\n"`:       &StrConst{Value: "\xff\n", Bytes: true},
		"()":              &ZeroSizedConst{TupleOf()},
		"<uninit>":        &UninitConst{},
		"k::promoted[0]":  &NamedConst{Path: pathOf(t, "k::promoted[0]")},
		"<u8 as Tr>::C":   &NamedConst{Path: pathOf(t, "<u8 as Tr>::C")},

		"{0x10 as *mut u32}":  &TransmuteConst{big.NewInt(16), PtrTo(u32, true)},
		"{alloc6+0x10: &u32}": &AllocConst{6, 16, RefTo(u32, false)},
		"P {{ a: 1_u32 }}": &AggregateConst{Aggregate{
			Kind: AggregateAdt, Path: pathOf(t, "P"), Names: []string{"a"}, Operands: []Operand{integer("u32", 1)},
		}},

		"256_u8": &Unsupported{"256_u8"},
		"1f128":  &Unsupported{"1f128"},
	} {
		assert.Equal(t, &Use{want}, rvalueOf(t, "T", "const "+text), text)
	}
	assert.True(t, rvalueOf(t, "f32", "const NaN_f32").(*Use).Operand.(*FloatConst).NaN)
}

func TestTerminators(t *testing.T) {
	callee := func(path string) Operand { return &FnConst{Path: pathOf(t, path)} }
	result := local(0)
	for text, want := range map[string]TerminatorKind{
		"goto -> bb1": &Goto{1},
		"unreachable": &Unreachable{},
		"switchInt(copy _1) -> [255: bb1, otherwise: bb0]":           &SwitchInt{copy1, []Case{{big.NewInt(255), 1}}, 0},
		"switchInt(UbChecks) -> [7: bb0, otherwise: bb1]":            &SwitchInt{&RuntimeCheck{"UbChecks"}, []Case{{big.NewInt(7), 0}}, 1},
		"drop(_1) -> [return: bb1, unwind: bb2]":                     &Drop{local(1), 1},
		"_0 = Add(copy _1) -> [return: bb1, unwind continue]":        &Call{result, callee("Add"), []Operand{copy1}, 1},
		"_0 = drop::<u8>() -> [return: bb1, unwind terminate(abi)]":  &Call{result, callee("drop::<u8>"), nil, 1},
		"_0 = move _3(copy _1) -> [return: bb1, unwind unreachable]": &Call{result, move3, []Operand{copy1}, 1},
		"_0 = stop() -> unwind unreachable":                          &Call{result, callee("stop"), nil, NoBlock},
		"_0 = stop() -> bb2":                                         &Call{result, callee("stop"), nil, NoBlock},
		`assert(!copy _1, "{} is bad", move _3) -> [success: bb1, unwind unreachable]`: &Assert{
			Cond: copy1, Expected: false, Message: "{} is bad", Args: []Operand{move3}, Target: 1,
		},
		"asm!(\"{{\nfn f() {{ // \"x\", \n}}\", inout(reg32) copy _1 => _0, out(reg64) _, options(PURE | NOMEM)) -> [return: bb1, unwind unreachable]": &InlineAsm{
			Template: "{{\nfn f() {{ // \"x\", \n}}",
			Operands: []AsmOperand{{Kind: AsmInOut, Register: "reg32", In: copy1, Out: &result}, {Kind: AsmOut, Register: "reg64"}},
			Options:  []string{"PURE", "NOMEM"}, Target: 1,
		},
	} {
		assert.Equal(t, want, blockOf(t, "u32", text).Terminator.Kind, text)
	}
}

func TestUnknownConstructsAreKept(t *testing.T) {
	for _, text := range []string{"Teleport(_1)", "_0 = copy _1 twice", "_0 = copy _1(move _3)"} {
		assert.Equal(t, &Unsupported{text}, statementOf(t, "u32", text))
	}
	assert.Equal(t, &Unsupported{"_0 = Pow(copy _1, move _3)"}, rvalueOf(t, "u32", "Pow(copy _1, move _3)"))
	for _, text := range []string{
		"tailcall f(copy _1)",
		"goto -> [bb1, bb2]",
		"_0 = f()",
		`asm!("", label 1, options()) -> [return: bb1, label: bb0, unwind unreachable]`,
	} {
		assert.Equal(t, &Unsupported{text}, blockOf(t, "u32", text).Terminator.Kind)
	}
}

func TestTypesPrintAsTheyAreRead(t *testing.T) {
	for text, kind := range map[string]TypeKind{
		"usize":                        TypeInt,
		"(u8,)":                        TypeTuple,
		"[[f32; 4]; N]":                TypeArray,
		"*const [&mut str]":            TypePtr,
		"a::B<u8, -3, true, 'x'>":      TypeNamed,
		"<T as a::Tr<u8>>::Out":        TypeNamed,
		"größe::r#move":                TypeNamed,
		`unsafe extern "C" fn(u8)`:     TypeFnPtr,
		"fn(u8) -> ! {f::<u8>}":        TypeFnDef,
		"{closure@f<u8>::{closure#1}}": TypeClosure,
		"{closure@a b.rs:3:4: 3:6}":    TypeClosure,
		"dyn Fn(u8) -> u8 + Send":      TypeDyn,
		"(u8) is 1..=9":                TypePattern,
		`(char) is '\u{1}'..`:          TypePattern,
		"{async fn body of f()}":       TypeOther,
	} {
		parsed := typeOf(t, text)
		assert.Equal(t, text, parsed.String())
		assert.Equal(t, kind, parsed.Kind, text)
	}
	assert.Equal(t, "fn(&Iter<u8>)", typeOf(t, "for<'a> fn(&'a Iter<'_, u8>)").String(), "lifetimes are erased")
}

func TestPathNames(t *testing.T) {
	path := pathOf(t, "core::slice::<impl [u32]>::get::<usize>")
	assert.Equal(t, "core::slice::<impl [u32]>::get", path.Name())
	assert.Equal(t, SliceOf(u32), path.Segments[2].ImplSelf)
	assert.Equal(t, []*Type{Primitive("usize")}, path.Args())
}

func TestProjectionTypes(t *testing.T) {
	array := typeOf(t, "[u32; 8]")
	assert.Equal(t, u32, Projection{Kind: Index}.Apply(array))
	assert.Equal(t, "[u32; 5]", Projection{Kind: Subslice, From: 1, To: 2, FromEnd: true}.Apply(array).String())
	assert.Nil(t, deref.Apply(array))
}

func TestRewriterReachesEveryType(t *testing.T) {
	instantiate := Rewriter{Replace: func(t *Type) *Type { return map[string]*Type{"T": u32}[t.String()] }}
	generic := &Body{Blocks: []Block{blockOf(t, "T",
		"(_1.0: [T; 2]) = const ZeroSized: Z<T> as *mut T (Transmute);\n"+
			"_0 = <T as Tr<(T,)>>::m::<&T>(const S::<T>::C) -> [return: bb1, unwind unreachable]")}}
	want := blockOf(t, "u32",
		"(_1.0: [u32; 2]) = const ZeroSized: Z<u32> as *mut u32 (Transmute);\n"+
			"_0 = <u32 as Tr<(u32,)>>::m::<&u32>(const S::<u32>::C) -> [return: bb1, unwind unreachable]")
	got := instantiate.Body(generic).Blocks[0]
	assert.Equal(t, want.Statements[0].Kind, got.Statements[0].Kind)
	assert.Equal(t, want.Terminator.Kind, got.Terminator.Kind)
	assert.NotEqual(t, want.Terminator.Kind, generic.Blocks[0].Terminator.Kind, "the original is shared")
}
